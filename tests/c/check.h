/* Assertions that hold in release builds, and the start of every test program. */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include <stdbool.h>
#include <stddef.h>

enum { EXIT_SKIPPED = 77 };

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Ends the program with a printf-style message unless the condition holds. */
#define CHECK(condition, ...) ((condition) ? (void)0 : fail(__FILE__, __LINE__, __VA_ARGS__))

_Noreturn void fail(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Zeroed memory, never NULL. */
void *allocate(size_t count, size_t size);

/* Prints the instruction set and the seed. Exits with ctest's code for "skipped" if the machine
 * lacks the set that BACKSWEEP_ISA names. */
void start_test(void);

/* Whether to run the next large problem: always, or with BACKSWEEP_TEST_THIRD=0, 1 or 2 every third
 * time, starting there. */
bool is_our_turn(void);

#endif
