#include "audit/formula/patterns.h"

#include "audit/alterations.h"

static bool runs_forwards(const place_formulas *inside) {
    const term yours = carried_term(&inside->yours), right = carried_term(&inside->right);
    return yours.offset == -1 && fabs(yours.weight - right.weight) <= 1e-6 &&
           bsw_weight_of(&inside->yours, TERM_REWARDS, 0) ==
               bsw_weight_of(&inside->right, TERM_REWARDS, 0);
}

/* It has lost what follows the step, or some of it, and has nothing new but the value of an end. */
static bool stops_early(const place_formulas *at) {
    if (!at || !is_wrong(at)) return false;
    const recurrence change = bsw_difference(&at->yours, &at->right);
    bool has_lost = false;
    for (const term *each = change.terms; each < change.terms + change.count; each++) {
        const bool is_own = each->offset == 0 && each->source <= TERM_VALUES;
        const bool was_there = bsw_weight_of(&at->right, each->source, each->offset) != 0;
        const bool is_there = bsw_weight_of(&at->yours, each->source, each->offset) != 0;
        if (is_own || (is_there && each->source == TERM_RESULT)) return false;
        has_lost |= was_there && !is_there;
    }
    return has_lost;
}

static bool is_flagged(int place) {
    const landmark mark = landmark_of(place);
    return mark != TO_LAST && mark != TO_MASKED && mark != FROM_START && mark != FROM_MASKED;
}

/* An episode stops one step from its end, and not at it. */
static bool has_shifted_flags(const recovery *found) {
    bool stops_beside = false, is_wrong_at_end = false;
    for (const place_formulas *at = found->places + 1; at < found->places + found->count; at++) {
        if (!is_flagged(at->place)) continue;
        stops_beside |= distance_of(at->place) == 1 && stops_early(at);
        is_wrong_at_end |= distance_of(at->place) == 0 && (!at->is_found || is_wrong(at));
    }
    return stops_beside && is_wrong_at_end;
}

/* Only the value that follows the end is missing. */
static bool lacks_only_its_value(const place_formulas *at) {
    const recurrence change = bsw_difference(&at->yours, &at->right);
    const term lost = change.terms[0];
    return change.count == 1 && lost.source > TERM_VALUES && lost.source != TERM_RESULT &&
           bsw_weight_of(&at->yours, lost.source, lost.offset) == 0;
}

const mistake *bsw_match_pattern(const recovery *found, const place_formulas *at) {
    const place_formulas *inside = found->places;
    if (runs_forwards(inside)) return bsw_mistake_made_by(bsw_run_forwards);
    if (is_wrong(inside)) return NULL;
    const landmark mark = landmark_of(at->place);
    if (mark != TO_LAST && has_shifted_flags(found)) return bsw_mistake_made_by(bsw_shift_flags);
    if (mark == TO_MASKED && stops_early(at)) return bsw_mistake_made_by(bsw_end_at_mask);
    if (!is_before_an_end(at->place) || !lacks_only_its_value(at)) return NULL;
    return bsw_mistake_made_by(mark == TO_LAST ? bsw_drop_bootstrap : bsw_terminate_at_truncation);
}
