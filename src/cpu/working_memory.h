/* Memory that lasts for one call. A large block has pages of its own: NumPy asks for huge pages in
 * parts of the heap, where touching it could make 2 MB resident at each end. */
#ifndef BSW_CPU_WORKING_MEMORY_H
#define BSW_CPU_WORKING_MEMORY_H

#include "core/os/machine.h"

#include <stdlib.h>

enum { LARGEST_ON_HEAP = 100 << 10 };

/* NULL if there is none. */
static inline void *take_memory(size_t bytes) {
    return bytes > LARGEST_ON_HEAP ? bsw_map_pages(bytes) : malloc(bytes);
}

static inline void return_memory(void *memory, size_t bytes) {
    if (memory) bytes > LARGEST_ON_HEAP ? bsw_unmap_pages(memory, bytes) : free(memory);
}

#endif
