/* What the writer too must know of netCDF. Local. */
#ifndef BL_IO_READ_CONVENTION_NETCDF_H
#define BL_IO_READ_CONVENTION_NETCDF_H

#include "io/hdf5/h5.h"

/** Whether netCDF wrote the file, rather than some program that only uses its attributes. */
bool bl_is_netcdf(hid_t file);

#endif
