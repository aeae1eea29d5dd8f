#include "mdp/simulate/table.h"

#include <inttypes.h>
#include <string.h>

/* Leaps grow while the table stays about the size of the fastest cache. */
enum { MOST_SLOTS_FOR_LEAPS = 1024 };

typedef struct {
    const bsw_model *model;
    const bsw_weights *policy;
    int64_t steps; /* that have slots of their own */
    double gamma;
    bsw_paths *table;
    bool *is_end;   /* [states + 1] */
    double *shares; /* of one state's slots: a path's probability times their number */

    const double *weights; /* of the step at hand */
    bsw_place *places, *next_places;
    bsw_place filling;
    uint32_t filled;
    bsw_move moves[LONGEST_LEAP]; /* of the path being followed */
} builder;

/* A matrix of probabilities has no other way to say that the task is over. */
static bool is_absorbing(const bsw_model *model, int64_t state) {
    for (int64_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
        for (int64_t row = model->first_row[pair]; row < model->first_row[pair + 1]; row++) {
            if (model->next[row] != state || row_reward(model, pair, row) != 0) return false;
        }
    }
    return true;
}

static int64_t count_paths(const builder *build, int64_t state, int steps) {
    const bsw_model *model = build->model;
    int64_t paths = 0;
    for (int64_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
        if (build->weights[pair] == 0) continue;
        for (int64_t row = model->first_row[pair]; row < model->first_row[pair + 1]; row++) {
            const int64_t next = model->next[row];
            paths += steps == 1 || build->is_end[next] ? 1 : count_paths(build, next, steps - 1);
        }
    }
    return paths;
}

static void turn_to_step(builder *build, int64_t step) {
    const int64_t states = build->model->state_count;
    build->weights = build->policy->weights + step * build->policy->step_stride;
    build->places = build->table->places + step * states;
    build->next_places = build->places + (step + 1 < build->steps ? states : 0);
}

/* Gives each state its places, and returns the number of slots. */
static int64_t lay_out(builder *build, int leap) {
    int64_t total = 1;
    for (int64_t step = 0; step < build->steps; step++) {
        turn_to_step(build, step);
        for (int64_t state = 0; state < build->model->state_count; state++) {
            if (!has_rows(build->model, state)) continue;
            const int64_t paths = count_paths(build, state, leap);
            int64_t slots = 1;
            while (slots < paths)
                slots *= 2;
            build->places[state] = (bsw_place){(uint32_t)total, (uint32_t)(slots - 1)};
            total += slots;
        }
    }
    build->table->leap = leap;
    return total;
}

static int64_t lay_out_longest_leaps(builder *build) {
    int64_t total = lay_out(build, 1);
    if (build->steps > 1) return total;
    for (int leap = 2; leap <= LONGEST_LEAP && total <= MOST_SLOTS_FOR_LEAPS; leap++) {
        total = lay_out(build, leap);
        if (total > MOST_SLOTS_FOR_LEAPS) return lay_out(build, leap - 1);
    }
    return total;
}

static uint32_t next_with_share(const double *shares, uint32_t from, uint32_t count, bool below_1) {
    while (from < count && (shares[from] < 1) != below_1)
        from++;
    return from;
}

static void set_alias(bsw_alias_slot *slot, const bsw_alias_slot *giver, double own_share) {
    slot->threshold = (uint64_t)(own_share * 0x1p64);
    slot->reward[ALIAS] = giver->reward[OWN];
    slot->next[ALIAS] = giver->next[OWN];
    slot->path[ALIAS] = giver->path[OWN];
}

/* Tops up each share below 1 from one that has more. Any that rounding leaves keep their slot. */
static void assign_aliases(bsw_alias_slot *slots, double *shares, uint32_t count) {
    uint32_t scanned = next_with_share(shares, 0, count, true);
    uint32_t giver = next_with_share(shares, 0, count, false);
    for (uint32_t taker = scanned; taker < count && giver < count;) {
        set_alias(&slots[taker], &slots[giver], shares[taker]);
        shares[giver] = (shares[giver] + shares[taker]) - 1;
        const uint32_t last_giver = giver;
        giver = next_with_share(shares, giver, count, false);
        if (giver != last_giver && last_giver < scanned) {
            taker = last_giver; /* it fell below 1 behind the scan */
        } else {
            taker = scanned = next_with_share(shares, scanned + 1, count, true);
        }
    }
}

