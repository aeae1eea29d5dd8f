/* Presents a rectangle of a plane as a tile: in place where an array already has the tile's type
 * and layout, and otherwise through a buffer that stays in L1. */
#ifndef BSW_CPU_STAGE_H
#define BSW_CPU_STAGE_H

#include "cpu/kernels.h"

typedef enum {
    TILE_STEPS_BY_SEQUENCES, /* a row is a step */
    TILE_ONE_COLUMN,         /* the same, with a single sequence */
    TILE_ONE_SEQUENCE,       /* a single row of steps */
    TILE_SEQUENCES_JOINED    /* several sequences, back to back in a single row */
} bsw_tile_layout;

enum { BSW_STAGE_BYTES = 32768 };

typedef struct {
    const bsw_convert_table *kernels;
    bsw_flag_bits bits[FLAG_SLOTS];
    bsw_tile_layout layout;
    bsw_type type;
    bsw_limits limits;
    unsigned in_place, buffered, constant, packed; /* a bit for each slot */
    int64_t capacity;                              /* the most elements in a tile; whole blocks */
} bsw_stage_plan;

typedef struct {
    int64_t sequence, sequences, step, steps;
} bsw_window;

typedef struct {
    bsw_tile tile;
    _Alignas(64) char buffer[BSW_STAGE_BYTES + BSW_WORD]; /* unpacking flags overshoots */
} bsw_stage;

void bsw_plan_stage(bsw_stage_plan *plan, const bsw_job *job, bsw_tile_layout layout);

/* For a kernel that takes flags as bits, in rows of whole words: passes on those that the job has.
 */
void bsw_plan_bits(bsw_stage_plan *plan);

/* The same plan with every output in the buffer, where it can be left. */
void bsw_plan_unwritten(bsw_stage_plan *plan, const bsw_stage_plan *written);

/* Fills stage->tile with the inputs in `window`, and with room for the outputs if `writing`. */
void bsw_stage_in(bsw_stage *stage, const bsw_stage_plan *plan, const bsw_operand *operand,
                  bsw_window window, bool writing);

/* Delivers the outputs that a kernel wrote into the buffer. */
void bsw_stage_out(const bsw_stage *stage, const bsw_stage_plan *plan, const bsw_operand *operand,
                   bsw_window window);

#endif
