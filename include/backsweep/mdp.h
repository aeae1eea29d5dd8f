/* backsweep: the values of finite Markov decision processes, with a proven error.
 *
 * States and actions are numbered from 0. A "pair" is a state with one of its actions, and a "row"
 * is one outcome of a pair. The look-ahead of values v at a pair is
 *
 *   q = the sum over its rows of probability * (reward + gamma * (0 if terminated else v[next]))
 *
 * and at a state it is the policy's average of q or, with no policy, the largest. A state with no
 * rows is worth 0. True values equal their own look-ahead.
 *
 * The promises of backsweep.h hold here too. Everything runs on the CPU. */
#ifndef BACKSWEEP_MDP_H
#define BACKSWEEP_MDP_H

#include <backsweep/backsweep.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Never changes once it is made, so any number of threads may share it. */
typedef struct bsw_model bsw_model;

/* Zero the struct, set `size`, and fill in 1-D arrays. It grows only at its end.
 *
 * Without offsets, every array has one element a row. Rows come in any order, and repeats add up.
 * With offsets, states, actions and pair_rewards have one element a pair. Pair i, which may appear
 * only once, has rows offsets[i] up to offsets[i + 1]: the layout of a CSR matrix. */
typedef struct bsw_model_args {
    size_t size; /* sizeof(bsw_model_args) */

    int64_t state_count;  /* below 2^31 - 1; 0 for one more than the largest state given */
    int64_t action_count; /* likewise */

    bsw_array states;        /* integers */
    bsw_array actions;       /* integers; leave out for a reward process, whose one action is 0 */
    bsw_array offsets;       /* integers; optional */
    bsw_array next_states;   /* integers */
    bsw_array probabilities; /* a pair's are rescaled if they sum to within 1e-6 of 1 */
    bsw_array rewards;       /* finite */
    bsw_array pair_rewards;  /* with offsets, instead of rewards: the same for all a pair's rows */
    bsw_array terminated;    /* optional flags: nothing follows this row */

    /* Optional, for messages. Labels need their count to be given, and are copied. */
    bsw_array lines; /* integers, one for each of `states`: where it stands in a file */
    const char *const *state_labels;
    const char *const *action_labels;

    int64_t costs;     /* if not 0, the rewards are costs, and optimising them needs `minimize` */
    int64_t normalize; /* if not 0, a pair's probabilities are rescaled from any positive sum */
} bsw_model_args;

/* Copies what it needs. Free the model with bsw_model_free, which also takes NULL. */
BSW_API bsw_status bsw_model_new(const bsw_model_args *args, bsw_model **model,
                                 const bsw_context *context);
BSW_API void bsw_model_free(bsw_model *model);

/* Owned by the model. It grows only at its end. */
typedef struct bsw_model_info {
    size_t size; /* sizeof(bsw_model_info) in the library */
    int64_t state_count, action_count, pair_count;
    int64_t row_count;   /* rows of probability 0 are dropped */
    int64_t has_actions; /* 0 for a reward process */

    /* Pairs are in order of state, then action. State s has pair_offsets[s] up to [s + 1]. */
    const int64_t *pair_offsets;
    const int64_t *pair_actions;
    const char *const *state_labels; /* NULL if none were given */
    const char *const *action_labels;

    int64_t costs; /* 1 if the rewards were given as costs, else 0 */
} bsw_model_info;

BSW_API const bsw_model_info *bsw_model_describe(const bsw_model *model);

/* This struct never changes. */
typedef struct bsw_row {
    int64_t next_state;
    double probability; /* after rescaling */
    double reward;
    int64_t terminated; /* 0 or 1 */
} bsw_row;

/* Stores the first `capacity` rows of a pair, in the order given, and returns how many it has: 0 if
 * there is no such pair. */
BSW_API int64_t bsw_model_rows(const bsw_model *model, int64_t pair, bsw_row *rows,
                               int64_t capacity);

/* 1-D arrays of one length, that give every state that has rows an action. Entries for a state with
 * no rows are ignored, so bsw_solve's -1 may stay. A state that ends the task, whose rows all pay 0
 * and are terminated or stay there, may be left out too, or have -1 or NaN. Repeats add up. It
 * grows only at its end. */
