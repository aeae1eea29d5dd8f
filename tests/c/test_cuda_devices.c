/* A call runs on the device that it names, and leaves its thread and the other devices alone. With
 * one GPU, only the thread can be checked. */
#include "check.h"
#include "device.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <pthread.h>

#define SUCCEEDS(call) CHECK((call) == 0, "%s failed", #call)

static int (*get_context)(void **context);
static int (*get_primary_state)(int device, unsigned *flags, int *is_active);

typedef struct {
    int device;
    cudaStream_t stream;
    float *numbers; /* two rewards, and room for their returns */
} workspace;

static workspace workspace_on(int device) {
    const float numbers[] = {1, 2, 0, 0};
    workspace made = {.device = device};
    SUCCEEDS(cudaSetDevice(device));
    SUCCEEDS(cudaStreamCreateWithFlags(&made.stream, cudaStreamNonBlocking));
    SUCCEEDS(cudaMalloc((void **)&made.numbers, sizeof numbers));
    SUCCEEDS(cudaMemcpyAsync(made.numbers, numbers, sizeof numbers, cudaMemcpyHostToDevice,
                             made.stream));
    return made;
}

static bsw_status call_on(const workspace *space, int device_index) {
    void *before, *after;
    SUCCEEDS(get_context(&before));
    const bsw_status status = bsw_returns(
        BSW_ARGS(.rewards = BSW_ARRAY(space->numbers, BSW_FLOAT32, 2), .gamma = BSW_NUMBER(0.5)),
        &BSW_ARRAY(space->numbers + 2, BSW_FLOAT32, 2),
        BSW_CONTEXT(.device = BSW_CUDA, .device_index = device_index, .stream = space->stream));
    SUCCEEDS(get_context(&after));
    CHECK(after == before, "a call on device %d changed its thread's context", device_index);
    return status;
}

static void finish(const workspace *space) {
    float numbers[4];
    SUCCEEDS(cudaStreamSynchronize(space->stream));
    SUCCEEDS(cudaMemcpy(numbers, space->numbers, sizeof numbers, cudaMemcpyDeviceToHost));
    CHECK(numbers[2] == 2 && numbers[3] == 2, "the returns are %g and %g", numbers[2], numbers[3]);
    SUCCEEDS(cudaFree(space->numbers));
}

static void *call_twice(void *spaces) {
    const workspace *space = spaces;
    SUCCEEDS(call_on(space, space->device));
    SUCCEEDS(call_on(space, space->device));
    return NULL;
}

static void *call_named_then_default(void *spaces) {
    const workspace *last = spaces, *first = last + 1;
    SUCCEEDS(call_on(last, last->device));
    SUCCEEDS(call_on(first, -1));
    return NULL;
}

static void in_new_thread(void *(*run)(void *), workspace *spaces) {
    pthread_t thread;
    SUCCEEDS(pthread_create(&thread, NULL, run, spaces));
    SUCCEEDS(pthread_join(thread, NULL));
}

int main(void) {
    if (skips_for_no_device()) return EXIT_SKIPPED;
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    CHECK(driver, "%s", dlerror());
    *(void **)&get_context = dlsym(driver, "cuCtxGetCurrent");
    *(void **)&get_primary_state = dlsym(driver, "cuDevicePrimaryCtxGetState");
    int count, is_active;
    unsigned flags;
    SUCCEEDS(cudaGetDeviceCount(&count));

    workspace spaces[2] = {workspace_on(count - 1)};
    in_new_thread(call_twice, spaces);
    finish(&spaces[0]);
    SUCCEEDS(get_primary_state(0, &flags, &is_active));
    CHECK(count == 1 || !is_active, "a call on another device made a context on device 0");

    spaces[0] = workspace_on(count - 1);
    spaces[1] = workspace_on(0);
    in_new_thread(call_named_then_default, spaces);
    SUCCEEDS(call_on(&spaces[0], count - 1));
    CHECK(call_on(&spaces[0], count) == BSW_DEVICE_ERROR, "device %d was not refused", count);
    finish(&spaces[1]);
    SUCCEEDS(cudaSetDevice(count - 1));
    SUCCEEDS(call_on(&spaces[0], -1));
    finish(&spaces[0]);
    return 0;
}
