/* Sorts rows by environment, episode and step. */
#include "order.h"

#include <stdlib.h>
#include <sys/mman.h>

typedef struct sorter {
    const bsw_steps *steps;
    bsw_order *order;
    bsw_report *report;
    uint32_t *scratch; /* as long as the rows */
    bool by_id;        /* rows with one id belong together, wherever they stand */
    bool autoreset;
    bool moved;      /* by their step */
    size_t restarts; /* of the step column, with nothing else to mark them */
    uint32_t first_restart;
} sorter;

/* A stable counting sort. */
static bool group_by(sorter *s, const bsw_ids *ids) {
    if (!ids->codes || ids->count < 2) return true;
    uint32_t *starts = calloc((size_t)ids->count + 1, sizeof *starts), *rows = s->order->rows;
    if (!starts) return BSW_OUT_OF_MEMORY(s->report);
    for (size_t i = 0; i < s->steps->count; i++)
        starts[ids->codes[i] + 1]++;
    for (uint32_t code = 0; code < ids->count; code++)
        starts[code + 1] += starts[code];
    for (size_t i = 0; i < s->steps->count; i++)
        s->scratch[starts[ids->codes[rows[i]]]++] = rows[i];
    memcpy(rows, s->scratch, s->steps->count * sizeof *rows);
    free(starts);
    return true;
}

static bool group_by_env(sorter *s) {
    return group_by(s, &s->steps->agent) && group_by(s, &s->steps->env);
}

/* An id that comes back before its episode has ended is either one of several episodes that run
 * side by side, or a number used again. Side by side, it happens all the time, or else flags show
 * that no ended episode's id is ever used again. A step column that starts again or jumps about can
 * tell the two apart by itself. Rows are grouped by environment. */
static bool decide_on_ids(sorter *s) {
    const bsw_steps *steps = s->steps;
    const uint32_t *rows = s->order->rows, *ids = steps->episode.codes;
    uint32_t *latest = calloc((size_t)steps->episode.count + 1, sizeof *latest); /* a row plus 1 */
    if (!latest) return BSW_OUT_OF_MEMORY(s->report);
    size_t comebacks = 0, ends = 0;
    bool steps_tell = false, reused = false;
    for (size_t i = 0; i < steps->count; i++) {
        uint32_t row = rows[i], seen = latest[ids[row]];
        ends += (steps->flags[row] & (BSW_FLAGS_ENDING | BSW_FLAG_START)) != 0;
        if (i > 0 && bsw_same_env(steps, rows[i - 1], row)) {
            steps_tell |= steps->step && steps->step[row] <= steps->step[rows[i - 1]];
            bool back = seen && seen - 1 != rows[i - 1] && bsw_same_env(steps, seen - 1, row);
            bool ended = back && bsw_flags_part(steps, seen - 1, row);
            comebacks += back && !ended;
            reused |= ended;
        }
        latest[ids[row]] = row + 1;
    }
    free(latest);
    if (comebacks == 0 && !steps_tell) return true;
    s->by_id = steps_tell || (ends ? !reused || comebacks >= ends : 3 * comebacks >= steps->count);
    if (!s->by_id)
        bsw_note(s->report,
                 "an episode id comes back after another one %zu time%s, and starts a new episode; "
                 "to join such rows instead, name that column with --env",
                 comebacks, bsw_plural(comebacks));
    else if (!steps_tell)
        bsw_note(s->report, "episodes are interleaved: rows with the same id were joined");
    return true;
}

static void merge_sort(uint32_t *rows, size_t count, const double *step, uint32_t *scratch) {
    for (size_t width = 1; width < count; width *= 2)
        for (size_t start = 0; start + width < count; start += 2 * width) {
            size_t left = 0, right = start + width,
                   end = right + width < count ? right + width : count;
            memcpy(scratch, rows + start, width * sizeof *rows);
            for (size_t to = start; left < width; to++)
                rows[to] = right < end && step[rows[right]] < step[scratch[left]] ? rows[right++]
                                                                                  : scratch[left++];
        }
}

/* How a group's steps run in the order of the file. */
typedef struct course {
    size_t falls;    /* places where the step does not rise */
    size_t unmarked; /* those where only a return to the lowest step shows a new episode */
    size_t first_unmarked;
    size_t stray; /* the first one that starts no episode, or 0 */
    size_t lowest_count;
} course;

