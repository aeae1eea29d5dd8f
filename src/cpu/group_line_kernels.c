#include "cpu/group_line_kernels.h"

#include "cpu/lanes.h"
#include "walks/weighing.h"

/* Longer than needed, since a load waits for a store that lies a multiple of 4 kB away. */
typedef double column[BSW_STRIP_LINES + 5 * BSW_STRIP_UNIT];

/* What is known of each line of some strips. */
typedef struct {
    _Alignas(64) column count;
    column origin, sum, squares, heaviest, others, offset, factor, batch_std;
} line_table;

typedef enum { SUM, SUM_AGAIN, WEIGH, WRITE, WRITE_AGAINST_OTHERS } pass;

/* Up to LANES lines of one member, where stores cannot be thought to change the pointers. */
typedef struct {
    bsw_packed_scores scores;
    int64_t at, line_stride;
    int count;
} bundle;

BSW_INLINE real gather(bundle lines, bsw_type type, const void *data) {
    double numbers[LANES];
    BSW_UNROLL for (int lane = 0; lane < LANES; lane++) {
        numbers[lane] = read_element(
            type, data, lines.at + (lane < lines.count ? lane : 0) * lines.line_stride);
    }
    return load_float64(numbers, LANES);
}

BSW_INLINE real load_lines(bundle lines, bsw_type type, const void *data) {
    if (lines.line_stride != 1)
        return type == BSW_FLOAT32 ? gather(lines, BSW_FLOAT32, data)
                                   : gather(lines, BSW_FLOAT64, data);
    return load(type, data, lines.at, lines.count);
}

BSW_INLINE lanes unmasked(bundle lines) {
    const uint8_t *mask = lines.scores.mask;
    if (!mask) return ALL_LANES;
    if (lines.line_stride == 1) return flags_at(mask, lines.at, lines.count, lines.scores.count);
    lanes bits = 0;
    for (int lane = 0; lane < lines.count; lane++)
        bits |= (lanes)(mask[lines.at + lane * lines.line_stride] != 0) << lane;
    return bits;
}

BSW_INLINE void store_lines(bundle lines, real results) {
    if (lines.line_stride == 1) {
        store(lines.scores.type, lines.scores.out, lines.at, results, lines.count);
        return;
    }
    double numbers[LANES];
    store_float64(numbers, results, LANES);
    BSW_UNROLL for (int lane = 0; lane < LANES; lane++) {
        if (lane >= lines.count) continue;
        write_result(lines.scores.type, lines.scores.out, lines.at + lane * lines.line_stride,
                     numbers[lane]);
    }
}

BSW_INLINE real get(const double *from, int64_t slot) { return load_float64(from + slot, LANES); }
BSW_INLINE void put(double *to, int64_t slot, real v) { store_float64(to + slot, v, LANES); }

/* A vector's share of the table. The compiler drops what a pass does not use. */
typedef struct {
    weighing baseline; /* its origin and sum also serve without weights */
    real count, squares, offset, factor;
} state;

BSW_INLINE state state_at(pass what, const line_table *table, int64_t slot) {
    const bool is_weighted = what == WEIGH || what == WRITE_AGAINST_OTHERS;
    state now = {.baseline = {.origin = get(table->origin, slot), .sum = get(table->sum, slot)}};
    if (is_weighted) now.baseline.heaviest = get(table->heaviest, slot);
    if (is_weighted) now.baseline.others = get(table->others, slot);
    if (what < WRITE) now.count = get(table->count, slot);
    if (what < WEIGH) now.squares = get(table->squares, slot);
    if (what >= WRITE) now.offset = get(table->offset, slot);
    if (what >= WRITE) now.factor = get(table->factor, slot);
    return now;
}

BSW_INLINE void save_state(pass what, state now, line_table *table, int64_t slot) {
    if (what >= WRITE) return;
    put(table->count, slot, now.count);
    put(table->origin, slot, now.baseline.origin);
    put(table->sum, slot, now.baseline.sum);
    if (what < WEIGH) put(table->squares, slot, now.squares);
    if (what == WEIGH) put(table->heaviest, slot, now.baseline.heaviest);
    if (what == WEIGH) put(table->others, slot, now.baseline.others);
}

BSW_INLINE real weights_of(bundle lines) {
    return load_lines(lines, lines.scores.weight_type, lines.scores.weights);
}

