/* Readies a log's states and actions for learning. */
#include "log.h"

#include <stdlib.h>

static bool reorder(const bsw_order *order, uint32_t **column) {
    if (!*column || !order->rows) return true;
    uint32_t *sorted = calloc(order->count + 1, sizeof *sorted);
    if (!sorted) return false;
    for (size_t i = 0; i < order->count; i++)
        sorted[i] = (*column)[order->rows[i]];
    free(*column);
    *column = sorted;
    return true;
}

static bool is_empty(const bsw_labels *labels, uint32_t code) {
    return bsw_label_name(labels, code).size == 0;
}

static bool check_label(const bsw_log *log, bsw_role role, const uint32_t *column, size_t position,
                        bsw_report *report) {
    const bsw_labels *labels = role == BSW_ROLE_ACTION ? &log->actions : &log->states;
    if (!column || !is_empty(labels, column[position])) return true;
    bsw_say(report,
            BSW_ABOUT(BSW_ERROR, .row = bsw_row_at(&log->order, position) + 1,
                      .column = log->steps.columns.index[role] + 1),
            "is empty, and this step needs a label");
    return false;
}

/* Inside an episode the next state comes twice. Where the two differ, as 1 and 1.0 do, the steps
 * would lead nowhere. */
static void warn_of_broken_chains(const bsw_log *log, bsw_report *report) {
    const bsw_order *order = &log->order;
    const bsw_visits *visits = &log->visits;
    size_t count = 0, first = 0;
    for (size_t sequence = 0; sequence < order->sequences; sequence++)
        for (size_t i = (size_t)order->offsets[sequence];
             i + 1 < (size_t)order->offsets[sequence + 1]; i++) {
            if (!order->mask[i] || !order->mask[i + 1] || order->terminated[i] ||
                order->truncated[i] || visits->next_states[i] == visits->states[i + 1])
                continue;
            if (count++ == 0) first = i;
        }
    if (count)
        BSW_WARN(report, "broken_chain", 0,
                 "in %zu step%s the next state is not the state of the step after, such as "
                 "'%s' before '%s'; labels are compared as text",
                 count, bsw_plural(count),
                 bsw_show(bsw_label_name(&log->states, visits->next_states[first])).text,
                 bsw_show(bsw_label_name(&log->states, visits->states[first + 1])).text);
}

/* A row that is no step holds the last state of the episode before it. If every cut is followed by
 * one, the log shows every next state. */
static bool find_next_states(bsw_log *log) {
    const bsw_order *order = &log->order;
    bsw_visits *visits = &log->visits;
    size_t shown = 0;
    for (size_t i = 0; i + 1 < order->count; i++)
        shown += order->truncated[i] && !order->mask[i + 1] &&
                 !is_empty(&log->states, visits->states[i + 1]);
    if (shown == 0 || shown < order->cut_off) return true;
    visits->next_states = calloc(order->count, sizeof *visits->next_states);
    if (!visits->next_states) return false;
    memcpy(visits->next_states, visits->states + 1, (order->count - 1) * sizeof *visits->states);
    return true;
}

bool bsw_order_visits(bsw_log *log, bsw_report *report) {
    const bsw_order *order = &log->order;
    bsw_visits *visits = &log->visits;
    if (!reorder(order, &visits->states) || !reorder(order, &visits->actions) ||
        !reorder(order, &visits->next_states))
        return BSW_OUT_OF_MEMORY(report);
    for (size_t i = 0; i < order->count; i++)
        if (order->mask[i] &&
            (!check_label(log, BSW_ROLE_STATE, visits->states, i, report) ||
             !check_label(log, BSW_ROLE_ACTION, visits->actions, i, report) ||
             (!order->terminated[i] &&
              !check_label(log, BSW_ROLE_NEXT_STATE, visits->next_states, i, report))))
            return false;
    if (!visits->next_states) return find_next_states(log) || BSW_OUT_OF_MEMORY(report);
    warn_of_broken_chains(log, report);
    return true;
}
