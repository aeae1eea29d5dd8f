/* backsweep: returns and advantages for reinforcement learning.
 *
 * Index t is one call of env.step: rewards[t] is R(t+1), values[t] is V(S(t)), and terminated[t]
 * and truncated[t] are what that call returned. A sequence is one line along `axis`, or one range
 * of `offsets`. t+ is its next unmasked step. Step t "goes on" if it is neither terminated nor
 * truncated and has a t+. The value after step t, v+[t], is the first of these that applies:
 *
 *   terminated                               0
 *   truncated, and truncated_values given    truncated_values[t]
 *   next_values given                        next_values[t]
 *   no t+                                    bootstrap
 *   otherwise                                values[t+]
 *
 * Every function may be called from several threads at once, and after fork. None prints, aborts
 * or keeps error state, and a call that fails has written no output. */
#ifndef BACKSWEEP_BACKSWEEP_H
#define BACKSWEEP_BACKSWEEP_H

#include <stddef.h>
#include <stdint.h>

#if defined(_WIN32) && defined(BSW_BUILDING_LIBRARY)
#define BSW_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define BSW_API __attribute__((visibility("default")))
#else
#define BSW_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may add failures: compare with BSW_OK. */
typedef enum bsw_status {
    BSW_OK = 0,
    BSW_BAD_VALUE = 1, /* a wrong shape or number, or arguments that do not go together */
    BSW_BAD_TYPE = 2,  /* an element type that the argument cannot have */
    BSW_NO_MEMORY = 3,
    BSW_DEVICE_ERROR = 4, /* this build lacks the device, or its driver refused */
    BSW_STOPPED = 5,      /* the context's progress function asked to stop */
    BSW_NOT_PROVEN = 6    /* no answer could be proven to be within the tolerance */
} bsw_status;

typedef enum bsw_type {
    BSW_ABSENT = 0, /* the argument was not given */
    BSW_SCALAR = 1, /* no array: the value is in `number` */
    BSW_FLOAT64 = 2,
    BSW_FLOAT32 = 3,
    BSW_FLOAT16 = 4,
    BSW_BFLOAT16 = 5,
    BSW_BOOL = 6, /* one byte; anything but 0 is true */
    BSW_INT8 = 7,
    BSW_INT16 = 8,
    BSW_INT32 = 9,
    BSW_INT64 = 10,
    BSW_UINT8 = 11,
    BSW_UINT16 = 12,
    BSW_UINT32 = 13,
    BSW_UINT64 = 14
} bsw_type;

/* A view of the caller's array, or a number, or (all zero) nothing. This struct never changes. */
typedef struct bsw_array {
    const void *data;       /* element [0, 0, ...], aligned to its size; writable in an output */
    int32_t type;           /* a bsw_type */
    int32_t ndim;           /* at most 32 */
    const int64_t *shape;   /* ndim lengths */
    const int64_t *strides; /* ndim strides in elements, of any sign; NULL for C order */
    double number;          /* read only if type is BSW_SCALAR */
} bsw_array;

/* The inputs of every estimator. Zero the struct, set `size`, and fill in what the call takes:
 * anything else is refused. It grows only at its end. */
