/* The CSV files of one import, taken as one table. All collective. */
#ifndef BL_IO_CSV_FILES_H
#define BL_IO_CSV_FILES_H

#include "io/csv/scan.h"
#include "io/read/read.h"

/** The named files, in pool; NULL on failure. With an encoding, their text is converted to UTF-8
 * files in the folder `workspace`. */
bl_csv_file *bl_csv_list_files(bl_pool *pool, const char *const *names, int count,
                               const char *encoding, const char *workspace);

/** Find the table in each file, check that they have the same columns, and share out the rows. */
bool bl_csv_share_files(bl_pool *pool, const bl_csv_hints *hints, bl_csv_file *files, int count,
                        bl_csv_share *share);

/** A digest of each file's bytes as the user gave them, in pool; NULL on failure. */
bl_digest *bl_csv_digests(bl_pool *pool, const bl_csv_share *share);

#endif
