/* Every window of a job: by a vector kernel if one suits it, or else by the walk that takes any
 * input, in pieces on a grid that the thread count does not move. */
#include "cpu/nstep.h"

#include "core/threads.h"
#include "cpu/float_mode.h"
#include "cpu/nstep_kernels.h"
#include "cpu/vector.h"

#include "walks/nstep_walk.h"

#include <stdlib.h>

enum {
    RUN_STEPS = 1024,
    LEAF_LOG = 9, /* a run then reads under twice its length to reach the tree and leave it */
    PIECE_STEPS = 16384,
    SHORTEST_PIECE = 64, /* time-major: neighbouring sequences then find its rows in cache */
    WORK_PER_STEP = 8    /* in simple steps */
};

typedef struct {
    const bsw_job *job;
    bsw_nstep nstep;
    nstep_tree tree;
    int64_t piece, pieces;
} walk_plan;

BSW_INLINE nstep_line line_at(const walk_plan *plan, int64_t index, bsw_operand *scratch,
                              bool common) {
    const int64_t sequences = plan->job->sequences;
    nstep_line line = {.operand = bsw_plane(plan->job, index / sequences, scratch),
                       .nstep = plan->nstep,
                       .tree = plan->tree.nodes ? &plan->tree : NULL,
                       .index = index,
                       .common = common};
    BSW_UNROLL for (int slot = 0; slot < SLOT_COUNT; slot++) {
        line.origin[slot] = index % sequences * line.operand[slot].sequence_stride;
    }
    return line;
}

static void build_leaves(void *shared, int64_t first, int64_t end) {
    const walk_plan *plan = shared;
    const int64_t leaves = plan->tree.level_start[1];
    bsw_operand scratch[SLOT_COUNT];
    const unsigned mode = enter_float_mode(true);
    for (int64_t task = first; task < end; task++) {
        const nstep_line line = line_at(plan, task / leaves, scratch, false);
        build_node(&line, 0, task % leaves);
    }
    leave_float_mode(mode);
}

static void build_tree(walk_plan *plan, int64_t lines, int team) {
    const nstep_tree *tree = &plan->tree;
    bsw_run_tasks(build_leaves, plan, lines * tree->level_start[1], PIECE_STEPS >> LEAF_LOG, team);
    const unsigned mode = enter_float_mode(true);
    for (nstep_line line = {.tree = tree}; line.index < lines; line.index++) {
        for (int level = 1; level < tree->levels; level++) {
            const int64_t count = tree->level_start[level + 1] - tree->level_start[level];
            for (int64_t node = 0; node < count; node++)
                build_node(&line, level, node);
        }
    }
    leave_float_mode(mode);
}

BSW_INLINE void walk_pieces_as(const walk_plan *plan, int64_t first, int64_t end, nstep_start *run,
                               bool common) {
    const bsw_job *job = plan->job;
    const int64_t lines = job->planes * job->sequences;
    bsw_operand scratch[SLOT_COUNT];
    for (int64_t task = first; task < end; task++) {
        const int64_t index = job->time_major ? task % lines : task / plan->pieces;
        const int64_t start = (job->time_major ? task / lines : task % plan->pieces) * plan->piece;
        nstep_line line = line_at(plan, index, scratch, common);
        write_windows(&line, &job->offsets, start, smaller(start + plan->piece, job->steps), run,
                      RUN_STEPS);
    }
}

static void walk_pieces(void *shared, int64_t first, int64_t end) {
    const walk_plan *plan = shared;
    nstep_start run[RUN_STEPS];
    const unsigned mode = enter_float_mode(true);
    if (is_common(plan->job->operand)) {
        walk_pieces_as(plan, first, end, run, true);
    } else {
        walk_pieces_as(plan, first, end, run, false);
    }
    leave_float_mode(mode);
}

