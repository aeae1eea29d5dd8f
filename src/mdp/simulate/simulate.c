/* bsw_simulate: checks the call, picks the cut-off, and averages the runs. */
#include "mdp/simulate/simulate.h"

#include "core/structs.h"
#include "cpu/vector.h"
#include "mdp/model/input.h"
#include "mdp/model/output.h"
#include "walks/moments.h"

enum {
    DEFAULT_MAX_STEPS = 1000000,
    /* Waves start small, so that a task which never ends fails after little work. */
    FIRST_WAVE = 128,
    WAVE_GROWTH = 16,
    LARGEST_WAVE = 1 << 16
};

/* The most that the rewards after `steps` can add to a return. */
static double tail_bound(const bsw_simulate_args *args, int64_t steps) {
    const double gamma = args->gamma.number;
    return pow(gamma, (double)steps) * args->model->largest_reward / (1 - gamma);
}

/* The fewest steps whose tail is within tol, but at least 1 and at most max_steps and the horizon.
 */
static int64_t choose_cut_off(const bsw_simulate_args *args) {
    const bool undiscounted = args->gamma.number == 1;
    const int64_t horizon = whole_or(&args->horizon, (int64_t)1 << 62);
    const int64_t by_default = undiscounted && !args->horizon.type ? DEFAULT_MAX_STEPS : horizon;
    int64_t enough = smaller(whole_or(&args->max_steps, by_default), horizon);
    if (undiscounted) return enough;
    for (int64_t too_few = 0; enough - too_few > 1;) {
        const int64_t middle = too_few + (enough - too_few) / 2;
        const bool suffices = tail_bound(args, middle) <= number_or(&args->tol, 1e-6);
        *(suffices ? &enough : &too_few) = middle;
    }
    return enough;
}

/* Whether steps that count may lie beyond the cut-off. */
static bool stops_early(const bsw_simulation *simulation) {
    return simulation->cut_off != whole_or(&simulation->args->horizon, 0);
}

static bsw_status check_args(const bsw_simulate_args *args, const bsw_context *context) {
    if (!args->model) return BSW_FAIL(context, BSW_BAD_VALUE, "simulate needs model");
    const int64_t states = args->model->state_count;
    BSW_TRY(bsw_check_number(context, &args->gamma, "gamma",
                             in_range(RANGE_UNIT, args->gamma.number), "a number in [0, 1]"));
    if (args->tol.type) {
        BSW_TRY(
            bsw_check_number(context, &args->tol, "tol", args->tol.number > 0, "a number above 0"));
    }
    if (args->max_steps.type) {
        BSW_TRY(bsw_check_number(context, &args->max_steps, "max_steps",
                                 in_range(RANGE_COUNT, args->max_steps.number),
                                 "a whole number of 1 or more"));
    }
    if (args->horizon.type) {
        BSW_TRY(bsw_check_number(context, &args->horizon, "horizon",
                                 in_range(RANGE_COUNT, args->horizon.number),
                                 "a whole number of 1 or more"));
    }
    if (args->start.type) {
        const double start = args->start.number;
        BSW_TRY(bsw_check_number(context, &args->start, "start",
                                 in_range(RANGE_INDEX, start) && start < (double)states,
                                 "one of the model's states"));
    }
    const int64_t most_runs = ((int64_t)1 << 62) / larger(states, 1);
    if (args->runs < 1 || args->runs > most_runs) {
        return BSW_FAIL(context, BSW_BAD_VALUE, "runs is %" PRId64 ", expected %s", args->runs,
                        args->runs < 1 ? "1 or more" : "fewer");
    }
    return BSW_OK;
}

static bsw_status check_results(const bsw_simulation *simulation,
                                const bsw_simulate_results *results) {
    const bsw_context *context = simulation->context;
    BSW_TRY(check_struct(results, sizeof *results, "simulate_results", context));
    const bsw_array by_start = BSW_ARRAY(NULL, BSW_FLOAT64, simulation->starts);
    const bsw_array by_run =
        BSW_ARRAY(NULL, BSW_FLOAT64, simulation->starts, simulation->args->runs);
    BSW_TRY(bsw_check_result(&results->means, "results.means", &by_start, context));
    BSW_TRY(
        bsw_check_result(&results->standard_errors, "results.standard_errors", &by_start, context));
    return bsw_check_result(&results->returns, "results.returns", &by_run, context);
}

static bsw_status fail_to_end(const bsw_simulation *simulation, int64_t episode) {
    const bsw_model *model = simulation->args->model;
    bsw_blamed.max_steps = true;
    return BSW_FAIL(simulation->context, BSW_BAD_VALUE,
                    "a run from state %s was still in state %s after %" PRId64
                    " steps, expected every run to end at gamma 1: use a gamma below 1 or, if "
                    "the policy does end, raise max_steps",
                    bsw_state_phrase(model, start_of(simulation, episode)).text,
                    bsw_state_phrase(model, bsw_last_state(simulation, episode)).text,
                    simulation->cut_off);
}