typedef struct bsw_args {
    size_t size; /* sizeof(bsw_args) */

    bsw_array rewards;     /* sets the shape of the call */
    bsw_array values;      /* the shape of rewards */
    bsw_array next_values; /* the shape of rewards */
    bsw_array bootstrap;   /* a number, or one per sequence */

    /* A number, or the shape of rewards with any axes at size 1. */
    bsw_array gamma; /* in [0, 1] */
    bsw_array lam;   /* in [0, 1] */
    bsw_array truncated_values;

    /* Booleans, or numbers that are 0 or 1, in the shape of rewards with any axes at size 1. */
    bsw_array terminated; /* the episode really ended here; wins over truncated */
    bsw_array truncated;  /* the episode was cut off here */
    bsw_array mask;       /* false where there is no step: skipped, with outputs of 0 */

    bsw_array axis;    /* a number: the time axis, from the end if negative; optional in 1-D */
    bsw_array offsets; /* 1-D only: sequence i is offsets[i] up to offsets[i + 1] */

    /* bsw_scan's names for rewards, gamma and bootstrap. */
    bsw_array x;
    bsw_array decay; /* any real numbers */
    bsw_array initial;
    bsw_array reverse; /* a number: 1 (the default) or 0 */

    /* Off-policy corrections. */
    bsw_array log_ratios; /* log(target / behaviour probability); the shape of rewards */
    bsw_array q_values;   /* Q of the action taken; the shape of rewards */
    bsw_array rho_max;    /* these three are numbers from 0 to infinity, by default 1 */
    bsw_array c_max;
    bsw_array pg_rho_max;

    /* n-step windows and replay buffers. */
    bsw_array n;         /* a whole number, at least 1 */
    bsw_array at;        /* integers: flat indices into rewards, in C order */
    bsw_array head;      /* the time index of a ring buffer's oldest step; by default 0 */
    bsw_array ring_size; /* the steps that it holds; by default all. "size" in messages */

    /* Q targets: the shape of rewards, and a last axis of actions. */
    bsw_array next_q;
    bsw_array select_q;
    bsw_array policy;
    bsw_array legal; /* flags, with any axes at size 1 */

    /* Scores of whole sequences. */
    bsw_array scores;
    bsw_array groups;   /* an integer id for each score, or a number: the size of every group */
    bsw_array baseline; /* a number: a bsw_baseline */
    bsw_array scale;    /* a number: a bsw_scale */
    bsw_array eps;      /* a number, at least 0 */
    bsw_array ddof;     /* a whole number, at least 0 */

    /* bsw_gradient's. The arrays have the shape of rewards. */
    bsw_array wrt;              /* a number: a bsw_input */
    bsw_array upstream;         /* the gradient of a loss in the estimator's first output */
    bsw_array upstream_returns; /* and in gae's second; by default 0 */
    bsw_array result;           /* that first output itself */

    /* In place of `at`: integers with a first axis of an entry for each axis of rewards. */
    bsw_array index;

    /* Turns. */
    bsw_array per;   /* a number: a bsw_per */
    bsw_array turns; /* a whole number: the length of an axis of turns */

    /* Distributions. */
    bsw_array support;    /* the atoms: 1-D, finite and rising */
    bsw_array next_probs; /* the shape of rewards, and a last axis of atoms */

    /* Statistics. In place of float64, `parts` and `state` may be the same memory as int32, with
     * one more axis of 2: that gets them through a framework that would round them to float32. */
    bsw_array weights; /* at least 0, in the shape of scores with any axes at size 1 */
    bsw_array count;   /* these three are numbers: the moments that bsw_moments gives */
    bsw_array mean;
    bsw_array m2;
    bsw_array parts;  /* [n, 3]: the count, mean and m2 of each part of the data */
    bsw_array state;  /* what bsw_scale_rewards left */
    bsw_array clip;   /* a number, at least 0 */
    bsw_array update; /* a number: 1 (the default) or 0 */
} bsw_args;

typedef enum bsw_device { BSW_CPU = 0, BSW_CUDA = 1 } bsw_device;

