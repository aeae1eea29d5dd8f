/* How a job is shared out. A thread takes RUN consecutive steps of one line, and a block is `width`
 * lines by `depth` such runs: a tile. Neighbouring threads take what lies together in memory. */
#ifndef BSW_CUDA_GRID_CUH
#define BSW_CUDA_GRID_CUH

#include "core/job.h"
#include "cuda/hardware.cuh"

namespace {

constexpr int RUN = 8; /* with 4, the scan outweighs the steps */
constexpr int THREADS_LOG = 8;
constexpr int THREADS = 1 << THREADS_LOG;
constexpr int WARP_LOG = 5;
constexpr int WARP = 1 << WARP_LOG;
constexpr unsigned WHOLE_RUN = (1U << RUN) - 1;
constexpr int WIDEST_WALK = WARP; /* lines in a block that has several tiles */
constexpr unsigned WHOLE_WARP = 0xffffffffU;

struct Operand : bsw_operand {
    int64_t plane_stride;
};

/* It depends on the job's shape alone, not on the card, so the bits are the same on every run. */
struct Grid {
    Operand operand[SLOT_COUNT];
    bsw_offsets offsets;
    bsw_limits limits;
    int64_t steps;
    int64_t sequences;     /* in a plane */
    int64_t lines;         /* the sequences of all planes */
    unsigned groups;       /* of `width` lines */
    unsigned tiles;        /* along a line */
    unsigned records;      /* of a line in the chain */
    unsigned reads_ahead;  /* a bit for each slot that is fetched before its block starts */
    unsigned *packed_ends; /* a bit for each step, clear at the last of a packed sequence */
    int depth_log;
    /* A line's threads within one warp form a part, and lie 1 << apart_log lanes apart. */
    int part_log, apart_log;
    bool time_major;
    unsigned prefetches; /* a bit for each slot whose load would wait behind another */
    /* If set, each tile has a block of its own, and they meet here. If not, a block walks all the
     * tiles of its lines. */
    uint64_t *chain;

    __host__ __device__ int depth() const { return 1 << depth_log; }
    __host__ __device__ int width() const { return THREADS >> depth_log; }
};

/* Calls visit(group, number) for the block's tiles. They are numbered from 1 at the end. */
template <class Visit> DEVICE void for_each_tile(const Grid &grid, Visit visit) {
    const unsigned first = grid.chain ? blockIdx.x / grid.groups + 1 : 1;
    unsigned group = blockIdx.x - (first - 1) * grid.groups;
    for (unsigned number = first; number <= (grid.chain ? first : grid.tiles); number++) {
        /* Hoisting every operand's address out of this loop would spill registers. */
        asm volatile("" : "+r"(group));
        visit(group, number);
    }
}

/* A thread's place in its block, and its line. */
struct Place {
    int across, deep;
    int64_t line, plane, sequence;
};

DEVICE Place place_in(const Grid &grid, unsigned group) {
    const int thread = (int)threadIdx.x;
    Place at;
    at.across = grid.time_major ? thread & (grid.width() - 1) : thread >> grid.depth_log;
    at.deep = thread >> grid.apart_log & (grid.depth() - 1);
    at.line = (int64_t)group * grid.width() + at.across;
    at.plane = 0;
    at.sequence = at.line;
    if (grid.lines > grid.sequences) {
        at.plane = at.line / grid.sequences;
        at.sequence -= at.plane * grid.sequences;
    }
    return at;
}

/* A thread's steps in one tile; `count` is 0 past the end of the lines. */
struct Run {
    int64_t plane, sequence, step;
    int count;
};

DEVICE unsigned steps_of(const Run &run) { return (1U << run.count) - 1; }

DEVICE Run run_in(const Grid &grid, const Place &at, unsigned tile) {
    const int64_t step = (((int64_t)tile << grid.depth_log) + at.deep) * RUN;
    const int64_t left = at.line < grid.lines ? grid.steps - step : 0;
    return {at.plane, at.sequence, step, (int)larger(smaller(left, RUN), 0)};
}

} // namespace

#endif
