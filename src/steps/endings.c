/* Turns the flags and ids of sorted rows into terminated, truncated, mask and offsets. */
#include "rows.h"

#include <math.h>
#include <stdlib.h>

/* What the walk over the rows counts, for the notes. */
typedef struct tally {
    size_t after_end, idle_after_end; /* steps right after an end flag; idle: no reward, no flag */
    size_t others, idle_others;
    bool rewarded_opening; /* an environment's very first row, which is never a filler */
    size_t ends_inside_id, ends_on_first; /* on first: the flag is on its id's first row */
    size_t spans, discounted, firsts;     /* what files and unused columns would have parted */
    bsw_role discounting;                 /* the column of the first that is discounted */
    uint32_t first_span, first_discounted, first_first, first_lost;
    size_t fillers, lost_rewards; /* lost: on rows that are no step */
    size_t repeats;               /* of an ended episode's id, with its steps */
    double stride;                /* the least from a step to the next in its episode, or 0 */
    size_t strides, gaps;         /* of that size, and larger */
    uint32_t first_stride, first_gap, first_repeat; /* the rows after them */
} tally;

static bool has_ended(const bsw_order *order, size_t position) {
    return order->terminated[position] || order->truncated[position];
}

bool bsw_is_cut_off(const bsw_order *order, size_t position, size_t sequence_end) {
    return order->mask[position] && !order->terminated[position] &&
           (order->truncated[position] || position + 1 == sequence_end);
}

/* `done` is a termination unless the log has another column that says why episodes end. */
static void end_as_flagged(const bsw_steps *steps, unsigned flags, bsw_order *order,
                           size_t position) {
    bool explained = (steps->flag_columns & BSW_FLAG_TERMINATED) || (flags & BSW_FLAG_TRUNCATED);
    bool terminated = (flags & BSW_FLAG_TERMINATED) || ((flags & BSW_FLAG_DONE) && !explained);
    order->terminated[position] = terminated;
    order->truncated[position] = !terminated && (flags & BSW_FLAGS_ENDING);
}

static bool start_sequence(bsw_order *order, size_t *capacity, size_t position) {
    if (order->sequences + 2 > *capacity) {
        *capacity += *capacity / 8 + 64;
        int64_t *larger = realloc(order->offsets, *capacity * sizeof *larger);
        if (!larger) return false;
        order->offsets = larger;
    }
    order->offsets[order->sequences++] = (int64_t)position;
    order->offsets[order->sequences] = (int64_t)order->count;
    return true;
}

static void count_strides(tally *t, double stride, size_t count, uint32_t row) {
    if (count == 0) return;
    if (t->stride == 0) t->first_stride = row;
    if (t->stride == 0 || stride < t->stride) {
        t->gaps += t->strides;
        t->first_gap = t->first_stride;
        t->stride = stride;
        t->strides = 0;
    }
    if (stride > t->stride && t->gaps == 0) t->first_gap = row;
    *(stride > t->stride ? &t->gaps : &t->strides) += count;
}

static void count_discounted(const bsw_steps *steps, uint32_t row, tally *t) {
    if (!(steps->flags[row] & (BSW_HINT_DISCOUNTED | BSW_HINT_MASKED)) || t->discounted++) return;
    t->first_discounted = row;
    t->discounting =
        steps->flags[row] & BSW_HINT_MASKED ? BSW_ROLE_UNUSED_MASK : BSW_ROLE_UNUSED_DISCOUNT;
}

/* For a step that goes on from the one before. */
static void count_passed_over(const bsw_steps *steps, uint32_t before, uint32_t row, tally *t) {
    if (!steps->step && !bsw_same_id(&steps->origin, before, row) && t->spans++ == 0)
        t->first_span = row;
    count_discounted(steps, before, t);
    if ((steps->flags[row] & BSW_HINT_FIRST) && t->firsts++ == 0) t->first_first = row;
}

/* Decides whether the row at position i is a step, and how it, or the step before it, ends.
 * Returns whether that earlier step is left unfinished. */
