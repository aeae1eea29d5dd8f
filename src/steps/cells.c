/* What a single cell means in its role. */
#include "rows.h"

#include "text/cells.h"

#include <math.h>

/* A cell of any type. */
typedef struct cell {
    bsw_span text; /* NULL unless it is text */
    double number; /* NaN if it is empty, and infinite for an object */
} cell;

static inline cell cell_at(const bsw_cells *cells, size_t i) {
    if (cells->valid && !cells->valid[i]) return (cell){.number = NAN};
    switch (cells->type) {
    case BSW_BOOLEANS: return (cell){.number = ((const uint8_t *)cells->values)[i]};
    case BSW_INTEGERS: return (cell){.number = (double)((const int64_t *)cells->values)[i]};
    case BSW_FLOATS: return (cell){.number = ((const double *)cells->values)[i]};
    case BSW_TEXTS: return (cell){.text = bsw_trim(bsw_text_at(cells, i))};
    default: return (cell){.number = INFINITY};
    }
}

/* A start of 3 is a position and a frame of a.png is a picture, whatever their names suggest. */
static bool is_wrong_guess(bsw_steps *steps, bsw_role role, size_t row) {
    bool is_first = row == 0 && !steps->choices.unordered && !(steps->parts && steps->parts->begun);
    return steps->wrong_guess[role] = is_first && steps->columns.guessed[role];
}

static bool refuse(const bsw_steps *steps, bsw_role role, size_t row, const char *code,
                   const char *what, bsw_report *report) {
    return BSW_BLAME(report, steps, role, row, code,
                     "is %s; to ignore this column, pass <:%s=none:>", what, bsw_role_option(role));
}

/* ---- Numbers */

static bool take_number(bsw_steps *steps, bsw_role role, size_t row, cell c, double *number,
                        bsw_report *report) {
    *number = c.number;
    const char *problem = c.text.data ? bsw_dialect_number(steps->dialect, c.text, number) : NULL;
    bool flag;
    if (problem && role == BSW_ROLE_DISCOUNT && bsw_read_flag(c.text, &flag) == BSW_READ) {
        *number = flag;
        return true;
    }
    if (problem && bsw_starts_with(c.text, "["))
        problem = "is a list, as in a file with a row per episode; a row per step is needed";
    return !problem || BSW_BLAME(report, steps, role, row, NULL, "%s", problem);
}

static bool may_be_date(bsw_span text) {
    for (size_t i = 0; i < text.size; i++)
        if (bsw_is_digit(text.data[i])) return true;
    return false;
}

static bool take_position(bsw_steps *steps, bsw_role role, size_t row, cell c, double *position,
                          bsw_report *report) {
    *position = c.number;
    bool is_number = !isinf(c.number);
    if (c.text.data && role == BSW_ROLE_TIME && bsw_is_number(c.text)) {
        if (!take_number(steps, role, row, c, position, report)) return false;
    } else if (c.text.data) {
        /* Only the order of steps matters, so they neither follow nor settle the decimal mark. */
        char decimal = steps->dialect->decimal == ',' ? ',' : '.';
        bsw_reading reading = bsw_read_number(c.text, &decimal, position);
        if (reading == BSW_OTHER_MARK) reading = bsw_read_number(c.text, &(char){0}, position);
        is_number = reading != BSW_UNREADABLE;
    }
    if (isfinite(*position) || (!is_number && is_wrong_guess(steps, role, row))) return true;
    bool dates = row == 0 && !is_number && may_be_date(c.text);
    return refuse(steps, role, row, dates ? "dates" : NULL,
                  role == BSW_ROLE_STEP ? "not a step number" : "not a time", report);
}

static bool feed_numbers(bsw_steps *steps, bsw_role role, size_t first, const bsw_cells *cells,
                         bsw_report *report) {
    double *to = *bsw_numbers_of(steps, role) + first;
    bool is_position = bsw_role_content(role) == BSW_POSITIONS;
    if (cells->type == BSW_INTEGERS && !cells->valid) {
        for (size_t i = 0; i < cells->count; i++)
            to[i] = (double)((const int64_t *)cells->values)[i];
        return true;
    }
    if (cells->type == BSW_FLOATS && !cells->valid) {
        memcpy(to, cells->values, cells->count * sizeof *to);
        if (!is_position || bsw_all_finite(to, cells->count)) return true;
    }
    for (size_t i = 0; i < cells->count && !steps->wrong_guess[role]; i++) {
        cell c = cell_at(cells, i);
        if (cells->type == BSW_OBJECTS && isinf(c.number) && !is_position)
            return BSW_BLAME(report, steps, role, first + i, NULL, "is not a number");
        if (!(is_position ? take_position : take_number)(steps, role, first + i, c, &to[i], report))
            return false;
    }
    return true;
}

/* ---- Flags */

