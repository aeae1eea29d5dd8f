/* From settled steps to an order, with every number that an estimator will read checked. */
#include "rows.h"

#include <math.h>

bool bsw_all_finite(const double *column, size_t count) {
    /* Only an exponent of all ones carries into the sign bit. Unlike isfinite, this vectorises. */
    const uint64_t exponent = UINT64_C(0x7FF) << 52, one = UINT64_C(1) << 52;
    uint64_t carries = 0;
    for (size_t i = 0; column && i < count; i++) {
        uint64_t bits;
        memcpy(&bits, &column[i], sizeof bits);
        carries |= (bits & exponent) + one;
    }
    return carries >> 63 == 0;
}

static bool check_number(const bsw_steps *steps, bsw_role role, const double *column, uint32_t row,
                         bsw_report *report) {
    return !column || isfinite(column[row]) ||
           BSW_BLAME(report, steps, role, row, NULL,
                     "is not a finite number, and this step needs one");
}

/* Cells that no estimator reads may be empty, such as the reward on a row that is no step. */
static bool check_numbers(const bsw_steps *steps, const bsw_order *order, bsw_report *report) {
    bsw_value_use use = steps->choices.values;
    if (bsw_all_finite(steps->rewards, steps->count) &&
        bsw_all_finite(steps->values, steps->count) &&
        bsw_all_finite(steps->next_values, steps->count))
        return true;
    for (size_t sequence = 0, i = 0; i < order->count; i++) {
        sequence += i == (size_t)order->offsets[sequence + 1];
        if (!order->mask[i]) continue;
        uint32_t row = bsw_row_at(order, i);
        bool all = use == BSW_ALL_VALUES || use == BSW_VALUES_AFTER_STEPS;
        bool looks_ahead = all ? !order->terminated[i]
                               : bsw_is_cut_off(order, i, (size_t)order->offsets[sequence + 1]);
        if (!check_number(steps, BSW_ROLE_REWARD, steps->rewards, row, report) ||
            (all && !check_number(steps, BSW_ROLE_VALUE, steps->values, row, report)) ||
            (looks_ahead &&
             !check_number(steps, BSW_ROLE_NEXT_VALUE, steps->next_values, row, report)))
            return false;
    }
    return true;
}

static bool order_steps(const bsw_steps *steps, bsw_order *order, bsw_report *report) {
    order->mask = bsw_new_column(steps->count, 1);
    if (!order->mask) return BSW_OUT_OF_MEMORY(report);
    bsw_find_plain_rows(steps, order->mask);
    if (!bsw_is_in_order(steps, order->mask) && !bsw_sort_rows(steps, order, report)) return false;
    if (order->rows) memset(order->mask, false, steps->count);
    return bsw_mark_endings(steps, order, report);
}

bool bsw_prepare_steps(bsw_steps *steps, bsw_order *order, bsw_report *report) {
    *order = (bsw_order){.count = steps->count};
    if (!bsw_judge_doubtful_ids(steps, report)) return false;
    if (!steps->is_list) bsw_note_columns(&steps->columns, report);
    if (steps->choices.autoreset && !(steps->flag_columns & BSW_FLAGS_ENDING))
        return BSW_FAIL(report, "<:autoreset:> needs a column of end flags; name it with "
                                "<:terminated=:>, <:truncated=:> or <:done=:>");
    if (!order_steps(steps, order, report) || !check_numbers(steps, order, report) ||
        !bsw_find_discounts(steps, order, report))
        return false;
    if (!steps->is_list && !steps->flag_columns && !steps->episode.codes && !steps->env.codes &&
        order->episodes == 1)
        bsw_note(report, "no column marks episodes, so the log is one episode; <:done=:>, "
                         "<:start=:> or <:episode=:> names such a column");
    return true;
}
