#include "mdp/model/output.h"

bsw_status bsw_check_result(const bsw_array *view, const char *name, const bsw_array *like,
                            const bsw_context *context) {
    if (!view->type) return BSW_OK;
    if (view->type != like->type) {
        return BSW_FAIL(context, BSW_BAD_TYPE, "%s is %s, expected %s", name, type_name(view->type),
                        type_name(like->type));
    }
    BSW_TRY(bsw_check_view(view, name, context));
    if (!same_shape(view, like)) {
        return BSW_FAIL(context, BSW_BAD_VALUE, "%s has shape %s, expected %s", name,
                        shape_phrase(view).text, shape_phrase(like).text);
    }
    if (!bsw_overlaps_itself(view)) return BSW_OK;
    return BSW_FAIL(context, BSW_BAD_VALUE, "%s overlaps itself, expected memory for each element",
                    name);
}

void bsw_store_line(const bsw_array *view, int64_t line, const void *elements) {
    if (!view->type) return;
    const int64_t start = view->ndim == 2 ? line * stride_of(view, 0) : 0;
    const int64_t stride = stride_of(view, view->ndim - 1);
    const int64_t length = view->shape[view->ndim - 1];
    for (int64_t index = 0; index < length; index++) {
        memcpy((int64_t *)view->data + start + index * stride, (const int64_t *)elements + index,
               sizeof(int64_t));
    }
}
