/* Gives each role its column, from the names alone. */
#include "names.h"

typedef struct finder {
    const bsw_span *names;
    size_t count;
    const bsw_choices *choices;
    bsw_columns *columns;
    bsw_report *report;
    bool settled[BSW_ROLE_COUNT]; /* by the user */
    bsw_fit fit[BSW_ROLE_COUNT];
    size_t rival[BSW_ROLE_COUNT]; /* a second column that fits as well */
    size_t next[BSW_ROLE_COUNT];  /* a column such as next.done */
    size_t total, length;         /* columns that speak of whole episodes */
} finder;

static const struct {
    const char *name;
    bsw_content content;
} roles[BSW_ROLE_COUNT] = {
    [BSW_ROLE_REWARD] = {"reward", BSW_NUMBERS},
    [BSW_ROLE_TERMINATED] = {"terminated", BSW_FLAGS},
    [BSW_ROLE_TRUNCATED] = {"truncated", BSW_FLAGS},
    [BSW_ROLE_DONE] = {"done", BSW_FLAGS},
    [BSW_ROLE_START] = {"start", BSW_FLAGS},
    [BSW_ROLE_LAST] = {"last", BSW_FLAGS},
    [BSW_ROLE_UNUSED_DISCOUNT] = {"unused_discount", BSW_HINTS},
    [BSW_ROLE_UNUSED_STEP_TYPE] = {"unused_step_type", BSW_HINTS},
    [BSW_ROLE_UNUSED_MASK] = {"unused_mask", BSW_HINTS},
    [BSW_ROLE_EPISODE] = {"episode", BSW_IDS},
    [BSW_ROLE_ENV] = {"env", BSW_IDS},
    [BSW_ROLE_AGENT] = {"agent", BSW_IDS},
    [BSW_ROLE_STEP] = {"step", BSW_POSITIONS},
    [BSW_ROLE_VALUE] = {"value", BSW_NUMBERS},
    [BSW_ROLE_NEXT_VALUE] = {"next_value", BSW_NUMBERS},
    [BSW_ROLE_STATE] = {"state", BSW_CALLERS_OWN},
    [BSW_ROLE_ACTION] = {"action", BSW_CALLERS_OWN},
    [BSW_ROLE_NEXT_STATE] = {"next_state", BSW_CALLERS_OWN},
    [BSW_ROLE_AUDITED] = {"column", BSW_CALLERS_OWN},
    [BSW_ROLE_TIME] = {"time", BSW_POSITIONS},
    [BSW_ROLE_DISCOUNT] = {"discount", BSW_NUMBERS},
    [BSW_ROLE_FILE] = {"file", BSW_IDS},
};

bsw_content bsw_role_content(bsw_role role) { return roles[role].content; }
const char *bsw_role_name(bsw_role role) { return roles[role].name; }

const char *bsw_role_option(bsw_role role) {
    return bsw_role_name(role == BSW_ROLE_AGENT  ? BSW_ROLE_ENV
                         : role == BSW_ROLE_LAST ? BSW_ROLE_DONE
                                                 : role);
}

static bool is_named(bsw_span name, const bsw_choices *choices) {
    for (bsw_role role = 0; role < BSW_ROLE_COUNT; role++) {
        const char *named = choices->names[role];
        const char *comma = named && role == BSW_ROLE_ENV ? strchr(named, ',') : NULL;
        if (named && strcmp(named, "none") != 0 && bsw_same_in_any_case(name, bsw_span_of(named)))
            return true;
        if (comma && (bsw_same_in_any_case(name, bsw_between(named, comma)) ||
                      bsw_same_in_any_case(name, bsw_span_of(comma + 1))))
            return true;
    }
    return false;
}

int bsw_weigh_log_name(bsw_span name, const void *context) {
    if (name.size > 0 && !bsw_is_digit(name.data[0]) && is_named(name, context))
        return BSW_KEY_NAME;
    bsw_meaning meaning = bsw_name_meaning(name);
    if (meaning.fit == BSW_NO_FIT || meaning.role >= BSW_ROLE_STATE ||
        bsw_role_content(meaning.role) == BSW_HINTS)
        return meaning.episode_total ? BSW_OTHER_NAME : 0;
    return meaning.role == BSW_ROLE_REWARD ? BSW_KEY_NAME : BSW_OTHER_NAME;
}

bool bsw_may_have_role(bsw_span name, const bsw_choices *choices) {
    bsw_meaning meaning = bsw_name_meaning(name);
    bool is_label = meaning.role >= BSW_ROLE_STATE;
    return (meaning.fit != BSW_NO_FIT && (!is_label || choices->states)) ||
           is_named(name, choices) || bsw_same(name, bsw_span_of("0")) ||
           bsw_same(name, bsw_span_of("none"));
}

