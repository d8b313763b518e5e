/* Every rank looks columns up in a file set's reference file, and every output part copies its
 * attributes. They do so from excerpts, which rank 0 has read for all. */
#ifndef BL_IO_READ_REFERENCE_H
#define BL_IO_READ_REFERENCE_H

#include "io/read/schema.h"

/** Collective. Sets files->excerpts, in pool. */
bool bl_share_reference(bl_pool *pool, bl_file_set *files);

/** Local. bl_h5_open for a file of the set that all ranks may look at. */
static inline hid_t bl_open_shared(bl_context *ctx, const bl_file_set *files, int position)
{
    return bl_open_excerpted(ctx, &files->excerpts, files->shards[position].name);
}

static inline hid_t bl_open_reference(bl_context *ctx, const bl_file_set *files)
{
    return bl_open_shared(ctx, files, files->reference);
}

#endif
