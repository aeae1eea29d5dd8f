/* A column called agent may hold an agent's position, and one called worker whoever took that step.
 * The steps show it: without the column, each episode's count runs on unbroken. */
#include "rows.h"

#include <stdlib.h>

bool bsw_is_doubtful_id(const bsw_columns *columns, bsw_role role) {
    /* An overall step runs on across workers too, so it takes episode ids to doubt those. */
    return bsw_has(columns, role) && columns->guessed[role] && bsw_has(columns, BSW_ROLE_STEP) &&
           (role == BSW_ROLE_AGENT || (role == BSW_ROLE_ENV && bsw_has(columns, BSW_ROLE_EPISODE)));
}

typedef struct evidence {
    size_t links, changes; /* from a step to the next; those where the label changes */
    size_t period;         /* after which labels come again, if that is always the same */
    bool broken, uneven;
    uint32_t first_change;
} evidence;

/* `latest` is by label: a position plus 1. */
static evidence look(const bsw_steps *without, const bsw_order *order, const uint32_t *codes,
                     uint32_t *latest) {
    evidence e = {0};
    for (size_t start = 0, i = 0; i < without->count && !e.broken; i++) {
        uint32_t row = bsw_row_at(order, i), before = bsw_row_at(order, i ? i - 1 : 0);
        if (!bsw_same_env(without, before, row) || !bsw_same_id(&without->episode, before, row) ||
            bsw_flags_part(without, before, row) || bsw_falls(without, before, row)) {
            start = i;
        } else {
            e.links++;
            e.broken = without->step[row] - without->step[before] != 1;
            if (codes[row] != codes[before] && e.changes++ == 0) e.first_change = row;
        }
        if (latest[codes[row]] > start) {
            size_t period = i + 1 - latest[codes[row]];
            e.uneven |= e.period && period != e.period;
            e.period = period;
        }
        latest[codes[row]] = (uint32_t)i + 1;
    }
    return e;
}

static bool judge(bsw_steps *steps, bsw_role role, bsw_report *report) {
    const bsw_ids *ids = bsw_ids_of(steps, role);
    if (ids->labels.count < 2) return true;
    bsw_steps without = *steps;
    *bsw_ids_of(&without, role) = (bsw_ids){0};
    without.parts = NULL;
    bsw_order order = {0};
    bsw_report trial = {0};
    uint32_t *latest = calloc(ids->labels.count, sizeof *latest);
    bool sorted = latest && bsw_sort_rows(&without, &order, &trial);
    evidence e = sorted ? look(&without, &order, ids->codes, latest) : (evidence){.broken = true};
    bool has_memory = latest && !bsw_failed_as(&trial, "no_memory");
    free(latest);
    bsw_order_free(&order);
    if (!has_memory) return BSW_OUT_OF_MEMORY(report);
    if (e.broken || e.changes == 0) return true;
    if (steps->parts) return BSW_NEEDS_WHOLE(report);

    /* Players take turns. */
    bool is_id = 2 * e.changes <= e.links || (e.period > 1 && !e.uneven);
    bsw_role other = role == BSW_ROLE_AGENT ? BSW_ROLE_ENV : BSW_ROLE_AGENT;
    bool has_other = bsw_has(&steps->columns, other);
    const char *name = steps->columns.name[role].text, *others = steps->columns.name[other].text;
    BSW_WARN(report, "doubtful_id", e.first_change + 1,
             "the steps count on where the column '%s' changes. It %s. If it tells agents or "
             "environments apart, pass <:env=%s%s%s:>; if not, <:env=%s:>",
             name, is_id ? "is still taken for ids" : "is therefore not used",
             has_other ? others : "", has_other ? "," : "", name, has_other ? others : "none");
    if (!is_id) bsw_drop_role(steps, role);
    return true;
}

bool bsw_judge_doubtful_ids(bsw_steps *steps, bsw_report *report) {
    for (bsw_role role = BSW_ROLE_AGENT; role >= BSW_ROLE_ENV; role--)
        if (bsw_is_doubtful_id(&steps->columns, role) && !judge(steps, role, report)) return false;
    return true;
}
