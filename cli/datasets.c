#include "datasets.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define ADD(...) bsw_append(report->error, sizeof report->error, __VA_ARGS__)

static const struct {
    const char *start, *name;
} compressions[] = {{"\x1F\x8B", "gzip"},
                    {"\x28\xB5\x2F\xFD", "zstd"},
                    {"BZh91AY&SY", "bzip2"},
                    {"\xFD\x37zXZ", "xz"},
                    {"\x04\x22\x4D\x18", "lz4"}};

static const char *compression_of(bsw_span content) {
    for (size_t i = 0; i < sizeof compressions / sizeof *compressions; i++)
        if (bsw_starts_with(content, compressions[i].start)) return compressions[i].name;
    return NULL;
}

static bool skip_mark(bsw_span *rest, const char *mark) {
    while (rest->size > 0 && (bsw_is_blank(rest->data[0]) || bsw_is_newline(rest->data[0])))
        *rest = bsw_after(*rest, 1);
    if (!bsw_starts_with(*rest, mark)) return false;
    *rest = bsw_after(*rest, 1);
    return true;
}

static const char *format_of(const char *path, bsw_span content) {
    struct stat status;
    if (path && stat(path, &status) == 0 && S_ISDIR(status.st_mode)) return "a directory";
    if (bsw_starts_with(content, "PAR1")) return "a Parquet file";
    if (bsw_starts_with(content, "\x89HDF")) return "an HDF5 file";
    skip_mark(&content, "[");
    return skip_mark(&content, "{") && skip_mark(&content, "\"") ? "JSON" : NULL;
}

/* The bytes of the UTF-8 character at `at`, or 0 if there is none. */
static int character_size(const unsigned char *at) {
    if (*at < 0x80) return 1;
    if (*at < 0xC2 || *at > 0xF4) return 0;
    int size = *at < 0xE0 ? 2 : *at < 0xF0 ? 3 : 4;
    for (int i = 1; i < size; i++)
        if ((at[i] & 0xC0) != 0x80) return 0;
    return size;
}

/* A Python literal. Bytes that are not UTF-8 are spelled as os.fsdecode gives them. */
static void add_string(const char *text, bsw_report *report) {
    ADD("\"");
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        int size = character_size(at);
        if (size == 0)
            ADD("\\udc%02x", *at);
        else if (*at < ' ' || *at == 0x7F)
            ADD("\\x%02x", *at);
        else
            ADD("%s%.*s", *at == '"' || *at == '\\' ? "\\" : "", size, (const char *)at);
        at += size ? size : 1;
    }
    ADD("\"");
}

static void add_text(const char *keyword, const char *text, bsw_report *report) {
    if (!text) return;
    ADD(", ");
    for (; *keyword; keyword++)
        ADD("%c", *keyword == '-' ? '_' : *keyword);
    ADD("=");
    add_string(text, report);
}

static void add_number(const char *keyword, double value, bsw_report *report) {
    if (isnan(value)) return;
    char digits[32];
    (void)snprintf(digits, sizeof digits, "%.15g", value);
    ADD(", %s=%.*g", keyword, strtod(digits, NULL) == value ? 15 : 17, value);
}

/* annotate does the job of `returns` and `advantages` alone. */
static bool is_only_converted(const options *given, bsw_value_use use) {
    return use == BSW_NO_VALUES || given->choices.names[BSW_ROLE_AUDITED];
}

static void add_call(const char *path, const options *given, bsw_value_use use,
                     bsw_report *report) {
    ADD("\n    import backsweep; backsweep.annotate(");
    add_string(path ? path : "FILE", report);
    add_number("gamma", given->gamma, report);
    add_number("n", given->n, report);
    add_number("lam", given->lam, report);
    if (use == BSW_ALL_VALUES) ADD(", advantages=True");
    if (given->choices.autoreset) add_text("autoreset", "next-step", report);
    if (given->decimal) add_text("decimal", given->decimal == ',' ? "comma" : "point", report);
    for (bsw_role role = 0; role <= BSW_ROLE_NEXT_VALUE; role++)
        add_text(bsw_role_name(role), given->choices.names[role], report);
    if (given->choices.names[BSW_ROLE_AUDITED])
        ADD(use == BSW_ALL_VALUES ? ", into=(\"right_advantage\", \"right_return\")"
                                  : ", into=\"right_return\"");
    if (is_only_converted(given, use))
        add_text("output", "steps.csv", report);
    else if (given->output && strcmp(given->output, "-") != 0)
        add_text("output", given->output, report);
    ADD(")");
}

bool refer_to_python(const options *given, bsw_value_use use, bsw_span content,
                     bsw_report *report) {
    const char *path = strcmp(given->input, "-") == 0 ? NULL : given->input;
    const char *format = format_of(path, content), *compression = compression_of(content);
    if (format)
        bsw_set_error(report, 0, "this is not delimited text but %s.", format);
    else if (compression)
        bsw_set_error(report, 0,
                      "this is compressed with %s. If it is delimited text, pipe it in, as in: %s "
                      "-dc FILE | backsweep ... -.",
                      compression, compression);
    else
        return false;
    ADD(" With pip install 'backsweep[datasets]', this line of Python %s:",
        is_only_converted(given, use) ? "writes its steps to a file that this command reads"
                                      : "does the job");
    add_call(path, given, use, report);
    return true;
}
