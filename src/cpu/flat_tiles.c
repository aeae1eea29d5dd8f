#include "cpu/flat_tiles.h"

#include "cpu/kernels.h"

static void *address_of(const bsw_flat *flat, int64_t index) {
    return (char *)flat->data + flat_offset(flat, index) * type_size(flat->type);
}

/* The largest rectangle that starts at `first` and has at most `count` elements. */
static bsw_patch patch_at(const bsw_flat *flat, int64_t first, int64_t count) {
    const int64_t width = flat->axis[0].length;
    bsw_patch patch = {.data = address_of(flat, first),
                       .type = flat->type,
                       .rows = 1,
                       .columns = smaller(count, width - first % width),
                       .column_stride = flat->axis[0].stride};
    if (flat->ndim > 1 && patch.columns == width) {
        const int64_t height = flat->axis[1].length;
        patch.rows = smaller(count / width, height - first / width % height);
        patch.row_stride = flat->axis[1].stride;
    }
    return patch;
}

const void *bsw_read_tile(const bsw_flat *flat, int64_t first, int64_t count, bsw_type type,
                          void *buffer) {
    if (!flat->data) return NULL;
    if (!needs_buffer(flat, type)) return address_of(flat, first);
    for (int64_t done = 0; done < count;) {
        const bsw_patch from = patch_at(flat, first + done, count - done);
        bsw_convert_kernels()->gather(&from, (char *)buffer + done * type_size(type), type);
        done += from.rows * from.columns;
    }
    return buffer;
}

void *bsw_tile_room(const bsw_flat *flat, int64_t first, bsw_type type, void *buffer) {
    return !flat->data || needs_buffer(flat, type) ? buffer : address_of(flat, first);
}

void bsw_deliver_tile(const bsw_flat *flat, int64_t first, int64_t count, bsw_type type,
                      const void *room) {
    if (needs_buffer(flat, type)) bsw_write_tile(flat, first, count, type, room);
}

void bsw_write_tile(const bsw_flat *flat, int64_t first, int64_t count, bsw_type type,
                    const void *from) {
    for (int64_t done = 0; done < count;) {
        const bsw_patch to = patch_at(flat, first + done, count - done);
        bsw_convert_kernels()->scatter((const char *)from + done * type_size(type), type, &to);
        done += to.rows * to.columns;
    }
}

int64_t bsw_find_bad_flag(const bsw_flat *flat, int64_t first, int64_t end) {
    for (int64_t done = first; done < end;) {
        const bsw_patch patch = patch_at(flat, done, end - done);
        if (!bsw_convert_kernels()->all_in_range(&patch, RANGE_FLAG)) {
            while (in_range(RANGE_FLAG, read_flat(flat, done)))
                done++;
            return done;
        }
        done += patch.rows * patch.columns;
    }
    return -1;
}

bool bsw_pack_flags(const bsw_flat *flat, int64_t first, int64_t end, uint64_t *bits) {
    uint8_t buffer[BSW_TILE_ENTRIES];
    bool fits = true;
    for (; first < end; first += BSW_TILE_ENTRIES, bits += BSW_TILE_ENTRIES / BSW_WORD) {
        const int64_t count = smaller(end - first, BSW_TILE_ENTRIES);
        bsw_patch row = patch_at(flat, first, count);
        if (row.columns < count) { /* each of several rows would start a new word */
            fits &= bsw_find_bad_flag(flat, first, first + count) < 0;
            row = (bsw_patch){.data = (void *)bsw_read_tile(flat, first, count, BSW_BOOL, buffer),
                              .type = BSW_UINT8,
                              .rows = 1,
                              .columns = count,
                              .column_stride = 1};
        }
        fits &= bsw_convert_kernels()->pack_flags(&row, bits);
    }
    return fits;
}

void bsw_open_entries(bsw_entry_tile *tile, const bsw_entries *entries, int64_t first,
                      int64_t end) {
    tile->type = working_type(entries);
    tile->first = first;
    tile->count = smaller(end - first, BSW_TILE_ENTRIES);
    tile->x = bsw_read_tile(&entries->x, first, tile->count, tile->type, tile->x_buffer);
    tile->mask = bsw_read_tile(&entries->mask, first, tile->count, BSW_BOOL, tile->mask_buffer);
    tile->out = bsw_tile_room(&entries->out, first, tile->type, tile->out_buffer);
}
