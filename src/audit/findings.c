#include "audit/findings.h"

#include "audit/alterations.h"
#include "audit/formula/patterns.h"

#include <stdio.h>
#include <stdlib.h>

/* The steps that something affects. */
typedef struct {
    int64_t count;
    int64_t first, time; /* the earliest: its place among the steps, and on the time axis */
    double got;
} effect;

static void count_step(const audit *what, effect *found, audit_run run, int64_t t, double got) {
    const int64_t time = what->call->args->offsets.type ? t : t - run.begin;
    if (!found->count++ || time < found->time) *found = (effect){found->count, t, time, got};
}

static effect effect_of(const audit *what, const double *numbers) {
    const audit_steps *s = &what->steps;
    effect found = {0};
    for (audit_run run = {0}; bsw_next_run(s, RUN_OF_SEQUENCE, &run);) {
        const int64_t end = smaller(run.end, s->judged_end);
        int64_t t = larger(run.begin, s->judged_begin);
        while (t < end && (agrees(&what->right, t, numbers[t]) || !is_live(s, t)))
            t++;
        if (t < end) count_step(what, &found, run, t, numbers[t]);
        int64_t later = 0;
        while (++t < end)
            later += is_live(s, t) && !agrees(&what->right, t, numbers[t]);
        found.count += later;
    }
    return found;
}

/* What one mistake of an explanation does by itself, where that can be told apart. */
static effect effect_alone(audit *what, const hypothesis *alone, const hypothesis *all) {
    const int parts = (all->slips[0].mistake != NULL) + (all->slips[1].mistake != NULL) +
                      all->replaces[GAMMA] + all->replaces[LAM] + all->on_wrong_axis +
                      is_whitened(all->whitening);
    attempt a;
    effect found = {0};
    const bool is_exact = !alone->slips[0].mistake || alone->slips[0].mistake->sharpness == EXACT;
    if (parts > 1 && is_exact && bsw_predict(&a, &what->bench, &what->steps, alone, RESULT_ONLY))
        found = effect_of(what, a.y);
    return found.count ? found : effect_of(what, what->steps.theirs);
}

static int64_t flat_index(const audit *what, effect at) {
    const bsw_array *lead = what->call->lead;
    if (what->call->args->offsets.type) return at.time;
    const int64_t steps = lead->shape[what->call->axis];
    int64_t inner = 1;
    for (int axis = what->call->axis + 1; axis < lead->ndim; axis++)
        inner *= lead->shape[axis];
    const int64_t sequence = at.first / steps;
    return (sequence / inner * steps + at.time) * inner + sequence % inner;
}

static void describe(const audit *what, const whole_verdict *v, entry *made, effect at,
                     const char *cause, const char *fix) {
    if (!made) return;
    bsw_finding *finding = &made->finding;
    if (cause) (void)snprintf(made->cause, sizeof made->cause, "%s", cause);
    finding->fix = fix;
    finding->first_step = at.time;
    finding->first_index = flat_index(what, at);
    finding->got = at.got;
    finding->right = what->right.y[at.first];
    finding->share = (double)at.count / (double)v->verdict.steps;
}

static void add_discount(audit *what, whole_verdict *v, const hypothesis *h, int which) {
    entry *made =
        h->replaces[which] ? bsw_claim(v, which == GAMMA ? "wrong_gamma" : "wrong_lam") : NULL;
    if (!made) return;
    const audit_steps *s = &what->steps;
    hypothesis alone = {0};
    alone.replaces[which] = true;
    made->finding.used = alone.discount[which] = h->discount[which];
    const bool is_array = which == GAMMA ? s->gammas : s->lams;
    (void)snprintf(made->cause, sizeof made->cause,
                   "The result was computed with %s = %.9g, not %s.",
                   which == GAMMA ? "gamma" : "lam", h->discount[which],
                   is_array ? "the array that was given"
                            : bsw_number_phrase(which == GAMMA ? s->gamma : s->lam).text);
    const char *cause = NULL;
    const char *fix = "Check which number reaches the loop, and that no default overrides it.";
    /* Code that has no lam at all makes these two mistakes. */
    if (which == LAM && s->estimator == BSW_GAE && s->output == 1 && h->discount[LAM] == 1)
        fix = "Add the values to the advantages, or if plain discounted returns are meant, "
              "audit them as such.";
    if (which == LAM && s->estimator == BSW_VTRACE && s->output == 0 && h->discount[LAM] == 0) {
        cause = "The advantages go on from the next step's value alone, as if lam were 0.";
        fix = "Build them from the next step's V-trace return, not from values[t+1].";
    }
    describe(what, v, made, effect_alone(what, &alone, h), cause, fix);
}

