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

/* Returns the end of the mark at `at`, or NULL if there is none. */
static const char *read_option(const char *at, bsw_option *option) {
    const char *name = at + 2, *end = strncmp(at, "<:", 2) == 0 ? strstr(name, ":>") : NULL;
    if (!end) return NULL;
    const char *rest = name + strspn(name, "abcdefghijklmnopqrstuvwxyz_");
    if (rest == name || (rest != end && *rest != '=' && *rest != '!')) return NULL;
    *option = (bsw_option){.form = rest == end       ? BSW_OPTION_ITSELF
                                   : *rest == '!'    ? BSW_OPTION_SWITCHED
                                   : rest + 1 == end ? BSW_OPTION_TO_FILL
                                                     : BSW_OPTION_SET};
    bsw_append(option->name, sizeof option->name, "%.*s", (int)(rest - name), name);
    if (option->form == BSW_OPTION_SET)
        bsw_append(option->value, sizeof option->value, "%.*s", (int)(end - rest - 1), rest + 1);
    return end + 2;
}

/* Moves the options that the text marks into the record, and leaves a hole for each. */
static void lift_options(bsw_message *message) {
    char *to = message->text;
    for (const char *from = to; *from;) {
        const char *end = message->option_count < BSW_MOST_OPTIONS
                              ? read_option(from, &message->options[message->option_count])
                              : NULL;
        message->option_count += end != NULL;
        *to++ = (char)(end ? BSW_OPTION_HOLE : *from == BSW_OPTION_HOLE ? '?' : *from);
        from = end ? end : from + 1;
    }
    *to = '\0';
}

static bsw_message compose(bsw_about about, const char *format, va_list arguments) {
    bsw_message message = {.about = about};
    append(message.text, sizeof message.text, format, arguments);
    lift_options(&message);
    return message;
}

void bsw_say(bsw_report *report, bsw_about about, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    bsw_message message = compose(about, format, arguments);
    va_end(arguments);
    if (about.severity == BSW_ERROR) {
        report->error = message;
        report->error.about.source = report->source;
    } else if (report->tell) {
        report->tell(report->context, &message);
    }
}

void bsw_note(const bsw_report *report, const char *format, ...) {
    if (!report->tell) return;
    va_list arguments;
    va_start(arguments, format);
    bsw_message message = compose(BSW_ABOUT(.severity = BSW_NOTE), format, arguments);
    va_end(arguments);
    report->tell(report->context, &message);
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
