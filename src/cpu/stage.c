#include "cpu/stage.h"

static bsw_type slot_type(const bsw_stage_plan *plan, int slot) {
    return IS_FLAG_SLOT(slot) ? BSW_BOOL : slot == SLOT_LOG_RATIOS ? BSW_FLOAT64 : plan->type;
}

static bool has_row_per_step(const bsw_stage_plan *plan) {
    return plan->layout == TILE_STEPS_BY_SEQUENCES || plan->layout == TILE_ONE_COLUMN;
}

static bool is_constant(const bsw_operand *operand, int slot, bsw_tile_layout layout) {
    return IS_PARAMETER_SLOT(slot) && operand->step_stride == 0 &&
           (operand->sequence_stride == 0 || layout == TILE_ONE_SEQUENCE ||
            layout == TILE_ONE_COLUMN);
}

static bool is_laid_out(const bsw_job *job, const bsw_operand *operand, bsw_tile_layout layout) {
    if (layout == TILE_ONE_COLUMN) return true;
    if (layout == TILE_STEPS_BY_SEQUENCES) return operand->sequence_stride == 1;
    if (operand->step_stride != 1 && job->steps > 1) return false;
    return layout == TILE_ONE_SEQUENCE || operand->sequence_stride == job->steps ||
           job->sequences == 1;
}

/* Multiples of 64 keep every slot's share on a cache line. */
static void share_buffer(bsw_stage_plan *plan) {
    int64_t bytes = 0;
    for (int slot = 0; plan->buffered >> slot; slot++) {
        if (plan->buffered >> slot & 1) bytes += type_size(slot_type(plan, slot));
    }
    plan->capacity = bytes ? BSW_STAGE_BYTES / bytes / 64 * 64 : (int64_t)1 << 60;
}

void bsw_plan_stage(bsw_stage_plan *plan, const bsw_job *job, bsw_tile_layout layout) {
    *plan = (bsw_stage_plan){.kernels = bsw_convert_kernels(),
                             .layout = layout,
                             .limits = job->limits,
                             .type = BSW_FLOAT32};
    memcpy(plan->bits, job->bits, sizeof plan->bits);
    unsigned varying = 0;
    for (int slot = 0; slot < SLOT_BOOTSTRAP; slot++) {
        const bsw_operand *operand = &job->operand[slot];
        if (!operand->type) continue;
        if (is_constant(operand, slot, layout)) {
            plan->constant |= 1U << slot;
            continue;
        }
        varying |= 1U << slot;
        if (!IS_FLAG_SLOT(slot) && !fits_float32(operand->type)) plan->type = BSW_FLOAT64;
    }
    for (int slot = 0; varying >> slot; slot++) {
        if (!(varying >> slot & 1)) continue;
        const bsw_operand *operand = &job->operand[slot];
        const bool typed =
            IS_FLAG_SLOT(slot) ? type_size(operand->type) == 1 : operand->type == (int)plan->type;
        if (typed && slot != SLOT_LOG_RATIOS && is_laid_out(job, operand, layout)) {
            plan->in_place |= 1U << slot;
        } else {
            plan->buffered |= 1U << slot;
        }
    }
    share_buffer(plan);
}

void bsw_plan_bits(bsw_stage_plan *plan) {
    for (int flag = 0; flag < FLAG_SLOTS; flag++) {
        if (plan->bits[flag].sequence_stride == 1 && plan->bits[flag].words)
            plan->packed |= 1U << (SLOT_TERMINATED + flag);
    }
    plan->buffered &= ~plan->packed;
    share_buffer(plan);
}

void bsw_plan_unwritten(bsw_stage_plan *plan, const bsw_stage_plan *written) {
    const unsigned outputs = (1U << SLOT_BOOTSTRAP) - (1U << SLOT_OUT);
    *plan = *written;
    plan->buffered |= plan->in_place & outputs;
    plan->in_place &= ~outputs;
    share_buffer(plan);
}

/* A patch without its data. */
static bsw_patch shape_of(const bsw_stage_plan *plan, bsw_window window, int64_t sequence_stride,
                          int64_t step_stride) {
    return has_row_per_step(plan)
               ? (bsw_patch){NULL, 0, window.steps, step_stride, window.sequences, sequence_stride}
               : (bsw_patch){NULL, 0, window.sequences, sequence_stride, window.steps, step_stride};
}

