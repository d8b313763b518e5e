/* Making tables from the caller's arrays, and showing what they hold. */
#include "api/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/texts.h"
#include "comm/collective.h"
#include "comm/exchange.h"
#include "table/classes.h"

bl_owned_table *bl_table_begin(bl_context *ctx, ballast_table **out)
{
    if (out)
        *out = NULL;
    if (!bl_call_enter(ctx) || !bl_call_needs(ctx, out, "table"))
        return NULL;
    bl_owned_table *owned = malloc(sizeof *owned);
    if (owned)
        *owned = (bl_owned_table){.pool.ctx = ctx};
    else
        bl_record_failure(ctx, BALLAST_ERR_MEMORY, "out of memory; use more nodes");
    return owned;
}

ballast_status bl_table_end(bl_context *ctx, bl_owned_table *owned, ballast_table **out)
{
    const ballast_status status = bl_call_leave(ctx);
    if (status == BALLAST_OK && owned) {
        owned->table.caller_rows = &owned->caller_rows;
        *out = &owned->table;
    } else if (owned) {
        json_array_clear(ctx->warnings);
        ballast_table_destroy(&owned->table);
    }
    return status;
}

void ballast_table_destroy(ballast_table *table)
{
    if (table)
        bl_pool_clear(&((bl_owned_table *)table)->pool);
    free(table);
}

int64_t ballast_share(const ballast_context *context, int64_t total_rows, int64_t *first)
{
    const bl_layout rows = bl_layout_of(context, total_rows);
    if (first)
        *first = rows.first;
    return rows.count;
}

static double integer_at(const void *values, ballast_type type, int64_t at)
{
    switch (type) {
    case BALLAST_INT8:
        return ((const int8_t *)values)[at];
    case BALLAST_INT16:
        return ((const int16_t *)values)[at];
    case BALLAST_INT32:
        return ((const int32_t *)values)[at];
    case BALLAST_INT64:
        return (double)((const int64_t *)values)[at];
    case BALLAST_UINT16:
        return ((const uint16_t *)values)[at];
    case BALLAST_UINT32:
        return ((const uint32_t *)values)[at];
    default:
        return (double)((const uint64_t *)values)[at];
    }
}

/* Bytes stay as they are, and other integers become floats. */
static bool hold_integers(bl_owned_table *owned, ballast_type type, bl_column *columns)
{
    bl_table *table = &owned->table;
    const int bits = 8 * (int)bl_type_size(type), sign = type < BALLAST_UINT8;
    for (int c = 0; c < table->columns; c++)
        columns[c] = (bl_column){.integer = true,
                                 .lowest = -sign * ldexp(1, bits - 1),
                                 .highest = ldexp(1, bits - sign) - 1};
    if (bl_holds_bytes(table))
        return true;
    table->type = bits <= 16 ? BALLAST_FLOAT32 : BALLAST_FLOAT64;
    void *wide = bl_alloc(&owned->pool, table->rows.count, bl_row_bytes(table));
    for (int64_t at = 0; wide && at < table->rows.count * table->columns; at++) {
        const double value = integer_at(table->values, type, at);
        if (fabs(value) >= 0x1p53)
            return bl_fail(owned->pool.ctx, BALLAST_ERR_INPUT,
                           "row %" PRId64 " has a whole number of 2^53 or more, which float64 "
                           "would round; use a coarser unit or a nearer origin",
                           table->rows.first + at / table->columns);
        bl_set_cell(table, wide, at, value);
    }
    table->values = wide;
    return wide != NULL;
}

static bool fill_table(bl_owned_table *owned, const void *values, ballast_type type,
                       int64_t local_rows, int columns, bool borrow)
{
    bl_context *ctx = owned->pool.ctx;
    BL_SCRATCH(scratch, ctx);
    if ((unsigned)type > BALLAST_UINT64)
        return bl_fail(ctx, BALLAST_ERR_INPUT, "there is no type %d; pass a ballast_type",
                       (int)type);
    if (local_rows < 0 || columns < 0 || columns > BL_MAX_COLUMNS)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "a table cannot have %" PRId64
                       " rows and %d columns; the limit is %d columns",
                       local_rows, columns, BL_MAX_COLUMNS);
    if (!values && local_rows > 0 && columns > 0)
        return bl_fail(ctx, BALLAST_ERR_INPUT, "rank %d has rows but passed NULL for them",
                       ctx->rank);
    bl_layout *caller = &owned->caller_rows;
    if (!bl_same_on_all_ranks(ctx, (int64_t)columns << 8 | type, "types or numbers of columns") ||
        !bl_number_items(ctx, local_rows, caller))
        return false;
    if (caller->total == 0)
        return bl_fail(ctx, BALLAST_ERR_INPUT, "no rank passed any rows");

    const bool real = type == BALLAST_FLOAT32 || type == BALLAST_FLOAT64;
    const bool held = real || type == BALLAST_UINT8;
    const bl_layout rows = bl_layout_of(ctx, caller->total);
    const bool aligned = values && (uintptr_t)values % bl_type_size(type) == 0;
    const bool in_place =
        (borrow || !held) && aligned && rows.first == caller->first && rows.count == local_rows;
    const size_t size = (size_t)columns * bl_type_size(type);
    void *moved = bl_alloc(held ? &owned->pool : scratch, in_place ? 0 : rows.count, size);
    bl_column *column = BL_NEW(&owned->pool, bl_column, columns);
    owned->table = (bl_table){rows, columns, type, in_place ? values : moved, .column = column};
    /* No other rank needs rows that are in place, so the rest line up without them. */
    return bl_reslice(ctx, values, in_place ? 0 : local_rows, size, moved,
                      in_place ? 0 : rows.count) &&
           (real || hold_integers(owned, type, column));
}

