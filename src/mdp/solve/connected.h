/* Strongly connected components, by Tarjan's search. It does not recurse. */
#ifndef BSW_MDP_CONNECTED_H
#define BSW_MDP_CONNECTED_H

#include "mdp/model/model.h"

typedef struct {
    const bsw_model *model;
    const bool *allowed; /* [pairs]: those to follow, or NULL for all */

    /* Each component is a stretch of `order`, rising. Rows lead only to the same stretch, an
     * earlier one, or the end. */
    int32_t count;  /* of states */
    int32_t *order; /* [states] */
    int32_t *size;  /* [states]: at the start of each stretch, its length */

    uint32_t *mark;
    int32_t *stack;
    struct bsw_visit *path;
} bsw_components;

/* Leaves out the states flagged in `settled`, which may be NULL. Free it even after a failure. */
bsw_status bsw_components_new(bsw_components *found, const bsw_model *model, const bool *allowed,
                              const bool *settled, const bsw_context *context);
void bsw_components_free(bsw_components *found);

/* Divides a rising stretch of `order` anew, as if there were no other states. */
void bsw_split_components(const bsw_components *found, int32_t first, int32_t count);

#endif
