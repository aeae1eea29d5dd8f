/* What the walks over turns share: a range of entries with its flags, and loads and stores that
 * skip the masked ones. */
#ifndef BSW_CPU_TURN_TILE_H
#define BSW_CPU_TURN_TILE_H

#include "cpu/lanes.h"
#include "cpu/turn_kernels.h"

enum { VECTORS = FLAG_BLOCK / LANES, PAGE_BYTES = 4096 };

/* A range of entries. `action` and `type` are constants in each instance. */
typedef struct {
    const bsw_turn_job *job;
    bsw_turn_action action;
    bsw_type type;
    void *data; /* x, or where to write the result */
    const uint8_t *mask;
    int64_t first, count;
    int64_t lead; /* bytes from an entry to the one to prefetch */
} tile;

typedef struct {
    _Alignas(64) double data[BSW_TILE_ENTRIES];
    bsw_mask_buffer mask;
} buffers;

BSW_INLINE void open_tile(tile *in, const bsw_turns *turns, int64_t first, int64_t count,
                          buffers *room) {
    const bsw_entries *entries = &in->job->entries;
    in->first = first;
    in->count = count;
    in->mask = bsw_read_mask(turns, first, count, &room->mask);
    if (in->action == TURNS_SUM)
        in->data = (void *)bsw_read_tile(&entries->x, first, count, in->type, room->data);
    if (in->action == TURNS_SPREAD)
        in->data = bsw_tile_room(&entries->out, first, in->type, room->data);
}

/* The entries before `end` are done. */
BSW_INLINE void close_tile(const tile *in, int64_t end) {
    if (in->action == TURNS_SPREAD)
        bsw_deliver_tile(&in->job->entries.out, in->first, end - in->first, in->type, in->data);
}

/* Vector `index` of a block of `count` entries, with 0 for those that are not kept. */
BSW_INLINE real load_kept(const tile *in, int64_t at, int count, int index, lanes kept) {
    const int lane = index * LANES;
    if (lane >= count) return splat(0);
    const real x = load(in->type, in->data, at + lane, (int)smaller(count - lane, LANES));
    return choose(kept >> lane, x, splat(0));
}

BSW_INLINE void store_kept(const tile *in, int64_t at, int count, int index, lanes kept, real v) {
    const int lane = index * LANES;
    if (lane >= count) return;
    store(in->type, in->data, at + lane, choose(kept >> lane, v, splat(0)),
          (int)smaller(count - lane, LANES));
}

BSW_INLINE uint64_t flag_word(const tile *in, int64_t at) {
    return in->mask ? sixty_four_flags(in->mask + at) : UINT64_MAX;
}

/* The CPU's own prefetcher stops at the end of a page. */
BSW_INLINE void prefetch_word(const tile *in, int64_t at) {
    const int64_t size = type_size(in->type);
    BSW_UNROLL for (int64_t line = 0; line < size; line++)
        prefetch(in->data, at * size + in->lead + line * 64);
}

/* out[i] = mask[i] ? values[i * stride] : 0, for the compiler to vectorise. Nothing is computed, so
 * float32 stays as it is, and a vector holds twice as many. */
#define COPY_KEPT(type)                                                                            \
    BSW_INLINE void copy_kept_##type(type out[restrict], const uint8_t *mask, const type *values,  \
                                     int stride, int64_t count) {                                  \
        for (int64_t at = 0; at < count; at++) {                                                   \
            const type value = values[at * stride];                                                \
            out[at] = mask[at] ? value : 0;                                                        \
        }                                                                                          \
    }
COPY_KEPT(float)
COPY_KEPT(double)

/* `values` have the tile's type. */
BSW_INLINE void copy_kept(const tile *in, int64_t at, int64_t count, const void *values,
                          int stride) {
    if (in->type == BSW_FLOAT32) {
        copy_kept_float((float *)in->data + at, in->mask + at, values, stride, count);
    } else {
        copy_kept_double((double *)in->data + at, in->mask + at, values, stride, count);
    }
}

#endif
