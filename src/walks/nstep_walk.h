/* n-step windows one step at a time, on either device, whatever the mask, types and strides. The
 * includer defines a `real` of one double. */
#ifndef BSW_WALKS_NSTEP_WALK_H
#define BSW_WALKS_NSTEP_WALK_H

#include "core/nstep_job.h"
#include "formulas/nstep.h"

/* Consecutive unmasked steps, up to the first that is terminated or truncated. */
typedef struct {
    terms sums;
    int64_t count;
    int64_t last; /* a position */
    lanes terminated, truncated;
} nstep_span;

/* Summaries that let a long window skip steps. A node at level 0 spans 1 << leaf_log positions, and
 * each level up joins TREE_RADIX nodes. A ragged end has no node. */
enum { TREE_RADIX_LOG = 2, TREE_RADIX = 1 << TREE_RADIX_LOG, TREE_LEVELS = 12 };

typedef struct {
    nstep_span *nodes;
    int64_t line_stride, node_stride;
    int64_t level_start[TREE_LEVELS + 1]; /* among one line's nodes */
    int leaf_log, levels;
} nstep_tree;

typedef struct {
    const bsw_operand *operand;
    int64_t origin[SLOT_COUNT]; /* the index of time 0 in each operand */
    bsw_nstep nstep;
    const nstep_tree *tree; /* may be NULL */
    int64_t index;          /* among the tree's lines */
    bool common;            /* a constant: is_common holds, so types need no look */
    /* The sequence in hand: one of several if the line is packed. */
    int64_t packed_sequence, end;
} nstep_line;

BSW_INLINE bool is_common(const bsw_operand *operand) {
    bool common = operand[SLOT_GAMMA].type == BSW_SCALAR;
    for (int slot = 0; slot < SLOT_BOOTSTRAP; slot++) {
        if (!operand[slot].type || IS_PARAMETER_SLOT(slot) || slot == SLOT_LAST) continue;
        common &= operand[slot].type == (IS_FLAG_SLOT(slot) ? BSW_BOOL : BSW_FLOAT32);
    }
    return common;
}

/* Returns the nodes of one line. */
BSW_INLINE int64_t plan_tree(nstep_tree *tree, int64_t held, int leaf_log) {
    tree->leaf_log = leaf_log;
    tree->levels = 0;
    tree->level_start[0] = 0;
    for (int64_t count = held >> leaf_log; count && tree->levels < TREE_LEVELS;
         count >>= TREE_RADIX_LOG) {
        tree->level_start[tree->levels + 1] = tree->level_start[tree->levels] + count;
        tree->levels++;
    }
    return tree->level_start[tree->levels];
}

BSW_INLINE int64_t time_at(const bsw_nstep *nstep, int64_t position) {
    const int64_t time = position + nstep->head;
    return time < nstep->steps ? time : time - nstep->steps;
}

BSW_INLINE int64_t index_at(const nstep_line *line, bsw_slot slot, int64_t time) {
    return line->origin[slot] + time * line->operand[slot].step_stride;
}

BSW_INLINE double number_at(const nstep_line *line, bsw_slot slot, int64_t time) {
    const bsw_operand *operand = &line->operand[slot];
    const bool typed = line->common && slot != SLOT_TRUNCATED_VALUES;
    if (typed ? slot == SLOT_GAMMA : !operand->data) return operand->number;
    return read_element(typed ? BSW_FLOAT32 : operand->type, operand->data,
                        index_at(line, slot, time));
}

BSW_INLINE lanes flag_at(const nstep_line *line, bsw_slot slot, int64_t time, lanes if_absent) {
    const bsw_operand *operand = &line->operand[slot];
    if (!operand->data) return if_absent;
    const int64_t index = index_at(line, slot, time);
    if (line->common || operand->type == BSW_BOOL)
        return ((const uint8_t *)operand->data)[index] != 0;
    return read_element(operand->type, operand->data, index) != 0;
}

BSW_INLINE nstep_span empty_span(void) {
    const nstep_span span = {{0, 1}, 0, -1, 0, 0};
    return span;
}

/* The step at `time`, which is not masked. */
BSW_INLINE nstep_span step_span(const nstep_line *line, int64_t position, int64_t time) {
    const nstep_span span = {
        {number_at(line, SLOT_REWARDS, time), number_at(line, SLOT_GAMMA, time)},
        1,
        position,
        flag_at(line, SLOT_TERMINATED, time, 0),
        flag_at(line, SLOT_TRUNCATED, time, 0)};
    return span;
}