static course follow(const sorter *s, const uint32_t *rows, size_t count) {
    const bsw_steps *steps = s->steps;
    const double *step = steps->step;
    double lowest = step[rows[0]];
    for (size_t i = 1; i < count; i++)
        if (step[rows[i]] < lowest) lowest = step[rows[i]];
    course c = {.lowest_count = step[rows[0]] == lowest};
    for (size_t i = 1; i < count; i++) {
        uint32_t before = rows[i - 1], row = rows[i];
        c.lowest_count += step[row] == lowest;
        if (step[row] > step[before]) continue;
        c.falls++;
        bool restarts = step[row] == lowest && step[row] < step[before];
        /* Whatever step a filler carries, the count may start again on the row after it. */
        bool marked =
            bsw_flags_part(steps, before, row) || !bsw_same_id(&steps->episode, before, row) ||
            (step[row] == lowest && i > 1 && (steps->flags[rows[i - 2]] & BSW_FLAGS_ENDING));
        /* The same last step twice is a row that was logged twice. */
        bool doubled = step[row] == step[before] && step[row] != lowest &&
                       (steps->flags[row] & steps->flags[before] & BSW_FLAGS_ENDING);
        if (!marked && restarts && c.unmarked++ == 0) c.first_unmarked = i;
        if ((doubled || (!marked && !restarts)) && !c.stray) c.stray = i;
    }
    return c;
}

static bool refuse_repeat(sorter *s, uint32_t row) {
    const bsw_steps *steps = s->steps;
    s->order->bad_row = row;
    if (s->autoreset && steps->episode.codes)
        return BSW_FAIL(
            s->report,
            "the rows are out of order or repeated (see step %.15g), so --autoreset cannot "
            "tell which row follows an end; sort them, or name a step that is counted "
            "overall with --step",
            steps->step[row]);
    return BSW_FAIL(
        s->report,
        "step %.15g comes twice in one %s, so the order of the rows is unclear; name "
        "what tells them apart with --env or --episode, or pass --step none to take the "
        "rows as they stand",
        steps->step[row],
        s->by_id           ? "episode"
        : steps->env.codes ? "environment"
                           : "log");
}

static void count_restarts(sorter *s, const uint32_t *rows, const course *c) {
    if (s->restarts == 0) s->first_restart = rows[c->first_unmarked];
    s->restarts += c->unmarked;
}

/* Steps that do not rise either start again with each episode, or are out of order. */
static bool settle_steps(sorter *s, uint32_t *rows, size_t count) {
    const double *step = s->steps->step;
    course c = follow(s, rows, count);
    if (c.falls == 0) return true;
    if (!c.stray && c.lowest_count > 1) {
        count_restarts(s, rows, &c);
        return true;
    }
    uint32_t *sorted = malloc(count * sizeof *sorted);
    if (!sorted) return BSW_OUT_OF_MEMORY(s->report);
    memcpy(sorted, rows, count * sizeof *rows);
    merge_sort(sorted, count, step, s->scratch);
    size_t repeat = 0;
    bool gaps = false;
    for (size_t i = 1; i < count && !repeat; i++) {
        if (step[sorted[i]] == step[sorted[i - 1]]) repeat = i;
        gaps |= step[sorted[i]] - step[sorted[i - 1]] != step[sorted[1]] - step[sorted[0]];
    }
    /* 7, 8, 9 (done), 0, 1 is a log that began in the middle of an episode. */
    bool began_midway = !s->by_id && !c.stray && !c.unmarked && gaps;
    bool ok = true;
    if (repeat && c.stray) {
        ok = refuse_repeat(s, sorted[repeat]);
    } else if (repeat || began_midway) {
        count_restarts(s, rows, &c);
    } else {
        memcpy(rows, sorted, count * sizeof *rows);
        s->moved = true;
    }
    free(sorted);
    return ok;
}