/* Kept apart from the caller's arrays until nothing can fail. */
typedef struct {
    double *means, *standard_errors;
    double *returns; /* of every episode if they are wanted, else of one wave */
    bool keeps_returns;
    sums of_start; /* the one whose runs are coming in */
    int64_t cut_runs;
} tally;

/* In order of episodes, so that threads cannot change a sum. */
static void tally_wave(const bsw_simulation *simulation, const bsw_wave *wave, tally *found) {
    const double runs = (double)simulation->args->runs;
    for (int64_t at = 0; at < wave->count; at++) {
        add_entry(&found->of_start, wave->returns[at]);
        if (found->of_start.count < runs) continue;
        const int64_t start = (wave->first + at) / simulation->args->runs;
        const moments spread = moments_of(found->of_start);
        found->means[start] = spread.origin + spread.offset;
        found->standard_errors[start] = runs > 1 ? standard_deviation(spread, 1) / sqrt(runs) : NAN;
        found->of_start = (sums){0};
    }
    found->cut_runs += wave->cut_runs;
}

static bsw_status run_waves(const bsw_simulation *simulation, tally *found) {
    for (int64_t first = 0, size = FIRST_WAVE; first < simulation->episodes;) {
        bsw_wave wave = {.first = first,
                         .count = smaller(size, simulation->episodes - first),
                         .returns = found->returns + (found->keeps_returns ? first : 0)};
        BSW_TRY(bsw_run_wave(simulation, &wave));
        if (wave.cut_runs && simulation->args->gamma.number == 1 && stops_early(simulation))
            return fail_to_end(simulation, wave.first_cut);
        if (simulation->args->record) BSW_TRY(bsw_record_wave(simulation, &wave));
        tally_wave(simulation, &wave, found);
        first += wave.count;
        size = smaller(size * WAVE_GROWTH, LARGEST_WAVE);
    }
    return BSW_OK;
}

static bsw_status average_runs(const bsw_simulation *simulation, bsw_simulate_results *results) {
    tally found = {.keeps_returns = results->returns.type != BSW_ABSENT};
    const int64_t kept =
        found.keeps_returns ? simulation->episodes : smaller(simulation->episodes, LARGEST_WAVE);
    found.means = new_zeros(2 * simulation->starts + kept, sizeof *found.means);
    if (!found.means) return BSW_OUT_OF_MEMORY(simulation->context);
    found.standard_errors = found.means + simulation->starts;
    found.returns = found.standard_errors + simulation->starts;
    const bsw_status status = run_waves(simulation, &found);
    if (status == BSW_OK) {
        const bsw_simulate_args *args = simulation->args;
        bsw_store_line(&results->means, 0, found.means);
        bsw_store_line(&results->standard_errors, 0, found.standard_errors);
        for (int64_t start = 0; start < simulation->starts && found.keeps_returns; start++)
            bsw_store_line(&results->returns, start, found.returns + start * args->runs);
        results->cut_off = simulation->cut_off;
        results->cut_runs = found.cut_runs;
        results->bias_bound = args->gamma.number < 1 && stops_early(simulation)
                                  ? tail_bound(args, simulation->cut_off)
                                  : 0;
    }
    free(found.means);
    return status;
}

bsw_status bsw_simulate(const bsw_simulate_args *args, bsw_simulate_results *results,
                        const bsw_context *context) {
    bsw_context whole;
    BSW_TRY(bsw_adopt_cpu_context(&whole, context));
    bsw_simulate_args own;
    BSW_TRY(bsw_adopt_struct(&own, sizeof own, args, offsetof(bsw_simulate_args, horizon),
                             "simulate_args", &whole));
    args = &own;
    BSW_TRY(check_args(args, &whole));
    bsw_simulation simulation = {.args = args,
                                 .context = &whole,
                                 .first_start = whole_or(&args->start, 0),
                                 .starts = args->start.type ? 1 : args->model->state_count,
                                 .cut_off = choose_cut_off(args)};
    simulation.episodes = simulation.starts * args->runs;
    BSW_TRY(check_results(&simulation, results));
    bsw_weights policy;
    BSW_TRY(bsw_resolve_policy(args->model, args->policy, whole_or(&args->horizon, 0), &policy,
                               &whole));
    bsw_status status = bsw_tabulate_paths(args->model, &policy, simulation.cut_off,
                                           args->gamma.number, &simulation.table, &whole);
    free(policy.weights);
    if (status == BSW_OK) status = average_runs(&simulation, results);
    bsw_free_paths(&simulation.table);
    return status;
}
