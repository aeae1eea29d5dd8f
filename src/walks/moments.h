/* Means and spreads without cancellation, and the standardised scores built on them. The includer
 * defines `real` and its operations, as for step.h.
 *
 * Everything is measured from an origin among the entries, so that a large mean costs no digits and
 * equal entries give exactly 0. */
#ifndef BSW_WALKS_MOMENTS_H
#define BSW_WALKS_MOMENTS_H

#include "core/reductions.h"

#include <float.h>
#include <math.h>

/* Of x - origin. If the origin is an outlier, the spread loses up to log2(count) bits. */
typedef struct {
    double count, origin, sum, squares;
} sums;

/* The mean is origin + offset, and `squares` is measured from it. All zero for no entries. */
typedef struct {
    double count, origin, offset, squares;
} moments;

BSW_INLINE void add_distance(real distance, real *sum, real *squares) {
    *sum = *sum + distance;
    *squares = mul_add(distance, distance, *squares);
}

BSW_INLINE void add_from_origin(sums *total, double x) {
    const double distance = x - total->origin;
    total->count += 1;
    total->sum += distance;
    total->squares += distance * distance;
}

BSW_INLINE void add_entry(sums *total, double x) {
    if (total->count == 0) total->origin = x;
    add_from_origin(total, x);
}

BSW_INLINE moments moments_of(sums total) {
    const double offset = total.count > 0 ? total.sum / total.count : 0;
    const double squares = total.squares - offset * total.sum;
    const moments result = {total.count, total.origin, offset, squares < 0 ? 0 : squares};
    return result;
}

BSW_INLINE double mean_of(moments of) { return of.origin + of.offset; }

enum { MOST_LOSS = 1024 };

/* Whether it lies so far out that the spread has lost over 10 bits, and is to be summed again from
 * the mean. */
BSW_INLINE bool is_origin_poor(sums total) {
    return total.count > MOST_LOSS && total.squares > MOST_LOSS * moments_of(total).squares;
}

/* Chan, Golub and LeVeque (1979). The origin moves to the mean, and the offset keeps what that
 * rounds away. */
BSW_INLINE moments join_moments(moments a, moments b) {
    if (a.count == 0) return b;
    if (b.count == 0) return a;
    const double count = a.count + b.count;
    const double gap = (b.origin - a.origin) + (b.offset - a.offset);
    const double shift = gap * (b.count / count);
    const double offset = a.offset + shift;
    const double origin = a.origin + offset;
    const moments joined = {count, origin, offset - (origin - a.origin),
                            a.squares + b.squares + gap * shift * a.count};
    return joined;
}

/* Infinite, or NaN for equal entries, if there are no more than `ddof`. */
BSW_INLINE double standard_deviation(moments of, double ddof) {
    return sqrt(of.squares / (of.count > ddof ? of.count - ddof : 0));
}

typedef struct {
    double origin, offset, factor;
} standard;

/* The distance from the others' mean is count / (count - 1) times that from the mean of all.
 * `batch_std` is used only by BSW_SCALE_BATCH. */
BSW_INLINE standard standard_of(moments group, bsw_scaling how, double batch_std) {
    double factor = 1;
    if (how.baseline == BSW_BASELINE_LEAVE_ONE_OUT && group.count > 1)
        factor = group.count / (group.count - 1);
    if (how.scale != BSW_SCALE_NONE) {
        const double divisor =
            how.eps +
            (how.scale == BSW_SCALE_STD ? standard_deviation(group, how.ddof) : batch_std);
        /* One comparison at a time, or GCC 12 would not vectorise a loop over groups. */
        const double spread = divisor >= DBL_MIN ? divisor : group.squares;
        factor = spread == 0 ? 0 : factor / divisor;
    }
    if (group.count == 1) factor = 0;
    const standard result = {group.origin, group.offset, factor};
    return result;
}

/* (x - mean) / (std + eps) */
BSW_INLINE real scaled_distance(real x, real origin, real offset, real factor) {
    return ((x - origin) - offset) * factor;
}

BSW_INLINE real standardized(real x, standard by) {
    if (by.factor == 0) return splat(0); /* even for a lone NaN */
    return scaled_distance(x, splat(by.origin), splat(by.offset), splat(by.factor));
}

#endif
