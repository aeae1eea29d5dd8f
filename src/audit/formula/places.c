#include "audit/formula/places.h"

#include <stdio.h>

static const struct {
    const char *name, *at, *noun;
} words[LANDMARKS] = {
    [TO_TERMINATED] = {"terminated", "at a termination", "a termination"},
    [TO_TRUNCATED] = {"truncated", "at a truncation", "a truncation"},
    [TO_LAST] = {"last", "at the last step", "the last"},
    [TO_LAST_TERMINATED] = {"last_terminated", "at a terminated last step", "a terminated last"},
    [TO_LAST_TRUNCATED] = {"last_truncated", "at a truncated last step", "a truncated last"},
    [TO_MASKED] = {"masked", "", "a masked one"},
    [FROM_TERMINATED] = {"terminated", "", "a termination"},
    [FROM_TRUNCATED] = {"truncated", "", "a truncation"},
    [FROM_START] = {"first", "at the first step", "the first"},
    [FROM_MASKED] = {"masked", "", "a masked one"}};

/* From the step that the landmark's name means. */
static int offset_of(int place) {
    const landmark mark = landmark_of(place);
    return mark < FROM_TERMINATED ? -distance_of(place) : distance_of(place) - (mark == FROM_START);
}

bsw_phrase bsw_place_name(int place) {
    bsw_phrase phrase = {"inside"};
    if (place == INSIDE) return phrase;
    if (place == ZERO_REWARD) return (bsw_phrase){"zero_reward"};
    if (place == NONZERO_REWARD) return (bsw_phrase){"nonzero_reward"};
    const int length =
        snprintf(phrase.text, sizeof phrase.text, "%s", words[landmark_of(place)].name);
    if (offset_of(place))
        (void)snprintf(phrase.text + length, sizeof phrase.text - (size_t)length, "%+d",
                       offset_of(place));
    return phrase;
}

bsw_phrase bsw_place_phrase(int place) {
    bsw_phrase phrase = {"inside an episode"};
    if (place == INSIDE) return phrase;
    if (place == ZERO_REWARD) return (bsw_phrase){"at a reward of 0"};
    if (place == NONZERO_REWARD) return (bsw_phrase){"at any other reward"};
    const int offset = offset_of(place);
    if (offset) {
        (void)snprintf(phrase.text, sizeof phrase.text, "%d step%s %s %s", (int)magnitude(offset),
                       magnitude(offset) == 1 ? "" : "s", offset < 0 ? "before" : "after",
                       words[landmark_of(place)].noun);
    } else {
        (void)snprintf(phrase.text, sizeof phrase.text, "%s", words[landmark_of(place)].at);
    }
    return phrase;
}

static landmark ending_at(const audit_steps *s, int64_t t, bool is_last) {
    if (is_set(s->terminated, t)) return is_last ? TO_LAST_TERMINATED : TO_TERMINATED;
    if (is_set(s->truncated, t)) return is_last ? TO_LAST_TRUNCATED : TO_TRUNCATED;
    return TO_LAST;
}

void bsw_find_surroundings(const audit_steps *s, const uint8_t *gaps, int reach,
                           surroundings *into) {
    memset(into, 0, (size_t)s->count * sizeof *into);
    for (int64_t t = 0; gaps && t < s->count; t++) {
        if (gaps[t] & GAP_AFTER) into[t].places[2] = (uint16_t)place_at(TO_MASKED, 1);
        if (gaps[t] & GAP_BEFORE) into[t].places[3] = (uint16_t)place_at(FROM_MASKED, 1);
    }
    for (audit_run run = {0}; bsw_next_run(s, RUN_OF_EPISODE, &run);) {
        const int64_t first = s->offsets[run.sequence], end = s->offsets[run.sequence + 1];
        const landmark ahead = ending_at(s, run.end - 1, run.end == end);
        const landmark behind = run.begin == first                     ? FROM_START
                                : is_set(s->terminated, run.begin - 1) ? FROM_TERMINATED
                                                                       : FROM_TRUNCATED;
        for (int64_t t = larger(run.begin, run.end - 1 - reach); t < run.end; t++) {
            if (into[t].places[0] != NO_PLACE)
                into[t].places[0] = (uint16_t)place_at(ahead, (int)(run.end - 1 - t));
        }
        for (int64_t t = run.begin; t < smaller(run.begin + NEARBY, run.end); t++)
            into[t].places[1] = (uint16_t)place_at(behind, (int)(t - run.begin) + 1);
        /* Both ends of a short episode are near the steps beside it. */
        for (int64_t t = larger(first, run.end - 1 - NEARBY); t < run.begin; t++)
            into[t].places[0] = NO_PLACE;
        for (int64_t t = run.end; t < smaller(run.begin + NEARBY, end); t++)
            into[t].places[0] = NO_PLACE;
    }
}