BSW_INLINE state visit(pass what, state now, bundle lines, lanes kept) {
    const real x = load_lines(lines, lines.scores.type, lines.scores.x);
    if (what >= WRITE) {
        const real results = what == WRITE
                                 ? scaled_distance(x, now.baseline.origin, now.offset, now.factor)
                                 : weighted_advantage(x, weights_of(lines), now.baseline,
                                                      now.factor, BSW_BASELINE_LEAVE_ONE_OUT);
        kept &= ~less(now.factor, splat(DBL_TRUE_MIN));
        store_lines(lines, choose(kept, results, splat(0)));
        return now;
    }
    if (what == WEIGH) {
        now.baseline = with_member(now.baseline, x, choose(kept, weights_of(lines), splat(0)));
    } else {
        if (what == SUM)
            now.baseline.origin = choose(less(splat(0), now.count), now.baseline.origin, x);
        add_distance(choose(kept, x - now.baseline.origin, splat(0)), &now.baseline.sum,
                     &now.squares);
    }
    now.count = choose(kept, now.count + splat(1), now.count);
    return now;
}

/* The same member's next strip. */
BSW_INLINE void look_ahead(bundle lines, bsw_type type, const void *data) {
    prefetch(data, (lines.at + BSW_STRIP_LINES) * (type == BSW_FLOAT32 ? 4 : 8));
}

/* One member in FLAG_BLOCK lines that lie side by side. */
BSW_INLINE void visit_block(pass what, bundle lines, line_table *table, int64_t slot) {
    const bsw_packed_scores *scores = &lines.scores;
    const lanes kept = flags_at(scores->mask, lines.at, FLAG_BLOCK, scores->count);
    look_ahead(lines, scores->type, what < WRITE ? scores->x : scores->out);
    if (what == WEIGH) look_ahead(lines, scores->weight_type, scores->weights);
    if (what < WRITE && !kept) return;
    lines.line_stride = 1;
    lines.count = LANES;
    for (int lane = 0; lane < FLAG_BLOCK; lane += LANES, lines.at += LANES) {
        const state now = visit(what, state_at(what, table, slot + lane), lines, kept >> lane);
        save_state(what, now, table, slot + lane);
    }
}

BSW_INLINE int64_t entry_of(const bsw_group_strip *strip, int64_t position_stride, int64_t member) {
    return strip->start + (strip->positions ? strip->positions[member] : member) * position_stride;
}

BSW_INLINE int64_t slots_of(const bsw_group_strip *strip) {
    return divide_up(strip->lines, LANES) * LANES;
}

/* Whole blocks of lines go a member at a time, which reads memory in its order however far apart
 * the members lie. The other lines go a vector at a time, with their state in registers. */
BSW_INLINE void pass_strips(pass what, bundle lines, const bsw_strips *strips, line_table *table) {
    const int64_t stride = strips->position_stride;
    for (int64_t index = 0, slot = 0; index < strips->count; index++) {
        const bsw_group_strip strip = strips->strip[index];
        const int64_t in_blocks =
            lines.line_stride == 1 ? strip.lines / FLAG_BLOCK * FLAG_BLOCK : 0;
        for (int64_t member = 0; in_blocks && member < strip.size; member++) {
            lines.at = entry_of(&strip, stride, member);
            for (int64_t line = 0; line < in_blocks; line += FLAG_BLOCK, lines.at += FLAG_BLOCK)
                visit_block(what, lines, table, slot + line);
        }
        for (int64_t line = in_blocks; line < strip.lines; line += LANES) {
            lines.count = (int)smaller(strip.lines - line, LANES);
            state now = state_at(what, table, slot + line);
            for (int64_t member = 0; member < strip.size; member++) {
                lines.at = entry_of(&strip, stride, member) + line * lines.line_stride;
                now = visit(what, now, lines, unmasked(lines));
            }
            save_state(what, now, table, slot + line);
        }
        slot += slots_of(&strip);
    }
}

/* Lines that lie side by side have an instance, and in float32 another. */
BSW_INLINE void run_pass(pass what, const bsw_strips *strips, line_table *table) {
    bundle lines = {.scores = *strips->scores, .line_stride = 1};
    if (strips->line_stride != 1) {
        lines.line_stride = strips->line_stride;
        pass_strips(what, lines, strips, table);
    } else if (lines.scores.type == BSW_FLOAT32 && lines.scores.weight_type == BSW_FLOAT32) {
        lines.scores.type = lines.scores.weight_type = BSW_FLOAT32;
        pass_strips(what, lines, strips, table);
    } else {
        pass_strips(what, lines, strips, table);
    }
}

static void clear(double *numbers, int64_t slots) {
    memset(numbers, 0, (size_t)slots * sizeof(double));
}

static void clear_sums(line_table *table, int64_t slots) {
    clear(table->count, slots);
    clear(table->sum, slots);
    clear(table->squares, slots);
}

static int64_t count_slots(const bsw_strips *strips) {
    int64_t slots = 0;
    for (int index = 0; index < strips->count; index++)
        slots += slots_of(&strips->strip[index]);
    return slots;
}

