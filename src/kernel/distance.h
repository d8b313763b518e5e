/* Rows as the neighbour search sees them: exact distances, and rounding to small integers. */
#ifndef BL_KERNEL_DISTANCE_H
#define BL_KERNEL_DISTANCE_H

#include <stdbool.h>
#include <stdint.h>

#include "kernel/byte_zero.h"
#include "kernel/kernels.h"

enum { BL_SPACE_PADDING = 8 };

/* A metric, with an embedding whose Euclidean distances never exceed it: the scaled continuous
 * columns, then each categorical column folded into a few indicator coordinates. */
typedef struct bl_space {
    int columns;
    const double *scale; /* 0 for categorical columns, and up to the next multiple of the padding */
    int category_count;
    const int *category; /* the categorical columns */
    double mismatch;
    int buckets; /* indicators per categorical column; a power of two */
    int width;   /* coordinates of the embedding */
} bl_space;

static inline int bl_space_padded(int count)
{
    return (count + BL_SPACE_PADDING - 1) / BL_SPACE_PADDING * BL_SPACE_PADDING;
}

typedef struct bl_row {
    const void *values;
    int64_t id;
    int64_t place; /* the position of its list of neighbours */
} bl_row;

typedef struct bl_rows {
    bl_row *row;
    int64_t count;
    bool single; /* the values are float32, not float64 */
} bl_rows;

static inline bl_rows bl_rows_part(bl_rows rows, int64_t first, int64_t count)
{
    return (bl_rows){rows.row + first, count, rows.single};
}

static inline double bl_row_value(const void *values, bool single, int column)
{
    return single ? (double)((const float *)values)[column] : ((const double *)values)[column];
}

typedef struct bl_row_pair {
    int32_t query, base;
} bl_row_pair;

/* How coordinates are stored and multiplied. */
typedef enum bl_code {
    BL_CODE_FINE, /* int16 with bits below the step, for rows too wide for whole steps to serve */
    BL_CODE_INT16,
    BL_CODE_INT8,
    /* Bytes for x86 without dot products. The first two coordinates of every four form one half of
     * a row, and the others the second. Each half is so short that its products sum in 16 bits. */
    BL_CODE_SHORT
} bl_code;

enum {
    BL_INT8_LIMIT = 127,      /* an int8 frame is a cube */
    BL_FINE_LIMIT = 2047,     /* and so is a fine one; this counts its fractions of a step */
    BL_INT16_RADIUS = 32000,  /* an int16 frame is a ball */
    BL_PACKED_RADIUS = 16000, /* the rows searched keep within this, before rounding */
    BL_SHORT_LIMIT = 79,      /* a short frame is a cube, in which two products never saturate, */
    BL_SHORT_RADIUS = 178,    /* cut by a ball for each half */
    BL_SHORT_ROUNDED = 181,   /* no half is longer after rounding */
    BL_WIDEST_BYTES = 2048
};

static inline int bl_byte_value(uint8_t byte)
{
    return (byte ^ BL_BYTE_ZERO ^ 128) - 128;
}

static inline bool bl_code_is_bytes(bl_code code)
{
    return code >= BL_CODE_INT8;
}

typedef struct bl_frame {
    const double *origin; /* a row, padded with zeros */
    double step;          /* the length of one integer unit */
    bl_code code;
    /* A bit for each of the first 64 categorical columns in which the frame holds only the origin's
     * category. */
    uint64_t shared;
} bl_frame;

static inline int bl_code_words(bl_code code, int width)
{
    return bl_code_is_bytes(code) ? (width + 3) / 4 : (width + 1) / 2;
}

/** The bits of a fine code below the step: enough to keep its cube within BL_PACKED_RADIUS. */
static inline int bl_fraction_bits(bl_code code, int words)
{
    int bits = 0;
    while (code == BL_CODE_FINE && 2 * (int64_t)words * BL_FINE_LIMIT * BL_FINE_LIMIT >> 2 * bits >
                                       (int64_t)BL_PACKED_RADIUS * BL_PACKED_RADIUS)
        bits++;
    return bits;
}

/* Rows that were moved to the nearest point of a frame, and rounded there. */
typedef struct bl_codes {
    uint32_t *words;
    int64_t stride; /* words from row to row: half the padded width, or more */
    int32_t *norm;  /* the squared length of the code in steps, rounded down */
    float *error;   /* at least the distance moved by rounding, in steps */
    /* At most the distance moved to reach the frame, in the metric's units. A short frame is
     * reached in two moves, and this is the root of their summed squares. */
    double *outside;
} bl_codes;

/* How far some rows lie from an origin, in the embedding. */
typedef struct bl_extent {
    double coordinate, squared_length; /* the largest of each; the length is NaN if any is */
    int64_t farthest;                  /* the row with that length */
    double squared_half;               /* the same for the halves of a short code */
} bl_extent;

/* scratch has room for the padded width. */
typedef struct bl_distance_kernels {
    /** Squared distances. Column j is added to lane j % 8, and the lanes are folded in halves. */
    void (*squared)(const bl_space *space, bl_rows queries, bl_rows base, const bl_row_pair *pairs,
                    int count, double *out);
    bl_extent (*extent)(const bl_space *space, const double *origin, bl_rows rows, double *scratch);
    void (*encode)(const bl_space *space, const bl_frame *frame, bl_rows rows, double *scratch,
                   const bl_codes *out);
} bl_distance_kernels;

#endif