static bsw_status walk(const bsw_job *job, const bsw_nstep *nstep, const bsw_context *context) {
    walk_plan plan = {.job = job, .nstep = *nstep, .piece = PIECE_STEPS};
    if (job->time_major) plan.piece = larger(smaller(nstep->n, PIECE_STEPS), SHORTEST_PIECE);
    plan.pieces = divide_up(job->steps, plan.piece);
    const int64_t lines = job->planes * job->sequences;
    const int team = bsw_threads_for(job_size(job) * WORK_PER_STEP, context->threads);
    if (nstep->n > RUN_STEPS && nstep->held > RUN_STEPS) {
        plan.tree.line_stride = plan_tree(&plan.tree, nstep->held, LEAF_LOG);
        plan.tree.node_stride = 1;
        const size_t size = (size_t)(lines * plan.tree.line_stride) * sizeof(nstep_span);
        plan.tree.nodes = malloc(size);
        if (!plan.tree.nodes) return lack_of_memory(context, size);
        build_tree(&plan, lines, team);
    }
    bsw_run_tasks(walk_pieces, &plan, lines * plan.pieces,
                  divide_up(PIECE_STEPS, smaller(plan.piece, job->steps)), team);
    free(plan.tree.nodes);
    return BSW_OK;
}

BSW_ISA_DISPATCH(bsw_nstep_table, bsw_nstep_kernels)

/* A sequence costs the queue as much as a dozen steps cost the walk. In wide time-major arrays, the
 * rows of a sequence push each other out of the cache. */
static bool suits_queue(const bsw_job *job) {
    const int64_t sequences = job->offsets.data ? job->offsets.count : 1;
    return job->steps >= BSW_BLOCK * sequences && (!job->time_major || job->sequences <= BSW_WORD);
}

static bool has_kernel(const bsw_job *job, const bsw_nstep *nstep) {
    if (job->operand[SLOT_GAMMA].type != BSW_SCALAR) return false;
    if (job->operand[SLOT_MASK].type) return suits_queue(job) && bsw_nstep_fits_along(nstep->n);
    return bsw_nstep_fits_along(nstep->n) ||
           (job->time_major && bsw_nstep_fits_across(job, nstep->n));
}

static bsw_status run_kernel(const bsw_job *job, const bsw_nstep *nstep,
                             const bsw_context *context) {
    if (job->operand[SLOT_MASK].type) return bsw_nstep_masked(job, nstep, context);
    /* At 8 sequences and n = 5, gathering each took half the time of sweeping them side by side. */
    const bool is_narrow =
        job->sequences < BSW_BLOCK && job->steps > job->sequences && bsw_nstep_fits_along(nstep->n);
    return job->time_major && !is_narrow && bsw_nstep_fits_across(job, nstep->n)
               ? bsw_nstep_across(job, nstep, context)
               : bsw_nstep_along(job, nstep, context);
}

/* The rewards of transitions are n-step returns with values of 0. */
static bsw_status run_kernel_without_values(const bsw_job *job, const bsw_nstep *nstep,
                                            const bsw_context *context) {
    static const float zero = 0;
    bsw_job valued = *job;
    valued.operand[SLOT_NEXT_VALUES] = (bsw_operand){.type = BSW_FLOAT32, .data = &zero};
    return run_kernel(&valued, nstep, context);
}

static bsw_status run_best(const bsw_job *job, const bsw_nstep *nstep, const bsw_context *context) {
    if (!has_kernel(job, nstep)) return walk(job, nstep, context);
    return nstep->transitions ? run_kernel_without_values(job, nstep, context)
                              : run_kernel(job, nstep, context);
}

static bsw_status run_without_mask(const bsw_job *job, const bsw_nstep *nstep,
                                   const bsw_context *context) {
    bsw_job unmasked = *job;
    unmasked.operand[SLOT_MASK] = (bsw_operand){.type = BSW_ABSENT};
    BSW_TRY(run_best(&unmasked, nstep, context));
    bsw_clear_masked_windows(job, nstep);
    return BSW_OK;
}

bsw_status bsw_nstep_windows(const bsw_job *job, const bsw_nstep *nstep,
                             const bsw_context *context) {
    if (nstep->head || nstep->held < nstep->steps) return walk(job, nstep, context);
    const bool may_drop_mask = job->operand[SLOT_MASK].type && job->time_major &&
                               job->sequences >= BSW_BLOCK &&
                               job->operand[SLOT_GAMMA].type == BSW_SCALAR;
    return may_drop_mask && bsw_no_window_meets_mask(job) ? run_without_mask(job, nstep, context)
                                                          : run_best(job, nstep, context);
}
