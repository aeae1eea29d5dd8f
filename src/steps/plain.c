/* Most logs are in episode order already. This sees that from the few rows where anything happens.
 */
#include "rows.h"

static void keep_same_ids(const uint32_t *codes, size_t count, uint8_t *restrict plain) {
    for (size_t i = 1; codes && i < count; i++)
        plain[i] &= codes[i] == codes[i - 1];
}

static void keep_unit_steps(const double *step, size_t count, uint8_t *restrict plain) {
    for (size_t i = 1; step && i < count; i++)
        plain[i] &= step[i] - step[i - 1] == 1;
}

static void keep_later_times(const double *time, size_t count, uint8_t *restrict plain) {
    for (size_t i = 1; time && i < count; i++)
        plain[i] &= time[i] >= time[i - 1];
}

void bsw_find_plain_rows(const bsw_steps *steps, uint8_t *restrict plain) {
    const uint8_t *flags = steps->flags;
    size_t count = steps->count;
    plain[0] = plain[count] = false;
    for (size_t i = 1; i < count; i++)
        plain[i] = (flags[i] | flags[i - 1]) == 0;
    keep_same_ids(steps->episode.codes, count, plain);
    keep_same_ids(steps->env.codes, count, plain);
    keep_same_ids(steps->agent.codes, count, plain);
    keep_same_ids(steps->file.codes, count, plain);
    keep_same_ids(steps->origin.codes, count, plain);
    keep_unit_steps(steps->step, count, plain);
    if (!steps->step) keep_later_times(steps->time, count, plain);
}

static uint32_t code_at(const bsw_ids *ids, uint32_t row) {
    return ids->codes ? ids->codes[row] : 0;
}

static bool is_earlier_env(const bsw_steps *steps, uint32_t row, uint32_t other) {
    const bsw_ids *ids = !bsw_same_id(&steps->file, row, other)  ? &steps->file
                         : !bsw_same_id(&steps->env, row, other) ? &steps->env
                                                                 : &steps->agent;
    return code_at(ids, row) < code_at(ids, other);
}

/* Ids are numbered as they first appear, so one that comes back shows as a fall. */
bool bsw_is_in_order(const bsw_steps *steps, const uint8_t *plain) {
    if (steps->choices.unordered) return false;
    bool autoreset = steps->choices.autoreset;
    const double *step = steps->step;
    uint32_t first = 0; /* of the rows whose steps are compared */
    for (size_t i = 1;
         i < steps->count && (i = bsw_skip_plain(plain, i, steps->count)) < steps->count; i++) {
        uint32_t row = (uint32_t)i, before = row - 1;
        bool same_env = bsw_same_env(steps, before, row);
        if (same_env ? code_at(&steps->episode, row) < code_at(&steps->episode, before)
                     : is_earlier_env(steps, row, before))
            return false;
        if (!same_env || (!autoreset && !bsw_same_id(&steps->episode, before, row))) {
            first = row;
        } else if (bsw_falls(steps, before, row)) {
            bool restarts = step && step[row] == step[first] && bsw_flags_part(steps, before, row);
            if (autoreset || !restarts) return false;
        }
    }
    return true;
}
