/* Arrays in scratch files, which is how a job streams data larger than its memory.
 *
 * Each array is a mapped file without a name, so the code that uses it cannot tell, and a killed
 * job leaves nothing behind. An alarm watches the process's resident size and, when that nears the
 * limit, lets go of all the arrays' pages; they come back from the page cache or the disk when they
 * are next touched. That is cheap for passes in the order of memory, and dear for others, which
 * therefore go a stretch at a time (stretches.h). All local.
 */
#ifndef BL_BASE_SPILL_H
#define BL_BASE_SPILL_H

#include "base/context.h"

typedef struct bl_spill bl_spill;

typedef struct bl_budget {
    int64_t room;     /* for this rank's arrays, in memory or resident from files */
    int64_t resident; /* what the whole process may hold */
    int sharers;      /* the ranks in the process */
    bool tight;       /* the arrays will not fit, so most of the room is kept for files' pages */
    bool lenient;     /* if no file can be had, an array that fits the room stays in memory */
    const char *folder;
} bl_budget;

/** Bytes of the process that are in memory now. */
int64_t bl_resident_bytes(void);

/** Sets or changes the budget, and makes *spill if that is NULL. */
bool bl_spill_begin(bl_context *ctx, bl_spill **spill, const bl_budget *budget);

/** Ends the budget; arrays stay in their files. NULL is allowed. */
void bl_spill_end(bl_spill *spill);

/** Once it has ended and has no arrays. NULL is allowed. */
void bl_spill_destroy(bl_spill *spill);

/** The folder, once this budget has needed it; else NULL. NULL is allowed. */
const char *bl_spill_folder(const bl_spill *spill);

/** The bytes that may be reached at random without streaming them again and again. NULL is allowed.
 */
int64_t bl_spill_stretch(const bl_spill *spill);

/** A zeroed array, if one of this size belongs in a file beside the `held` bytes of all arrays.
 * Else NULL, as on failure, which is recorded and sets *failed. */
void *bl_spill_array(bl_context *ctx, bl_spill *spill, int64_t held, size_t bytes, bool *failed);

/** On any thread. */
void bl_spill_release(bl_spill *spill, void *array, size_t bytes);

/** Until the budget ends, treats the caller's array as a spilled one if it is a mapped file too. */
void bl_spill_borrow(bl_spill *spill, const void *array, size_t bytes);

/** The most bytes that were in files at once, and all that were let go of. NULL gives zeros. */
void bl_spill_tally(const bl_spill *spill, int64_t *most_bytes, int64_t *dropped_bytes);

#endif
