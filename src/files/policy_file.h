/* Reads a policy: [step,]state,action[,probability]. The library checks that it is complete, that
 * its states have those actions, and its sums. */
#ifndef BSW_FILES_POLICY_FILE_H
#define BSW_FILES_POLICY_FILE_H

#include "model_file.h"

/* `policy` points into this struct, so it must not move. */
typedef struct bsw_policy_file {
    bsw_policy policy;
    int64_t count;
    int64_t *step, *state, *action, *line;
    double *probability;
} bsw_policy_file;

/* Like bsw_model_file_read. */
bool bsw_policy_file_read(bsw_policy_file *policy, const bsw_text *text,
                          const bsw_model_file *model, char decimal, bsw_report *report);
void bsw_policy_file_free(bsw_policy_file *policy);

#endif
