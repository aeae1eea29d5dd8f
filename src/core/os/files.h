/* Files. Streams are binary, a failure sets errno, and on Windows paths are UTF-8. */
#ifndef BSW_CORE_OS_FILES_H
#define BSW_CORE_OS_FILES_H

#include <stdbool.h>
#include <stdio.h>

enum { BSW_PATH_SIZE = 4096 };

typedef enum { BSW_NO_FILE, BSW_ORDINARY_FILE, BSW_FOLDER, BSW_DEVICE_OR_PIPE } bsw_file_kind;

bsw_file_kind bsw_kind_of_file(const char *path);
bool bsw_names_standard_output(const char *path);

/* Whatever their spelling and links, and even if the file is not there yet. */
bool bsw_name_one_file(const char *path, const char *other);

FILE *bsw_open_to_read(const char *path);
FILE *bsw_open_to_write(const char *path);

/* For reading and writing. It goes when it is closed, however the process ends. */
FILE *bsw_open_temporary(void);

/* The environment variable that names the folder for those. */
extern const char bsw_temporary_variable[];

/* The size of a user's file that is open at its start, or 0 if it must be copied, not mapped. */
size_t bsw_mappable_size(FILE *file);

/* Read-only pages, or NULL. A temporary file must stay open until they are unmapped. */
void *bsw_map_file(FILE *file, size_t size);
void bsw_unmap(void *pages, size_t size);

/* Frees the memory behind them. They come back if they are read again. */
void bsw_drop_pages(void *pages, size_t size);

/* A new file that replaces its target only once it is whole. */
typedef struct {
    FILE *file;
    char path[BSW_PATH_SIZE + 32], target[BSW_PATH_SIZE];
} bsw_draft;

/* Follows links, and refuses a target that is read-only. On POSIX it keeps its mode and owner. */
bool bsw_open_draft(bsw_draft *draft, const char *target);

/* Saves, closes and renames it. After a failure it is closed, and still has to be removed. */
bool bsw_commit_draft(bsw_draft *draft);

/* Also one that is open, and from the handler of an interrupt. */
void bsw_remove_file(const char *path);

#endif