static void add_explanation(audit *what, whole_verdict *v, const hypothesis *h) {
    entry *made = h->on_wrong_axis ? bsw_claim(v, "wrong_axis") : NULL;
    if (made) {
        (void)snprintf(made->cause, sizeof made->cause,
                       "The loop ran along axis %d, but time is axis %d.", h->axis,
                       what->call->axis);
        describe(what, v, made, effect_of(what, what->steps.theirs), NULL,
                 "Loop over steps, not over environments or responses.");
    }
    for (const slip *part = h->slips; part < h->slips + 2 && part->mistake; part++) {
        made = bsw_claim(v, part->mistake->kind);
        if (!made) continue;
        const hypothesis alone = {.slips = {*part}, .is_restated = h->is_restated};
        describe(what, v, made, effect_alone(what, &alone, h), part->mistake->cause,
                 part->mistake->fix);
        attempt a;
        if (what->steps.estimator == BSW_NSTEP_RETURNS &&
            bsw_alter(&a, &what->bench, &what->steps, &alone) && a.steps.n != what->steps.n)
            made->finding.used = a.steps.n;
    }
    add_discount(what, v, h, GAMMA);
    add_discount(what, v, h, LAM);
}

/* Whether a result that follows `found` would change if the rewards changed places. */
static bool reads_other_rewards(const recovery *found) {
    bool does = carried_term(&found->places[0].yours).offset < 0;
    for (const place_formulas *at = found->places; at < found->places + found->count; at++) {
        const recurrence change = bsw_difference(&at->yours, &at->right);
        does |= at->is_found && change.count && change.terms[0].source == TERM_REWARDS;
    }
    return does;
}

static const char *doubt_of_rewards(const audit_steps *s) {
    if (s->count < 2 || !bsw_is_constant(s, s->rewards)) return NULL;
    return "The rewards are all the same, so this data cannot tell which of them a step reads.";
}

/* A fit may take any constant input for another. */
static const char *doubt_of_fit(const audit_steps *s, const recovery *found) {
    const recurrence *inside = &found->places[0].yours;
    if (doubt_of_rewards(s)) return doubt_of_rewards(s);
    if (s->values && !is_zero(s->values, s->count) && bsw_is_constant(s, s->values))
        return "The values are all the same, so this data cannot tell which of them a step reads.";
    const audit_steps sequences = {.count = s->sequences};
    if (bsw_weight_of(inside, TERM_BOOTSTRAP, 0) != 0 && bsw_is_constant(&sequences, s->bootstraps))
        return "There is only one bootstrap, so this data cannot tell it from any other constant.";
    if (found->lacks_rewards)
        return "Rewards that are 0 at every such step hide their weights in this data.";
    if (found->wrong && found->most_steps < 3)
        return "Only a step or two show it, and other formulas may fit those too.";
    return NULL;
}

/* Gives the formulas to the findings from `first` on. */
static void add_formulas(const audit *what, whole_verdict *v, int first, const recovery *found,
                         const char *doubt) {
    const listed_formulas *listed =
        bsw_list_formulas(v, found, has_advantages(&what->steps) ? "A" : "G");
    for (entry *made = v->entries + first; made < v->entries + v->entry_count; made++) {
        made->formulas = listed;
        made->doubt = doubt;
    }
}

static void add_known(audit *what, whole_verdict *v, const explanations *known) {
    const int first = v->entry_count;
    for (const hypothesis *h = known->found; h < known->found + known->count; h++) {
        const int first_own = v->entry_count;
        add_explanation(what, v, h);
        if (v->entry_count == first_own) continue;
        if (h->on_wrong_axis || is_rounding(h->slips[0].mistake) ||
            is_rounding(h->slips[1].mistake))
            continue;
        recovery *found = bsw_recover_hypothesis(&what->bench, &what->steps, *h);
        const bool is_about_order =
            found ? reads_other_rewards(found) : can_have_formulas(&what->steps);
        add_formulas(what, v, first_own, found,
                     is_about_order ? doubt_of_rewards(&what->steps) : NULL);
        free(found);
    }
    for (entry *made = v->entries + first; made < v->entries + v->entry_count; made++)
        made->has_rivals = made->explanations < known->count;
}

