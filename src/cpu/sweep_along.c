/* Lays a plane's sequences end to end and cuts that line into chunks, on a grid that the thread
 * count does not move. y crosses from a chunk to the one before by the same arithmetic whether one
 * thread or many do the work, so the bits are the same. */
#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/float_mode.h"
#include "cpu/stage.h"

#include <math.h>

enum {
    CHUNK = 32768,      /* its arrays stay in L2 between a summary and the sweep */
    FIRST_GLANCE = 256, /* steps in which to look for an episode's end before looking further */
    LONG_SEQUENCE = 96  /* from here on, a tile for each beats copying several into one */
};

typedef struct {
    const bsw_job *job;
    bsw_stage_plan stage;
    bsw_along_kernel *kernel;
    bool local;    /* no y crosses a chunk */
    int64_t run;   /* steps after which the grid starts again: a plane, or a long sequence */
    int64_t chunk; /* steps */
    int64_t run_chunks, chunks;
    bool relay;           /* threads share sequences, and hand y on in turn */
    _Atomic int64_t turn; /* the task that may take `relayed` */
    double relayed;
} along_plan;

/* Steps `begin` to `end` of a plane's line. */
typedef struct {
    const bsw_operand *operand;
    int64_t begin, end;
} stretch;

/* The sequence that holds `step`. */
static int64_t sequence_at(const along_plan *plan, int64_t step) {
    const bsw_offsets *offsets = &plan->job->offsets;
    if (offsets->data) return packed_sequence_at(offsets, step);
    return step < plan->job->steps ? 0 : step / plan->job->steps;
}

static bsw_ends ends_from(const along_plan *plan, const bsw_operand *operand, int64_t step) {
    const bsw_job *job = plan->job;
    bsw_ends ends = {.offsets = job->offsets.data ? &job->offsets : NULL,
                     .bootstrap = &operand[SLOT_BOOTSTRAP],
                     .length = job->steps,
                     .sequence = sequence_at(plan, step)};
    ends.end = ends.offsets
                   ? clamped(packed_start(ends.offsets, ends.sequence + 1), step + 1, job->steps)
                   : (ends.sequence + 1) * job->steps;
    return ends;
}

/* The first unmasked step of a line from `step` towards `limit`, or else `limit`. */
static int64_t find_live(const bsw_operand *mask, int64_t line, int64_t step, int64_t limit) {
    const int64_t direction = limit > step ? 1 : -1;
    while (mask->type && step != limit && read_operand(mask, line, step) == 0)
        step += direction;
    return step;
}

/* The state at the top of a stretch, but for y. */
static bsw_along enter(const along_plan *plan, stretch part) {
    bsw_along state = {.weight = 1, .ends = ends_from(plan, part.operand, part.end - 1)};
    if (state.ends.end == part.end) return state;

    const int64_t line = state.ends.offsets ? 0 : state.ends.sequence;
    const int64_t origin = line * plan->job->steps;
    const int64_t top = part.end - origin;
    const int64_t sequence_end = state.ends.end - origin;
    const bsw_operand *mask = &part.operand[SLOT_MASK];
    state.value = read_operand(state.ends.bootstrap, state.ends.sequence, 0);
    state.ends.end = part.end; /* so that the next end lies inside the stretch */
    pass_end(&state.ends);
    /* Only a stretch with a step in it looks ahead, so a long masked gap is walked once. */
    const int64_t below = larger(part.begin, state.ends.end) - origin - 1;
    if (find_live(mask, line, top - 1, below) == below) return state;
    const int64_t next = find_live(mask, line, top, sequence_end);
    state.has_next = next < sequence_end;
    if (state.has_next) state.value = read_operand(&part.operand[SLOT_VALUES], line, next);
    return state;
}

/* The highest tile of a stretch. Its blocks lie the same whatever the stretch's end. */
static bsw_window top_window(const along_plan *plan, stretch part) {
    const int64_t steps = plan->job->steps;
    const int64_t capacity = plan->stage.capacity;
    if (plan->stage.layout == TILE_SEQUENCES_JOINED) {
        const int64_t sequences = smaller(capacity, part.end - part.begin) / steps;
        return (bsw_window){part.end / steps - sequences, sequences, 0, steps};
    }
    const int64_t line = part.end <= steps ? 0 : (part.end - 1) / steps;
    int64_t begin = larger(part.begin, line * steps);
    if (part.end - begin > capacity) begin += (part.end - 1 - begin) / capacity * capacity;
    return (bsw_window){line, 1, begin - line * steps, part.end - begin};
}

static void sweep_stretch(const along_plan *plan, bsw_stage *stage, stretch part, bsw_along *state,
                          bool writing) {
    while (part.end > part.begin) {
        const bsw_window window = top_window(plan, part);
        part.end -= window.sequences * window.steps;
        bsw_stage_in(stage, &plan->stage, part.operand, window, writing);
        plan->kernel(&stage->tile, part.end, state);
        if (writing) bsw_stage_out(stage, &plan->stage, part.operand, window);
    }
}

/* What a chunk does to y, without writing. Nothing past its first stop matters. */
static bsw_along summarise(const along_plan *plan, bsw_stage *stage, stretch chunk) {
    const int64_t to_end = ends_from(plan, chunk.operand, chunk.begin).end - chunk.begin;
    const int64_t most = smaller(chunk.end - chunk.begin, divide_up(to_end, BSW_BLOCK) * BSW_BLOCK);
    const bool flagged = has_end_flags(chunk.operand);
    for (int64_t length = flagged ? smaller(FIRST_GLANCE, most) : most;;
         length = length * 16 > most ? most : length * 4) {
        const stretch part = {chunk.operand, chunk.begin, chunk.begin + length};
        bsw_along state = enter(plan, part);
        sweep_stretch(plan, stage, part, &state, false);
        if (state.stopped || length == most) return state;
    }
}

