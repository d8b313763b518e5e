/* Integer products of coded queries with packed rows: the filter of the neighbour search, and the
 * tests that steer queries among cells. Integer arithmetic is exact, so all sets agree.
 *
 * The score of a query q and a row x is q.x - floor(|x|^2 / 2). Higher is nearer:
 * |q - x|^2 is at least |q|^2 - 2 score, and at most bl_panel_blur more. */
#ifndef BL_KERNEL_TILE_H
#define BL_KERNEL_TILE_H

#include "kernel/distance.h"

enum {
    BL_PANEL_GROUP = 16, /* slots that are packed together */
    BL_MAX_CELLS = 64,   /* one bit each of a mask */
    BL_FINE_WORDS = 256, /* whose products with fine codes still fit 32 bits */
    /* With the radii of distance.h, these lie below every score and do not overflow. */
    BL_LOWEST_SCORE = -1250000000,
    BL_EMPTY_SCORE = -1300000000
};

static inline int64_t bl_panel_slots(int64_t rows)
{
    return (rows + BL_PANEL_GROUP - 1) / BL_PANEL_GROUP * BL_PANEL_GROUP;
}

/* Each group of slots is stored as its constant terms, then word by word. */
typedef struct bl_tile_panel {
    int32_t *data; /* slots * (words + 1) */
    int64_t slots; /* whole groups */
    int words;
    bl_code code;
} bl_tile_panel;

/** Products of fine codes are rounded down to whole steps this many times. */
static inline int bl_panel_roundings(bl_tile_panel panel)
{
    return panel.code == BL_CODE_FINE ? (panel.words + BL_FINE_WORDS - 1) / BL_FINE_WORDS : 0;
}

static inline int bl_panel_blur(bl_tile_panel panel)
{
    return panel.code == BL_CODE_FINE ? 2 * bl_panel_roundings(panel) + 3 : 1;
}

static inline bl_tile_panel bl_panel_part(bl_tile_panel panel, int64_t first_slot, int64_t slots)
{
    panel.data += first_slot * (panel.words + 1);
    panel.slots = slots;
    return panel;
}

/* Some rows of codes, by position. */
typedef struct bl_picks {
    const bl_codes *codes;
    const uint16_t *row;
    int count;
} bl_picks;

/* A query passed with the slot `slot + i` for each bit i of mask. */
typedef struct bl_hit {
    uint16_t query, slot;
    uint32_t mask;
} bl_hit;

/* The ball of a query against the cells of a node, in steps. */
typedef struct bl_ball {
    const int32_t *scores; /* with each cell's centre; whole groups */
    int32_t norm;
    int32_t best; /* the highest of them, less what blur may have added to its lead */
    float radius;
} bl_ball;

typedef struct bl_tile_kernels {
    /** One of the codes of bytes, or int16 if this set has none. All sets have int16 and fine. */
    bl_code fastest_code;

    /** About how many cycles the filter takes for a pair. */
    double (*pair_cycles)(bl_code code, int words);

    /** Fills the first groups of panel. Slots left over score BL_EMPTY_SCORE. With negate, which
     * takes an int16 code of whole steps, the others' scores change sign. */
    void (*pack)(bl_picks rows, bool negate, bl_tile_panel panel);

    /** One row of panel.slots scores for each pick. */
    void (*score)(bl_tile_panel panel, bl_picks queries, int32_t *scores);

    /** Lists the pairs with score >= query_least[query], and returns the number of hits. Unless
     * slot_least is NULL, also those with score - |q|^2 / 2 >= slot_least[slot], so that one
     * product serves both rows. hits has room for one in slots_per_hit of all pairs, and one more.
     */
    int (*filter)(bl_tile_panel panel, bl_picks queries, const int32_t *query_least,
                  const int32_t *slot_least, bl_hit *hits);

    /** The products of listed pairs of int16 codes, whose stride is whole groups. */
    void (*products)(const uint32_t *queries, const uint32_t *base, int64_t stride,
                     const bl_row_pair *pairs, int count, int32_t *out);

    /** For each of count rows of scores, the position of the first highest. */
    void (*highest)(const int32_t *scores, int slots, int count, uint8_t *positions);

    /** A value that at least k of the scores reach, close below the k-th highest. */
    int32_t (*kth)(const int32_t *scores, int slots, int k);

    /** The cells that a ball may reach, judged by their radii and by the bisectors with the nearest
     * cell. gap holds the distances from that cell's centre to each. Bits past the last cell are
     * arbitrary. */
    uint64_t (*reach)(bl_ball ball, int slots, const float *radius, const float *gap);

    int slots_per_hit;
} bl_tile_kernels;

#endif
