/* Loops between the caller's types and strides and a tile's, written for the compiler to
 * vectorise: each type, and each common stride, gets its own instance. */
#include "cpu/exponential.h"
#include "cpu/flag_loops.h"

BSW_INLINE void gather_rows(const bsw_patch *from, int from_type, int64_t stride, void *restrict to,
                            bsw_type to_type) {
    const bsw_patch patch = *from;
    for (int64_t row = 0; row < patch.rows; row++) {
        for (int64_t column = 0; column < patch.columns; column++) {
            write_result(
                to_type, to, row * patch.columns + column,
                read_element(from_type, patch.data, row * patch.row_stride + column * stride));
        }
    }
}

BSW_INLINE void gather_strides(const bsw_patch *from, int from_type, void *to, bsw_type to_type) {
    const bool is_common = from_type == (int)to_type;
    if (from->column_stride == 1) {
        gather_rows(from, from_type, 1, to, to_type);
    } else if (is_common && from->column_stride == -1) {
        gather_rows(from, from_type, -1, to, to_type);
    } else if (is_common && from->column_stride == 0) {
        gather_rows(from, from_type, 0, to, to_type);
    } else {
        gather_rows(from, from_type, from->column_stride, to, to_type);
    }
}

BSW_INLINE void gather_types(const bsw_patch *from, int from_type, void *to, bsw_type to_type) {
    if (to_type == BSW_FLOAT32 && fits_float32(from_type)) {
        gather_strides(from, from_type, to, BSW_FLOAT32);
    } else {
        gather_strides(from, from_type, to, BSW_FLOAT64);
    }
}

static void gather(const bsw_patch *from, void *to, bsw_type type) {
    if (type == BSW_BOOL) {
        gather_flags(from, to);
        return;
    }
    switch (from->type) {
#define X(tag, name, storage)                                                                      \
    case tag: gather_types(from, tag, to, type); break;
        BSW_TYPES(X)
#undef X
    default: break;
    }
}

static void exponentiate(const bsw_patch *from, double *to) {
    if (from->type != BSW_FLOAT32 || from->column_stride != 1 || from->columns < 64) {
        gather(from, to, BSW_FLOAT64);
        exponentiate_type(BSW_FLOAT64, to, to, from->rows * from->columns);
        return;
    }
    for (int64_t row = 0; row < from->rows; row++) {
        exponentiate_type(BSW_FLOAT32, (const float *)from->data + row * from->row_stride,
                          to + row * from->columns, from->columns);
    }
}

BSW_INLINE void scatter_rows(const void *restrict from, bsw_type from_type, const bsw_patch *to,
                             bsw_type to_type, int64_t stride) {
    const bsw_patch patch = *to;
    for (int64_t row = 0; row < patch.rows; row++) {
        for (int64_t column = 0; column < patch.columns; column++) {
            write_result(to_type, patch.data, row * patch.row_stride + column * stride,
                         read_element(from_type, from, row * patch.columns + column));
        }
    }
}

BSW_INLINE void scatter_strides(const void *from, bsw_type from_type, const bsw_patch *to,
                                bsw_type to_type) {
    if (to->column_stride == 1) {
        scatter_rows(from, from_type, to, to_type, 1);
    } else if (to->column_stride == -1) {
        scatter_rows(from, from_type, to, to_type, -1);
    } else {
        scatter_rows(from, from_type, to, to_type, to->column_stride);
    }
}

static void scatter(const void *from, bsw_type type, const bsw_patch *to) {
    if (type == BSW_FLOAT32) {
        scatter_strides(from, BSW_FLOAT32, to, BSW_FLOAT32);
    } else if (to->type == BSW_FLOAT32) {
        scatter_strides(from, BSW_FLOAT64, to, BSW_FLOAT32);
    } else {
        scatter_strides(from, BSW_FLOAT64, to, BSW_FLOAT64);
    }
}

const bsw_convert_table BSW_ISA_TABLE(bsw_convert_kernels) = {
    gather, scatter, exponentiate, all_in_range, pack_flags, unpack_flags};
