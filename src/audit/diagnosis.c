#include "audit/diagnosis.h"

#include "audit/alterations.h"

#include <stdlib.h>

enum {
    GLANCE = 2048, /* steps along another axis that must be explained before all of them are read */
    FEWEST_TO_RESCALE = 5
};

/* With up to one more mistake. */
static void search_axis(audit *what, hypothesis h, int mistakes, int64_t most_sequences,
                        explanations *into) {
    bsw_args args = *what->call->args;
    bsw_call call = *what->call;
    call.args = &args;
    call.axis = h.axis;
    /* Only a square problem has as many bootstraps as the other axis needs. */
    const bool is_square = call.lead->ndim == 2 && call.lead->shape[0] == call.lead->shape[1];
    if (args.bootstrap.type && !is_single(&args.bootstrap) &&
        !(is_square && args.bootstrap.ndim == 1))
        args.bootstrap = BSW_NUMBER(0);
    audit_steps steps;
    if (!bsw_load_audit_steps(&steps, what->estimator, what->steps.output, &call, what->result,
                              most_sequences)) {
        what->bench.room.failed = true;
    } else if (steps.judged_end > steps.judged_begin) {
        evidence e;
        bsw_open_evidence(&e, &what->bench, &steps, steps.judged_end - 1);
        bsw_search(&e, &h, mistakes, ROUNDED, into);
        if (mistakes && !into->count) bsw_search_discounts(&e, &h, into);
        bsw_close_evidence(&e);
    }
    bsw_free_audit_steps(&steps);
}

static void search_axes(audit *what, hypothesis h, int mistakes, explanations *into) {
    const bsw_array *lead = what->call->lead;
    h.on_wrong_axis = true;
    if (h.whitening.over != RUN_OF_ALL) return;
    for (h.axis = 0; h.axis < lead->ndim; h.axis++) {
        if (h.axis == what->call->axis) continue;
        explanations at_a_glance = {.count = 0};
        const bool is_large = what->steps.count > GLANCE && lead->shape[h.axis] < what->steps.count;
        if (is_large)
            search_axis(what, h, mistakes, divide_up(GLANCE, lead->shape[h.axis]), &at_a_glance);
        if (!is_large || at_a_glance.count) search_axis(what, h, mistakes, INT64_MAX, into);
    }
}

static void search_one_mistake(audit *what, evidence *e, const hypothesis *base,
                               explanations *into) {
    bsw_search(e, base, 1, ROUNDED, into);
    search_axes(what, *base, 0, into);
}

/* Undiscounted returns may be each episode's total minus a running sum, which is right but leaves
 * the rounding of the largest sums in every step. */
static bool is_right_as_a_difference(const audit *what) {
    const audit_steps *s = &what->steps;
    if (s->estimator != BSW_RETURNS || s->gammas || s->gamma < 1) return false;
    attempt wider = what->right;
    for (audit_run run = {0}; bsw_next_run(s, RUN_OF_EPISODE, &run);) {
        double largest = 0;
        for (int64_t t = run.begin; t < run.end; t++)
            largest = isfinite(wider.y[t]) ? fmax(largest, fabs(wider.y[t])) : largest;
        const double roundings = fmin(sqrt((double)(run.end - run.begin)), 128);
        wider.precision.stored.absolute =
            what->right.precision.stored.absolute +
            2 * roundings * largest * wider.precision.running_sum / ROUNDINGS_IN_A_STEP;
        for (int64_t t = larger(run.begin, s->judged_begin); t < smaller(run.end, s->judged_end);
             t++) {
            if (is_live(s, t) && !agrees(&wider, t, s->theirs[t])) return false;
        }
    }
    return true;
}

/* A scale and a shift match any two numbers, however often they recur. */
static bool can_show_rescaling(const audit *what) {
    const audit_steps *s = &what->steps;
    double seen[FEWEST_TO_RESCALE];
    int count = 0;
    for (int64_t t = s->judged_begin; t < s->judged_end && count < FEWEST_TO_RESCALE; t++) {
        bool is_new = is_live(s, t) && isfinite(s->theirs[t]);
        for (int index = 0; index < count; index++)
            is_new &= seen[index] != s->theirs[t];
        if (is_new) seen[count++] = s->theirs[t];
    }
    return count == FEWEST_TO_RESCALE;
}

