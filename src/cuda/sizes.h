/* Sizes that only large jobs reach. The emulator lowers them, and the tests size their problems by
 * them, so that a CPU takes every path in a moment. */
#ifndef BSW_CUDA_SIZES_H
#define BSW_CUDA_SIZES_H

#ifdef BSW_CUDA_EMULATED
#define BSW_CARD_SIZE(on_a_card, emulated) (emulated)
#else
#define BSW_CARD_SIZE(on_a_card, emulated) (on_a_card)
#endif

/* ENOUGH_BLOCKS was timed on a Hopper card, but with an earlier form of the sweep. Today's kernels
 * have not been timed. Such a card has 132 multiprocessors, each with two or three blocks. */
enum {
    /* With fewer blocks than fill the card about three times, each tile gets its own. */
    ENOUGH_BLOCKS = BSW_CARD_SIZE(1024, 4),
    /* A block prefetches for one that starts about when it ends. */
    BLOCKS_AHEAD = BSW_CARD_SIZE(256, 2),
    /* A large group is cut into at most this many parts, of a multiple of this many entries. */
    MOST_PARTS = BSW_CARD_SIZE(2048, 300),
    LEAST_PART = BSW_CARD_SIZE(8192, 256)
};

#endif