/* Lines with a poor origin are summed again, from their means. The others come out as before. */
static void sum_members(const bsw_strips *strips, line_table *table, int64_t slots) {
    clear_sums(table, slots);
    clear(table->origin, slots);
    run_pass(SUM, strips, table);
    bool is_any_poor = false;
    for (int64_t index = 0, slot = 0; index < strips->count; index++) {
        const bsw_group_strip *strip = &strips->strip[index];
        for (int64_t at = slot; strip->size > MOST_LOSS && at < slot + strip->lines; at++) {
            const sums total = {table->count[at], table->origin[at], table->sum[at],
                                table->squares[at]};
            if (!is_origin_poor(total)) continue;
            table->origin[at] = mean_of(moments_of(total));
            is_any_poor = true;
        }
        slot += slots_of(strip);
    }
    if (!is_any_poor) return;
    clear_sums(table, slots);
    run_pass(SUM_AGAIN, strips, table);
}

BSW_INLINE moments moments_at(const line_table *table, int64_t slot) {
    return moments_of((sums){table->count[slot], 0, table->sum[slot], table->squares[slot]});
}

static void measure(const bsw_strips *strips, const bsw_scaling *how) {
    line_table table;
    sum_members(strips, &table, count_slots(strips));
    for (int64_t index = 0, slot = 0; index < strips->count; index++) {
        const bsw_group_strip *strip = &strips->strip[index];
        for (int64_t line = 0; line < strip->lines; line++)
            strip->batch_std[line] = standard_deviation(moments_at(&table, slot + line), how->ddof);
        slot += slots_of(strip);
    }
}

/* With the scale known, the compiler vectorises the divisions and roots. */
BSW_INLINE void settle_as(bsw_scale scale, line_table *table, int64_t slots, bsw_scaling how) {
    how.scale = (int)scale;
    for (int64_t slot = 0; slot < slots; slot++) {
        const double batch_std = scale == BSW_SCALE_BATCH ? table->batch_std[slot] : 0;
        const standard by = standard_of(moments_at(table, slot), how, batch_std);
        table->offset[slot] = by.offset;
        table->factor[slot] = by.factor;
    }
}

BSW_NOINLINE void settle(line_table *table, const bsw_strips *strips, int64_t slots,
                         bsw_scaling how) {
    if (how.scale == BSW_SCALE_STD) settle_as(BSW_SCALE_STD, table, slots, how);
    if (how.scale == BSW_SCALE_NONE) settle_as(BSW_SCALE_NONE, table, slots, how);
    if (how.scale != BSW_SCALE_BATCH) return;
    clear(table->batch_std, slots);
    for (int64_t index = 0, slot = 0; index < strips->count; index++) {
        const bsw_group_strip *strip = &strips->strip[index];
        memcpy(table->batch_std + slot, strip->batch_std, (size_t)strip->lines * sizeof(double));
        slot += slots_of(strip);
    }
    settle_as(BSW_SCALE_BATCH, table, slots, how);
}

/* After the factors are known, if there is a scale. */
static void weigh_members(const bsw_strips *strips, line_table *table, int64_t slots,
                          bool is_scaled) {
    clear_sums(table, slots);
    clear(table->origin, slots);
    clear(table->heaviest, slots);
    clear(table->others, slots);
    run_pass(WEIGH, strips, table);
    for (int64_t slot = 0; slot < slots; slot += LANES) {
        const weighing group = state_at(WEIGH, table, slot).baseline;
        const real total = group.heaviest + group.others;
        const lanes defined = less(splat(1), get(table->count, slot)) & less(splat(0), total);
        put(table->offset, slot, group.sum / total);
        put(table->factor, slot,
            choose(defined, is_scaled ? get(table->factor, slot) : splat(1), splat(0)));
    }
}

static void standardize(const bsw_strips *strips, const bsw_scaling *how) {
    line_table table;
    const int64_t slots = count_slots(strips);
    const bool is_weighted = strips->scores->weights, is_scaled = how->scale != BSW_SCALE_NONE;
    if (is_scaled || !is_weighted) {
        sum_members(strips, &table, slots);
        settle(&table, strips, slots, is_weighted ? scaling_under_weights(*how) : *how);
    }
    if (is_weighted) weigh_members(strips, &table, slots, is_scaled);
    if (is_weighted && how->baseline == BSW_BASELINE_LEAVE_ONE_OUT) {
        run_pass(WRITE_AGAINST_OTHERS, strips, &table);
    } else {
        run_pass(WRITE, strips, &table);
    }
}

const bsw_group_line_table BSW_ISA_TABLE(bsw_group_line_kernels) = {measure, standardize};
