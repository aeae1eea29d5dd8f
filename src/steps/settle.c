/* What a column means, once all its cells are known. */
#include "rows.h"

#include "text/cells.h"

/* Kinds of cell. A word is one that may stand for nothing, such as NA. */
enum { EMPTY = 1, WORD = 2, NUMBER = 4, OTHER = 8 };

bool bsw_start_steps(bsw_steps *steps, bsw_report *report) {
    if (steps->parts)
        memcpy(steps->wrong_guess, steps->parts->wrong_guess, sizeof steps->wrong_guess);
    return bsw_has(&steps->columns, BSW_ROLE_TIME) || steps->choices.time_unit.size == 0 ||
           BSW_FAIL(report, "<:time_unit:> needs a column of times; name it with <:time=:>");
}

static unsigned with_earlier_parts(const bsw_steps *steps, bsw_role role, unsigned kinds) {
    return steps->parts ? steps->parts->seen[role] |= (unsigned char)kinds : kinds;
}

/* A column of marks and blanks is clear; a blank among trues and falses is a hole. */
static bool settle_flags(bsw_steps *steps, bsw_role role, bsw_report *report) {
    size_t empty = steps->first_empty[role];
    bool says_false = steps->says_false[role] || steps->columns.negated[role];
    unsigned kinds =
        with_earlier_parts(steps, role, (empty ? EMPTY : 0) | (says_false ? OTHER : 0));
    steps->flag_columns |= 1U << role;
    if (kinds == (EMPTY | OTHER))
        return empty ? BSW_BLAME(report, steps, role, empty - 1, NULL,
                                 "is empty, where other rows say true or false")
                     : BSW_NEEDS_WHOLE(report);
    if (empty)
        bsw_note(report, "empty cells in the column '%s' count as false",
                 steps->columns.name[role].text);
    return true;
}

static unsigned kind_of_id(const bsw_ids *ids, uint32_t code, unsigned known) {
    bsw_span label = bsw_label_name(&ids->labels, code);
    if (label.size == 0) return EMPTY;
    if (!ids->is_text) return NUMBER;
    if (bsw_is_missing(label) || bsw_is_spreadsheet_error(label)) return WORD;
    return !(known & OTHER) && bsw_is_number(label) ? NUMBER : OTHER;
}

/* NA is an id among names, such as EU, and a hole among numbers. */
static bool settle_ids(bsw_steps *steps, bsw_role role, bsw_report *report) {
    const bsw_ids *ids = bsw_ids_of(steps, role);
    unsigned kinds = 0;
    uint32_t empty = UINT32_MAX, word = UINT32_MAX;
    for (uint32_t code = 0; code < ids->labels.count; code++) {
        unsigned kind = kind_of_id(ids, code, kinds);
        if (kind == EMPTY) empty = code;
        if (kind == WORD && !(kinds & WORD)) word = code;
        kinds |= kind;
    }
    kinds = with_earlier_parts(steps, role, kinds);
    /* With a single agent, RLlib writes an agent_id of nulls. */
    bool blank = kinds == EMPTY || (kinds == WORD && ids->labels.count == 1 && !steps->parts);
    if (blank && steps->columns.optional[role] && !steps->choices.unordered) {
        bsw_drop_role(steps, role);
        return true;
    }
    bool is_nan = blank && word != UINT32_MAX &&
                  bsw_same_in_any_case(bsw_label_name(&ids->labels, word), bsw_span_of("nan"));
    bool word_is_hole = (kinds & (WORD | OTHER)) == WORD && !steps->choices.unordered &&
                        ((kinds & NUMBER) || role == BSW_ROLE_EPISODE || is_nan);
    if (!(kinds & EMPTY) && !word_is_hole) {
        if (word != UINT32_MAX)
            bsw_note(report, "'%s' in the column '%s' counts as an id",
                     bsw_show(bsw_label_name(&ids->labels, word)).text,
                     steps->columns.name[role].text);
        return true;
    }
    if (steps->parts && empty == UINT32_MAX) return BSW_NEEDS_WHOLE(report);
    size_t row = 0;
    while (ids->codes[row] != (empty != UINT32_MAX ? empty : word))
        row++;
    return BSW_BLAME(report, steps, role, row, NULL, "is no id; fill it in, or pass <:%s=none:>",
                     bsw_role_option(role));
}

/* Episodes of one step are real only if the log says so: by its flags or by a constant step. */
static bool refuse_episode_rows(const bsw_steps *steps, bsw_report *report) {
    if (steps->count < 2 || steps->episode.labels.count < steps->count) return true;
    bool all_end = true, one_step = true;
    for (size_t i = 0; i < steps->count; i++) {
        all_end &= (steps->flags[i] & (BSW_FLAGS_ENDING | BSW_FLAG_START)) != 0;
        one_step &= steps->step && steps->step[i] == steps->step[0] && steps->step[i] <= 1;
    }
    bool counts_rows = steps->step != NULL;
    for (size_t i = 1; counts_rows && i < steps->count; i++)
        counts_rows = steps->step[i] == steps->step[i - 1] + 1;
    if (one_step || (all_end && (!steps->step || counts_rows))) return true;
    if (steps->parts) return BSW_NEEDS_WHOLE(report);
    return BSW_FAIL(
        report, "this looks like a row per episode (no episode id comes twice), and returns need "
                "the reward of every step; if these are steps, name their column with <:reward=:>");
}

static bool check_time_unit(const bsw_steps *steps, bsw_report *report) {
    const bsw_columns *columns = &steps->columns;
    if (!bsw_has(columns, BSW_ROLE_TIME) ||
        columns->dated_time == steps->choices.time_unit.is_duration)
        return true;
    if (columns->dated_time)
        return BSW_FAIL(report,
                        "the column '%s' holds dates, so say how long it takes for gamma to apply "
                        "once, as in <:time_unit=1d:>",
                        columns->name[BSW_ROLE_TIME].text);
    return steps->count == 0 ||
           BSW_FAIL(report,
                    "the column '%s' holds numbers, so <:time_unit:> must be a number too, such as "
                    "86400 for a day in seconds; if they are dates, pass <:time_format=:>",
                    columns->name[BSW_ROLE_TIME].text);
}

bool bsw_settle_steps(bsw_steps *steps, bsw_report *report) {
    bsw_parts *parts = steps->parts;
    bool is_first = !parts || !parts->begun;
    if (parts) {
        memcpy(parts->wrong_guess, steps->wrong_guess, sizeof parts->wrong_guess);
        parts->begun = true;
    }
    for (bsw_role role = 0; role < BSW_ROLE_COUNT; role++) {
        if (!bsw_has(&steps->columns, role)) continue;
        bsw_content content = bsw_role_content(role);
        if (steps->wrong_guess[role]) {
            bsw_note(report, "the column '%s' is not used, since its first cell is no %s",
                     steps->columns.name[role].text, content == BSW_FLAGS ? "flag" : "step number");
            bsw_drop_role(steps, role);
        } else if ((content == BSW_FLAGS && !settle_flags(steps, role, report)) ||
                   (content == BSW_IDS && !settle_ids(steps, role, report))) {
            return false;
        }
    }
    bool is_sure = steps->choices.names[BSW_ROLE_REWARD] || steps->choices.unordered || !is_first;
    return check_time_unit(steps, report) && (is_sure || refuse_episode_rows(steps, report));
}
