#include "xla.h"

#include "estimators.h"

static xla_error *fail(const xla_frame *frame, int code, const char *message) {
    xla_error_request request = {.header.size = sizeof request, .message = message, .code = code};
    return frame->api->create_error(&request);
}

/* XLA asks this at registration, and refuses a version that is newer than its own or that it no
 * longer supports. Minor versions only add to the interface. Up to JAX 0.8.0 it gives no `api`
 * here, and accepts only the first version. */
static void describe_handler(const xla_frame *frame, bsw_device device) {
    xla_metadata *metadata = ((xla_metadata_request *)frame->header.extension)->metadata;
    const int minor = frame->api ? (int)smaller(frame->api->version.minor, XLA_MINOR) : 1;
    metadata->version =
        (xla_version){.header.size = sizeof(xla_version), .major = XLA_MAJOR, .minor = minor};
    metadata->traits = device == BSW_CUDA ? XLA_CAPTURABLE : 0;
}

static bsw_type type_of(int xla_type) {
    switch (xla_type) {
#define X(name, number, tag)                                                                       \
    case number: return tag;
        XLA_TYPES(X)
#undef X
    default: return BSW_ABSENT;
    }
}

static bsw_array view_of(const xla_buffer *buffer) {
    return (bsw_array){.data = buffer->data,
                       .type = type_of(buffer->type),
                       .ndim = (int32_t)buffer->ndim,
                       .shape = buffer->shape};
}

static bool spells(const xla_string *string, const char *word) {
    return string->length == strlen(word) && memcmp(string->text, word, string->length) == 0;
}

static const estimator *estimator_named(const xla_string *string) {
    char name[64] = {0};
    if (string->length >= sizeof name) return NULL;
    memcpy(name, string->text, string->length);
    return bsw_find_estimator(name);
}

static bool read_argument(bsw_array *array, const xla_scalar *scalar, const xla_buffers *operands) {
    const bsw_type type = type_of(scalar->type);
    if (type == BSW_FLOAT64) {
        *array = BSW_NUMBER(read_element(type, scalar->value, 0));
        return true;
    }
    const int64_t index = is_whole(type) ? read_whole(type, scalar->value, 0) : -1;
    if (index < 0 || index >= operands->count) return false;
    *array = view_of(operands->buffers[index]);
    if (type == BSW_INT32) return true;
    if (element_count(array) * type_size(array->type) != sizeof(double)) return false;
    *array = (bsw_array){.data = array->data, .type = BSW_FLOAT64};
    return true;
}

/* NULL for a call that this release does not make: programs can be saved and loaded. */
static const estimator *read_call(const xla_frame *frame, bsw_args *args) {
    const xla_attributes *attributes = &frame->attributes;
    const estimator *found = NULL;
    for (int64_t at = 0; at < attributes->count; at++) {
        const xla_string *name = attributes->names[at];
        if (attributes->kinds[at] == XLA_STRING_ATTRIBUTE && spells(name, "estimator")) {
            found = estimator_named(attributes->values[at]);
            continue;
        }
        int id = 0;
        while (id < ARG_COUNT && !spells(name, bsw_arguments[id].name))
            id++;
        if (id == ARG_COUNT || attributes->kinds[at] != XLA_SCALAR_ATTRIBUTE ||
            !read_argument((bsw_array *)argument_in(args, id), attributes->values[at],
                           &frame->operands)) {
            return NULL;
        }
    }
    return found && frame->results.count >= found->signature->output_count ? found : NULL;
}

static xla_error *handle(const xla_frame *frame, bsw_device device) {
    if (frame->header.extension && frame->header.extension->type == XLA_METADATA_EXTENSION) {
        describe_handler(frame, device);
        return NULL;
    }
    bsw_args args = {.size = sizeof args};
    const estimator *wanted = read_call(frame, &args);
    if (!wanted) {
        return fail(frame, XLA_INVALID_ARGUMENT,
                    "this call was traced by another release of backsweep: trace it again");
    }
    bsw_array views[BSW_MAX_OUTPUTS];
    const bsw_array *outputs[BSW_MAX_OUTPUTS];
    for (int index = 0; index < wanted->signature->output_count; index++) {
        views[index] = view_of(frame->results.buffers[index]);
        outputs[index] = &views[index];
    }
    char message[512];
    bsw_context context = {.size = sizeof context,
                           .message = message,
                           .message_size = sizeof message,
                           .device = device,
                           .device_index = -1 /* XLA has made its device current */};
    if (device == BSW_CUDA) {
        xla_stream_request request = {.header.size = sizeof request, .context = frame->context};
        xla_error *error = frame->api->get_stream(&request);
        if (error) return error;
        context.stream = request.stream;
    }
    if (frame->results.count > wanted->signature->output_count) {
        const bsw_array scratch = view_of(frame->results.buffers[wanted->signature->output_count]);
        context.scratch = (void *)scratch.data;
        context.scratch_size = (size_t)element_count(&scratch);
    }
    const bsw_status status = bsw_enter(wanted, &args, outputs, &context);
    if (status == BSW_OK) return NULL;
    return fail(frame, status == BSW_DEVICE_ERROR ? XLA_FAILED_PRECONDITION : XLA_INVALID_ARGUMENT,
                message);
}

xla_error *bsw_xla_on_cpu(xla_frame *frame) { return handle(frame, BSW_CPU); }

xla_error *bsw_xla_on_cuda(xla_frame *frame) { return handle(frame, BSW_CUDA); }
