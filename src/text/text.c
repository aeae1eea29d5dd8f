#include "text.h"

#include "utf16.h"

#include "core/os/files.h"

#include <errno.h>
#include <stdlib.h>

enum { MOST_ON_HEAP = 4 << 20, PIECE = 1 << 16 };

static bool map(bsw_text *text, FILE *file, size_t size) {
    void *pages = bsw_map_file(file, size);
    if (!pages) return false;
    *text = (bsw_text){.storage = pages, .size = size, .mapped = true, .spool = text->spool};
    return true;
}

static bool spool_failed(bsw_report *report) {
    return BSW_FAIL(report, "cannot keep a temporary copy (%s); set %s to a folder with room",
                    strerror(errno), bsw_temporary_variable);
}

FILE *bsw_temporary_file(bsw_report *report) {
    FILE *file = bsw_open_temporary();
    if (!file) spool_failed(report);
    return file;
}

static bool start_spool(bsw_text *text, bsw_report *report) {
    text->spool = bsw_temporary_file(report);
    if (!text->spool) return false;
    if (text->size && fwrite(text->storage, text->size, 1, text->spool) != 1)
        return spool_failed(report);
    free(text->storage);
    text->storage = NULL;
    return true;
}

bool bsw_text_add(bsw_text *text, bsw_span piece, bsw_report *report) {
    size_t size = text->size + piece.size;
    if (piece.size == 0) return true;
    if (!text->spool && size > MOST_ON_HEAP && !start_spool(text, report)) return false;
    if (text->spool) {
        if (fwrite(piece.data, piece.size, 1, text->spool) != 1) return spool_failed(report);
    } else {
        if (!text->storage || size > text->capacity) {
            size_t capacity = size + text->capacity;
            char *larger = realloc(text->storage, capacity);
            if (!larger) return BSW_OUT_OF_MEMORY(report);
            text->storage = larger;
            text->capacity = capacity;
        }
        memcpy(text->storage + text->size, piece.data, piece.size);
    }
    text->size = size;
    return true;
}

static bool stop_adding(bsw_text *text, bsw_report *report) {
    if (text->spool && !text->mapped &&
        (fflush(text->spool) != 0 || !map(text, text->spool, text->size)))
        return spool_failed(report);
    text->content = (bsw_span){text->storage ? text->storage : "", text->size};
    return true;
}

static bool decode_utf16(bsw_text *text, bsw_encoding encoding, bsw_report *report) {
    bsw_text decoded = {0};
    bool ok = true;
    for (size_t at = 2; ok && at < text->size;) {
        char piece[2 * PIECE], *to = piece;
        bsw_span from = {text->storage + at, text->size - at < PIECE ? text->size - at : PIECE};
        const bool valid = bsw_from_utf16(&from, encoding == BSW_UTF16BE, &to) && to > piece;
        at = (size_t)(from.data - text->storage);
        ok = valid ? bsw_text_add(&decoded, bsw_between(piece, to), report)
                   : BSW_FAIL(report, "broken UTF-16 at byte %zu", at);
    }
    ok = ok && stop_adding(&decoded, report);
    bsw_text_free(text);
    *text = decoded;
    text->encoding = encoding;
    return ok;
}

bool bsw_text_finish(bsw_text *text, bsw_report *report) {
    if (!stop_adding(text, report)) return false;
    if (bsw_starts_with(text->content, "\xEF\xBB\xBF")) {
        text->encoding = BSW_UTF8_BOM;
        text->content = bsw_after(text->content, 3);
    } else if (bsw_starts_with(text->content, "\xFF\xFE")) {
        if (!decode_utf16(text, BSW_UTF16LE, report)) return false;
    } else if (bsw_starts_with(text->content, "\xFE\xFF")) {
        if (!decode_utf16(text, BSW_UTF16BE, report)) return false;
    }
    bsw_span start = {text->content.data, text->content.size < PIECE ? text->content.size : PIECE};
    if (bsw_contains(start, '\0'))
        return BSW_FAIL(report, "this holds NUL bytes, so it is binary, or UTF-16 without a "
                                "byte-order mark; save it as UTF-8 CSV");
    return true;
}

static bool copy_stream(bsw_text *text, FILE *file, bsw_report *report) {
    size_t unbroken = 0;
    while (!feof(file)) {
        char buffer[PIECE];
        const bsw_span piece = {buffer, fread(buffer, 1, sizeof buffer, file)};
        if (ferror(file)) {
            if (errno != EINTR) return BSW_FAIL(report, "cannot read it: %s", strerror(errno));
            clearerr(file);
        }
        /* An endless line must not fill the disk first. UTF-16 takes two bytes for one. */
        unbroken =
            bsw_contains(piece, '\n') || bsw_contains(piece, '\r') ? 0 : unbroken + piece.size;
        if (unbroken > 2 * (size_t)BSW_MAX_LINE)
            return BSW_FAIL(report, "a line is longer than the limit of %d MiB",
                            BSW_MAX_LINE >> 20);
        if (!bsw_text_add(text, piece, report)) return false;
    }
    return true;
}

bool bsw_text_read_open(bsw_text *text, FILE *file, bsw_report *report) {
    *text = (bsw_text){0};
    const size_t size = bsw_mappable_size(file);
    const bool mapped = size > MOST_ON_HEAP && map(text, file, size);
    return (mapped || copy_stream(text, file, report)) && stop_adding(text, report);
}

bool bsw_text_read(bsw_text *text, const char *path, bsw_report *report) {
    *text = (bsw_text){0};
    bool standard = strcmp(path, "-") == 0;
    FILE *file = standard ? stdin : bsw_open_to_read(path);
    if (!file) return BSW_FAIL(report, "cannot open it: %s", strerror(errno));
    bool ok = bsw_text_read_open(text, file, report);
    if (!standard) (void)fclose(file);
    return ok;
}

void bsw_text_release(const bsw_text *text) {
    if (text->mapped) bsw_drop_pages(text->storage, text->size);
}

void bsw_text_free(bsw_text *text) {
    if (text->mapped)
        bsw_unmap(text->storage, text->size);
    else
        free(text->storage);
    if (text->spool) (void)fclose(text->spool);
    *text = (bsw_text){0};
}
