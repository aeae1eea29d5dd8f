/* Graph search over a whole model whose values are chances, such as that of reaching a goal. */
#ifndef BSW_MDP_CERTAIN_H
#define BSW_MDP_CERTAIN_H

#include "mdp/solve/cyclic.h"

/* Settles states whose chance is 0 or 1, and flags them in `settled` [states], which starts as
 * zeros. It does nothing for any other kind of problem. */
bsw_status bsw_settle_certain(const bsw_settling *settling, bool *settled);

#endif