/* 0, 1, NaN if it is empty, and anything else for no flag. */
static double flag_of(cell c) {
    if (!c.text.data) return c.number;
    bool flag;
    bsw_reading reading = bsw_read_flag(c.text, &flag);
    return reading == BSW_READ ? flag : reading == BSW_MISSING ? NAN : -1;
}

static double number_of(cell c) {
    if (c.text.data) bsw_read_number(c.text, &(char){0}, &c.number);
    return c.number;
}

/* dm_env and TF-Agents number first, mid and last steps from 0. */
static double step_type_of(cell c) {
    static const char *const words[] = {"first", "mid", "last"};
    if (!c.text.data) return c.number;
    if (bsw_starts_with(c.text, "StepType.")) c.text = bsw_after(c.text, strlen("StepType."));
    for (int type = 0; type < 3; type++)
        if (bsw_same_in_any_case(c.text, bsw_span_of(words[type]))) return type;
    return number_of(c);
}

static bool take_flag(bsw_steps *steps, bsw_role role, size_t row, cell c, bsw_report *report) {
    double flag = flag_of(c);
    if (steps->columns.step_type[role]) {
        double type = step_type_of(c);
        flag = type == 0 || type == 1 || type == 2 ? type == (role == BSW_ROLE_START ? 0 : 2) : -1;
    }
    if (isnan(flag)) {
        if (!steps->first_empty[role]) steps->first_empty[role] = row + 1;
        return true;
    }
    if (flag != 0 && flag != 1)
        return is_wrong_guess(steps, role, row) ||
               refuse(steps, role, row, NULL,
                      "not a flag, such as 0 or 1, true or false, yes or no", report);
    steps->says_false[role] |= flag == 0;
    steps->flags[row] |= (uint8_t)(((flag == 1) != steps->columns.negated[role]) << role);
    return true;
}

static void take_hint(bsw_steps *steps, bsw_role role, size_t row, cell c) {
    bool is_set = role == BSW_ROLE_UNUSED_STEP_TYPE
                      ? step_type_of(c) == 0
                      : flag_of(c) == 0 || (number_of(c) >= 0 && number_of(c) < 1);
    steps->flags[row] |=
        (uint8_t)(role == BSW_ROLE_UNUSED_MASK ? is_set * BSW_HINT_MASKED : is_set << role);
}

static void take_booleans(bsw_steps *steps, bsw_role role, uint8_t *restrict flags,
                          const uint8_t *restrict values, size_t count) {
    const uint8_t bit = (uint8_t)(1 << role), if_false = steps->columns.negated[role] ? bit : 0;
    for (size_t i = 0; i < count; i++)
        flags[i] |= (uint8_t)((values[i] ? bit : 0) ^ if_false);
    steps->says_false[role] |= memchr(values, 0, count) != NULL;
}

/* Whether a block is all 0 and 1, as most are. If so, `values` has them. */
static bool as_booleans(const bsw_cells *cells, size_t start, size_t count, uint8_t *values) {
    if (cells->valid || (cells->type != BSW_INTEGERS && cells->type != BSW_FLOATS)) return false;
    const uint64_t one = cells->type == BSW_INTEGERS ? 1 : UINT64_C(0x3FF) << 52;
    const unsigned low_bit = cells->type == BSW_INTEGERS ? 0 : 52;
    uint64_t others = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t bits;
        memcpy(&bits, (const char *)cells->values + (start + i) * sizeof bits, sizeof bits);
        uint64_t value = bits >> low_bit & 1;
        others |= bits ^ (one & (0 - value));
        values[i] = (uint8_t)value;
    }
    return others == 0;
}

static bool feed_flags(bsw_steps *steps, bsw_role role, size_t first, const bsw_cells *cells,
                       bsw_report *report) {
    enum { BLOCK = 1024 };
    bool plain = !steps->columns.step_type[role];
    for (size_t start = 0; start < cells->count; start += BLOCK) {
        size_t count = cells->count - start < BLOCK ? cells->count - start : BLOCK;
        uint8_t *flags = steps->flags + first + start, values[BLOCK];
        if (steps->wrong_guess[role]) break;
        if (plain && cells->type == BSW_BOOLEANS && !cells->valid)
            take_booleans(steps, role, flags, (const uint8_t *)cells->values + start, count);
        else if (plain && as_booleans(cells, start, count, values))
            take_booleans(steps, role, flags, values, count);
        else
            for (size_t i = start; i < start + count && !steps->wrong_guess[role]; i++)
                if (!take_flag(steps, role, first + i, cell_at(cells, i), report)) return false;
    }
    return true;
}

/* ---- Ids */

/* 7, 7.0 and 7,0 are one id. Text stays text, so that long ids keep every digit. */
static bsw_span without_zero_fraction(bsw_span id) {
    if (!bsw_ends_with(id, ".0") && !bsw_ends_with(id, ",0")) return id;
    size_t whole = bsw_starts_with(id, "-"), sign = whole;
    while (bsw_is_digit(id.data[whole]))
        whole++;
    return whole > sign && id.size == whole + 2 ? (bsw_span){id.data, whole} : id;
}

