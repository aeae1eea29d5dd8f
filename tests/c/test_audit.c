/* bsw_audit through its C interface. tests/python holds the loops for every kind. */
#include "check.h"

#include <backsweep/audit.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST = 3000 };
static const double GAMMA = 0.9, LAM = 0.8;
static double rewards[MOST], values[MOST], finals[MOST], result[MOST], unused[MOST];
static uint8_t terminated[MOST], truncated[MOST], mask[MOST];
static char message[256];
static const bsw_context context = {
    .size = sizeof(bsw_context), .message = message, .message_size = sizeof message};

static void fill(void) {
    for (int t = 0; t < MOST; t++) {
        rewards[t] = 3 * sin(t * t + 1);
        values[t] = 5 * cos(3 * t * t + 2);
        finals[t] = 2 + sin(t);
        terminated[t] = t % 17 == 4;
        truncated[t] = t % 23 == 9;
        mask[t] = t % 7 != 5 && t % 11 != 0;
    }
}

static bsw_array view(const void *data, bsw_type type, int ndim, const int64_t *shape) {
    return (bsw_array){.data = data, .type = type, .ndim = ndim, .shape = shape};
}

static bsw_args arguments(bsw_estimator estimator, int ndim, const int64_t *shape) {
    bsw_args args = *BSW_ARGS(.rewards = view(rewards, BSW_FLOAT64, ndim, shape),
                              .terminated = view(terminated, BSW_BOOL, ndim, shape),
                              .truncated = view(truncated, BSW_BOOL, ndim, shape),
                              .truncated_values = view(finals, BSW_FLOAT64, ndim, shape),
                              .mask = view(mask, BSW_BOOL, ndim, shape), .gamma = BSW_NUMBER(GAMMA),
                              .bootstrap = BSW_NUMBER(1.5), .axis = BSW_NUMBER(0));
    if (estimator != BSW_RETURNS) args.values = view(values, BSW_FLOAT64, ndim, shape);
    if (estimator == BSW_GAE || estimator == BSW_LAMBDA_RETURNS) args.lam = BSW_NUMBER(LAM);
    if (estimator == BSW_NSTEP_RETURNS) args.n = BSW_NUMBER(3);
    return args;
}

static bsw_array compute(bsw_estimator estimator, bsw_args args) {
    const bsw_array out = view(result, BSW_FLOAT64, args.rewards.ndim, args.rewards.shape);
    const bsw_array second = view(unused, BSW_FLOAT64, out.ndim, out.shape);
    const bsw_status status = estimator == BSW_RETURNS ? bsw_returns(&args, &out, &context)
                              : estimator == BSW_GAE   ? bsw_gae(&args, &out, &second, &context)
                              : estimator == BSW_LAMBDA_RETURNS
                                  ? bsw_lambda_returns(&args, &out, &context)
                                  : bsw_nstep_returns(&args, &out, &context);
    CHECK(status == BSW_OK, "refused: %s", message);
    return out;
}

/* `kind` is the only fault, or NULL for none. */
static void expect(const char *kind, bsw_estimator estimator, bsw_array theirs,
                   const bsw_args *args, uint32_t options) {
    bsw_verdict *verdict;
    CHECK(bsw_audit(estimator, &theirs, args, options, &verdict, &context) == BSW_OK, "refused: %s",
          message);
    CHECK(verdict->ok == !kind, "estimator %d: expected %s, not: %s", estimator, kind ? kind : "ok",
          verdict->ok ? "ok" : verdict->findings[0]->message);
    for (int index = 0; kind && index < verdict->finding_count; index++) {
        const bsw_finding *finding = verdict->findings[index];
        CHECK(finding->is_note || strcmp(finding->kind, kind) == 0,
              "estimator %d: expected %s, not %s", estimator, kind, finding->kind);
    }
    bsw_verdict_free(verdict);
}

