/* One call of an estimator, and the checks that need only its sizes and numbers. */
#ifndef BSW_CORE_CALL_H
#define BSW_CORE_CALL_H

#include "core/arguments.h"
#include "core/array.h"

#include <float.h>

enum { BSW_MAX_OUTPUTS = 5 };

typedef struct {
    const char *name;
    bsw_argument_set needs;
    bsw_argument_set takes; /* besides those */
    bsw_argument_set lead;  /* the one that sets the shape, if not the first that it needs */
    bsw_argument_set per_sequence, own; /* have these forms here, whatever their usual ones */
    bool axis_is_optional;              /* even for several axes */
    int output_count;
    struct {
        const char *name;
        bsw_type type; /* BSW_ABSENT for the result's type */
    } output[BSW_MAX_OUTPUTS];
} bsw_signature;

static inline int lead_of(const bsw_signature *signature) {
    return __builtin_ctzll(signature->lead ? signature->lead : signature->needs);
}

static inline bsw_form form_in(const bsw_signature *signature, int id) {
    return has_argument(signature->per_sequence, id) ? FORM_PER_SEQUENCE
           : has_argument(signature->own, id)        ? FORM_OWN
                                                     : bsw_arguments[id].form;
}

typedef struct {
    const bsw_signature *signature;
    const bsw_args *args; /* whole, whichever release the caller was built against */
    bsw_context context;
    int given[ARG_COUNT]; /* in the order of the table */
    int given_count;
    const bsw_array *lead; /* the data that sets the shape */
    const char *lead_name;
    int axis;         /* of time; for an estimator without one, the last */
    bsw_args widened; /* holds an older caller's args */
} bsw_call;

bsw_status bsw_open_call(bsw_call *call, const bsw_signature *signature, const bsw_args *args,
                         const bsw_context *context);

/* Each of the signature's outputs has the shape of `like`, its type, and memory of its own. */
bsw_status bsw_check_outputs(const bsw_call *call, const bsw_array *const *outputs,
                             const bsw_array *like);

/* The same, but each has the shape and, unless that is BSW_ABSENT, the type of its own form. */
bsw_status bsw_check_each_output(const bsw_call *call, const bsw_array *const *outputs,
                                 const bsw_array *forms);

/* For arguments of FORM_OWN. */
bsw_status bsw_check_per_sequence(const bsw_call *call, const bsw_array *array, const char *name);

static inline double number_or(const bsw_array *option, double otherwise) {
    return option->type ? option->number : otherwise;
}

/* Saturates, so that the largest int64 can mean "no limit". */
static inline int64_t whole_or(const bsw_array *option, int64_t otherwise) {
    return !option->type             ? otherwise
           : option->number < 0x1p62 ? (int64_t)option->number
                                     : (int64_t)1 << 62;
}

BSW_INLINE bool is_whole_from(double number, double least) {
    return number >= least &&
           (number >= 0x1p53 ? number <= DBL_MAX : (double)(int64_t)number == number);
}

BSW_INLINE bool in_range(bsw_range range, double number) {
    switch (range) {
    case RANGE_UNIT: return (number >= 0) & (number <= 1);
    case RANGE_FLAG: return (number == 0) | (number == 1);
    case RANGE_WHOLE: return is_whole_from(number, -0x1p63);
    case RANGE_NOT_NEGATIVE: return number >= 0;
    case RANGE_INDEX: return is_whole_from(number, 0);
    case RANGE_COUNT: return is_whole_from(number, 1);
    default: return true;
    }
}

/* Whether only its elements can tell if the argument is in range. */
static inline bool needs_reading(const bsw_call *call, int id) {
    const int type = argument_in(call->args, id)->type;
    return bsw_arguments[id].range != RANGE_ANY && type != BSW_SCALAR && type != BSW_BOOL;
}

/* `place` is the index of the number in its array, or "". */
bsw_status bsw_out_of_range(const bsw_call *call, int id, const char *place, double number);

#endif
