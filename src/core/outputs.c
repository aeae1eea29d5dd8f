/* What the caller's outputs must be. */
#include "core/call.h"

static bool sets_result_type(bsw_form form) { return form == FORM_DATA || form == FORM_OWN_DATA; }

/* Starts from BSW_ABSENT, and stays there while no per-step data is floating. */
static bsw_type widen(bsw_type widest, int type) {
    if (widest == BSW_FLOAT64) return widest;
    return type == BSW_FLOAT64 ? BSW_FLOAT64 : is_floating(type) ? BSW_FLOAT32 : widest;
}

bsw_type bsw_result_type(const bsw_args *args) {
    bsw_type widest = BSW_ABSENT;
#define X(name, form, range, slot)                                                                 \
    if (sets_result_type(form) && args && offsetof(bsw_args, name) < args->size)                   \
        widest = widen(widest, args->name.type);
    BSW_ARGUMENTS(X)
#undef X
    return widest ? widest : BSW_FLOAT64;
}

static bsw_status check_form(const bsw_call *call, const bsw_array *output, const char *name,
                             int type, const bsw_array *like) {
    const bsw_context *context = &call->context;
    if (!output || output->type == BSW_ABSENT || output->type == BSW_SCALAR) {
        return BSW_FAIL(context, BSW_BAD_TYPE, "%s is %s, expected an array", name,
                        type_name(output ? output->type : BSW_ABSENT));
    }
    BSW_TRY(bsw_check_view(output, name, context));
    if (output->type != type) {
        return BSW_FAIL(context, BSW_BAD_TYPE, "%s is %s, expected %s for these inputs", name,
                        type_name(output->type), type_name(type));
    }
    if (!same_shape(output, like)) {
        return BSW_FAIL(context, BSW_BAD_VALUE, "%s has shape %s, expected %s", name,
                        shape_phrase(output).text, shape_phrase(like).text);
    }
    if (bsw_overlaps_itself(output)) {
        return BSW_FAIL(context, BSW_BAD_VALUE,
                        "%s overlaps itself (a broadcast view?), expected memory for each element",
                        name);
    }
    return BSW_OK;
}

/* Memory that a later output must keep clear of. */
typedef struct {
    const bsw_array *array;
    const char *name;
    bsw_extent extent;
} claim;

static claim claim_of(const bsw_array *array, const char *name) {
    return (claim){array, name, extent_of(array)};
}

static bsw_status check_apart(const bsw_call *call, const claim *output, const claim *other) {
    if (!extents_meet(output->extent, other->extent) || !bsw_overlap(output->array, other->array))
        return BSW_OK;
    return BSW_FAIL(&call->context, BSW_BAD_VALUE, "%s overlaps %s, expected memory of its own",
                    output->name, other->name);
}

bsw_status bsw_check_each_output(const bsw_call *call, const bsw_array *const *outputs,
                                 const bsw_array *forms) {
    const bsw_signature *signature = call->signature;
    bsw_type result = BSW_ABSENT;
    claim claims[ARG_COUNT + BSW_MAX_OUTPUTS];
    int claimed = 0;
    for (int at = 0; at < call->given_count; at++) {
        const int id = call->given[at];
        const bsw_array *input = argument_in(call->args, id);
        if (input->type == BSW_SCALAR) continue;
        if (sets_result_type(bsw_arguments[id].form)) result = widen(result, input->type);
        if (!call->context.scratch_needed)
            claims[claimed++] = claim_of(input, bsw_arguments[id].name);
    }
    for (int index = 0; index < signature->output_count; index++) {
        const bsw_array *output = outputs[index];
        const char *name = signature->output[index].name;
        const bsw_type type = (bsw_type)forms[index].type;
        if (!type && !result) {
            result = output && output->type == BSW_FLOAT32 ? BSW_FLOAT32 : BSW_FLOAT64;
        }
        BSW_TRY(check_form(call, output, name, (int)(type ? type : result), &forms[index]));
        if (call->context.scratch_needed) continue;
        claims[claimed] = claim_of(output, name);
        for (int earlier = 0; earlier < claimed; earlier++)
            BSW_TRY(check_apart(call, &claims[claimed], &claims[earlier]));
        claimed++;
    }
    return BSW_OK;
}

bsw_status bsw_check_outputs(const bsw_call *call, const bsw_array *const *outputs,
                             const bsw_array *like) {
    bsw_array forms[BSW_MAX_OUTPUTS];
    for (int index = 0; index < call->signature->output_count; index++) {
        forms[index] = *like;
        forms[index].type = call->signature->output[index].type;
    }
    return bsw_check_each_output(call, outputs, forms);
}
