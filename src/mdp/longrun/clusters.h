/* A correction to incomplete factors, for a nearly decomposable chain: one whose clusters of states
 * are joined only by rare steps. The factors drop those steps, so a smaller chain, with a state for
 * each cluster, stands in for them. */
#ifndef BSW_MDP_CLUSTERS_H
#define BSW_MDP_CLUSTERS_H

#include "mdp/solve/factors.h"

typedef struct {
    int32_t states, count;
    int32_t *cluster;     /* [states] */
    double *weight;       /* [states]: roughly in proportion to the visits, within a cluster */
    double *sums;         /* [count] */
    bsw_factors *factors; /* NULL if there is nothing to correct */
} bsw_clusters;

/* Replaces what `clusters` held, which may be zeros. Free it even after a failure. */
bsw_status bsw_find_clusters(bsw_clusters *clusters, const bsw_rates *rates,
                             const bsw_factors *factors, double drop, const bsw_context *context);
void bsw_clusters_free(bsw_clusters *clusters);

/* Adds to x the smaller chain's solution for b. */
void bsw_add_cluster_solution(const bsw_clusters *clusters, bool transposed, const double *b,
                              double *x);

#endif
