/* What the reductions share: reading flat arrays, and teams of neighbouring threads that join their
 * results in a fixed order. */
#ifndef BSW_CUDA_TEAMS_CUH
#define BSW_CUDA_TEAMS_CUH

#include "cuda/launch.cuh"
#include "cuda/real.cuh"
#include "cuda/reductions.h"
#include "cuda/sizes.h"

namespace {

constexpr int BLOCK_LOG = 8;
constexpr int BLOCK = 1 << BLOCK_LOG;
constexpr int WARP_THREADS = 32;
constexpr int IN_FLIGHT = 4; /* elements that a thread asks for before it uses one */

/* Kernels have a PLAIN instance for such arrays, in which no branch keeps a load waiting. */
inline bool is_plain_data(const bsw_flat &flat) {
    return !flat.type || (flat.type == BSW_FLOAT32 && flat.ndim == 1);
}

inline bool is_plain_flags(const bsw_flat &flat) {
    return !flat.type || (type_size(flat.type) == 1 && flat.ndim == 1);
}

inline bool is_plain(const bsw_entries &entries) {
    return is_plain_data(entries.x) && is_plain_flags(entries.mask) && is_plain_data(entries.out);
}

template <bool PLAIN> DEVICE double read_data(const bsw_flat &flat, int64_t index) {
    if (PLAIN) return __ldg((const float *)flat.data + index * flat.axis[0].stride);
    return read_flat(&flat, index);
}

/* True if there are no flags. */
template <bool PLAIN> DEVICE bool read_flag(const bsw_flat &flat, int64_t index) {
    if (!flat.data) return true;
    if (PLAIN) return __ldg((const uint8_t *)flat.data + index * flat.axis[0].stride) != 0;
    return read_flat(&flat, index) != 0;
}

template <bool PLAIN> DEVICE void write_data(const bsw_flat &flat, int64_t index, double value) {
    if (PLAIN) {
        ((float *)flat.data)[index * flat.axis[0].stride] = (float)value;
    } else {
        write_result(flat.type, (void *)flat.data, flat_offset(&flat, index), value);
    }
}

/* Calls visit(index, x, unmasked) for the entries first, first + step, ... below `end`. */
template <bool PLAIN, class Visit>
DEVICE void visit_entries(const bsw_entries &entries, int64_t first, int64_t end, int step,
                          Visit visit) {
    constexpr int TOGETHER = PLAIN ? IN_FLIGHT : 1;
    for (; first < end; first += TOGETHER * step) {
        double x[TOGETHER];
        bool unmasked[TOGETHER];
        BSW_UNROLL for (int k = 0; k < TOGETHER; k++) {
            const int64_t index = first + k * step < end ? first + k * step : first;
            x[k] = read_data<PLAIN>(entries.x, index);
            unmasked[k] = read_flag<PLAIN>(entries.mask, index);
        }
        BSW_UNROLL for (int k = 0; k < TOGETHER; k++) {
            if (first + k * step < end) visit(first + k * step, x[k], unmasked[k]);
        }
    }
}

/* The logarithm of the smallest team, up to a block, that leaves each thread at most `each`. */
inline int team_log_for(int64_t elements, int64_t each) {
    int team_log = 0;
    while (team_log < BLOCK_LOG && (each << team_log) < elements)
        team_log++;
    return team_log;
}

inline int64_t blocks_for(int64_t teams, int team_log) {
    return divide_up(teams, BLOCK >> team_log);
}

DEVICE int64_t team_index(int team_log) {
    return ((int64_t)blockIdx.x * BLOCK + threadIdx.x) >> team_log;
}

DEVICE int place_in_team(int team_log) { return (int)threadIdx.x & ((1 << team_log) - 1); }

template <class T> DEVICE T from_lane(const T &value, int lane) {
    unsigned words[sizeof(T) / sizeof(unsigned)];
    memcpy(words, &value, sizeof value);
    BSW_UNROLL for (unsigned &word : words) word = __shfl_sync(0xffffffffU, word, lane);
    T found;
    memcpy(&found, words, sizeof found);
    return found;
}

/* Every thread of the block calls this, once, and gets its team's result. */
template <class T, class Join> DEVICE T join_team(T value, int team_log, Join join) {
    const int team = 1 << team_log;
    const int lane = (int)threadIdx.x % WARP_THREADS;
    const int in_warp = team < WARP_THREADS ? team : WARP_THREADS;
    if (team == 1) return value;
    for (int apart = 1; apart < in_warp; apart *= 2)
        value = join(value, from_lane(value, lane ^ apart));
    if (team <= WARP_THREADS) return from_lane(value, lane & ~(team - 1));

    SHARED(of_warp, T[BLOCK / WARP_THREADS]);
    if (lane == 0) of_warp[threadIdx.x / WARP_THREADS] = value;
    __syncthreads();
    const int first = ((int)threadIdx.x & ~(team - 1)) / WARP_THREADS;
    value = of_warp[first];
    for (int warp = 1; warp < team / WARP_THREADS; warp++)
        value = join(value, of_warp[first + warp]);
    return value;
}

} // namespace

#endif
