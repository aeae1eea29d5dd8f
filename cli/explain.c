#include "explain.h"

#include <stdlib.h>

#define TIMES " \xC3\x97 "

static void text(const char *words) { (void)fputs(words, stderr); }

/* Twelve digits hide the rounding of a sum. Adding 0 turns -0 into 0. */
static void number(double value) { (void)fprintf(stderr, "%.12g", value + 0.0); }

static void factor(double value) {
    text(value < 0 ? "(" : "");
    number(value);
    text(value < 0 ? ")" : "");
}

static void weighted_term(bool first, double weight, double value) {
    text(first ? "" : " + ");
    number(weight);
    text(TIMES);
    factor(value);
}

static void equals(double value) {
    text(" = ");
    number(value);
    text("\n");
}

static double value_after(const problem *p, bsw_row row) {
    return row.terminated ? 0 : p->claimed[row.next_state];
}

static bool explain_pair(const problem *p, int64_t pair, double q) {
    int64_t count;
    bsw_row *rows = rows_of_pair(p, pair, &count);
    if (!rows) return false;
    bsw_span action = bsw_label_name(&p->file.actions, (uint32_t)p->info->pair_actions[pair]);
    (void)fprintf(stderr, "  %s%s", bsw_show(action).text, action.size ? ": " : "");
    bool one_reward = true;
    for (int64_t i = 1; i < count; i++)
        one_reward &= rows[i].reward == rows[0].reward;
    if (one_reward) number(rows[0].reward);
    for (int64_t i = 0; !one_reward && i < count; i++)
        weighted_term(i == 0, rows[i].probability, rows[i].reward);
    text(" + ");
    number(p->args.gamma.number);
    text(TIMES);
    if (count == 1) {
        factor(value_after(p, rows[0]));
    } else {
        text("(");
        for (int64_t i = 0; i < count; i++)
            weighted_term(i == 0, rows[i].probability, value_after(p, rows[i]));
        text(")");
    }
    equals(q);
    free(rows);
    return true;
}

/* The probability of each of a state's pairs, or 1 for each if there is no policy. */
static double *weigh_pairs(const problem *p, int64_t state, int64_t count) {
    const bsw_policy_file *file = &p->policy;
    const int64_t *actions = p->info->pair_actions + p->info->pair_offsets[state];
    double *weights = calloc((size_t)count, sizeof *weights), sum = 0;
    if (!weights) return NULL;
    for (int64_t row = 0; row < file->count; row++)
        for (int64_t i = 0; file->state[row] == state && i < count; i++)
            if (actions[i] == file->action[row])
                weights[i] += file->probability ? file->probability[row] : 1;
    for (int64_t i = 0; i < count; i++) {
        if (!p->policy_source) weights[i] = 1;
        sum += weights[i];
    }
    for (int64_t i = 0; p->args.policy && i < count; i++)
        weights[i] /= sum;
    return weights;
}

static void explain_choice(const problem *p, const double *weights, const double *q,
                           int64_t count) {
    const bool by_policy = p->args.policy != NULL;
    text(by_policy          ? "  over the policy: "
         : p->args.minimize ? "  the best: min("
                            : "  the best: max(");
    bool first = true;
    for (int64_t i = 0; i < count; i++) {
        if (weights[i] == 0) continue;
        if (by_policy) {
            weighted_term(first, weights[i], q[i]);
        } else {
            text(first ? "" : ", ");
            number(q[i]);
        }
        first = false;
    }
    text(by_policy ? "" : ")");
}

bool explain_lookahead(const problem *p, int64_t state, const double *q, double lookahead,
                       bsw_report *report) {
    int64_t first = p->info->pair_offsets[state], count = p->info->pair_offsets[state + 1] - first;
    bsw_note(report, "the look-ahead of state '%s', whose claimed value is %.12g:",
             bsw_show(bsw_label_name(&p->file.states, (uint32_t)state)).text, p->claimed[state]);
    if (count == 0) {
        text("  it has no rows, so it is worth 0\n");
        return true;
    }
    double *weights = weigh_pairs(p, state, count);
    bool ok = weights != NULL;
    int64_t shown = 0;
    for (int64_t i = 0; ok && i < count; i++) {
        if (weights[i] == 0) continue;
        ok = explain_pair(p, first + i, q[first + i]);
        shown++;
    }
    if (ok && shown > 1) {
        explain_choice(p, weights, q + first, count);
        equals(lookahead);
    }
    free(weights);
    return ok || BSW_OUT_OF_MEMORY(report);
}

void explain_returns(const double *rewards, const double *returns, size_t count, double gamma) {
    for (size_t step = count; step-- > 0;) {
        (void)fprintf(stderr, "  step %zu: ", step);
        number(rewards[step]);
        weighted_term(false, gamma, step + 1 < count ? returns[step + 1] : 0);
        equals(returns[step]);
    }
}
