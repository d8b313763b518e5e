/* Reading a few features of a few rows, wherever in the input they lie. */
#ifndef BL_IO_READ_CELLS_H
#define BL_IO_READ_CELLS_H

#include "io/read/read.h"

/** Local. Fills rows x columns values. ids may repeat and come in any order; features are columns
 * of the input's table, and hold numbers. */
bool bl_read_cells(const bl_input *input, const int64_t *ids, int64_t rows, const int *features,
                   int columns, double *values);

#endif
