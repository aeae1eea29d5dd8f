/* A bitonic sort; docs/architecture.md says why it is not CUB's. Every exchange puts the smaller
 * member first, so the length need not be a power of two: members past the end count as the
 * largest, and would never move. */
#ifndef BSW_CUDA_SORT_MEMBERS_CUH
#define BSW_CUDA_SORT_MEMBERS_CUH

#include "cuda/teams.cuh"

namespace {

/* No two have the same index, so there is only one sorted order. */
struct alignas(16) Member {
    int64_t id, index;
};

constexpr int SORT_THREADS = 1024;
constexpr int SORT_TILE = 2 * SORT_THREADS; /* members that a block holds in shared memory */

/* One round in merging sorted runs into runs of `run`. */
struct Round {
    Member *members;
    int64_t count, run, apart;
};

/* A merge's first round pairs members as in a mirror, and the others `apart` places apart. */
template <class Index>
DEVICE void exchange(Member *members, Index count, Index pair, Index apart, bool mirrored) {
    const Index low = 2 * pair - (pair & (apart - 1));
    const Index high = mirrored ? low ^ (2 * apart - 1) : low + apart;
    if (high >= count) return;
    const Member a = members[low], b = members[high];
    if (b.id < a.id || (b.id == a.id && b.index < a.index)) {
        members[low] = b;
        members[high] = a;
    }
}

__global__ void __launch_bounds__(BLOCK) exchange_far(const Round round) {
    exchange<int64_t>(round.members, round.count, team_index(0), round.apart,
                      round.run == 2 * round.apart);
}

/* Sorts each tile if the run is one tile, and otherwise finishes a merge inside the tiles. */
__global__ void __launch_bounds__(SORT_THREADS) exchange_near(const Round round) {
    SHARED(tile, Member[SORT_TILE]);
    const int64_t first = (int64_t)blockIdx.x * SORT_TILE;
    const int count = (int)smaller(round.count - first, SORT_TILE);
    const bool from_scratch = round.run == SORT_TILE;
    for (int at = (int)threadIdx.x; at < count; at += SORT_THREADS)
        tile[at] = round.members[first + at];
    __syncthreads();
    for (int run = from_scratch ? 2 : SORT_TILE; run <= SORT_TILE; run *= 2) {
        for (int apart = run / 2; apart > 0; apart /= 2) {
            exchange<int>(tile, count, (int)threadIdx.x, apart, from_scratch && run == 2 * apart);
            __syncthreads();
        }
        if (from_scratch && run >= count) break;
    }
    for (int at = (int)threadIdx.x; at < count; at += SORT_THREADS)
        round.members[first + at] = tile[at];
}

inline cudaError_t sort_members(Member *members, int64_t count, cudaStream_t stream) {
    for (int64_t run = SORT_TILE;; run *= 2) {
        for (int64_t apart = run / 2; apart >= SORT_TILE; apart /= 2) {
            const int64_t pairs = divide_up(count, 2 * apart) * apart;
            const cudaError_t error = enqueue_kernel(exchange_far, pairs / BLOCK, BLOCK, stream,
                                                     Round{members, count, run, apart});
            if (error != cudaSuccess) return error;
        }
        const cudaError_t error = enqueue_kernel(exchange_near, divide_up(count, SORT_TILE),
                                                 SORT_THREADS, stream, Round{members, count, run});
        if (error != cudaSuccess || run >= count) return error;
    }
}

} // namespace

#endif
