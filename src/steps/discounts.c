/* The discount of each step, where time or a column makes it vary. */
#include "rows.h"

#include "text/cells.h"

#include <math.h>

bool bsw_read_time_unit(const char *text, bsw_time_unit *unit, bsw_report *report) {
    static const struct {
        const char *name;
        double microseconds;
    } units[] = {{"us", 1},   {"ms", 1e3},  {"s", 1e6},   {"min", 6e7},  {"m", 6e7},
                 {"h", 36e8}, {"d", 864e8}, {"D", 864e8}, {"w", 6048e8}, {"", 0}};
    bsw_span number = bsw_trim(bsw_span_of(text));
    size_t i = 0;
    while (!bsw_ends_with(number, units[i].name))
        i++;
    number.size -= strlen(units[i].name);
    bsw_read_number(bsw_trim(number), &(char){0}, &unit->size);
    if (isnan(unit->size) && !bsw_contains(number, ','))
        bsw_read_number(bsw_trim(number), &(char){'.'}, &unit->size);
    unit->is_duration = units[i].microseconds > 0;
    if (unit->is_duration) unit->size *= units[i].microseconds;
    return (unit->size > 0 && isfinite(unit->size)) ||
           BSW_FAIL(report,
                    "<:time_unit:> must be a number above 0, or a duration such as 30s, 5m, 12h or "
                    "1d, not '%s'",
                    bsw_show(bsw_span_of(text)).text);
}

bool bsw_find_discounts(const bsw_steps *steps, bsw_order *order, bsw_report *report) {
    if (!steps->time && !steps->discount) return true;
    order->discounts = bsw_new_column(order->count, sizeof *order->discounts);
    if (!order->discounts) return BSW_OUT_OF_MEMORY(report);
    const double gamma = steps->choices.gamma, size = steps->choices.time_unit.size;
    double wait = 0, after_wait = 1; /* most waits are like the one before */
    bool looks_past_cuts = steps->next_values || steps->values || steps->choices.states;
    for (size_t sequence = 0, i = 0; i < order->count; i++) {
        sequence += i == (size_t)order->offsets[sequence + 1];
        bool is_cut = bsw_is_cut_off(order, i, (size_t)order->offsets[sequence + 1]);
        bool goes_on = order->mask[i] && !order->terminated[i] && !is_cut;
        uint32_t row = bsw_row_at(order, i);
        order->discounts[i] = gamma;
        if (goes_on && steps->time) {
            uint32_t next = bsw_row_at(order, i + 1);
            double its_wait = steps->time[next] - steps->time[row];
            if (its_wait < 0)
                return BSW_BLAME(report, steps, BSW_ROLE_TIME, next, NULL,
                                 "is earlier than the time of the step before");
            if (its_wait != wait) after_wait = pow(gamma, (wait = its_wait) / (size ? size : 1));
            order->discounts[i] = after_wait;
        }
        if (!steps->discount || !order->mask[i]) continue;
        double discount = steps->discount[row];
        if (isnan(discount) && !goes_on && !(is_cut && looks_past_cuts)) continue;
        if (!(discount >= 0 && discount <= 1))
            return BSW_BLAME(report, steps, BSW_ROLE_DISCOUNT, row, NULL,
                             "is not a discount from 0 to 1");
        order->discounts[i] *= discount;
    }
    return true;
}
