/* Cuts Q targets into tiles of states, which threads share. */
#include "core/threads.h"
#include "cpu/flat_tiles.h"
#include "cpu/float_mode.h"
#include "cpu/q_kernels.h"
#include "cpu/reductions.h"
#include "cpu/vector.h"
#include "walks/actions.h"

BSW_ISA_DISPATCH(bsw_q_table, bsw_q_kernels)

enum { TILE_ACTIONS = 2048, BATCH_ACTIONS = 65536 };

static bsw_type action_type(const bsw_q_job *job) {
    const bool narrow = fits_float32(job->next_q.type) && fits_float32(job->guide.type);
    return narrow ? BSW_FLOAT32 : BSW_FLOAT64;
}

static void value_actions(const bsw_q_job *job, int64_t first, int64_t states, int64_t actions,
                          bsw_next_states *next) {
    _Alignas(64) double q[TILE_ACTIONS];
    _Alignas(64) double guide[TILE_ACTIONS];
    uint8_t legal[TILE_ACTIONS];
    const bsw_type type = action_type(job);
    const int64_t count = states * actions;
    const bsw_action_tile tile = {.q = bsw_read_tile(&job->next_q, first, count, type, q),
                                  .guide = bsw_read_tile(&job->guide, first, count, type, guide),
                                  .legal =
                                      bsw_read_tile(&job->legal, first, count, BSW_BOOL, legal),
                                  .states = states,
                                  .actions = actions,
                                  .type = type,
                                  .rule = job->rule};
    bsw_q_kernels()->value_states(&tile, next);
}

/* One state whose actions take several tiles, or none. */
static void value_in_pieces(const bsw_q_job *job, int64_t state, bsw_next_states *next) {
    choice best = no_choice();
    for (int64_t action = 0; action < job->actions; action += TILE_ACTIONS) {
        value_actions(job, state * job->actions + action, 1,
                      smaller(job->actions - action, TILE_ACTIONS), next);
        if (job->legal.data && next->stuck[0]) continue;
        const double rank = job->rule == RULE_SELECT ? next->rank[0] : next->value[0];
        best = join_choices(job->rule, best, (choice){rank, next->value[0], action});
    }
    next->value[0] = chosen_value(job->rule, best);
    next->stuck[0] = best.action < 0;
}

static void write_targets(const bsw_q_job *job, int64_t first, int64_t states,
                          const bsw_next_states *next) {
    _Alignas(64) double rewards[BSW_TILE_STATES];
    _Alignas(64) double gamma[BSW_TILE_STATES];
    _Alignas(64) double out[BSW_TILE_STATES];
    uint8_t terminated[BSW_TILE_STATES];
    const bool narrow = job->out.type == BSW_FLOAT32 && fits_float32(job->rewards.type) &&
                        fits_float32(job->gamma.type);
    const bsw_type type = narrow ? BSW_FLOAT32 : BSW_FLOAT64;
    const bsw_target_tile tile = {
        .rewards = bsw_read_tile(&job->rewards, first, states, type, rewards),
        .gamma = bsw_read_tile(&job->gamma, first, states, type, gamma),
        .terminated = bsw_read_tile(&job->terminated, first, states, BSW_BOOL, terminated),
        .stuck = job->legal.data || !job->actions ? next->stuck : NULL,
        .value = next->value,
        .out = bsw_tile_room(&job->out, first, type, out),
        .constant_gamma = job->gamma.number,
        .states = states,
        .type = type};
    bsw_q_kernels()->write_targets(&tile);
    bsw_deliver_tile(&job->out, first, states, type, tile.out);
}

static bool fits_a_tile(const bsw_q_job *job) {
    return job->actions > 0 && job->actions <= TILE_ACTIONS;
}

/* Only the buffers limit the actions in a tile. */
static int64_t states_per_tile(const bsw_q_job *job) {
    if (!fits_a_tile(job)) return 1;
    const bsw_type type = action_type(job);
    const bool buffers = needs_buffer(&job->next_q, type) || needs_buffer(&job->guide, type) ||
                         needs_buffer(&job->legal, BSW_BOOL);
    return smaller((buffers ? TILE_ACTIONS : BATCH_ACTIONS) / job->actions, BSW_TILE_STATES);
}

static void run_tiles(void *shared, int64_t first_tile, int64_t end_tile) {
    const bsw_q_job *job = shared;
    const unsigned mode = enter_float_mode(false);
    const int64_t per_tile = states_per_tile(job);
    bsw_next_states next;
    for (int64_t tile = first_tile; tile < end_tile; tile++) {
        const int64_t first = tile * per_tile;
        const int64_t states = smaller(job->states - first, per_tile);
        if (fits_a_tile(job)) {
            value_actions(job, first * job->actions, states, job->actions, &next);
        } else {
            value_in_pieces(job, first, &next);
        }
        write_targets(job, first, states, &next);
    }
    leave_float_mode(mode);
}

void bsw_cpu_q_targets(const bsw_q_job *job, int64_t threads) {
    const int64_t per_tile = states_per_tile(job);
    bsw_run_tasks(run_tiles, (void *)job, divide_up(job->states, per_tile),
                  divide_up(BATCH_ACTIONS, per_tile * (job->actions + 1)),
                  bsw_threads_for(job->states * (job->actions / 2 + 1), threads));
}
