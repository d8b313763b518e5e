/* Memory. A pool owns allocations and frees them together, so a function can return from any
 * line. Functions put what they return in a pool that the caller passes, and temporaries in a
 * BL_SCRATCH pool. All are local. A failed allocation records the failure and gives NULL: check
 * each pointer, or bl_ok after several. */
#ifndef BL_BASE_POOL_H
#define BL_BASE_POOL_H

#include "base/context.h"

typedef struct bl_pool {
    bl_context *ctx;
    struct bl_allocation *newest;
} bl_pool;

/* What one rank's pools hold. Results may outlive their context, and so does this. */
typedef struct bl_ledger {
    _Atomic int64_t held; /* bytes, and 1 more while the context lives */
    int64_t most_held;
    int64_t room;           /* for all of them, during a job that knows its limit; else 0 */
    struct bl_spill *spill; /* see spill.h; NULL until a job sets a budget */
} bl_ledger;

/** NULL for lack of memory. */
bl_ledger *bl_open_ledger(void);
void bl_close_ledger(bl_ledger *ledger);

/** Free everything; the pool stays usable. */
void bl_pool_clear(bl_pool *pool);

/** Declare `bl_pool *name`, cleared when the enclosing block is left. */
#define BL_SCRATCH(name, context)                                                                  \
    __attribute__((cleanup(bl_pool_clear))) bl_pool name##_pool = {(context), NULL};               \
    bl_pool *const name = &name##_pool

/** Zeroed and 64-byte aligned; a count of 0 gives a valid pointer. */
void *bl_alloc(bl_pool *pool, int64_t count, size_t size);
#define BL_NEW(pool, type, count) ((type *)bl_alloc(pool, count, sizeof(type)))

void *bl_copy(bl_pool *pool, const void *items, int64_t count, size_t size);

/** Room for at least `needed` items in an array that holds *capacity, which may be NULL and 0.
 * Returns the array, perhaps moved; new items are zero. */
void *bl_grow(bl_pool *pool, void *items, int64_t *capacity, int64_t needed, size_t size);

/** Add an item to an array that bl_grow keeps, and raise count. False on failure. */
#define BL_APPEND(pool, items, count, capacity, item)                                              \
    (((items) = bl_grow(pool, (void *)(items), &(capacity), (count) + 1,                           \
                        sizeof(__typeof__(*(items))))) &&                                          \
     ((items)[(count)++] = (item), true))

/** Free one allocation early. NULL is allowed. */
void bl_release(bl_pool *pool, const void *memory);

/** Hand one allocation to another pool. */
void bl_adopt(bl_pool *to, bl_pool *from, const void *memory);

char *bl_format(bl_pool *pool, const char *format, ...) BL_PRINTF(2);

/** A part of a message, which may name options as bl_compose says. Empty on failure. */
const char *bl_phrase(bl_pool *pool, const char *format, ...) BL_PRINTF(2);

/** Split text at each separator, trimming blanks. The list is NULL-terminated. */
char **bl_split(bl_pool *pool, const char *text, char separator, int *count);

/** Local. bl_recover from a failure of BALLAST_ERR_INPUT, and give its message, in pool. NULL, and
 * no recovery, from any other state. */
const char *bl_take_input_fault(bl_pool *pool);

#endif
