/* Reads the cells of every column that has a role. */
#include "fields.h"
#include "log.h"

typedef struct loader {
    bsw_log *log;
    bsw_report *report;
    bsw_log_pass pass;
    bsw_label_buffer buffer;
    size_t capacity;
    bsw_role roles[BSW_ROLE_COUNT];
    size_t role_count;
} loader;

static uint32_t **codes_of(bsw_visits *visits, bsw_role role) {
    return role == BSW_ROLE_STATE        ? &visits->states
           : role == BSW_ROLE_ACTION     ? &visits->actions
           : role == BSW_ROLE_NEXT_STATE ? &visits->next_states
                                         : NULL;
}

/* By an eighth, since these arrays are most of the command's memory. */
static bool grow(loader *l) {
    size_t more = l->capacity + l->capacity / 8 + 1024;
    l->capacity = l->capacity < BSW_MAX_ROWS && more > BSW_MAX_ROWS ? BSW_MAX_ROWS : more;
    if (!bsw_reserve_steps(&l->log->steps, l->capacity, l->report)) return false;
    bool ok = true;
    for (size_t i = 0; i < l->role_count; i++) {
        uint32_t **codes = codes_of(&l->log->visits, l->roles[i]);
        if (codes) *codes = bsw_resized(*codes, l->capacity, sizeof **codes, &ok);
    }
    return ok || BSW_OUT_OF_MEMORY(l->report);
}

static bool load_cell(loader *l, bsw_role role) {
    bsw_log *log = l->log;
    size_t column = log->steps.columns.index[role], row = log->steps.count;
    uint32_t **codes = codes_of(&log->visits, role);
    if (!codes)
        return bsw_feed_text(&log->steps, role, row, bsw_cell(&l->pass.row, column), l->report);
    bsw_span label;
    return (bsw_cell_label(&l->pass.row, column, &l->buffer, &label) &&
            bsw_label_code(role == BSW_ROLE_ACTION ? &log->actions : &log->states, label,
                           *codes + row)) ||
           BSW_OUT_OF_MEMORY(l->report);
}

bool bsw_load_steps(bsw_log *log, bsw_report *report) {
    loader l = {.log = log, .report = report};
    for (bsw_role role = 0; role < BSW_ROLE_COUNT; role++)
        if (bsw_has(&log->steps.columns, role)) l.roles[l.role_count++] = role;
    bool ok = grow(&l);
    while (ok && (ok = bsw_next_step(log, &l.pass, report)) && l.pass.row.kind != BSW_ROW_END) {
        ok = log->steps.count < l.capacity || grow(&l);
        for (size_t i = 0; ok && i < l.role_count; i++)
            ok = load_cell(&l, l.roles[i]);
        log->steps.count++;
    }
    bsw_row_free(&l.pass.row);
    bsw_label_buffer_free(&l.buffer);
    return ok;
}
