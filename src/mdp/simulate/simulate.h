/* A checked call of bsw_simulate. Its runs are numbered start by start, and called episodes. */
#ifndef BSW_MDP_SIMULATE_H
#define BSW_MDP_SIMULATE_H

#include "mdp/simulate/random.h"
#include "mdp/simulate/table.h"

#include <backsweep/sampling.h>

typedef struct {
    const bsw_simulate_args *args;
    const bsw_context *context;
    bsw_paths table;
    int64_t first_start, starts, episodes;
    int64_t cut_off;
} bsw_simulation;

typedef struct {
    uint64_t stream;
    bsw_place place;
    double total; /* of the discounted rewards so far */
    int64_t episode;
} bsw_run;

static inline int64_t start_of(const bsw_simulation *simulation, int64_t episode) {
    return simulation->first_start + episode / simulation->args->runs;
}

static inline bsw_run begin_run(const bsw_simulation *simulation, int64_t episode) {
    const int64_t start = start_of(simulation, episode);
    const uint64_t from_start = branch_stream(simulation->args->seed, (uint64_t)start);
    const uint64_t number = (uint64_t)(episode % simulation->args->runs);
    return (bsw_run){.stream = branch_stream(from_start, number),
                     .place = simulation->table.places[start],
                     .episode = episode};
}

BSW_INLINE bsw_drawn_path take_leap(const bsw_alias_slot *slots, bsw_run *run) {
    const bsw_drawn_path drawn = draw_path(slots, run->place, random_bits(&run->stream));
    run->place = drawn.slot->next[drawn.side];
    return drawn;
}

/* Episodes that are run together. */
typedef struct {
    int64_t first, count;
    double *returns;   /* [count] */
    int64_t cut_runs;  /* those that had not ended by the cut-off */
    int64_t first_cut; /* the first such episode, if any */
} bsw_wave;

/* Fills in the rest of a wave from its first episode and their count. */
bsw_status bsw_run_wave(const bsw_simulation *simulation, bsw_wave *wave);

/* Runs a wave again, an episode at a time, for the caller's recorder. */
bsw_status bsw_record_wave(const bsw_simulation *simulation, const bsw_wave *wave);

/* The state in which an episode is cut off. */
int64_t bsw_last_state(const bsw_simulation *simulation, int64_t episode);

#endif