static bool mark(const bsw_steps *steps, bsw_order *order, size_t i, tally *t) {
    uint32_t row = bsw_row_at(order, i), before = bsw_row_at(order, i ? i - 1 : 0);
    unsigned flags = steps->flags[row];
    bool follows_step = i > 0 && order->mask[i - 1], same_env = bsw_same_env(steps, before, row);
    bool open = follows_step && !has_ended(order, i - 1);
    bool same_id = same_env && bsw_same_id(&steps->episode, before, row);
    double stride = steps->step ? steps->step[row] - steps->step[before] : 1;
    bool continues = same_id && stride > 0 && !(flags & BSW_FLAG_START);
    bool after_end = follows_step && same_env && (steps->flags[before] & BSW_FLAGS_ENDING);
    bool rewarded = fabs(steps->rewards[row]) > 0;

    if ((flags & BSW_FLAG_LAST) || (steps->choices.autoreset && after_end)) {
        if (open && continues) end_as_flagged(steps, flags, order, i - 1);
        t->fillers += !(flags & BSW_FLAG_LAST);
        if (rewarded && t->lost_rewards++ == 0) t->first_lost = row;
        return open && !continues;
    }
    order->mask[i] = true;
    end_as_flagged(steps, flags, order, i);
    bool idle = !rewarded && !has_ended(order, i);
    *(after_end ? &t->after_end : &t->others) += 1;
    *(after_end ? &t->idle_after_end : &t->idle_others) += idle;
    t->rewarded_opening |= !idle && (i == 0 || !same_env);
    if (after_end && continues && steps->episode.codes) {
        t->ends_inside_id++;
        t->ends_on_first += i < 2 || !bsw_same_env(steps, bsw_row_at(order, i - 2), row) ||
                            !bsw_same_id(&steps->episode, bsw_row_at(order, i - 2), row);
    }
    if (open && continues) count_passed_over(steps, before, row, t);
    if (steps->next_values && !order->terminated[i]) count_discounted(steps, row, t);
    if (after_end && same_id && stride <= 0 && steps->episode.labels.count > 1 && t->repeats++ == 0)
        t->first_repeat = row;
    count_strides(t, stride, open && continues, row);
    if (open && same_env && (flags & BSW_FLAG_START) && bsw_starts_terminate(&steps->columns)) {
        order->terminated[i - 1] = true;
        return false;
    }
    return open && !continues;
}

/* Plain rows are steps that end nothing, so they are only counted. */
static void count_plain(const bsw_steps *steps, const bsw_order *order, size_t start, size_t end,
                        tally *t) {
    t->others += end - start;
    size_t first = start + !order->mask[start - 1];
    count_strides(t, 1, end - first, (uint32_t)first);
    /* This is of use only while every row after an end is idle. */
    if (t->idle_after_end < t->after_end) return;
    for (size_t i = start; i < end; i++)
        t->idle_others += !(fabs(steps->rewards[i]) > 0);
}

static size_t count_true(const uint8_t *flags, size_t count) {
    /* Bytes add up many at a time, and this many flags cannot overflow one. */
    enum { BLOCK = 128 };
    size_t sum = 0, i = 0;
    for (; i + BLOCK <= count; i += BLOCK) {
        uint8_t in_block = 0;
        for (size_t k = 0; k < BLOCK; k++)
            in_block += flags[i + k];
        sum += in_block;
    }
    for (; i < count; i++)
        sum += flags[i];
    return sum;
}

static void count_episodes(bsw_order *order) {
    order->cut_off = count_true(order->truncated, order->count);
    for (size_t sequence = 0; sequence < order->sequences && order->count; sequence++) {
        size_t last = (size_t)order->offsets[sequence + 1] - 1;
        order->cut_off += order->mask[last] && !has_ended(order, last);
    }
    order->episodes = order->cut_off + count_true(order->terminated, order->count);
}

/* With sparse rewards every row is idle, so ask how likely it is by chance that all of these are.
 */
static bool looks_like_fillers(const tally *t, bool has_envs) {
    if (t->after_end == 0 || t->idle_after_end < t->after_end) return false;
    /* Some single environments open every episode, the first too, with a row of no reward. */
    if (!t->rewarded_opening && !has_envs) return false;
    double share = (double)t->idle_others / (double)t->others, chance = 1;
    for (size_t i = 0; i < t->after_end && chance >= 0.05; i++)
        chance *= share;
    return chance < 0.05;
}

