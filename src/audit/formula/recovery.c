#include "audit/formula/recovery.h"

#include "audit/formula/right_formula.h"
#include "audit/formula/unmasked.h"
#include "audit/formula/unwhiten.h"

#include <stdlib.h>

typedef struct {
    regression fit;
    surroundings *around;
    recurrence right_inside;
    int depth; /* how many steps before an end the right formula changes */
    bool counts[PLACES + 1];
    bool failed;
} recovering;

static bool is_finite(const double *numbers, int64_t count) {
    bool all = true;
    for (int64_t t = 0; numbers && t < count; t++)
        all &= fabs(numbers[t]) <= DBL_MAX;
    return all;
}

static double if_it_clips(double limit, double ratio) { return limit < ratio ? limit : 1; }

/* False if the weights vary by step, or the numbers cannot be fitted. */
static bool describe_steps(regression *r) {
    audit_steps *s = &r->steps;
    if (!can_have_formulas(s) || !is_finite(s->rewards, s->count) ||
        !is_finite(s->values, s->count))
        return false;
    s->gamma = gamma_at(s, 0);
    s->lam = lam_at(s, 0);
    s->gammas = s->lams = NULL;
    const double ratio = s->log_ratios ? exp(s->log_ratios[0]) : 1;
    r->constants = (formula_constants){.gamma = s->gamma,
                                       .lam = s->lam,
                                       .ratio = ratio,
                                       .rho_max = if_it_clips(s->limits.rho_max, ratio),
                                       .c_max = if_it_clips(s->limits.c_max, ratio),
                                       .pg_rho_max = if_it_clips(s->limits.pg_rho_max, ratio),
                                       .reach = (int)fmax(NEARBY, s->n + 1)};
    const double *inputs[] = {s->rewards,          s->values,   s->next_values,
                              s->truncated_values, s->q_values, s->bootstraps};
    for (term_source source = 0; source < TERM_RESULT; source++) {
        const int64_t count = source == TERM_BOOTSTRAP ? s->sequences : s->count;
        r->sources[source] = is_zero(inputs[source], count) ? NULL : inputs[source];
    }
    r->sources[TERM_RESULT] = s->theirs;
    return true;
}

static bool changes_the_right_formula(const recovering *job, int place) {
    return is_before_an_end(place) && distance_of(place) <= job->depth;
}

static void count_places_within(recovering *job, int distance) {
    for (int place = 1; place < ZERO_REWARD; place++)
        job->counts[place] =
            distance_of(place) <= distance || changes_the_right_formula(job, place);
    job->counts[NO_PLACE] = true;
}

static void assign_places(recovering *job) {
    for (int64_t t = 0; t < job->fit.steps.count; t++) {
        const surroundings own = job->around[t];
        job->fit.place[t] =
            is_far_from_ends(own) ? INSIDE : (uint16_t)place_among(own, job->counts);
    }
}

/* A backward recurrence, solved for its later result, holds too. */
static bool is_solved_backwards(const recurrence *f) {
    const term carried = carried_term(f);
    return carried.offset < 0 && fabs(carried.weight) >= 1 &&
           bsw_weight_of(f, TERM_REWARDS, 0) == 0;
}

/* From as many steps as will agree, since a wrong loop may feel an end from some way off. */
static bool find_inside(recovering *job, recurrence *inside) {
    static const int distances[] = {0, 1, PLACES};
    const priors likely = {{job->right_inside}, 1, 0};
    for (size_t index = 0; index < sizeof distances / sizeof *distances; index++) {
        count_places_within(job, distances[index]);
        assign_places(job);
        if (bsw_find_formula(&job->fit, INSIDE, &likely, inside) && !is_solved_backwards(inside) &&
            (is_same_recurrence(inside, &job->right_inside) ||
             !bsw_is_right_in_disguise(&job->fit, inside)))
            return true;
    }
    return false;
}

