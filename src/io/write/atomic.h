/* Putting a file or folder under its final name whole, or not at all. Local unless stated. */
#ifndef BL_IO_WRITE_ATOMIC_H
#define BL_IO_WRITE_ATOMIC_H

#include "base/pool.h"

/* Where two folders cannot be swapped at once, the old one waits as `built` with this ending. */
#define BL_SET_ASIDE ".old"

/** Fail unless path could be published: see bl_check_destination. */
bool bl_check_path(bl_context *ctx, const char *path, bool force, const char *const *inputs);

/** The part of that which concerns inputs. */
bool bl_check_not_input(bl_context *ctx, const char *path, const char *const *inputs);

/** Collective. Make a hidden folder with a unique name beside path, to build the output and keep
 * scratch files in. Its name is in pool; NULL on failure. Those that killed jobs left for the same
 * path are removed if that is certainly safe, and otherwise named in a notice. */
const char *bl_workspace_create(bl_pool *pool, const char *path);

/** Rename `built`, a flushed file or folder in a workspace, to path. Without force nothing is
 * replaced, even if it appeared a moment ago. With it, the old output moves into the workspace. */
bool bl_publish(bl_context *ctx, const char *built, const char *path, bool force);

/** Collective, also after a failure. Remove a workspace, unless it is NULL, and all that is in it.
 * Returns bl_agree's verdict on the work so far. */
bool bl_workspace_remove(bl_context *ctx, const char *workspace);

#endif
