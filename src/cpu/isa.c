#include "cpu/isa.h"

#include <backsweep/backsweep.h>
#include <ctype.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

#define NAME(isa, unused) #isa,
static const char *const names[] = {BSW_ISAS(NAME, 0)};

#if defined(BSW_HAS_sse2)
#include <cpuid.h>

static bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

/* Not __builtin_cpu_supports, which always says no where the compiler's runtime is Zig's. */
static int best_supported(void) {
    enum { SSE2 = 1, AVX2, AVX512 };
    enum { YMM_STATE = 0x06, ZMM_STATE = 0xE6 }; /* the registers that the system saves, in XCR0 */
    unsigned eax, ebx, ecx, edx, saved;
    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || !has_all(ecx, bit_OSXSAVE | bit_AVX | bit_FMA) ||
        !__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx)) {
        return SSE2;
    }
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(edx) : "c"(0));
    if (!has_all(saved, YMM_STATE) || !has_all(ebx, bit_AVX2)) return SSE2;
    const unsigned avx512 = bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL;
    return has_all(saved, ZMM_STATE) && has_all(ebx, avx512) ? AVX512 : AVX2;
}
#else
static int best_supported(void) { return sizeof names / sizeof *names - 1; }
#endif

static bool spells(const char *text, const char *lower_case) {
    for (; tolower((unsigned char)*text) == *lower_case; text++, lower_case++) {
        if (!*text) return true;
    }
    return false;
}

static int pick(void) {
    const int best = best_supported();
    const char *cap = getenv("BACKSWEEP_ISA");
    for (int index = 0; cap && index < best; index++) {
        if (spells(cap, names[index])) return index;
    }
    return best;
}

int bsw_isa_index(void) {
    static _Atomic int picked = -1;
    int index = atomic_load_explicit(&picked, memory_order_relaxed);
    if (index < 0) {
        index = pick();
        atomic_store_explicit(&picked, index, memory_order_relaxed);
    }
    return index;
}

const char *bsw_isa(void) { return names[bsw_isa_index()]; }
