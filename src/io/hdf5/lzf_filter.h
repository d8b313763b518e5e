/* h5py's LZF filter, which HDF5 itself lacks. */
#ifndef BL_IO_HDF5_LZF_FILTER_H
#define BL_IO_HDF5_LZF_FILTER_H

/** Local. For reading only. */
void bl_lzf_register(void);

#endif
