#include "audit/findings.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_FINDINGS = 32, SENTENCE = 192, MESSAGE = 1024 };

typedef struct {
    bsw_finding finding;
    char cause[SENTENCE], message[MESSAGE];
    int explanations; /* that it is part of */
} entry;

typedef struct {
    bsw_verdict verdict;
    const bsw_finding *list[MOST_FINDINGS];
    const char *untested[4];
    entry entries[MOST_FINDINGS];
} whole_verdict;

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

/* Counts one more explanation for `kind`. NULL unless that is new. */
static entry *claim(whole_verdict *v, const char *kind) {
    int index = 0;
    while (index < v->verdict.finding_count && strcmp(v->list[index]->kind, kind) != 0)
        index++;
    if (index == MOST_FINDINGS || v->entries[index].explanations++) return NULL;
    entry *made = &v->entries[v->verdict.finding_count++];
    made->finding =
        (bsw_finding){.kind = kind, .message = made->message, .cause = made->cause, .used = NAN};
    v->list[index] = &made->finding;
    return made;
}

static void describe(const audit *what, const whole_verdict *v, entry *made, effect at,
                     const char *cause, const char *fix) {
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
        h->replaces[which] ? claim(v, which == GAMMA ? "wrong_gamma" : "wrong_lam") : NULL;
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
    describe(what, v, made, effect_alone(what, &alone, h), NULL,
             "Check which number reaches the loop, and that no default overrides it.");
}