static bool serves(const regression *r, const recurrence *f, regression_row at) {
    const int64_t *bounds = r->steps.offsets + at.sequence;
    for (const term *each = f->terms; each < f->terms + f->count; each++) {
        if (at.t + each->offset < bounds[0] || at.t + each->offset >= bounds[1]) return false;
    }
    return bsw_holds_at(r, f, at);
}

/* Leaves the fewest and nearest places that hold every step which `inside` does not serve. */
static void choose_places(recovering *job, const recurrence *inside) {
    enum { MOST_MISSES = 1024 }; /* more kinds than this have no formulas worth finding */
    surroundings misses[MOST_MISSES];
    int count = 0;
    const audit_steps *s = &job->fit.steps;
    for (audit_run run = {0}; bsw_next_run(s, RUN_OF_SEQUENCE, &run);) {
        for (regression_row at = {run.begin, run.sequence}; at.t < run.end; at.t++) {
            const surroundings own = job->around[at.t];
            if (is_far_from_ends(own) || own.places[0] == NO_PLACE ||
                changes_the_right_formula(job, own.places[0]) || serves(&job->fit, inside, at))
                continue;
            int known = 0;
            while (known < count && memcmp(&misses[known], &own, sizeof own) != 0)
                known++;
            if (known == count && count < MOST_MISSES) misses[count++] = own;
        }
    }
    count_places_within(job, PLACES);
    for (int place = ZERO_REWARD - 1; place > INSIDE && count < MOST_MISSES; place--) {
        bool is_needed = changes_the_right_formula(job, place);
        for (int index = 0; !is_needed && index < count; index++)
            is_needed = place_among(misses[index], job->counts) == place;
        job->counts[place] = is_needed;
    }
    assign_places(job);
}

const place_formulas *bsw_formulas_at(const recovery *found, int place) {
    for (const place_formulas *at = found->places; at < found->places + found->count; at++) {
        if (at->place == place && at->is_found) return at;
    }
    return NULL;
}

/* The place of an end that is no sequence's last step. */
static int twin_of(int place) {
    const landmark mark = landmark_of(place);
    if (mark != TO_LAST_TERMINATED && mark != TO_LAST_TRUNCATED) return NO_PLACE;
    return place_at(mark == TO_LAST_TERMINATED ? TO_TERMINATED : TO_TRUNCATED, distance_of(place));
}

static void find_at_place(recovering *job, const recovery *so_far, place_formulas *at) {
    at->right = job->right_inside;
    if (changes_the_right_formula(job, at->place))
        job->failed |= !bsw_right_formula(&job->fit, at->place, &at->right);
    const recurrence *inside = &so_far->places[0].yours;
    priors likely = {{at->right, *inside}, 2, carried_term(inside).offset < 0 ? -1 : 1};
    const place_formulas *twin = bsw_formulas_at(so_far, twin_of(at->place));
    if (twin) likely.formulas[likely.count++] = twin->yours;
    /* A last step whose flag is missed is a plain last step. */
    if (twin_of(at->place) != NO_PLACE && distance_of(at->place) <= job->depth)
        job->failed |= !bsw_right_formula(&job->fit, place_at(TO_LAST, distance_of(at->place)),
                                          &likely.formulas[likely.count++]);
    /* A flag that is read a step away brings its formula along. */
    const landmark mark = landmark_of(at->place);
    const bool is_cut = mark == TO_TRUNCATED || mark == TO_LAST_TRUNCATED || mark == FROM_TRUNCATED;
    job->failed |= !bsw_right_formula(&job->fit, place_at(is_cut ? TO_TRUNCATED : TO_TERMINATED, 0),
                                      &likely.formulas[likely.count++]);
    at->is_found = bsw_find_formula(&job->fit, at->place, &likely, &at->yours);
}

static bool repeats(const place_formulas *at, const place_formulas *other) {
    return is_same_recurrence(&at->yours, &other->yours) &&
           is_same_recurrence(&at->right, &other->right);
}

