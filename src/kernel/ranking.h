/* Keeping the best few: the lists of the approximate search, and its votes for cells. */
#ifndef BL_KERNEL_RANKING_H
#define BL_KERNEL_RANKING_H

#include <stdint.h>

#include "kernel/kernels.h"

/* A list holds distinct keys in ascending order, and then empty ones, whose label has all bits set.
 * Its length is a multiple of BL_LIST_STEP. A key's bits are those of a normal, positive double. */
enum { BL_LIST_STEP = 8, BL_GAP_BIAS = 1 << 20 };
#define BL_EMPTY_KEY UINT64_C(0x7FEFFFFFFFFFFFFF)

static inline uint64_t bl_label_key(int32_t gap, uint32_t label)
{
    return (uint64_t)(gap + BL_GAP_BIAS) << 32 | label;
}

static inline int32_t bl_key_gap(uint64_t key)
{
    return (int32_t)(key >> 32) - BL_GAP_BIAS;
}

enum { BL_TALLY_BITS = 13, BL_MOST_VOTES = 4096, BL_VOTE_STEP = 64 };

/* Names share the entries of a small table, and so now and then their votes. */
typedef struct bl_tally {
    uint32_t multiplier; /* odd; it decides which names share */
    int votes;           /* a multiple of BL_VOTE_STEP */
    uint32_t name[BL_MOST_VOTES];
    int16_t weight[BL_MOST_VOTES];     /* at most INT16_MAX in all */
    int16_t score[1 << BL_TALLY_BITS]; /* zero between calls */
} bl_tally;

typedef struct bl_ranking_kernels {
    /** For each bit i of slots, offers gaps[i]: to one list with the label first_label + i, or to
     * lists[i] with one label. */
    void (*take)(uint64_t *list, int length, const int32_t *gaps, uint64_t slots,
                 uint32_t first_label);
    void (*give)(void *const *lists, int length, const int32_t *gaps, uint64_t slots,
                 uint32_t label);

    /** Offers list all of another. */
    void (*merge)(uint64_t *list, const uint64_t *other, int length);

    /** Lists at most `wanted` names with the highest scores, and returns how many. Ties go to the
     * earlier vote. UINT32_MAX is always among the barred. */
    int (*elect)(bl_tally *tally, const uint32_t *barred, int barred_count, int wanted,
                 uint32_t *elected);
} bl_ranking_kernels;

#endif