/* A path so far. */
typedef struct {
    int steps;
    int64_t state;
    double share, reward, discount;
} trail;

static void add_path(builder *build, trail path) {
    bsw_paths *table = build->table;
    const uint32_t index = build->filling.first + build->filled;
    build->shares[build->filled++] = path.share;
    bsw_alias_slot *slot = &table->slots[index];
    slot->reward[OWN] = path.reward;
    slot->next[OWN] = build->is_end[path.state] ? (bsw_place){0} : build->next_places[path.state];
    slot->path[OWN] = index;
    set_alias(slot, slot, 0);
    memcpy(table->moves + (size_t)index * table->leap, build->moves,
           (size_t)path.steps * sizeof(bsw_move));
    table->can_end |= build->is_end[path.state];
}

static void add_paths_after(builder *build, trail path) {
    const bsw_model *model = build->model;
    const int64_t *first_pair = &model->first_pair[path.state];
    for (int64_t pair = first_pair[0]; pair < first_pair[1]; pair++) {
        if (build->weights[pair] == 0) continue;
        for (int64_t row = model->first_row[pair]; row < model->first_row[pair + 1]; row++) {
            const trail longer = {
                .steps = path.steps + 1,
                .state = model->next[row],
                .share = path.share * build->weights[pair] * model->probability[row],
                .reward = path.reward + path.discount * row_reward(model, pair, row),
                .discount = path.discount * build->gamma};
            const bool ends = build->is_end[longer.state];
            build->moves[path.steps] = (bsw_move){(uint32_t)pair, (uint32_t)row, ends};
            if (ends || longer.steps == build->table->leap) {
                add_path(build, longer);
            } else {
                add_paths_after(build, longer);
            }
        }
    }
}

static void fill_state(builder *build, int64_t state) {
    build->filling = build->places[state];
    build->filled = 0;
    const uint32_t count = build->filling.mask + 1;
    add_paths_after(build, (trail){.state = state, .share = count, .discount = 1});
    bsw_alias_slot *slots = build->table->slots + build->filling.first;
    for (uint32_t spare = build->filled; spare < count; spare++) {
        build->shares[spare] = 0;
        slots[spare] = slots[0];
    }
    assign_aliases(slots, build->shares, count);
}

static bsw_status build_table(builder *build, const bsw_context *context) {
    const bsw_model *model = build->model;
    bsw_paths *table = build->table;
    if (model->row_count > INT32_MAX) {
        return BSW_FAIL(context, BSW_BAD_VALUE,
                        "the model has %" PRId64 " rows, expected fewer than 2^31 to simulate",
                        model->row_count);
    }
    table->places = new_zeros(build->steps * model->state_count, sizeof *table->places);
    build->is_end = new_zeros(model->state_count + 1, sizeof *build->is_end);
    if (!table->places || !build->is_end) return BSW_OUT_OF_MEMORY(context);
    for (int64_t state = 0; state <= model->state_count; state++)
        build->is_end[state] = state == model->state_count || is_absorbing(model, state);

    const int64_t total = lay_out_longest_leaps(build);
    if (total > UINT32_MAX) return BSW_OUT_OF_MEMORY(context);
    table->slots = new_zeros(total, sizeof *table->slots);
    table->moves = new_zeros(total * table->leap, sizeof *table->moves);
    build->shares = new_zeros(total, sizeof *build->shares);
    if (!table->slots || !table->moves || !build->shares) return BSW_OUT_OF_MEMORY(context);
    for (int64_t step = 0; step < build->steps; step++) {
        turn_to_step(build, step);
        for (int64_t state = 0; state < model->state_count; state++) {
            if (has_rows(model, state)) fill_state(build, state);
        }
    }
    table->leap_discount = 1;
    for (int step = 0; step < table->leap; step++)
        table->leap_discount *= build->gamma;
    return BSW_OK;
}

bsw_status bsw_tabulate_paths(const bsw_model *model, const bsw_weights *policy, int64_t steps,
                              double gamma, bsw_paths *table, const bsw_context *context) {
    builder build = {.model = model,
                     .policy = policy,
                     .steps = policy->step_stride ? steps : 1,
                     .gamma = gamma,
                     .table = table};
    const bsw_status status = build_table(&build, context);
    free(build.is_end);
    free(build.shares);
    return status;
}

void bsw_free_paths(bsw_paths *table) {
    free(table->places);
    free(table->slots);
    free(table->moves);
}
