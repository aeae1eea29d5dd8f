#include "audit/attempt.h"

#include <math.h>
#include <stdlib.h>

bool bsw_open_room(audit_room *room, const audit_steps *steps, int64_t threads) {
    *room =
        (audit_room){.capacity = larger(steps->count, steps->sequences) + 1, .threads = threads};
    room->buffer[0] = bsw_allocate_steps(room->capacity * (int64_t)sizeof(double));
    room->failed = !room->buffer[0];
    return !room->failed;
}

void bsw_close_room(audit_room *room) {
    for (int index = 0; index < MOST_BUFFERS; index++)
        free(room->buffer[index]);
}

double *bsw_spare_numbers(attempt *a) {
    audit_room *room = a->room;
    if (room->used < MOST_BUFFERS && !room->buffer[room->used])
        room->buffer[room->used] = bsw_allocate_steps(room->capacity * (int64_t)sizeof(double));
    if (room->used < MOST_BUFFERS && room->buffer[room->used]) return room->buffer[room->used++];
    room->failed = true;
    return room->buffer[0];
}

static void *copy_of(attempt *a, const void *from, size_t size) {
    void *copy = bsw_spare_numbers(a);
    size *= (size_t)a->steps.count;
    return from ? memmove(copy, from, size) : memset(copy, 0, size);
}

double *bsw_copy_numbers(attempt *a, const double *from) { return copy_of(a, from, sizeof *from); }
uint8_t *bsw_copy_flags(attempt *a, const uint8_t *from) { return copy_of(a, from, sizeof *from); }

static bsw_array vector(const void *data, bsw_type type, const int64_t *length) {
    return data ? (bsw_array){.data = data, .type = type, .ndim = 1, .shape = length}
                : (bsw_array){0};
}

static bsw_array numbers_or(const double *data, double otherwise, const int64_t *length) {
    return data ? vector(data, BSW_FLOAT64, length) : BSW_NUMBER(otherwise);
}

double *bsw_run_kernel(attempt *a, const audit_steps *s) {
    static const double zero = 0;
    static const int64_t same_element = 0;
    const bsw_array zeros = {&zero, BSW_FLOAT64, 1, &s->count, &same_element, 0};
    const int64_t offset_count = s->sequences + 1;
    bsw_args args = {.size = sizeof args,
                     .rewards = s->rewards ? vector(s->rewards, BSW_FLOAT64, &s->count) : zeros,
                     .next_values = vector(s->next_values, BSW_FLOAT64, &s->count),
                     .gamma = numbers_or(s->gammas, s->gamma, &s->count),
                     .terminated = vector(s->terminated, BSW_BOOL, &s->count),
                     .truncated = vector(s->truncated, BSW_BOOL, &s->count),
                     .mask = vector(s->mask, BSW_BOOL, &s->count),
                     .offsets = vector(s->offsets, BSW_INT64, &offset_count)};
    if (!s->next_values) args.bootstrap = numbers_or(s->bootstraps, 0, &s->sequences);
    if (s->truncated_values || !s->next_values)
        args.truncated_values = numbers_or(s->truncated_values, 0, &s->count);
    if (s->estimator != BSW_RETURNS)
        args.values = s->values ? vector(s->values, BSW_FLOAT64, &s->count) : zeros;
    if (has_trace(s)) args.lam = numbers_or(s->lams, s->lam, &s->count);
    if (s->estimator == BSW_NSTEP_RETURNS) args.n = BSW_NUMBER(s->n);
    if (has_ratios(s)) {
        args.log_ratios = vector(s->log_ratios, BSW_FLOAT64, &s->count);
        args.c_max = BSW_NUMBER(s->limits.c_max);
    }

    double *y = bsw_spare_numbers(a);
    const bsw_array out = vector(y, BSW_FLOAT64, &s->count);
    const bsw_context *context = BSW_CONTEXT(.threads = a->room->threads);
    bsw_status status;
    switch (s->estimator) {
    case BSW_GAE: {
        const bsw_array unused = vector(bsw_spare_numbers(a), BSW_FLOAT64, &s->count);
        status = bsw_gae(&args, &out, &unused, context);
        a->room->used--;
        break;
    }
    case BSW_VTRACE: {
        const bsw_array unused = vector(bsw_spare_numbers(a), BSW_FLOAT64, &s->count);
        args.rho_max = BSW_NUMBER(s->limits.rho_max);
        args.pg_rho_max = BSW_NUMBER(s->limits.pg_rho_max);
        status = bsw_vtrace(&args, s->output ? &unused : &out, s->output ? &out : &unused, context);
        a->room->used--;
        break;
    }
    case BSW_RETRACE:
        args.q_values = s->q_values ? vector(s->q_values, BSW_FLOAT64, &s->count) : zeros;
        status = bsw_retrace(&args, &out, context);
        break;
    case BSW_LAMBDA_RETURNS: status = bsw_lambda_returns(&args, &out, context); break;
    case BSW_NSTEP_RETURNS: status = bsw_nstep_returns(&args, &out, context); break;
    case BSW_TD_TARGETS: status = bsw_td_targets(&args, &out, context); break;
    default: status = bsw_returns(&args, &out, context); break;
    }
    /* A discount that was ignored on a masked step may be out of range once the mask is gone. */
    for (int64_t t = 0; status != BSW_OK && t < s->count; t++)
        y[t] = NAN;
    a->room->failed |= status == BSW_NO_MEMORY;
    return y;
}