typedef struct bsw_policy {
    size_t size;     /* sizeof(bsw_policy) */
    int64_t uniform; /* if not 0, a state's actions are equally likely, and no array is given */

    bsw_array states;        /* integers */
    bsw_array actions;       /* integers */
    bsw_array probabilities; /* by default 1; rescaled like a model's */
    bsw_array steps;         /* integers below the horizon; by default all steps are alike */
    bsw_array lines;         /* optional, for messages */
} bsw_policy;

/* Zero the struct, set `size`, and fill in what the call takes: anything else is refused. It grows
 * only at its end. */
typedef struct bsw_mdp_args {
    size_t size; /* sizeof(bsw_mdp_args) */

    const bsw_model *model;
    const bsw_policy *policy;
    bsw_array gamma;   /* a number in [0, 1] */
    bsw_array tol;     /* a number above 0, or for bsw_check at least 0: the largest error */
    bsw_array horizon; /* a whole number of steps, at least 1; by default there is no limit */
    bsw_array values;  /* the claim for bsw_check: a finite number for each state */

    int64_t minimize;          /* if not 0, the best action is the one with the least look-ahead */
    bsw_array terminal_values; /* after the horizon: a finite number for each state; by default 0 */

    /* A number above 0: each state's error is within this share of its own value, or within tol if
     * that is given too. With neither, tol is 1e-6; where rounding forbids that, bsw_evaluate and
     * bsw_solve settle for 1e-6 of the largest value in size. */
    bsw_array rtol;
} bsw_mdp_args;

/* Zero the struct, set `size`, and give views for the arrays that are wanted. With a horizon, each
 * gains a first axis of that many steps, counted from the start. It grows only at its end. */
typedef struct bsw_mdp_results {
    size_t size; /* sizeof(bsw_mdp_results) */

    bsw_array values;    /* float64 [states] */
    bsw_array q;         /* float64 [pairs]: the look-ahead of the values */
    bsw_array policy;    /* int64 [states]: an action, or -1 for a state with no rows */
    bsw_array lookahead; /* float64 [states] */
    bsw_array gaps;      /* float64 [states]: lookahead - values */

    double error_bound; /* no true value is further away than this, rounding included */
    int64_t consistent; /* from bsw_check: 1 if every gap is within tol, else 0 */
} bsw_mdp_results;

#ifndef __cplusplus
#define BSW_MODEL_ARGS(...) (&(bsw_model_args){.size = sizeof(bsw_model_args), __VA_ARGS__})
#define BSW_POLICY(...) (&(bsw_policy){.size = sizeof(bsw_policy), __VA_ARGS__})
#define BSW_MDP_ARGS(...) (&(bsw_mdp_args){.size = sizeof(bsw_mdp_args), __VA_ARGS__})
#endif

/* Tests claimed values against their look-ahead: the policy's, or with none the best.
 * Needs model, gamma and values. Takes policy, tol and minimize. Gives lookahead, gaps, q,
 * consistent and error_bound. Where no bound can be proven, as may happen at gamma 1, the call
 * succeeds with an infinite one and the context's message says why. */
BSW_API bsw_status bsw_check(const bsw_mdp_args *args, bsw_mdp_results *results,
                             const bsw_context *context);

/* The values of a policy. A tolerance that cannot be met is BSW_NOT_PROVEN. A value that is
 * infinite or undefined is BSW_BAD_VALUE.
 * While it works, the context's progress never falls, and that function may read the bound reached
 * so far in results.error_bound. It is infinite until every state has one.
 * Needs model, gamma, and policy unless no state has a choice. Takes tol, rtol, horizon and
 * terminal_values. Gives values, q and error_bound. */
BSW_API bsw_status bsw_evaluate(const bsw_mdp_args *args, bsw_mdp_results *results,
                                const bsw_context *context);

/* The optimal values, and a policy whose own values are also within error_bound of those given.
 * Fails as bsw_evaluate does.
 * Needs model and gamma. Takes tol, rtol, horizon, terminal_values and minimize. Gives values, q,
 * policy and error_bound. */
BSW_API bsw_status bsw_solve(const bsw_mdp_args *args, bsw_mdp_results *results,
                             const bsw_context *context);

#ifdef __cplusplus
}
#endif

#endif
