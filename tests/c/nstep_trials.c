#include "nstep_trials.h"

#include "check.h"
#include "random.h"
#include "reduction_reference.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Windows are checked at random once summing them all would take more terms than this. */
static const double TERM_BUDGET = 4e6;

static const family families[] = {
    {"empty or tiny", 400, 0, 6, 0, 6},
    {"one sequence", 500, 1, 1, 1, 700},
    {"one sequence of several tiles", 120, 1, 1, 3000, 12000},
    {"a few sequences", 120, 2, 3, 1, 3000},
    {"short", 160, 4, 400, 1, 20},
    {"narrow", 160, 4, 64, 1, 300},
    {"narrow and long", 24, 4, 20, 2000, 5000},
    {"wide", 20, 1025, 4500, 1, 36},
    {"one long sequence", 20, 1, 1, 60000, 150000},
};

static bsw_status call_transitions(const bsw_args *args, const bsw_array *outputs,
                                   const bsw_context *context) {
    return bsw_nstep_transitions(args, &outputs[0], &outputs[1], &outputs[2], context);
}

const estimator *nstep_estimator(nstep_kind kind) {
    static const estimator returns = {.name = "nstep_returns",
                                      .takes = TAKES_REWARDS | TAKES_VALUE_AFTER | TAKES_VALUES,
                                      .outputs = 1,
                                      .call = bsw_nstep_returns};
    static const estimator transitions = {.name = "nstep_transitions",
                                          .takes = TAKES_REWARDS,
                                          .outputs = 3,
                                          .call = call_transitions};
    return kind == NSTEP_RETURNS ? &returns : &transitions;
}

static layout some_layout(int ndim) {
    layout how = c_order();
    for (int axis = 0; axis < ndim && random_chance(0.5); axis++) {
        how.step[axis] = RANDOM_OF(int, 1, -1, 2);
        how.padding[axis] = RANDOM_OF(int, 0, 1);
    }
    return how;
}

static int64_t lines_of(const problem *made) {
    int64_t lines = 1;
    for (int axis = 0; axis < made->ndim; axis++)
        lines *= axis == made->axis ? 1 : made->shape[axis];
    return lines;
}

static int64_t elements_after_time(const problem *made) {
    int64_t inner = 1;
    for (int axis = made->axis + 1; axis < made->ndim; axis++)
        inner *= made->shape[axis];
    return inner;
}

static int64_t held_steps(const problem *made) {
    return made->args.ring_size.type ? (int64_t)made->args.ring_size.number
                                     : made->shape[made->axis];
}

static int64_t batch_rows(const problem *made) {
    return made->args.at.ndim == 1 ? 1 : made->args.at.shape[0];
}

line batch_row(const problem *made, const bsw_array *array, int64_t row) {
    return line_of(BSW_ARGS(.rewards = made->args.at, .axis = BSW_NUMBER(-1)), array, row);
}

static void add_samples(problem *made) {
    const int64_t steps = made->shape[made->axis], inner = elements_after_time(made);
    const int64_t lines = lines_of(made), held = held_steps(made);
    const int ndim = RANDOM_OF(int, 1, 1, 2);
    int64_t shape[MAX_AXES] = {random_between(1, 5), random_between(1, 5)};
    shape[ndim - 1] = lines && held ? random_between(0, 300) : 0;
    owned_array *at = &made->inputs[made->input_count++];
    array_create(at, RANDOM_OF(bsw_type, BSW_INT64, BSW_INT64, BSW_INT64, BSW_INT32, BSW_UINT32),
                 ndim, shape, some_layout(ndim));
    made->args.at = at->view;
    for (int64_t row = 0; row < batch_rows(made); row++) {
        const line indices = batch_row(made, &at->view, row);
        for (int64_t i = 0; i < indices.length; i++) {
            const int64_t sequence = random_between(0, lines - 1);
            const int64_t t =
                ((int64_t)made->args.head.number + random_between(0, held - 1)) % steps;
            const int64_t flat = (sequence / inner * steps + t) * inner + sequence % inner;
            line_set(indices, i, (double)flat);
        }
    }
    for (int i = 0; i < 3; i++)
        array_create(&made->outputs[i], i == 2 ? BSW_INT64 : made->result_type, ndim, shape,
                     some_layout(ndim));
}

