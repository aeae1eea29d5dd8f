/* A log as a list of samples, each with a target: reward + gamma * reach * values[next]. The
 * methods differ only in the samples that they make and how they group them. */
#ifndef BSW_MDP_LEARN_H
#define BSW_MDP_LEARN_H

#include "core/call.h"
#include "mdp/model/model.h"

#include <backsweep/sampling.h>

enum { UNKNOWN_STATE = -1 };

typedef struct {
    union {
        double reward; /* one step's, or for Monte Carlo the discounted sum to the episode's last */
        double lenders; /* from a stand-in: how many steps went to `next` */
    };
    double reach; /* the discount over those steps, divided by gamma */
    int32_t state, action;
    int32_t next;     /* a state, UNKNOWN_STATE, or as in a model state_count for the end */
    bool last;        /* the following sample does not carry on from this one */
    bool state_again; /* the episode was here before, and only first visits count */
    bool pair_again;  /* likewise for the state and the action */
} bsw_sample;

typedef struct {
    const bsw_learn_args *args;
    const bsw_context *context;
    double gamma;                      /* the largest of any step */
    int64_t state_count, action_count; /* one action if the log has none */
    int64_t first_stand_in;            /* the states from here on: see bsw_borrow_next_states */
    bsw_sample *samples;               /* episode by episode; the caller frees them */
    int64_t count;
    int64_t borrowed, left_out;
} bsw_samples;

static inline bool is_stand_in(const bsw_samples *log, int64_t state) {
    return state >= log->first_stand_in && state < log->state_count;
}

/* Whether the sample is the very step that was cut off. */
static inline bool is_borrower(const bsw_samples *log, const bsw_sample *sample) {
    return sample->last && is_stand_in(log, sample->next);
}

/* A stand-in has one pair. BY_NEXT has a group for the end, and after it one for UNKNOWN_STATE. */
typedef enum { BY_STATE, BY_PAIR, BY_NEXT } bsw_sample_key;

/* What the method's estimates are of. Only Q-learning's values depend on the actions. */
static inline bsw_sample_key estimated_key(const bsw_samples *log) {
    return log->args->method == BSW_Q_LEARNING ? BY_PAIR : BY_STATE;
}

static inline int64_t first_pair_of(const bsw_samples *log, int64_t state) {
    return state + smaller(state, log->first_stand_in) * (log->action_count - 1);
}

static inline int64_t group_count(const bsw_samples *log, bsw_sample_key key) {
    if (key == BY_PAIR) return first_pair_of(log, log->state_count);
    return key == BY_STATE ? log->state_count : log->state_count + 2;
}

static inline int64_t group_of(const bsw_samples *log, bsw_sample_key key,
                               const bsw_sample *sample) {
    if (key == BY_STATE) return sample->state;
    if (key == BY_PAIR) return first_pair_of(log, sample->state) + sample->action;
    return sample->next == UNKNOWN_STATE ? log->state_count + 1 : sample->next;
}

/* Group g is the samples members[first[g]] up to members[first[g + 1]], in the log's order. */
typedef struct {
    int64_t count;
    int64_t *first, *members; /* one allocation: the caller frees `first` */
} bsw_sample_groups;

bsw_status bsw_group_samples(const bsw_samples *log, bsw_sample_key key, bsw_sample_groups *groups);

/* A sample for each unmasked step of the opened call. */
bsw_status bsw_read_samples(bsw_samples *log, const bsw_call *call);

/* A step that was cut off goes on as the like steps did that went on, its lenders. Its next state
 * becomes a new one, a stand-in, whose samples lead to each of theirs. A stand-in's value is gamma
 * times the mean value of those states. */
bsw_status bsw_borrow_next_states(bsw_samples *log);

/* Removes samples until all the rest lead to the end or to a state that has an estimate. */
bsw_status bsw_drop_dead_ends(bsw_samples *log);

/* Stretches each sample to the last step of its episode. */
bsw_status bsw_stretch_samples(bsw_samples *log);
bsw_status bsw_mark_later_visits(bsw_samples *log);

/* The values [states + 1] that are the average of their own targets, or for Q-learning the best
 * action's average. That action goes to `policy` [states]. */
bsw_status bsw_settle_values(const bsw_samples *log, double *values, int64_t *policy);

/* For each of the caller's states or pairs; the mean of no visits is NaN. */
bsw_status bsw_average_targets(const bsw_samples *log, const double *values, bsw_sample_key key,
                               double *means, int64_t *visits);

#endif
