/* Sharing the rows of CSV files among ranks, and going through a share. */
#ifndef BL_IO_CSV_SCAN_H
#define BL_IO_CSV_SCAN_H

#include "io/csv/sniff.h"

/* Positions count through the rows' bytes of all files, one file after another. */
typedef struct bl_csv_share {
    bl_context *ctx;
    const bl_csv_file *files;
    int file_count;
    bl_csv_shape shape;
    int64_t begin, end;   /* this rank has the records that start in between */
    int64_t lines_before; /* between the start of the file that holds begin, and begin */
} bl_csv_share;

/** Collective. Fill in this rank's range: about an equal part of the bytes, in whole records. */
bool bl_csv_divide(bl_csv_share *share);

/** Local. Call visit for each row of the share, until it returns false. Rows that are empty or
 * repeat the header are passed over, and one of the wrong length is a failure. */
typedef bool bl_row_visitor(const bl_csv_file *file, const bl_csv_record *row, void *user);
bool bl_csv_scan(const bl_csv_share *share, bl_row_visitor *visit, void *user);

#endif
