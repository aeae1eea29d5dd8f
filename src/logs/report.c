#include "report.h"

#include <stdarg.h>
#include <stdio.h>

static void append(char *text, size_t size, const char *format, va_list arguments) {
    size_t used = strlen(text);
    (void)vsnprintf(text + used, size - used, format, arguments);
}

void bsw_append(char *text, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append(text, size, format, arguments);
    va_end(arguments);
}

void bsw_set_error(bsw_report *report, size_t line, const char *format, ...) {
    char *error = report->error;
    error[0] = '\0';
    if (report->source)
        bsw_append(error, BSW_REPORT_SIZE, "%s%s", report->source, line ? ", " : ": ");
    if (line) bsw_append(error, BSW_REPORT_SIZE, "line %zu: ", line);
    va_list arguments;
    va_start(arguments, format);
    append(error, BSW_REPORT_SIZE, format, arguments);
    va_end(arguments);
}

void bsw_note(const bsw_report *report, const char *format, ...) {
    if (!report->note) return;
    char text[BSW_REPORT_SIZE] = "";
    va_list arguments;
    va_start(arguments, format);
    append(text, sizeof text, format, arguments);
    va_end(arguments);
    report->note(report->context, text);
}

void bsw_note_row(const bsw_report *report, size_t row, const char *format, ...) {
    char text[BSW_REPORT_SIZE] = "";
    va_list arguments;
    va_start(arguments, format);
    append(text, sizeof text, format, arguments);
    va_end(arguments);
    if (report->note_row)
        report->note_row(report->context, row, text);
    else
        bsw_note(report, "%s", text);
}

void bsw_note_source(const bsw_report *report, const char *format, ...) {
    char text[BSW_REPORT_SIZE] = "";
    if (report->source) bsw_append(text, sizeof text, "%s: ", report->source);
    va_list arguments;
    va_start(arguments, format);
    append(text, sizeof text, format, arguments);
    va_end(arguments);
    bsw_note(report, "%s", text);
}

bsw_excerpt bsw_show(bsw_span span) {
    bsw_excerpt excerpt = {""};
    size_t size = span.size;
    if (size > sizeof excerpt.text - sizeof "...") {
        size = sizeof excerpt.text - sizeof "...";
        while (size > 0 && (span.data[size] & 0xC0) == 0x80) /* inside a UTF-8 character */
            size--;
        memcpy(excerpt.text + size, "...", sizeof "...");
    }
    for (size_t i = 0; i < size; i++) {
        unsigned char c = (unsigned char)span.data[i];
        excerpt.text[i] = (char)(c < ' ' || c == 0x7F ? '?' : c);
    }
    return excerpt;
}
