/* Chunks of a staged dataset. All local.
 *
 * A staging file has whole pages for each chunk, and holes between them. A place starts with the
 * size of the compressed chunk that follows, or with 0 if its rows lie there as they are, as when
 * several ranks share it. */
#ifndef BL_IO_WRITE_CHUNK_H
#define BL_IO_WRITE_CHUNK_H

#include "io/write/parts.h"

enum { BL_GZIP_LEVEL = 4 };

typedef struct bl_chunker {
    const bl_output *output;
    const bl_output_dataset *dataset;
    int64_t rows;  /* in a chunk */
    int64_t start; /* in the staging file */
    char *buffer;  /* one chunk of flat rows */
    char *shuffled, *packed;
} bl_chunker;

/** The rows in each chunk of a dataset in a part, and the room that it takes when staged. */
int64_t bl_chunk_rows(const bl_output *output, int dataset, int part);
int64_t bl_staged_bytes(const bl_output *output, int dataset, int part);

/** In pool; NULL on failure. */
bl_chunker *bl_chunker_of(bl_pool *pool, const bl_output *output, int dataset, int part);

/** Stage count rows of one chunk, from `row` of the part on. They start the buffer. The
 * offsets of range are not used. */
bool bl_stage_rows(const bl_chunker *chunker, int stage, bl_own_range range, int64_t row,
                   int64_t count);

/** Store all staged chunks of an open dataset of `rows` rows. */
bool bl_store_chunks(const bl_chunker *chunker, int stage, hid_t dataset, int64_t rows);

#endif