void bsw_spell_out(attempt *a) {
    audit_steps *s = &a->steps;
    audit_steps bare = *s;
    bare.estimator = BSW_TD_TARGETS;
    bare.rewards = bare.gammas = NULL;
    bare.gamma = 1;
    s->next_values = bsw_run_kernel(a, &bare);
    uint8_t *ends = bsw_copy_flags(a, s->truncated);
    for (int64_t t = 0; bare.terminated && t < bare.count; t++)
        ends[t] |= bare.terminated[t];
    s->truncated = ends;
    s->terminated = NULL;
    s->truncated_values = NULL;
}

BSW_INLINE double finite_size(double number) {
    const double size = fabs(number);
    return size <= DBL_MAX ? size : 0;
}

/* Makes gamma the whole weight of the next step's result. */
static void fold_lam(attempt *a, audit_steps *s) {
    double *weights = s->gammas || s->lams ? bsw_spare_numbers(a) : NULL;
    for (int64_t t = 0; weights && t < s->count; t++)
        weights[t] = weight_at(s, t);
    s->gammas = weights;
    s->gamma *= s->lam;
    s->lams = NULL;
    s->lam = 1;
}

const double *bsw_reduce_to_terms(attempt *a) {
    bsw_spell_out(a);
    audit_steps *s = &a->steps;
    const double *after = s->next_values;
    const bool is_gae = s->estimator == BSW_GAE;
    double *terms = bsw_spare_numbers(a), *sizes = bsw_spare_numbers(a);
    for (audit_run run = {0}; bsw_next_run(s, RUN_OF_SEQUENCE, &run);) {
        const int64_t last = last_live(s, run.sequence);
        for (int64_t t = run.begin; t < run.end; t++) {
            const double share = is_gae || s->truncated[t] || t == last ? 1 : 1 - lam_at(s, t);
            const double ahead = share > 0 ? gamma_at(s, t) * share * after[t] : 0;
            terms[t] = s->rewards[t] + ahead - (is_gae ? s->values[t] : 0);
            sizes[t] = fabs(s->rewards[t]) + fabs(ahead);
        }
    }
    drop_values(s);
    fold_lam(a, s);
    s->estimator = BSW_RETURNS;
    s->rewards = terms;
    s->values = sizes; /* only the tolerance reads them */
    s->terminated = s->truncated;
    s->truncated = NULL;
    return after;
}

void bsw_set_values_aside(attempt *a) {
    audit_steps values_alone = a->steps;
    values_alone.rewards = NULL;
    a->addend = bsw_run_kernel(a, &values_alone);
    drop_values(&a->steps);
}

/* Each step errs in proportion to its terms and its result, which between them bound its v+ too.
 * Those errors then add up as rewards do. A result that a step only adds to is no term of it. */
void bsw_find_tolerance(attempt *a) {
    const audit_steps s = a->steps;
    const allowance each = a->precision.each_step;
    const double *y = a->y;
    const double *values = s.values ? s.values : s.next_values;
    const bool only_adds = s.gamma * s.lam == 1 && !s.gammas && !s.lams && !has_ratios(&s) &&
                           s.estimator != BSW_NSTEP_RETURNS;
    const double of_term = values ? each.relative : 0;
    const double of_result =
        (values ? 1 : 2) * (only_adds ? a->precision.running_sum : each.relative);
    double *errors = bsw_spare_numbers(a);
    if (!values) values = y;
    for (int64_t t = 0; t < s.count; t++) {
        errors[t] = each.absolute + each.relative * finite_size(s.rewards[t]) +
                    of_term * finite_size(values[t]) + of_result * finite_size(y[t]);
    }
    for (int64_t t = 0; s.q_values && t < s.count; t++)
        errors[t] += each.relative * finite_size(s.q_values[t]);
    for (audit_run run = {0}; only_adds && bsw_next_run(&s, RUN_OF_EPISODE, &run);) {
        int64_t last = run.end - 1;
        while (last > run.begin && !is_live(&s, last))
            last--;
        errors[last] += each.relative * finite_size(y[last]);
    }
    a->tolerance = errors;
    for (int64_t t = 0; a->stepwise && t + 1 < s.count; t++) {
        const int64_t next = is_live(&s, t) ? live_from(&s, t + 1, s.count - 1) : t;
        errors[t] += each.relative * finite_size(y[next]);
    }
    if (a->stepwise) return;
    audit_steps sums = s;
    sums.rewards = errors;
    drop_values(&sums);
    if (s.estimator != BSW_NSTEP_RETURNS && !has_ratios(&s)) {
        sums.estimator = BSW_RETURNS;
        fold_lam(a, &sums);
    }
    a->tolerance = bsw_run_kernel(a, &sums);
    /* A small ratio shrinks a step's terms, but not the value that they are added to. An infinite
     * one leaves no bound. */
    for (int64_t t = 0; has_ratios(&s) && t < s.count; t++)
        a->tolerance[t] = isnan(a->tolerance[t]) ? INFINITY : a->tolerance[t] + errors[t];
}

void bsw_follow_theirs(attempt *a) {
    const audit_steps *s = &a->steps;
    for (audit_run run = {0}; bsw_next_run(s, RUN_OF_EPISODE, &run);) {
        double drift = 0;
        for (int64_t t = run.end - 1; t >= run.begin; t--) {
            if (!is_live(s, t)) continue;
            const double exact = a->y[t];
            a->y[t] += weight_at(s, t) * drift;
            drift = s->theirs[t] - exact;
            if (a->values_added) drift -= a->values_added * a->given->values[t];
            if (!isfinite(drift)) drift = 0; /* a NaN of theirs explains no other */
        }
    }
}
