/* Views of Python's arrays, without copies. */
#ifndef BSW_PYTHON_BORROW_H
#define BSW_PYTHON_BORROW_H

#include "state.h"

#include "core/array.h"

/* Places other than these are the ordinals of GPUs. */
enum {
    ON_HOST = -1,
    /* Traced or differentiated by JAX or PyTorch, or on JAX's GPU: there is no view, and the
     * framework must make the call. */
    IN_FRAMEWORK = -2
};

typedef struct {
    bsw_array array;
    int place;
    int64_t shape[BSW_MAX_AXES], strides[BSW_MAX_AXES];
    Py_buffer buffer; /* held if buffer.obj is set */
    PyObject *keeper; /* keeps the memory alive, where no buffer does */
    PyObject *copy;   /* a list's copy on a GPU, which nothing else holds */
} borrowed;

typedef enum { FOR_READING, FOR_WRITING } purpose;

/* Returns false with an exception set. Either way, call bsw_give_back. */
bool bsw_borrow(borrowed *into, PyObject *object, const char *name, purpose use);
void bsw_give_back(borrowed *view);

#endif
