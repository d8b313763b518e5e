/* The folder of --checkpoint, as the context's store. Its manifest says which job it belongs to,
 * and each loop has a file with its latest state and one with the state before. Collective. */
#ifndef BL_IO_CHECKPOINT_CHECKPOINTS_H
#define BL_IO_CHECKPOINT_CHECKPOINTS_H

#include "io/read/read.h"
#include "table/checkpoint.h"

/** Creates the folder if need be, and refuses one of other settings. Sets ctx->store, which lives
 * in pool. */
bool bl_checkpoints_open(bl_context *ctx, bl_pool *pool, const char *folder, double interval,
                         const json_t *settings);

/** The job has read this, by which a folder of other inputs is refused. Needs no store. */
bool bl_checkpoints_note_input(bl_context *ctx, const bl_input *input);

/** The same for inputs in memory, which needs a store. */
bool bl_checkpoints_note_hash(bl_context *ctx, uint64_t hash);

/** Note that the job is about to publish path, though it has more to write. If it gets no further,
 * the file is still its own when it resumes, as *claimed then tells. Need no store. */
bool bl_checkpoints_claim(bl_context *ctx, const char *path);
bool bl_checkpoints_claimed(bl_context *ctx, const char *path, bool *claimed);

/** Local. The numbers of states "loaded", "saved" and found "torn" so far, as a new object. */
json_t *bl_checkpoints_tally(const bl_context *ctx);

/** Local, once the ranks agree on how the job ended. A finished job's files are removed, and the
 * folder too unless it holds others. */
void bl_checkpoints_close(bl_context *ctx);

#endif
