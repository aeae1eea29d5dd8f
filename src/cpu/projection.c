/* Prepares the support of a projection, and shares its states among threads. */
#include "cpu/projection.h"

#include "core/threads.h"
#include "cpu/float_mode.h"
#include "cpu/vector.h"

#include "formulas/two_hot.h"

#include <math.h>
#include <stdlib.h>

BSW_ISA_DISPATCH(bsw_projection_table, bsw_projection_kernels)

enum { BATCH_ATOMS = 65536, WIDEST_VECTOR = 8 };

bool bsw_copy_support(bsw_support *support, const bsw_projection_job *job) {
    const int64_t last = job->atoms - 1;
    const int64_t padded = job->atoms + WIDEST_VECTOR + 1;
    const bool is_countable = (uint64_t)padded <= SIZE_MAX / (2 * sizeof(double));
    double *atom = is_countable ? malloc((size_t)padded * 2 * sizeof(double)) : NULL;
    if (!atom) return false;
    double *inverse = atom + padded;
    for (int64_t at = 0; at <= last; at++)
        atom[at] = read_operand(&job->support, 0, at);
    for (int64_t at = 0; at < last; at++)
        inverse[at] = inverse_gap(atom[at], atom[at + 1]);
    inverse[last] = 0;
    for (int64_t at = last + 1; at < padded; at++) {
        atom[at] = NAN;
        inverse[at] = 0;
    }
    const double density = last > 0 ? (double)last / (atom[last] - atom[0]) : 0;
    *support = (bsw_support){atom, inverse, last, density};
    return true;
}

int64_t bsw_find_bad_atom(const bsw_support *support) {
    if (!isfinite(support->atom[0])) return 0;
    for (int64_t at = 0; at < support->last; at++) {
        if (!(support->inverse_gap[at] > 0 && isfinite(support->inverse_gap[at]))) return at + 1;
    }
    return -1;
}

typedef struct {
    const bsw_projection_job *job;
    const bsw_support *support;
} projection;

static void project_states(void *shared, int64_t first, int64_t end) {
    const projection *all = shared;
    const unsigned mode = enter_float_mode(false);
    bsw_projection_kernels()->project(all->job, all->support, first, end);
    leave_float_mode(mode);
}

void bsw_cpu_project(const bsw_projection_job *job, const bsw_support *support, int64_t threads) {
    /* Merging an atom costs about two steps of a sweep, and clearing it an eighth of one. */
    const int64_t each = job->next_probs.first.type ? 2 * job->atoms : job->atoms / 8;
    bsw_run_tasks(project_states, &(projection){job, support}, job->states,
                  divide_up(BATCH_ATOMS, job->atoms),
                  bsw_threads_for(job->states * (each + 8), threads));
}
