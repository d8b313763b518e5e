/* What the record needs in order to lie within an .h5ad file. Local. */
#ifndef BL_IO_WRITE_CONVENTION_ANNDATA_H
#define BL_IO_WRITE_CONVENTION_ANNDATA_H

#include "base/context.h"
#include "io/hdf5/h5.h"

/** Say what the group or dataset at path is, as AnnData expects, unless it says so already. */
bool bl_mark_for_anndata(bl_context *ctx, hid_t file, const char *path);

#endif
