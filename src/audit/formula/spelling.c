#include "audit/formula/spelling.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FACTORS = 12, MOST_FACTORS = 4 };
static const double EXACTLY = 2e-7; /* the constants may have been float32 */

typedef struct {
    const char *name;
    double value;
    int highest_power;
} factor;

typedef struct {
    factor factors[FACTORS];
    double wanted, margin;
    int powers[FACTORS];
} product_search;

/* Whether `left` more factors, from index `from` on, bring *product to what is wanted. */
static bool complete(product_search *p, int from, int left, double *product) {
    if (!left) return fabs(*product - p->wanted) <= p->margin;
    for (int index = from; index < FACTORS; index++) {
        const factor *next = &p->factors[index];
        if (next->value == 0 || next->value == 1) continue;
        double raised = *product;
        for (p->powers[index] = 1; p->powers[index] <= next->highest_power; p->powers[index]++) {
            double whole = raised *= next->value;
            if (!complete(p, index + 1, left - 1, &whole)) continue;
            *product = whole;
            return true;
        }
        p->powers[index] = 0;
    }
    return false;
}

void bsw_add_text(char *text, size_t size, const char *format, ...) {
    const size_t length = strlen(text);
    va_list values;
    va_start(values, format);
    (void)vsnprintf(text + length, size - length, format, values);
    va_end(values);
}

double bsw_spell_weight(const formula_constants *c, double weight, double margin,
                        bsw_phrase *text) {
    product_search p = {.factors = {{"gamma", c->gamma, c->reach + 1},
                                    {"(1-lam)", 1 - c->lam, 1},
                                    {"lam", c->lam, 2},
                                    {"ratio", c->ratio, 2},
                                    {"rho_max", c->rho_max, 1},
                                    {"c_max", c->c_max, 1},
                                    {"pg_rho_max", c->pg_rho_max, 1},
                                    {"(1-ratio)", 1 - c->ratio, 1},
                                    {"(1-rho_max)", 1 - c->rho_max, 1},
                                    {"(1-gamma)", 1 - c->gamma, 1},
                                    {"(1+lam)", c->lam < 1 ? 1 + c->lam : 1, 1},
                                    {"(1+gamma)", c->gamma < 1 ? 1 + c->gamma : 1, 1}},
                        .margin = margin};
    for (int attempt = 0; attempt < 2 * (MOST_FACTORS + 1); attempt++) {
        const double sign = (attempt % 2 ? -1 : 1) * (weight < 0 ? -1 : 1);
        double product = 1;
        p.wanted = sign * weight;
        if (!complete(&p, 0, attempt / 2, &product)) continue;
        if (text) *text = (bsw_phrase){""};
        for (int index = 0; text && index < FACTORS; index++) {
            if (!p.powers[index]) continue;
            bsw_add_text(text->text, sizeof text->text, "%s%s",
                         *text->text ? "*"
                         : sign < 0  ? "-"
                                     : "",
                         p.factors[index].name);
            if (p.powers[index] > 1)
                bsw_add_text(text->text, sizeof text->text, "**%d", p.powers[index]);
        }
        if (text && !*text->text) *text = sign < 0 ? (bsw_phrase){"-1"} : (bsw_phrase){"1"};
        return sign * product;
    }
    return NAN;
}

static bsw_phrase indexed(const char *name, term_source source, int offset) {
    bsw_phrase phrase = {""};
    bsw_add_text(phrase.text, sizeof phrase.text, "%s", name);
    if (source == TERM_BOOTSTRAP) return phrase;
    if (offset) bsw_add_text(phrase.text, sizeof phrase.text, "[t%+d]", offset);
    if (!offset) bsw_add_text(phrase.text, sizeof phrase.text, "[t]");
    return phrase;
}

static const char *const source_names[TERM_ONE] = {
    "rewards", "values", "next_values", "truncated_values", "q_values", "bootstrap", "result"};

bsw_phrase bsw_term_name(term_source source, int offset) {
    return indexed(source_names[source], source, offset);
}

static void print_term(const formula_constants *c, const char *symbol, term each, bool is_first,
                       char *line, size_t size) {
    bsw_phrase weight;
    const double magnitude = fabs(each.weight);
    if (isnan(bsw_spell_weight(c, magnitude, EXACTLY * magnitude, &weight)))
        (void)snprintf(weight.text, sizeof weight.text, "%.6g", magnitude);
    const bool has_minus = weight.text[0] == '-', is_negative = (each.weight < 0) != has_minus;
    const char *name = each.source == TERM_REWARDS  ? "r"
                       : each.source == TERM_RESULT ? symbol
                                                    : source_names[each.source];
    bsw_add_text(line, size, "%s",
                 is_first      ? (is_negative ? " -" : " ")
                 : is_negative ? " - "
                               : " + ");
    if (magnitude != 1) bsw_add_text(line, size, "%s*", weight.text + has_minus);
    bsw_add_text(line, size, "%s", indexed(name, each.source, each.offset).text);
}

static void pad(char *const lines[2], size_t size) {
    const int longer = (int)larger((int64_t)strlen(lines[0]), (int64_t)strlen(lines[1]));
    for (int which = 0; which < 2; which++)
        bsw_add_text(lines[which], size, "%*s", longer - (int)strlen(lines[which]), "");
}

/* Values of any kind share a column, since one usually stands for another. */
static int column_of(term_source source) {
    return source == TERM_REWARDS ? 0 : source == TERM_RESULT ? 2 : 1;
}

char *bsw_print_formulas(const formula_constants *c, const char *where, const char *symbol,
                         const recurrence *yours, const recurrence *right) {
    const size_t size = 2 * sizeof(bsw_phrase) * (size_t)(yours->count + right->count + 1);
    char *text = calloc(2, size);
    if (!text) return NULL;
    char *const lines[2] = {text, text + size};
    const recurrence *const formulas[2] = {yours, right};
    bsw_add_text(lines[0], size, "%s, yours is", where);
    bsw_add_text(lines[1], size, "and it should be");
    pad(lines, size);
    for (int which = 0; which < 2; which++)
        bsw_add_text(lines[which], size, "   %s[t] =%s", symbol,
                     formulas[which]->count ? "" : " 0");
    for (int column = 0; column < 3; column++) {
        if (column) pad(lines, size);
        for (int which = 0; which < 2; which++) {
            for (int index = 0; index < formulas[which]->count; index++) {
                const term each = formulas[which]->terms[index];
                if (column_of(each.source) == column)
                    print_term(c, symbol, each, !index, lines[which], size);
            }
        }
    }
    for (int which = 0; which < 2; which++) {
        for (char *end = strchr(lines[which], 0); end[-1] == ' ';)
            *--end = 0;
    }
    char *end = strchr(text, 0);
    *end = '\n';
    memmove(end + 1, lines[1], strlen(lines[1]) + 1);
    return text;
}
