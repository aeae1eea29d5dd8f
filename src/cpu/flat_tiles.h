/* Presents a range of a flat array as contiguous float32, float64 or bytes: in place where it
 * already is so, and otherwise through the caller's buffer. */
#ifndef BSW_CPU_FLAT_TILES_H
#define BSW_CPU_FLAT_TILES_H

#include "core/reductions.h"

static inline bool needs_buffer(const bsw_flat *flat, bsw_type type) {
    const bool typed = type == BSW_BOOL ? type_size(flat->type) == 1 : flat->type == (int)type;
    return flat->data && !(typed && is_packed(flat));
}

/* NULL if `flat` is not an array. */
const void *bsw_read_tile(const bsw_flat *flat, int64_t first, int64_t count, bsw_type type,
                          void *buffer);

/* Where to write, before bsw_deliver_tile. */
void *bsw_tile_room(const bsw_flat *flat, int64_t first, bsw_type type, void *buffer);
void bsw_deliver_tile(const bsw_flat *flat, int64_t first, int64_t count, bsw_type type,
                      const void *room);

/* From a buffer, whatever the array's type and strides. */
void bsw_write_tile(const bsw_flat *flat, int64_t first, int64_t count, bsw_type type,
                    const void *from);

/* The first element that is neither 0 nor 1, or -1. */
int64_t bsw_find_bad_flag(const bsw_flat *flat, int64_t first, int64_t end);

/* What kernels read x and write out as. */
static inline bsw_type working_type(const bsw_entries *entries) {
    const bool narrow = entries->out.type != BSW_FLOAT64 && fits_float32(entries->x.type);
    return narrow ? BSW_FLOAT32 : BSW_FLOAT64;
}

/* A bit for each element, in whole words. False if some are neither 0 nor 1. */
bool bsw_pack_flags(const bsw_flat *flat, int64_t first, int64_t end, uint64_t *bits);

static inline bsw_type weight_type(const bsw_group_job *job) {
    return fits_float32(job->weights.type) ? BSW_FLOAT32 : BSW_FLOAT64;
}

enum { BSW_TILE_ENTRIES = 2048 };

typedef struct {
    const void *x;
    const uint8_t *mask; /* or NULL */
    void *out;
    int64_t first, count;
    bsw_type type; /* of x and out */
    _Alignas(64) double x_buffer[BSW_TILE_ENTRIES];
    double out_buffer[BSW_TILE_ENTRIES];
    uint8_t mask_buffer[BSW_TILE_ENTRIES];
} bsw_entry_tile;

/* Takes as many entries as fit, from `first` up to `end`. */
void bsw_open_entries(bsw_entry_tile *tile, const bsw_entries *entries, int64_t first, int64_t end);

static inline void deliver_entries(const bsw_entry_tile *tile, const bsw_entries *entries) {
    bsw_deliver_tile(&entries->out, tile->first, tile->count, tile->type, tile->out);
}

#endif
