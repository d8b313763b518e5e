/* Tables made from the caller's arrays. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "api/call.h"
#include "comm/collective.h"
#include "comm/exchange.h"
#include "table/classes.h"

typedef struct owned_table {
    bl_table table; /* first, so that the handle is also this struct's address */
    bl_pool pool;
    bl_layout caller_rows;
    bl_column *column;
} owned_table;

/* The caller's records in the standard layout. */
static void *take_in(bl_context *ctx, bl_pool *pool, const owned_table *owned, const void *records,
                     size_t size)
{
    if (!records && owned->caller_rows.count > 0 && size > 0) {
        bl_record_failure(ctx, BALLAST_ERR_INPUT, "rank %d has rows but passed NULL for them",
                          ctx->rank);
        return NULL;
    }
    bl_layout layout;
    return bl_rebalance(ctx, pool, records, owned->caller_rows.count, size, &layout);
}

static bool fill_table(bl_context *ctx, owned_table *owned, const void *values, ballast_type type,
                       int64_t local_rows, int columns)
{
    if (type != BALLAST_FLOAT32 && type != BALLAST_FLOAT64)
        return bl_fail(ctx, BALLAST_ERR_INPUT, "a table's values must be float32 or float64");
    if (local_rows < 0 || columns < 0 || columns > BL_MAX_COLUMNS)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "a table cannot have %" PRId64
                       " rows and %d columns; the limit is %d columns",
                       local_rows, columns, BL_MAX_COLUMNS);
    bl_layout *caller = &owned->caller_rows;
    if (!bl_same_on_all_ranks(ctx, 2 * (int64_t)columns + type, "types or numbers of columns") ||
        !bl_number_items(ctx, local_rows, caller))
        return false;
    if (caller->total == 0)
        return bl_fail(ctx, BALLAST_ERR_INPUT, "no rank passed any rows");
    owned->column = BL_NEW(&owned->pool, bl_column, columns);
    owned->table = (bl_table){.rows = bl_layout_of(ctx, caller->total),
                              .columns = columns,
                              .type = type,
                              .column = owned->column,
                              .caller_rows = caller};
    owned->table.values = take_in(ctx, &owned->pool, owned, values, bl_row_bytes(&owned->table));
    return bl_ok(ctx);
}

ballast_status ballast_table_create(ballast_context *context, const void *values, ballast_type type,
                                    int64_t local_rows, int columns, ballast_table **table)
{
    if (!context)
        return BALLAST_ERR_INPUT;
    bl_call_enter(context);
    owned_table *owned = table ? malloc(sizeof *owned) : NULL;
    if (owned) {
        *owned = (owned_table){.pool.ctx = context};
        fill_table(context, owned, values, type, local_rows, columns);
    } else if (table) {
        bl_record_failure(context, BALLAST_ERR_MEMORY, "out of memory; use more nodes");
    } else {
        bl_record_failure(context, BALLAST_ERR_INPUT, "the argument 'table' is NULL");
    }
    if (bl_call_leave(context) != BALLAST_OK) {
        ballast_table_destroy((ballast_table *)owned);
        owned = NULL;
    }
    if (table)
        *table = (ballast_table *)owned;
    return context->status;
}

void ballast_table_destroy(ballast_table *table)
{
    owned_table *owned = (owned_table *)table;
    if (owned)
        bl_pool_clear(&owned->pool);
    free(owned);
}

bool bl_call_takes_table(bl_context *ctx, const bl_table *table, const char *name)
{
    if (!table || !table->caller_rows)
        return true;
    /* A view of a table still points into the original. */
    const owned_table *owned =
        (const void *)((const char *)table->caller_rows - offsetof(owned_table, caller_rows));
    /* A destroyed context's address may be used again, by one of other ranks. */
    bl_layout rows = bl_layout_of(ctx, table->rows.total);
    return (owned->pool.ctx == ctx && rows.first == table->rows.first &&
            rows.count == table->rows.count) ||
           bl_fail(ctx, BALLAST_ERR_INPUT,
                   "the argument '%s' is a table of another context; pass the context that it was "
                   "created with",
                   name);
}

typedef bool table_change(bl_context *ctx, owned_table *owned, const void *argument);

/* A failed change leaves the table as it was. */
static ballast_status change(bl_context *ctx, bl_table *table, table_change *apply,
                             const void *argument)
{
    if (!ctx)
        return BALLAST_ERR_INPUT;
    bl_call_enter(ctx);
    if (!table)
        bl_record_failure(ctx, BALLAST_ERR_INPUT, "the argument 'table' is NULL");
    if (!table || !bl_call_takes_table(ctx, table, "table"))
        return bl_call_leave(ctx);
    owned_table *owned = (owned_table *)table;
    bl_table before = *table;
    apply(ctx, owned, argument);
    if (bl_call_leave(ctx) != BALLAST_OK)
        *table = before;
    return ctx->status;
}

static bool set_labels(bl_context *ctx, owned_table *owned, const void *labels)
{
    BL_SCRATCH(scratch, ctx);
    bl_table *table = &owned->table;
    int32_t *label = BL_NEW(&owned->pool, int32_t, table->rows.count);
    const int64_t *values = take_in(ctx, scratch, owned, labels, sizeof *values);
    table->label = label;
    return values && bl_classes_of_integers(ctx, &owned->pool, values, table->rows.count,
                                            &table->classes, label);
}

static bool set_weights(bl_context *ctx, owned_table *owned, const void *weights)
{
    bl_table *table = &owned->table;
    table->weight = take_in(ctx, &owned->pool, owned, weights, sizeof *table->weight);
    for (int64_t row = 0; table->weight && row < table->rows.count; row++) {
        if (!isfinite(table->weight[row]))
            return bl_fail(ctx, BALLAST_ERR_INPUT,
                           "the weight of row %" PRId64 " is not finite; use 0 to leave a row out",
                           table->rows.first + row);
    }
    return table->weight != NULL;
}

static bool set_fold_keys(bl_context *ctx, owned_table *owned, const void *keys)
{
    owned->table.fold_key = take_in(ctx, &owned->pool, owned, keys, sizeof(uint64_t));
    return owned->table.fold_key != NULL;
}

static bool set_categorical(bl_context *ctx, owned_table *owned, const void *argument)
{
    int column = *(const int *)argument;
    if (!bl_same_on_all_ranks(ctx, column, "columns"))
        return false;
    if (column < 0 || column >= owned->table.columns)
        return bl_fail(ctx, BALLAST_ERR_INPUT, "there is no column %d; they count from 0 to %d",
                       column, owned->table.columns - 1);
    owned->column[column].categorical = true;
    return true;
}

ballast_status ballast_table_set_labels(ballast_context *context, ballast_table *table,
                                        const int64_t *labels)
{
    return change(context, table, set_labels, labels);
}

ballast_status ballast_table_set_weights(ballast_context *context, ballast_table *table,
                                         const double *weights)
{
    return change(context, table, set_weights, weights);
}

ballast_status ballast_table_set_fold_keys(ballast_context *context, ballast_table *table,
                                           const int64_t *keys)
{
    return change(context, table, set_fold_keys, keys);
}

ballast_status ballast_table_set_categorical(ballast_context *context, ballast_table *table,
                                             int column)
{
    return change(context, table, set_categorical, &column);
}
