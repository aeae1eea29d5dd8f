#include "cpu/group_line_kernels.h"

#include "cpu/lanes.h"
#include "walks/weighing.h"

/* One group in up to LANES lines, where stores cannot be thought to change it. */
typedef struct {
    bsw_packed_scores scores;
    bsw_group_strip strip;
    int count; /* of lines */
} bundle;

BSW_INLINE int64_t entry_of(bundle group, int64_t member) {
    const int64_t position = group.strip.positions ? group.strip.positions[member] : member;
    return group.strip.start + position * group.strip.position_stride;
}

BSW_INLINE real gather(bundle group, bsw_type type, const void *data, int64_t at) {
    double numbers[LANES];
    BSW_UNROLL for (int lane = 0; lane < LANES; lane++) {
        numbers[lane] = read_element(
            type, data, at + (lane < group.count ? lane : 0) * group.strip.line_stride);
    }
    return load_float64(numbers, LANES);
}

BSW_INLINE real load_lines(bundle group, bsw_type type, const void *data, int64_t at) {
    if (group.strip.line_stride == 1) return load(type, data, at, group.count);
    return type == BSW_FLOAT32 ? gather(group, BSW_FLOAT32, data, at)
                               : gather(group, BSW_FLOAT64, data, at);
}

BSW_INLINE real scores_at(bundle group, int64_t at) {
    return load_lines(group, group.scores.type, group.scores.x, at);
}

BSW_INLINE real weights_at(bundle group, int64_t at) {
    if (!group.scores.weights) return splat(1);
    return load_lines(group, group.scores.weight_type, group.scores.weights, at);
}

BSW_INLINE lanes unmasked_at(bundle group, int64_t at) {
    const uint8_t *mask = group.scores.mask;
    if (!mask) return ALL_LANES;
    if (group.strip.line_stride == 1) return flags_at(mask, at, group.count, group.scores.count);
    lanes bits = 0;
    for (int lane = 0; lane < group.count; lane++)
        bits |= (lanes)(mask[at + lane * group.strip.line_stride] != 0) << lane;
    return bits;
}

BSW_INLINE void store_lines(bundle group, int64_t at, real results) {
    if (group.strip.line_stride == 1) {
        store(group.scores.type, group.scores.out, at, results, group.count);
        return;
    }
    double numbers[LANES];
    store_float64(numbers, results, LANES);
    BSW_UNROLL for (int lane = 0; lane < group.count; lane++) {
        write_result(group.scores.type, group.scores.out, at + lane * group.strip.line_stride,
                     numbers[lane]);
    }
}

BSW_INLINE weighing weigh(bundle group, real *count) {
    weighing total = {splat(0), splat(0), splat(0), splat(0)};
    *count = splat(0);
    for (int64_t member = 0; member < group.strip.size; member++) {
        const int64_t at = entry_of(group, member);
        const lanes kept = unmasked_at(group, at);
        *count = *count + choose(kept, splat(1), splat(0));
        total =
            with_member(total, scores_at(group, at), choose(kept, weights_at(group, at), splat(0)));
    }
    return total;
}

/* `sums`, for each lane. */
typedef struct {
    double count[LANES], sum[LANES], squares[LANES];
} lane_sums;

/* A group that is large enough for a poor origin is summed again, from its mean. */
BSW_INLINE lane_sums sum_members(bundle group, real count, real origin, bool needs_spread) {
    real sum = splat(0), squares = splat(0);
    for (int rounds = !needs_spread ? 0 : group.strip.size > MOST_LOSS ? 2 : 1; rounds; rounds--) {
        sum = squares = splat(0);
        for (int64_t member = 0; member < group.strip.size; member++) {
            const int64_t at = entry_of(group, member);
            add_distance(choose(unmasked_at(group, at), scores_at(group, at) - origin, splat(0)),
                         &sum, &squares);
        }
        if (rounds > 1) origin = origin + sum / count;
    }
    lane_sums total;
    store_float64(total.count, count, LANES);
    store_float64(total.sum, sum, LANES);
    store_float64(total.squares, squares, LANES);
    return total;
}

BSW_INLINE moments moments_of_lane(const lane_sums *total, int lane) {
    return moments_of((sums){total->count[lane], 0, total->sum[lane], total->squares[lane]});
}

BSW_INLINE void measure_bundle(bundle batch, bsw_scaling how) {
    real count;
    batch.scores.weights = NULL;
    const real origin = weigh(batch, &count).origin;
    const lane_sums total = sum_members(batch, count, origin, true);
    for (int lane = 0; lane < batch.count; lane++)
        batch.strip.batch_std[lane] = standard_deviation(moments_of_lane(&total, lane), how.ddof);
}

BSW_INLINE void write_members(bundle group, weighing baseline, real factor, int kind) {
    for (int64_t member = 0; member < group.strip.size; member++) {
        const int64_t at = entry_of(group, member);
        const real weights = kind == BSW_BASELINE_MEAN ? splat(1) : weights_at(group, at);
        const real results =
            weighted_advantage(scores_at(group, at), weights, baseline, factor, kind);
        store_lines(group, at, choose(unmasked_at(group, at), results, splat(0)));
    }
}

BSW_INLINE void standardize_bundle(bundle group, bsw_scaling how) {
    real count;
    const weighing baseline = weigh(group, &count);
    const lane_sums total = sum_members(group, count, baseline.origin, how.scale != BSW_SCALE_NONE);
    double batch_std[LANES], factors[LANES];
    store_float64(
        batch_std,
        group.strip.batch_std ? load_float64(group.strip.batch_std, group.count) : splat(0), LANES);
    for (int lane = 0; lane < LANES; lane++)
        factors[lane] = weighted_factor(moments_of_lane(&total, lane), how, batch_std[lane]);
    const real factor = load_float64(factors, LANES);
    how.baseline == BSW_BASELINE_MEAN
        ? write_members(group, baseline, factor, BSW_BASELINE_MEAN)
        : write_members(group, baseline, factor, BSW_BASELINE_LEAVE_ONE_OUT);
}

BSW_INLINE bundle bundle_at(const bsw_packed_scores *scores, const bsw_group_strip *strip,
                            int64_t line) {
    bundle group = {*scores, *strip, (int)smaller(strip->lines - line, LANES)};
    group.strip.start += line * strip->line_stride;
    if (strip->batch_std) group.strip.batch_std += line;
    return group;
}

static void measure(const bsw_packed_scores *scores, const bsw_group_strip *strip,
                    const bsw_scaling *how) {
    for (int64_t line = 0; line < strip->lines; line += LANES)
        measure_bundle(bundle_at(scores, strip, line), *how);
}

/* The branches are alike, and each is an instance for what its condition says. */
static void standardize(const bsw_packed_scores *scores, const bsw_group_strip *strip,
                        const bsw_scaling *how) {
    for (int64_t line = 0; line < strip->lines; line += LANES) {
        const bundle group = bundle_at(scores, strip, line);
        /* NOLINTBEGIN(bugprone-branch-clone) */
        if (group.strip.line_stride == 1 && group.count == LANES) {
            standardize_bundle(group, *how);
        } else if (group.strip.line_stride == 1) {
            standardize_bundle(group, *how);
        } else if (group.count == LANES) {
            standardize_bundle(group, *how);
        } else {
            standardize_bundle(group, *how);
        }
        /* NOLINTEND(bugprone-branch-clone) */
    }
}

const bsw_group_line_table BSW_ISA_TABLE(bsw_group_line_kernels) = {measure, standardize};
