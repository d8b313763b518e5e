/* The integer distances that steer the approximate search. They decide, so every set computes the
 * same ones, and packs rows in the same way.
 *
 * A code is half the squared length of a rounded row, and then its coordinates. The gap between two
 * codes is half their squared distance, and at most 1 more. */
#ifndef BL_KERNEL_GAPS_H
#define BL_KERNEL_GAPS_H

#include "kernel/distance.h"

enum {
    BL_GROUP_SLOTS = 16,    /* codes that are packed together */
    BL_COMPARED_GROUPS = 4, /* at once, for one bit each of a mask */
    BL_COMPARED_SLOTS = BL_COMPARED_GROUPS * BL_GROUP_SLOTS,

    /* A narrow coordinate is stored as a byte, plus BL_NARROW_LIMIT + 1. In each run of words, the
     * first two bytes of all make a vector no longer than BL_NARROW_RADIUS, and so do the last two.
     * Their products can therefore be summed in 16 bits. */
    BL_NARROW_LIMIT = 63,
    BL_NARROW_RUN = 32,
    BL_NARROW_RADIUS = 181
};

typedef struct bl_code_format {
    int words;   /* of coordinates */
    bool narrow; /* four to a word; otherwise two, within BL_INT16_RADIUS */
} bl_code_format;

static inline int bl_code_size(bl_code_format format)
{
    return format.words + 1;
}

static inline int bl_code_width(bl_code_format format)
{
    return format.words * (format.narrow ? 4 : 2);
}

/* The rows of a packed group, each with one word for every slot. The first is the caller's own. */
enum { BL_ROW_OF_HALF_NORMS = 1, BL_ROW_OF_OFFSETS, BL_ROW_OF_RUN_OFFSETS };

static inline int bl_row_of_words(bl_code_format format)
{
    return BL_ROW_OF_RUN_OFFSETS +
           (format.narrow ? (format.words + BL_NARROW_RUN - 1) / BL_NARROW_RUN : 0);
}

static inline int bl_group_size(bl_code_format format)
{
    return (bl_row_of_words(format) + format.words) * BL_GROUP_SLOTS;
}

/* Queries against the slots of 1 to BL_COMPARED_GROUPS groups. */
typedef struct bl_gap_block {
    const int32_t *group[BL_COMPARED_GROUPS];
    int groups;
    const uint32_t *const *query;
    int queries;
    const int32_t *query_limit, *slot_limit;

    int32_t *gaps;        /* BL_COMPARED_SLOTS for each query */
    uint64_t *near_query; /* per query: the slots whose gap is within the query's limit */
    uint64_t *near_slot;  /* and those whose gap is within their own */
} bl_gap_block;

typedef struct bl_gaps_kernels {
    /** The code of int16 coordinates times factor / 2^16, which is at most 1. It is the nearest
     * point of the format's convex range but for rounding; returns at least how far that moved it.
     */
    float (*encode)(bl_code_format format, const int16_t *point, int32_t factor, uint32_t *code);

    /** Adds a code's coordinates to sums. */
    void (*add)(bl_code_format format, const uint32_t *code, int32_t *sums);

    /** Slots past count repeat the first. */
    void (*pack)(bl_code_format format, const uint32_t *const *codes, int count, int32_t *group);

    void (*compare)(bl_code_format format, const bl_gap_block *block);
} bl_gaps_kernels;

#endif
