#include "mdp/model/costs.h"

#include "mdp/model/blame.h"

bsw_status bsw_check_direction(const bsw_model *model, bool minimize, const bsw_context *context) {
    if (minimize || !model->info.costs) return BSW_OK;
    bsw_blamed.minimize = true;
    return BSW_FAIL(context, BSW_BAD_VALUE,
                    "the model has costs, which this would make as large as possible: to make "
                    "them least, set minimize");
}

/* A subtraction, so that 0 does not become -0. */
static void negate(double *negated, const double *numbers, int64_t count) {
    for (int64_t index = 0; numbers && index < count; index++)
        negated[index] = 0 - numbers[index];
}

bsw_status bsw_negate_model(const bsw_model *model, bsw_model *negated,
                            const bsw_context *context) {
    *negated = *model;
    negated->negated = true;
    negated->mean_reward = new_zeros(model->pair_count, sizeof(double));
    negated->reward = model->reward ? new_zeros(model->row_count, sizeof(double)) : NULL;
    if (!negated->mean_reward || (model->reward && !negated->reward))
        return BSW_OUT_OF_MEMORY(context);
    negate(negated->mean_reward, model->mean_reward, model->pair_count);
    negate(negated->reward, model->reward, model->row_count);
    return BSW_OK;
}

void bsw_release_negated(bsw_model *negated) {
    free(negated->mean_reward);
    free(negated->reward);
}

void bsw_convert_sign(const bsw_model *model, double *numbers, int64_t count) {
    if (model->negated) negate(numbers, numbers, count);
}
