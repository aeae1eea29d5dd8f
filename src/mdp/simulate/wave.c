/* Many runs at once. A draw must wait for the one before it, so a lone run leaves the processor
 * idle; a flock of them leaps together, and their draws and cache misses overlap. */
#include "core/threads.h"
#include "mdp/simulate/simulate.h"

enum {
    FLOCK_SIZE = 128,
    ROUND_WORK = 1 << 22 /* leaps for each thread between reports of progress */
};

typedef struct {
    bsw_run runs[FLOCK_SIZE]; /* those still going come first, in order */
    int64_t going;
    double discount;
} flock;

/* Takes every flock `leaps` further, after the `taken` so far. */
typedef struct {
    const bsw_simulation *simulation;
    bsw_wave *wave;
    flock *flocks;
    int64_t taken, leaps;
} round_plan;

static void gather_flock(const round_plan *plan, int64_t index) {
    flock *group = &plan->flocks[index];
    const int64_t first = index * FLOCK_SIZE;
    group->going = smaller(FLOCK_SIZE, plan->wave->count - first);
    group->discount = 1;
    for (int64_t at = 0; at < group->going; at++)
        group->runs[at] = begin_run(plan->simulation, plan->wave->first + first + at);
}

static void leap_flock(const bsw_paths *table, flock *group) {
    const bsw_alias_slot *slots = table->slots;
    const double discount = group->discount;
    for (bsw_run *run = group->runs, *end = run + group->going; run < end; run++) {
        const bsw_drawn_path drawn = take_leap(slots, run);
        run->total += discount * drawn.slot->reward[drawn.side];
    }
    group->discount = discount * table->leap_discount;
}

/* The first `steps` of a leap, where the cut-off falls inside it. */
static void finish_flock(const bsw_simulation *simulation, flock *group, int64_t steps) {
    const bsw_model *model = simulation->args->model;
    const double gamma = simulation->args->gamma.number;
    for (bsw_run *run = group->runs, *end = run + group->going; run < end; run++) {
        const bsw_place before = run->place;
        if (has_ended(before)) continue;
        const bsw_move *moves =
            moves_of(&simulation->table, take_leap(simulation->table.slots, run));
        double discount = group->discount;
        double total = run->total;
        bool ended = false;
        for (const bsw_move *move = moves; move < moves + steps && !ended; move++) {
            total += discount * row_reward(model, move->pair, move->row);
            discount *= gamma;
            ended = move->ends;
        }
        run->total = total;
        run->place = ended ? (bsw_place){0} : before; /* only whether it has ended still matters */
    }
}

/* Stores every return so far and moves every run, since which ones have ended cannot be guessed. */
static void retire_ended(flock *group, const bsw_wave *wave) {
    int64_t kept = 0;
    for (int64_t at = 0; at < group->going; at++) {
        const bsw_run run = group->runs[at];
        wave->returns[run.episode - wave->first] = run.total;
        group->runs[kept] = run;
        kept += !has_ended(run.place);
    }
    group->going = kept;
}

static void advance_flocks(void *shared, int64_t first, int64_t end) {
    const round_plan *plan = shared;
    const bsw_simulation *simulation = plan->simulation;
    const bsw_paths *table = &simulation->table;
    const int64_t last = plan->taken + plan->leaps - 1;
    for (flock *group = plan->flocks + first; group < plan->flocks + end; group++) {
        if (plan->taken == 0) gather_flock(plan, group - plan->flocks);
        for (int64_t leap = plan->taken; leap <= last && group->going; leap++) {
            const int64_t steps_left = simulation->cut_off - leap * table->leap;
            if (steps_left >= table->leap) {
                leap_flock(table, group);
            } else {
                finish_flock(simulation, group, steps_left);
            }
            if (leap == last || (table->can_end && leap % 2)) retire_ended(group, plan->wave);
        }
    }
}

static bsw_status run_rounds(round_plan *plan, int64_t flock_count) {
    const bsw_simulation *simulation = plan->simulation;
    const bsw_context *context = simulation->context;
    bsw_wave *wave = plan->wave;
    int64_t going = wave->count;
    const int64_t most_leaps = divide_up(simulation->cut_off, simulation->table.leap);
    for (; going && plan->taken < most_leaps; plan->taken += plan->leaps) {
        const double share = (double)plan->taken / (double)most_leaps;
        const double done = (double)(wave->first + wave->count - going) + (double)going * share;
        BSW_TRY(bsw_report_progress(context, done / (double)simulation->episodes));
        const int64_t left = most_leaps - plan->taken;
        const int threads = bsw_threads_for(going * smaller(left, ROUND_WORK), context->threads);
        const int64_t busy = smaller(threads, flock_count);
        plan->leaps = smaller(left, divide_up(ROUND_WORK * busy, going));
        bsw_run_tasks(advance_flocks, plan, flock_count, 1, threads);
        going = 0;
        for (const flock *group = plan->flocks; group < plan->flocks + flock_count; group++) {
            if (group->going && !going) wave->first_cut = group->runs[0].episode;
            going += group->going;
        }
    }
    wave->cut_runs = going;
    return BSW_OK;
}

bsw_status bsw_run_wave(const bsw_simulation *simulation, bsw_wave *wave) {
    const int64_t flock_count = divide_up(wave->count, FLOCK_SIZE);
    round_plan plan = {.simulation = simulation,
                       .wave = wave,
                       .flocks = malloc((size_t)flock_count * sizeof *plan.flocks)};
    if (!plan.flocks) return BSW_OUT_OF_MEMORY(simulation->context);
    const bsw_status status = run_rounds(&plan, flock_count);
    free(plan.flocks);
    return status;
}
