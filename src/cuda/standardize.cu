/* Whitening, group advantages and statistics, which share the kernels that measure. */
#include "cuda/groups_by_id.cuh"
#include "cuda/groups_by_line.cuh"
#include "cuda/groups_by_size.cuh"
#include "cuda/statistics.cuh"

static_assert(sizeof(moments) % alignof(Member) == 0, "the groups' scratch follows the batch's");

/* Measures the batch if that sets the scale, and then the groups. */
bsw_status bsw_cuda_standardize(const bsw_group_job *job, const bsw_context *context) {
    if (!is_one_plain_line(job)) return standardize_by_line(*job, context);
    Groups batch = groups_of(*job, job->entries.count);
    const bool needs_batch = job->scaling.scale == BSW_SCALE_BATCH;
    const size_t batch_bytes = needs_batch ? (size_t)moments_kept(batch) * sizeof(moments) : 0;
    const size_t group_bytes = job->size ? scratch_by_size(*job) : scratch_by_id(*job);
    return launch(context, batch_bytes + group_bytes, [&](cudaStream_t stream) {
        if (needs_batch) {
            keep_moments_at(&batch, (moments *)context->scratch);
            const cudaError_t error = measure_groups(batch, stream);
            if (error != cudaSuccess) return error;
        }
        void *scratch = (char *)context->scratch + batch_bytes;
        return job->size ? standardize_by_size(*job, batch.of_group, scratch, stream)
                         : standardize_by_id(*job, batch.of_group, scratch, stream);
    });
}

bsw_status bsw_cuda_moments(const bsw_moments_job *job, const bsw_context *context) {
    return find_moments(*job, context);
}

bsw_status bsw_cuda_whiten_by(const bsw_entries *entries, const bsw_known_moments *known,
                              bsw_scaling scaling, const bsw_context *context) {
    return whiten_by(*entries, *known, scaling, context);
}

bsw_status bsw_cuda_scale_rewards(const bsw_scaler_job *job, const bsw_context *context) {
    return scale_rewards(*job, context);
}
