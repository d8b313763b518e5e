/* What the writer too must know of AnnData. Local. */
#ifndef BL_IO_READ_CONVENTION_ANNDATA_H
#define BL_IO_READ_CONVENTION_ANNDATA_H

#include "base/context.h"
#include "io/hdf5/h5.h"

/** Whether the file as a whole is an .h5ad. */
bool bl_is_anndata(bl_context *ctx, hid_t file);

#endif