static bsw_patch patch_of(const bsw_stage_plan *plan, const bsw_operand *operand,
                          bsw_window window) {
    bsw_patch patch = shape_of(plan, window, operand->sequence_stride, operand->step_stride);
    patch.type = operand->type;
    patch.data = (void *)element_address(operand, window.sequence * operand->sequence_stride +
                                                      window.step * operand->step_stride);
    return patch;
}

static int64_t first_bit(const bsw_flag_bits *bits, bsw_window window) {
    return window.sequence * bits->sequence_stride + window.step * bits->step_stride;
}

/* False if the job has no bits that lie as the tile does. */
static bool unpack(const bsw_stage_plan *plan, int slot, bsw_window window, uint8_t *to) {
    if (!IS_FLAG_SLOT(slot) || !plan->bits[slot - SLOT_TERMINATED].words) return false;
    const bsw_flag_bits *bits = &plan->bits[slot - SLOT_TERMINATED];
    const bsw_patch from =
        straightened(shape_of(plan, window, bits->sequence_stride, bits->step_stride));
    if (from.column_stride != 1) return false;
    const int64_t first = first_bit(bits, window);
    for (int64_t row = 0; row < from.rows; row++) {
        plan->kernels->unpack_flags(bits->words, first + row * from.row_stride, from.columns,
                                    to + row * from.columns);
    }
    return true;
}

void bsw_stage_in(bsw_stage *stage, const bsw_stage_plan *plan, const bsw_operand *operand,
                  bsw_window window, bool writing) {
    bsw_tile *tile = &stage->tile;
    const bool by_step = has_row_per_step(plan);
    tile->limits = plan->limits;
    tile->rows = by_step ? window.steps : 1;
    tile->columns = by_step ? window.sequences : window.sequences * window.steps;
    tile->has_truncated_values = operand[SLOT_TRUNCATED_VALUES].type != BSW_ABSENT;
    const unsigned wanted = plan->in_place | plan->buffered | plan->constant | plan->packed;
    tile->packed = plan->packed;
    tile->source_lead = plan->capacity;
    memset(tile->source, 0, sizeof tile->source);
    int sources = 0;
    char *free_room = stage->buffer;
    for (int slot = 0; slot < SLOT_BOOTSTRAP; slot++) {
        tile->data[slot] = NULL;
        tile->number[slot] = 0;
        tile->pitch[slot] = 0;
        if (!(wanted >> slot & 1) || (IS_OUTPUT_SLOT(slot) && !writing)) continue;
        if (plan->constant >> slot & 1) {
            tile->number[slot] = read_operand(&operand[slot], window.sequence, 0);
            continue;
        }
        if (plan->packed >> slot & 1) {
            const bsw_flag_bits *bits = &plan->bits[slot - SLOT_TERMINATED];
            tile->data[slot] = bits->words + first_bit(bits, window) / BSW_WORD;
            tile->pitch[slot] = bits->step_stride;
            continue;
        }
        const bsw_patch patch = patch_of(plan, &operand[slot], window);
        if (plan->in_place >> slot & 1) {
            tile->data[slot] = patch.data;
            tile->pitch[slot] = patch.row_stride;
            continue;
        }
        tile->data[slot] = free_room;
        tile->pitch[slot] = tile->columns;
        free_room += plan->capacity * type_size(slot_type(plan, slot));
        if (IS_OUTPUT_SLOT(slot) || unpack(plan, slot, window, tile->data[slot])) continue;
        const bsw_patch from = straightened(patch);
        if (sources < BSW_SOURCES && from.rows == 1 && from.column_stride == 1) {
            tile->source[sources].data = from.data;
            tile->source[sources++].size = type_size(from.type);
        }
        if (slot == SLOT_LOG_RATIOS) {
            plan->kernels->exponentiate(&from, tile->data[slot]);
        } else {
            plan->kernels->gather(&from, tile->data[slot], slot_type(plan, slot));
        }
    }
}

void bsw_stage_out(const bsw_stage *stage, const bsw_stage_plan *plan, const bsw_operand *operand,
                   bsw_window window) {
    for (int slot = SLOT_OUT; slot < SLOT_BOOTSTRAP; slot++) {
        if (!(plan->buffered >> slot & 1)) continue;
        const bsw_patch to = straightened(patch_of(plan, &operand[slot], window));
        plan->kernels->scatter(stage->tile.data[slot], plan->type, &to);
    }
}
