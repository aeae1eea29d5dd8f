#include "audit/verdict.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    bsw_recurrence recurrence;
    bsw_phrase where, names[2 * MOST_TERMS];
    bsw_term terms[2 * MOST_TERMS];
} listed_place;

struct listed_formulas {
    listed_formulas *next;
    bool is_branching; /* the weights vary by step, so only the message has them */
    char unknown[SENTENCES];
    const bsw_recurrence **list;
    int count;
    listed_place places[];
};

whole_verdict *bsw_new_verdict(void) {
    whole_verdict *v = calloc(1, sizeof *v);
    if (v) v->verdict = (bsw_verdict){.findings = v->list, .untested = v->untested};
    return v;
}

entry *bsw_claim(whole_verdict *v, const char *kind) {
    entry *made = v->entries;
    while (made < v->entries + v->entry_count &&
           (made->finding.output != v->output || strcmp(made->finding.kind, kind) != 0))
        made++;
    if (made == v->entries + MOST_FINDINGS || made->explanations++) return NULL;
    v->entry_count++;
    made->finding =
        (bsw_finding){.kind = kind, .cause = made->cause, .used = NAN, .output = v->output};
    return made;
}

static const bsw_term *list_terms(listed_place *place, int first, const recurrence *f) {
    for (int index = 0; index < f->count; index++) {
        const term each = f->terms[index];
        place->names[first + index] = bsw_term_name(each.source, each.offset);
        place->terms[first + index] = (bsw_term){place->names[first + index].text, each.weight};
    }
    return place->terms + first;
}

const listed_formulas *bsw_list_formulas(whole_verdict *v, const recovery *found,
                                         const char *symbol) {
    if (!found || !found->wrong) return NULL;
    listed_formulas *block = calloc(1, sizeof *block + (size_t)found->count * sizeof(listed_place));
    if (block) {
        block->next = v->blocks;
        v->blocks = block;
        block->list = calloc((size_t)found->count, sizeof(const bsw_recurrence *));
    }
    v->failed |= !block || !block->list;
    if (v->failed) return NULL;
    block->is_branching = is_branching(found);
    for (const place_formulas *at = found->places; at < found->places + found->count; at++) {
        const bsw_phrase where = bsw_place_phrase(at->place);
        if (!at->is_found && !*block->unknown)
            bsw_add_text(block->unknown, sizeof block->unknown, "\n%s%s, no formula was found",
                         where.text, found->missing > 1 ? " and elsewhere" : "");
        if (!at->is_found || (at->place == INSIDE && !is_wrong(at))) continue;
        listed_place *place = &block->places[block->count];
        place->where = bsw_place_name(at->place);
        place->recurrence =
            (bsw_recurrence){.where = place->where.text,
                             .text = bsw_print_formulas(&found->constants, where.text, symbol,
                                                        &at->yours, &at->right),
                             .yours = list_terms(place, 0, &at->yours),
                             .right = list_terms(place, MOST_TERMS, &at->right),
                             .yours_count = at->yours.count,
                             .right_count = at->right.count};
        v->failed |= !place->recurrence.text;
        block->list[block->count++] = &place->recurrence;
    }
    return block;
}

/* Enough to tell the two numbers apart. */
static int digits_to_show(const bsw_finding *finding) {
    int digits = 6;
    while (digits < 17 &&
           fabs(finding->got - finding->right) < 20 * pow(10, -digits) * fabs(finding->right))
        digits++;
    return digits;
}

static void add_place(char *text, size_t size, const bsw_array *lead, const bsw_finding *finding) {
    int64_t index[BSW_MAX_AXES];
    int64_t rest = finding->first_index;
    for (int axis = lead->ndim - 1; axis >= 0; rest /= lead->shape[axis--])
        index[axis] = rest % lead->shape[axis];
    bsw_add_text(text, size, " %" PRId64, finding->first_step);
    if (lead->ndim > 1)
        bsw_add_text(text, size, ", index %s", bsw_list_phrase(index, lead->ndim).text);
}

