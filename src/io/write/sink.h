/* The way of one rank's rows into one dataset of an output. All local. */
#ifndef BL_IO_WRITE_SINK_H
#define BL_IO_WRITE_SINK_H

#include "io/write/parts.h"

/* Members are private. */
typedef struct bl_sink {
    bl_output *output;
    int dataset;
    int64_t next, end; /* the ids of the next row, and past the last */
    int part, file;
    bl_digest digest;
    bl_own_range range; /* of the file; its offsets count only for rows that are not staged */
    int64_t unflushed_from;
    bl_pool pool;
    struct bl_chunker *chunker;
    int64_t held; /* rows in the chunker's buffer */
} bl_sink;

bl_sink bl_sink_of(bl_output *output, int dataset, bl_layout rows);
void bl_sink_release(bl_sink *sink);

/** Declare `bl_sink name`, for this rank's rows, which are consecutive. */
#define BL_SINK(name, output, dataset, rows)                                                       \
    __attribute__((cleanup(bl_sink_release))) bl_sink name = bl_sink_of(output, dataset, rows)

/** The next rows, in the dataset's flat form. */
bool bl_sink_put(bl_sink *sink, const void *rows, int64_t count);

/** After the last rows. */
bool bl_sink_end(bl_sink *sink);

/** All of this rank's rows at once. */
bool bl_put_rows(bl_output *output, int dataset, bl_layout layout, const void *rows);

bool bl_is_staged(const bl_output *output, int dataset);

#endif
