/* Dense rows on their way into a CSR matrix. Its size must be known before the output is laid out,
 * so the rows are shown twice: to be counted, and to be written. */
#ifndef BL_IO_WRITE_SPARSE_ROWS_H
#define BL_IO_WRITE_SPARSE_ROWS_H

#include "io/write/sink.h"
#include "io/write/transfer.h"

/* The datasets are the members of bl_row_format. A folder has one more: each part's pointers start
 * from 0, so it also keeps its stretch of the whole matrix's, for the index to show. */
enum { BL_WHOLE_POINTERS = BL_MAX_MEMBERS };

/* Members are private. */
typedef struct bl_sparse_rows {
    bl_pool *pool;
    const bl_transfer *transfer;
    bl_output_dataset *datasets;
    int first_dataset; /* the position of those in the output */
    bl_layout rows, entries;
    int64_t *ends; /* per row: the entries of this rank up to and including it */
    int64_t counted;
    bl_sink *values, *indices;
} bl_sparse_rows;

/** Local. Describe the datasets of a matrix at path, from datasets[*count] on, and raise *count.
 * Arrays are in pool. */
bool bl_sparse_rows_of(bl_pool *pool, const bl_transfer *transfer, const char *path, bl_layout rows,
                       const char *whole_pointers, bl_output_dataset *datasets, int *count,
                       bl_sparse_rows *matrix);

/** Shows take all of this rank's rows, in order. Collective. */
typedef bool bl_row_taker(void *taker, const void *rows, int64_t count);
typedef bool bl_row_maker(void *maker, bl_row_taker *take, void *taker);

/* Collective, as bl_contents' measure and fill. */
bool bl_measure_sparse_rows(const bl_output *output, bl_sparse_rows *matrix, bl_row_maker *make,
                            void *maker);
bool bl_put_sparse_rows(bl_output *output, bl_sparse_rows *matrix, bl_row_maker *make, void *maker);

#endif
