/* A chain of rewards, added up in three ways. */
#include "page.h"

#include <math.h>

bool EXPORT(backward_loop)(int count, const double *rewards, const bool *terminated,
                           const bool *truncated, const double *values_after, double gamma,
                           double *returns) {
    return succeeded(
        bsw_returns(BSW_ARGS(.rewards = BSW_ARRAY(rewards, BSW_FLOAT64, count),
                             .terminated = BSW_ARRAY(terminated, BSW_BOOL, count),
                             .truncated = BSW_ARRAY(truncated, BSW_BOOL, count),
                             .truncated_values = BSW_ARRAY(values_after, BSW_FLOAT64, count),
                             .gamma = BSW_NUMBER(gamma)),
                    &BSW_ARRAY(returns, BSW_FLOAT64, count), new_context()));
}

/* The mistake: the same loop, from an episode's first step to its last. */
bool EXPORT(forward_loop)(int count, const double *rewards, double gamma, double *results) {
    return succeeded(bsw_scan(BSW_ARGS(.x = BSW_ARRAY(rewards, BSW_FLOAT64, count),
                                       .decay = BSW_NUMBER(gamma), .reverse = BSW_NUMBER(0)),
                              &BSW_ARRAY(results, BSW_FLOAT64, count), new_context()));
}

/* The definition, which the page sets beside the loop: the sum of gamma^k * rewards[k]. */
double EXPORT(direct_sum)(int count, const double *rewards, double gamma, double *weights,
                          double *terms) {
    double sum = 0;
    for (int k = 0; k < count; k++) {
        weights[k] = pow(gamma, k);
        terms[k] = weights[k] * rewards[k];
        sum += terms[k];
    }
    return sum;
}
