/* Moved atoms rise as the support does, so one merge of the two projects a state in linear time,
 * however the atoms are spaced. With gamma near 1, most gaps hold exactly one moved atom, and a
 * vector takes a run of those at once. */
#include "cpu/projection.h"

#include "cpu/flat_tiles.h"
#include "cpu/lanes.h"

#include "formulas/two_hot.h"

#include <math.h>

/* So much is cleared at once, and is still in L1 when it is written. */
enum { TILE_BYTES = 16384, TILE_STATES = 128 };

BSW_INLINE double clipped(const bsw_support *support, double x) {
    return clipped_to(x, support->atom[0], support->atom[support->last]);
}

/* The place of `x` among the atoms if they are evenly spaced, rounding aside. */
BSW_INLINE int64_t guess_place(const bsw_support *support, double x) {
    return (int64_t)clipped_to((x - support->atom[0]) * support->density, 0, (double)support->last);
}

/* The last atom that is at most `x`, which is inside the support. `found` is a guess. */
BSW_INLINE int64_t atom_below(const bsw_support *support, double x, int64_t found) {
    const double *atom = support->atom;
    if (!BSW_RARELY(x < atom[found] || atom[found + 1] <= x)) return found;
    found = 0;
    for (int64_t left = support->last + 1; left > 1; left -= left / 2)
        found += atom[found + left / 2] <= x ? left / 2 : 0;
    return found;
}

BSW_INLINE double share_above(const bsw_support *support, int64_t lower, double x) {
    return first_lane(
        upper_share(splat(x), splat(support->atom[lower]), splat(support->inverse_gap[lower])));
}

/* One state's atoms in an array. */
typedef struct {
    int type;
    void *data;
    int64_t stride;
} row;

/* `type` is that of rows that are contiguous, or else BSW_ABSENT. */
BSW_INLINE row row_of(const bsw_lines *lines, bsw_type type, int64_t state) {
    const int actual = type ? (int)type : lines->first.type;
    return (row){actual,
                 (char *)lines->first.data + flat_offset(&lines->first, state) * type_size(actual),
                 type ? 1 : lines->step_stride};
}

BSW_INLINE double get(row from, int64_t atom) {
    return read_element(from.type, from.data, atom * from.stride);
}

BSW_INLINE void put(row to, int64_t atom, double mass) {
    write_result(to.type, to.data, atom * to.stride, mass);
}

BSW_NOINLINE void fill(row to, int64_t atoms, double number) {
    for (int64_t atom = 0; atom < atoms; atom++)
        put(to, atom, number);
}

/* Here and below, `out` starts as zeros. `x` is inside the support. */
BSW_INLINE void write_two_hot(const bsw_support *support, double x, int64_t guess, row out) {
    const int64_t lower = atom_below(support, x, guess);
    const double share = share_above(support, lower, x);
    put(out, smaller(lower + 1, support->last), share);
    put(out, lower, 1 - share);
}

/* The atoms before `from` have been shared out, and those before `lower` have their results. */
typedef struct {
    const bsw_support *support;
    real reward, gamma;
    row probs, out;
    int64_t from, lower;
    double mass; /* that atom `lower` has so far */
    real total;  /* of the results, in any lanes: only whether it is finite matters */
} merge;

/* NaN past the last atom, which ends every loop. */
BSW_INLINE double next_moved(const merge *at) {
    return first_lane(moved_atom(at->reward, at->gamma, splat(at->support->atom[at->from])));
}

/* Takes the gap above `lower`, whatever it holds. */
BSW_INLINE void take_gap(merge *at) {
    double upper_mass = 0;
    for (double x; (x = next_moved(at)) < at->support->atom[at->lower + 1]; at->from++) {
        const double probability = get(at->probs, at->from);
        const double part = probability * share_above(at->support, at->lower, x);
        at->mass += probability - part;
        upper_mass += part;
    }
    put(at->out, at->lower++, at->mass);
    at->total = at->total + splat(at->mass);
    at->mass = upper_mass;
}

/* A bit for each of the next gaps that holds the next moved atom in its turn, and no other. */
BSW_INLINE lanes find_single_gaps(const merge *at) {
    const double *from = at->support->atom + at->from;
    const real upper = load_float64(at->support->atom + at->lower + 1, LANES);
    return less(moved_atom(at->reward, at->gamma, load_float64(from, LANES)), upper) &
           ~less(moved_atom(at->reward, at->gamma, load_float64(from + 1, LANES)), upper);
}

BSW_INLINE void take_single_gaps(merge *at, int count) {
    const bsw_support *support = at->support;
    const real x = moved_atom(at->reward, at->gamma, load_float64(support->atom + at->from, LANES));
    const real share = upper_share(x, load_float64(support->atom + at->lower, LANES),
                                   load_float64(support->inverse_gap + at->lower, LANES));
    const real probability = load((bsw_type)at->probs.type, at->probs.data, at->from, count);
    const real part = choose(first_lanes(count), probability * share, splat(0));
    const real rest = probability - part;
    double parts[LANES];
    store_float64(parts, part, LANES);
    put(at->out, at->lower, at->mass + first_lane(rest));
    store((bsw_type)at->out.type, at->out.data, at->lower + 1, part + shift_down(rest, splat(0), 1),
          count);
    at->total = at->total + (probability + splat(at->mass));
    at->mass = parts[count - 1];
    at->from += count;
    at->lower += count;
}

