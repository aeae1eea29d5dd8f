/* Runs told step by step. They are made again from their streams, so that nothing is stored. */
#include "mdp/simulate/simulate.h"

enum { BATCH = 256 };

typedef struct {
    bsw_run run;
    const bsw_move *moves; /* those of the current leap that are still to come */
    int moves_left;
    bsw_step step; /* the latest */
} replay;

static replay begin_replay(const bsw_simulation *simulation, int64_t episode) {
    const bsw_run run = begin_run(simulation, episode);
    return (replay){.run = run,
                    .step = {.episode = episode,
                             .step = -1,
                             .next_state = start_of(simulation, episode),
                             .terminated = has_ended(run.place)}};
}

/* False once there are no more steps. */
static bool next_step(const bsw_simulation *simulation, replay *again) {
    const bsw_model *model = simulation->args->model;
    const bsw_paths *table = &simulation->table;
    bsw_step *step = &again->step;
    if (step->terminated || step->truncated) return false;
    if (!again->moves_left) {
        again->moves = moves_of(table, take_leap(table->slots, &again->run));
        again->moves_left = table->leap;
    }
    again->moves_left--;
    const bsw_move move = *again->moves++;
    step->step++;
    step->state = step->next_state;
    step->action = model->action[move.pair];
    step->reward = row_reward(model, move.pair, move.row);
    step->next_state = model->arrival ? model->arrival[move.row] : model->next[move.row];
    step->terminated = move.ends;
    step->truncated = !move.ends && step->step + 1 == simulation->cut_off;
    return true;
}

static bsw_status deliver(const bsw_simulation *simulation, const bsw_step *steps, int64_t count) {
    const bsw_simulate_args *args = simulation->args;
    if (args->record(args->record_data, steps, count))
        return BSW_FAIL(simulation->context, BSW_STOPPED, "the recorder of steps asked to stop");
    const double done = (double)steps[count - 1].episode / (double)simulation->episodes;
    return bsw_report_progress(simulation->context, done);
}

bsw_status bsw_record_wave(const bsw_simulation *simulation, const bsw_wave *wave) {
    bsw_step batch[BATCH];
    int64_t count = 0;
    for (int64_t episode = wave->first; episode < wave->first + wave->count; episode++) {
        for (replay again = begin_replay(simulation, episode); next_step(simulation, &again);) {
            batch[count++] = again.step;
            if (count < BATCH) continue;
            BSW_TRY(deliver(simulation, batch, count));
            count = 0;
        }
    }
    return count ? deliver(simulation, batch, count) : BSW_OK;
}

int64_t bsw_last_state(const bsw_simulation *simulation, int64_t episode) {
    replay again = begin_replay(simulation, episode);
    while (next_step(simulation, &again)) {
    }
    return again.step.next_state;
}