/* Whether one scale and shift turn the right result into theirs, or else one for each sequence. */
static whitening find_rescaling(const audit *what, evidence *e) {
    const audit_steps *s = &what->steps;
    if (!can_show_rescaling(what)) return (whitening){0};
    hypothesis h = {.whitening = {.centred = true, .scaled = true}};
    if (bsw_reproduces(e, &h)) return h.whitening;
    int64_t live = 0;
    for (int64_t t = s->judged_begin; t < s->judged_end; t++)
        live += is_live(s, t);
    h.whitening.over = RUN_OF_SEQUENCE;
    const bool can_show = s->sequences > 1 && live >= FEWEST_TO_RESCALE * s->sequences;
    return can_show && bsw_reproduces(e, &h) ? h.whitening : (whitening){0};
}

static bool is_all_zero(const audit *what) {
    const audit_steps *s = &what->steps;
    for (int64_t t = s->judged_begin; t < s->judged_end; t++) {
        if (is_live(s, t) && s->theirs[t] != 0) return false;
    }
    return !is_single(what->result);
}

/* A mean of 0 or a deviation of 1 may come about without whitening. */
static void drop_chance_whitening(evidence *e, hypothesis *h) {
    hypothesis plain = *h;
    plain.whitening = (whitening){0};
    if (is_whitened(h->whitening) && !h->on_wrong_axis && bsw_reproduces(e, &plain)) *h = plain;
}

/* A fitted number or a blurred match explains less than an exact one, so they come later. */
static void search_known(audit *what, evidence *e, const hypothesis *base, explanations *into) {
    const bool is_fully_whitened = base->whitening.centred && base->whitening.scaled;
    if (!is_fully_whitened) search_one_mistake(what, e, &(hypothesis){0}, into);
    if (!into->count && is_whitened(base->whitening)) bsw_search(e, base, 0, EXACT, into);
    if (!into->count && is_whitened(base->whitening)) search_one_mistake(what, e, base, into);
    if (!into->count && is_right_as_a_difference(what))
        into->found[into->count++] = (hypothesis){0};
    if (!into->count) bsw_search_discounts(e, base, into);
    if (!into->count) bsw_search(e, base, 1, BLURRED, into);
    if (!into->count) {
        bsw_search(e, base, 2, ROUNDED, into);
        search_axes(what, *base, 1, into);
    }
}

/* Keeps formulas that are wrong, or in 16 bits any that account for every step. A mean of 0 alone
 * may be chance, so then the result is first taken as it is. */
static void recover(audit *what, whitening how, diagnosis *into) {
    const bool is_sure = how.centred && how.scaled;
    for (int turn = 0; turn <= is_whitened(how); turn++) {
        if (into->formulas && (is_sure || !into->formulas->missing)) return;
        const whitening undone = turn == !is_sure ? how : (whitening){0};
        recovery *found = bsw_recover(&what->bench, &what->steps, undone);
        const bool is_kept = found && (found->wrong || (into->is_in_16_bits && !found->missing)) &&
                             (!into->formulas || found->missing < into->formulas->missing);
        free(is_kept ? into->formulas : found);
        if (is_kept) into->formulas = found, into->whitening = undone;
    }
}

static void recover_in_16_bits(audit *what, whitening how, diagnosis *into) {
    audit_precision *precision = &what->bench.precision;
    const audit_precision usual = *precision;
    precision->stored = bsw_rounding_of(usual.fits[BSW_BFLOAT16] ? BSW_BFLOAT16 : BSW_FLOAT16);
    precision->declared = precision->each_step = precision->stored;
    into->is_in_16_bits = true;
    recover(what, how, into);
    *precision = usual;
}

