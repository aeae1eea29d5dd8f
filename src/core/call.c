#include "core/call.h"

#include "core/structs.h"

#include <inttypes.h>

/* The size of the first release's struct. */
#define OLDEST_ARGS (offsetof(bsw_args, reverse) + sizeof(bsw_array))

static bsw_status adopt_structs(bsw_call *call, const bsw_args *args, const bsw_context *context) {
    BSW_TRY(adopt_context(&call->context, context));
    if (call->context.device != BSW_CPU && call->context.device != BSW_CUDA) {
        return BSW_FAIL(&call->context, BSW_BAD_VALUE, "device is %d, expected BSW_CPU or BSW_CUDA",
                        (int)call->context.device);
    }
    if (!bsw_built_for((bsw_device)call->context.device)) {
        return BSW_FAIL(&call->context, BSW_DEVICE_ERROR,
                        "the arrays are on a CUDA device, but this backsweep was built without "
                        "CUDA: build it with BACKSWEEP_CUDA=ON, or move them to the CPU");
    }
    if (call->context.scratch_needed) *call->context.scratch_needed = 0;
    if (!args) return BSW_FAIL(&call->context, BSW_BAD_VALUE, "args is NULL");
    BSW_TRY(check_size(args, args->size, OLDEST_ARGS, sizeof *args, "args", &call->context));
    call->args = args;
    if (args->size < sizeof *args) {
        memset(&call->widened, 0, sizeof call->widened);
        call->args = memcpy(&call->widened, args, args->size);
    }
    return BSW_OK;
}

bsw_status bsw_out_of_range(const bsw_call *call, int id, const char *place, double number) {
    static const char *const expected[] = {[RANGE_ANY] = "a number",
                                           [RANGE_UNIT] = "a number in [0, 1]",
                                           [RANGE_FLAG] = "true or false, 1 or 0",
                                           [RANGE_WHOLE] = "a whole number",
                                           [RANGE_NOT_NEGATIVE] = "a number of 0 or more",
                                           [RANGE_INDEX] = "a whole number of 0 or more",
                                           [RANGE_COUNT] = "a whole number of 1 or more"};
    return BSW_FAIL(&call->context, BSW_BAD_VALUE, "%s%s is %s, expected %s",
                    bsw_arguments[id].name, place, bsw_number_phrase(number).text,
                    expected[bsw_arguments[id].range]);
}

static bsw_status check_kind(const bsw_call *call, int id, const bsw_array *array) {
    const bsw_argument *argument = &bsw_arguments[id];
    const bsw_form form = form_in(call->signature, id);
    const bsw_context *context = &call->context;
    if (array->type != BSW_SCALAR) {
        if (form == FORM_OPTION) {
            return BSW_FAIL(context, BSW_BAD_TYPE, "%s is an array, expected a number",
                            argument->name);
        }
        return bsw_check_view(array, argument->name, context);
    }
    if (form == FORM_DATA || form == FORM_FLAGS || form == FORM_OFFSETS) {
        return BSW_FAIL(context, BSW_BAD_TYPE, "%s is the number %s, expected an array",
                        argument->name, bsw_number_phrase(array->number).text);
    }
    if (in_range(argument->range, array->number)) return BSW_OK;
    return bsw_out_of_range(call, id, "", array->number);
}

static bsw_status list_given(bsw_call *call) {
    const bsw_signature *signature = call->signature;
    bsw_argument_set left = signature->needs;
#define X(name, form, range, slot)                                                                 \
    left |= (bsw_argument_set)(call->args->name.type != 0) << ARG_##name;
    BSW_ARGUMENTS(X)
#undef X
    call->given_count = 0;
    for (; left; left &= left - 1) {
        const int id = __builtin_ctzll(left);
        const bsw_array *array = argument_in(call->args, id);
        const bsw_argument_set bit = (bsw_argument_set)1 << id;
        if (array->type == BSW_ABSENT) {
            return BSW_FAIL(&call->context, BSW_BAD_VALUE, "%s needs %s", signature->name,
                            bsw_arguments[id].name);
        }
        if (!((signature->needs | signature->takes) & bit)) {
            return BSW_FAIL(&call->context, BSW_BAD_VALUE, "%s takes no %s", signature->name,
                            bsw_arguments[id].name);
        }
        BSW_TRY(check_kind(call, id, array));
        call->given[call->given_count++] = id;
    }
    return BSW_OK;
}

static bsw_status find_time_axis(bsw_call *call) {
    const bsw_array *axis = &call->args->axis;
    const int ndim = call->lead->type == BSW_SCALAR ? 0 : call->lead->ndim;
    if (ndim == 0) {
        return BSW_FAIL(&call->context, BSW_BAD_VALUE, "%s has no axes, expected at least one",
                        call->lead_name);
    }
    call->axis = ndim - 1;
    if (!(call->signature->takes & ARG(axis))) return BSW_OK;
    if (call->signature->axis_is_optional && !axis->type) return BSW_OK;
    if (ndim > 1 && call->args->offsets.type) {
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "offsets needs 1-D input, but %s has shape %s", call->lead_name,
                        shape_phrase(call->lead).text);
    }
    if (ndim > 1 && !axis->type) {
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "%s has shape %s, so axis must say which one is time: axis=0 for [steps, "
                        "envs], axis=1 for [envs, steps]",
                        call->lead_name, shape_phrase(call->lead).text);
    }
    const double index = axis->type ? axis->number : 0;
    if (index < -ndim || index >= ndim) {
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "axis is %.0f, expected %d to %d as %s has shape %s", index, -ndim,
                        ndim - 1, call->lead_name, shape_phrase(call->lead).text);
    }
    call->axis = (int)(index < 0 ? index + ndim : index);
    return BSW_OK;
}

