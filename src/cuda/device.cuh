/* Runs work on the caller's device, and leaves the calling thread as it was. */
#ifndef BSW_CUDA_DEVICE_CUH
#define BSW_CUDA_DEVICE_CUH

#include <cuda_runtime.h>
#include <dlfcn.h>

namespace {

/* A thread that never chose a device has no context, though the runtime calls its device 0. Going
 * back there with cudaSetDevice would create one, of hundreds of MB. Only the driver can tell the
 * two cases apart, and return to either. */
struct Driver {
    int (*get_context)(void **context);
    int (*set_context)(void *context);
};

/* After a call of the runtime has succeeded, and so has loaded it. */
inline const Driver &loaded_driver() {
    static thread_local Driver driver;
    if (!driver.get_context) {
        void *library = dlopen("libcuda.so.1", RTLD_LAZY);
        driver.get_context = (int (*)(void **))dlsym(library, "cuCtxGetCurrent");
        driver.set_context = (int (*)(void *))dlsym(library, "cuCtxSetCurrent");
    }
    return driver;
}

/* A negative `device` is the thread's current one. */
template <class Work> cudaError_t on_device(int device, Work work) {
    int current;
    cudaError_t error = cudaGetDevice(&current);
    if (error) return error;
    void *before = nullptr;
    loaded_driver().get_context(&before);
    if (before && (device < 0 || device == current)) return work();
    /* With no context, `current` is only the device of our last call. */
    error = cudaSetDevice(device < 0 ? 0 : device);
    if (error) return error;
    error = work();
    loaded_driver().set_context(before);
    return error;
}

} // namespace

#endif
