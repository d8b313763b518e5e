/* How the rows of a table lie as images. */
#ifndef BL_TABLE_PICTURE_H
#define BL_TABLE_PICTURE_H

#include "table/table.h"

enum { BL_MAX_LEADING_CHANNELS = 4 };

/* A row is one plane with its channels interleaved or, as PyTorch has it, one plane per channel. */
typedef struct bl_picture {
    int planes, height, width, channels;
} bl_picture;

/** From a table's `image`. A first axis that is short enough for channels is taken for them, unless
 * the last one is too. */
static inline bl_picture bl_picture_of(const int axes[3])
{
    if (axes[0] > BL_MAX_LEADING_CHANNELS || axes[2] <= BL_MAX_LEADING_CHANNELS)
        return (bl_picture){1, axes[0], axes[1], axes[2]};
    return (bl_picture){axes[0], axes[1], axes[2], 1};
}

/** Local. False if the table has images of another shape. Flat rows suit any. */
bool bl_suits_images(const int axes[3], const bl_table *table);

/** Local. Fails in that case. The two sides are named as in "the model's" and "these". */
bool bl_check_images(bl_context *ctx, const char *whose, const int axes[3], const char *others,
                     const bl_table *table);

#endif
