/* Reading, writing and flushing files without HDF5. Local. */
#ifndef BL_IO_HDF5_PLAIN_FILE_H
#define BL_IO_HDF5_PLAIN_FILE_H

#include "base/context.h"

/** Whole transfers at an offset of an open file; false with errno set otherwise. */
bool bl_write_at(int file, const void *bytes, int64_t size, int64_t offset);
bool bl_read_at(int file, void *bytes, int64_t size, int64_t offset);

/** Create or replace a file of so many zeros, as a hole; false with errno set otherwise. */
bool bl_create_sized(const char *path, int64_t size);

/** Flush a file or folder to its disk; false with errno set otherwise. */
bool bl_flush_path(const char *path);

/** Fail with the command that converts it, if a file, folder or glob holds Parquet or the like. */
bool bl_refuse_convertible(bl_context *ctx, const char *spec);

/** Record that writing the output at path failed for the reason in errno. Returns false. */
bool bl_fail_writing(bl_context *ctx, const char *path);

#endif
