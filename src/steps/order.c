/* Groups rows by environment and episode. */
#include "rows.h"

#include <stdlib.h>

typedef struct sorter {
    const bsw_steps *steps;
    bsw_report *report;
    uint32_t *rows, *scratch;
    bool by_id; /* rows with one id belong together, wherever they stand */
} sorter;

/* A stable counting sort. */
static bool group_by(sorter *s, const bsw_ids *ids) {
    if (!ids->codes || ids->labels.count < 2) return true;
    uint32_t *starts = calloc((size_t)ids->labels.count + 1, sizeof *starts), *rows = s->rows;
    if (!starts) return BSW_OUT_OF_MEMORY(s->report);
    for (size_t i = 0; i < s->steps->count; i++)
        starts[ids->codes[i] + 1]++;
    for (uint32_t code = 0; code < ids->labels.count; code++)
        starts[code + 1] += starts[code];
    for (size_t i = 0; i < s->steps->count; i++)
        s->scratch[starts[ids->codes[rows[i]]]++] = rows[i];
    memcpy(rows, s->scratch, s->steps->count * sizeof *rows);
    free(starts);
    return true;
}

static bool group_by_env(sorter *s) {
    return group_by(s, &s->steps->agent) && group_by(s, &s->steps->env) &&
           group_by(s, &s->steps->file);
}

static bool group_by_id(sorter *s) { return group_by(s, &s->steps->episode) && group_by_env(s); }

/* With nothing to order the rows, an id that comes back before its episode has ended is one of
 * several episodes that run side by side, or a number used again. Side by side, it happens all the
 * time, or else flags show that no ended episode's id is ever used again. */
static bool choose_reading(sorter *s, size_t comebacks, uint32_t first, size_t ends, bool reused) {
    if (s->steps->parts) return BSW_NEEDS_WHOLE(s->report);
    s->by_id = ends ? !reused || comebacks >= ends : 3 * comebacks >= s->steps->count;
    BSW_WARN(s->report, "id_comes_back", first + 1,
             "an episode id comes back after another one %zu time%s. %s To join such rows, pass "
             "<:env=%s:>, or name a column that orders them with <:step=:>; to part them, name a "
             "column of flags with <:start=:>",
             comebacks, bsw_plural(comebacks),
             s->by_id ? "The episodes count as interleaved, so rows with one id were joined, but "
                        "each time may be a new episode."
                      : "Each time starts a new episode, but the episodes may be interleaved.",
             s->steps->columns.name[BSW_ROLE_EPISODE].text);
    return true;
}

/* Rows are grouped by environment. */
static bool decide_on_ids(sorter *s) {
    const bsw_steps *steps = s->steps;
    const uint32_t *rows = s->rows, *ids = steps->episode.codes;
    uint32_t *latest = s->scratch, first = 0; /* by id, a row plus 1 */
    memset(latest, 0, steps->episode.labels.count * sizeof *latest);
    size_t comebacks = 0, ends = 0;
    bool reused = false;
    for (size_t i = 0; i < steps->count && !s->by_id; i++) {
        uint32_t row = rows[i], seen = latest[ids[row]];
        ends += (steps->flags[row] & (BSW_FLAGS_ENDING | BSW_FLAG_START)) != 0;
        if (i > 0 && bsw_same_env(steps, rows[i - 1], row)) {
            bool back = seen && seen - 1 != rows[i - 1] && bsw_same_env(steps, seen - 1, row);
            bool ended = back && bsw_flags_part(steps, seen - 1, row);
            if (back && !ended && comebacks++ == 0) first = row;
            reused |= ended;
            s->by_id = bsw_falls(steps, rows[i - 1], row) || (comebacks && bsw_positions(steps));
        }
        latest[ids[row]] = row + 1;
    }
    return s->by_id || comebacks == 0 || choose_reading(s, comebacks, first, ends, reused);
}

/* Where the order of the rows is chance, nothing may be left to it. */
static bool refuse_ties(sorter *s, const bsw_keys *keys) {
    const bsw_steps *steps = s->steps;
    const double *position = bsw_positions(steps);
    for (size_t i = 1; i < steps->count; i++) {
        uint32_t before = s->rows[i - 1], row = s->rows[i];
        if (position[before] != position[row] || !bsw_same_env(steps, before, row) ||
            (keys->episodes && !bsw_same_id(&steps->episode, before, row)))
            continue;
        if (!keys->episodes)
            return BSW_REFUSE_ROW(s->report, row,
                                  "this step comes twice, and the rows are in no known order; %s, "
                                  "so name a step that is counted overall with <:step=:>",
                                  keys->reason);
        return BSW_REFUSE_ROW(
            s->report, row,
            "this step comes twice, and the rows are in no known order; name what tells the two "
            "apart with <:env=:> or <:episode=:>, or what orders them with <:step=:>");
    }
    return true;
}

static bool sort_unordered(sorter *s) {
    bsw_keys keys;
    if (!bsw_find_keys(&s->steps->columns, &s->steps->choices, &keys, &(bsw_report){0}))
        keys = (bsw_keys){.reason = "no column names episodes"};
    bsw_sort_by(bsw_positions(s->steps), s->rows, s->steps->count, s->scratch);
    return (keys.episodes ? group_by_id(s) : group_by_env(s)) && refuse_ties(s, &keys);
}

static bool sort(sorter *s) {
    const bsw_steps *steps = s->steps;
    bool autoreset = steps->choices.autoreset, has_order = bsw_positions(steps) != NULL;
    if (!(steps->choices.unordered && has_order ? sort_unordered(s) : group_by_env(s)))
        return false;
    if (steps->episode.codes && !autoreset && !decide_on_ids(s)) return false;
    if (s->by_id && !group_by_id(s)) return false;
    if (has_order && !bsw_follow_steps(steps, s->by_id, s->rows, s->scratch, s->report))
        return false;
    return !autoreset || bsw_check_fillers(steps, s->rows, s->scratch, s->report);
}

bool bsw_sort_rows(const bsw_steps *steps, bsw_order *order, bsw_report *report) {
    size_t ids = steps->episode.labels.count;
    sorter s = {.steps = steps, .report = report};
    s.rows = order->rows = calloc(steps->count + 1, sizeof *s.rows);
    s.scratch = calloc((steps->count > ids ? steps->count : ids) + 1, sizeof *s.scratch);
    bool ok = (s.rows && s.scratch) || BSW_OUT_OF_MEMORY(report);
    for (size_t i = 0; ok && i < steps->count; i++)
        s.rows[i] = (uint32_t)i;
    ok = ok && sort(&s);
    free(s.scratch);
    if (!ok) return false;
    for (size_t i = 0; i < steps->count; i++)
        if (s.rows[i] != i) return true;
    free(s.rows);
    order->rows = NULL;
    return true;
}
