#include "mdp/solve/connected.h"

#include <string.h>

/* A state's mark is 0 until it is seen, then its rank on the stack, and at last the complement of
 * where its component starts, which is above any rank. */
typedef struct bsw_visit {
    int64_t row, end; /* the rows to follow next */
    int64_t pair;     /* the one after them */
    int32_t state;
    uint32_t low; /* the least mark that it reaches */
} visit;

/* Moves on to the next rows of the state's allowed pairs, if it has any. */
BSW_INLINE bool take_rows(const bsw_components *found, visit *at) {
    const int64_t last = found->model->first_pair[at->state + 1];
    while (found->allowed && at->pair < last && !found->allowed[at->pair])
        at->pair++;
    if (at->pair == last) return false;
    at->row = found->model->first_row[at->pair];
    at->pair = found->allowed ? at->pair + 1 : last;
    at->end = found->model->first_row[at->pair];
    return true;
}

/* Returns where the next component starts. */
static int32_t search_from(const bsw_components *shared, int32_t root, int32_t start) {
    const bsw_components found = *shared;
    const int32_t *next = found.model->next;
    const int64_t *first_pair = found.model->first_pair;
    uint32_t height = 0;
    visit *path = found.path;
    visit at = {.pair = first_pair[root], .state = root, .low = 1};
    found.stack[height++] = root;
    found.mark[root] = height;
    for (;;) {
        if (at.row < at.end || take_rows(&found, &at)) {
            if (at.row == at.end) continue;
            const int32_t state = next[at.row++];
            const uint32_t mark = found.mark[state];
            if (mark) {
                at.low = mark < at.low ? mark : at.low;
                continue;
            }
            *path++ = at;
            found.stack[height++] = state;
            found.mark[state] = height;
            at = (visit){.pair = first_pair[state], .state = state, .low = height};
            continue;
        }
        const uint32_t low = at.low;
        if (low == found.mark[at.state]) {
            const uint32_t done = ~(uint32_t)start;
            found.size[start] = 0;
            for (; height >= low; start++)
                found.mark[found.stack[--height]] = done;
        }
        if (path == found.path) return start;
        at = *--path;
        at.low = low < at.low ? low : at.low;
    }
}

void bsw_split_components(const bsw_components *found, int32_t first, int32_t count) {
    int32_t *states = found->order + first;
    for (int32_t i = 0; i < count; i++)
        found->mark[states[i]] = 0;
    /* Models tend to lead to later states, and then no search has far to go. */
    for (int32_t i = count - 1, start = first; i >= 0; i--)
        if (!found->mark[states[i]]) start = search_from(found, states[i], start);

    /* Keeping the caller's order keeps its locality. */
    memcpy(found->stack, states, (size_t)count * sizeof *states);
    for (int32_t i = 0; i < count; i++) {
        const uint32_t start = ~found->mark[found->stack[i]];
        found->order[start + (uint32_t)found->size[start]++] = found->stack[i];
    }
}

bsw_status bsw_components_new(bsw_components *found, const bsw_model *model, const bool *allowed,
                              const bool *settled, const bsw_context *context) {
    const int32_t states = (int32_t)model->state_count;
    *found = (bsw_components){.model = model,
                              .allowed = allowed,
                              .order = new_array(states, sizeof(int32_t)),
                              .size = new_array(states, sizeof(int32_t)),
                              .mark = new_array(states + 1, sizeof(uint32_t)),
                              .stack = new_array(states, sizeof(int32_t)),
                              .path = new_array(states, sizeof(visit))};
    if (!found->order || !found->size || !found->mark || !found->stack || !found->path)
        return BSW_OUT_OF_MEMORY(context);
    for (int32_t state = 0; state < states; state++) {
        found->mark[state] = UINT32_MAX;
        found->order[found->count] = state;
        found->count += !(settled && settled[state]);
    }
    found->mark[states] = UINT32_MAX;
    bsw_split_components(found, 0, found->count);
    return BSW_OK;
}

void bsw_components_free(bsw_components *found) {
    free(found->order);
    free(found->size);
    free(found->mark);
    free(found->stack);
    free(found->path);
}
