/* Runs a kernel with a fiber for each thread. Blocks start in order, and beyond that each launch
 * draws a schedule that a card would be allowed. A lane runs until it must wait, and so does a
 * warp, so whatever no barrier holds back gets as far ahead as it can. */
#include "emulator.h"
#include "fiber.h"
#include "require.h"

#include <algorithm>
#include <deque>
#include <list>
#include <map>
#include <random>
#include <string.h>
#include <vector>

Coordinate threadIdx, blockIdx;

namespace emulator {
namespace {

constexpr unsigned ALL_LANES = ~0U;
constexpr size_t MOST_RESIDENT = 8, MOST_SHARED = 48 * 1024;
constexpr int MOST_IDLE_ROUNDS = 20000;

struct Block;

struct Warp {
    Block *block;
    unsigned first_thread;
    Fiber *lane[WARP];
    unsigned ready = ALL_LANES, arrived = 0, exited = 0; /* a bit for each lane */
    int line = 0;
    /* Meetings take turns, since a lane may reach the next before another has read the last. */
    uint64_t brought[2][WARP];
    int turn = 0;
};

struct Block {
    unsigned index, exited = 0, arrived = 0;
    int line = 0;
    unsigned slowness = 1; /* it runs in one round of this many */
    std::vector<Warp> warps;
    std::map<const void *, std::vector<char>> shared;
    size_t shared_size = 0;
};

struct Store {
    uint64_t *word, value;
};

enum Order { FORWARD, BACKWARD, SHUFFLED, ORDERS };

struct Launch {
    Kernel kernel;
    const void *arguments;
    Order order;
    std::list<Block> resident;
    std::vector<Store> under_way;
    Warp *warp;      /* that is running */
    bool has_polled; /* in this turn of that warp */
    int idle_rounds; /* since anything happened but polls */
} launch;

std::deque<Fiber> fibers;
std::vector<Fiber *> spare_fibers;

unsigned draw(size_t below) {
    static const char *const seed = getenv("BACKSWEEP_TEST_SEED");
    static std::minstd_rand generator(seed ? strtoul(seed, nullptr, 10) : 1);
    return (unsigned)(generator() % below);
}

unsigned own_bit() { return 1U << threadIdx.x % WARP; }

void run_threads() {
    for (;;) {
        launch.kernel.call(launch.kernel.function, launch.arguments);
        Warp &warp = *launch.warp;
        REQUIRE(!warp.arrived, "a lane exits while others wait at line %d", warp.line);
        REQUIRE(!warp.block->arrived, "a thread exits while others wait at line %d",
                warp.block->line);
        warp.ready &= ~own_bit();
        warp.exited |= own_bit();
        warp.block->exited++;
        launch.idle_rounds = 0;
        spare_fibers.push_back(warp.lane[threadIdx.x % WARP]);
        Fiber::yield();
    }
}

Fiber *take_fiber() {
    if (spare_fibers.empty()) return &fibers.emplace_back(run_threads);
    Fiber *fiber = spare_fibers.back();
    spare_fibers.pop_back();
    return fiber;
}

void start_block(unsigned index) {
    Block &block = launch.resident.emplace_back();
    block.index = index;
    if (launch.order == SHUFFLED && draw(4) == 0) block.slowness = 16;
    block.warps.resize(launch.kernel.threads / WARP);
    unsigned thread = 0;
    for (Warp &warp : block.warps) {
        warp.block = &block;
        warp.first_thread = thread;
        thread += WARP;
    }
}

/* Until all its lanes wait, or one has polled and so may be waiting for another block. */
void run_warp(Warp *warp) {
    launch.warp = warp;
    blockIdx.x = warp->block->index;
    for (launch.has_polled = false; warp->ready && !launch.has_polled;) {
        const unsigned flipped = launch.order == FORWARD    ? 0
                                 : launch.order == BACKWARD ? WARP - 1
                                                            : draw(WARP);
        for (unsigned turn = 0; turn < WARP; turn++) {
            const unsigned lane = turn ^ flipped;
            if (!(warp->ready >> lane & 1)) continue;
            threadIdx.x = warp->first_thread + lane;
            if (!warp->lane[lane]) warp->lane[lane] = take_fiber();
            warp->lane[lane]->resume();
        }
        if (launch.order == SHUFFLED && draw(8) == 0) return;
    }
}

void run_round() {
    std::vector<Warp *> warps;
    for (Block &block : launch.resident) {
        if (draw(block.slowness)) continue;
        for (Warp &warp : block.warps)
            warps.push_back(&warp);
    }
    if (launch.order == BACKWARD) std::reverse(warps.begin(), warps.end());
    for (size_t at = 1; launch.order == SHUFFLED && at < warps.size(); at++)
        std::swap(warps[at], warps[draw(at + 1)]);
    for (Warp *warp : warps)
        run_warp(warp);
}

/* Stores to different words arrive in any order. */
void deliver_a_store() {
    Store &store = launch.under_way[draw(launch.under_way.size())];
    *store.word = store.value;
    store = launch.under_way.back();
    launch.under_way.pop_back();
    launch.idle_rounds = 0;
}

} // namespace

void run(const Kernel &kernel, const void *arguments) {
    REQUIRE(kernel.threads % WARP == 0, "a block of %u threads has a partial warp", kernel.threads);
    launch = {kernel, arguments, (Order)draw(ORDERS), {}, {}, nullptr, false, 0};
    const size_t most_resident = 1 + draw(MOST_RESIDENT);
    for (unsigned started = 0; started < kernel.blocks || !launch.resident.empty();) {
        while (started < kernel.blocks && launch.resident.size() < most_resident)
            start_block(started++);
        run_round();
        while (!launch.under_way.empty() && draw(4))
            deliver_a_store();
        launch.resident.remove_if([&](const Block &one) { return one.exited == kernel.threads; });
        REQUIRE(++launch.idle_rounds < MOST_IDLE_ROUNDS, "block %u of %u waits for ever",
                launch.resident.front().index, kernel.blocks);
    }
    while (!launch.under_way.empty())
        deliver_a_store();
}

void meet_block(int line) {
    Block &block = *launch.warp->block;
    REQUIRE(!block.exited, "a thread has exited before the barrier at line %d", line);
    REQUIRE(!block.arrived || block.line == line, "threads wait at lines %d and %d", block.line,
            line);
    block.line = line;
    launch.warp->ready &= ~own_bit();
    if (++block.arrived == launch.kernel.threads) {
        block.arrived = 0;
        for (Warp &warp : block.warps)
            warp.ready = ALL_LANES;
        launch.idle_rounds = 0;
    }
    Fiber::yield();
}

const uint64_t *meet_warp(unsigned mask, uint64_t own, int line) {
    Warp &warp = *launch.warp;
    REQUIRE(mask == ALL_LANES, "line %d: only whole warps are emulated", line);
    REQUIRE(!warp.exited, "a lane has exited before its warp meets at line %d", line);
    REQUIRE(!warp.arrived || warp.line == line, "lanes wait at lines %d and %d", warp.line, line);
    uint64_t *brought = warp.brought[warp.turn];
    brought[threadIdx.x % WARP] = own;
    warp.line = line;
    warp.ready &= ~own_bit();
    warp.arrived |= own_bit();
    if (warp.arrived == ALL_LANES) {
        warp.arrived = 0;
        warp.ready = ALL_LANES;
        warp.turn ^= 1;
        launch.idle_rounds = 0;
    }
    Fiber::yield();
    return brought;
}

/* Each array is an allocation, so that an overrun shows. It starts as large numbers. */
void *shared_memory(const void *key, size_t size) {
    Block &block = *launch.warp->block;
    const auto [array, is_new] = block.shared.try_emplace(key, size, 0x7e);
    if (is_new) block.shared_size += size;
    REQUIRE(block.shared_size <= MOST_SHARED, "a block has %zu shared bytes", block.shared_size);
    return array->second.data();
}

uint64_t poll(const uint64_t *word) {
    check_global(word, sizeof *word, sizeof *word);
    const uint64_t value = *word;
    launch.has_polled = true;
    Fiber::yield();
    return value;
}

void post(uint64_t *word, uint64_t value) {
    check_global(word, sizeof *word, sizeof *word);
    if (draw(2)) {
        *word = value;
    } else {
        launch.under_way.push_back({word, value});
    }
}

} // namespace emulator
