/* Aligning a block from malloc by hand. Windows has no aligned_alloc, and glibc's fragments the
 * heap when it is called over and over. */
#ifndef BSW_CPU_ALIGNED_H
#define BSW_CPU_ALIGNED_H

#include <stdint.h>

enum { BSW_CACHE_LINE = 64 };

/* The block needs BSW_CACHE_LINE bytes to spare. */
static inline void *first_cache_line(void *block) {
    return (char *)block + -(uintptr_t)block % BSW_CACHE_LINE;
}

#endif
