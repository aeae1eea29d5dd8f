/* The value of the next state from its Q values, and the target built on it. The includer defines
 * `real` and its operations, as for step.h. */
#ifndef BSW_WALKS_ACTIONS_H
#define BSW_WALKS_ACTIONS_H

#include "core/reductions.h"

/* What some of a state's legal actions come to. */
typedef struct {
    double rank; /* of the best: its Q value, or select_q */
    double value;
    int64_t action; /* the best; -1 if none is legal */
} choice;

BSW_INLINE choice no_choice(void) {
    const choice none = {0, 0, -1};
    return none;
}

/* `guide` is the action's select_q or policy. An action that is never taken may be worth -inf. */
BSW_INLINE choice choice_of(bsw_action_rule rule, int64_t action, double q, double guide) {
    const choice only = {rule == RULE_SELECT ? guide : q,
                         rule == RULE_AVERAGE ? (guide == 0 ? 0 : guide * q) : q, action};
    return only;
}

/* The first of ties wins, and a NaN beats every number. */
BSW_INLINE choice join_choices(bsw_action_rule rule, choice a, choice b) {
    if (a.action < 0) return b;
    if (b.action < 0) return a;
    if (rule == RULE_AVERAGE) {
        a.value += b.value;
        return a;
    }
    const bool b_wins =
        b.rank > a.rank || b.rank != b.rank || (b.rank == a.rank && b.action < a.action);
    return b_wins ? b : a;
}

/* Nothing is known of the best action if a rank is NaN. */
BSW_INLINE double chosen_value(bsw_action_rule rule, choice best) {
    return rule == RULE_SELECT && best.rank != best.rank ? best.rank : best.value;
}

/* r + g * value, or r where the episode is terminated or no action is legal */
BSW_INLINE real q_target(real reward, real gamma, real value, lanes ends) {
    return choose(ends, reward, mul_add(gamma, value, reward));
}

#endif
