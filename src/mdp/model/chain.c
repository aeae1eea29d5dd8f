#include "mdp/model/chain.h"

bsw_model *bsw_blank_model(int64_t states, int64_t pairs, int64_t rows) {
    bsw_model *model = new_zeros(1, sizeof *model);
    if (!model) return NULL;
    *model = (bsw_model){.state_count = states,
                         .pair_count = pairs,
                         .first_pair = new_zeros(states + 1, sizeof(int64_t)),
                         .mean_reward = new_zeros(pairs, sizeof(double)),
                         .first_row = new_zeros(pairs + 1, sizeof(int64_t)),
                         .next = new_zeros(rows, sizeof(int32_t)),
                         .probability = new_zeros(rows, sizeof(double))};
    if (model->first_pair && model->mean_reward && model->first_row && model->next &&
        model->probability)
        return model;
    bsw_model_free(model);
    return NULL;
}

bsw_model *bsw_blank_chain(const bsw_model *model, const double *weights) {
    const int64_t states = model->state_count;
    int64_t rows = weights ? 0 : most_chosen_rows(model);
    for (int64_t pair = 0; weights && pair < model->pair_count; pair++)
        rows += weights[pair] > 0 ? model->first_row[pair + 1] - model->first_row[pair] : 0;
    bsw_model *chain = bsw_blank_model(states, states, rows);
    if (!chain) return NULL;
    chain->most_pairs = 1;
    for (int64_t state = 0; state <= states; state++)
        chain->first_pair[state] = state;
    return chain;
}

/* Returns the new number of rows. */
BSW_INLINE int64_t add_pair(bsw_model *chain, int64_t state, int64_t rows, const bsw_model *model,
                            int64_t pair, double weight) {
    const int64_t end = model->first_row[pair + 1];
    for (int64_t row = model->first_row[pair]; row < end; row++, rows++) {
        chain->next[rows] = model->next[row];
        chain->probability[rows] = weight * model->probability[row];
    }
    chain->mean_reward[state] += weight * model->mean_reward[pair];
    return rows;
}

void bsw_fill_chain(bsw_model *chain, const bsw_model *model, const bsw_equations *equations) {
    const double *weights = equations->weights;
    int64_t rows = 0;
    for (int64_t state = 0; state < model->state_count; state++) {
        chain->mean_reward[state] = 0;
        if (weights) {
            for (int64_t pair = model->first_pair[state]; pair < model->first_pair[state + 1];
                 pair++) {
                if (weights[pair] > 0)
                    rows = add_pair(chain, state, rows, model, pair, weights[pair]);
            }
        } else if (equations->choice[state] >= 0) {
            rows = add_pair(chain, state, rows, model, equations->choice[state], 1);
        }
        chain->first_row[state + 1] = rows;
    }
    chain->row_count = rows;
}