static void warn_of_passed_over(const bsw_steps *steps, const tally *t, bsw_report *report) {
    const bsw_excerpt *names = steps->columns.name;
    if (t->spans)
        BSW_WARN(report, "spans_files", t->first_span + 1,
                 "an episode goes on from one file into the next %zu time%s, with no end flag; if "
                 "each file holds its own episodes, pass <:per_file!:>",
                 t->spans, bsw_plural(t->spans));
    if (t->discounted)
        BSW_WARN(report, "unused_discount", t->first_discounted + 1,
                 "the column '%s' is not used, and is below 1 inside episodes; to multiply gamma "
                 "by it, pass <:discount=%s:>, and otherwise <:discount=none:>",
                 names[t->discounting].text, names[t->discounting].text);
    if (t->firsts)
        BSW_WARN(report, "unused_step_type", t->first_first + 1,
                 "the column '%s' is not used, and marks first steps inside episodes; to start "
                 "episodes there, pass <:start=%s:>, and otherwise <:start=none:>",
                 names[BSW_ROLE_UNUSED_STEP_TYPE].text, names[BSW_ROLE_UNUSED_STEP_TYPE].text);
}

static void note_doubts(const bsw_steps *steps, const tally *t, bsw_report *report) {
    bool autoreset = steps->choices.autoreset;
    if (autoreset)
        bsw_note(report, "%zu autoreset filler%s left out, with 0", t->fillers,
                 bsw_plural(t->fillers));
    if (t->lost_rewards && autoreset)
        BSW_WARN(report, "lost_reward", t->first_lost + 1,
                 "fillers were left out, but %zu of them had a reward, which a filler never has; "
                 "is <:autoreset:> right?",
                 t->lost_rewards);
    else if (t->lost_rewards)
        BSW_WARN(report, "lost_reward", t->first_lost + 1,
                 "an is_last row is no step, so the reward on %zu of them is not counted; if they "
                 "are steps, name that column with <:done=%s:>",
                 t->lost_rewards, steps->columns.name[BSW_ROLE_LAST].text);
    if (!autoreset && looks_like_fillers(t, steps->env.labels.count > 1))
        bsw_note(report,
                 "every row after an episode's end (%zu) has no reward, like the fillers of a "
                 "Gymnasium vector environment; if they are, pass <:autoreset=next-step:>",
                 t->after_end);
    else if (t->ends_inside_id)
        bsw_say(report,
                BSW_ABOUT(t->ends_on_first == t->ends_inside_id ? BSW_WARNING : BSW_NOTE,
                          .code = "id_goes_on"),
                "an episode id goes on after an end flag %zu time%s, and the flag ends the "
                "episode; if that column marks first steps, name it with <:start=:>",
                t->ends_inside_id, bsw_plural(t->ends_inside_id));
    if (t->repeats)
        BSW_WARN(report, "repeats", t->first_repeat + 1,
                 "steps come twice under one episode id, after an end flag, %zu time%s; each "
                 "repeat counts as another episode",
                 t->repeats, bsw_plural(t->repeats));
    /* Times, and counts shared with other episodes, are uneven with no row missing. */
    if (t->gaps && !steps->time && t->gaps <= t->strides && t->stride < 0x1p53 &&
        t->stride == (double)(int64_t)t->stride)
        BSW_WARN(report, "gaps", t->first_gap + 1,
                 "the step column has %zu gap%s inside episodes; missing rows are not discounted "
                 "for, unless you name that column with both <:step=:> and <:time=:>",
                 t->gaps, bsw_plural(t->gaps));
    if (steps->next_values && !(steps->flag_columns & (BSW_FLAG_TERMINATED | BSW_FLAG_TRUNCATED)) &&
        (steps->flag_columns & BSW_FLAG_DONE))
        bsw_note(report, "done counts as terminated, since no column marks truncation");
}

bool bsw_mark_endings(const bsw_steps *steps, bsw_order *order, bsw_report *report) {
    size_t count = steps->count, capacity = 0;
    order->terminated = bsw_new_column(count, 1);
    order->truncated = bsw_new_column(count, 1);
    if (!order->terminated || !order->truncated || !start_sequence(order, &capacity, 0))
        return BSW_OUT_OF_MEMORY(report);
    tally t = {0};
    for (size_t i = 0; i < count;) {
        size_t end = bsw_skip_plain(order->mask, i, count);
        if (end > i) count_plain(steps, order, i, end, &t);
        if (end < count && mark(steps, order, end, &t) && !start_sequence(order, &capacity, end))
            return BSW_OUT_OF_MEMORY(report);
        i = end + 1;
    }
    if (steps->start_follows && bsw_starts_terminate(&steps->columns) && order->mask[count - 1])
        order->terminated[count - 1] = !order->truncated[count - 1];
    count_episodes(order);
    note_doubts(steps, &t, report);
    warn_of_passed_over(steps, &t, report);
    return true;
}