ballast_status ballast_table_create(ballast_context *context, const void *values, ballast_type type,
                                    int64_t local_rows, int columns, ballast_table **table)
{
    bl_owned_table *owned = bl_table_begin(context, table);
    if (owned)
        fill_table(owned, values, type, local_rows, columns, false);
    return bl_table_end(context, owned, table);
}

ballast_status ballast_table_borrow(ballast_context *context, const void *values, ballast_type type,
                                    int64_t local_rows, int columns, ballast_table **table)
{
    bl_owned_table *owned = bl_table_begin(context, table);
    if (owned)
        fill_table(owned, values, type, local_rows, columns, true);
    return bl_table_end(context, owned, table);
}

bool bl_check_owner(bl_context *ctx, const bl_table *table, const char *name)
{
    if (!table || !table->caller_rows)
        return true;
    /* A destroyed context's address may be used again, by one of other ranks. */
    const bl_layout rows = bl_layout_of(ctx, table->rows.total);
    return (((const bl_owned_table *)table)->pool.ctx == ctx && rows.first == table->rows.first &&
            rows.count == table->rows.count) ||
           bl_fail(ctx, BALLAST_ERR_INPUT,
                   "the argument '%s' is a table of another context; pass the context that it was "
                   "created with",
                   name);
}

static bool texts_differ(const char *a, const char *b)
{
    return a && b && !bl_same_text(a, b);
}

static int64_t code_at(const bl_classes *categories, int position)
{
    return categories->codes ? categories->codes[position] : position;
}

/* Either side may know categories that the other lacks, but no code may have two names. */
static bool categories_differ(const bl_classes *a, const bl_classes *b)
{
    for (int i = 0, j = 0; i < a->count && j < b->count;) {
        const int64_t left = code_at(a, i), right = code_at(b, j);
        if (left == right && texts_differ(a->names[i], b->names[j]))
            return true;
        i += left <= right;
        j += right <= left;
    }
    return false;
}

bool bl_check_columns(bl_context *ctx, const bl_table *table, const bl_column *columns, int count,
                      const char *other)
{
    BL_SCRATCH(scratch, ctx);
    for (int c = 0; count == table->columns && c < count; c++) {
        const bl_column *own = &table->column[c];
        const char *what = texts_differ(own->name, columns[c].name)   ? "another name"
                           : texts_differ(own->unit, columns[c].unit) ? "another unit"
                           : categories_differ(&own->categories, &columns[c].categories)
                               ? "other names for its codes"
                               : NULL;
        if (what)
            return bl_fail(
                ctx, BALLAST_ERR_INPUT,
                "%s has %s in the %s; pass the same columns in the same order, coded alike",
                bl_describe_column(scratch, table, c), what, other);
    }
    return true;
}

static bool list_contents(const bl_table *table, bl_result *result)
{
    json_t *names = json_array();
    for (int c = 0; c < table->columns; c++)
        json_array_append_new(names, table->column[c].name ? bl_json_text(table->column[c].name)
                                                           : json_null());
    bl_result_set(result, "rows", json_integer(table->rows.total));
    bl_result_set(result, "column_names", names);
    bl_result_set(result, "classes", bl_classes_json(&table->classes));
    result->aligned_with = table;
    return bl_result_add_rows(result, table) &&
           (!table->weight || bl_result_add(result, (bl_array){"weight", BALLAST_FLOAT64,
                                                               table->rows, 0, table->weight}));
}

ballast_status ballast_table_contents(ballast_context *context, const ballast_table *table,
                                      ballast_result **result)
{
    bl_result *made = bl_call_begin(context, result);
    if (made && bl_call_needs(context, table, "table") && bl_check_owner(context, table, "table"))
        list_contents(table, made);
    return bl_call_end(context, made, result);
}
