#include "table/state.h"

#include <string.h>
#include <xxhash.h>

#include "comm/collective.h"
#include "comm/exchange.h"

static bool refuse_misfit(bl_context *ctx)
{
    return bl_fail(ctx, BALLAST_ERR_INPUT,
                   "the checkpoint was written by another build of ballast; remove its folder to "
                   "start again");
}

void bl_state_shared(bl_state *state, void *items, int64_t count, size_t size)
{
    bl_snapshot *snapshot = state->snapshot;
    int64_t bytes = count * (int64_t)size, end = state->shared_used + bytes;
    if (!bl_ok(state->ctx) || bytes == 0)
        return;
    if (!state->loading) {
        snapshot->shared = bl_grow(state->pool, snapshot->shared, &state->shared_room, end, 1);
        if (snapshot->shared)
            memcpy(snapshot->shared + state->shared_used, items, (size_t)bytes);
        snapshot->shared_bytes = end;
    } else if (end <= snapshot->shared_bytes) {
        memcpy(items, snapshot->shared + state->shared_used, (size_t)bytes);
    } else {
        refuse_misfit(state->ctx);
    }
    state->shared_used = end;
}

const void *bl_state_copy(bl_state *state, bl_pool *pool, const void *items, int64_t count,
                          size_t size)
{
    void *room = state->loading ? bl_alloc(pool, count, size) : (void *)items;
    bl_state_shared(state, room, count, size);
    return room;
}

const char *bl_state_text(bl_state *state, bl_pool *pool, const char *text)
{
    int64_t bytes = state->loading ? 1 : (int64_t)strlen(text) + 1;
    BL_STATE(state, bytes);
    return bl_state_copy(state, pool, text, bytes, 1);
}

void bl_state_rows(bl_state *state, void *records, int64_t count, size_t size)
{
    bl_context *ctx = state->ctx;
    bl_layout rows;
    if (!bl_number_items(ctx, count, &rows))
        return;
    if (state->arrays_used == BL_MAX_SNAPSHOT_ARRAYS) {
        bl_record_failure(ctx, BALLAST_ERR_MEMORY, "a state has too many arrays; report this");
        return;
    }
    bl_snapshot_array *array = &state->snapshot->arrays[state->arrays_used++];
    if (!state->loading) {
        *array = (bl_snapshot_array){rows, size, records};
        state->snapshot->array_count++;
    } else if (array->rows.total == rows.total && array->size == size) {
        bl_reslice(ctx, array->records, array->rows.count, size, records, count);
    } else {
        refuse_misfit(ctx);
    }
}

bool bl_snapshot_take(bl_pool *pool, bl_describe_fn *describe, void *user, bl_snapshot *snapshot)
{
    *snapshot = (bl_snapshot){0};
    describe(&(bl_state){pool->ctx, false, pool, snapshot}, user);
    return bl_agree(pool->ctx);
}

bool bl_snapshot_restore(bl_pool *pool, bl_snapshot *snapshot, bl_describe_fn *describe, void *user)
{
    bl_state state = {pool->ctx, true, pool, snapshot};
    describe(&state, user);
    if (state.shared_used != snapshot->shared_bytes || state.arrays_used != snapshot->array_count)
        refuse_misfit(pool->ctx);
    return bl_agree(pool->ctx);
}

uint64_t bl_hash_more(uint64_t hash, const void *bytes, size_t size)
{
    return XXH3_64bits_withSeed(bytes, size, hash);
}

bool bl_hash_table(bl_context *ctx, const bl_table *table, const int64_t *rows, int64_t count,
                   uint64_t *hash)
{
    BL_SCRATCH(scratch, ctx);
    float *spare = BL_NEW(scratch, float, table->columns);
    if (!spare)
        return false;
    const struct {
        const void *records;
        size_t size;
    } parts[] = {
        {table->label, sizeof *table->label},       {table->weight, sizeof *table->weight},
        {table->fold_key, sizeof *table->fold_key}, {table->time, sizeof *table->time},
        {table->passive, sizeof *table->passive},   {table->response, sizeof *table->response}};
    uint64_t sum = 0;
    for (int64_t i = 0; i < (rows ? count : table->rows.count); i++) {
        int64_t row = rows ? rows[i] : i, id = table->rows.first + row;
        uint64_t own = bl_hash_more(0, &id, sizeof id);
        if (table->values) {
            const bl_cells cells = bl_cells_of(table, row, 1, spare);
            own = bl_hash_more(own, cells.values, bl_cells_bytes(cells));
        }
        for (int p = 0; p < BL_COUNT(parts); p++)
            if (parts[p].records)
                own = bl_hash_more(own, (const char *)parts[p].records + row * parts[p].size,
                                   parts[p].size);
        sum += own;
    }
    if (!bl_allreduce(ctx, &sum, 1, BL_SUM_INT64))
        return false;
    *hash = bl_hash_more(bl_hash_more(*hash, &sum, sizeof sum), table->image, sizeof table->image);
    for (int j = 0; table->column && j < table->columns; j++)
        *hash = bl_hash_more(*hash, &table->column[j].categorical, sizeof(bool));
    return true;
}
