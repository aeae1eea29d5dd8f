#include "cpu/scaler_kernels.h"

#include "cpu/flat_tiles.h"
#include "cpu/lanes.h"
#include "walks/statistics.h"

typedef struct {
    bsw_entry_tile entries;
    const uint8_t *ended; /* or NULL */
    uint8_t terminated_buffer[BSW_TILE_ENTRIES], truncated_buffer[BSW_TILE_ENTRIES];
} step_tile;

static void open_steps(step_tile *tile, const bsw_scaler_job *job, int64_t first, int64_t end) {
    bsw_open_entries(&tile->entries, &job->entries, first, end);
    const int64_t count = tile->entries.count;
    const uint8_t *terminated =
        bsw_read_tile(&job->terminated, first, count, BSW_BOOL, tile->terminated_buffer);
    const uint8_t *truncated =
        bsw_read_tile(&job->truncated, first, count, BSW_BOOL, tile->truncated_buffer);
    tile->ended = terminated ? terminated : truncated;
    if (!terminated || !truncated) return;
    for (int64_t at = 0; at < count; at++)
        tile->terminated_buffer[at] = terminated[at] | truncated[at];
    tile->ended = tile->terminated_buffer;
}

/* A tile's pointers, where stores cannot be thought to change them. */
typedef struct {
    const void *x;
    const uint8_t *mask, *ended;
    void *out;
    int64_t count;
    bsw_type type;
} view;

BSW_INLINE view view_of(const bsw_entry_tile *tile, const uint8_t *ended) {
    return (view){tile->x, tile->mask, ended, tile->out, tile->count, tile->type};
}

typedef struct {
    real gamma, origin, count, sum, squares;
} running_sums;

BSW_INLINE void advance_vector(view tile, int64_t at, int count, double *returns,
                               running_sums *total) {
    const lanes kept = flags_at(tile.mask, at, count, tile.count);
    const lanes ended = tile.ended ? flags_at(tile.ended, at, count, tile.count) : 0;
    const real before = load_float64(returns, count);
    const real running = running_return(before, load(tile.type, tile.x, at, count), total->gamma);
    total->count = total->count + choose(kept, splat(1), splat(0));
    add_distance(choose(kept, running - total->origin, splat(0)), &total->sum, &total->squares);
    store_float64(returns, carried_return(before, running, kept, ended), count);
}

/* Takes one step in `envs` environments, and gives the moments of their running returns. */
BSW_INLINE moments advance(view tile, int64_t at, int64_t envs, double *returns, double gamma) {
    int64_t env = 0;
    while (tile.mask && env < envs && !tile.mask[at + env])
        env++;
    if (env == envs) return (moments){0};
    const real origin = splat_first(
        running_return(splat(returns[env]), load(tile.type, tile.x, at + env, 1), splat(gamma)));
    running_sums total = {splat(gamma), origin, splat(0), splat(0), splat(0)};
    for (env = 0; env + LANES <= envs; env += LANES)
        advance_vector(tile, at + env, LANES, returns + env, &total);
    if (env < envs) advance_vector(tile, at + env, (int)(envs - env), returns + env, &total);
    return moments_of((sums){sum_of_lanes(total.count), first_lane(origin), sum_of_lanes(total.sum),
                             sum_of_lanes(total.squares)});
}

BSW_INLINE void scale_vector(view tile, int64_t at, int count, real factor, double clip) {
    const real scaled = scaled_reward(load(tile.type, tile.x, at, count), factor, clip);
    store(tile.type, tile.out, at,
          choose(flags_at(tile.mask, at, count, tile.count), scaled, splat(0)), count);
}

BSW_INLINE void scale(view tile, int64_t at, int64_t end, double factor, double clip) {
    for (; at + LANES <= end; at += LANES)
        scale_vector(tile, at, LANES, splat(factor), clip);
    if (at < end) scale_vector(tile, at, (int)(end - at), splat(factor), clip);
}

static void scale_range(const bsw_scaler_job *job, bsw_entry_tile *tile, int64_t first,
                        int64_t end) {
    const double factor = reward_factor(job->next_state, job->eps);
    for (; first < end; first += tile->count) {
        bsw_open_entries(tile, &job->entries, first, end);
        scale(view_of(tile, NULL), 0, tile->count, factor, job->clip);
        deliver_entries(tile, &job->entries);
    }
}

/* A step of several tiles is read twice. */
static void run_wide_steps(const bsw_scaler_job *job, step_tile *tile, double gamma) {
    double *returns = job->next_state + MOMENT_COUNT;
    for (int64_t first = 0; first < job->entries.count; first += job->envs) {
        moments step = {0};
        for (int64_t env = 0; env < job->envs; env += tile->entries.count) {
            open_steps(tile, job, first + env, first + job->envs);
            const view part = view_of(&tile->entries, tile->ended);
            step = join_moments(step, advance(part, 0, part.count, returns + env, gamma));
        }
        add_to_state(job->next_state, step);
        scale_range(job, &tile->entries, first, first + job->envs);
    }
}

/* In three loops over several steps, so that their divisions and roots overlap. */
static void run_steps_of_tile(const bsw_scaler_job *job, view tile, double gamma) {
    enum { TOGETHER = 32 };
    const int64_t envs = job->envs;
    double *state = job->next_state;
    moments of_step[TOGETHER];
    double factor[TOGETHER];
    for (int64_t at = 0, left = tile.count / envs; left > 0; left -= TOGETHER) {
        const int64_t steps = smaller(left, TOGETHER);
        for (int64_t step = 0; step < steps; step++)
            of_step[step] = advance(tile, at + step * envs, envs, state + MOMENT_COUNT, gamma);
        for (int64_t step = 0; step < steps; step++) {
            add_to_state(state, of_step[step]);
            factor[step] = reward_factor(state, job->eps);
        }
        for (int64_t step = 0; step < steps; step++, at += envs)
            scale(tile, at, at + envs, factor[step], job->clip);
    }
}

static void run_narrow_steps(const bsw_scaler_job *job, step_tile *tile, double gamma) {
    const int64_t count = job->entries.count, per_tile = BSW_TILE_ENTRIES / job->envs * job->envs;
    for (int64_t first = 0; first < count; first += per_tile) {
        open_steps(tile, job, first, smaller(first + per_tile, count));
        run_steps_of_tile(job, view_of(&tile->entries, tile->ended), gamma);
        deliver_entries(&tile->entries, &job->entries);
    }
}

static void scale_rewards(const bsw_scaler_job *job) {
    step_tile tile;
    for (int64_t at = 0; at < job->next_length; at++)
        job->next_state[at] = state_before(job, at);
    const double gamma = read_operand(&job->gamma, 0, 0);
    if (!job->update || job->entries.count == 0) {
        scale_range(job, &tile.entries, 0, job->entries.count);
    } else if (job->envs > BSW_TILE_ENTRIES) {
        run_wide_steps(job, &tile, gamma);
    } else {
        run_narrow_steps(job, &tile, gamma);
    }
}

const bsw_scaler_table BSW_ISA_TABLE(bsw_scaler_kernels) = {scale_rewards};
