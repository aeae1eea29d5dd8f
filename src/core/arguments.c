#include "core/arguments.h"

/* In bsw_args, `size` was taken. */
#define NAME_OF(member) (ARG_##member == ARG_ring_size ? "size" : #member)

const bsw_argument bsw_arguments[ARG_COUNT] = {
#define X(name, form, range, slot) {NAME_OF(name), offsetof(bsw_args, name), form, range, slot},
    BSW_ARGUMENTS(X)
#undef X
};

_Static_assert(offsetof(bsw_args, rewards) + ARG_COUNT * sizeof(bsw_array) == sizeof(bsw_args),
               "every member of bsw_args has a row in BSW_ARGUMENTS");