static bool fail_listing_columns(const finder *f, const char *code, const char *problem) {
    enum { SHOWN = 20 };
    char list[BSW_REPORT_SIZE] = "";
    for (size_t i = 0; i < f->count && i < SHOWN; i++)
        if (i != f->columns->index[BSW_ROLE_FILE])
            bsw_append(list, sizeof list, "%s'%s'", i ? ", " : "", bsw_show(f->names[i]).text);
    if (f->count > SHOWN) bsw_append(list, sizeof list, " and %zu more", f->count - SHOWN);
    return BSW_FAIL_AS(f->report, code, "%s. The columns are %s", problem, list);
}

/* Returns how many columns have the name: as spelled if any do, else in any case. */
static size_t find_named(const finder *f, bsw_span name, size_t *index) {
    size_t found = 0;
    for (int exact = 1; exact >= 0 && found == 0; exact--)
        for (size_t i = 0; i < f->count; i++)
            if (exact ? bsw_same(f->names[i], name) : bsw_same_in_any_case(f->names[i], name)) {
                *index = i;
                found++;
            }
    return found;
}

static bool take_named(finder *f, bsw_role role, bsw_span name) {
    size_t *index = &f->columns->index[role], found = find_named(f, name, index);
    if (found == 1 && bsw_role_content(role) == BSW_FLAGS) {
        f->columns->negated[role] = bsw_name_meaning(name).negated;
        f->columns->step_type[role] = bsw_name_is_among(name, " step_type next_step_type ") ||
                                      bsw_name_meaning(name).role == BSW_ROLE_UNUSED_STEP_TYPE;
    }
    if (found == 1 || (found == 0 && bsw_same(name, bsw_span_of("none")))) return true;
    const char *comma = memchr(name.data, ',', name.size);
    if (found == 0 && role == BSW_ROLE_ENV && comma)
        return take_named(f, BSW_ROLE_AGENT, bsw_between(comma + 1, name.data + name.size)) &&
               take_named(f, role, bsw_between(name.data, comma));
    char problem[256] = "";
    bsw_append(problem, sizeof problem, "<:%s:>: %s is named '%s'", bsw_role_option(role),
               found ? "more than one column" : "no column", bsw_show(name).text);
    return fail_listing_columns(f, role == BSW_ROLE_REWARD ? "no_reward" : NULL, problem);
}

static bool is_taken(const finder *f, size_t column) {
    for (bsw_role role = 0; role < BSW_ROLE_COUNT; role++)
        if (f->settled[role] && f->columns->index[role] == column) return true;
    return false;
}

static void recognise(finder *f) {
    for (size_t i = 0; i < f->count; i++) {
        bsw_meaning meaning = bsw_name_meaning(f->names[i]);
        bsw_role role = meaning.role;
        if (meaning.episode_total) f->total = i;
        if (meaning.episode_length) f->length = i;
        if (meaning.fit == BSW_NO_FIT || f->settled[role] || is_taken(f, i)) continue;
        if (meaning.next) f->next[role] = i;
        if (meaning.fit == f->fit[role] && bsw_role_content(role) != BSW_HINTS) f->rival[role] = i;
        if (meaning.fit <= f->fit[role]) continue;
        f->fit[role] = meaning.fit;
        f->rival[role] = BSW_NO_COLUMN;
        f->columns->index[role] = i;
        f->columns->negated[role] = meaning.negated;
        f->columns->guessed[role] = meaning.fit == BSW_WEAK && !meaning.negated;
    }
}

/* An env_id may be the task's name, or count within a worker, so a second such column is used too.
 */
static void add_second_env(finder *f) {
    size_t *index = f->columns->index;
    if (f->settled[BSW_ROLE_ENV] || bsw_has(f->columns, BSW_ROLE_AGENT)) return;
    bsw_fit best = BSW_NO_FIT;
    for (size_t i = 0; i < f->count && bsw_has(f->columns, BSW_ROLE_ENV); i++) {
        bsw_meaning meaning = bsw_name_meaning(f->names[i]);
        if (meaning.role != BSW_ROLE_ENV || meaning.fit == BSW_PREFIXED || meaning.fit <= best ||
            i == index[BSW_ROLE_ENV] || is_taken(f, i))
            continue;
        best = meaning.fit;
        index[BSW_ROLE_AGENT] = i;
    }
}