static void add_recovered(const audit *what, whole_verdict *v, const recovery *found) {
    const int first = v->entry_count;
    const effect at = effect_of(what, what->steps.theirs);
    for (int index = 0; index < found->count && !is_branching(found); index++) {
        if (!is_wrong(&found->places[index])) continue;
        const mistake *known = bsw_match_pattern(found, &found->places[index]);
        describe(what, v, bsw_claim(v, known ? known->kind : "other_formula"), at,
                 known ? known->cause : "The result follows another formula.",
                 known ? known->fix : "Change the terms in which the two differ.");
    }
    if (is_branching(found))
        describe(what, v, bsw_claim(v, "branches_on_reward"), at,
                 "The formula depends on whether the reward is 0.",
                 "End the running sum where a flag ends the episode, whatever the reward.");
    add_formulas(what, v, first, found, doubt_of_fit(&what->steps, found));
}

static void add_rescaling(audit *what, whole_verdict *v, whitening how) {
    attempt a;
    entry *made = bsw_claim(v, "unexplained");
    if (!made || !bsw_predict(&a, &what->bench, &what->steps, &(hypothesis){0}, RESULT_ONLY))
        return;
    const affine map = bsw_whiten_like_theirs(&a, &what->steps, how);
    (void)snprintf(made->cause, sizeof made->cause,
                   "%s is the right one times %.6g, plus %.6g, which no known mistake explains.",
                   how.over == RUN_OF_ALL
                       ? "The result"
                       : "Each sequence has a scale and a shift of its own. The last one's result",
                   map.scale, fabs(map.shift) < 1e-6 * fabs(map.scale) ? 0 : map.shift);
    describe(what, v, made, effect_of(what, what->steps.theirs), NULL,
             "Audit it before any scaling; if it was whitened, leave masked steps out of the "
             "statistics.");
}

static void add_whitening(const audit *what, whole_verdict *v, whitening how) {
    static const char *const over[] = {"", " within each sequence", " within each episode"};
    entry *made = is_whitened(how) ? bsw_claim(v, "whitened") : NULL;
    if (!made) return;
    (void)snprintf(made->cause, sizeof made->cause,
                   "The result was %s%s, which the audit allowed for.",
                   !how.scaled   ? "centred on its mean"
                   : how.centred ? "whitened"
                                 : "divided by its standard deviation",
                   over[how.over]);
    describe(what, v, made, effect_of(what, what->steps.theirs), NULL,
             "Audit it before that to test its scale too.");
    made->finding.is_note = true;
}

static void add_to_wrong_steps(const audit *what, whole_verdict *v, const char *kind,
                               const char *cause, const char *fix) {
    describe(what, v, bsw_claim(v, kind), effect_of(what, what->steps.theirs), cause, fix);
}

void bsw_add_findings(audit *what, const diagnosis *found, whole_verdict *v) {
    v->output = what->steps.output;
    v->verdict.steps = 0;
    for (int64_t t = what->steps.judged_begin; t < what->steps.judged_end; t++)
        v->verdict.steps += is_live(&what->steps, t);
    if (found->known.count) {
        const int first = v->entry_count;
        add_known(what, v, &found->known);
        for (int index = first; found->is_all_zero && index < v->entry_count; index++)
            v->entries[index].doubt = "The result is 0 at every step, which has other causes too.";
        add_whitening(what, v, found->known.found[0].whitening);
    } else if (found->formulas) {
        add_recovered(what, v, found->formulas);
        const mistake *narrow = bsw_mistake_made_by(bsw_round_each_step);
        if (found->is_in_16_bits)
            add_to_wrong_steps(what, v, narrow->kind, narrow->cause, narrow->fix);
        add_whitening(what, v, found->whitening);
    } else if (is_whitened(found->rescaling)) {
        add_rescaling(what, v, found->rescaling);
    } else if (found->is_all_zero) {
        add_to_wrong_steps(
            what, v, "unexplained", "The result is 0 at every step.",
            "Check that the loop runs, and that it fills the array that is returned.");
    } else if (found->is_shuffled) {
        add_to_wrong_steps(
            what, v, "order_shuffled", "The results are the right numbers in another order.",
            "Store each result at its own step, or reverse the list once, after the loop.");
    } else if (found->is_from_whitened) {
        add_to_wrong_steps(what, v, "returns_from_whitened",
                           "The values were added to advantages that had been whitened.",
                           "Add the values first, and whiten the advantages afterwards.");
    } else {
        add_to_wrong_steps(
            what, v, "unexplained",
            "The result is wrong, and neither a known mistake nor a formula reproduces it.",
            "Check that the audit was given the very inputs that your code used, then "
            "work through that step by hand.");
    }
}

