/* For the files that make an instance of a sweep for each formula and storage type. */
#ifndef BSW_CPU_INSTANCES_H
#define BSW_CPU_INSTANCES_H

#include "cpu/tile.h"

/* Calls a loop's instance for constant discounts, with or without next_values. */
#define PLAIN(loop, kind, ...)                                                                     \
    (tile->data[SLOT_NEXT_VALUES] ? loop(plain_instance(kind, true), tile, __VA_ARGS__)            \
                                  : loop(plain_instance(kind, false), tile, __VA_ARGS__))

/* For BSW_FORMULAS. The includer's LOOPS(prefix, kind) defines prefix_kernel. */
#define INSTANCES(name, traits)                                                                    \
    LOOPS(name##_64, ((instance){.formula = FORMULA_##name, .type = BSW_FLOAT64}))                 \
    LOOPS(name##_32, ((instance){.formula = FORMULA_##name, .type = BSW_FLOAT32}))
#define TABLE_ROW(name, traits) {name##_64_kernel, name##_32_kernel},

#endif
