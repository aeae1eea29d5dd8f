/* The memory of a log's columns. */
#include "rows.h"

#include "core/os/machine.h"

#include <stdlib.h>

void *bsw_new_column(size_t count, size_t size) {
    char *column = calloc(count + 1, size);
    /* Faults on small pages took a sixth of the time of ordering ten million rows. */
    if (column) bsw_prefer_huge_pages(column, count * size);
    return column;
}

double **bsw_numbers_of(bsw_steps *steps, bsw_role role) {
    switch (role) {
    case BSW_ROLE_REWARD: return &steps->rewards;
    case BSW_ROLE_VALUE: return &steps->values;
    case BSW_ROLE_NEXT_VALUE: return &steps->next_values;
    case BSW_ROLE_DISCOUNT: return &steps->discount;
    case BSW_ROLE_STEP: return &steps->step;
    case BSW_ROLE_TIME: return &steps->time;
    default: return NULL;
    }
}

bsw_ids *bsw_ids_of(bsw_steps *steps, bsw_role role) {
    switch (role) {
    case BSW_ROLE_EPISODE: return &steps->episode;
    case BSW_ROLE_ENV: return &steps->env;
    case BSW_ROLE_AGENT: return &steps->agent;
    case BSW_ROLE_FILE:
        return steps->choices.files == BSW_FILES_APART ? &steps->file : &steps->origin;
    default: return NULL;
    }
}

/* A failure clears `ok`, and leaves the column as it was. */
static void *resized(void *column, size_t rows, size_t size, bool *ok) {
    void *larger = column ? realloc(column, (rows + 1) * size) : bsw_new_column(rows, size);
    *ok &= larger != NULL;
    return larger ? larger : column;
}

bool bsw_reserve_steps(bsw_steps *steps, size_t rows, bsw_report *report) {
    if (rows > BSW_MAX_ROWS)
        return BSW_FAIL(report, "there are more than the limit of %u rows", BSW_MAX_ROWS);
    bool ok = true, grows = steps->flags != NULL;
    steps->flags = resized(steps->flags, rows, 1, &ok);
    if (ok && grows) memset(steps->flags + steps->count, 0, rows - steps->count);
    for (bsw_role role = 0; role < BSW_ROLE_COUNT; role++) {
        if (!bsw_has(&steps->columns, role)) continue;
        double **numbers = steps->borrows_numbers ? NULL : bsw_numbers_of(steps, role);
        bsw_ids *ids = bsw_ids_of(steps, role);
        if (numbers) *numbers = resized(*numbers, rows, sizeof **numbers, &ok);
        if (ids) ids->codes = resized(ids->codes, rows, sizeof *ids->codes, &ok);
    }
    return ok || BSW_OUT_OF_MEMORY(report);
}

static void free_role(bsw_steps *steps, bsw_role role) {
    double **numbers = bsw_numbers_of(steps, role);
    if (numbers && !steps->borrows_numbers) free(*numbers);
    if (numbers) *numbers = NULL;
    bsw_ids *ids = bsw_ids_of(steps, role);
    if (!ids) return;
    free(ids->codes);
    bsw_labels_free(&ids->labels);
    *ids = (bsw_ids){0};
}

void bsw_drop_role(bsw_steps *steps, bsw_role role) {
    free_role(steps, role);
    steps->columns.index[role] = BSW_NO_COLUMN;
}

void bsw_drop_marks(bsw_steps *steps) {
    free_role(steps, BSW_ROLE_STEP);
    free_role(steps, BSW_ROLE_TIME);
    free_role(steps, BSW_ROLE_DISCOUNT);
    free(steps->flags);
    steps->flags = NULL;
}

void bsw_drop_ids(bsw_steps *steps) {
    for (bsw_role role = 0; role < BSW_ROLE_COUNT; role++)
        if (bsw_ids_of(steps, role)) free_role(steps, role);
}

void bsw_steps_free(bsw_steps *steps) {
    bsw_drop_marks(steps);
    for (bsw_role role = 0; role < BSW_ROLE_COUNT; role++)
        free_role(steps, role);
}

void bsw_gather(const bsw_order *order, const double *from, double *to) {
    for (size_t i = 0; i < order->count; i++)
        to[i] = from[order->rows[i]];
}

void bsw_scatter(const bsw_order *order, const double *from, double *to) {
    for (size_t i = 0; i < order->count; i++)
        to[order->rows[i]] = from[i];
}

static bool permute(const bsw_order *order, double **column, bool gather) {
    if (!*column || !order->rows) return true;
    double *moved = malloc(order->count * sizeof *moved);
    if (!moved) return false;
    (gather ? bsw_gather : bsw_scatter)(order, *column, moved);
    free(*column);
    *column = moved;
    return true;
}

bool bsw_to_episode_order(const bsw_order *order, double **column) {
    return permute(order, column, true);
}
bool bsw_to_row_order(const bsw_order *order, double **column) {
    return permute(order, column, false);
}

void bsw_order_free(bsw_order *order) {
    free(order->rows);
    free(order->terminated);
    free(order->truncated);
    free(order->mask);
    free(order->offsets);
    free(order->discounts);
    *order = (bsw_order){0};
}