problem *nstep_problem(nstep_kind kind, const family *sizes) {
    const int floating_outputs = kind == NSTEP_RETURNS ? 1 : kind == NSTEP_TRANSITIONS ? 2 : 0;
    problem *made = problem_create(sizes, nstep_estimator(kind)->takes, floating_outputs);
    const int64_t steps = made->shape[made->axis];
    const int64_t longest = RANDOM_OF(int64_t, 4, 20, 70, 1500, steps / 2 + 1, steps + 2);
    made->args.n = BSW_NUMBER(random_chance(0.03) ? INT64_MAX : random_between(1, longest));
    if (kind != NSTEP_RETURNS && !made->args.offsets.type && steps && random_chance(0.6)) {
        if (random_chance(0.6)) made->args.head = BSW_NUMBER(random_between(0, steps - 1));
        if (random_chance(0.5)) made->args.ring_size = BSW_NUMBER(random_between(0, steps));
    }
    if (kind == NSTEP_TRANSITIONS)
        array_create(&made->outputs[2], BSW_INT64, made->ndim, made->shape,
                     some_layout(made->ndim));
    if (kind == NSTEP_SAMPLES) add_samples(made);
    return made;
}

/* The unmasked steps that a sequence holds, oldest first. */
typedef struct held_sequence {
    step *steps;
    int64_t count, start, length;
    int64_t *place; /* of each time among the steps, or -1 */
} held_sequence;

static held_sequence read_held(const problem *made, int64_t sequence) {
    const bsw_args *args = &made->args;
    const int64_t head = (int64_t)args->head.number;
    int64_t count;
    step *all = read_steps(args, sequence, &count);
    held_sequence held = {.steps = allocate((size_t)count, sizeof(step)),
                          .start = sequence_start(args, sequence),
                          .length = line_of(args, &args->rewards, sequence).length};
    held.place = allocate((size_t)held.length, sizeof(int64_t));
    for (int64_t t = 0; t < held.length; t++)
        held.place[t] = -1;
    for (int wrapped = 0; wrapped < 2; wrapped++) {
        for (int64_t i = 0; i < count; i++) {
            const int64_t age = all[i].t - head + wrapped * held.length;
            if ((all[i].t < head) != wrapped || age >= held_steps(made)) continue;
            held.place[all[i].t] = held.count;
            held.steps[held.count++] = all[i];
        }
    }
    free(all);
    return held;
}

static void check_window(nstep_kind kind, const problem *made, const held_sequence *held, int64_t t,
                         const line *outputs, int64_t index) {
    bounded expected[3] = {{0, 0}, {0, 0}, {-1, 0}};
    if (held->place[t] >= 0) {
        const step *first = &held->steps[held->place[t]], *last = first;
        double discount = 1;
        for (;; last++) {
            expected[0].value += discount * last->reward;
            expected[0].scale += discount * fabs(last->reward);
            discount *= last->gamma;
            if (discount < 0x1p-1020) discount = 0; /* subnormals are slow */
            if (last->terminated || last->truncated || last == &held->steps[held->count - 1] ||
                (double)(last - first + 1) == made->args.n.number)
                break;
        }
        if (kind == NSTEP_RETURNS) {
            expected[0].value += discount * last->value_after;
            expected[0].scale += discount * fabs(last->value_after);
        }
        if (!last->terminated) expected[1] = (bounded){discount, discount};
        expected[2].value = (double)(held->start + last->t);
    }
    for (int i = 0; i < nstep_estimator(kind)->outputs; i++) {
        const double got = line_get(outputs[i], index);
        if (is_accurate(got, expected[i], outputs[i].type)) continue;
        problem_print(made);
        fail(__FILE__, __LINE__,
             "%s%s, n %g, head %g, size %" PRId64 ": output %d at time %" PRId64
             " is %.17g, not %.17g",
             nstep_estimator(kind)->name, kind == NSTEP_SAMPLES ? " with at" : "",
             made->args.n.number, made->args.head.number, held_steps(made), i, held->start + t, got,
             expected[i].value);
    }
}

static void check_every_step(nstep_kind kind, const problem *made, const held_sequence *held,
                             int64_t sequence) {
    const double steps = (double)made->shape[made->axis];
    const double terms = (double)lines_of(made) * steps * fmin(made->args.n.number, steps);
    line outputs[3] = {{0}};
    for (int i = 0; i < nstep_estimator(kind)->outputs; i++)
        outputs[i] = line_of(&made->args, &made->outputs[i].view, sequence);
    for (int64_t t = 0; t < held->length; t++) {
        if (held->place[t] < 0 || random_chance(TERM_BUDGET / terms))
            check_window(kind, made, held, t, outputs, t);
    }
}

