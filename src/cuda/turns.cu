/* A team of threads walks one sequence in rounds. In each, a thread takes a stretch of steps, and a
 * scan over the team tells it which turn it starts in, and that turn's sum so far. */
#include "cuda/turns.h"

#include "cuda/teams.cuh"

namespace {

constexpr int STRETCH_STEPS = 8;

template <bool PLAIN>
__global__ void __launch_bounds__(BLOCK) mark_ends(const __grid_constant__ bsw_turn_job job) {
    const bsw_entries &entries = job.entries;
    const int64_t entry = team_index(0);
    if (entry >= entries.count) return;
    const int64_t next = entry + job.width;
    const int64_t sequence = job.offsets.data ? packed_sequence_at(&job.offsets, entry) + 1
                                              : (entry / (job.steps * job.width) + 1) * job.width;
    const bool goes_on = next < first_entry(&job, sequence) && read_flag<PLAIN>(entries.mask, next);
    ((uint8_t *)entries.out.data)[flat_offset(&entries.out, entry)] =
        read_flag<PLAIN>(entries.mask, entry) && !goes_on;
}

/* Consecutive steps: how many turns start in them, and their sum from the last such start on. */
struct Summary {
    int64_t starts;
    double sum;
};

DEVICE Summary joined(Summary earlier, Summary later) {
    return {earlier.starts + later.starts, later.starts ? later.sum : earlier.sum + later.sum};
}

/* A block is `BLOCK >> team_log` teams. If sequences lie side by side, so do their threads. */
struct Walk {
    bsw_turn_job job;
    int team_log;
    bool time_major;
};

struct Member {
    int64_t sequence;
    int place, team;
    int apart; /* the threads from one member of its team to the next */
};

DEVICE Member member_of(const Walk &walk) {
    const int thread = (int)threadIdx.x, team = 1 << walk.team_log, teams = BLOCK / team;
    const int64_t first = (int64_t)blockIdx.x * teams;
    if (walk.time_major) return {first + thread % teams, thread / teams, team, teams};
    return {first + thread / team, thread % team, team, 1};
}

struct Scanned {
    Summary before, whole;
};

/* Every thread of the block calls this. */
DEVICE Scanned scan_team(Summary own, const Member &member) {
    SHARED(up_to, Summary[BLOCK]);
    const int thread = (int)threadIdx.x;
    __syncthreads();
    up_to[thread] = own;
    __syncthreads();
    for (int back = 1; back < member.team; back *= 2) {
        if (member.place >= back) own = joined(up_to[thread - back * member.apart], own);
        __syncthreads();
        up_to[thread] = own;
        __syncthreads();
    }
    return {member.place ? up_to[thread - member.apart] : Summary{0, 0},
            up_to[thread + (member.team - 1 - member.place) * member.apart]};
}

/* Every thread of the block calls this, once. */
DEVICE int64_t longest_in_block(int64_t length) {
    return join_team(length, BLOCK_LOG, [](int64_t a, int64_t b) { return larger(a, b); });
}

struct Stretch {
    double x[STRETCH_STEPS]; /* 0 where masked, and past the sequence's end */
    unsigned kept, starts;   /* a bit for each step */
    Summary summary;
};

/* The steps from `step` on, of a sequence of `length` whose first entry is `first`. */
template <bool SUMS, bool PLAIN>
DEVICE Stretch read_stretch(const bsw_turn_job &job, int64_t first, int64_t step, int64_t length) {
    Stretch stretch = {};
    if (step >= length) return stretch;
    const bsw_entries &entries = job.entries;
    BSW_UNROLL for (int k = 0; k < STRETCH_STEPS; k++) {
        const int64_t entry = first + smaller(step + k, length - 1) * job.width;
        const double x = SUMS ? read_data<PLAIN>(entries.x, entry) : 0;
        const bool is_kept = read_flag<PLAIN>(entries.mask, entry) && step + k < length;
        stretch.x[k] = is_kept ? x : 0;
        stretch.kept |= (unsigned)is_kept << k;
    }
    if (job.per_turn) {
        const bool is_open = step && read_flag<PLAIN>(entries.mask, first + (step - 1) * job.width);
        stretch.starts = stretch.kept & ~(stretch.kept << 1 | is_open);
    }
    BSW_UNROLL for (int k = 0; k < STRETCH_STEPS; k++) {
        stretch.summary = joined(stretch.summary, {stretch.starts >> k & 1, stretch.x[k]});
    }
    return stretch;
}

/* A turn's total is written where the next starts. */
DEVICE void write_totals(const bsw_turn_job &job, const Stretch &stretch, bsw_turn_cursor cursor,
                         double sum) {
    BSW_UNROLL for (int k = 0; k < STRETCH_STEPS; k++) {
        if (stretch.starts >> k & 1) {
            write_part(&job, cursor, sum);
            cursor.turn++;
            sum = 0;
        }
        sum += stretch.x[k];
    }
}

template <bool PLAIN>
DEVICE void write_steps(const bsw_turn_job &job, const Stretch &stretch, bsw_turn_cursor cursor,
                        int64_t entry, int64_t count) {
    double value = read_part(&job, cursor);
    for (int k = 0; k < STRETCH_STEPS && k < count; k++) {
        if (stretch.starts >> k & 1) {
            cursor.turn++;
            value = read_part(&job, cursor);
        }
        write_data<PLAIN>(job.entries.out, entry + k * job.width,
                          stretch.kept >> k & 1 ? value : 0);
    }
}

DEVICE bsw_turn_cursor moved_on(bsw_turn_cursor cursor, int64_t turns) {
    return {cursor.line, cursor.turn + turns};
}

template <bool SUMS, bool PLAIN>
__global__ void __launch_bounds__(BLOCK) walk_sequences(const __grid_constant__ Walk walk) {
    const bsw_turn_job &job = walk.job;
    const Member member = member_of(walk);
    const bool exists = member.sequence < job.sequences;
    const int64_t sequence = exists ? member.sequence : 0;
    const int64_t first = first_entry(&job, sequence);
    const int64_t own = job.offsets.data ? first_entry(&job, sequence + 1) - first : job.steps;
    const int64_t length = exists ? own : 0;
    const int64_t longest = job.offsets.data ? longest_in_block(length) : job.steps;
    const bsw_turn_cursor opening = open_turns(&job, sequence);
    Summary done = {0, 0}; /* by the team; or with a turn to a sequence, by this thread */
    for (int64_t round = 0; round < longest; round += member.team * STRETCH_STEPS) {
        const int64_t step = round + member.place * STRETCH_STEPS;
        const Stretch stretch = read_stretch<SUMS, PLAIN>(job, first, step, length);
        const Scanned scanned =
            job.per_turn ? scan_team(stretch.summary, member) : Scanned{{0, 0}, stretch.summary};
        const Summary before = joined(done, scanned.before);
        const bsw_turn_cursor cursor = moved_on(opening, before.starts);
        if (SUMS && stretch.starts) write_totals(job, stretch, cursor, before.sum);
        if (!SUMS)
            write_steps<PLAIN>(job, stretch, cursor, first + step * job.width, length - step);
        done = joined(done, scanned.whole);
    }
    if (!SUMS) return;
    if (!job.per_turn) done = scan_team(done, member).whole;
    const bsw_turn_cursor last = moved_on(opening, done.starts);
    for (int64_t later = member.place; exists && last.turn + later < job.turns;
         later += member.team)
        write_part(&job, moved_on(last, later), later ? 0 : done.sum);
}

Walk walk_of(const bsw_turn_job &job) {
    constexpr int TIME_MAJOR_TEAM_LOG = 5; /* leaves 8 sequences: a sector of float32 */
    const bool time_major = job.width > 1;
    const int64_t length = job.offsets.data ? job.steps / job.sequences : job.steps;
    const int team_log = team_log_for(length, STRETCH_STEPS * (time_major ? 4 : 1));
    const bool is_wide = job.width >= BLOCK >> TIME_MAJOR_TEAM_LOG;
    return {job, is_wide ? (int)smaller(team_log, TIME_MAJOR_TEAM_LOG) : team_log, time_major};
}

template <bool PLAIN>
cudaError_t enqueue(const bsw_turn_job &job, bsw_turn_action action, cudaStream_t stream) {
    if (action == TURNS_MARK) {
        if (job.entries.count == 0) return cudaSuccess;
        return enqueue_kernel(mark_ends<PLAIN>, blocks_for(job.entries.count, 0), BLOCK, stream,
                              job);
    }
    const Walk walk = walk_of(job);
    return enqueue_kernel(action == TURNS_SUM ? walk_sequences<true, PLAIN>
                                              : walk_sequences<false, PLAIN>,
                          blocks_for(job.sequences, walk.team_log), BLOCK, stream, walk);
}

} // namespace

bsw_status bsw_cuda_turns(const bsw_turn_job *job, bsw_turn_action action,
                          const bsw_context *context) {
    const bool plain =
        action == TURNS_MARK ? is_plain_flags(job->entries.mask) : is_plain(job->entries);
    return launch(context, 0, [&](cudaStream_t stream) {
        return (plain ? enqueue<true> : enqueue<false>)(*job, action, stream);
    });
}
