/* What a single column name suggests. */
#ifndef BSW_STEPS_NAMES_H
#define BSW_STEPS_NAMES_H

#include "steps.h"

/* Higher is better. */
typedef enum bsw_fit { BSW_NO_FIT, BSW_WEAK, BSW_PREFIXED, BSW_SYNONYM, BSW_EXACT } bsw_fit;

typedef struct bsw_meaning {
    bsw_role role;
    bsw_fit fit;
    bool negated;
    bool next;           /* prefixed with that word, as in next.done */
    bool episode_total;  /* such as episode_reward or return */
    bool episode_length; /* such as ep_len */
} bsw_meaning;

bsw_meaning bsw_name_meaning(bsw_span name);

#endif
