/* Moments for the caller, whitening by known ones, and the scaling of rewards. */
#ifndef BSW_CUDA_STATISTICS_CUH
#define BSW_CUDA_STATISTICS_CUH

#include "cuda/groups_by_size.cuh"
#include "walks/statistics.h"

namespace {

inline Groups groups_of(const bsw_entries &entries, int64_t size) {
    const bsw_group_job job = {entries};
    return groups_of(job, size);
}

struct Report {
    bsw_moments_job job;
    const moments *measured; /* NULL if there are no entries */
};

__global__ void write_report(const __grid_constant__ Report report) {
    if (threadIdx.x) return;
    report_moments(&report.job,
                   report.measured ? *report.measured : merge_known(&report.job.known));
}

inline bsw_status find_moments(const bsw_moments_job &job, const bsw_context *context) {
    const int64_t count = job.entries.count;
    Groups all = count ? groups_of(job.entries, count) : Groups{};
    return launch(context, (size_t)moments_kept(all) * sizeof(moments), [&](cudaStream_t stream) {
        if (count) keep_moments_at(&all, (moments *)context->scratch);
        const cudaError_t error = count ? measure_groups(all, stream) : cudaSuccess;
        return error ? error
                     : enqueue_kernel(write_report, 1, WARP_THREADS, stream,
                                      Report{job, all.of_group});
    });
}

struct Merger {
    bsw_known_moments known;
    moments *merged;
};

__global__ void merge_parts(const __grid_constant__ Merger merger) {
    if (threadIdx.x == 0) *merger.merged = merge_known(&merger.known);
}

inline bsw_status whiten_by(const bsw_entries &entries, const bsw_known_moments &known,
                            bsw_scaling scaling, const bsw_context *context) {
    return launch(context, sizeof(moments), [&](cudaStream_t stream) {
        Groups all = groups_of(entries, entries.count);
        all.scaling = scaling;
        all.of_group = (moments *)context->scratch;
        const cudaError_t error =
            enqueue_kernel(merge_parts, 1, WARP_THREADS, stream, Merger{known, all.of_group});
        return error ? error : write_groups(all, stream);
    });
}

/* The running returns do not depend on the moments, so only the joining of steps is serial. */
struct Scaler {
    bsw_scaler_job job;
    double *running; /* of each entry */
    const moments *of_step;
    double *factors; /* of each step; without an update, the first serves all */
};

/* A thread for each environment. */
__global__ void __launch_bounds__(BLOCK) run_returns(const __grid_constant__ Scaler scaler) {
    const bsw_scaler_job &job = scaler.job;
    const int64_t env = team_index(0);
    if (MOMENT_COUNT + env >= job.next_length) return;
    const double gamma = read_operand(&job.gamma, 0, 0);
    double carried = state_before(&job, MOMENT_COUNT + env);
    for (int64_t at = env; job.update && at < job.entries.count; at += job.envs) {
        const double running = running_return(carried, read_flat(&job.entries.x, at), gamma);
        const bool ended =
            read_flat(&job.terminated, at) != 0 || read_flat(&job.truncated, at) != 0;
        scaler.running[at] = running;
        carried = carried_return(carried, running, read_flag<false>(job.entries.mask, at), ended);
    }
    job.next_state[MOMENT_COUNT + env] = carried;
}

__global__ void join_steps(const __grid_constant__ Scaler scaler) {
    const bsw_scaler_job &job = scaler.job;
    if (threadIdx.x) return;
    double state[MOMENT_COUNT];
    for (int at = 0; at < MOMENT_COUNT; at++)
        state[at] = state_before(&job, at);
    scaler.factors[0] = reward_factor(state, job.eps);
    for (int64_t step = 0; scaler.of_step && step < job.steps; step++) {
        add_to_state(state, scaler.of_step[step]);
        scaler.factors[step] = reward_factor(state, job.eps);
    }
    for (int at = 0; at < MOMENT_COUNT; at++)
        job.next_state[at] = state[at];
}

__global__ void __launch_bounds__(BLOCK) write_scaled(const __grid_constant__ Scaler scaler) {
    const bsw_scaler_job &job = scaler.job;
    const int64_t at = team_index(0);
    if (at >= job.entries.count) return;
    const double scaled = scaled_reward(read_flat(&job.entries.x, at),
                                        scaler.factors[job.update ? at / job.envs : 0], job.clip);
    write_data<false>(job.entries.out, at, read_flag<false>(job.entries.mask, at) ? scaled : 0);
}

inline bsw_status scale_rewards(const bsw_scaler_job &job, const bsw_context *context) {
    const int64_t count = job.entries.count, envs = job.next_length - MOMENT_COUNT;
    const int64_t running = job.update ? count : 0, factors = running ? job.steps : 1;
    Groups steps = running ? groups_of(job.entries, job.envs) : Groups{};
    const size_t bytes = (size_t)(running + factors) * sizeof(double) +
                         (size_t)moments_kept(steps) * sizeof(moments);
    return launch(context, bytes, [&](cudaStream_t stream) {
        Scaler scaler = {job, (double *)context->scratch};
        scaler.factors = scaler.running + running;
        if (running) keep_moments_at(&steps, (moments *)(scaler.factors + factors));
        scaler.of_step = steps.of_group;
        steps.entries.x = {scaler.running, 0, BSW_FLOAT64, 1, {{count, 1}}};
        cudaError_t error = cudaSuccess;
        if (envs) error = enqueue_kernel(run_returns, blocks_for(envs, 0), BLOCK, stream, scaler);
        if (!error && running) error = measure_groups(steps, stream);
        if (!error) error = enqueue_kernel(join_steps, 1, WARP_THREADS, stream, scaler);
        if (!error && count)
            error = enqueue_kernel(write_scaled, blocks_for(count, 0), BLOCK, stream, scaler);
        return error;
    });
}

} // namespace

#endif
