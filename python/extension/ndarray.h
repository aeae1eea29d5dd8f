/* NumPy's arrays, read in place: the buffer protocol would allocate and print a format for each
 * array of each call. */
#ifndef BSW_PYTHON_NDARRAY_H
#define BSW_PYTHON_NDARRAY_H

#include "state.h"

/* How an ndarray begins. NumPy's headers compile these offsets into every extension, so they are
 * part of its ABI, and are the same in NumPy 1 and 2. */
typedef struct {
    PyObject object;
    char *data;
    int ndim;
    const Py_ssize_t *shape, *strides;
    PyObject *base, *dtype;
    unsigned flags;
} ndarray_head;

/* Not the views of broadcast_arrays, which are left to the buffer protocol and its warning. */
static inline bool is_freely_writable(const ndarray_head *array) {
    const unsigned writeable = 0x400, warn_on_write = 1U << 31;
    return (array->flags & (writeable | warn_on_write)) == writeable;
}

/* BSW_ABSENT unless the dtype is the very object that NumPy shares among its ordinary arrays. */
static inline bsw_type shared_type_of(const ndarray_head *array) {
    for (int type = BSW_FLOAT64; type <= BSW_UINT64; type++) {
        if (array->dtype == bsw_python.dtypes[type]) return (bsw_type)type;
    }
    return BSW_ABSENT;
}

#endif
