/* Telling a table what its rows and columns are. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "api/table.h"
#include "base/texts.h"
#include "comm/exchange.h"
#include "stats/sort.h"
#include "table/classes.h"
#include "table/state.h"

typedef bool table_change(bl_owned_table *owned, const void *argument);

/* A failed change leaves the table as it was. */
static ballast_status change(bl_context *ctx, bl_table *table, table_change *apply,
                             const void *argument)
{
    if (!bl_call_enter(ctx) || !bl_call_needs(ctx, table, "table") ||
        !bl_check_owner(ctx, table, "table"))
        return bl_call_leave(ctx);
    const bl_table before = *table;
    apply((bl_owned_table *)table, argument);
    if (bl_call_leave(ctx) != BALLAST_OK)
        *table = before;
    return ctx->status;
}

/* The caller's records in the standard layout. */
static void *take_in(bl_pool *pool, const bl_owned_table *owned, const void *records, size_t size)
{
    if (!records && owned->caller_rows.count > 0) {
        bl_record_failure(pool->ctx, BALLAST_ERR_INPUT, "rank %d has rows but passed NULL for them",
                          pool->ctx->rank);
        return NULL;
    }
    return bl_rebalance(pool->ctx, pool, records, owned->caller_rows.count, size, &(bl_layout){0});
}

static double *take_finite(bl_owned_table *owned, const void *numbers, const char *noun,
                           const char *remedy)
{
    double *taken = take_in(&owned->pool, owned, numbers, sizeof *taken);
    for (int64_t row = 0; taken && row < owned->table.rows.count; row++)
        if (!isfinite(taken[row]))
            bl_record_failure(owned->pool.ctx, BALLAST_ERR_INPUT,
                              "the %s of row %" PRId64 " is not finite; %s", noun,
                              owned->table.rows.first + row, remedy);
    return taken;
}

/* Also extends *hash by it. */
static const char *copy_text(bl_pool *pool, const char *text, uint64_t *hash)
{
    *hash = bl_hash_more(*hash, text ? text : "", text ? strlen(text) + 1 : 0);
    return text ? bl_format(pool, "%s", text) : NULL;
}

static bl_classes copy_names(bl_pool *pool, const char *const *names, int count, uint64_t *hash)
{
    if (count < 0 || count > BL_MAX_CLASSES) {
        bl_record_failure(pool->ctx, BALLAST_ERR_INPUT, "there cannot be %d names; the limit is %d",
                          count, BL_MAX_CLASSES);
        return (bl_classes){0};
    }
    const char **copies = BL_NEW(pool, const char *, count);
    for (int i = 0; copies && i < count; i++) {
        const char *name = names ? names[i] : NULL;
        if (!bl_call_needs(pool->ctx, name, "names"))
            break;
        copies[i] = copy_text(pool, name, hash);
    }
    const char **sorted = bl_ok(pool->ctx) ? bl_copy(pool, copies, count, sizeof *copies) : NULL;
    bl_sort_naturally(sorted, sorted ? count : 0);
    for (int i = 1; sorted && i < count; i++)
        if (strcmp(sorted[i - 1], sorted[i]) == 0)
            bl_record_failure(pool->ctx, BALLAST_ERR_INPUT,
                              "the name '%s' is given twice; give each once", sorted[i]);
    bl_release(pool, sorted);
    return (bl_classes){count, copies};
}

static bool set_labels(bl_owned_table *owned, const void *labels)
{
    BL_SCRATCH(scratch, owned->pool.ctx);
    bl_table *table = &owned->table;
    int32_t *label = BL_NEW(&owned->pool, int32_t, table->rows.count);
    const int64_t *values = take_in(scratch, owned, labels, sizeof *values);
    table->label = label;
    table->response = NULL;
    table->original_shares = NULL;
    return values && bl_classes_of_integers(scratch->ctx, &owned->pool, values, table->rows.count,
                                            &table->classes, label);
}

typedef struct named_labels {
    const int64_t *labels;
    const char *const *names;
    int count;
} named_labels;

static bool set_named_labels(bl_owned_table *owned, const void *argument)
{
    bl_context *ctx = owned->pool.ctx;
    const named_labels *given = argument;
    uint64_t hash = 0;
    const bl_classes all = copy_names(&owned->pool, given->names, given->count, &hash);
    if (!bl_same_on_all_ranks(ctx, (int64_t)hash, "names") || !set_labels(owned, given->labels))
        return false;
    bl_classes *classes = &owned->table.classes;
    int64_t *codes = BL_NEW(&owned->pool, int64_t, classes->count);
    for (int j = 0; codes && j < classes->count; j++) {
        if (!all.names || !bl_parse_integer(classes->names[j], &codes[j]) || codes[j] < 0 ||
            codes[j] >= all.count)
            return bl_fail(ctx, BALLAST_ERR_INPUT,
                           "the label %s has no name; labels count from 0 to %d", classes->names[j],
                           all.count - 1);
        classes->names[j] = all.names[codes[j]];
    }
    *classes = (bl_classes){classes->count, classes->names, .codes = codes};
    return codes != NULL;
}

static bool set_continuous_labels(bl_owned_table *owned, const void *labels)
{
    bl_table *table = &owned->table;
    table->label = NULL;
    table->classes = (bl_classes){0};
    table->original_shares = NULL;
    return (table->response = take_finite(owned, labels, "label", "leave that row out"));
}

