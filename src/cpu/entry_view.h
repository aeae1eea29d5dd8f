/* A tile's pointers, where stores cannot be thought to change them. */
#ifndef BSW_CPU_ENTRY_VIEW_H
#define BSW_CPU_ENTRY_VIEW_H

#include "cpu/flat_tiles.h"

typedef struct {
    const void *x;
    const uint8_t *mask;
    void *out;
    int64_t count;
    bsw_type type;
} view;

BSW_INLINE view view_of(const bsw_entry_tile *tile, bsw_type type, bool masked) {
    return (view){tile->x, masked ? tile->mask : NULL, tile->out, tile->count, type};
}

/* Gives each type, with a mask and without, its own instance. */
#define FOR_VIEW(function, tile, ...)                                                              \
    ((tile)->type == BSW_FLOAT32                                                                   \
         ? ((tile)->mask ? function(view_of(tile, BSW_FLOAT32, true), __VA_ARGS__)                 \
                         : function(view_of(tile, BSW_FLOAT32, false), __VA_ARGS__))               \
         : ((tile)->mask ? function(view_of(tile, BSW_FLOAT64, true), __VA_ARGS__)                 \
                         : function(view_of(tile, BSW_FLOAT64, false), __VA_ARGS__)))

#endif