/* Returns how many samples lie in the sequence. */
static int64_t check_samples(const problem *made, const held_sequence *held, int64_t sequence) {
    const int64_t steps = made->shape[made->axis], inner = elements_after_time(made);
    int64_t found = 0;
    for (int64_t row = 0; row < batch_rows(made); row++) {
        const line at = batch_row(made, &made->args.at, row);
        line outputs[3];
        for (int i = 0; i < 3; i++)
            outputs[i] = batch_row(made, &made->outputs[i].view, row);
        for (int64_t i = 0; i < at.length; i++) {
            const int64_t flat = (int64_t)line_get(at, i);
            const int64_t t = flat / inner % steps - held->start;
            const bool in_line =
                made->args.offsets.type || flat / inner / steps * inner + flat % inner == sequence;
            if (!in_line || t < 0 || t >= held->length) continue;
            check_window(NSTEP_SAMPLES, made, held, t, outputs, i);
            found++;
        }
    }
    return found;
}

void check_nstep_stays_inside(nstep_kind kind, problem *made) {
    for (int i = 0; i < nstep_estimator(kind)->outputs; i++) {
        const bsw_array *output = &made->outputs[i].view;
        const bsw_args *whole = BSW_ARGS(.rewards = *output, .axis = BSW_NUMBER(-1));
        for (int64_t row = 0; row < count_sequences(whole); row++)
            line_erase(line_of(whole, output, row));
        CHECK(array_is_erased(&made->outputs[i]), "%s wrote outside output %d",
              nstep_estimator(kind)->name, i);
    }
}

static void check_nstep_solution(nstep_kind kind, problem *made) {
    int64_t found = 0;
    for (int64_t sequence = 0; sequence < count_sequences(&made->args); sequence++) {
        held_sequence held = read_held(made, sequence);
        if (kind == NSTEP_SAMPLES) {
            found += check_samples(made, &held, sequence);
        } else {
            check_every_step(kind, made, &held, sequence);
        }
        free(held.steps);
        free(held.place);
    }
    const bsw_array *at = &made->args.at;
    CHECK(kind != NSTEP_SAMPLES || found == batch_rows(made) * at->shape[at->ndim - 1],
          "only %" PRId64 " samples were checked", found);
    check_nstep_stays_inside(kind, made);
}

static bsw_array add_whole_input(problem *made, int ndim, const int64_t *shape) {
    owned_array *array = &made->inputs[made->input_count++];
    array_create(array, RANDOM_OF(bsw_type, BSW_INT64, BSW_INT64, BSW_INT32), ndim, shape,
                 some_layout(ndim));
    return array->view;
}

static void put_in_array(problem *made, bsw_array *option) {
    if (!option->type || made->input_count == MAX_ARRAYS || random_chance(0.6)) return;
    const double number = option->number;
    *option = add_whole_input(made, 0, (int64_t[]){0});
    line_set(element_of(option, option, 0), 0, number);
}

void respell_nstep(problem *made) {
    bsw_args *args = &made->args;
    put_in_array(made, &args->head);
    put_in_array(made, &args->ring_size);
    if (!args->at.type || made->input_count == MAX_ARRAYS || random_chance(0.5)) return;
    const int64_t count = count_elements(&args->at);
    const int64_t shape[] = {made->ndim, args->at.shape[0], args->at.shape[args->at.ndim - 1]};
    args->index = add_whole_input(made, args->at.ndim + 1, shape);
    for (int64_t i = 0; i < count; i++) {
        int64_t flat = (int64_t)line_get(element_of(&args->at, &args->at, i), 0);
        for (int axis = made->ndim - 1; axis >= 0; flat /= made->shape[axis--]) {
            line_set(element_of(&args->index, &args->index, axis * count + i), 0,
                     (double)(axis ? flat % made->shape[axis] : flat));
        }
    }
    args->at = (bsw_array){0};
}

void run_nstep_trials(void (*solver)(const estimator *, problem *), long percent) {
    for (const family *sizes = families; sizes < families + COUNT(families); sizes++) {
        printf("%s\n", sizes->name);
        fflush(stdout);
        for (nstep_kind kind = 0; kind < NSTEP_KINDS; kind++) {

            for (long trial = 0; trial * 100 < sizes->trials * percent; trial++) {
                problem *made = nstep_problem(kind, sizes);
                const bsw_args plain = made->args;
                respell_nstep(made);
                solver(nstep_estimator(kind), made);
                made->args = plain;
                check_nstep_solution(kind, made);
                problem_free(made);
            }
        }
    }
}