/* Turns the y above a chunk into the y at its start. Fails if the chunk's weight left the range of
 * a double and that could matter, when only the sweep itself knows. */
static bool carry_over(const along_plan *plan, const bsw_along *summary, double *y) {
    if (summary->stopped) {
        *y = summary->y;
        return true;
    }
    const double joined = summary->sum + summary->weight * *y;
    const bool lost_nothing = plan->job->contracting && fabs(summary->weight) < 0x1p-1022 &&
                              (fabs(*y) <= 0x1p10 || fabs(*y) * 0x1p-960 <= fabs(summary->sum));
    if (!isfinite(joined) || !(isnormal(summary->weight) || lost_nothing)) return false;
    *y = joined;
    return true;
}

static void pass_turn(along_plan *plan, int64_t task, double y) {
    plan->relayed = y;
    atomic_store_explicit(&plan->turn, task + 1, memory_order_release);
}

static void relay_chunk(along_plan *plan, bsw_stage *stage, stretch chunk, int64_t task) {
    const bool starts_run = chunk.begin % plan->run == 0;
    const bsw_along summary =
        starts_run || plan->local ? (bsw_along){.stopped = true} : summarise(plan, stage, chunk);
    bsw_along state = enter(plan, chunk);
    state.stopped = true; /* spares the sweep summing again */
    bsw_await_turn(&plan->turn, task);
    double y = state.y = plan->relayed;
    const bool known = carry_over(plan, &summary, &y);
    if (known) pass_turn(plan, task, y);
    sweep_stretch(plan, stage, chunk, &state, true);
    if (!known) pass_turn(plan, task, state.y);
}

/* Tasks count chunks from the last. */
static void sweep_chunks(void *shared, int64_t first, int64_t end) {
    along_plan *plan = shared;
    const int64_t line = plan->job->sequences * plan->job->steps;
    bsw_operand scratch[SLOT_COUNT];
    bsw_stage stage;
    bsw_along state;
    const unsigned mode = enter_float_mode(plan->job->contracting && !plan->local);
    for (int64_t task = first; task < end; task++) {
        const int64_t index = plan->chunks - 1 - task;
        const int64_t run_start = index / plan->run_chunks * plan->run;
        const int64_t in_run = index % plan->run_chunks * plan->chunk;
        stretch chunk = {bsw_plane(plan->job, run_start / line, scratch), run_start % line + in_run,
                         0};
        chunk.end = chunk.begin + smaller(plan->chunk, plan->run - in_run);
        if (plan->relay) {
            relay_chunk(plan, &stage, chunk, task);
            continue;
        }
        if (task == first || in_run + plan->chunk >= plan->run) state = enter(plan, chunk);
        double y = state.y;
        state.stopped = in_run == 0 || plan->job->steps <= CHUNK; /* then no chunk needs its sum */
        state.sum = 0;
        state.weight = 1;
        sweep_stretch(plan, &stage, chunk, &state, true);
        if (carry_over(plan, &state, &y)) state.y = y;
    }
    leave_float_mode(mode);
}

static void plan_tiles(along_plan *plan, const bsw_job *job) {
    const bool may_join = job->sequences > 1 && job->steps <= CHUNK;
    bsw_plan_stage(&plan->stage, job, may_join ? TILE_SEQUENCES_JOINED : TILE_ONE_SEQUENCE);
    if (!may_join || job->steps < LONG_SEQUENCE || !plan->stage.buffered) return;
    bsw_stage_plan apart;
    bsw_plan_stage(&apart, job, TILE_ONE_SEQUENCE);
    if (apart.buffered != plan->stage.buffered || job->steps > plan->stage.capacity)
        plan->stage = apart;
}

void bsw_sweep_along(const bsw_job *job, bsw_formula formula, int64_t threads) {
    along_plan plan = {.job = job, .local = has_trait(formula, LOCAL)};
    plan_tiles(&plan, job);
    plan.kernel = bsw_along_kernels()->of[formula][plan.stage.type == BSW_FLOAT32];

    const bool cuts_sequences = job->steps > CHUNK;
    plan.run = cuts_sequences ? job->steps : job->sequences * job->steps;
    plan.chunk = cuts_sequences ? CHUNK : CHUNK / job->steps * job->steps;
    plan.run_chunks = divide_up(plan.run, plan.chunk);
    const int64_t runs = job->planes * (cuts_sequences ? job->sequences : 1);
    plan.chunks = runs * plan.run_chunks;

    const int team = bsw_threads_for(job_size(job), threads);
    /* Without ends, every chunk is read twice, which two threads do not make up for. */
    const bool ends_often = plan.local || has_end_flags(job->operand) || job->offsets.count > 1;
    plan.relay =
        team > (ends_often ? 1 : 2) && cuts_sequences && runs % team && runs < 4 * (int64_t)team;
    int64_t batch = divide_up(2 * (int64_t)CHUNK, smaller(plan.chunk, plan.run));
    if (cuts_sequences) batch = plan.relay ? 1 : plan.run_chunks;
    bsw_run_tasks(sweep_chunks, &plan, plan.chunks, batch, team);
}
