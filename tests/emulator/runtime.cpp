/* CUDA's runtime: devices, memory and streams. Work waits in a queue until the host waits for it,
 * and the host may not touch a device's memory. */
#include "emulator.h"
#include "require.h"

#include <deque>
#include <functional>
#include <map>
#include <sanitizer/asan_interface.h>
#include <string.h>
#include <vector>

struct CUstream_st {
    int device;
};

namespace {

constexpr int DEVICES = 2;

/* Each device has one context, which is made when it is first needed and then stays. */
bool has_context[DEVICES];
thread_local bool *current_context;
thread_local int last_chosen; /* which the runtime remembers, even without a context */
std::deque<CUstream_st> streams;
std::vector<std::function<void()>> queue;
std::map<const char *, size_t, std::greater<>> allocations; /* their sizes */

int current_device() {
    return current_context ? (int)(current_context - has_context) : last_chosen;
}

/* What the queued work finds if it points into the frame of the call that queued it. */
__attribute__((noinline)) void overwrite_dead_frames() {
    char frames[64 * 1024];
    memset(frames, 0x7e, sizeof frames);
    asm volatile("" ::"r"(frames) : "memory");
}

cudaError_t finish_queue() {
    for (const auto &[start, size] : allocations)
        __asan_unpoison_memory_region(start, size);
    overwrite_dead_frames();
    for (const auto &work : queue)
        work();
    queue.clear();
    for (const auto &[start, size] : allocations)
        __asan_poison_memory_region(start, size);
    return cudaSuccess;
}

cudaError_t add_to_queue(cudaStream_t stream, std::function<void()> work) {
    REQUIRE(stream, "work went to the default stream, not the caller's");
    REQUIRE(stream->device == current_device(), "work for device %d went to a stream of device %d",
            current_device(), stream->device);
    cudaSetDevice(stream->device);
    queue.push_back(std::move(work));
    return cudaSuccess;
}

} // namespace

/* Frames that outlive their calls would belong to one stack, and there are thousands. */
extern "C" __attribute__((visibility("default"))) const char *__asan_default_options() {
    return "detect_stack_use_after_return=0";
}

cudaError_t emulator::enqueue(const Kernel &kernel, const void *arguments, size_t size,
                              cudaStream_t stream) {
    if (!kernel.blocks || !kernel.threads || kernel.threads > 1024)
        return cudaErrorInvalidConfiguration;
    const std::vector<char> copy((const char *)arguments, (const char *)arguments + size);
    return add_to_queue(stream, [=] { run(kernel, copy.data()); });
}

void emulator::check_global(const void *address, size_t size, size_t alignment) {
    REQUIRE((uintptr_t)address % alignment == 0, "%p is not aligned to %zu", address, alignment);
    const auto below = allocations.lower_bound((const char *)address);
    REQUIRE(below != allocations.end() &&
                (size_t)((const char *)address - below->first) + size <= below->second,
            "%zu bytes at %p are outside the device's memory", size, address);
}

const char *cudaGetErrorName(cudaError_t error) {
    const char *const names[] = {"cudaSuccess", "cudaErrorInvalidConfiguration",
                                 "cudaErrorInvalidDevice"};
    return names[error];
}

const char *cudaGetErrorString(cudaError_t error) { return cudaGetErrorName(error); }

cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaGetDeviceCount(int *count) {
    *count = DEVICES;
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device) {
    *device = current_device();
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
    if (device < 0 || device >= DEVICES) return cudaErrorInvalidDevice;
    last_chosen = device;
    current_context = &has_context[device];
    *current_context = true;
    return cudaSuccess;
}

/* The driver's calls, which are found by name. */
extern "C" int cuCtxGetCurrent(void **context) {
    *context = current_context;
    return 0;
}

extern "C" int cuCtxSetCurrent(void *context) {
    current_context = (bool *)context;
    return 0;
}

extern "C" int cuDevicePrimaryCtxGetState(int device, unsigned *, int *is_active) {
    *is_active = has_context[device];
    return 0;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned) {
    *stream = &streams.emplace_back(CUstream_st{current_device()});
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t) { return finish_queue(); }

cudaError_t cudaMalloc(void **memory, size_t size) {
    REQUIRE(posix_memalign(memory, 256, size) == 0, "no memory for %zu bytes", size);
    allocations[(const char *)*memory] = size;
    __asan_poison_memory_region(*memory, size);
    return cudaSuccess;
}

cudaError_t cudaFree(void *memory) {
    if (!queue.empty()) finish_queue();
    allocations.erase((const char *)memory);
    free(memory);
    return cudaSuccess;
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, cudaMemcpyKind kind) {
    emulator::check_global(kind == cudaMemcpyHostToDevice ? to : from, size, 1);
    queue.emplace_back([=] { memcpy(to, from, size); });
    return finish_queue();
}

/* A copy of pageable memory waits too. */
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, cudaMemcpyKind kind,
                            cudaStream_t) {
    return cudaMemcpy(to, from, size, kind);
}

cudaError_t cudaMemsetAsync(void *to, int byte, size_t size, cudaStream_t stream) {
    emulator::check_global(to, size, 1);
    return add_to_queue(stream, [=] { memset(to, byte, size); });
}
