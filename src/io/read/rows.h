/* Reading ranges of rows of one dataset, whatever files they lie in. All local. */
#ifndef BL_IO_READ_ROWS_H
#define BL_IO_READ_ROWS_H

#include "io/hdf5/fetch.h"
#include "io/read/shards.h"

/* Keeps one file open, with a cache for one band of chunks: ranges read in ascending order
 * decompress each chunk once. Members are private. */
typedef struct bl_row_reader {
    bl_context *ctx;
    const bl_dataset *dataset;
    bl_pool pool; /* of the open file */
    int shard;    /* the open file; -1 if none */
    bl_row_format format;
    bl_fetcher fetcher;
    bl_conversion conversion;
    int64_t rows_until_reopening;
} bl_row_reader;

bl_row_reader bl_row_reader_of(bl_context *ctx, const bl_dataset *dataset);
void bl_row_reader_close(bl_row_reader *reader);

/** Declare `bl_row_reader name`, closed when the enclosing block is left. */
#define BL_ROW_READER(name, ctx, dataset)                                                          \
    __attribute__((cleanup(bl_row_reader_close))) bl_row_reader name =                             \
        bl_row_reader_of(ctx, dataset)

/** The rows with ids from first on, in dataset->format. The caller calls bl_rows_reclaim. */
bool bl_read_rows(bl_row_reader *reader, int64_t first, int64_t count, void *rows);

/** Sees count rows from id `first` on, all of one file and in that file's own format. */
typedef bool bl_band_visitor(void *user, const bl_row_format *format, const char *rows,
                             int64_t first, int64_t count);

/** Show visit, unless it is NULL, these rows in order, a few at a time. Unless `keep` is NULL they
 * are read into it, as by bl_read_rows; the dataset must then be uniform. */
bool bl_visit_rows(bl_row_reader *reader, int64_t first, int64_t total, char *keep,
                   bl_band_visitor *visit, void *user);

/** Rows that a visitor is being shown, in dataset->format. The caller calls bl_rows_reclaim. */
bool bl_convert_band(const bl_row_reader *reader, const char *rows, int64_t count, void *out);

/** The position of the last shard that starts at or before id. */
int bl_shard_holding(const bl_shard *shards, int count, int64_t id);

#endif
