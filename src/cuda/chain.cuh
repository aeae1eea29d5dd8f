/* How the blocks of one line tell each other their spans. A block waits only for tiles later in
 * its line, which the card has started before it. */
#ifndef BSW_CUDA_CHAIN_CUH
#define BSW_CUDA_CHAIN_CUH

#include "cuda/tile_scan.cuh"

namespace {

/* The scratch starts as these. Each word tells for itself whether it has arrived, which saves a
 * fence and a second trip to memory. */
constexpr uint64_t UNWRITTEN = ~0ULL;

/* Records of spans for each line: one for each tile from the last, then one for each full group of
 * tiles, of groups, and so on. A group has as many members as a part has threads. */
template <class Span> struct Chain {
    uint64_t *first; /* the line's first record */
    int64_t lines;

    static __host__ __device__ int64_t words(const Grid &grid) {
        return grid.lines * grid.records * Words<Span>::COUNT;
    }

    __device__ Chain(const Grid &grid, const Place &at, int64_t skipped_words)
        : first(grid.chain + skipped_words + at.line * Words<Span>::COUNT), lines(grid.lines) {}

    __device__ void publish(unsigned index, Span span) const {
        const Words<Span> words = {disguised(span)};
        BSW_UNROLL for (int at = 0; at < Words<Span>::COUNT; at++) {
            /* All ones is a NaN, and any other will do. */
            store_volatile(record(index) + at, words.word[at] - (words.word[at] == UNWRITTEN));
        }
    }

    __device__ Span await(unsigned index) const {
        Words<Span> words;
        for (bool complete = false; !complete;) {
            complete = true;
            BSW_UNROLL for (int at = 0; at < Words<Span>::COUNT; at++) {
                words.word[at] = load_volatile(record(index) + at);
                complete &= words.word[at] != UNWRITTEN;
            }
        }
        return disguised(words.span);
    }

  private:
    __device__ uint64_t *record(unsigned index) const {
        return first + index * lines * Words<Span>::COUNT;
    }

    /* An exponent of -1 is all ones too, so it travels with a bit flipped. */
    template <class Other> DEVICE Other disguised(Other span) { return span; }
    DEVICE ScaledSpan disguised(ScaledSpan span) {
        span.exponent ^= (int64_t)1 << 62;
        return span;
    }
};

/* Extends `later`, the runs after a thread's within its tile, to the end of its episode. A tile
 * gets there in a logarithmic number of reads, and always by the same records, which a race to the
 * nearest finished total would not. Every thread of the warp must call it. */
template <class Span>
DEVICE Span join_later_tiles(const Grid &grid, const Place &at, unsigned number, Span own,
                             Span later, bool is_needed) {
    const Chain<Span> chain(grid, at, 0);
    const bool exists = at.line < grid.lines;
    const unsigned group = 1U << grid.part_log;
    const unsigned rank = (unsigned)rank_in_part(grid, at);
    unsigned index = number - 1;
    bool publishes = exists && at.deep == 0;
    if (publishes) chain.publish(index, join(own, later));
    publishes &= (~index & (group - 1)) == 0;

    /* Most episodes end within the next tile, and then no other is waited for. */
    if (index && exists && (is_needed || publishes) && !later.is_final()) {
        const Span nearest = chain.await(index - 1);
        if (nearest.is_final()) later = join(later, nearest);
    }
    for (unsigned level_start = 0, level_size = grid.tiles; index;
         level_start += level_size, level_size >>= grid.part_log, index >>= grid.part_log) {
        const unsigned members = index & (group - 1);
        publishes &= members == group - 1;
        const bool wants = exists && (is_needed || publishes) && !later.is_final();
        if (!__any_sync(WHOLE_WARP, wants || publishes)) break;
        if (members && __any_sync(WHOLE_WARP, wants)) {
            const Span member = exists && rank < members
                                    ? chain.await(level_start + index - 1 - rank)
                                    : Span::identity();
            later = join(later, from_lane(scan_part(grid, (int)rank, member),
                                          threadIdx.x - (rank << grid.apart_log)));
        }
        if (publishes)
            chain.publish(level_start + level_size + (index >> grid.part_log), join(own, later));
    }
    return later;
}

/* y at the first unmasked step after the run, if the run needs it. */
template <class Span>
DEVICE double find_y(const Grid &grid, const Place &at, unsigned number, Span own, bool is_needed) {
    const Span later = scan_tile(grid, at, number, own);
    return grid.chain ? join_later_tiles(grid, at, number, own, later, is_needed).add : later.add;
}

/* The nearest final one after the thread's own, for a kind whose join keeps only that. Its records
 * follow those of `Span`. Every thread of the block must call it. */
template <class Span, class Nearest>
DEVICE Nearest find_nearest(const Grid &grid, const Place &at, unsigned number, Nearest own,
                            bool is_needed) {
    Nearest found = scan_tile(grid, at, number, own);
    if (!grid.chain || at.line >= grid.lines) return found;

    const Chain<Nearest> chain(grid, at, Chain<Span>::words(grid));
    if (at.deep == 0) chain.publish(number - 1, join(own, found));
    while (is_needed && !found.is_final() && --number > 0)
        found = chain.await(number - 1);
    return found;
}

} // namespace

#endif
