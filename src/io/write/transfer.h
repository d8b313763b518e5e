/* One dataset on its way from the input to the output: its carried fields, as flat rows. */
#ifndef BL_IO_WRITE_TRANSFER_H
#define BL_IO_WRITE_TRANSFER_H

#include "io/read/rows.h"
#include "io/write/carried.h"
#include "io/write/parts.h"

/* Bytes that a cell of the input gives to a cell of the output. */
typedef struct bl_stretch {
    size_t from, to, size;
} bl_stretch;

typedef struct bl_transfer {
    const bl_dataset *dataset;
    hid_t type;           /* of the output; the transfer's user closes it */
    bl_row_format format; /* of the output. Fields that are not carried have no length. */
    bl_flat_form form;
    size_t transit_bytes; /* of a row between ranks, where a sparse one goes without its zeros */
    int32_t *columns;     /* room for bl_list_entries, if it is sparse */
    bl_stretch *stretches;
    int stretch_count;
} bl_transfer;

/** Collective. Arrays are in pool. transfer must stay where it is, as its form points into it. */
bool bl_transfer_prepare(bl_pool *pool, const bl_carried_dataset *carried, int64_t input_rows,
                         bl_transfer *transfer);

/** Local. The input rows from `first` on, as they travel. */
bool bl_transfer_read(const bl_transfer *transfer, bl_row_reader *reader, int64_t first,
                      int64_t count, char *flat);

/** Local. From such a row to a flat row of the output. */
void bl_transfer_unpack(const bl_transfer *transfer, const char *transit, char *flat);

#endif
