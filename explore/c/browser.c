/* What a browser has in place of an operating system: memory, a clock, one thread and no files. */
#include "page.h"

#include "core/os/console.h"
#include "core/os/files.h"
#include "core/os/machine.h"

#include <errno.h>
#include <stdlib.h>

void *EXPORT(allocate)(size_t size) { return malloc(size ? size : 1); }
void EXPORT(release)(void *memory) { free(memory); }

double bsw_seconds_now(void) { return milliseconds() / 1000; }
int64_t bsw_usable_cpus(void) { return 1; }
void bsw_yield_cpu(void) {}
void *bsw_map_pages(size_t size) { return calloc(size, 1); }
void bsw_unmap_pages(void *memory, size_t size) { (void)size, free(memory); }
void bsw_prefer_huge_pages(void *memory, size_t size) { (void)memory, (void)size; }
void bsw_write_urgently(const char *text, size_t size) { (void)text, (void)size; }

bool bsw_run_beside(void (*run)(void *), void *theirs, void *mine) {
    (void)run, (void)theirs, (void)mine;
    return false;
}

/* The reader needs these only for texts above the page's limit. */
const char bsw_temporary_variable[] = "TMPDIR";
FILE *bsw_open_temporary(void) { return errno = ENOTSUP, NULL; }
void *bsw_map_file(FILE *file, size_t size) { return (void)file, (void)size, NULL; }
void bsw_unmap(void *pages, size_t size) { (void)pages, (void)size; }
void bsw_drop_pages(void *pages, size_t size) { (void)pages, (void)size; }
