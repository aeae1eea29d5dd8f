/* The results of a call: the caller's `out`, or new arrays in the caller's library. */
#ifndef BSW_PYTHON_OUTPUTS_H
#define BSW_PYTHON_OUTPUTS_H

#include "call.h"

bsw_type bsw_output_type(const python_call *call, int index);
/* The shape and type of an output. It has the strides of the input that it follows, or else its
 * shape is put into `lengths`. */
bsw_array bsw_output_form(const python_call *call, int index, int64_t lengths[BSW_MAX_AXES + 1]);
/* Whether that needs call->counted. */
bool bsw_needs_count(const python_call *call);

/* Either fills call->results. */
bool bsw_take_outputs(python_call *call, PyObject *out);
bool bsw_make_outputs(python_call *call);

/* The written result, or a tuple of them. */
PyObject *bsw_deliver_outputs(const python_call *call, bool is_callers);

#endif
