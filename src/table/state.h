/* The state of a long loop, in a form that any number of ranks can load. One function describes it
 * in both directions, by naming its parts in a fixed order. The calls that name a part return no
 * verdict: a failure is recorded, and the rest do nothing. */
#ifndef BL_TABLE_STATE_H
#define BL_TABLE_STATE_H

#include "table/table.h"

enum { BL_MAX_SNAPSHOT_ARRAYS = 8 };

typedef struct bl_snapshot_array {
    bl_layout rows; /* any cut into consecutive ranges */
    size_t size;    /* of a record */
    void *records;
} bl_snapshot_array;

typedef struct bl_snapshot {
    char *shared; /* what is the same on every rank */
    int64_t shared_bytes;
    bl_snapshot_array arrays[BL_MAX_SNAPSHOT_ARRAYS];
    int array_count;
} bl_snapshot;

typedef struct bl_state {
    bl_context *ctx;
    bool loading;

    bl_pool *pool;
    bl_snapshot *snapshot;
    int64_t shared_room, shared_used;
    int arrays_used;
} bl_state;

/** Collective. Every rank names the same parts. */
typedef void bl_describe_fn(bl_state *state, void *user);

/** Local. Items that are the same on every rank, and hold no pointers. */
void bl_state_shared(bl_state *state, void *items, int64_t count, size_t size);
#define BL_STATE(state, variable) bl_state_shared(state, &(variable), 1, sizeof(variable))

/** Local. The same where the room does not exist before loading: gives items when saving, and a new
 * array in pool (NULL on failure) when loading. Name count first. */
const void *bl_state_copy(bl_state *state, bl_pool *pool, const void *items, int64_t count,
                          size_t size);
const char *bl_state_text(bl_state *state, bl_pool *pool, const char *text);

/** Collective. This rank's `count` records of an array that, joined in rank order, is the same on
 * any number of ranks. */
void bl_state_rows(bl_state *state, void *records, int64_t count, size_t size);

/** Collective. The snapshot lives in pool, and borrows the arrays of rows. */
bool bl_snapshot_take(bl_pool *pool, bl_describe_fn *describe, void *user, bl_snapshot *snapshot);
bool bl_snapshot_restore(bl_pool *pool, bl_snapshot *snapshot, bl_describe_fn *describe,
                         void *user);

/** Local. Extend a hash by some bytes. */
uint64_t bl_hash_more(uint64_t hash, const void *bytes, size_t size);

/** Collective. Extend a hash by all that a method can see of a table's rows: those at `count`
 * listed positions on this rank, or all if rows is NULL. */
bool bl_hash_table(bl_context *ctx, const bl_table *table, const int64_t *rows, int64_t count,
                   uint64_t *hash);

#endif
