#include "formats.h"

static const struct {
    const char *start;
    bsw_file_format format;
} signatures[] = {
    {"PAR1", {BSW_DATASET, "parquet", "a Parquet file"}},
    {"ARROW1", {BSW_DATASET, "arrow", "an Arrow file"}},
    {"\xFF\xFF\xFF\xFF", {BSW_DATASET, "arrow", "an Arrow stream"}},
    {"\x1F\x8B", {BSW_COMPRESSED, "gzip", "compressed with gzip"}},
    {"\x28\xB5\x2F\xFD", {BSW_COMPRESSED, "zstd", "compressed with zstd"}},
    {"\xFD\x37zXZ", {BSW_COMPRESSED, "xz", "compressed with xz"}},
    {"\x04\x22\x4D\x18", {BSW_COMPRESSED, "lz4", "compressed with lz4"}},
    {"\x93NUMPY", {BSW_UNREAD, "npy", "a NumPy file of one array"}},
    {"SQLite format 3", {BSW_UNREAD, "sqlite", "an SQLite database"}},
    {"PK\x03\x04", {BSW_UNREAD, "zip", "a zip archive, such as .xlsx"}},
    {"\xD0\xCF\x11\xE0", {BSW_UNREAD, "xls", "an Excel workbook"}},
};

static bool has_at(bsw_span head, size_t place, const char *bytes) {
    return head.size >= place && bsw_starts_with(bsw_after(head, place), bytes);
}

/* A zip archive whose first member is an array. */
static bool is_npz(bsw_span head) {
    enum { NAME_SIZE = 26, NAME = 30 };
    if (!has_at(head, 0, "PK\x03\x04") || head.size < NAME) return false;
    return has_at(head, NAME + (unsigned char)head.data[NAME_SIZE] - strlen(".npy"), ".npy");
}

/* An object, or a list of them, in UTF-8 or UTF-16. Comments and fences before it are no JSON, but
 * its reader is the one to say so. */
static bool is_json(bsw_span head) {
    char last = 0;
    bool in_comment = false;
    for (size_t i = 0; i < head.size && i < BSW_HEAD_BYTES; i++) {
        char c = head.data[i];
        in_comment = in_comment ? c != '\n' : !last && (c == '#' || c == '/' || c == '`');
        bool is_mark = i < 3 && (unsigned char)c > 0x7F;
        if (in_comment || is_mark || c == '\0' || bsw_is_blank(c) || bsw_is_newline(c)) continue;
        if (last == '{') return c == '"' || c == '}';
        if (c != '{' && (c != '[' || last)) break;
        last = c;
    }
    return false;
}

const bsw_file_format *bsw_format_of(bsw_span head) {
    static const bsw_file_format npz = {BSW_DATASET, "npz", "a NumPy archive"},
                                 hdf5 = {BSW_DATASET, "hdf5", "an HDF5 file"},
                                 json = {BSW_DATASET, "json", "JSON"},
                                 bzip2 = {BSW_COMPRESSED, "bzip2", "compressed with bzip2"};
    if (is_npz(head)) return &npz;
    if (has_at(head, 0, "BZh") && (has_at(head, 4, "1AY&SY") || has_at(head, 4, "\x17rE8P")))
        return &bzip2;
    for (size_t i = 0; i < sizeof signatures / sizeof *signatures; i++)
        if (has_at(head, 0, signatures[i].start)) return &signatures[i].format;
    /* An HDF5 file may open with a block of its user's. */
    for (size_t place = 0; place < BSW_HEAD_BYTES; place = place ? 2 * place : 512)
        if (has_at(head, place, "\x89HDF")) return &hdf5;
    return is_json(head) ? &json : NULL;
}

bool bsw_finish_delimited(bsw_text *text, bsw_report *report) {
    const bsw_file_format *format = bsw_format_of(text->content);
    if (!format) return bsw_text_finish(text, report);
    if (format->kind == BSW_COMPRESSED)
        return BSW_FAIL_AS(report, "other_format",
                           "this is %s; if it is delimited text, pipe it in, as in: %s -dc FILE | "
                           "backsweep ... -",
                           format->name, format->key);
    return BSW_FAIL_AS(report, format->kind == BSW_DATASET ? "other_format" : NULL,
                       "this is not delimited text but %s; save it as CSV", format->name);
}

const bsw_suffix bsw_suffixes[] = {
    {".parquet", "parquet"}, {".pq", "parquet"},  {".hdf5", "hdf5"},
    {".h5", "hdf5"},         {".arrow", "arrow"}, {".feather", "arrow"},
    {".jsonl", "json"},      {".ndjson", "json"}, {".json", "json"},
    {".npz", "npz"},         {".xlsx", "zip"},    {".gz", "gzip"},
    {".zst", "zstd"},        {".bz2", "bzip2"},   {".xz", "xz"},
    {".lz4", "lz4"},         {NULL, NULL}};

void bsw_warn_of_name(const char *path, bsw_report *report) {
    const char *suffix = strrchr(path, '.');
    for (const bsw_suffix *other = bsw_suffixes; suffix && other->text; other++)
        if (bsw_same_in_any_case(bsw_span_of(suffix), bsw_span_of(other->text)))
            BSW_WARN(report, "output_name", 0,
                     "the output is plain delimited text, although its name ends in %s", suffix);
}