static void add_rivals(char *text, size_t size, const whole_verdict *v, const entry *made) {
    const char *joint = " This data cannot tell it from";
    for (const entry *other = v->entries; other < v->entries + v->entry_count; other++) {
        if (other == made || !other->has_rivals || other->finding.output != made->finding.output)
            continue;
        bsw_add_text(text, size, "%s %s", joint, other->finding.kind);
        joint = " or";
    }
    if (!strcmp(joint, " or")) bsw_add_text(text, size, ".");
}

static char *write_message(const whole_verdict *v, const entry *made, const bsw_array *lead,
                           const char *unit) {
    const bsw_finding *finding = &made->finding;
    const listed_formulas *formulas = made->formulas;
    size_t size = 8 * SENTENCES;
    for (int index = 0; formulas && index < formulas->count; index++)
        size += strlen(formulas->list[index]->text) + 1;
    char *text = calloc(size, 1);
    if (!text) return NULL;
    bsw_add_text(text, size, "%s%s First at %s",
                 finding->output ? "This is about the returns. " : "", finding->cause, unit);
    add_place(text, size, lead, finding);
    const int digits = digits_to_show(finding);
    if (!finding->is_note)
        bsw_add_text(text, size, ": %.*g instead of %.*g", digits, finding->got, digits,
                     finding->right);
    if (v->verdict.steps > 1)
        bsw_add_text(text, size, "; %.3g%% of %ss", 100 * finding->share, unit);
    bsw_add_text(text, size, ". %s", finding->fix);
    if (made->has_rivals) add_rivals(text, size, v, made);
    if (made->doubt) bsw_add_text(text, size, " %s", made->doubt);
    for (int index = 0; formulas && index < formulas->count; index++)
        bsw_add_text(text, size, "\n%s", formulas->list[index]->text);
    if (formulas) bsw_add_text(text, size, "%s", formulas->unknown);
    return text;
}

/* One loop makes both outputs, so a mistake that has a name is reported once. */
static bool is_repeat(const whole_verdict *v, const entry *made) {
    const bsw_finding *own = &made->finding;
    bool is_named = false;
    for (const entry *other = v->entries; other < made; other++) {
        const double used = other->finding.used;
        is_named |= !strcmp(other->finding.kind, own->kind) && (isnan(used) || used == own->used);
    }
    return is_named && strcmp(own->kind, "other_formula") != 0;
}

/* The advice that the data supports best comes first. */
static int rank_of(const entry *made) {
    return made->finding.is_note ? 4 : 2 * made->finding.output + (made->doubt != NULL);
}

bsw_verdict *bsw_finish_verdict(whole_verdict *v, const bsw_array *lead, const char *unit) {
    v->verdict.ok = true;
    for (int rank = 0; rank <= 4; rank++) {
        for (entry *made = v->entries; !v->failed && made < v->entries + v->entry_count; made++) {
            if (rank_of(made) != rank || is_repeat(v, made)) continue;
            bsw_finding *finding = &made->finding;
            finding->is_ambiguous = made->has_rivals || made->doubt;
            if (made->formulas && !made->formulas->is_branching) {
                finding->formulas = made->formulas->list;
                finding->formula_count = made->formulas->count;
            }
            finding->message = write_message(v, made, lead, unit);
            v->failed = !finding->message;
            v->verdict.ok &= finding->is_note;
            v->list[v->verdict.finding_count++] = finding;
        }
    }
    if (!v->failed) return &v->verdict;
    bsw_verdict_free(&v->verdict);
    return NULL;
}

void bsw_verdict_free(bsw_verdict *verdict) {
    whole_verdict *v = (whole_verdict *)verdict;
    for (int index = 0; v && index < v->entry_count; index++)
        free((void *)v->entries[index].finding.message);
    while (v && v->blocks) {
        listed_formulas *block = v->blocks;
        v->blocks = block->next;
        for (int index = 0; index < block->count; index++)
            free((void *)block->list[index]->text);
        free((void *)block->list);
        free(block);
    }
    free(v);
}
