/* Input rows in the order of a list of ids, in bounded memory.
 *
 * Each rank reads its own range of the input once, a segment at a time, and the others fetch what
 * they need of it. They file those rows in a scratch file by their place in the list, and read that
 * back a segment at a time. A dataset that is narrow, or fits one segment, stays in memory. */
#ifndef BL_IO_WRITE_GATHER_H
#define BL_IO_WRITE_GATHER_H

#include "io/write/transfer.h"
#include "table/band.h"

/* Members are private. */
typedef struct bl_gather {
    bl_pool pool;
    const bl_output *output;
    const bl_transfer *transfer;
    const int64_t *ids;
    bl_layout input;
    char *rows; /* this rank's range of the input, or one segment of the scratch file */
    int file;
    int64_t segment_length, loaded_segment;
    int64_t *filled; /* per segment: its rows in the scratch file */
    int32_t *place;  /* per id: the position of its row in the segment */
} bl_gather;

void bl_gather_release(bl_gather *gather);

/** Declare `bl_gather name`, released when the enclosing block is left. */
#define BL_GATHER(name, ctx)                                                                       \
    __attribute__((cleanup(bl_gather_release))) bl_gather name = {{ctx, NULL}, .file = -1}

/** Collective. ids has an entry for each of this rank's rows in bands, and is borrowed. */
bool bl_gather_start(bl_gather *gather, const bl_output *output, const bl_transfer *transfer,
                     int64_t input_rows, const int64_t *ids, bl_bands bands);

/** Collective. The rows of a band as they travel, or NULL for negative ids, valid until the next
 * call. The list is in pool; NULL on failure. */
const char **bl_gather_band(bl_gather *gather, bl_pool *pool, bl_band band);

#endif
