/* Kinds of step, by the ends near them. A loop computes one formula at each. */
#ifndef BSW_AUDIT_PLACES_H
#define BSW_AUDIT_PLACES_H

#include "audit/formula/recurrence.h"
#include "audit/steps.h"

typedef enum {
    /* The step is at one of these, or before it. */
    TO_TERMINATED,
    TO_TRUNCATED,
    TO_LAST,
    TO_LAST_TERMINATED,
    TO_LAST_TRUNCATED,
    TO_MASKED,
    /* It is after one of these. */
    FROM_TERMINATED,
    FROM_TRUNCATED,
    FROM_START,
    FROM_MASKED,
    LANDMARKS
} landmark;

/* A place is a landmark and a distance from it. The nearer it is, the lower its number. */
enum {
    INSIDE = 0,
    ZERO_REWARD = 1 + LANDMARKS * (LONGEST_N + 2), /* inside, for a loop that branches on it */
    NONZERO_REWARD,
    PLACES,
    NO_PLACE = PLACES /* ends crowd around the step, so no formula answers for it */
};

static inline int place_at(landmark mark, int distance) {
    return 1 + distance * LANDMARKS + (int)mark;
}

static inline landmark landmark_of(int place) { return (landmark)((place - 1) % LANDMARKS); }
static inline int distance_of(int place) { return (place - 1) / LANDMARKS; }

static inline bool is_before_an_end(int place) {
    return place != INSIDE && place < ZERO_REWARD && landmark_of(place) < TO_MASKED;
}

/* "terminated-1", and "1 step before a termination". */
bsw_phrase bsw_place_name(int place);
bsw_phrase bsw_place_phrase(int place);

/* The nearest landmark on each side, and masked steps next to it. INSIDE where there is none. */
enum { SIDES = 4 };
typedef struct {
    uint16_t places[SIDES];
} surroundings;

enum { GAP_BEFORE = 1, GAP_AFTER = 2 };

/* `steps` has no mask: `gaps` marks where masked steps were, and may be NULL. A crowded step has
 * NO_PLACE first. */
void bsw_find_surroundings(const audit_steps *steps, const uint8_t *gaps, int reach,
                           surroundings *into);

static inline bool is_far_from_ends(surroundings around) {
    return !memcmp(&around, &(surroundings){{0}}, sizeof around);
}

/* The one place of a step among those that count. */
static inline int place_among(surroundings around, const bool counts[PLACES + 1]) {
    int own = INSIDE;
    for (int side = 0; side < SIDES; side++) {
        if (counts[around.places[side]]) own = own == INSIDE ? around.places[side] : NO_PLACE;
    }
    return own;
}

#endif