/* pandas heads a Series that has no name with 0, after its index. */
static void take_unnamed_series(finder *f) {
    size_t last = f->count - 1 - (f->columns->index[BSW_ROLE_FILE] == f->count - 1);
    if (last < f->count && !bsw_has(f->columns, BSW_ROLE_REWARD) && !f->settled[BSW_ROLE_REWARD] &&
        f->total == BSW_NO_COLUMN && !is_taken(f, last) &&
        bsw_same(f->names[last], bsw_span_of("0")))
        f->columns->index[BSW_ROLE_REWARD] = last;
}

/* TorchRL and CleanRL keep both flags, and the plain one is that of the step before. */
static void warn_of_next_flags(const finder *f) {
    for (bsw_role role = BSW_ROLE_TERMINATED; role <= BSW_ROLE_DONE; role++) {
        size_t chosen = f->columns->index[role], next = f->next[role];
        if (chosen == BSW_NO_COLUMN || next == BSW_NO_COLUMN || next == chosen) continue;
        BSW_WARN(f->report, "flag_of_step_before", 0,
                 "'%s' is used, but if it is the flag from before the step, as in TorchRL and "
                 "CleanRL, pass <:%s=%s:>",
                 bsw_show(f->names[chosen]).text, bsw_role_option(role),
                 bsw_show(f->names[next]).text);
    }
}

static void drop(finder *f, bsw_role role) {
    f->columns->index[role] = f->rival[role] = f->next[role] = BSW_NO_COLUMN;
}

static bool is_sure(const finder *f, bsw_role role) {
    return bsw_has(f->columns, role) && (f->settled[role] || f->fit[role] > BSW_PREFIXED);
}

static void drop_unneeded(finder *f) {
    const bsw_columns *columns = f->columns;
    /* Beside a plain end flag, a grasp_done or a life_terminated is about something else. */
    if (is_sure(f, BSW_ROLE_TERMINATED) && !is_sure(f, BSW_ROLE_DONE)) drop(f, BSW_ROLE_DONE);
    if (is_sure(f, BSW_ROLE_DONE) && !is_sure(f, BSW_ROLE_TERMINATED)) drop(f, BSW_ROLE_TERMINATED);
    /* Unless the user says, files matter only where nothing else shows that an episode goes on. */
    bool may_leak = f->choices->files == BSW_FILES_UNSAID && !bsw_has(columns, BSW_ROLE_EPISODE) &&
                    (!bsw_has(columns, BSW_ROLE_STEP) || columns->guessed[BSW_ROLE_STEP]);
    if (f->choices->files != BSW_FILES_APART && !may_leak) drop(f, BSW_ROLE_FILE);
    if (!f->choices->states) drop(f, BSW_ROLE_STATE);
    if (!f->choices->states) drop(f, BSW_ROLE_NEXT_STATE);
    if (!f->choices->actions) drop(f, BSW_ROLE_ACTION);
    if (f->choices->values == BSW_NO_VALUES) drop(f, BSW_ROLE_NEXT_VALUE);
    /* The value of a row that is no step is the value after the step before it. */
    bool at_cuts = f->choices->values == BSW_VALUES_AT_CUTS && f->fit[BSW_ROLE_VALUE] != BSW_WEAK &&
                   !bsw_has(columns, BSW_ROLE_NEXT_VALUE) &&
                   (f->choices->autoreset || bsw_has(columns, BSW_ROLE_LAST));
    bool after_steps =
        f->choices->values == BSW_VALUES_AFTER_STEPS && !bsw_has(columns, BSW_ROLE_NEXT_VALUE);
    if (f->choices->values != BSW_ALL_VALUES && !at_cuts && !after_steps) drop(f, BSW_ROLE_VALUE);
}

static bool refuse_episode_rows(const finder *f) {
    const bsw_columns *columns = f->columns;
    bool marks_steps = bsw_has(columns, BSW_ROLE_EPISODE); /* judged later, by whether ids repeat */
    for (bsw_role role = BSW_ROLE_TERMINATED; role <= BSW_ROLE_LAST; role++)
        marks_steps |= bsw_has(columns, role);
    /* Stable-Baselines3's monitor adds to r, l and t whatever it is asked to keep, such as a flag.
     */
    if (f->length != BSW_NO_COLUMN && f->names[f->length].size == 1 &&
        f->fit[BSW_ROLE_REWARD] == BSW_WEAK && f->fit[BSW_ROLE_STEP] == BSW_WEAK &&
        !bsw_has(columns, BSW_ROLE_EPISODE))
        marks_steps = false;
    size_t sign = !bsw_has(columns, BSW_ROLE_REWARD) ? f->total
                  : marks_steps                      ? BSW_NO_COLUMN
                                                     : f->length;
    if (sign == BSW_NO_COLUMN || f->settled[BSW_ROLE_REWARD]) return true;
    return BSW_FAIL_AS(
        f->report, "no_reward",
        "this looks like a row per episode (it has the column '%s'), and returns need the reward "
        "of every step; if a column does hold those, name it with <:reward=:>",
        bsw_show(f->names[sign]).text);
}

