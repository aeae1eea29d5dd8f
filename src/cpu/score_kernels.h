/* The loops over a tile of scores or rewards, which are compiled once for each instruction set. */
#ifndef BSW_CPU_SCORE_KERNELS_H
#define BSW_CPU_SCORE_KERNELS_H

#include "cpu/flat_tiles.h"
#include "cpu/isa.h"
#include "cpu/vector.h"
#include "walks/moments.h"

/* Those that write give 0 where the tile is masked. */
typedef struct {
    void (*copy)(const bsw_entry_tile *tile);
    moments (*measure)(const bsw_entry_tile *tile);
    void (*standardize)(const bsw_entry_tile *tile, standard by);
    /* The tile holds whole groups of job->size. */
    void (*standardize_groups)(const bsw_entry_tile *tile, const bsw_group_job *job,
                               double batch_std);
} bsw_score_table;

const bsw_score_table *bsw_score_kernels(void);

#endif