static bool set_weights(bl_owned_table *owned, const void *weights)
{
    return (owned->table.weight =
                take_finite(owned, weights, "weight", "use 0 to leave a row out"));
}

static bool set_fold_keys(bl_owned_table *owned, const void *keys)
{
    return (owned->table.fold_key = take_in(&owned->pool, owned, keys, sizeof(uint64_t)));
}

static bool set_times(bl_owned_table *owned, const void *times)
{
    const double *given = take_finite(owned, times, "time", "leave that row out");
    uint64_t *keys = BL_NEW(&owned->pool, uint64_t, owned->table.rows.count);
    for (int64_t row = 0; given && keys && row < owned->table.rows.count; row++)
        keys[row] = bl_key_of_double(given[row]);
    bl_release(&owned->pool, given);
    return (owned->table.time = keys);
}

static bool set_split(bl_owned_table *owned, const void *inside)
{
    uint8_t *passive = take_in(&owned->pool, owned, inside, 1);
    for (int64_t row = 0; passive && row < owned->table.rows.count; row++)
        passive[row] = !passive[row];
    return (owned->table.passive = passive);
}

static bool set_columns(bl_owned_table *owned, const void *argument)
{
    bl_pool *pool = &owned->pool;
    const ballast_column *given = argument;
    bl_column *columns = bl_copy(pool, owned->table.column, owned->table.columns, sizeof *columns);
    uint64_t hash = 0;
    for (int c = 0;
         columns && bl_call_needs(pool->ctx, given, "columns") && c < owned->table.columns; c++) {
        bl_column *column = &columns[c];
        hash = bl_hash_more(hash, &given[c].kind, sizeof given[c].kind);
        column->name = copy_text(pool, given[c].name, &hash);
        column->unit = copy_text(pool, given[c].unit, &hash);
        column->categorical = given[c].kind == BALLAST_CATEGORIES;
        const bool named = column->categorical && given[c].categories;
        column->categories =
            copy_names(pool, given[c].categories, named ? given[c].category_count : 0, &hash);
        if ((unsigned)given[c].kind > BALLAST_CATEGORIES)
            return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                           "there is no kind %d of column; pass a ballast_column_kind",
                           (int)given[c].kind);
        if (given[c].kind == BALLAST_WHOLE_NUMBERS && !column->integer) {
            column->integer = true;
            column->lowest = -(column->highest = 0x1p53);
        }
    }
    owned->table.column = columns;
    return bl_same_on_all_ranks(pool->ctx, (int64_t)hash, "columns");
}

static bool set_categorical(bl_owned_table *owned, const void *argument)
{
    const int column = *(const int *)argument;
    if (!bl_same_on_all_ranks(owned->pool.ctx, column, "columns"))
        return false;
    if (column < 0 || column >= owned->table.columns)
        return bl_fail(owned->pool.ctx, BALLAST_ERR_INPUT,
                       "there is no column %d; they count from 0 to %d", column,
                       owned->table.columns - 1);
    return ((bl_column *)owned->table.column)[column].categorical = true;
}

static bool set_image(bl_owned_table *owned, const void *argument)
{
    const int *shape = memcpy(owned->table.image, argument, sizeof owned->table.image);
    if (shape[0] < 1 || shape[1] < 1 ||
        (double)shape[0] * shape[1] * shape[2] != owned->table.columns || shape[2] < 1)
        return bl_fail(
            owned->pool.ctx, BALLAST_ERR_INPUT,
            "an image of %d x %d x %d does not have the table's %d columns; check its shape",
            shape[0], shape[1], shape[2], owned->table.columns);
    return bl_same_on_all_ranks(owned->pool.ctx, (int64_t)shape[0] << 32 | shape[1], "shapes");
}

ballast_status ballast_table_set_labels(ballast_context *context, ballast_table *table,
                                        const int64_t *labels)
{
    return change(context, table, set_labels, labels);
}

ballast_status ballast_table_set_named_labels(ballast_context *context, ballast_table *table,
                                              const int64_t *labels, const char *const *names,
                                              int name_count)
{
    return change(context, table, set_named_labels, &(named_labels){labels, names, name_count});
}

ballast_status ballast_table_set_continuous_labels(ballast_context *context, ballast_table *table,
                                                   const double *labels)
{
    return change(context, table, set_continuous_labels, labels);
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

ballast_status ballast_table_set_times(ballast_context *context, ballast_table *table,
                                       const double *times)
{
    return change(context, table, set_times, times);
}

ballast_status ballast_table_set_split(ballast_context *context, ballast_table *table,
                                       const uint8_t *inside)
{
    return change(context, table, set_split, inside);
}

ballast_status ballast_table_set_columns(ballast_context *context, ballast_table *table,
                                         const ballast_column *columns)
{
    return change(context, table, set_columns, columns);
}

ballast_status ballast_table_set_categorical(ballast_context *context, ballast_table *table,
                                             int column)
{
    return change(context, table, set_categorical, &column);
}

ballast_status ballast_table_set_image(ballast_context *context, ballast_table *table, int height,
                                       int width, int channels)
{
    return change(context, table, set_image, (int[]){height, width, channels});
}
