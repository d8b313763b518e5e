#include "stats/missing.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "comm/collective.h"
#include "comm/exchange.h"
#include "kernel/columns.h"
#include "stats/merge.h"
#include "stats/moments.h"
#include "stats/sort.h"
#include "table/band.h"
#include "table/points.h"
#include "table/precision.h"

const ballast_option bl_missing_option = BL_CHOICE_OPTION("missing", "refuse", "refuse|drop|impute",
                                                          "what to do about NaN and infinity");

const ballast_option bl_missing_or_keep_option = BL_CHOICE_OPTION(
    "missing", NULL, "refuse|drop|impute|keep",
    "what to do about NaN and infinity; classifiers keep them by default, and all else refuses");

bl_missing bl_option_missing(bl_options *options, bool can_keep)
{
    bl_options_default(options, &bl_missing_option, can_keep ? "keep" : "refuse");
    return (bl_missing)bl_option_choice(options,
                                        can_keep ? &bl_missing_or_keep_option : &bl_missing_option);
}

static bool rows_finite(const bl_context *ctx, const bl_table *table, int64_t row, int64_t count)
{
    return bl_holds_bytes(table) ||
           ctx->kernels->columns->all_finite(bl_cells_of(table, row, count, NULL));
}

int64_t bl_mark_whole_rows(const bl_context *ctx, const bl_table *table, uint8_t *whole)
{
    int64_t count = table->rows.count, broken = 0;
    memset(whole, 1, (size_t)count);
    if (rows_finite(ctx, table, 0, count))
        return 0;
    for (int64_t row = 0; row < count; row++) {
        whole[row] = rows_finite(ctx, table, row, 1);
        broken += !whole[row];
    }
    return broken;
}

typedef struct search {
    bl_context *ctx;
    const bl_table *table;
    uint8_t *whole;
    int64_t broken;
} search;

static bool mark_band(void *user, const bl_table *band, int64_t row)
{
    search *work = user;
    work->broken += bl_mark_whole_rows(work->ctx, band, work->whole + row);
    return bl_progress(work->ctx, row + band->rows.count, work->table->rows.count);
}

static bool refuse_row(void *user, const bl_table *band, int64_t row)
{
    const search *work = user;
    BL_SCRATCH(scratch, work->ctx);
    int column = 0;
    while (column + 1 < band->columns && isfinite(bl_value(band, 0, column)))
        column++;
    return bl_fail(work->ctx, BALLAST_ERR_INPUT,
                   "%s has %s in %s (rows with missing values: %" PRId64 " of %" PRId64
                   "); use {missing=drop} or {missing=impute}",
                   bl_describe_row(scratch, work->table, row),
                   isnan(bl_value(band, 0, column)) ? "NaN" : "infinity",
                   bl_describe_column(scratch, band, column), work->broken, band->rows.total);
}

bool bl_refuse_missing(bl_context *ctx, const bl_table *table, const uint8_t *whole, int64_t broken)
{
    const uint8_t *first = memchr(whole, 0, (size_t)table->rows.count);
    if (first)
        bl_visit_table(table, (bl_band){first - whole, 1}, 1, refuse_row,
                       &(search){ctx, table, .broken = broken});
    return bl_agree(ctx);
}

/* Ties go to the smallest, and a column without finite values gets 0. */
static bool commonest_value(bl_context *ctx, const bl_table *table, int column, double *value)
{
    BL_SCRATCH(scratch, ctx);
    uint64_t *keys = BL_NEW(scratch, uint64_t, table->rows.count);
    int64_t count = 0, most = 0;
    for (int64_t row = 0; keys && row < table->rows.count; row++) {
        if (isfinite(bl_value(table, row, column)))
            keys[count++] = bl_key_of_double(bl_value(table, row, column));
    }
    const int64_t *equal = keys ? bl_count_by_key(scratch, keys, count, &most) : NULL;
    *value = most > 0 ? HUGE_VAL : 0;
    for (int64_t i = 0; equal && i < count; i++)
        if (equal[i] == most)
            *value = BL_MIN(*value, bl_double_of_key(keys[i]));
    return bl_allreduce(ctx, value, 1, BL_MIN_DOUBLE);
}

double *bl_imputed_values(bl_context *ctx, bl_pool *pool, const bl_table *table)
{
    bl_moments moments;
    if (!bl_moments_of(ctx, pool, table, NULL, &moments))
        return NULL;
    double *fill = moments.mean;
    for (int c = 0; c < table->columns; c++) {
        if (table->column[c].categorical && !commonest_value(ctx, table, c, &fill[c]))
            return NULL;
        if (table->column[c].integer)
            fill[c] = rint(fill[c]);
        if (table->type != BALLAST_FLOAT64)
            fill[c] = (float)fill[c];
    }
    return fill;
}

