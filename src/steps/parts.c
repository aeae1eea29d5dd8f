/* How a log may be shared out or cut, so that its parts give what the whole does. */
#include "rows.h"

#include <math.h>
#include <stdlib.h>

#define NO_ORDER "the rows are in no known order"

/* NULL if an episode's rows are enough. */
static const char *why_whole_envs(const bsw_columns *columns, const bsw_choices *choices) {
    if (choices->autoreset) return "an autoreset filler is known by the row before it";
    /* Whether an episode is terminated matters only if there is a value to follow it otherwise. */
    if (bsw_starts_terminate(columns) && bsw_has(columns, BSW_ROLE_NEXT_VALUE))
        return "only the next episode's start flag shows that one has terminated";
    return bsw_has(columns, BSW_ROLE_EPISODE) ? NULL : "no column names episodes";
}

static unsigned env_roles(const bsw_columns *columns, const bsw_choices *choices, bool doubtful) {
    unsigned roles = 0;
    for (bsw_role role = BSW_ROLE_ENV; role <= BSW_ROLE_AGENT; role++)
        if (bsw_has(columns, role) && bsw_is_doubtful_id(columns, role) == doubtful)
            roles |= 1U << role;
    bool apart = choices->files == BSW_FILES_APART && bsw_has(columns, BSW_ROLE_FILE);
    return roles | (unsigned)(apart && !doubtful) << BSW_ROLE_FILE;
}

bool bsw_find_keys(const bsw_columns *columns, const bsw_choices *choices, bsw_keys *keys,
                   bsw_report *report) {
    bool has_order = bsw_has(columns, BSW_ROLE_STEP) || bsw_has(columns, BSW_ROLE_TIME);
    *keys = (bsw_keys){env_roles(columns, choices, false), 0, why_whole_envs(columns, choices)};
    if (!keys->reason && has_order) keys->episodes = keys->envs | 1U << BSW_ROLE_EPISODE;
    if (!choices->unordered) return true;
    if (keys->reason && !keys->envs) {
        keys->envs = env_roles(columns, choices, true);
        const char *name =
            columns->name[keys->envs >> BSW_ROLE_ENV & 1 ? BSW_ROLE_ENV : BSW_ROLE_AGENT].text;
        if (!keys->envs)
            return BSW_FAIL(report,
                            NO_ORDER ", and %s, so each environment's rows must meet, but no "
                                     "column names environments; name one with %s<:env=:>",
                            keys->reason,
                            bsw_has(columns, BSW_ROLE_EPISODE) ? "" : "<:episode=:> or ");
        BSW_WARN(
            report, "doubtful_id", 0,
            "the column '%s' is taken for ids by its name alone; to confirm that, pass <:env=%s:>",
            name, name);
    }
    return has_order ||
           BSW_FAIL(report, NO_ORDER ", and no column numbers steps; name one with <:step=:>");
}

bsw_parts *bsw_new_parts(void) { return calloc(1, sizeof(bsw_parts)); }

void bsw_restart_cuts(bsw_parts *parts) {
    bsw_labels_free(&parts->cuts.episodes);
    parts->cuts = (struct bsw_cuts){0};
}

void bsw_parts_free(bsw_parts *parts) {
    if (parts) bsw_restart_cuts(parts);
    free(parts);
}

#define SCATTERED(report) BSW_FAIL_AS(report, "scattered", "rows that belong together lie apart")

/* Some columns of ids. */
typedef struct key {
    const bsw_ids *ids[4];
    int count;
} key;

static key key_of(bsw_steps *steps, unsigned roles) {
    key k = {0};
    for (bsw_role role = 0; role < BSW_ROLE_COUNT; role++)
        if (roles >> role & 1) k.ids[k.count++] = bsw_ids_of(steps, role);
    return k;
}

/* The first row from `row` on whose ids are not those of the row before, or `end`. */
static size_t next_change(const key *k, size_t row, size_t end) {
    if (k->count == 0) return end;
    for (; row < end; row++)
        for (int i = 0; i < k->count; i++)
            if (k->ids[i]->codes[row] != k->ids[i]->codes[row - 1]) return row;
    return end;
}

