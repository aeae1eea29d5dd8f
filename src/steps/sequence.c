/* Steps or times that do not rise either start again with each episode, or are out of order. */
#include "rows.h"

#include <stdlib.h>

/* Places of one kind. */
typedef struct places {
    size_t count;
    uint32_t first; /* a row */
} places;

typedef struct follower {
    const bsw_steps *steps;
    const double *position;
    bsw_report *report;
    uint32_t *scratch;
    bool by_id;
    bool moved, shuffled; /* shuffled: some fall cannot be the start of an episode */
    bool level;           /* a restart from the lowest step itself */
    places restarts;      /* with nothing else to mark them */
    places kept, sorted;  /* falls that allow both readings, by the one taken */
} follower;

static void add(places *to, size_t count, uint32_t first) {
    if (to->count == 0) to->first = first;
    to->count += count;
}

void bsw_sort_by(const double *position, uint32_t *rows, size_t count, uint32_t *scratch) {
    for (size_t width = 1; width < count; width *= 2)
        for (size_t start = 0; start + width < count; start += 2 * width) {
            size_t left = 0, right = start + width,
                   end = right + width < count ? right + width : count;
            memcpy(scratch, rows + start, width * sizeof *rows);
            for (size_t to = start; left < width; to++)
                rows[to] = right < end && position[rows[right]] < position[scratch[left]]
                               ? rows[right++]
                               : scratch[left++];
        }
}

/* How a group's steps run in the order of the file. */
typedef struct course {
    places falls;
    places unmarked; /* falls where only a return to the lowest step shows a new episode */
    bool stray;      /* a fall that starts no episode */
    bool level;
    size_t lowest_count, flags;
    size_t openings; /* at the lowest step: the first row, and those after a fall */
} course;

static course follow(const follower *f, const uint32_t *rows, size_t count) {
    const bsw_steps *steps = f->steps;
    const double *step = f->position;
    double lowest = step[rows[0]];
    for (size_t i = 1; i < count; i++)
        if (step[rows[i]] < lowest) lowest = step[rows[i]];
    course c = {0};
    c.lowest_count = c.openings = step[rows[0]] == lowest;
    for (size_t i = 1; i < count; i++) {
        uint32_t before = rows[i - 1], row = rows[i];
        c.lowest_count += step[row] == lowest;
        c.flags += bsw_flags_part(steps, before, row);
        if (!bsw_falls(steps, before, row)) continue;
        add(&c.falls, 1, row);
        bool restarts = step[row] == lowest;
        c.openings += restarts;
        /* Whatever step a filler carries, the count may start again on the row after it. */
        bool marked = bsw_flags_part(steps, before, row) ||
                      !bsw_same_id(&steps->episode, before, row) ||
                      (restarts && i > 1 && (steps->step || steps->choices.autoreset) &&
                       (steps->flags[rows[i - 2]] & BSW_FLAGS_ENDING));
        /* The same last step twice is a row that was logged twice. */
        bool doubled = step[row] == step[before] && !restarts &&
                       (steps->flags[row] & steps->flags[before] & BSW_FLAGS_ENDING);
        if (!marked && restarts) add(&c.unmarked, 1, row);
        c.level |= !marked && step[row] == step[before];
        c.stray |= doubled || (!marked && !restarts);
    }
    c.flags += (steps->flags[rows[count - 1]] & BSW_FLAGS_ENDING) != 0;
    return c;
}

static bool refuse_repeat(const follower *f, uint32_t row) {
    const bsw_steps *steps = f->steps;
    if (steps->choices.autoreset && steps->episode.codes)
        return BSW_REFUSE_ROW(f->report, row,
                              "the rows are out of order or repeated (see step %.15g), so "
                              "<:autoreset:> cannot tell which row follows an end; sort them, or "
                              "name a step that is counted overall with <:step=:>",
                              steps->step[row]);
    return BSW_REFUSE_ROW(f->report, row,
                          "step %.15g comes twice in one %s, so the order of the rows is unclear; "
                          "name what tells them apart with <:env=:> or <:episode=:>, or pass "
                          "<:step=none:> to take the rows as they stand",
                          steps->step[row],
                          f->by_id           ? "episode"
                          : steps->env.codes ? "environment"
                                             : "log");
}

/* The row after the one at `i` in its episode, or that row itself. */
static uint32_t successor(const bsw_steps *steps, const uint32_t *rows, size_t i, size_t count) {
    bool goes_on = i + 1 < count && !bsw_flags_part(steps, rows[i], rows[i + 1]) &&
                   !bsw_falls(steps, rows[i], rows[i + 1]) &&
                   bsw_same_id(&steps->episode, rows[i], rows[i + 1]);
    return rows[i + goes_on];
}

/* For falls that could all start episodes. Returns whether the rows stay as they stand. */
static bool weigh_readings(follower *f, const course *c, const uint32_t *rows,
                           const uint32_t *sorted, size_t count, bool gaps) {
    for (size_t i = 0; i < count; i++)
        f->scratch[rows[i]] = successor(f->steps, rows, i, count);
    bool differ = false, torn = false;
    for (size_t i = 0; i < count; i++) {
        uint32_t row = sorted[i];
        bool same = f->scratch[row] == successor(f->steps, sorted, i, count);
        differ |= !same;
        torn |= !same && f->scratch[row] != row;
    }
    /* 7, 8, 9 (done), 0, 1 is a log that began in the middle of an episode. */
    bool keep = f->steps->step ? !f->by_id && gaps : torn && (!f->by_id || c->flags > 1);
    if (differ && (gaps || !f->by_id))
        add(keep ? &f->kept : &f->sorted, c->falls.count, c->falls.first);
    return keep;
}