/* How a call runs, and where it explains a failure. May be NULL. It grows only at its end. */
typedef struct bsw_context {
    size_t size;         /* sizeof(bsw_context) */
    char *message;       /* receives the reason for a failure, cut to fit; may be NULL */
    size_t message_size; /* bytes at `message`; 512 hold any message */
    int64_t threads;     /* the most threads to use; 0 for bsw_get_num_threads() */

    /* Where the data of every array is. A call on a GPU is queued on `stream` and never waits, so
     * it may be captured in a graph. It skips the checks that must read the data: bad flags, gamma
     * or offsets give meaningless results, but no access out of bounds. */
    int32_t device;       /* a bsw_device */
    int32_t device_index; /* the CUDA ordinal, or -1 for the thread's current device */
    void *stream;         /* a cudaStream_t */

    /* Working memory on that device, aligned to 16 bytes and left alone until the stream has run
     * the call. Its contents do not matter. Calls on the CPU need none. */
    void *scratch;
    size_t scratch_size;
    /* If set, the call only checks shapes, types and numbers, and stores here the scratch_size that
     * it needs. It needs no driver and reads no array, so their data may be NULL. */
    size_t *scratch_needed;

    /* Work on models calls this often, on the caller's thread, with a guess from 0 to 1 at how much
     * is done, which may fall. Any result but 0 stops the work. May be NULL. */
    int (*progress)(void *progress_data, double fraction);
    void *progress_data;
} bsw_context;

/* Shorthands for C. What they make lives until the end of the enclosing block.
 *
 *   bsw_returns(BSW_ARGS(.rewards = BSW_ARRAY(r, BSW_FLOAT32, steps, envs),
 *                        .gamma = BSW_NUMBER(0.99), .axis = BSW_NUMBER(0)),
 *               &BSW_ARRAY(out, BSW_FLOAT32, steps, envs), NULL); */
#ifndef __cplusplus
#define BSW_NUMBER(value) ((bsw_array){.type = BSW_SCALAR, .number = (double)(value)})
#define BSW_ARRAY(pointer, element_type, ...)                                                      \
    ((bsw_array){.data = (pointer),                                                                \
                 .type = (element_type),                                                           \
                 .ndim = (int32_t)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)),            \
                 .shape = (const int64_t[]){__VA_ARGS__}})
#define BSW_ARGS(...) (&(bsw_args){.size = sizeof(bsw_args), __VA_ARGS__})
#define BSW_CONTEXT(...) (&(bsw_context){.size = sizeof(bsw_context), __VA_ARGS__})
#endif

/* The returns of one episode: out[t] = rewards[t] + gamma * out[t + 1]. */
BSW_API bsw_status bsw_discount(const double *rewards, size_t length, double gamma, double *out);

/* Outputs have the shape of rewards and the type that bsw_result_type gives, and overlap neither an
 * input nor each other. Every estimator over time takes axis, offsets and mask. */

/* G[t] = r[t] + gamma * (G[t+] if t goes on else v+[t])
 * Needs rewards and gamma. Takes terminated, truncated, truncated_values, and next_values or
 * bootstrap (by default 0). */
BSW_API bsw_status bsw_returns(const bsw_args *args, const bsw_array *returns,
                               const bsw_context *context);

/* A[t] = r[t] + gamma * v+[t] - values[t] + gamma * lam * A[t+], and returns = A + values.
 * Needs rewards, values, gamma, lam, and next_values or bootstrap. Takes terminated, truncated and
 * truncated_values. */
BSW_API bsw_status bsw_gae(const bsw_args *args, const bsw_array *advantages,
                           const bsw_array *returns, const bsw_context *context);

/* G[t] = r[t] + gamma * ((1 - lam) * v+[t] + lam * G[t+] if t goes on else v+[t])
 * Needs rewards, gamma, lam, and either next_values, or values and bootstrap. Takes terminated,
 * truncated and truncated_values, as do the four below. */
BSW_API bsw_status bsw_lambda_returns(const bsw_args *args, const bsw_array *returns,
                                      const bsw_context *context);

/* r[t] + gamma * v+[t]
 * Needs rewards, gamma, and either next_values, or values and bootstrap. */
BSW_API bsw_status bsw_td_targets(const bsw_args *args, const bsw_array *targets,
                                  const bsw_context *context);

/* Up to n discounted rewards, stopping after a step that does not go on, plus the discounted v+ of
 * the last one used. Needs what bsw_td_targets does, and n. */
