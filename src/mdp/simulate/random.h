/* SplitMix64 (Steele, Lea and Flood 2014). A stream is a counter, so each run can have its own, and
 * then no thread's draws depend on another's. */
#ifndef BSW_MDP_RANDOM_H
#define BSW_MDP_RANDOM_H

#include "core/inline.h"

BSW_INLINE uint64_t random_bits(uint64_t *stream) {
    uint64_t bits = *stream += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

/* Both numbers are scrambled, so that neighbouring seeds share no streams. */
BSW_INLINE uint64_t branch_stream(uint64_t parent, uint64_t index) {
    uint64_t branch = random_bits(&parent) + index;
    return random_bits(&branch);
}

#endif
