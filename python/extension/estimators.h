/* The rows of the library's table, and their gradients, behind one signature. */
#ifndef BSW_PYTHON_ESTIMATORS_H
#define BSW_PYTHON_ESTIMATORS_H

#include "core/estimators.h"

typedef struct {
    int id;           /* its row, or that of the estimator whose gradient it is */
    bool is_gradient; /* named NAME_gradient */
    const bsw_signature *signature;
} estimator;

/* NULL if there is none of that name. */
const estimator *bsw_find_estimator(const char *name);

bsw_status bsw_enter(const estimator *which, const bsw_args *args, const bsw_array *const *out,
                     const bsw_context *context);
void bsw_find_shape(const estimator *which, const bsw_args *args, int output, bsw_shape *shape);

#endif
