/* Digests: wrapping sums of a 128-bit hash of each row with its id, so parts add in any order. */
#ifndef BL_IO_READ_DIGEST_H
#define BL_IO_READ_DIGEST_H

#include "io/hdf5/format.h"
#include "io/read/input.h"

/** Local. Add count rows of plain bytes, whose ids run from first_id. */
void bl_digest_add(bl_digest *digest, uint64_t first_id, const void *rows, int64_t count,
                   size_t row_bytes);

/** Local. The same for rows that may hold pointers: texts and ragged arrays of numbers count
 * by their contents, and references not at all. */
bool bl_digest_add_rows(bl_context *ctx, bl_digest *digest, uint64_t first_id,
                        const bl_row_format *format, const void *rows, int64_t count);

/** Local. */
void bl_digest_merge(bl_digest *digest, bl_digest other);

/** Collective. In place: the sums over all ranks. */
bool bl_digest_total(bl_context *ctx, bl_digest *digests, int64_t count);

/** Local. 32 hexadecimal digits, high half first, in pool. */
const char *bl_digest_text(bl_pool *pool, bl_digest digest);

/** Local. A 64-bit hash. */
uint64_t bl_hash_bytes(const void *bytes, size_t size);

#endif