BSW_INLINE step_flags flags_of(nstep_span span) {
    const step_flags flags = {span.terminated, span.truncated, 1};
    return flags;
}

BSW_INLINE bool is_open(nstep_span span) { return going_on(flags_of(span)) & 1; }

/* `earlier` is open, and `later` is not empty. */
BSW_INLINE nstep_span joined_spans(nstep_span earlier, nstep_span later) {
    later.sums = joined_terms(earlier.sums, later.sums);
    later.count += earlier.count;
    return later;
}

BSW_INLINE nstep_span *node_at(const nstep_line *line, int level, int64_t node) {
    const nstep_tree *tree = line->tree;
    return tree->nodes + line->index * tree->line_stride +
           (tree->level_start[level] + node) * tree->node_stride;
}

/* A span that grows forwards, and the position that it reads next. */
typedef struct {
    nstep_span span;
    int64_t next;
} nstep_reach;

/* Takes the largest node that starts here and fits, if there is one. */
BSW_INLINE bool leap(const nstep_line *line, nstep_reach *reach, int64_t wanted) {
    const nstep_tree *tree = line->tree;
    const nstep_span *best = NULL;
    int64_t length = 0;
    for (int level = 0; level < tree->levels; level++) {
        const int log = tree->leaf_log + level * TREE_RADIX_LOG;
        const int64_t size = (int64_t)1 << log;
        if ((reach->next & (size - 1)) || reach->next + size > line->end) break;
        const nstep_span *node = node_at(line, level, reach->next >> log);
        if (reach->span.count + node->count > wanted) break;
        best = node;
        length = size;
    }
    if (!best) return false;
    if (best->count) reach->span = joined_spans(reach->span, *best);
    reach->next += length;
    return true;
}

/* Until it holds `wanted` steps, or its episode or sequence ends. */
BSW_INLINE void extend(const nstep_line *line, nstep_reach *reach, int64_t wanted) {
    while (reach->span.count < wanted && is_open(reach->span) && reach->next < line->end) {
        if (line->tree && leap(line, reach, wanted)) continue;
        const int64_t position = reach->next++;
        const int64_t time = time_at(&line->nstep, position);
        if (flag_at(line, SLOT_MASK, time, 1))
            reach->span = joined_spans(reach->span, step_span(line, position, time));
    }
}

BSW_INLINE nstep_span span_from(const nstep_line *line, int64_t position, int64_t wanted) {
    nstep_reach reach = {empty_span(), position};
    extend(line, &reach, wanted);
    return reach.span;
}

/* The levels below must be complete. */
BSW_INLINE void build_node(const nstep_line *line, int level, int64_t node) {
    nstep_span span = empty_span();
    if (level == 0) {
        nstep_line leaf = *line;
        leaf.tree = NULL;
        leaf.end = (node + 1) << line->tree->leaf_log;
        span = span_from(&leaf, node << line->tree->leaf_log, INT64_MAX);
    }
    for (int child = 0; level > 0 && child < TREE_RADIX && is_open(span); child++) {
        const nstep_span later = *node_at(line, level - 1, node * TREE_RADIX + child);
        if (later.count) span = joined_spans(span, later);
    }
    *node_at(line, level, node) = span;
}

/* v+ of the window's last step. Only nstep_returns asks, so positions are times. */
BSW_INLINE double value_after(const nstep_line *line, nstep_span window) {
    const bsw_operand *operand = line->operand;
    double following = 0;
    if (operand[SLOT_NEXT_VALUES].type) {
        following = number_at(line, SLOT_NEXT_VALUES, window.last);
    } else if (is_open(window)) {
        const int64_t next =
            operand[SLOT_MASK].type ? span_from(line, window.last + 1, 1).last : window.last + 1;
        const bsw_operand *bootstrap = &operand[SLOT_BOOTSTRAP];
        following = next >= 0 && next < line->end ? number_at(line, SLOT_VALUES, next)
                    : !bootstrap->data
                        ? bootstrap->number
                        : read_element(bootstrap->type, bootstrap->data,
                                       line->origin[SLOT_BOOTSTRAP] +
                                           line->packed_sequence * bootstrap->sequence_stride);
    }
    const bool has_own = window.truncated && operand[SLOT_TRUNCATED_VALUES].type;
    return value_after_window(flags_of(window), following,
                              has_own ? number_at(line, SLOT_TRUNCATED_VALUES, window.last)
                                      : following);
}

