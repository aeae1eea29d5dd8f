#include "plan.h"

#include "estimators.h"

static estimator estimators[2 * BSW_ESTIMATOR_COUNT];
static int estimator_count;

void bsw_list_estimators(void) {
    static struct {
        bsw_signature signature;
        char name[48];
    } gradients[BSW_ESTIMATOR_COUNT];
    int count = 0;
    for (int id = 0; id < BSW_ESTIMATOR_COUNT; id++)
        estimators[count++] = (estimator){id, false, signature_of(id)};
    for (int id = 0; id < BSW_ESTIMATOR_COUNT; id++) {
        if (!(bsw_estimators[id].traits & HAS_GRADIENT)) continue;
        PyOS_snprintf(gradients[id].name, sizeof gradients[id].name, "%s_gradient",
                      signature_of(id)->name);
        gradients[id].signature = bsw_gradient_signature(id);
        gradients[id].signature.name = gradients[id].name;
        estimators[count++] = (estimator){id, true, &gradients[id].signature};
    }
    estimator_count = count;
}

const estimator *bsw_find_estimator(const char *name) {
    for (int index = 0; index < estimator_count; index++) {
        const char *known = estimators[index].signature->name;
        if (*name == *known && strcmp(name, known) == 0) return &estimators[index];
    }
    return NULL;
}

bsw_status bsw_enter(const estimator *which, const bsw_args *args, const bsw_array *const *out,
                     const bsw_context *context) {
    if (which->is_gradient) return bsw_gradient((bsw_estimator)which->id, args, out[0], context);
    const bsw_estimator_row *row = &bsw_estimators[which->id];
    switch (row->signature.output_count) {
    case 1: return row->entry.one(args, out[0], context);
    case 2: return row->entry.two(args, out[0], out[1], context);
    case 3: return row->entry.three(args, out[0], out[1], out[2], context);
    default: return row->entry.five(args, out[0], out[1], out[2], out[3], out[4], context);
    }
}

void bsw_find_shape(const estimator *which, const bsw_args *args, int output, bsw_shape *shape) {
    shape->like = lead_of(which->signature);
    shape->ndim = 0;
    bsw_shape_rule *rule =
        which->is_gradient ? bsw_gradient_shape : bsw_estimators[which->id].shape;
    if (rule) rule(args, shape->like, output, shape);
}

static PyObject *describe_arguments(const estimator *which) {
    static const char *const forms[] = {
#define X(name) #name,
        BSW_FORMS(X)
#undef X
    };
    const bsw_signature *signature = which->signature;
    const bool is_linear = bsw_estimators[which->id].traits & LINEAR;
    PyObject *arguments = PyDict_New();
    for (int id = 0; arguments && id < ARG_COUNT; id++) {
        if (!has_argument(signature->needs | signature->takes, id)) continue;
        PyObject *facts =
            Py_BuildValue("si", forms[form_in(signature, id)], is_linear ? bsw_input_of(id) : -1);
        if (!facts || PyDict_SetItem(arguments, bsw_python.argument_names[id], facts))
            Py_CLEAR(arguments);
        Py_XDECREF(facts);
    }
    return arguments;
}

PyObject *bsw_describe_estimators(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    PyObject *list = PyList_New(estimator_count);
    for (int index = 0; list && index < estimator_count; index++) {
        const estimator *which = &estimators[index];
        PyObject *row =
            Py_BuildValue("ssNNz", which->signature->name,
                          bsw_arguments[lead_of(which->signature)].name, describe_arguments(which),
                          PyBool_FromLong(bsw_estimators[which->id].traits & INDEPENDENT),
                          which->is_gradient ? signature_of(which->id)->name : NULL);
        if (!row || PyList_SetItem(list, index, row)) Py_CLEAR(list);
    }
    return list;
}
