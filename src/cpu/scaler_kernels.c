#include "cpu/scaler_kernels.h"

#include "cpu/entry_view.h"
#include "cpu/lanes.h"
#include "walks/statistics.h"

typedef struct {
    bsw_entry_tile entries;
    const uint8_t *ended;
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
    if (!tile->ended) tile->ended = memset(tile->terminated_buffer, 0, (size_t)count);
    if (!terminated || !truncated) return;
    for (int64_t at = 0; at < count; at++)
        tile->terminated_buffer[at] = terminated[at] | truncated[at];
    tile->ended = tile->terminated_buffer;
}

/* Of the running returns, less their origin. */
typedef struct {
    real sum, squares;
} distances;

/* One step of up to FLAG_BLOCK environments. Returns how many of them are unmasked. */
BSW_INLINE int advance_block(view tile, const uint8_t *flags, int64_t at, int envs, double *returns,
                             real gamma, real origin, distances *total) {
    const lanes kept = flags_at(tile.mask, at, envs, tile.count);
    const lanes ended = flags_at(flags, at, envs, tile.count);
    distances own = {splat(-0.0), splat(-0.0)}; /* apart, so that it waits for `total` only once */
    BSW_UNROLL for (int env = 0; env < envs; env += LANES) {
        const int count = (int)smaller(envs - env, LANES);
        const real before = load_float64(returns + env, count);
        const real running =
            running_return(before, load(tile.type, tile.x, at + env, count), gamma);
        add_distance(choose(kept >> env, running - origin, splat(0)), &own.sum, &own.squares);
        store_float64(returns + env, carried_return(before, running, kept >> env, ended >> env),
                      count);
    }
    *total = (distances){total->sum + own.sum, total->squares + own.squares};
    return tile.mask ? count_bits(kept) : envs;
}

/* Takes one step in `envs` environments, and gives the moments of their running returns. */
BSW_INLINE moments advance_step(view tile, const uint8_t *ended, int64_t at, int64_t envs,
                                double *returns, real gamma) {
    int64_t env = 0, count = 0;
    while (tile.mask && env < envs && !tile.mask[at + env])
        env++;
    if (env == envs) return (moments){0};
    const real origin = splat_first(
        running_return(splat(returns[env]), load(tile.type, tile.x, at + env, 1), gamma));
    distances total = {splat(0), splat(0)};
    for (env = 0; env + FLAG_BLOCK <= envs; env += FLAG_BLOCK)
        count +=
            advance_block(tile, ended, at + env, FLAG_BLOCK, returns + env, gamma, origin, &total);
    for (; env + LANES <= envs; env += LANES)
        count += advance_block(tile, ended, at + env, LANES, returns + env, gamma, origin, &total);
    const int few = (int)(envs & (LANES - 1));
    if (few)
        count += advance_block(tile, ended, at + env, few, returns + env, gamma, origin, &total);
    return moments_of((sums){(double)count, first_lane(origin), sum_of_lanes(total.sum),
                             sum_of_lanes(total.squares)});
}

/* Some whole steps of a tile. */
typedef struct {
    int64_t at, count, envs;
} step_range;

BSW_INLINE void advance_view(view tile, const uint8_t *ended, step_range steps, double *returns,
                             double gamma, moments *of_step) {
    for (int64_t step = 0; step < steps.count; step++, steps.at += steps.envs)
        of_step[step] = advance_step(tile, ended, steps.at, steps.envs, returns, splat(gamma));
}

static void advance(const step_tile *tile, step_range steps, double *returns, double gamma,
                    moments *of_step) {
    FOR_VIEW(advance_view, &tile->entries, tile->ended, steps, returns, gamma, of_step);
}

BSW_INLINE void scale_vector(view tile, int64_t at, int count, real factor, double clip) {
    const real scaled = scaled_reward(load(tile.type, tile.x, at, count), factor, clip);
    const lanes kept = tile.mask ? flags_at(tile.mask, at, count, tile.count) : ALL_LANES;
    store(tile.type, tile.out, at, choose(kept, scaled, splat(0)), count);
}

BSW_INLINE void scale_view(view tile, step_range steps, const double *factors, double clip) {
    for (int64_t step = 0; step < steps.count; step++) {
        const real factor = splat(factors[step]);
        int64_t at = steps.at + step * steps.envs;
        const int64_t end = at + steps.envs;
        for (; at + LANES <= end; at += LANES)
            scale_vector(tile, at, LANES, factor, clip);
        if (at < end) scale_vector(tile, at, (int)(end - at), factor, clip);
    }
}

static void scale(const bsw_entry_tile *tile, step_range steps, const double *factors,
                  double clip) {
    FOR_VIEW(scale_view, tile, steps, factors, clip);
}

static void scale_range(const bsw_scaler_job *job, bsw_entry_tile *tile, int64_t first,
                        int64_t end) {
    const double factor = reward_factor(job->next_state, job->eps);
    for (; first < end; first += tile->count) {
        bsw_open_entries(tile, &job->entries, first, end);
        scale(tile, (step_range){0, 1, tile->count}, &factor, job->clip);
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
            moments part;
            advance(tile, (step_range){0, 1, tile->entries.count}, returns + env, gamma, &part);
            step = join_moments(step, part);
        }
        add_to_state(job->next_state, step);
        scale_range(job, &tile->entries, first, first + job->envs);
    }
}

/* In three loops over several steps, so that their divisions and roots overlap. */
static void run_steps_of_tile(const bsw_scaler_job *job, const step_tile *tile, double gamma) {
    enum { TOGETHER = 32 };
    const int64_t envs = job->envs;
    double *state = job->next_state;
    moments of_step[TOGETHER];
    double factor[TOGETHER];
    for (int64_t at = 0; at < tile->entries.count; at += TOGETHER * envs) {
        const step_range steps = {at, smaller((tile->entries.count - at) / envs, TOGETHER), envs};
        advance(tile, steps, state + MOMENT_COUNT, gamma, of_step);
        for (int64_t step = 0; step < steps.count; step++) {
            add_to_state(state, of_step[step]);
            factor[step] = reward_factor(state, job->eps);
        }
        scale(&tile->entries, steps, factor, job->clip);
    }
}

static void run_narrow_steps(const bsw_scaler_job *job, step_tile *tile, double gamma) {
    const int64_t count = job->entries.count, per_tile = BSW_TILE_ENTRIES / job->envs * job->envs;
    for (int64_t first = 0; first < count; first += per_tile) {
        open_steps(tile, job, first, smaller(first + per_tile, count));
        run_steps_of_tile(job, tile, gamma);
        deliver_entries(&tile->entries, &job->entries);
    }
}

static void scale_rewards(const bsw_scaler_job *job) {
    step_tile tile;
    if (job->state_length)
        memcpy(job->next_state, job->state, (size_t)job->state_length * sizeof(double));
    for (int64_t at = job->state_length; at < job->next_length; at++)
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
