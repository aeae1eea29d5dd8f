/* backsweep: values from sampled runs, whether a model makes them or a log holds them.
 *
 * These are estimates, with no proven error. The promises of backsweep.h hold here too, and the
 * context's progress function can stop either call. Everything runs on the CPU. */
#ifndef BACKSWEEP_SAMPLING_H
#define BACKSWEEP_SAMPLING_H

#include <backsweep/mdp.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One step of a run. This struct never changes. */
typedef struct bsw_step {
    int64_t episode; /* the run's flat index in `returns` */
    int64_t step;    /* from 0 */
    int64_t state, action;
    double reward;
    int64_t next_state;
    int64_t terminated; /* 1 if the run ended here, else 0 */
    int64_t truncated;  /* 1 if instead it was cut off here, else 0 */
} bsw_step;

/* Takes the next steps, which last until it returns. Anything but 0 stops the call: BSW_STOPPED. */
typedef int bsw_recorder(void *data, const bsw_step *steps, int64_t count);

/* Zero the struct, set `size`, and fill it in. It grows only at its end. */
typedef struct bsw_simulate_args {
    size_t size; /* sizeof(bsw_simulate_args) */

    const bsw_model *model;
    const bsw_policy *policy; /* may be NULL if no state has a choice */
    bsw_array gamma;          /* a number in [0, 1] */
    int64_t runs;             /* from each start; at least 1 */
    uint64_t seed;

    bsw_array start;     /* a number: a state; by default each state in turn */
    bsw_array tol;       /* a number above 0: the bias that the cut-off may have; by default 1e-6 */
    bsw_array max_steps; /* a whole number, at least 1; by default a million at gamma 1 */

    /* Optional. Gets every step, by episode and then by step, on the calling thread. It changes no
     * run. A call that fails may already have passed it some steps. */
    bsw_recorder *record;
    void *record_data;

    bsw_array horizon; /* a whole number, at least 1: only this many steps count */
} bsw_simulate_args;

/* Zero the struct, set `size`, and give views for the arrays that are wanted. `starts` is 1 if
 * start is given, else the number of states. It grows only at its end. */
typedef struct bsw_simulate_results {
    size_t size; /* sizeof(bsw_simulate_results) */

    bsw_array means;           /* float64 [starts] */
    bsw_array standard_errors; /* float64 [starts]; NaN for a single run */
    bsw_array returns;         /* float64 [starts, runs] */

    int64_t cut_off;   /* the most steps that a run could take */
    int64_t cut_runs;  /* how many runs it cut off */
    double bias_bound; /* gamma^cut_off * max|reward| / (1 - gamma); 0 at gamma 1 or the horizon */
} bsw_simulate_results;

/* Averages the returns of random runs. A run depends only on the model, the policy, the seed, its
 * start and its number among the runs from there.
 *
 * A run ends at a terminated row, at a state with no rows, or at one whose rows all stay there with
 * no reward. Below gamma 1 it is cut off once bias_bound is within tol, or at max_steps if that is
 * sooner. At gamma 1 a run that has not ended by max_steps is BSW_BAD_VALUE.
 *
 * No run goes past the horizon. With one, max_steps has no default, and the policy may have steps.
 */
BSW_API bsw_status bsw_simulate(const bsw_simulate_args *args, bsw_simulate_results *results,
                                const bsw_context *context);

/* What a value is the average of. The first three estimate the values of the policy that was
 * logged, and Q-learning the optimal ones. */
typedef enum bsw_method {
    BSW_FIRST_VISIT = 1, /* Monte Carlo: the return after each episode's first visit */
    BSW_EVERY_VISIT = 2, /* Monte Carlo: the return after every visit */
    BSW_TD = 3,          /* TD(0): r + gamma * values[next] */
    BSW_Q_LEARNING = 4   /* r + gamma * the largest q[next] of the actions tried there */
} bsw_method;

/* Zero the struct, set `size`, and fill it in. It grows only at its end. */
typedef struct bsw_learn_args {
    size_t size; /* sizeof(bsw_learn_args) */

    /* Needs rewards, which are finite, and gamma, as for returns. Takes axis, offsets, terminated,
     * truncated and mask. */
    const bsw_args *steps;
    int64_t method; /* a bsw_method */

    /* Integers from 0 up to their count, in the shape of rewards. */
    bsw_array states;
    bsw_array actions;     /* optional, except for Q-learning */
    bsw_array next_states; /* optional, and not read where terminated */
    int64_t state_count;   /* below 2^31 - 1 */
    int64_t action_count;  /* likewise; 0 without actions */

    const char *const *state_labels; /* optional, for messages */
} bsw_learn_args;

/* Zero the struct, set `size`, and give views for the arrays that are wanted. The last three need
 * actions. It grows only at its end. */
typedef struct bsw_learn_results {
    size_t size; /* sizeof(bsw_learn_results) */

    bsw_array values;      /* float64 [states]; NaN where visits is 0 */
    bsw_array visits;      /* int64 [states]: the steps from there that were averaged */
    bsw_array q;           /* float64 [states, actions]; NaN where pair_visits is 0 */
    bsw_array pair_visits; /* int64 [states, actions] */
    bsw_array policy;      /* int64 [states]: an action with the largest q, or -1 */

    int64_t borrowed; /* steps that took their next states from others */
    int64_t left_out; /* steps that lead only to states whose value the log does not show */
} bsw_learn_results;

/* Estimates values from logged steps. There is no step size: the result is where passes over the
 * log with ever smaller steps would settle, which is where every estimate is the average of its
 * own targets (batch updating; Sutton and Barto, section 6.3).
 *
 * Only a terminated step ends an episode. After one that is truncated, or the last of its sequence,
 * or whose next state is not the following step's state, every method adds the discounted estimate
 * of the next state. Without next_states that state is unknown, so the step borrows the mean
 * estimate after the steps that went on from the same state, and for q by the same action. Steps
 * that still lead to no estimate are left out, as at gamma 1 are those from which the log shows no
 * way to an end. It is an error if that leaves none. The order of episodes changes only rounding.
 */
BSW_API bsw_status bsw_learn(const bsw_learn_args *args, bsw_learn_results *results,
                             const bsw_context *context);

#ifndef __cplusplus
#define BSW_SIMULATE_ARGS(...)                                                                     \
    (&(bsw_simulate_args){.size = sizeof(bsw_simulate_args), __VA_ARGS__})
#define BSW_LEARN_ARGS(...) (&(bsw_learn_args){.size = sizeof(bsw_learn_args), __VA_ARGS__})
#endif

#ifdef __cplusplus
}
#endif

#endif
