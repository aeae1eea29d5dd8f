/* A kernel walks a job's first outer axis, and the host any others. */
#ifndef BSW_CUDA_PLANES_CUH
#define BSW_CUDA_PLANES_CUH

#include "core/job.h"

#include <cuda_runtime.h>

namespace {

/* Those of one launch. */
struct Planes {
    bsw_operand operand[SLOT_COUNT]; /* of the first */
    int64_t stride[SLOT_COUNT];
    int64_t count;
};

inline Planes planes_of(const bsw_job *job) {
    Planes planes = {};
    planes.count = job->outer_count ? job->outer[0].length : 1;
    if (job->outer_count) memcpy(planes.stride, job->outer[0].stride, sizeof planes.stride);
    return planes;
}

/* Points `planes` at each launch's share of the job in turn, and calls `enqueue()`. */
template <class Enqueue>
cudaError_t for_each_launch(const bsw_job *job, Planes *planes, Enqueue enqueue) {
    cudaError_t error = cudaSuccess;
    for (int64_t plane = 0; plane < job->planes && !error; plane += planes->count) {
        bsw_operand scratch[SLOT_COUNT];
        memcpy(planes->operand, bsw_plane(job, plane, scratch), sizeof planes->operand);
        /* Offsets that list no sequence leave no bootstrap to read. */
        if (job->offsets.data && job->offsets.count == 0)
            planes->operand[SLOT_BOOTSTRAP].data = nullptr;
        error = enqueue();
    }
    return error;
}

} // namespace

#endif