bool bsw_find_columns(const bsw_span *names, size_t count, const bsw_choices *choices,
                      bsw_columns *columns, bsw_report *report) {
    finder f = {.names = names,
                .count = count,
                .choices = choices,
                .columns = columns,
                .report = report,
                .total = BSW_NO_COLUMN,
                .length = BSW_NO_COLUMN};
    *columns = (bsw_columns){0};
    for (bsw_role role = 0; role < BSW_ROLE_COUNT; role++)
        drop(&f, role);
    for (size_t i = 0; i < count; i++)
        if (bsw_same(names[i], bsw_span_of(BSW_FILE_COLUMN))) columns->index[BSW_ROLE_FILE] = i;
    for (bsw_role role = 0; role < BSW_ROLE_COUNT; role++) {
        f.settled[role] = choices->names[role] != NULL;
        if (f.settled[role] && !take_named(&f, role, bsw_span_of(choices->names[role])))
            return false;
    }
    f.settled[BSW_ROLE_AGENT] |= f.settled[BSW_ROLE_ENV];
    f.settled[BSW_ROLE_LAST] |= f.settled[BSW_ROLE_DONE];
    f.settled[BSW_ROLE_UNUSED_DISCOUNT] = f.settled[BSW_ROLE_UNUSED_MASK] =
        f.settled[BSW_ROLE_DISCOUNT];
    f.settled[BSW_ROLE_UNUSED_STEP_TYPE] = f.settled[BSW_ROLE_START];
    recognise(&f);
    add_second_env(&f);
    take_unnamed_series(&f);
    drop_unneeded(&f);
    if (!refuse_episode_rows(&f)) return false;
    if (!bsw_has(columns, BSW_ROLE_REWARD))
        return fail_listing_columns(&f, "no_reward",
                                    "no reward column was found; name it with <:reward=:>");
    if (choices->values == BSW_ALL_VALUES && !bsw_has(columns, BSW_ROLE_VALUE))
        return fail_listing_columns(&f, NULL,
                                    "advantages need a column of values; name it with <:value=:>");
    if (choices->states && !bsw_has(columns, BSW_ROLE_STATE))
        return fail_listing_columns(&f, NULL, "no state column was found; name it with <:state=:>");
    if (choices->actions && !bsw_has(columns, BSW_ROLE_ACTION))
        return fail_listing_columns(&f, NULL,
                                    "no action column was found; name it with <:action=:>");
    for (bsw_role role = 0; role < BSW_ROLE_COUNT; role++) {
        if (f.rival[role] != BSW_NO_COLUMN)
            return BSW_FAIL(report,
                            "the columns '%s' and '%s' fit %s equally; choose with <:%s=:>%s",
                            bsw_show(names[columns->index[role]]).text,
                            bsw_show(names[f.rival[role]]).text, bsw_role_name(role),
                            bsw_role_option(role), role == BSW_ROLE_REWARD ? "" : " (or none)");
        if (bsw_has(columns, role)) columns->name[role] = bsw_show(names[columns->index[role]]);
    }
    columns->optional[BSW_ROLE_ENV] = columns->optional[BSW_ROLE_AGENT] = !f.settled[BSW_ROLE_ENV];
    warn_of_next_flags(&f);
    return true;
}

/* A column that the package added for its own use. */
static bool is_made_up(const char *name) {
    return bsw_starts_with(bsw_span_of(name), "__backsweep_");
}

void bsw_note_columns(const bsw_columns *columns, bsw_report *report) {
    char list[BSW_REPORT_SIZE] = "";
    for (bsw_role role = 0; role < BSW_ROLE_FILE; role++)
        if (bsw_has(columns, role) && bsw_role_content(role) != BSW_HINTS &&
            !is_made_up(columns->name[role].text))
            bsw_append(list, sizeof list, "%s%s=%s%s", role ? ", " : "", bsw_role_name(role),
                       columns->name[role].text, columns->negated[role] ? " (negated)" : "");
    bsw_note(report, "columns: %s", list);
}
