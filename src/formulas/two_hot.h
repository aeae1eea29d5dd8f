/* A number shared between two neighbouring atoms of a support, so that their mean is that number:
 *
 *   two_hot(x)[k + 1] = (x - z[k]) / (z[k + 1] - z[k]), and two_hot(x)[k] is the rest of 1,
 *
 * where x has been clipped to the support, and z[k] <= x < z[k + 1]. The categorical target
 * (Bellemare et al., arXiv:1707.06887) is the sum over j of p[j] * two_hot(r + gamma * z[j]).
 *
 * The includer defines `real`. */
#ifndef BSW_FORMULAS_TWO_HOT_H
#define BSW_FORMULAS_TWO_HOT_H

#include "core/inline.h"

/* NaN becomes `lowest`. */
BSW_INLINE double clipped_to(double x, double lowest, double highest) {
    const double raised = x > lowest ? x : lowest;
    return raised < highest ? raised : highest;
}

BSW_INLINE double inverse_gap(double lower, double upper) { return 1 / (upper - lower); }

/* Exactly 0 at `lower`, so an atom keeps all of a number that lies on it. Never above 1, since no
 * double times its rounded inverse is. */
BSW_INLINE real upper_share(real x, real lower, real inverse) { return (x - lower) * inverse; }

/* It rises with the atom, as gamma is not negative. */
BSW_INLINE real moved_atom(real reward, real gamma, real atom) { return reward + gamma * atom; }

#endif
