#include "audit/formula/unmasked.h"

#include "audit/formula/places.h"

#include <stdlib.h>

BSW_INLINE void *kept(const audit_steps *s, const void *elements, int64_t size, bool *failed) {
    char *copy = elements ? bsw_allocate_steps(s->count * size) : NULL;
    *failed |= elements && !copy;
    for (int64_t t = 0, count = 0; copy && t < s->count; count += s->mask[t++])
        memcpy(copy + count * size, (const char *)elements + t * size, (size_t)size);
    return copy;
}

bool bsw_copy_unmasked(const audit_steps *from, audit_steps *to, uint8_t **gaps) {
    int64_t *offsets = calloc((size_t)from->sequences + 1, sizeof *offsets);
    double *bootstraps = calloc((size_t)from->sequences + 1, sizeof *bootstraps);
    *gaps = bsw_allocate_steps(from->count);
    bool failed = !offsets || !bootstraps || !*gaps;
    *to = *from;
    to->offsets = offsets;
    to->bootstraps = bootstraps;
    to->mask = NULL;
#define X(member, slot)                                                                            \
    if (to->member) to->member = kept(from, from->member, sizeof *to->member, &failed);
    AUDIT_NUMBERS(X)
    AUDIT_FLAGS(X)
#undef X
    if (failed) return false;
    to->count = 0;
    for (int64_t sequence = 0; sequence < from->sequences; sequence++) {
        const int64_t begin = from->offsets[sequence], end = from->offsets[sequence + 1];
        for (int64_t t = live_from(from, begin, end); t < end; t = live_from(from, t + 1, end)) {
            (*gaps)[to->count++] = (uint8_t)((t > begin && !from->mask[t - 1] ? GAP_BEFORE : 0) |
                                             (t + 1 < end && !from->mask[t + 1] ? GAP_AFTER : 0));
        }
        offsets[sequence + 1] = to->count;
        bootstraps[sequence] = from->bootstraps[sequence];
    }
    to->judged_end = to->count;
    return true;
}
