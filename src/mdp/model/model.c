/* Questions about a finished model. */
#include "mdp/model/model.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void bsw_model_free(bsw_model *model) {
    if (!model) return;
    free(model->first_pair);
    free(model->action);
    free(model->mean_reward);
    free(model->first_row);
    free(model->next);
    free(model->probability);
    free(model->reward);
    free(model->arrival);
    free((void *)model->info.state_labels);
    free((void *)model->info.action_labels);
    free(model);
}

const bsw_model_info *bsw_model_describe(const bsw_model *model) {
    return model ? &model->info : NULL;
}

int64_t bsw_model_rows(const bsw_model *model, int64_t pair, bsw_row *rows, int64_t capacity) {
    if (!model || pair < 0 || pair >= model->pair_count) return 0;
    const int64_t count = model->first_row[pair + 1] - model->first_row[pair];
    for (int64_t index = 0; rows && index < smaller(count, capacity); index++) {
        const int64_t row = model->first_row[pair] + index;
        rows[index] = (bsw_row){.next_state = (model->arrival ? model->arrival : model->next)[row],
                                .probability = model->probability[row],
                                .reward = row_reward(model, pair, row),
                                .terminated = model->next[row] == model->state_count};
    }
    return count;
}

static bsw_phrase label_phrase(const char *const *labels, int64_t index) {
    enum { LONGEST = 80 };
    bsw_phrase phrase;
    if (!labels) {
        (void)snprintf(phrase.text, sizeof phrase.text, "%" PRId64, index);
        return phrase;
    }
    const char *label = labels[index];
    int shown = (int)smaller((int64_t)strlen(label), LONGEST);
    while (shown && ((unsigned char)label[shown] & 0xc0U) == 0x80U) /* inside a UTF-8 character */
        shown--;
    (void)snprintf(phrase.text, sizeof phrase.text, "'%.*s%s'", shown, label,
                   label[shown] ? "..." : "");
    return phrase;
}

bsw_phrase bsw_state_phrase(const bsw_model *model, int64_t state) {
    return label_phrase(model->info.state_labels, state);
}

bsw_phrase bsw_action_phrase(const bsw_model *model, int64_t action) {
    const bool known = action >= 0 && action < model->info.action_count;
    return label_phrase(known ? model->info.action_labels : NULL, action);
}

int64_t bsw_find_pair(const bsw_model *model, int64_t state, int64_t action) {
    int64_t low = model->first_pair[state];
    int64_t high = model->first_pair[state + 1];
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (model->action[middle] == action) return middle;
        if (model->action[middle] < action) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return -1;
}
