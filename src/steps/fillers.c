/* An autoreset filler is known only by the row before it in its environment. These checks refuse
 * orders in which that row is not the one that really came before. */
#include "rows.h"

#include <math.h>

static bool check_one_episode_at_a_time(const bsw_steps *steps, const uint32_t *rows,
                                        uint32_t *latest, bsw_report *report) {
    const uint32_t *ids = steps->episode.codes;
    memset(latest, 0, steps->episode.labels.count * sizeof *latest); /* by id, a row plus 1 */
    for (size_t i = 0; i < steps->count; i++) {
        uint32_t row = rows[i], seen = latest[ids[row]];
        if (seen && seen - 1 != rows[i - 1] && bsw_same_env(steps, seen - 1, row) &&
            !bsw_flags_part(steps, seen - 1, row) && !bsw_flags_part(steps, rows[i - 1], row) &&
            !(i > 1 && bsw_flags_part(steps, rows[i - 2], row))) {
            return BSW_REFUSE_ROW(report, row,
                                  "episodes are interleaved here, so <:autoreset:> cannot tell "
                                  "which row follows an end; name the environments with <:env=:>");
        }
        latest[ids[row]] = row + 1;
    }
    return true;
}

/* The position of the step after the one at `i`. */
static size_t next_step(const bsw_steps *steps, const uint32_t *rows, size_t i) {
    return i + (steps->flags[rows[i]] & BSW_FLAGS_ENDING ? 2 : 1);
}

/* A filler may take the lowest number, so that the steps after it start at the next. */
static double highest_opening(const bsw_steps *steps, const uint32_t *rows, size_t count) {
    double lowest = INFINITY, second = INFINITY;
    for (size_t i = 0; i < count; i = next_step(steps, rows, i)) {
        double step = steps->step[rows[i]];
        if (step < lowest) {
            second = lowest;
            lowest = step;
        } else if (step > lowest && step < second) {
            second = step;
        }
    }
    return second;
}

/* An id may be used again, but only after an end, and not for the steps that it lacked. */
static bool resumes_id(const bsw_steps *steps, const uint32_t *latest, uint32_t first,
                       uint32_t row) {
    if (!steps->episode.codes || steps->episode.labels.count < 2) return false;
    uint32_t seen = latest[steps->episode.codes[row]];
    if (!seen || !bsw_same_env(steps, seen - 1, row)) return false;
    return (bsw_same_id(&steps->episode, first, row) && steps->step[row] < steps->step[first]) ||
           (steps->step[row] > steps->step[seen - 1] && !bsw_flags_part(steps, seen - 1, row));
}

/* Where the count starts again, every episode of an environment but its first opens on the same
 * step. Returns the position of one that does not, or `count`. */
static size_t find_odd_opening(const bsw_steps *steps, const uint32_t *rows, size_t count,
                               uint32_t *latest) {
    const double *step = steps->step;
    double highest = highest_opening(steps, rows, count);
    double openings[2] = {NAN, NAN}; /* without and with a filler before */
    for (size_t last = 0, i; (i = next_step(steps, rows, last)) < count; last = i) {
        uint32_t row = rows[i], before = rows[last];
        if (steps->episode.codes) latest[steps->episode.codes[before]] = before + 1;
        bool after_filler = i - last == 2, same_id = bsw_same_id(&steps->episode, before, row);
        if (step[row] > step[before] && same_id && !bsw_flags_part(steps, before, row)) continue;
        if (resumes_id(steps, latest, rows[0], row)) return i;
        /* An overall step runs on through the filler, and starts again only with a new run. */
        double stride = step[row] - step[rows[i - 1]];
        if (after_filler && stride > 0 && stride == step[rows[i - 1]] - step[before]) continue;
        if (isnan(openings[after_filler])) openings[after_filler] = step[row];
        if (step[row] != openings[after_filler] || step[row] > highest) return i;
    }
    return count;
}

static bool check_openings(const bsw_steps *steps, const uint32_t *rows, uint32_t *latest,
                           bsw_report *report) {
    memset(latest, 0, steps->episode.labels.count * sizeof *latest);
    for (size_t start = 0, end; start < steps->count; start = end) {
        bool restarts = false;
        for (end = start + 1; end < steps->count && bsw_same_env(steps, rows[start], rows[end]);
             end++)
            restarts |= steps->step[rows[end]] <= steps->step[rows[end - 1]];
        size_t odd =
            restarts ? start + find_odd_opening(steps, rows + start, end - start, latest) : end;
        if (odd == end) continue;
        return BSW_REFUSE_ROW(
            report, rows[odd],
            "an episode starts at step %.15g, so the rows seem to be out of order, and "
            "<:autoreset:> cannot tell which row follows an end; sort them, name a step that is "
            "counted overall with <:step=:>, or pass <:step=none:> to take the rows as they stand",
            steps->step[rows[odd]]);
    }
    return true;
}

bool bsw_check_fillers(const bsw_steps *steps, const uint32_t *rows, uint32_t *scratch,
                       bsw_report *report) {
    return (!steps->episode.codes || check_one_episode_at_a_time(steps, rows, scratch, report)) &&
           (!steps->step || check_openings(steps, rows, scratch, report));
}