BSW_API bsw_status bsw_nstep_returns(const bsw_args *args, const bsw_array *returns,
                                     const bsw_context *context);

/* With w = exp(log_ratios[t]) and d = r[t] + gamma * v+[t] - values[t]:
 *   E[t] = min(rho_max, w) * d + gamma * lam * min(c_max, w) * E[t+]
 *   advantages = min(pg_rho_max, w) * (d + gamma * lam * E[t+]), and returns = E + values
 * Needs rewards, values, log_ratios, gamma, and next_values or bootstrap. Takes lam (by default 1)
 * and the three limits. */
BSW_API bsw_status bsw_vtrace(const bsw_args *args, const bsw_array *advantages,
                              const bsw_array *returns, const bsw_context *context);

/* G[t] = r[t] + gamma * (v+[t] + lam * min(c_max, w[t+]) * (G[t+] - q_values[t+]))
 * Values are the target policy's expected Q. Needs what bsw_td_targets does, q_values and
 * log_ratios. Takes lam (by default 1) and c_max. */
BSW_API bsw_status bsw_retrace(const bsw_args *args, const bsw_array *returns,
                               const bsw_context *context);

/* For a replay buffer, in the shape of `at`, or of index[0], if either is given:
 *   rewards    the discounted sum of up to n, stopping after a step that does not go on
 *   discounts  the weight of the value after them; 0 if the last was terminated
 *   last       int64: the time index of the last step used, or -1 where masked
 * A sequence starts at `head`, wraps, and holds ring_size steps; its other slots count as masked.
 * Each of those two is a number, or an integer array with no axes, which a GPU reads for itself.
 * Packed sequences do not wrap: with offsets, head and ring_size must keep their defaults.
 * Only the steps that `at` or index leads to are read and checked. An entry that is negative, too
 * large or at an empty slot is an error, or on a GPU gives the results of a masked step.
 * Needs rewards, gamma and n. Takes terminated, truncated, head, ring_size, and at or index. */
BSW_API bsw_status bsw_nstep_transitions(const bsw_args *args, const bsw_array *rewards,
                                         const bsw_array *discounts, const bsw_array *last,
                                         const bsw_context *context);

/* rewards, with each sequence's score added at its last unmasked step.
 * Needs rewards, and scores in the shape of a bootstrap. */
BSW_API bsw_status bsw_add_scores(const bsw_args *args, const bsw_array *rewards,
                                  const bsw_context *context);

/* A turn is a run of unmasked steps in one sequence. */
typedef enum bsw_per { BSW_PER_SEQUENCE = 0, BSW_PER_TURN = 1 } bsw_per;

/* BSW_BOOL in the shape of mask: true at each turn's last step. Needs mask. */
BSW_API bsw_status bsw_turn_ends(const bsw_args *args, const bsw_array *ends,
                                 const bsw_context *context);

/* Sums of the unmasked steps of x. Per sequence they have its shape without the time axis. Per turn
 * an axis of `turns` takes that one's place, padded with 0. With offsets they are [sequences] or
 * [sequences, turns]. Too few turns is an error, or on a GPU drops the later ones.
 * Needs x and per. Takes turns: by default what bsw_count_turns gives, so a GPU needs it. */
BSW_API bsw_status bsw_totals(const bsw_args *args, const bsw_array *totals,
                              const bsw_context *context);

/* The most turns in any sequence, for the args of bsw_totals per turn. On the CPU only. */
BSW_API bsw_status bsw_count_turns(const bsw_args *args, int64_t *count,
                                   const bsw_context *context);

/* In the shape of mask: the value of each unmasked step's sequence or turn, and 0 elsewhere. Too
 * few turns is an error, or on a GPU gives the later ones 0.
 * Needs mask, per, and values in the shape of a bootstrap, or of totals per turn. */
BSW_API bsw_status bsw_spread(const bsw_args *args, const bsw_array *steps,
                              const bsw_context *context);

