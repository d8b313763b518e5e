/* One saved state in one file: a header, the shared bytes, and each array of rows in the order of
 * its ids. Every rank writes and reads its own range. Collective. */
#ifndef BL_IO_CHECKPOINT_STATE_FILE_H
#define BL_IO_CHECKPOINT_STATE_FILE_H

#include "table/state.h"

/** Creates or replaces the file, and flushes it. `owner` is any number that the reader knows. */
bool bl_write_state_file(bl_context *ctx, const char *path, uint64_t owner,
                         const bl_snapshot *snapshot);

typedef enum bl_state_file { BL_STATE_ABSENT, BL_STATE_TORN, BL_STATE_WHOLE } bl_state_file;

/** Fills snapshot, in pool, only if the file is whole. */
bool bl_read_state_file(bl_context *ctx, bl_pool *pool, const char *path, uint64_t owner,
                        bl_snapshot *snapshot, bl_state_file *found);

#endif
