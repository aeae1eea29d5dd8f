#ifndef EMULATOR_REQUIRE_H
#define EMULATOR_REQUIRE_H

#include <sanitizer/common_interface_defs.h>
#include <stdio.h>
#include <stdlib.h>

/* Ends the program with a printf-style message and a backtrace, unless the condition holds. */
#define REQUIRE(condition, ...)                                                                    \
    ((condition) ? (void)0                                                                         \
                 : (fputs("emulator: ", stderr), fprintf(stderr, __VA_ARGS__),                     \
                    fputc('\n', stderr), __sanitizer_print_stack_trace(), _Exit(EXIT_FAILURE)))

#endif