/* An unexplained result takes every mistake through the sanitizers. */
static void test_mistakes(bsw_estimator estimator, int ndim, const int64_t *shape) {
    const bsw_args args = arguments(estimator, ndim, shape);
    const bsw_array right = compute(estimator, args);
    expect(NULL, estimator, right, &args, 0);
    result[1] += 1;
    expect("unexplained", estimator, right, &args, 0);
    result[shape[0] - 2] += 1;
    expect("unexplained", estimator, right, &args, 0);
    bsw_args faulty = args;
    faulty.truncated_values = BSW_NUMBER(0);
    expect("truncation_as_termination", estimator, compute(estimator, faulty), &args, 0);
    faulty = args;
    faulty.gamma = BSW_NUMBER(0.95);
    expect("wrong_gamma", estimator, compute(estimator, faulty), &args, 0);
}

static void pass_through_text(double *numbers, int digits, bool are_decimals) {
    for (int t = 0; t < MOST; t++) {
        char text[64];
        (void)snprintf(text, sizeof text, are_decimals ? "%.*f" : "%.*g", digits, numbers[t]);
        numbers[t] = strtod(text, NULL);
    }
}

static void test_text(bsw_estimator estimator, int digits, bool are_decimals, bool inputs_too) {
    static const int64_t shape[] = {200};
    const bsw_args args = arguments(estimator, 1, shape);
    for (int is_faulty = 0; is_faulty <= 1; is_faulty++) {
        bsw_args used = args;
        if (is_faulty) used.truncated_values = BSW_NUMBER(0);
        const bsw_array theirs = compute(estimator, used);
        double *const columns[] = {result, rewards, values, finals};
        for (size_t index = 0; index < (inputs_too ? COUNT(columns) : 1); index++)
            pass_through_text(columns[index], digits, are_decimals);
        expect(is_faulty ? "truncation_as_termination" : NULL, estimator, theirs, &args,
               BSW_AUDIT_FROM_TEXT);
        if (!is_faulty && !inputs_too) expect("low_precision", estimator, theirs, &args, 0);
        fill();
    }
}

static void test_one_number(void) {
    static const double lesson[] = {10, 0, 2, 10};
    const bsw_args *args =
        BSW_ARGS(.rewards = BSW_ARRAY(lesson, BSW_FLOAT64, 4), .gamma = BSW_NUMBER(0.9));
    const bsw_array number = BSW_NUMBER(19.09);
    bsw_verdict *verdict = NULL;
    CHECK(bsw_audit(BSW_SCAN, &number, args, 0, &verdict, NULL) == BSW_BAD_VALUE &&
              bsw_audit(BSW_RETURNS, NULL, args, 0, &verdict, NULL) == BSW_BAD_VALUE &&
              bsw_audit(BSW_RETURNS, &number, NULL, 0, &verdict, NULL) == BSW_BAD_VALUE &&
              bsw_audit(BSW_RETURNS, &number, args, 2, &verdict, NULL) == BSW_BAD_VALUE &&
              bsw_audit(BSW_RETURNS, &number, args, 0, NULL, NULL) == BSW_BAD_VALUE && !verdict,
          "a bad call was not refused");
    CHECK(bsw_audit(BSW_RETURNS, &number, args, 0, &verdict, NULL) == BSW_OK, "refused");
    CHECK(verdict->finding_count == 1 && verdict->steps == 1 && verdict->untested_count == 4,
          "wrong counts");
    const bsw_finding *finding = verdict->findings[0];
    CHECK(strcmp(finding->kind, "forward_pass") == 0 && finding->first_step == 0 &&
              finding->got == 19.09 && fabs(finding->right - 18.91) < 1e-12,
          "%s", finding->message);
    bsw_verdict_free(verdict);
    bsw_verdict_free(NULL);
}

static bool has_term(const bsw_term *terms, int count, const char *name, double weight) {
    bool has_it = false;
    for (int index = 0; index < count; index++)
        has_it |= !strcmp(terms[index].name, name) && fabs(terms[index].weight - weight) < 1e-9;
    return has_it;
}