static bool sort_by_step(sorter *s) {
    const bsw_steps *steps = s->steps;
    uint32_t *rows = s->order->rows;
    for (size_t start = 0, end = 1; start < steps->count; end++) {
        if (end < steps->count && bsw_same_env(steps, rows[start], rows[end]) &&
            (!s->by_id || bsw_same_id(&steps->episode, rows[start], rows[end])))
            continue;
        if (!settle_steps(s, rows + start, end - start)) return false;
        start = end;
    }
    if (s->moved)
        bsw_note(s->report,
                 "rows are out of order: they were taken by step, and keep their places");
    /* Under one id the rows may be duplicates, and beside fillers they may be shuffled. */
    if (s->restarts)
        bsw_note_row(
            s->report, s->first_restart,
            "%sthe step starts again without an end flag %zu time%s; each starts a new episode",
            s->by_id || s->autoreset ? "warning: " : "", s->restarts, bsw_plural(s->restarts));
    return true;
}

static bool sort(sorter *s) {
    const bsw_steps *steps = s->steps;
    bool has_ids = steps->episode.codes != NULL;
    if (!group_by_env(s) || (has_ids && !s->autoreset && !decide_on_ids(s))) return false;
    if (s->by_id && !(group_by(s, &steps->episode) && group_by_env(s))) return false;
    if (steps->step && !sort_by_step(s)) return false;
    return !s->autoreset || bsw_check_fillers(steps, s->order, s->scratch, s->report);
}

static bool sort_rows(const bsw_steps *steps, bool autoreset, bsw_order *order,
                      bsw_report *report) {
    sorter s = {.steps = steps, .order = order, .report = report, .autoreset = autoreset};
    order->rows = calloc(steps->count + 1, sizeof *order->rows);
    s.scratch = calloc(steps->count + 1, sizeof *s.scratch);
    bool ok = (order->rows && s.scratch) || BSW_OUT_OF_MEMORY(report);
    for (size_t i = 0; ok && i < steps->count; i++)
        order->rows[i] = (uint32_t)i;
    ok = ok && sort(&s);
    free(s.scratch);
    if (!ok) return false;
    for (size_t i = 0; i < steps->count; i++)
        if (order->rows[i] != i) return true;
    free(order->rows);
    order->rows = NULL;
    return true;
}

uint8_t *bsw_new_flags(size_t count) {
    uint8_t *flags = calloc(count, 1);
#ifdef MADV_HUGEPAGE
    /* Faults on small pages took a sixth of the time of ordering ten million rows. */
    const size_t huge_page = (size_t)1 << 21, skipped = -(uintptr_t)flags % huge_page;
    if (flags && count >= 2 * huge_page)
        (void)madvise(flags + skipped, (count - skipped) / huge_page * huge_page, MADV_HUGEPAGE);
#endif
    return flags;
}

bool bsw_order_steps(const bsw_steps *steps, bool autoreset, bsw_order *order, bsw_report *report) {
    order->mask = bsw_new_flags(steps->count + 1);
    if (!order->mask) return BSW_OUT_OF_MEMORY(report);
    bsw_find_plain_rows(steps, order->mask);
    if (!bsw_is_in_order(steps, autoreset, order->mask) &&
        !sort_rows(steps, autoreset, order, report))
        return false;
    if (order->rows) memset(order->mask, false, steps->count);
    return bsw_mark_endings(steps, autoreset, order, report);
}

void bsw_gather(const bsw_order *order, const double *from, double *to) {
    for (size_t i = 0; i < order->count; i++)
        to[i] = from[order->rows[i]];
}

void bsw_scatter(const bsw_order *order, const double *from, double *to) {
    for (size_t i = 0; i < order->count; i++)
        to[order->rows[i]] = from[i];
}

static bool permute(const bsw_order *order, double **column, bool gather) {
    if (!*column || !order->rows) return true;
    double *moved = malloc(order->count * sizeof *moved);
    if (!moved) return false;
    (gather ? bsw_gather : bsw_scatter)(order, *column, moved);
    free(*column);
    *column = moved;
    return true;
}

bool bsw_to_episode_order(const bsw_order *order, double **column) {
    return permute(order, column, true);
}
bool bsw_to_row_order(const bsw_order *order, double **column) {
    return permute(order, column, false);
}

void bsw_order_free(bsw_order *order) {
    free(order->rows);
    free(order->terminated);
    free(order->truncated);
    free(order->mask);
    free(order->offsets);
    *order = (bsw_order){0};
}