static int compare_numbers(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static bool is_shuffled(audit *what) {
    const audit_steps *s = &what->steps;
    attempt spare = {.room = &what->bench.room};
    what->bench.room.used = 1;
    double *theirs = bsw_spare_numbers(&spare), *right = bsw_spare_numbers(&spare);
    for (audit_run run = {0}; bsw_next_run(s, RUN_OF_SEQUENCE, &run);) {
        size_t count = 0;
        double surplus = 0, tolerance = 0;
        for (int64_t t = run.begin; t < run.end; t++) {
            if (!is_live(s, t)) continue;
            theirs[count] = s->theirs[t];
            right[count++] = what->right.y[t];
            surplus += s->theirs[t] - what->right.y[t];
            tolerance = fmax(tolerance, what->right.tolerance[t]);
        }
        /* Equal sums cost no sorting to rule out. */
        if (!(fabs(surplus) <= tolerance * sqrt((double)count))) return false;
        qsort(theirs, count, sizeof *theirs, compare_numbers);
        qsort(right, count, sizeof *right, compare_numbers);
        while (count--) {
            if (fabs(theirs[count] - right[count]) > tolerance) return false;
        }
    }
    return true;
}

static void explain(audit *what, evidence *e, diagnosis *found) {
    explanations *known = &found->known;
    /* Too many pairs of mistakes give 0 everywhere for a match to mean anything. */
    found->is_all_zero = is_all_zero(what);
    if (found->is_all_zero) {
        search_one_mistake(what, e, &(hypothesis){0}, known);
        return;
    }
    const hypothesis base = {.whitening = bsw_find_whitening(&what->steps, &what->bench.precision)};
    search_known(what, e, &base, known);
    if (known->count) return;
    found->rescaling = find_rescaling(what, e);
    const bool is_rescaled = is_whitened(found->rescaling);
    /* A deviation of 1 means whitening that put the mean back. */
    if (is_rescaled && found->rescaling.over == RUN_OF_ALL && base.whitening.scaled)
        known->found[known->count++] = (hypothesis){.whitening = found->rescaling};
    if (known->count) return;
    /* What is centred on its own mean may well be scaled by another of its statistics. */
    if (is_rescaled && base.whitening.centred) return;
    recover(what, base.whitening, found);
    if (is_rescaled && found->formulas &&
        carried_term(&found->formulas->places[0].yours).offset > 1) {
        /* Such a formula only subtracts a shift from itself. */
        free(found->formulas);
        found->formulas = NULL;
    }
    if (is_rescaled || (found->formulas && !found->formulas->missing)) return;
    const audit_precision *precision = &what->bench.precision;
    const bool fits_16_bits = precision->fits[BSW_FLOAT16] || precision->fits[BSW_BFLOAT16];
    if (fits_16_bits || precision->digits.absolute > 0) bsw_search(e, &base, 2, BLURRED, known);
    if (known->count || found->formulas) return;
    found->is_shuffled = !is_single(what->result) && is_shuffled(what);
    if (!found->is_shuffled && fits_16_bits && !precision->whole)
        recover_in_16_bits(what, base.whitening, found);
}

/* Takes the attempt's arrays out of the room, so that later attempts leave them alone. Returns the
 * last step at which the result is wrong, or -1. */
static int64_t find_right(audit *what) {
    attempt a;
    audit_room *room = &what->bench.room;
    bsw_predict(&a, &what->bench, &what->steps, &(hypothesis){0}, WITH_TOLERANCE);
    if (room->failed) return -1;
    for (int index = 1; index < MOST_BUFFERS; index++) {
        if (room->buffer[index] == a.y || room->buffer[index] == a.tolerance)
            room->buffer[index] = NULL;
    }
    free(what->right.y);
    free(what->right.tolerance);
    what->right = a;
    return bsw_last_miss(&a, &what->steps);
}

/* Float32 terms are allowed for, but not a float64 result that was summed or kept in float32, or
 * cut to fewer digits. */
static bool was_narrowed(audit *what) {
    audit_precision *precision = &what->bench.precision;
    const bool is_short = precision->digits.absolute > 0 &&
                          precision->declared.relative < precision->each_step.relative;
    if (!precision->fits[BSW_FLOAT32] && !is_short) return false;
    precision->each_step = precision->declared;
    precision->running_sum = precision->declared.relative;
    return find_right(what) >= 0 && !is_right_as_a_difference(what);
}

diagnosis bsw_diagnose(audit *what, bool is_from_whitened) {
    diagnosis found = {.is_from_whitened = is_from_whitened};
    const int64_t last_miss = find_right(what);
    if (last_miss < 0) {
        found.known.count = 1;
        if (!what->bench.room.failed && was_narrowed(what))
            found.known.found[0].slips[0].mistake =
                bsw_mistake_made_by(what->bench.precision.fits[BSW_FLOAT32] ? bsw_round_each_step
                                                                            : bsw_round_to_digits);
    } else if (!is_from_whitened) {
        evidence e;
        bsw_open_evidence(&e, &what->bench, &what->steps, last_miss);
        explain(what, &e, &found);
        if (found.known.count) drop_chance_whitening(&e, &found.known.found[0]);
        bsw_close_evidence(&e);
    }
    return found;
}
