#include "check.h"

#include "random.h"

#include <backsweep/backsweep.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef _WIN32
#include <windows.h>
#endif

_Noreturn void fail(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s:%d: ", file, line);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    _Exit(EXIT_FAILURE);
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    CHECK(memory, "out of memory");
    return memory;
}

/* Asked of the CPU, so that a library which overlooks a set fails instead of skipping. */
static bool machine_lacks(const char *isa) {
#if defined(_WIN32)
    if (strcmp(isa, "avx2") == 0) return !IsProcessorFeaturePresent(PF_AVX2_INSTRUCTIONS_AVAILABLE);
    if (strcmp(isa, "avx512") == 0)
        return !IsProcessorFeaturePresent(PF_AVX512F_INSTRUCTIONS_AVAILABLE);
#elif defined(__x86_64__)
    if (strcmp(isa, "avx2") == 0)
        return !(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"));
    if (strcmp(isa, "avx512") == 0)
        return !(__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                 __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"));
#endif
    (void)isa;
    return false;
}

void start_test(void) {
    const char *wanted = getenv("BACKSWEEP_ISA");
    if (wanted && strcmp(wanted, bsw_isa()) != 0) {
        CHECK(machine_lacks(wanted), "asked for %s, but the library uses %s", wanted, bsw_isa());
        printf("skipped: this machine lacks %s\n", wanted);
        exit(EXIT_SKIPPED);
    }
    const char *text = getenv("BACKSWEEP_TEST_SEED");
    uint64_t seed = text ? strtoull(text, NULL, 10) : 1;
    random_seed(seed);
    printf("%s, BACKSWEEP_TEST_SEED=%" PRIu64 "\n", bsw_isa(), seed);
    fflush(stdout);
}

bool is_our_turn(void) {
    static long asked;
    const char *third = getenv("BACKSWEEP_TEST_THIRD");
    return !third || asked++ % 3 == strtol(third, NULL, 10);
}
