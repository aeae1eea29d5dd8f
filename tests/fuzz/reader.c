/* libFuzzer target: any bytes are read as a log or refused with a reason, and a log that was read
 * has a sound order and can be written back. The first byte picks the options. */
#include "files/formats.h"
#include "files/log.h"
#include "tables.h"
#include "text/writer.h"

#include <math.h>
#include <stdlib.h>

static void check_order(const bsw_log *log) {
    const bsw_order *order = &log->order;
    uint8_t *seen = calloc(order->count + 1, 1);
    require(seen != NULL);
    for (size_t i = 0; i < order->count; i++) {
        require(bsw_row_at(order, i) < order->count && !seen[bsw_row_at(order, i)]++);
        require(!order->mask[i] || isfinite(log->steps.rewards[i]));
        require(!order->discounts || (order->discounts[i] >= 0 && order->discounts[i] <= 1));
        require(!(order->terminated[i] && order->truncated[i]));
    }
    free(seen);
    require(order->offsets[0] == 0 && order->offsets[order->sequences] == (int64_t)order->count);
    for (size_t i = 0; i < order->sequences; i++)
        require(order->offsets[i] <= order->offsets[i + 1]);
}

static bool put_rows(bsw_writer *writer, const void *context, bsw_report *report) {
    const bsw_log *log = context;
    bsw_record row = {0};
    size_t rows = 0;
    for (;;) {
        require(bsw_next_row(&log->table, &row, report));
        if (row.kind == BSW_ROW_END) break;
        if (row.kind == BSW_ROW_DATA) {
            require(rows < log->order.count);
            bsw_put_cells(writer, &row, log->table.header.count);
            bsw_put_number(writer, log->steps.rewards[rows++]);
            bsw_put_text(writer, bsw_cell(&row, 0));
        }
        require(bsw_end_row(writer, &row));
    }
    bsw_row_free(&row);
    require(rows == log->order.count);
    return true;
}

static void take_note(void *context, const bsw_message *message) {
    (void)context;
    require(message->text[0] != '\0');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static FILE *sink;
    if (!sink) sink = fopen("/dev/null", "w");
    if (size == 0) return 0;
    unsigned options = data[0];
    bsw_choices choices = {
        .autoreset = options & 1, .values = (options >> 1 & 3) % 3, .states = options >> 7};
    char decimal = "\0\0.,"[options >> 3 & 3];
    bsw_text_options text = {.decimal = decimal};
    if ((options >> 1 & 3) == 3) text.names = "reward,done,episode,t";
    if (options >> 6 & 1) {
        choices.gamma = 0.5;
        choices.names[BSW_ROLE_TIME] = "t";
    }
    bsw_report report = {.tell = take_note};
    bsw_log log = {.steps.choices = choices};
    bsw_span bytes = {(const char *)data + 1, size - 1};
    const bsw_file_format *format = bsw_format_of(bytes);
    require(!format || format->name[0]);
    bool is_text = bsw_text_add(&log.text, bytes, &report) && bsw_text_finish(&log.text, &report);
    if (is_text) fuzz_tables(&log.text, decimal, &(bsw_report){.tell = take_note});
    if (is_text && bsw_log_open(&log, &text, &report) && bsw_log_read(&log, &report)) {
        check_order(&log);
        int error;
        require(bsw_write_table(sink, &log.table.dialect, options >> 5 & 1, put_rows, &log, &error,
                                &report));
    } else {
        require(report.error.text[0] != '\0');
    }
    bsw_log_free(&log);
    return 0;
}
