/* What every call does around its kernels: scratch, the device, and errors. */
#ifndef BSW_CUDA_LAUNCH_CUH
#define BSW_CUDA_LAUNCH_CUH

#include "core/error.h"
#include "cuda/device.cuh"
#include "cuda/hardware.cuh"

namespace {

inline bsw_status status_of(cudaError_t error, const bsw_context *context) {
    if (error == cudaSuccess) return BSW_OK;
    (void)cudaGetLastError(); /* or the next call would report it again */
    return BSW_FAIL(context, BSW_DEVICE_ERROR, "CUDA failed with %s: %s", cudaGetErrorName(error),
                    cudaGetErrorString(error));
}

/* Answers a query for the scratch size, or else runs `enqueue(stream)` on the caller's device. */
template <class Enqueue>
bsw_status launch(const bsw_context *context, size_t scratch_size, Enqueue enqueue) {
    if (context->scratch_needed) {
        *context->scratch_needed = scratch_size;
        return BSW_OK;
    }
    if (scratch_size && (!context->scratch || context->scratch_size < scratch_size ||
                         (uintptr_t)context->scratch % 16)) {
        return BSW_FAIL(context, BSW_BAD_VALUE,
                        "scratch has %zu bytes, expected %zu aligned to 16: ask for the size with "
                        "scratch_needed",
                        context->scratch ? context->scratch_size : 0, scratch_size);
    }
    const auto work = [&] { return enqueue((cudaStream_t)context->stream); };
    return status_of(on_device(context->device_index, work), context);
}

template <class Arguments>
cudaError_t enqueue_kernel(void (*kernel)(Arguments), int64_t blocks, int threads,
                           cudaStream_t stream, const Arguments &arguments) {
    static_assert(sizeof arguments <= 4096, "the limit on a kernel's arguments");
    if (blocks > INT32_MAX) return cudaErrorInvalidConfiguration;
    return launch_kernel(kernel, (unsigned)blocks, (unsigned)threads, stream, arguments);
}

} // namespace

#endif