bool bl_fill_missing(bl_pool *pool, const bl_table *table, const double *fill, bl_table *out)
{
    void *values = bl_copy(pool, table->values, table->rows.count, bl_row_bytes(table));
    for (int64_t row = 0; values && row < table->rows.count; row++) {
        for (int c = 0; c < table->columns; c++)
            if (!isfinite(bl_value(table, row, c)))
                bl_set_cell(table, values, row * table->columns + c, fill[c]);
    }
    *out = *table;
    out->values = values;
    return values != NULL;
}

bool bl_drop_missing(bl_context *ctx, bl_pool *pool, const bl_table *table, const uint8_t *whole,
                     int64_t broken, bl_table *out)
{
    if (broken == table->rows.total)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "every row has a missing value, so {missing=drop} leaves nothing; use "
                       "{missing=impute}, or {exclude} the empty columns");
    bl_warn(ctx, "dropped %" PRId64 " of %" PRId64 " rows for missing values", broken,
            table->rows.total);
    return bl_table_filter(ctx, pool, table, whole, out);
}

bool bl_handle_missing(bl_context *ctx, bl_pool *pool, const bl_table *table, bl_missing policy,
                       bl_table *out)
{
    BL_SCRATCH(scratch, ctx);
    *out = *table;
    if (policy == BL_MISSING_KEEP || table->columns == 0 || bl_holds_bytes(table) ||
        (!table->values && !table->feed))
        return true;
    search work = {ctx, table, BL_NEW(scratch, uint8_t, table->rows.count)};
    if (!work.whole ||
        !bl_visit_table(table, (bl_band){0, table->rows.count}, bl_band_length(bl_row_bytes(table)),
                        mark_band, &work) ||
        !bl_total(ctx, &work.broken, 1))
        return false;
    const int64_t broken = work.broken;
    if (broken == 0)
        return true;
    if (policy == BL_MISSING_REFUSE)
        return bl_refuse_missing(ctx, table, work.whole, broken);
    if (policy == BL_MISSING_DROP)
        return bl_drop_missing(ctx, pool, table, work.whole, broken, out);
    bl_warn(ctx, "imputed missing values in %" PRId64 " of %" PRId64 " rows", broken,
            table->rows.total);
    const double *fill = bl_imputed_values(ctx, scratch, table);
    return fill && bl_fill_missing(pool, table, fill, out);
}

void *bl_align_with_input(bl_context *ctx, bl_pool *pool, const bl_table *input,
                          const bl_table *used, void *records, size_t size, const void *absent)
{
    if (used->rows.total == input->rows.total)
        return records;
    char *aligned = bl_alloc(pool, input->rows.count, size);
    if (!aligned)
        return NULL;
    for (int64_t row = 0; row < input->rows.count; row++)
        memcpy(aligned + (size_t)row * size, absent, size);
    return bl_scatter(ctx, records, size, used->input_id, used->rows.count, input->rows, aligned)
               ? aligned
               : NULL;
}

static bool complete_sides(bl_context *ctx, bl_pool *pool, const bl_table *source,
                           const bl_table *target, bl_missing policy, bl_table *used_source,
                           bl_table *used_target)
{
    if (!bl_handle_missing(ctx, pool, source, policy, used_source) ||
        !bl_handle_missing(ctx, pool, target, policy, used_target))
        return false;
    if (policy != BL_MISSING_IMPUTE)
        return true;
    const double *fill = bl_imputed_values(ctx, pool, source);
    if (!fill || used_target->values == target->values)
        return fill != NULL;
    bl_release(pool, used_target->values);
    return bl_fill_missing(pool, target, fill, used_target);
}

/* Rounding comes last, so that an imputed value too is the same on both sides. */
bool bl_handle_missing_sides(bl_context *ctx, bl_pool *pool, const bl_table *source,
                             const bl_table *target, bl_missing policy, bl_table *used_source,
                             bl_table *used_target)
{
    BL_SCRATCH(scratch, ctx);
    const bl_table *const given[2] = {source, target};
    bl_table *used[2] = {used_source, used_target};
    if (source->columns != target->columns || source->columns == 0)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "the source has %d features and the target %d; give both the same columns, "
                       "with {features} and {target-features}",
                       source->columns, target->columns);
    if (!complete_sides(ctx, pool, source, target, policy, used_source, used_target))
        return false;
    if (!source->values || !target->values)
        return true;
    bl_precision common;
    if (!bl_common_precision(ctx, scratch, given, &common))
        return false;
    for (int side = 0; side < 2; side++) {
        bl_table *table = used[side];
        void *values = table->values == given[side]->values ? NULL : (void *)table->values;
        if (!values && common.finer[side])
            table->values = values =
                bl_copy(pool, table->values, table->rows.count, bl_row_bytes(table));
        if (values)
            bl_round_rows(table, common.bits, values);
    }
    return bl_ok(ctx);
}
