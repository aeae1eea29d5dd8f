#ifndef BSW_PYTHON_AUDIT_H
#define BSW_PYTHON_AUDIT_H

#include "state.h"

/* audit(name, result, **arguments), on the host's arrays. Returns (ok, steps, untested, findings),
 * where a finding is a dictionary of the members of bsw_finding. */
PyObject *bsw_python_audit(PyObject *module, PyObject *const *stack, Py_ssize_t positional,
                           PyObject *keywords);

#endif
