/* An instance of each walk over turns for each action and type. */
#include "cpu/turns_across.h"
#include "cpu/turns_along.h"

#define FOR_ACTION(walk, turns, action, ...)                                                       \
    ((action) == TURNS_COUNT ? walk(turns, TURNS_COUNT, BSW_FLOAT64, __VA_ARGS__)                  \
     : (action) == TURNS_SUM ? (fits_float32((turns)->job->entries.x.type)                         \
                                    ? walk(turns, TURNS_SUM, BSW_FLOAT32, __VA_ARGS__)             \
                                    : walk(turns, TURNS_SUM, BSW_FLOAT64, __VA_ARGS__))            \
                             : ((turns)->job->entries.out.type == BSW_FLOAT32                      \
                                    ? walk(turns, TURNS_SPREAD, BSW_FLOAT32, __VA_ARGS__)          \
                                    : walk(turns, TURNS_SPREAD, BSW_FLOAT64, __VA_ARGS__)))

static int64_t along(const bsw_turns *turns, bsw_turn_action action, int64_t first, int64_t end) {
    buffers room;
    return FOR_ACTION(walk_along, turns, action, first, end, &room);
}

static int64_t across(const bsw_turns *turns, bsw_turn_action action, int64_t first, int64_t end) {
    buffers room;
    return FOR_ACTION(walk_across, turns, action, first, end, &room);
}

/* Written for the compiler to vectorise. */
static void mark_ends(const uint8_t *mask, const uint8_t *next, int64_t count,
                      uint8_t *restrict ends) {
    for (int64_t at = 0; at < count; at++)
        ends[at] = (mask[at] != 0) & (next[at] == 0);
}

const bsw_turn_table BSW_ISA_TABLE(bsw_turn_kernels) = {along, across, mark_ends};
