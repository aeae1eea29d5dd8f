#include "text.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_ON_HEAP = 4 << 20, PIECE = 1 << 16 };

const char *bsw_utf16_name(bsw_encoding encoding) {
    if (encoding == BSW_UTF16LE) return "UTF-16LE";
    return encoding == BSW_UTF16BE ? "UTF-16BE" : NULL;
}

static bool map(bsw_text *text, int file, size_t size) {
    void *pages = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (pages == MAP_FAILED) return false;
    *text = (bsw_text){.storage = pages, .size = size, .mapped = true};
    return true;
}

static bool spool_failed(bsw_report *report) {
    return BSW_FAIL(report, "cannot keep a temporary copy (%s); set TMPDIR to a folder with room",
                    strerror(errno));
}

FILE *bsw_temporary_file(bsw_report *report) {
    const char *folder = getenv("TMPDIR");
    char path[4096] = "";
    bsw_append(path, sizeof path, "%s/backsweep-XXXXXX", folder && *folder ? folder : "/tmp");
    int file = mkstemp(path);
    FILE *stream = file < 0 ? NULL : fdopen(file, "w+");
    if (!stream) spool_failed(report);
    if (file >= 0) unlink(path);
    if (file >= 0 && !stream) close(file);
    return stream;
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
    FILE *spool = text->spool;
    if (spool) {
        if (fflush(spool) != 0 || !map(text, fileno(spool), text->size))
            return spool_failed(report);
        (void)fclose(spool);
    }
    text->content = (bsw_span){text->storage ? text->storage : "", text->size};
    return true;
}

static bool decode_utf16(bsw_text *text, bsw_encoding encoding, bsw_report *report) {
    iconv_t converter = iconv_open("UTF-8", bsw_utf16_name(encoding));
    if ((intptr_t)converter == -1)
        return BSW_FAIL(report, "this system cannot convert UTF-16; save the file as UTF-8");
    bsw_text decoded = {0};
    char *from = text->storage + 2;
    size_t left = text->size - 2;
    bool ok = true;
    while (ok && left > 0) {
        char piece[PIECE], *to = piece;
        size_t room = sizeof piece;
        if (iconv(converter, &from, &left, &to, &room) == (size_t)-1 && errno != E2BIG)
            ok = BSW_FAIL(report, "broken UTF-16 at byte %zu", text->size - left);
        ok = ok && bsw_text_add(&decoded, bsw_between(piece, to), report);
    }
    iconv_close(converter);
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

static bool copy_stream(bsw_text *text, int file, bsw_report *report) {
    size_t unbroken = 0;
    for (;;) {
        char buffer[PIECE];
        ssize_t size = read(file, buffer, sizeof buffer);
        if (size == 0) return true;
        if (size < 0 && errno == EINTR) continue;
        if (size < 0) return BSW_FAIL(report, "cannot read it: %s", strerror(errno));
        bsw_span piece = {buffer, (size_t)size};
        /* An endless line must not fill the disk first. UTF-16 takes two bytes for one. */
        unbroken =
            bsw_contains(piece, '\n') || bsw_contains(piece, '\r') ? 0 : unbroken + piece.size;
        if (unbroken > 2 * (size_t)BSW_MAX_LINE)
            return BSW_FAIL(report, "a line is longer than the limit of %d MiB",
                            BSW_MAX_LINE >> 20);
        if (!bsw_text_add(text, piece, report)) return false;
    }
}

bool bsw_text_read_open(bsw_text *text, int file, bsw_report *report) {
    *text = (bsw_text){0};
    struct stat status;
    bool mapped = fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
                  status.st_size > MOST_ON_HEAP && lseek(file, 0, SEEK_CUR) == 0 &&
                  map(text, file, (size_t)status.st_size);
    return (mapped || copy_stream(text, file, report)) && stop_adding(text, report);
}

bool bsw_text_read(bsw_text *text, const char *path, bsw_report *report) {
    *text = (bsw_text){0};
    bool standard = strcmp(path, "-") == 0;
    int file = standard ? STDIN_FILENO : open(path, O_RDONLY);
    if (file < 0) return BSW_FAIL(report, "cannot open it: %s", strerror(errno));
    bool ok = bsw_text_read_open(text, file, report);
    if (!standard) close(file);
    return ok;
}

void bsw_text_release(const bsw_text *text) {
    if (text->mapped) madvise(text->storage, text->size, MADV_DONTNEED);
}

void bsw_text_free(bsw_text *text) {
    if (text->spool) (void)fclose(text->spool);
    if (text->mapped)
        munmap(text->storage, text->size);
    else
        free(text->storage);
    *text = (bsw_text){0};
}
