/* From a model's rows to the library's model, and from its failures back to lines. */
#include "model_file.h"

#include "mdp/model/blame.h"

bsw_status bsw_model_from_file(bsw_model_file *file, bsw_model **model, const bsw_context *context,
                               bsw_report *report) {
    bsw_blamed = (bsw_blame){0};
    bsw_status status = bsw_model_new(&file->args, model, context);
    bsw_model_file_drop_rows(file);
    if (status != BSW_OK) bsw_take_failure(context, report);
    return status;
}

void bsw_take_failure(const bsw_context *context, bsw_report *report) {
    (void)BSW_FAIL_AT(report, (size_t)bsw_blamed.line, "%s", context->message + bsw_blamed.skip);
}
