/* A policy folded into its model: a reward process, whose pair s belongs to state s. */
#ifndef BSW_MDP_CHAIN_H
#define BSW_MDP_CHAIN_H

#include "mdp/model/model.h"

/* For making models that only the solvers see, with room for this much. NULL if memory ran out. */
bsw_model *bsw_blank_model(int64_t states, int64_t pairs, int64_t rows);

/* No choice of one pair for each state has more rows. */
static inline int64_t most_chosen_rows(const bsw_model *model) {
    return smaller(model->row_count, model->state_count * model->most_rows);
}

/* Has room for these weights or, if they are NULL, for any choice. NULL if memory ran out. */
bsw_model *bsw_blank_chain(const bsw_model *model, const double *weights);

/* A state that is worth 0 gets a pair with no rows and no reward. */
void bsw_fill_chain(bsw_model *chain, const bsw_model *model, const bsw_equations *equations);

#endif