/* A reader takes an end that is not listed to be like its twin or else right, and any other step to
 * be like those inside. So a right formula is listed where that would mislead. */
static bool is_worth_listing(recovering *job, const recovery *so_far, const place_formulas *at) {
    if (!at->is_found) return true;
    const place_formulas *like = changes_the_right_formula(job, at->place)
                                     ? bsw_formulas_at(so_far, twin_of(at->place))
                                     : so_far->places;
    if (is_wrong(at)) return !like || !repeats(at, like);
    bool misleads = false;
    for (int row = 0; like && row < job->fit.row_count; row++)
        misleads |= !bsw_holds_at(&job->fit, &like->yours, job->fit.rows[row]);
    return misleads;
}

static recovery *new_recovery(recovering *job, size_t most_places) {
    recovery *found = malloc(sizeof *found + most_places * sizeof *found->places);
    job->failed |= !found;
    if (found) *found = (recovery){.constants = job->fit.constants};
    return found;
}

/* The sample is that of `at`. */
static void count_if_wrong(const recovering *job, recovery *found, const place_formulas *at) {
    if (!is_wrong(at) || bsw_is_right_in_disguise(&job->fit, &at->yours)) return;
    found->wrong++;
    found->most_steps = (int)larger(found->most_steps, job->fit.row_count);
    found->lacks_rewards |= at->place < ZERO_REWARD && bsw_lacks_rewards(&job->fit, at->place);
}

/* A loop that tests `reward != 0` has two formulas, and dense rewards show only one. */
static recovery *find_branches(recovering *job) {
    regression *r = &job->fit;
    bool has_zeros = false;
    for (int64_t t = 0; t < r->steps.count; t++) {
        if (r->place[t] != INSIDE) continue;
        r->place[t] = r->steps.rewards[t] == 0 ? ZERO_REWARD : NONZERO_REWARD;
        has_zeros |= r->place[t] == ZERO_REWARD;
    }
    recovery *found = has_zeros ? new_recovery(job, 2) : NULL;
    for (int place = NONZERO_REWARD; found && place >= ZERO_REWARD; place--) {
        place_formulas *at = &found->places[found->count++];
        *at = (place_formulas){.place = place, .right = job->right_inside};
        at->is_found = bsw_find_formula(r, place, &(priors){{at->right}, 1, 0}, &at->yours);
        count_if_wrong(job, found, at);
        if (at->is_found) continue;
        free(found);
        found = NULL;
    }
    return found;
}

static recovery *find_formulas(recovering *job) {
    recurrence inside;
    if (!find_inside(job, &inside)) return find_branches(job);
    choose_places(job, &inside);
    bool has_steps[PLACES + 1] = {false};
    size_t count = 1;
    for (int64_t t = 0; t < job->fit.steps.count; t++)
        has_steps[job->fit.place[t]] = true;
    for (int place = 1; place < PLACES; place++)
        count += has_steps[place];
    recovery *found = new_recovery(job, count);
    if (!found) return NULL;
    found->places[found->count++] = (place_formulas){INSIDE, true, inside, job->right_inside};
    count_if_wrong(job, found, found->places);
    for (int place = 1; place < PLACES; place++) {
        if (!has_steps[place]) continue;
        place_formulas *at = &found->places[found->count];
        at->place = place;
        find_at_place(job, found, at);
        if (!is_worth_listing(job, found, at)) continue;
        found->count++;
        found->missing += !at->is_found;
        count_if_wrong(job, found, at);
    }
    return found;
}

/* A step reads its own result and another, and its terms may have been summed in any order. */
static allowance tolerance_of(allowance each_step, allowance stored) {
    return (allowance){2 * (each_step.relative + stored.relative),
                       3 * (each_step.absolute + stored.absolute)};
}