/* y[t] = x[t] + decay[t] * y[t+], where t+ is the step before t if reverse is 0.
 * Needs x and decay. Takes reverse, and initial (by default 0): y just outside the sequence. */
BSW_API bsw_status bsw_scan(const bsw_args *args, const bsw_array *y, const bsw_context *context);

/* Names an estimator to calls that take several. Later releases may add more. */
typedef enum bsw_estimator {
    BSW_RETURNS = 0,
    BSW_GAE = 1,
    BSW_LAMBDA_RETURNS = 2,
    BSW_TD_TARGETS = 3,
    BSW_NSTEP_RETURNS = 4,
    BSW_SCAN = 5,
    BSW_VTRACE = 6,
    BSW_RETRACE = 7,
    BSW_GROUP_ADVANTAGES = 8
} bsw_estimator;

typedef enum bsw_input {
    BSW_INPUT_REWARDS = 0, /* or x */
    BSW_INPUT_VALUES = 1,
    BSW_INPUT_NEXT_VALUES = 2,
    BSW_INPUT_TRUNCATED_VALUES = 3,
    BSW_INPUT_BOOTSTRAP = 4, /* or initial */
    BSW_INPUT_GAMMA = 5,     /* or decay */
    BSW_INPUT_LAM = 6
} bsw_input;

/* The gradient of a loss in the input `wrt` of returns, gae, lambda_returns, td_targets or scan.
 * Needs wrt, and the estimator's arguments with upstream in place of rewards or x; for gamma and
 * lam also result. It has an entry for each step, 0 where masked: sum them along any axis over
 * which the input was broadcast. For bootstrap, which must then be one per sequence, it has that
 * shape. */
BSW_API bsw_status bsw_gradient(bsw_estimator estimator, const bsw_args *args,
                                const bsw_array *gradient, const bsw_context *context);

typedef enum bsw_ending { BSW_UNFINISHED = 0, BSW_TERMINATED = 1, BSW_TRUNCATED = 2 } bsw_ending;

/* The number of rows that bsw_episode_returns writes for the same args. */
BSW_API bsw_status bsw_count_episodes(const bsw_args *args, int64_t *count,
                                      const bsw_context *context);

/* A row per episode, by sequence and then by start, in five 1-D outputs:
 *   sequence  int64: the index of its sequence, over the other axes in C order
 *   start     int64: the time index of its first step
 *   length    int64: its unmasked steps
 *   returns   its discounted rewards, with nothing bootstrapped
 *   ending    int8: a bsw_ending
 * Needs rewards. Takes gamma (by default 1), terminated and truncated. On the CPU only. */
BSW_API bsw_status bsw_episode_returns(const bsw_args *args, const bsw_array *sequence,
                                       const bsw_array *start, const bsw_array *length,
                                       const bsw_array *returns, const bsw_array *ending,
                                       const bsw_context *context);

/* The estimators from here on have no time axis. */

/* r + gamma * max(next_q) over the last axis, or r where terminated or no action is legal. Either
 * select_q picks the action (the first of ties), or policy weighs them all.
 * Needs rewards, next_q and gamma. Takes terminated, legal, and select_q or policy. */
BSW_API bsw_status bsw_q_targets(const bsw_args *args, const bsw_array *targets,
                                 const bsw_context *context);

/* The shape of x and a last axis of atoms: x, clipped to the support, shared between its two
 * neighbours there so that their mean is x. A NaN gives NaN at every atom. Needs x and support. */
BSW_API bsw_status bsw_two_hot(const bsw_args *args, const bsw_array *probs,
                               const bsw_context *context);

/* In the shape of next_probs: the sum over j of next_probs[j] * two_hot(r + gamma * support[j]), or
 * two_hot(r) where terminated. A probability that is used and not finite gives NaN at every atom.
 * Needs rewards, next_probs, support and gamma. Takes terminated. */
BSW_API bsw_status bsw_categorical_targets(const bsw_args *args, const bsw_array *targets,
                                           const bsw_context *context);

