#include "mdp/model/input.h"

#include "core/structs.h"

#include <stdio.h>
#include <string.h>

bsw_status bsw_adopt_cpu_context(bsw_context *whole, const bsw_context *given) {
    BSW_TRY(adopt_context(whole, given));
    if (whole->device == BSW_CPU && !whole->scratch_needed) return BSW_OK;
    return BSW_FAIL(whole, BSW_BAD_VALUE,
                    "the context sets device or scratch_needed, but models are for the CPU only");
}

bsw_status bsw_open_column(bsw_column *column, const bsw_array *array, const char *name, int rules,
                           int64_t length, const bsw_context *context) {
    *column = (bsw_column){0};
    if (array->type == BSW_ABSENT && (rules & COLUMN_OPTIONAL)) return BSW_OK;
    if (array->type == BSW_ABSENT || array->type == BSW_SCALAR) {
        return BSW_FAIL(context, BSW_BAD_TYPE, "%s is %s, expected an array", name,
                        type_name(array->type));
    }
    BSW_TRY(bsw_check_view(array, name, context));
    if (array->ndim != 1) {
        return BSW_FAIL(context, BSW_BAD_VALUE, "%s has shape %s, expected one axis", name,
                        shape_phrase(array).text);
    }
    if (length != ANY_LENGTH && array->shape[0] != length) {
        return BSW_FAIL(context, BSW_BAD_VALUE, "%s has shape %s, expected [%" PRId64 "]", name,
                        shape_phrase(array).text, length);
    }
    if ((rules & COLUMN_WHOLE) && !is_whole(array->type) && array->shape[0]) {
        return BSW_FAIL(context, BSW_BAD_TYPE, "%s is %s, expected integers", name,
                        type_name(array->type));
    }
    *column = (bsw_column){array->data, array->type, array->shape[0], stride_of(array, 0)};
    return BSW_OK;
}

_Thread_local bsw_blame bsw_blamed;

bsw_phrase bsw_line_phrase(const bsw_column *lines, int64_t index) {
    bsw_phrase phrase = {""};
    if (lines->type) {
        (void)snprintf(phrase.text, sizeof phrase.text, "line %" PRId64 ": ",
                       whole_at(lines, index));
        bsw_blamed.line = whole_at(lines, index);
        bsw_blamed.skip = strlen(phrase.text);
    }
    return phrase;
}

bsw_status bsw_check_index(int64_t number, int64_t count, const char *name, int64_t index,
                           const bsw_context *context) {
    if (number >= 0 && number < count) return BSW_OK;
    return BSW_FAIL(context, BSW_BAD_VALUE,
                    "%s[%" PRId64 "] is %" PRId64 ", expected 0 to %" PRId64, name, index, number,
                    count - 1);
}

bsw_status bsw_refuse_changed(const bsw_context *context) {
    return BSW_FAIL(context, BSW_BAD_VALUE, "an array changed while the call was reading it");
}

bsw_status bsw_adopt_struct(void *whole, size_t size, const void *given, size_t oldest,
                            const char *name, const bsw_context *context) {
    if (!given) return BSW_FAIL(context, BSW_BAD_VALUE, "%s is NULL", name);
    const size_t given_size = *(const size_t *)given;
    BSW_TRY(check_size(given, given_size, oldest, size, name, context));
    memset(whole, 0, size);
    memcpy(whole, given, given_size < size ? given_size : size);
    return BSW_OK;
}

bsw_status bsw_check_number(const bsw_context *context, const bsw_array *option, const char *name,
                            bool fits, const char *expected) {
    if (option->type != BSW_SCALAR) {
        return BSW_FAIL(context, BSW_BAD_TYPE, "%s is %s, expected %s", name,
                        option->type ? "an array" : "missing", expected);
    }
    if (fits) return BSW_OK;
    return BSW_FAIL(context, BSW_BAD_VALUE, "%s is %s, expected %s", name,
                    bsw_number_phrase(option->number).text, expected);
}