BSW_INLINE void write_at(const nstep_line *line, bsw_slot slot, int64_t time, double number) {
    const bsw_operand *out = &line->operand[slot];
    write_result(line->common ? BSW_FLOAT32 : out->type, (void *)out->data,
                 index_at(line, slot, time), number);
}

/* An empty window is that of a masked step. */
BSW_INLINE void write_transition(const nstep_line *line, int64_t time, nstep_span window) {
    write_at(line, SLOT_OUT, time, window.sums.add);
    write_at(line, SLOT_OUT_2, time,
             window.count ? window_discount(window.sums, flags_of(window)) : 0);
    ((int64_t *)line->operand[SLOT_LAST].data)[index_at(line, SLOT_LAST, time)] =
        window.count ? time_at(&line->nstep, window.last) : -1;
}

BSW_INLINE void write_masked(const nstep_line *line, int64_t time) {
    if (line->nstep.transitions) {
        write_transition(line, time, empty_span());
    } else {
        write_at(line, SLOT_OUT, time, 0);
    }
}

/* An unmasked step, and the span from it to the end of its run. */
typedef struct {
    nstep_span span;
    int64_t time;
} nstep_start;

/* Each window is the rest of its run, joined to a span that grows from the run's end. */
BSW_INLINE void write_run(const nstep_line *line, nstep_start *run, int64_t count) {
    nstep_span rest = run[count - 1].span;
    nstep_reach ahead = {empty_span(), is_open(rest) ? rest.last + 1 : line->end};
    for (int64_t at = count - 2; at >= 0; at--)
        run[at].span = rest = joined_spans(run[at].span, rest);
    int64_t valued = -1; /* the windows that share a last step look for its v+ once */
    double value = 0;
    for (int64_t at = 0; at < count; at++) {
        nstep_span window = run[at].span;
        extend(line, &ahead, line->nstep.n - window.count);
        if (ahead.span.count) window = joined_spans(window, ahead.span);
        if (line->nstep.transitions) {
            write_transition(line, run[at].time, window);
            continue;
        }
        if (window.last != valued) value = value_after(line, window);
        valued = window.last;
        write_at(line, SLOT_OUT, run[at].time, followed_by(window.sums, value));
    }
}

/* Offsets may be unchecked: whatever they hold, the sequence includes `position` and stays in the
 * line. */
BSW_INLINE void enter_sequence(nstep_line *line, const bsw_offsets *offsets, int64_t position) {
    line->packed_sequence = 0;
    line->end = line->nstep.held;
    if (!offsets->data || offsets->count == 0) return;
    line->packed_sequence = packed_sequence_at(offsets, position);
    const int64_t end = packed_start(offsets, line->packed_sequence + 1);
    if (end > position && end < line->end) line->end = end;
}

/* The window at a position of the sequence in hand, summed by itself. Empty where there is no step.
 */
BSW_INLINE nstep_span window_at(const nstep_line *line, int64_t position) {
    const bool is_step =
        position < line->end && flag_at(line, SLOT_MASK, time_at(&line->nstep, position), 1);
    return is_step ? span_from(line, position, line->nstep.n) : empty_span();
}

BSW_INLINE void write_window(nstep_line *line, const bsw_offsets *offsets, int64_t position) {
    enter_sequence(line, offsets, position);
    const nstep_span window = window_at(line, position);
    const int64_t time = time_at(&line->nstep, position);
    if (line->nstep.transitions) {
        write_transition(line, time, window);
    } else {
        write_at(line, SLOT_OUT, time,
                 window.count ? followed_by(window.sums, value_after(line, window)) : 0);
    }
}

/* Writes the results at positions from `first` up to `end`, in runs of at most `room` steps. */
BSW_INLINE void write_windows(nstep_line *line, const bsw_offsets *offsets, int64_t first,
                              int64_t end, nstep_start *run, int64_t room) {
    const int64_t longest = smaller(room, line->nstep.n);
    int64_t position = first;
    line->end = 0;
    while (position < end && position < line->nstep.held) {
        if (position >= line->end) enter_sequence(line, offsets, position);
        const int64_t stop = smaller(end, line->end);
        int64_t count = 0;
        for (bool open = true; open && count < longest && position < stop; position++) {
            const int64_t time = time_at(&line->nstep, position);
            if (!flag_at(line, SLOT_MASK, time, 1)) {
                write_masked(line, time);
                continue;
            }
            const nstep_start start = {step_span(line, position, time), time};
            run[count++] = start;
            open = is_open(start.span);
        }
        if (count) write_run(line, run, count);
    }
    for (; position < end; position++)
        write_masked(line, time_at(&line->nstep, position));
}

#endif