/* The bytes that stand for an id, and none for an empty cell. They may lie in `room`. */
static bsw_span label_at(const bsw_cells *cells, size_t i, char room[sizeof(int64_t) + 1]) {
    if (cells->valid && !cells->valid[i]) return bsw_span_of("");
    if (cells->type == BSW_TEXTS) return without_zero_fraction(bsw_text_at(cells, i));
    if (cells->type == BSW_INTEGERS)
        return (bsw_span){(const char *)cells->values + i * sizeof(int64_t), sizeof(int64_t)};
    double number = cell_at(cells, i).number;
    if (isnan(number) || cells->type == BSW_OBJECTS) return bsw_span_of("");
    int64_t whole = fabs(number) < 0x1p63 ? (int64_t)number : 0;
    bool is_whole = (double)whole == number;
    memcpy(room, is_whole ? (const void *)&whole : &number, sizeof whole);
    room[sizeof whole] = '.';
    return (bsw_span){room, sizeof whole + !is_whole};
}

/* The end of the run of cells that are plainly the same as the one at `i`. */
static size_t end_of_run(const bsw_cells *cells, size_t i) {
    size_t end = i + 1;
    if (cells->valid) return end;
    if (cells->indices)
        while (end < cells->count && cells->indices[end] == cells->indices[i])
            end++;
    else if (cells->type == BSW_INTEGERS)
        for (const int64_t *ids = cells->values; end < cells->count && ids[end] == ids[i];)
            end++;
    else if (cells->type == BSW_TEXTS)
        for (bsw_span id = bsw_text_at(cells, i);
             end < cells->count && bsw_same(bsw_text_at(cells, end), id);)
            end++;
    return end;
}

static bool feed_ids(bsw_steps *steps, bsw_role role, size_t first, const bsw_cells *cells,
                     bsw_report *report) {
    bsw_ids *ids = bsw_ids_of(steps, role);
    ids->is_text |= cells->type == BSW_TEXTS;
    for (size_t i = 0; i < cells->count;) {
        if (cells->type == BSW_OBJECTS && (!cells->valid || cells->valid[i]))
            return refuse(steps, role, first + i, NULL, "no id", report);
        char room[sizeof(int64_t) + 1];
        uint32_t code, *codes = ids->codes + first;
        if (!bsw_label_code(&ids->labels, label_at(cells, i, room), &code))
            return BSW_OUT_OF_MEMORY(report);
        for (size_t end = end_of_run(cells, i); i < end; i++)
            codes[i] = code;
    }
    return true;
}

void bsw_hash_ids(const bsw_cells *cells, uint64_t *hashes) {
    for (size_t i = 0; i < cells->count;) {
        char room[sizeof(int64_t) + 1];
        uint64_t hash = bsw_hash_label(label_at(cells, i, room));
        for (size_t end = end_of_run(cells, i); i < end; i++)
            hashes[i] = bsw_mix_hash(hashes[i], hash);
    }
}

/* ---- Any role */

bool bsw_feed_cells(bsw_steps *steps, bsw_role role, size_t first_row, const bsw_cells *cells,
                    bsw_report *report) {
    if (steps->wrong_guess[role] || cells->count == 0) return true;
    switch (bsw_role_content(role)) {
    case BSW_NUMBERS:
    case BSW_POSITIONS: return feed_numbers(steps, role, first_row, cells, report);
    case BSW_FLAGS: return feed_flags(steps, role, first_row, cells, report);
    case BSW_IDS: return feed_ids(steps, role, first_row, cells, report);
    case BSW_HINTS:
        for (size_t i = 0; i < cells->count; i++)
            take_hint(steps, role, first_row + i, cell_at(cells, i));
        return true;
    default: return true;
    }
}

bool bsw_feed_text(bsw_steps *steps, bsw_role role, size_t row, bsw_span text, bsw_report *report) {
    if (steps->wrong_guess[role]) return true;
    cell c = {.text = text};
    switch (bsw_role_content(role)) {
    case BSW_NUMBERS:
        return take_number(steps, role, row, c, *bsw_numbers_of(steps, role) + row, report);
    case BSW_POSITIONS:
        return take_position(steps, role, row, c, *bsw_numbers_of(steps, role) + row, report);
    case BSW_FLAGS: return take_flag(steps, role, row, c, report);
    case BSW_HINTS: take_hint(steps, role, row, c); return true;
    case BSW_IDS: break;
    default: return true;
    }
    bsw_ids *ids = bsw_ids_of(steps, role);
    ids->is_text = true;
    return bsw_label_code(&ids->labels, without_zero_fraction(text), &ids->codes[row]) ||
           BSW_OUT_OF_MEMORY(report);
}
