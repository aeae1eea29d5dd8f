/* Checks that a log's columns hold steps, and every number that an estimator will read. */
#include "order.h"

#include <math.h>

/* Episodes of one step are real only if the log says so: by its flags or by a constant step. */
static bool refuse_episode_rows(const bsw_steps *steps, bsw_report *report) {
    if (steps->count < 2 || steps->episode.count < steps->count) return true;
    bool all_end = true, one_step = true;
    for (size_t i = 0; i < steps->count; i++) {
        all_end &= (steps->flags[i] & (BSW_FLAGS_ENDING | BSW_FLAG_START)) != 0;
        one_step &= steps->step && steps->step[i] == steps->step[0] && steps->step[i] <= 1;
    }
    bool counts_rows = steps->step != NULL;
    for (size_t i = 1; counts_rows && i < steps->count; i++)
        counts_rows = steps->step[i] == steps->step[i - 1] + 1;
    if (one_step || (all_end && (!steps->step || counts_rows))) return true;
    return BSW_FAIL(report, "this looks like a row per episode (no episode id comes twice), and "
                            "returns need the reward of every step; if these are steps, name their "
                            "column with --reward");
}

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

static bool check_number(bsw_role role, const double *column, bsw_order *order, size_t position,
                         bsw_report *report) {
    uint32_t row = bsw_row_at(order, position);
    if (!column || isfinite(column[row])) return true;
    order->bad_row = row;
    order->bad_role = role;
    return BSW_FAIL(report, "is not a finite number, and this step needs one");
}

/* Cells that no estimator reads may be empty, such as the reward on a row that is no step. */
static bool check_numbers(const bsw_steps *steps, bsw_value_use use, bsw_order *order,
                          bsw_report *report) {
    if (bsw_all_finite(steps->rewards, steps->count) &&
        bsw_all_finite(steps->values, steps->count) &&
        bsw_all_finite(steps->next_values, steps->count))
        return true;
    for (size_t sequence = 0, i = 0; i < order->count; i++) {
        sequence += i == (size_t)order->offsets[sequence + 1];
        if (!order->mask[i]) continue;
        bool all = use == BSW_ALL_VALUES || use == BSW_VALUES_AFTER_STEPS;
        bool looks_ahead = all ? !order->terminated[i]
                               : bsw_is_cut_off(order, i, (size_t)order->offsets[sequence + 1]);
        if (!check_number(BSW_ROLE_REWARD, steps->rewards, order, i, report) ||
            (all && !check_number(BSW_ROLE_VALUE, steps->values, order, i, report)) ||
            (looks_ahead &&
             !check_number(BSW_ROLE_NEXT_VALUE, steps->next_values, order, i, report)))
            return false;
    }
    return true;
}

bool bsw_prepare_steps(const bsw_steps *steps, const bsw_choices *choices, bsw_order *order,
                       bsw_report *report) {
    *order = (bsw_order){.count = steps->count, .bad_row = SIZE_MAX, .bad_role = BSW_ROLE_COUNT};
    if (!choices->names[BSW_ROLE_REWARD] && !refuse_episode_rows(steps, report)) return false;
    if (choices->autoreset && !(steps->flag_columns & BSW_FLAGS_ENDING))
        return BSW_FAIL(report,
                        "--autoreset needs a column of end flags; name it with --terminated, "
                        "--truncated or --done");
    if (!bsw_order_steps(steps, choices->autoreset, order, report) ||
        !check_numbers(steps, choices->values, order, report))
        return false;
    if (!steps->is_list && !steps->flag_columns && !steps->episode.codes && !steps->env.codes &&
        order->episodes == 1)
        bsw_note(report, "no column marks episodes, so the log is one episode; --done, --start or "
                         "--episode names such a column");
    return true;
}