/* False if some probability is not finite. */
BSW_INLINE bool write_target(merge *at, bool in_vectors) {
    const bsw_support *support = at->support;
    const int64_t last = support->last;
    for (; next_moved(at) <= support->atom[0]; at->from++)
        at->mass += get(at->probs, at->from);
    if (at->from == 0) {
        const double lowest = clipped(support, next_moved(at));
        at->lower = atom_below(support, lowest, guess_place(support, lowest));
    }
    while (at->lower < last && at->from <= last) {
        const lanes single = in_vectors ? find_single_gaps(at) : 0;
        if (single == ALL_LANES) {
            take_single_gaps(at, LANES);
        } else if (single & 1) {
            take_single_gaps(at, lowest_bit(~single));
        } else {
            take_gap(at);
        }
    }
    for (; at->from <= last; at->from++)
        at->mass += get(at->probs, at->from);
    put(at->out, at->lower, at->mass);
    return isfinite(sum_of_lanes(at->total) + at->mass);
}

static bool has_packed_out(const bsw_projection_job *job) {
    const bsw_lines *out = &job->out;
    return out->step_stride == 1 && out->first.ndim == 1 && out->first.axis[0].stride == job->atoms;
}

static void clear_states(const bsw_projection_job *job, int64_t first, int64_t end) {
    const bsw_lines *out = &job->out;
    if (has_packed_out(job)) {
        memset(row_of(out, BSW_ABSENT, first).data, 0,
               (size_t)((end - first) * job->atoms * type_size(out->first.type)));
        return;
    }
    for (int64_t state = first; state < end; state++)
        fill(row_of(out, BSW_ABSENT, state), job->atoms, 0);
}

BSW_INLINE void write_states(const bsw_projection_job *job, bsw_support support, bsw_type type,
                             int64_t first, int64_t end) {
    for (int64_t state = first; state < end; state++) {
        const double reward = read_flat(&job->rewards, state);
        const row out = row_of(&job->out, type, state);
        bool is_known = !isnan(reward);
        if (ends_at(job, state)) {
            write_two_hot(&support, clipped(&support, reward), guess_place(&support, reward), out);
        } else {
            merge at = {.support = &support,
                        .reward = splat(reward),
                        .gamma = splat(read_flat(&job->gamma, state)),
                        .probs = row_of(&job->next_probs, type, state),
                        .out = out};
            is_known &= write_target(&at, type != BSW_ABSENT && LANES > 1);
        }
        if (!is_known) fill(out, job->atoms, NAN);
    }
}

/* Working out each state's addresses would take longer than its two shares. */
BSW_INLINE void write_two_hots(const bsw_projection_job *job, bsw_support support, bsw_type type,
                               int64_t first, int64_t end) {
    double buffer[TILE_STATES], inside[TILE_STATES];
    int64_t guesses[TILE_STATES], unknown = 0;
    const void *x = bsw_read_tile(&job->rewards, first, end - first, type, buffer);
    for (int64_t at = 0; at < end - first; at++) { /* apart, for the compiler to vectorise */
        inside[at] = clipped(&support, read_element(type, x, at));
        guesses[at] = guess_place(&support, inside[at]);
        unknown |= isnan(read_element(type, x, at));
    }
    row out = row_of(&job->out, type, first);
    for (int64_t at = 0; at < end - first; at++) {
        write_two_hot(&support, inside[at], guesses[at], out);
        out.data = (char *)out.data + (support.last + 1) * type_size(type);
    }
    for (int64_t at = 0; unknown && at < end - first; at++) {
        if (isnan(read_element(type, x, at)))
            fill(row_of(&job->out, type, first + at), job->atoms, NAN);
    }
}

static bool has_contiguous_rows(const bsw_lines *lines, int type) {
    return !lines->first.type || (lines->first.type == type && lines->step_stride == 1);
}

static void project(const bsw_projection_job *job, const bsw_support *support, int64_t first,
                    int64_t end) {
    const int type = job->out.first.type == BSW_FLOAT32 ? BSW_FLOAT32 : BSW_FLOAT64;
    const bool is_plain =
        has_contiguous_rows(&job->out, type) && has_contiguous_rows(&job->next_probs, type);
    const bool are_two_hots = !job->next_probs.first.type && has_packed_out(job) &&
                              (type == BSW_FLOAT64 || fits_float32(job->rewards.type));
    const int64_t per_tile =
        smaller(divide_up(TILE_BYTES, job->atoms * type_size(type)), TILE_STATES);
    for (; first < end; first += per_tile) {
        const int64_t tile_end = smaller(first + per_tile, end);
        clear_states(job, first, tile_end);
        if (!is_plain) {
            write_states(job, *support, BSW_ABSENT, first, tile_end);
        } else if (are_two_hots && type == BSW_FLOAT32) {
            write_two_hots(job, *support, BSW_FLOAT32, first, tile_end);
        } else if (are_two_hots) {
            write_two_hots(job, *support, BSW_FLOAT64, first, tile_end);
        } else if (type == BSW_FLOAT32) {
            write_states(job, *support, BSW_FLOAT32, first, tile_end);
        } else {
            write_states(job, *support, BSW_FLOAT64, first, tile_end);
        }
    }
}

const bsw_projection_table BSW_ISA_TABLE(bsw_projection_kernels) = {project};
