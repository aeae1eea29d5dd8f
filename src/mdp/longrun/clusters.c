/* Aggregation (Simon and Ando, 1961), as the second level of a preconditioner. */
#include "mdp/longrun/clusters.h"

#include "mdp/solve/lookahead.h"

void bsw_clusters_free(bsw_clusters *clusters) {
    free(clusters->cluster);
    free(clusters->weight);
    free(clusters->sums);
    bsw_factors_free(clusters->factors);
    *clusters = (bsw_clusters){0};
}

static int32_t find_root(int32_t *parent, int32_t state) {
    while (parent[state] != state)
        state = parent[state] = parent[parent[state]];
    return state;
}

/* Joins the ends of each step that is not rare. Returns the number of clusters. */
static int32_t join_states(const bsw_rates *rates, int32_t *cluster) {
    const double rare = 0x1p-8; /* beside the likeliest of its row */
    const bsw_sparse *rows = &rates->rows;
    for (int32_t state = 0; state < rates->count; state++)
        cluster[state] = state;
    for (int32_t state = 0; state < rates->count; state++) {
        double likeliest = 0;
        for (int64_t at = rows->first[state]; at < rows->first[state + 1]; at++)
            likeliest = greater(rows->rate[at], likeliest);
        for (int64_t at = rows->first[state]; at < rows->first[state + 1]; at++) {
            if (rows->rate[at] < rare * likeliest) continue;
            const int32_t own = find_root(cluster, state),
                          other = find_root(cluster, rows->state[at]);
            cluster[larger(own, other)] = smaller(own, other);
        }
    }
    int32_t count = 0;
    for (int32_t state = 0; state < rates->count; state++)
        cluster[state] = cluster[state] == state ? count++ : cluster[cluster[state]];
    return count;
}

/* `joined` is zeroed, and has a spare row. */
static void join_rates(const bsw_clusters *clusters, const bsw_rates *rates, bsw_rates *joined) {
    const bsw_sparse *rows = &rates->rows;
    int64_t *first = joined->rows.first;
    for (int32_t state = 0; state < rates->count; state++) {
        const int32_t own = clusters->cluster[state];
        joined->exit[own] += clusters->weight[state] * rates->exit[state];
        for (int64_t at = rows->first[state]; at < rows->first[state + 1]; at++)
            first[own] += clusters->cluster[rows->state[at]] != own;
    }
    for (int32_t own = 0; own < clusters->count; own++)
        first[own + 1] += first[own];
    for (int32_t state = 0; state < rates->count; state++) {
        const int32_t own = clusters->cluster[state];
        for (int64_t at = rows->first[state]; at < rows->first[state + 1]; at++) {
            if (clusters->cluster[rows->state[at]] == own) continue;
            joined->rows.state[--first[own]] = clusters->cluster[rows->state[at]];
            joined->rows.rate[first[own]] = clusters->weight[state] * rows->rate[at];
        }
    }
}

bsw_status bsw_find_clusters(bsw_clusters *clusters, const bsw_rates *rates,
                             const bsw_factors *factors, double drop, const bsw_context *context) {
    bsw_clusters_free(clusters);
    clusters->states = rates->count;
    clusters->cluster = new_zeros(rates->count, sizeof(int32_t));
    if (!clusters->cluster) return BSW_OUT_OF_MEMORY(context);
    clusters->count = join_states(rates, clusters->cluster);
    if (clusters->count == 1) return BSW_OK;

    bsw_rates joined;
    bsw_factoring outcome = {0};
    bsw_status status =
        bsw_rates_new(&joined, clusters->count, rates->rows.first[rates->count], context);
    clusters->weight = new_zeros(rates->count, sizeof(double));
    clusters->sums = new_zeros(clusters->count, sizeof(double));
    clusters->factors = bsw_factors_new(clusters->count);
    if (!clusters->weight || !clusters->sums || !clusters->factors)
        status = BSW_OUT_OF_MEMORY(context);
    if (status == BSW_OK) {
        for (int32_t state = 0; state < rates->count; state++)
            clusters->weight[state] = 1;
        bsw_substitute(factors, true, clusters->weight);
        join_rates(clusters, rates, &joined);
        status = bsw_factor(clusters->factors, &joined, drop, INT64_MAX, &outcome, context);
    }
    bsw_rates_free(&joined);
    if (!outcome.finished) bsw_clusters_free(clusters);
    return status;
}

void bsw_add_cluster_solution(const bsw_clusters *clusters, bool transposed, const double *b,
                              double *x) {
    if (!clusters->factors) return;
    for (int32_t own = 0; own < clusters->count; own++)
        clusters->sums[own] = 0;
    for (int32_t state = 0; state < clusters->states; state++)
        clusters->sums[clusters->cluster[state]] +=
            b[state] * (transposed ? 1 : clusters->weight[state]);
    bsw_substitute(clusters->factors, transposed, clusters->sums);
    for (int32_t state = 0; state < clusters->states; state++)
        x[state] +=
            clusters->sums[clusters->cluster[state]] * (transposed ? clusters->weight[state] : 1);
}
