/* Joins the spans of the threads that share a line, in a fixed order. */
#ifndef BSW_CUDA_TILE_SCAN_CUH
#define BSW_CUDA_TILE_SCAN_CUH

#include "cuda/grid.cuh"
#include "cuda/spans.cuh"

namespace {

template <class Span> union Words {
    static constexpr int COUNT = sizeof(Span) / sizeof(uint64_t);
    Span span;
    unsigned long long word[COUNT];
};

/* `lane` counts modulo the warp. */
template <class Span> DEVICE Span from_lane(Span span, unsigned lane) {
    Words<Span> words = {span};
    BSW_UNROLL for (int at = 0; at < Words<Span>::COUNT; at++) words.word[at] =
        __shfl_sync(WHOLE_WARP, words.word[at], (int)lane);
    return words.span;
}

DEVICE int rank_in_part(const Grid &grid, const Place &at) {
    return at.deep & ((1 << grid.part_log) - 1);
}

/* Each thread's span joined with those of the later threads in its part. */
template <class Span> DEVICE Span scan_part(const Grid &grid, int rank, Span onwards) {
    const int left = (1 << grid.part_log) - rank;
    BSW_UNROLL for (int level = 0; level < WARP_LOG; level++) {
        if (level == grid.part_log) break;
        const Span further = from_lane(onwards, threadIdx.x + (1U << level << grid.apart_log));
        if (1 << level < left) onwards = join(onwards, further);
    }
    return onwards;
}

/* The runs of the thread's line after its own: within the tile, and in the tiles that the block has
 * already walked. Every thread of the block must call it. */
template <class Span>
DEVICE Span scan_tile(const Grid &grid, const Place &at, unsigned number, Span own) {
    const int rank = rank_in_part(grid, at);
    const Span onwards = scan_part(grid, rank, own);
    Span later = Span::identity();
    if (grid.part_log > 0) {
        const Span next = from_lane(onwards, threadIdx.x + (1U << grid.apart_log));
        if (rank + 1 < 1 << grid.part_log) later = next;
    }
    const bool walks = !grid.chain && grid.tiles > 1;
    if (grid.part_log == grid.depth_log && !walks) return later;

    /* Tiles take turns with two copies, so that one barrier each is enough. */
    SHARED(parts, Span[2][THREADS]);
    SHARED(walked, Span[2][WIDEST_WALK]);
    const int own_part = (at.deep >> grid.part_log) * grid.width() + at.across;
    if (rank == 0) parts[number & 1][own_part] = onwards;
    __syncthreads();
    for (int part = own_part + grid.width(); part < THREADS >> grid.part_log && !later.is_final();
         part += grid.width()) {
        later = join(later, parts[number & 1][part]);
    }
    if (!walks) return later;
    if (number > 1) later = join(later, walked[~number & 1][at.across]);
    if (at.deep == 0) walked[number & 1][at.across] = join(own, later);
    return later;
}

} // namespace

#endif