/* A collision only costs a fall back to a slower way. */
static uint64_t hash_at(const key *k, size_t row) {
    uint64_t hash = 0;
    for (int i = 0; i < k->count; i++)
        hash = bsw_mix_hash(
            hash, bsw_hash_label(bsw_label_name(&k->ids[i]->labels, k->ids[i]->codes[row])));
    return hash;
}

/* Good while no id comes back after another. Finds the start of the last run of an id. */
static bool cut_by_ids(bsw_steps *steps, unsigned roles, bool is_last, size_t *cut,
                       bsw_report *report) {
    bsw_labels *seen = &steps->parts->cuts.episodes;
    key k = key_of(steps, roles);
    for (size_t end; *cut < steps->count; *cut = end) {
        end = next_change(&k, *cut + 1, steps->count);
        if (end == steps->count && !is_last) break;
        uint64_t hash = hash_at(&k, *cut);
        uint32_t known = seen->count, code;
        if (!bsw_label_code(seen, (bsw_span){(const char *)&hash, sizeof hash}, &code))
            return BSW_OUT_OF_MEMORY(report);
        if (code < known) return SCATTERED(report);
    }
    return true;
}

/* The last row that starts an episode whatever follows, in one environment's rows in order. */
static size_t last_start(const bsw_steps *steps) {
    const uint8_t *flags = steps->flags;
    size_t start = 0;
    bool filler = false; /* the row before */
    for (uint32_t row = 1; row < steps->count; row++) {
        bool ended = flags[row - 1] & BSW_FLAGS_ENDING, starts = filler;
        if (steps->choices.autoreset)
            filler = ended && !filler && !(flags[row - 1] & BSW_FLAG_LAST);
        else
            starts = bsw_flags_part(steps, row - 1, row) || bsw_falls(steps, row - 1, row);
        if (starts && !(flags[row] & BSW_FLAG_LAST)) start = row;
    }
    return start;
}

/* Steps rise, or else start again, always from their lowest, as an episode does. The rows up to
 * `end` are done with, and the one at `end` is compared with the last of them. */
static bool is_in_order(const bsw_steps *steps, size_t end, bool is_last) {
    struct bsw_cuts *cuts = &steps->parts->cuts;
    const double *position = bsw_positions(steps);
    for (uint32_t row = 0; position && row < end + !is_last; row++) {
        if (position[row] < cuts->lowest) {
            if (cuts->restarts) return false;
            cuts->lowest = position[row];
            cuts->lowest_count = 0;
        }
        cuts->lowest_count += row < end && position[row] == cuts->lowest;
        if (row == 0 || !bsw_falls(steps, row - 1, row)) continue;
        if (!steps->step || position[row] != cuts->lowest) return false;
        cuts->restarts = true;
    }
    /* One fall, to a step not seen before, is two files in the wrong order. */
    return !is_last || !cuts->restarts || cuts->lowest_count > 1;
}

bool bsw_cut_steps(bsw_steps *steps, bool is_last, bsw_report *report) {
    struct bsw_cuts *cuts = &steps->parts->cuts;
    if (steps->count == 0 || (is_last && !cuts->begun)) return true;
    const bsw_columns *columns = &steps->columns;
    unsigned envs = env_roles(columns, &steps->choices, false);
    bool by_ids = bsw_has(columns, BSW_ROLE_EPISODE) && !steps->choices.autoreset;
    if (!cuts->begun) cuts->lowest = INFINITY;
    if (why_whole_envs(columns, &steps->choices)) {
        key k = key_of(steps, envs | env_roles(columns, &steps->choices, true));
        if (next_change(&k, 1, steps->count) < steps->count ||
            (cuts->begun && hash_at(&k, 0) != cuts->env))
            return SCATTERED(report);
        cuts->env = hash_at(&k, 0);
    }
    size_t cut = 0;
    if (by_ids && !cut_by_ids(steps, envs | 1U << BSW_ROLE_EPISODE, is_last, &cut, report))
        return false;
    if (!by_ids) {
        cut = is_last ? steps->count : last_start(steps);
        if (cut && !is_in_order(steps, cut, is_last)) return SCATTERED(report);
    }
    cuts->by_flags = !by_ids;
    cuts->begun |= cut > 0;
    steps->start_follows = cut > 0 && !is_last && (steps->flags[cut] & BSW_FLAG_START) &&
                           bsw_same_env(steps, (uint32_t)cut - 1, (uint32_t)cut);
    steps->count = cut;
    return true;
}
