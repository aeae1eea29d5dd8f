/* A model under a policy, laid out so that one draw picks an action and its outcome in constant
 * time, without a branch: Walker's alias method. In a small model a draw picks a path of several
 * steps, called a leap. A policy that changes with the step has slots for each step, which lead to
 * those of the next. */
#ifndef BSW_MDP_SIMULATE_TABLE_H
#define BSW_MDP_SIMULATE_TABLE_H

#include "mdp/model/model.h"

enum { LONGEST_LEAP = 8 };

/* A state's slots: first to first + mask. Their number is a power of two. */
typedef struct {
    uint32_t first, mask;
} bsw_place;

/* Slot 0 is the end. It leads to itself with no reward, so a run may go on drawing there. */
static inline bool has_ended(bsw_place place) { return place.first == 0; }

enum { ALIAS, OWN };

/* Two paths: its own for draws below the threshold, else its alias. */
typedef struct {
    uint64_t threshold;
    double reward[2]; /* discounted to the start of the leap */
    bsw_place next[2];
    uint32_t path[2]; /* the slot whose own it is */
} bsw_alias_slot;

typedef struct {
    uint32_t pair, row;
    bool ends; /* the run; the path's later moves are then meaningless */
} bsw_move;

typedef struct {
    int leap;             /* steps */
    double leap_discount; /* gamma^leap */
    bool can_end;
    bsw_place *places; /* [steps][states]; a run starts at those of step 0 */
    bsw_alias_slot *slots;
    bsw_move *moves; /* [slots][leap] */
} bsw_paths;

typedef struct {
    const bsw_alias_slot *slot;
    size_t side;
} bsw_drawn_path;

/* The lowest bits pick the slot, and are too small to sway the comparison. */
BSW_INLINE bsw_drawn_path draw_path(const bsw_alias_slot *slots, bsw_place place, uint64_t bits) {
    const bsw_alias_slot *slot = &slots[place.first + ((uint32_t)bits & place.mask)];
    return (bsw_drawn_path){slot, bits < slot->threshold ? OWN : ALIAS};
}

static inline const bsw_move *moves_of(const bsw_paths *table, bsw_drawn_path drawn) {
    return table->moves + (size_t)drawn.slot->path[drawn.side] * table->leap;
}

/* For runs of at most `steps`. Free the table even after a failure. */
bsw_status bsw_tabulate_paths(const bsw_model *model, const bsw_weights *policy, int64_t steps,
                              double gamma, bsw_paths *table, const bsw_context *context);
void bsw_free_paths(bsw_paths *table);

#endif