static void count_restarts(follower *f, const course *c) {
    add(&f->restarts, c->unmarked.count, c->unmarked.first);
    f->level |= c->level;
}

static bool settle(follower *f, uint32_t *rows, size_t count) {
    const double *step = f->steps->step;
    course c = follow(f, rows, count);
    if (c.falls.count == 0) return true;
    f->shuffled |= c.stray;
    if (step && !c.stray && c.lowest_count > 1) {
        count_restarts(f, &c);
        return true;
    }
    /* So does a clock that every flag sets back to its start. */
    if (!step && !c.stray && !c.unmarked.count && c.openings > c.falls.count) return true;
    uint32_t *sorted = malloc(count * sizeof *sorted);
    if (!sorted) return BSW_OUT_OF_MEMORY(f->report);
    memcpy(sorted, rows, count * sizeof *rows);
    bsw_sort_by(f->position, sorted, count, f->scratch);
    size_t repeat = 0;
    bool gaps = !step, ok = true;
    for (size_t i = 1; step && i < count && !repeat; i++) {
        if (step[sorted[i]] == step[sorted[i - 1]]) repeat = i;
        gaps |= step[sorted[i]] - step[sorted[i - 1]] != step[sorted[1]] - step[sorted[0]];
    }
    if (repeat && c.stray) {
        ok = refuse_repeat(f, sorted[repeat]);
    } else if (repeat) {
        count_restarts(f, &c);
    } else if (c.stray || c.unmarked.count || !weigh_readings(f, &c, rows, sorted, count, gaps)) {
        if (!c.stray && c.unmarked.count && c.openings > 1) /* times that start again */
            add(&f->sorted, c.unmarked.count, c.unmarked.first);
        memcpy(rows, sorted, count * sizeof *rows);
        f->moved = true;
    }
    free(sorted);
    return ok;
}

static void tell(const follower *f) {
    const bsw_steps *steps = f->steps;
    const char *what = steps->step ? "step" : "time";
    const char *as_they_stand =
        steps->step ? "pass <:step=none:>" : "name that column with <:step=:> too";
    if (f->moved)
        bsw_note(f->report, "rows are out of order: they were taken by %s, and keep their places",
                 what);
    if (f->kept.count)
        BSW_WARN(f->report, "flag_against_order", f->kept.first + 1,
                 "the %s falls at a flag %zu time%s. The rows were taken as they stand, with a new "
                 "episode there; to confirm that, %s. If they are out of order instead, sort them, "
                 "or name their ids with <:episode=:>",
                 what, f->kept.count, bsw_plural(f->kept.count), as_they_stand);
    if (f->sorted.count && !f->shuffled)
        BSW_WARN(f->report, "flag_against_order", f->sorted.first + 1,
                 "the %s falls %zu time%s, only where an episode could start. The rows were put in "
                 "its order; to take them as they stand, with a new episode there, %s",
                 what, f->sorted.count, bsw_plural(f->sorted.count), as_they_stand);
    /* Under one id the rows may be duplicates, and beside fillers they may be shuffled. */
    bool doubtful = f->by_id || f->level || steps->choices.autoreset;
    if (f->restarts.count)
        bsw_say(f->report,
                BSW_ABOUT(doubtful ? BSW_WARNING : BSW_NOTE, .code = "restarts",
                          .row = f->restarts.first + 1),
                "the step starts again without an end flag %zu time%s; each starts a new episode%s",
                f->restarts.count, bsw_plural(f->restarts.count),
                doubtful ? ". If rows are repeated, remove them; if they are of different runs, "
                           "name what tells them apart with <:env=:>"
                         : "");
    if (f->moved && f->by_id && steps->next_values && bsw_starts_terminate(&steps->columns))
        BSW_WARN(f->report, "last_episode_unknown", 0,
                 "an episode counts as terminated if a start flag follows it, and as cut off "
                 "otherwise, but the rows are out of order, so it is unclear which came last; name "
                 "a column of end flags with <:terminated=:>");
}

bool bsw_follow_steps(const bsw_steps *steps, bool by_id, uint32_t *rows, uint32_t *scratch,
                      bsw_report *report) {
    follower f = {
        .steps = steps, .position = bsw_positions(steps), .report = report, .by_id = by_id};
    f.scratch = scratch;
    for (size_t start = 0, end = 1; start < steps->count; end++) {
        if (end < steps->count && bsw_same_env(steps, rows[start], rows[end]) &&
            (!by_id || bsw_same_id(&steps->episode, rows[start], rows[end])))
            continue;
        if (!settle(&f, rows + start, end - start)) return false;
        start = end;
    }
    /* The cuts took the rows as they stand. */
    if (steps->parts && steps->parts->cuts.by_flags && !by_id && (f.moved || f.kept.count))
        return BSW_FAIL_AS(report, "scattered", "the rows are out of order");
    if (steps->parts) f.shuffled = steps->parts->shuffled |= f.shuffled;
    if (steps->parts && f.sorted.count && !f.shuffled) return BSW_NEEDS_WHOLE(report);
    tell(&f);
    return true;
}