typedef enum bsw_baseline { BSW_BASELINE_MEAN = 0, BSW_BASELINE_LEAVE_ONE_OUT = 1 } bsw_baseline;
typedef enum bsw_scale { BSW_SCALE_STD = 0, BSW_SCALE_BATCH = 1, BSW_SCALE_NONE = 2 } bsw_scale;

/* Each score minus its group's mean (or the others' mean), over eps plus the sample standard
 * deviation of its group (or of all scores, or not divided). Groups of one, and of equal scores,
 * give exactly 0. Needs scores and groups. Takes mask, baseline and scale (by default the first of
 * each), eps (1e-6), ddof (1), and these:
 *   axis     groups run along it, ids are 1-D, and each line along it is a batch of its own
 *   weights  weigh the baseline's mean, and not the deviation; 0 where it has no weight */
BSW_API bsw_status bsw_group_advantages(const bsw_args *args, const bsw_array *advantages,
                                        const bsw_context *context);

/* (x - mean) / (std + eps) over the unmasked entries; 0 if they are all equal.
 * Needs x. Takes mask, eps (by default 1e-8) and ddof (1). In place of the moments of x, it takes
 * count, mean and m2, or parts. */
BSW_API bsw_status bsw_whiten(const bsw_args *args, const bsw_array *whitened,
                              const bsw_context *context);

/* The number of unmasked entries, their mean, and the sum of their squared deviations from it; or
 * zeros if there are none. Each output is float64, with no axes. Needs x. Takes mask. */
BSW_API bsw_status bsw_moments(const bsw_args *args, const bsw_array *count, const bsw_array *mean,
                               const bsw_array *m2, const bsw_context *context);

/* The same for a union. Needs parts, which are merged in order. */
BSW_API bsw_status bsw_merge_moments(const bsw_args *args, const bsw_array *count,
                                     const bsw_array *mean, const bsw_array *m2,
                                     const bsw_context *context);

/* Divides rewards, [envs] or [steps, envs], by the spread of their running returns. At each step:
 *   u = gamma * u + r, and every environment's u joins the moments
 *   scaled = r / sqrt(m2 / count + eps), within -clip and clip
 *   u = 0 where terminated or truncated
 * A masked step changes nothing, and gives 0. A state is 3 + envs contiguous float64: count, mean,
 * m2, and each u. With only the first three, every u is 0. With no state, they are 1e-4, 0 and
 * 1e-4. With an update of 0 it only divides and clips, and next_state is a copy of any state. Needs
 * rewards, and a number as gamma. Takes state, terminated, truncated, mask, eps (by default 1e-8),
 * clip (infinity) and update. */
BSW_API bsw_status bsw_scale_rewards(const bsw_args *args, const bsw_array *scaled,
                                     const bsw_array *next_state, const bsw_context *context);

/* BSW_FLOAT64 if any per-step data (rewards, values, Q values, ratios, policy, scores, x) is
 * float64 or none of it is floating, else BSW_FLOAT32. If none is floating, float32 outputs are
 * accepted too. */
BSW_API bsw_type bsw_result_type(const bsw_args *args);

/* The default is BACKSWEEP_NUM_THREADS, else OMP_NUM_THREADS, else the CPUs that the process may
 * use; a count below 1 restores it. Results are the same bits for any count. */
BSW_API void bsw_set_num_threads(int count);
BSW_API int bsw_get_num_threads(void);

/* The instruction set in use: "scalar", "sse2", "avx2", "avx512" or "neon". BACKSWEEP_ISA, read at
 * the first call, caps it. */
BSW_API const char *bsw_isa(void);

/* 1 if this build has a back end for the device, whether or not the machine has one. */
BSW_API int bsw_built_for(bsw_device device);

/* "major.minor.patch" */
BSW_API const char *bsw_version(void);

#ifdef __cplusplus
}
#endif

#endif