static void add_explanation(audit *what, whole_verdict *v, const hypothesis *h) {
    entry *made = h->on_wrong_axis ? claim(v, "wrong_axis") : NULL;
    if (made) {
        (void)snprintf(made->cause, sizeof made->cause,
                       "The loop ran along axis %d, but time is axis %d.", h->axis,
                       what->call->axis);
        describe(what, v, made, effect_of(what, what->steps.theirs), NULL,
                 "Loop over steps, not over environments or responses.");
    }
    for (const slip *part = h->slips; part < h->slips + 2 && part->mistake; part++) {
        made = claim(v, part->mistake->kind);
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

static void add_whitening(audit *what, whole_verdict *v, const hypothesis *h) {
    static const char *const over[] = {"", " within each sequence", " within each episode"};
    const whitening how = h->whitening;
    attempt a;
    affine map = {1, 0};
    if (what->is_rescaled &&
        bsw_predict(&a, &what->bench, &what->steps, &(hypothesis){0}, RESULT_ONLY))
        map = bsw_whiten_like_theirs(&a, &what->steps, how);
    entry *made = claim(v, what->is_rescaled ? "unexplained" : "whitened");
    if (!made) return;
    if (what->is_rescaled) {
        (void)snprintf(
            made->cause, sizeof made->cause,
            "The result is the right one times %.6g, plus %.6g, which no known mistake explains.",
            map.scale, fabs(map.shift) < 1e-6 * fabs(map.scale) ? 0 : map.shift);
    } else {
        (void)snprintf(made->cause, sizeof made->cause,
                       "The result was %s%s, which the audit allowed for.",
                       !how.scaled   ? "centred on its mean"
                       : how.centred ? "whitened"
                                     : "divided by its standard deviation",
                       over[how.over]);
    }
    describe(what, v, made, effect_of(what, what->steps.theirs), NULL,
             what->is_rescaled ? "Audit it before any scaling; if it was whitened, leave masked "
                                 "steps out of the statistics."
                               : "Audit it before that to test its scale too.");
    made->finding.is_note = !what->is_rescaled;
}

static void add_masked_notes(const audit *what, whole_verdict *v) {
    const audit_steps *s = &what->steps;
    effect rewards = {0}, flags = {0};
    for (audit_run run = {0}; s->mask && bsw_next_run(s, RUN_OF_SEQUENCE, &run);) {
        for (int64_t t = run.begin; t < run.end; t++) {
            if (s->mask[t]) continue;
            if (fabs(s->rewards[t]) > 0) count_step(what, &rewards, run, t, s->rewards[t]);
            if (is_end(s, t)) count_step(what, &flags, run, t, 1);
        }
    }
    const struct {
        effect at;
        const char *kind, *cause, *fix;
    } notes[] = {
        {rewards, "reward_on_masked_step", "A masked step has a reward, which counts for nothing.",
         "If it should count, move it to an unmasked step."},
        {flags, "flag_on_masked_step", "A masked step has an end flag, which ends nothing.",
         "If the episode ends there, set the flag on its last unmasked step."}};
    for (size_t index = 0; index < sizeof notes / sizeof *notes; index++) {
        entry *made = notes[index].at.count ? claim(v, notes[index].kind) : NULL;
        if (!made) continue;
        describe(what, v, made, notes[index].at, notes[index].cause, notes[index].fix);
        made->finding.share = (double)notes[index].at.count / (double)s->count;
        made->finding.is_note = true;
    }
}

static bsw_phrase place_phrase(const audit *what, const bsw_finding *finding) {
    const bsw_array *lead = what->call->lead;
    int64_t index[BSW_MAX_AXES];
    int64_t rest = finding->first_index;
    for (int axis = lead->ndim - 1; axis >= 0; rest /= lead->shape[axis--])
        index[axis] = rest % lead->shape[axis];
    bsw_phrase phrase;
    (void)snprintf(phrase.text, sizeof phrase.text, "step %" PRId64 "%s%.56s", finding->first_step,
                   lead->ndim > 1 ? ", index " : "",
                   lead->ndim > 1 ? bsw_list_phrase(index, lead->ndim).text : "");
    return phrase;
}

/* Enough to tell the two numbers apart. */
static int digits_to_show(const bsw_finding *finding) {
    int digits = 6;
    while (digits < 17 &&
           fabs(finding->got - finding->right) < 20 * pow(10, -digits) * fabs(finding->right))
        digits++;
    return digits;
}

static void write_message(const audit *what, const whole_verdict *v, entry *made) {
    const bsw_finding *finding = &made->finding;
    char numbers[96] = "";
    char share[64] = "";
    char doubt[MESSAGE / 2] = "";
    const int digits = digits_to_show(finding);
    if (!finding->is_note)
        (void)snprintf(numbers, sizeof numbers, ": %.*g instead of %.*g", digits, finding->got,
                       digits, finding->right);
    if (v->verdict.steps > 1)
        (void)snprintf(share, sizeof share, "; %.3g%% of steps", 100 * finding->share);
    for (const entry *other = v->entries;
         finding->is_ambiguous && other < v->entries + v->verdict.finding_count; other++) {
        const size_t length = strlen(doubt);
        if (other == made || !other->finding.is_ambiguous) continue;
        (void)snprintf(doubt + length, sizeof doubt - length, "%s %s",
                       length ? " or" : " This data cannot tell it from", other->finding.kind);
    }
    (void)snprintf(made->message, sizeof made->message, "%s First at %s%s%s. %s%s%s",
                   finding->cause, place_phrase(what, finding).text, numbers, share, finding->fix,
                   doubt, *doubt ? "." : "");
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

bsw_verdict *bsw_make_verdict(audit *what, const explanations *explained) {
    whole_verdict *v = calloc(1, sizeof *v);
    if (!v) return NULL;
    v->verdict.findings = v->list;
    v->verdict.untested = v->untested;
    for (int64_t t = what->steps.judged_begin; t < what->steps.judged_end; t++)
        v->verdict.steps += is_live(&what->steps, t);

    for (int index = 0; index < explained->count; index++)
        add_explanation(what, v, &explained->found[index]);
    for (int index = 0; index < v->verdict.finding_count; index++)
        v->entries[index].finding.is_ambiguous = v->entries[index].explanations < explained->count;
    if (!explained->count) {
        describe(what, v, claim(v, "unexplained"), effect_of(what, what->steps.theirs),
                 "The result is wrong, and no known mistake or pair of them reproduces it.",
                 "Check that the audit was given the very inputs that your code used, then work "
                 "through that step by hand.");
    } else if (is_whitened(explained->found[0].whitening)) {
        add_whitening(what, v, &explained->found[0]);
    }
    add_masked_notes(what, v);
    list_untested(&what->steps, v);
    v->verdict.ok = true;
    for (int index = 0; index < v->verdict.finding_count; index++) {
        v->verdict.ok &= v->list[index]->is_note;
        write_message(what, v, &v->entries[index]);
    }
    return &v->verdict;
}

void bsw_verdict_free(bsw_verdict *verdict) { free(verdict); }