/* The finer the tolerance, the fewer steps prove a formula. So float64 gets a try by itself. */
static recovery *find_at_any_precision(recovering *job, const audit_precision *precision) {
    job->fit.tolerance = tolerance_of(precision->declared, precision->stored);
    recovery *fine = find_formulas(job);
    if ((fine && !fine->missing) || precision->each_step.relative == precision->declared.relative)
        return fine;
    job->fit.tolerance = tolerance_of(precision->each_step, precision->stored);
    recovery *coarse = find_formulas(job);
    const bool is_better = !fine || (coarse && coarse->missing < fine->missing);
    free(is_better ? fine : coarse);
    return is_better ? coarse : fine;
}

/* A lone wrong number is the last step that is far from right. */
static void suspect_the_last_miss(regression *r) {
    int64_t t = r->steps.count - 1;
    while (t > 0 &&
           fabs(r->steps.theirs[t] - r->right_results[t]) <= 1e-3 * (1 + fabs(r->right_results[t])))
        t--;
    r->suspects[r->suspect_count++] = (regression_row){t, bsw_audit_sequence_at(&r->steps, t)};
}

static recovery *recover_unmasked(recovering *job, const uint8_t *gaps, audit_bench *bench,
                                  whitening how) {
    regression *r = &job->fit;
    const audit_precision precision = bench->precision;
    attempt right;
    bsw_predict(&right, bench, &r->steps, &(hypothesis){0}, RESULT_ONLY);
    r->right_results = right.y;
    suspect_the_last_miss(r);
    job->around = bsw_allocate_steps(r->steps.count * (int64_t)sizeof *job->around);
    r->place = bsw_allocate_steps(r->steps.count * (int64_t)sizeof *r->place);
    job->failed = !job->around || !r->place || !bsw_open_regression(r) ||
                  !bsw_right_formula(r, INSIDE, &job->right_inside);
    if (job->failed) return NULL;
    for (int index = 0; job->right_inside.count > index; index++) {
        const term each = job->right_inside.terms[index];
        if (each.source == TERM_REWARDS) job->depth = each.offset;
    }
    bsw_find_surroundings(&r->steps, gaps, r->constants.reach, job->around);
    if (!is_whitened(how)) return find_at_any_precision(job, &precision);

    r->tolerance = tolerance_of(precision.each_step, precision.stored);
    double *before = bsw_allocate_steps(r->steps.count * (int64_t)sizeof *before);
    job->failed = !before;
    recovery *found = NULL;
    bool is_undone = false;
    for (int distance = 1; before && !is_undone && distance <= NEARBY; distance += NEARBY - 1) {
        count_places_within(job, distance);
        assign_places(job);
        is_undone = bsw_unwhiten(r, &job->right_inside, how, before);
    }
    if (is_undone) {
        for (int64_t t = 0; t < r->steps.count; t++) {
            if (isnan(before[t])) job->around[t].places[0] = NO_PLACE;
        }
        r->sources[TERM_RESULT] = r->steps.theirs = before;
        /* For the error of the scale and the shift, which many coarse steps average out. */
        r->tolerance.relative += fmin(7 * r->tolerance.relative, 1e-4);
        found = find_formulas(job);
    }
    free(before);
    return found;
}

recovery *bsw_recover(audit_bench *bench, const audit_steps *steps, whitening how) {
    if (steps->judged_end - steps->judged_begin < steps->count) return NULL;
    recovering job = {.fit.steps = *steps};
    audit_steps unmasked = {0};
    uint8_t *gaps = NULL;
    recovery *found = NULL;
    job.failed = steps->mask && !bsw_copy_unmasked(steps, &unmasked, &gaps);
    if (steps->mask) job.fit.steps = unmasked;
    if (!job.failed && describe_steps(&job.fit)) found = recover_unmasked(&job, gaps, bench, how);
    bench->room.failed |= job.failed;
    bsw_close_regression(&job.fit);
    free(job.around);
    free(job.fit.place);
    free(gaps);
    bsw_free_audit_steps(&unmasked);
    return found;
}
