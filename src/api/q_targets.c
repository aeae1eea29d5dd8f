/* The estimator that reduces over actions. */
#include "core/estimators.h"
#include "cpu/cpu.h"
#include "cpu/flat_tiles.h"
#include "cpu/reductions.h"
#include "cuda/reductions.h"

static bsw_status check_next_q(const bsw_call *call) {
    const bsw_array *next_q = &call->args->next_q;
    if (next_q->type == BSW_SCALAR) {
        return BSW_FAIL(&call->context, BSW_BAD_TYPE, "next_q is the number %s, expected an array",
                        bsw_number_phrase(next_q->number).text);
    }
    bsw_array states = *next_q;
    states.ndim--;
    if (same_shape(&states, call->lead)) return BSW_OK;
    return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                    "next_q has shape %s, expected one more axis than rewards, which has shape %s: "
                    "the same axes, and then one of actions",
                    shape_phrase(next_q).text, shape_phrase(call->lead).text);
}

static bsw_status check_per_action(const bsw_call *call, int id) {
    const bsw_array *array = argument_in(call->args, id);
    const bsw_array *next_q = &call->args->next_q;
    const char *name = bsw_arguments[id].name;
    if (!array->type) return BSW_OK;
    if (array->type == BSW_SCALAR) {
        return BSW_FAIL(&call->context, BSW_BAD_TYPE, "%s is the number %s, expected an array",
                        name, bsw_number_phrase(array->number).text);
    }
    const bool broadcasts = id == ARG_legal;
    bool fits = array->ndim == next_q->ndim;
    for (int axis = 0; fits && axis < array->ndim; axis++)
        fits = array->shape[axis] == next_q->shape[axis] || (broadcasts && array->shape[axis] == 1);
    if (fits) return BSW_OK;
    return BSW_FAIL(&call->context, BSW_BAD_VALUE, "%s has shape %s, expected %s like next_q%s",
                    name, shape_phrase(array).text, shape_phrase(next_q).text,
                    broadcasts ? " (any axis may have size 1)" : "");
}

static bsw_status check_actions(const bsw_call *call) {
    BSW_TRY(check_next_q(call));
    if (call->args->select_q.type && call->args->policy.type) {
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "select_q and policy were both given, expected at most one: select_q "
                        "picks an action, and policy averages over them");
    }
    BSW_TRY(check_per_action(call, ARG_select_q));
    BSW_TRY(check_per_action(call, ARG_policy));
    return check_per_action(call, ARG_legal);
}

static bsw_status check_legal_flags(const bsw_call *call) {
    const bsw_array *legal = &call->args->legal;
    if (!legal->type || legal->type == BSW_BOOL) return BSW_OK;
    bsw_walk walk;
    bsw_flat flags;
    bsw_walk_in_c_order(&walk, legal);
    bsw_flatten(&flags, legal, &walk);
    int64_t bad = bsw_find_bad_flag(&flags, 0, element_count(legal));
    if (bad < 0) return BSW_OK;
    const double number = read_flat(&flags, bad);
    int64_t index[BSW_MAX_AXES];
    for (int axis = legal->ndim - 1; axis >= 0; bad /= legal->shape[axis--])
        index[axis] = bad % legal->shape[axis];
    return BSW_FAIL(&call->context, BSW_BAD_VALUE, "legal%s is %s, expected true or false, 1 or 0",
                    bsw_list_phrase(index, legal->ndim).text, bsw_number_phrase(number).text);
}

static void describe(bsw_q_job *job, const bsw_args *args, const bsw_array *targets) {
    const int action_axis = args->next_q.ndim - 1;
    job->states = element_count(&args->rewards);
    job->actions = args->next_q.shape[action_axis];
    job->rule = args->select_q.type ? RULE_SELECT : args->policy.type ? RULE_AVERAGE : RULE_MAX;

    bsw_walk walk;
    bsw_walk_in_memory_order(&walk, &args->next_q, action_axis);
    bsw_flatten(&job->rewards, &args->rewards, &walk);
    bsw_flatten(&job->gamma, &args->gamma, &walk);
    bsw_flatten(&job->terminated, &args->terminated, &walk);
    bsw_flatten(&job->out, targets, &walk);

    for (int at = walk.count++; at > 0; at--)
        walk.axis[at] = walk.axis[at - 1];
    walk.axis[0] = action_axis;
    bsw_flatten(&job->next_q, &args->next_q, &walk);
    bsw_flatten(&job->guide, args->policy.type ? &args->policy : &args->select_q, &walk);
    bsw_flatten(&job->legal, &args->legal, &walk);
}

bsw_status bsw_q_targets(const bsw_args *args, const bsw_array *targets,
                         const bsw_context *context) {
    bsw_call call;
    BSW_TRY(bsw_open_call(&call, signature_of(BSW_Q_TARGETS), args, context));
    BSW_TRY(check_actions(&call));
    BSW_TRY(bsw_check_outputs(&call, &targets, call.lead));
    if (call.context.scratch_needed || element_count(call.lead) == 0) return BSW_OK;
    bsw_q_job job;
    describe(&job, call.args, targets);
    if (call.context.device != BSW_CPU) return ON_CUDA(bsw_cuda_q_targets(&job, &call.context));
    bsw_job steps;
    bsw_fold(&steps, &call, NULL, 0, ORDER_FASTEST);
    BSW_TRY(bsw_check_data(&call, &steps));
    BSW_TRY(check_legal_flags(&call));
    bsw_cpu_q_targets(&job, call.context.threads);
    return BSW_OK;
}