/* Half of each value is added to its reward, and then the result may be whitened. */
static void test_formula(bsw_estimator estimator, int64_t steps, bool whitens) {
    static double richer[MOST];
    const bsw_args args = arguments(estimator, 1, &steps);
    bsw_args faulty = args;
    for (int t = 0; t < MOST; t++)
        richer[t] = rewards[t] + values[t] / 2;
    faulty.rewards.data = richer;
    bsw_array theirs = compute(estimator, faulty);
    if (whitens) {
        const bsw_array plain = theirs;
        theirs.data = unused;
        CHECK(bsw_whiten(BSW_ARGS(.x = plain, .mask = args.mask), &theirs, &context) == BSW_OK,
              "%s", message);
    }
    bsw_verdict *verdict;
    CHECK(bsw_audit(estimator, &theirs, &args, 0, &verdict, &context) == BSW_OK, "%s", message);
    const bsw_finding *finding = verdict->findings[0];
    CHECK(!strcmp(finding->kind, "other_formula") && finding->formula_count > 0, "%s",
          finding->message);
    const bsw_recurrence *inside = finding->formulas[0];
    CHECK(!strcmp(inside->where, "inside") && strstr(finding->message, inside->text) &&
              has_term(inside->yours, inside->yours_count, "values[t]",
                       estimator == BSW_GAE ? -0.5 : 0.5) &&
              has_term(inside->right, inside->right_count, "rewards[t]", 1),
          "%s", finding->message);
    bsw_verdict_free(verdict);
}

static void test_pair(bsw_estimator estimator) {
    static const int64_t steps = 200;
    bsw_args args = arguments(BSW_GAE, 1, &steps);
    if (estimator == BSW_VTRACE) args.log_ratios = view(rewards, BSW_FLOAT64, 1, &steps);
    const bsw_array first = view(result, BSW_FLOAT64, 1, &steps),
                    second = view(unused, BSW_FLOAT64, 1, &steps);
    CHECK((estimator == BSW_GAE ? bsw_gae : bsw_vtrace)(&args, &first, &second, &context) == BSW_OK,
          "%s", message);
    bsw_verdict *verdict;
    CHECK(bsw_audit_pair(BSW_RETURNS, &first, &second, &args, 0, &verdict, NULL) == BSW_BAD_VALUE &&
              bsw_audit_pair(estimator, NULL, NULL, &args, 0, &verdict, NULL) == BSW_BAD_VALUE,
          "a bad call was not refused");
    for (int is_faulty = 0; is_faulty <= 1; is_faulty++) {
        unused[1] += is_faulty;
        CHECK(bsw_audit_pair(estimator, &first, &second, &args, 0, &verdict, &context) == BSW_OK,
              "%s", message);
        CHECK(verdict->ok == !is_faulty && (verdict->ok || verdict->findings[0]->output == 1), "%s",
              verdict->findings[0]->message);
        bsw_verdict_free(verdict);
    }
}

static void test_groups(void) {
    static const int64_t count = 60;
    const bsw_args *args =
        BSW_ARGS(.scores = view(rewards, BSW_FLOAT64, 1, &count), .groups = BSW_NUMBER(6),
                 .mask = view(mask, BSW_BOOL, 1, &count));
    const bsw_array out = view(result, BSW_FLOAT64, 1, &count);
    bsw_args used = *args;
    for (int is_faulty = 0; is_faulty <= 1; is_faulty++) {
        if (is_faulty) used.groups = BSW_NUMBER(10);
        CHECK(bsw_group_advantages(&used, &out, &context) == BSW_OK, "%s", message);
        expect(is_faulty ? "wrong_groups" : NULL, BSW_GROUP_ADVANTAGES, out, args, 0);
    }
    result[1] += 1;
    expect("unexplained", BSW_GROUP_ADVANTAGES, out, args, 0);
}

int main(void) {
    static const bsw_estimator estimators[] = {BSW_RETURNS, BSW_GAE, BSW_LAMBDA_RETURNS,
                                               BSW_NSTEP_RETURNS};
    start_test();
    fill();
    test_one_number();
    test_pair(BSW_GAE);
    test_pair(BSW_VTRACE);
    test_groups();
    for (size_t index = 0; index < COUNT(estimators); index++) {
        test_mistakes(estimators[index], 1, (const int64_t[]){60});
        test_mistakes(estimators[index], 1, (const int64_t[]){MOST});
        test_mistakes(estimators[index], 2, (const int64_t[]){50, MOST / 50});
        for (int form = 0; form < 4; form++) {
            if (estimators[index] != BSW_RETURNS)
                test_formula(estimators[index], form & 1 ? 400 : MOST, form & 2);
            test_text(estimators[index], form & 1 ? 2 : 4, form & 1, form & 2);
            test_text(estimators[index], 6, form & 1, form & 2);
        }
    }
    return 0;
}
