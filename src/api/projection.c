/* The calls that put numbers, or distributions of returns, on the atoms of a support. */
#include "cpu/projection.h"
#include "core/estimators.h"
#include "cpu/cpu.h"
#include "cuda/projection.h"

#include <inttypes.h>
#include <stdlib.h>

/* The lead's shape, and then an axis of atoms. */
typedef struct {
    bsw_array array;
    int64_t lengths[BSW_MAX_AXES + 1];
} atoms_shape;

static bsw_status find_shape(atoms_shape *shape, const bsw_call *call) {
    const bsw_array *support = &call->args->support;
    if (is_single(support) || support->ndim != 1 || support->shape[0] == 0) {
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "support has shape %s, expected 1-D with at least one atom",
                        shape_phrase(support).text);
    }
    const int ndim = call->lead->ndim;
    memcpy(shape->lengths, call->lead->shape, (size_t)ndim * sizeof(int64_t));
    shape->lengths[ndim] = support->shape[0];
    shape->array = (bsw_array){.ndim = ndim + 1, .shape = shape->lengths};
    return BSW_OK;
}

static void describe(bsw_projection_job *job, const bsw_call *call, const bsw_array *out) {
    const bsw_args *args = call->args;
    const int atom_axis = call->lead->ndim;
    bsw_walk walk;
    bsw_walk_in_memory_order(&walk, out, atom_axis);
    bsw_flatten(&job->rewards, call->lead, &walk);
    bsw_flatten(&job->gamma, &args->gamma, &walk);
    bsw_flatten(&job->terminated, &args->terminated, &walk);
    describe_lines(&job->next_probs, &args->next_probs, &walk, atom_axis);
    describe_lines(&job->out, out, &walk, atom_axis);
    job->support = (bsw_operand){.data = args->support.data,
                                 .type = args->support.type,
                                 .step_stride = stride_of(&args->support, 0)};
    job->states = element_count(call->lead);
    job->atoms = args->support.shape[0];
}

static bsw_status check_support(const bsw_call *call, const bsw_support *support) {
    const int64_t bad = bsw_find_bad_atom(support);
    if (bad < 0) return BSW_OK;
    const bsw_phrase before = bad ? bsw_number_phrase(support->atom[bad - 1]) : (bsw_phrase){""};
    return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                    "support[%" PRId64 "] is %s%s%s, expected finite numbers that rise", bad,
                    bsw_number_phrase(support->atom[bad]).text, bad ? " after " : "", before.text);
}

static bsw_status project(const bsw_call *call, const bsw_array *out, const atoms_shape *shape) {
    BSW_TRY(bsw_check_outputs(call, &out, &shape->array));
    if (call->context.scratch_needed) return BSW_OK;
    bsw_projection_job job;
    describe(&job, call, out);
    if (call->context.device != BSW_CPU)
        return job.states ? ON_CUDA(bsw_cuda_project(&job, &call->context)) : BSW_OK;
    bsw_job steps;
    bsw_fold(&steps, call, NULL, 0, ORDER_FASTEST);
    BSW_TRY(bsw_check_data(call, &steps));
    bsw_support support;
    if (!bsw_copy_support(&support, &job)) {
        return BSW_FAIL(&call->context, BSW_NO_MEMORY,
                        "no memory for a support of %" PRId64 " atoms", job.atoms);
    }
    const bsw_status status = check_support(call, &support);
    if (status == BSW_OK && job.states) bsw_cpu_project(&job, &support, call->context.threads);
    free(support.atom);
    return status;
}

bsw_status bsw_two_hot(const bsw_args *args, const bsw_array *probs, const bsw_context *context) {
    bsw_call call;
    atoms_shape shape;
    BSW_TRY(bsw_open_call(&call, signature_of(BSW_TWO_HOT), args, context));
    BSW_TRY(find_shape(&shape, &call));
    return project(&call, probs, &shape);
}

bsw_status bsw_categorical_targets(const bsw_args *args, const bsw_array *targets,
                                   const bsw_context *context) {
    bsw_call call;
    atoms_shape shape;
    BSW_TRY(bsw_open_call(&call, signature_of(BSW_CATEGORICAL_TARGETS), args, context));
    BSW_TRY(find_shape(&shape, &call));
    const bsw_array *next_probs = &call.args->next_probs;
    if (is_single(next_probs) || !same_shape(next_probs, &shape.array)) {
        return BSW_FAIL(&call.context, BSW_BAD_VALUE,
                        "next_probs has shape %s, expected %s: the axes of rewards, and then one "
                        "for the atoms of support",
                        shape_phrase(next_probs).text, shape_phrase(&shape.array).text);
    }
    return project(&call, targets, &shape);
}
