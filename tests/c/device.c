#include "device.h"

#include "check.h"
#include "random.h"

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK_CUDA(call) check_cuda(call, __LINE__)

static void check_cuda(cudaError_t error, int line_number) {
    if (error != cudaSuccess) fail(__FILE__, line_number, "%s", cudaGetErrorString(error));
}

const char *why_no_device(void) {
    int count = 0;
    cudaError_t error = cudaGetDeviceCount(&count);
    if (error != cudaSuccess) return cudaGetErrorString(error);
    return count ? NULL : "no device";
}

bool skips_for_no_device(void) {
    const char *reason = why_no_device(), *required = getenv("BACKSWEEP_TEST_GPU");
    if (!reason) return false;
    CHECK(!required || !*required, "no GPU: %s", reason);
    printf("skipped: %s\n", reason);
    return true;
}

typedef struct mirror {
    unsigned char *host, *device;
    size_t bytes;
} mirror;

static mirror upload(const owned_array *array, bool aligned, cudaStream_t stream) {
    size_t skipped = aligned ? array->shift : 0;
    mirror made = {.host = array->memory + skipped, .bytes = array->bytes - skipped};
    CHECK_CUDA(cudaMalloc((void **)&made.device, made.bytes));
    CHECK_CUDA(cudaMemcpyAsync(made.device, made.host, made.bytes, cudaMemcpyHostToDevice, stream));
    return made;
}

static const void *on_device(mirror copy, const void *host) {
    return copy.device + ((const unsigned char *)host - copy.host);
}

/* After its size, bsw_args holds nothing but arrays. */
static void redirect(bsw_args *args, const void *from, const void *to) {
    for (size_t at = offsetof(bsw_args, rewards); at < sizeof *args; at += sizeof(bsw_array)) {
        bsw_array *array = (bsw_array *)((char *)args + at);
        if (array->data == from) array->data = to;
    }
}

static void call_and_wait(const estimator *which, const problem *made, const bsw_args *args,
                          const bsw_array *outputs, cudaStream_t stream) {
    char message[512] = "";
    size_t needed = 0;
    bsw_context *context =
        BSW_CONTEXT(.message = message, .message_size = sizeof message, .device = BSW_CUDA,
                    .device_index = random_chance(0.5) ? 0 : -1, .stream = stream,
                    .scratch_needed = &needed);
    bsw_status status = which->call(args, outputs, context);
    context->scratch_needed = NULL;
    if (needed) {
        CHECK_CUDA(cudaMalloc(&context->scratch, needed));
        CHECK_CUDA(cudaMemsetAsync(context->scratch, RANDOM_OF(int, 0, 1, 0xff), needed, stream));
        context->scratch_size = needed;
    }
    if (status == BSW_OK) status = which->call(args, outputs, context);
    cudaError_t error = cudaStreamSynchronize(stream);
    if (status != BSW_OK || error != cudaSuccess) problem_print(made);
    CHECK(status == BSW_OK, "%s refused its input: %s", which->name, message);
    CHECK(error == cudaSuccess, "%s: %s", which->name, cudaGetErrorString(error));
    CHECK_CUDA(cudaFree(context->scratch));
}

void solve_on_device(const estimator *which, problem *made) {
    static cudaStream_t stream;
    if (!stream) CHECK_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    /* The widest loads need every array aligned at once, which chance alone would seldom give. */
    const bool aligned = random_chance(0.75);
    const int input_count = made->input_count, output_count = which->outputs;
    mirror inputs[MAX_ARRAYS], outputs[MAX_OUTPUTS];
    bsw_args args = made->args;
    bsw_array views[MAX_OUTPUTS] = {{0}};
    for (int i = 0; i < input_count; i++) {
        const void *first = made->inputs[i].view.data;
        inputs[i] = upload(&made->inputs[i], aligned, stream);
        redirect(&args, first, on_device(inputs[i], first));
    }
    for (int i = 0; i < output_count; i++) {
        outputs[i] = upload(&made->outputs[i], aligned, stream);
        views[i] = made->outputs[i].view;
        views[i].data = on_device(outputs[i], views[i].data);
    }

    call_and_wait(which, made, &args, views, stream);

    for (int i = 0; i < output_count; i++) {
        mirror copy = outputs[i];
        CHECK_CUDA(cudaMemcpy(copy.host, copy.device, copy.bytes, cudaMemcpyDeviceToHost));
        CHECK_CUDA(cudaFree(copy.device));
    }
    for (int i = 0; i < input_count; i++)
        CHECK_CUDA(cudaFree(inputs[i].device));
}

void solve_twice_on_device(const estimator *which, problem *made) {
    owned_array *out = &made->outputs[0];
    solve_on_device(which, made);
    void *first_run = memcpy(allocate(out->bytes, 1), out->memory, out->bytes);
    array_erase(out);
    solve_on_device(which, made);
    CHECK(memcmp(first_run, out->memory, out->bytes) == 0, "%s: a second run changed the bits",
          which->name);
    free(first_run);
}

void check_on_device(const reduction *which, const family *sizes) {
    problem *made = reduction_create(which, sizes);
    solve_twice_on_device(&which->entry, made);
    check_reduction(which, made);
    problem_free(made);
}
