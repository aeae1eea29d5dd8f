/* Shortcuts past Python for exact instances of torch.Tensor, through DLPack's exchange API. */
#ifndef BSW_PYTHON_TORCH_H
#define BSW_PYTHON_TORCH_H

#include "state.h"

#include <dlpack/dlpack.h>
#include <stdbool.h>

/* NULL until a tensor has arrived, and for a PyTorch without that API. */
extern PyObject *bsw_tensor_type;

/* register_torch(Tensor, empty_like, increment_version, is_tracing, torch) */
PyObject *bsw_register_torch(PyObject *module, PyObject *arguments);

static inline bool is_plain_tensor(PyObject *object) {
    return (PyObject *)Py_TYPE(object) == bsw_tensor_type;
}

/* These two set no exception: on failure, the way through Python says what is wrong. */
bool bsw_export_tensor(PyObject *tensor, DLTensor *into);
DLManagedTensorVersioned *bsw_torch_scratch(int gpu, size_t size);

/* `type` is BSW_ABSENT for the tensor's own. */
PyObject *bsw_tensor_like(PyObject *tensor, bsw_type type);
/* Autograd must learn that a tensor which it may have saved has changed. */
bool bsw_mark_changed(PyObject *tensor);
bool bsw_torch_stream(int gpu, void **stream);

#endif