static void add_masked_notes(const audit *what, whole_verdict *v) {
    const audit_steps *s = &what->steps;
    effect rewards = {0}, flags = {0}, results = {0};
    /* A fault is likely to be the reason for such results, and a lone number has none. */
    bool are_results_news = !is_single(what->result);
    for (int index = 0; index < v->entry_count; index++)
        are_results_news &= v->entries[index].finding.is_note;
    for (audit_run run = {0}; s->mask && bsw_next_run(s, RUN_OF_SEQUENCE, &run);) {
        for (int64_t t = run.begin; t < run.end; t++) {
            if (s->mask[t]) continue;
            if (fabs(s->rewards[t]) > 0) count_step(what, &rewards, run, t, s->rewards[t]);
            if (is_end(s, t)) count_step(what, &flags, run, t, 1);
            const bool is_blank = what->is_from_text && isnan(s->theirs[t]);
            if (are_results_news && s->theirs[t] != 0 && !is_blank)
                count_step(what, &results, run, t, s->theirs[t]);
        }
    }
    const struct {
        effect at;
        const char *kind, *cause, *fix;
    } notes[] = {
        {rewards, "reward_on_masked_step", "A masked step has a reward, which counts for nothing.",
         "If it should count, move it to an unmasked step."},
        {flags, "flag_on_masked_step", "A masked step has an end flag, which ends nothing.",
         "If the episode ends there, set the flag on its last unmasked step."},
        {results, "result_on_masked_step", "A masked step has a result that is not 0.",
         "Mask it wherever it is used, as in the loss."}};
    for (size_t index = 0; index < sizeof notes / sizeof *notes; index++) {
        entry *made = notes[index].at.count ? bsw_claim(v, notes[index].kind) : NULL;
        if (!made) continue;
        describe(what, v, made, notes[index].at, notes[index].cause, notes[index].fix);
        made->finding.share = (double)notes[index].at.count / (double)s->count;
        made->finding.is_note = true;
    }
}

static bool has_bootstrap(const audit_steps *s, int64_t sequence) {
    const int64_t last = last_live(s, sequence);
    return last >= 0 && !is_end(s, last) && bootstrap_of(s, sequence) != 0;
}

/* A single number tests only what happens in its own episode. */
static void list_untested(const audit_steps *s, whole_verdict *v) {
    bool termination = false, truncation = false, mask = false, bootstrap = false;
    for (audit_run run = {0}; bsw_next_run(s, RUN_OF_EPISODE, &run) && run.begin < s->judged_end;) {
        const int64_t last = run.end - 1;
        const int64_t first = live_from(s, run.begin, run.end);
        if (first == run.end) {
            mask |= run.begin > s->offsets[run.sequence];
            continue;
        }
        const bool is_final =
            live_from(s, run.end, s->offsets[run.sequence + 1]) == s->offsets[run.sequence + 1];
        termination |= is_live(s, last) && is_set(s->terminated, last);
        truncation |=
            is_live(s, last) && is_set(s->truncated, last) && !is_set(s->terminated, last);
        bootstrap |= is_final && has_bootstrap(s, run.sequence);
        const int64_t from = run.begin > s->offsets[run.sequence] ? run.begin : first;
        mask = mask || (s->mask && memchr(s->mask + from, 0, (size_t)(run.end - from)));
    }
    if (!termination) v->untested[v->verdict.untested_count++] = "termination";
    if (!truncation) v->untested[v->verdict.untested_count++] = "truncation";
    if (!mask) v->untested[v->verdict.untested_count++] = "mask";
    if (!bootstrap) v->untested[v->verdict.untested_count++] = "bootstrap";
}

void bsw_describe_data(const audit *what, whole_verdict *v) {
    add_masked_notes(what, v);
    v->verdict.untested_count = 0;
    list_untested(&what->steps, v);
}