static bool broadcasts_to(const bsw_array *array, const bsw_array *lead) {
    if (array->ndim != lead->ndim) return false;
    for (int axis = 0; axis < lead->ndim; axis++) {
        if (array->shape[axis] != lead->shape[axis] && array->shape[axis] != 1) return false;
    }
    return true;
}

bsw_status bsw_check_per_sequence(const bsw_call *call, const bsw_array *array, const char *name) {
    if (is_single(array)) return BSW_OK;
    const bsw_array *offsets = &call->args->offsets;
    int64_t shape[BSW_MAX_AXES];
    bsw_array expected = {.shape = shape};
    if (offsets->type) shape[expected.ndim++] = offsets->shape[0] - 1;
    for (int axis = 0; axis < call->lead->ndim && !offsets->type; axis++) {
        if (axis != call->axis) {
            shape[expected.ndim++] = call->lead->shape[axis];
        } else if (array->ndim >= call->lead->ndim) {
            shape[expected.ndim++] = 1;
        }
    }
    if (same_shape(array, &expected)) return BSW_OK;
    return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                    "%s has shape %s, expected a number or one per sequence: shape %s", name,
                    shape_phrase(array).text, shape_phrase(&expected).text);
}

static bsw_status check_offsets_form(const bsw_array *offsets, const bsw_context *context) {
    if (offsets->ndim != 1 || offsets->shape[0] == 0) {
        return BSW_FAIL(context, BSW_BAD_VALUE,
                        "offsets has shape %s, expected 1-D with one entry more than there are "
                        "sequences",
                        shape_phrase(offsets).text);
    }
    if (is_whole(offsets->type)) return BSW_OK;
    return BSW_FAIL(context, BSW_BAD_TYPE, "offsets is %s, expected integers",
                    type_name(offsets->type));
}

static bsw_status check_shape(const bsw_call *call, int id) {
    const bsw_array *array = argument_in(call->args, id);
    const bsw_argument *argument = &bsw_arguments[id];
    const char *allowance = "";
    switch (form_in(call->signature, id)) {
    case FORM_OFFSETS:
    case FORM_OPTION:
    case FORM_OWN:
    case FORM_OWN_DATA:
    case FORM_INDICES:
    case FORM_SHARED: return BSW_OK;
    case FORM_PER_SEQUENCE: return bsw_check_per_sequence(call, array, argument->name);
    case FORM_DATA:
        if (same_shape(array, call->lead)) return BSW_OK;
        break;
    case FORM_PARAMETER:
        if (is_single(array) || broadcasts_to(array, call->lead)) return BSW_OK;
        allowance = " (any axis may have size 1), or a number";
        break;
    case FORM_FLAGS:
        if (broadcasts_to(array, call->lead)) return BSW_OK;
        allowance = " (any axis may have size 1)";
        break;
    }
    if (id == ARG_values && array->ndim == call->lead->ndim &&
        array->shape[call->axis] == call->lead->shape[call->axis] + 1) {
        allowance = "; pass the value after the last step as bootstrap";
    }
    return BSW_FAIL(&call->context, BSW_BAD_VALUE, "%s has shape %s, expected %s like %s%s",
                    argument->name, shape_phrase(array).text, shape_phrase(call->lead).text,
                    call->lead_name, allowance);
}

/* Every step must have exactly one value after it. */
static bsw_status check_value_sources(const bsw_call *call) {
    const bsw_args *args = call->args;
    const bsw_signature *signature = call->signature;
    const bsw_context *context = &call->context;
    if (!(signature->takes & ARG(next_values))) return BSW_OK;
    if (args->next_values.type) {
        if (!args->bootstrap.type) return BSW_OK;
        return BSW_FAIL(context, BSW_BAD_VALUE,
                        "next_values and bootstrap were both given, expected one: next_values "
                        "already holds the value after the last step");
    }
    if ((signature->takes & ARG(values)) && !args->values.type) {
        return BSW_FAIL(context, BSW_BAD_VALUE,
                        "%s needs values and bootstrap, or else next_values", signature->name);
    }
    if (((signature->needs | signature->takes) & ARG(values)) && !args->bootstrap.type) {
        return BSW_FAIL(context, BSW_BAD_VALUE,
                        "%s needs the value after the last step: pass bootstrap (0 if every "
                        "sequence ends its episode), or next_values for all steps",
                        signature->name);
    }
    if (args->truncated.type && !args->truncated_values.type) {
        return BSW_FAIL(context, BSW_BAD_VALUE,
                        "truncated needs the value of the state where each episode was cut off: "
                        "pass truncated_values (the value of the final observation), next_values "
                        "for all steps, or truncated_values=0 to count what follows as worth 0");
    }
    return BSW_OK;
}

bsw_status bsw_open_call(bsw_call *call, const bsw_signature *signature, const bsw_args *args,
                         const bsw_context *context) {
    call->signature = signature;
    BSW_TRY(adopt_structs(call, args, context));
    BSW_TRY(list_given(call));
    call->lead = argument_in(call->args, lead_of(signature));
    call->lead_name = bsw_arguments[lead_of(signature)].name;
    BSW_TRY(find_time_axis(call));
    /* What is per sequence needs the offsets' shape. */
    if (call->args->offsets.type) BSW_TRY(check_offsets_form(&call->args->offsets, &call->context));
    for (int at = 0; at < call->given_count; at++) {
        if (call->given[at] != lead_of(signature)) BSW_TRY(check_shape(call, call->given[at]));
    }
    return check_value_sources(call);
}
