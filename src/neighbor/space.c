#include "neighbor/space.h"

#include <float.h>
#include <math.h>
#include <xxhash.h>

#include "stats/moments.h"
#include "table/state.h"

const ballast_option bl_scale_option =
    BL_CHOICE_OPTION("scale", "standard", "standard|none", "how features are scaled for distances");

bool bl_option_standardize(bl_options *options)
{
    return bl_option_choice(options, &bl_scale_option) == 0;
}

bool bl_metric_for(bl_context *ctx, bl_pool *pool, const bl_table *table, const bl_table *other,
                   bool standardize, bl_metric *metric)
{
    bl_moments moments = {0};
    if (standardize && !bl_moments_of(ctx, pool, table, other, &moments))
        return false;
    *metric = (bl_metric){.scale = moments.inverse_sd, .mismatch = 1};
    return true;
}

bool bl_space_of(bl_pool *pool, const bl_table *table, bl_metric metric, bl_space *space)
{
    double *scale = BL_NEW(pool, double, bl_space_padded(table->columns));
    int *category = BL_NEW(pool, int, table->columns);
    if (!scale || !category)
        return false;
    int categories = 0;
    for (int j = 0; j < table->columns; j++) {
        if (!table->column || !table->column[j].categorical)
            scale[j] = metric.scale ? metric.scale[j] : 1;
        else if (metric.mismatch > 0)
            category[categories++] = j;
    }
    /* More buckets tell more categories apart before the exact distance, but widen every row. */
    int buckets = categories <= 32 ? 8 : 2;
    *space = (bl_space){.columns = table->columns,
                        .scale = scale,
                        .category_count = categories,
                        .category = category,
                        .mismatch = metric.mismatch,
                        .buckets = buckets,
                        .width = table->columns + categories * buckets};
    return true;
}

bool bl_rows_of(bl_pool *pool, bl_points points, bl_rows *rows)
{
    const bl_table *table = points.table;
    if (bl_holds_bytes(table))
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                       "distances need floats, not bytes; please report this");
    int64_t count = bl_point_count(points), bytes = (int64_t)bl_row_bytes(table);
    *rows = (bl_rows){BL_NEW(pool, bl_row, count), count, table->type == BALLAST_FLOAT32};
    for (int64_t i = 0; rows->row && i < count; i++) {
        int64_t row = bl_point_row(points, i);
        rows->row[i] =
            (bl_row){(const char *)table->values + row * bytes, table->rows.first + row, i};
    }
    return rows->row != NULL;
}

int64_t bl_id_with_tie(const bl_search *search, int64_t id, const void *values)
{
    if (!search->tie_key)
        return id;
    const uint64_t hash =
        XXH3_64bits_withSeed(values, bl_row_bytes(search->base.table), search->tie_key);
    return id | (int64_t)(hash >> (bl_id_bits(search) + 2) << bl_id_bits(search));
}

bool bl_hash_search(bl_context *ctx, const bl_search *search, const bl_space *space,
                    bool with_queries, uint64_t *key)
{
    *key = bl_hash_more(*key, &search->tie_key, sizeof search->tie_key);
    *key = bl_hash_more(*key, &search->metric.mismatch, sizeof(double));
    *key = bl_hash_more(*key, space->scale, (size_t)space->columns * sizeof(double));
    const bl_points sets[] = {search->base, search->queries};
    for (int i = 0; i < (with_queries ? 2 : 1); i++)
        if (!bl_hash_table(ctx, sets[i].table, sets[i].rows, sets[i].count, key))
            return false;
    return true;
}

bool bl_check_magnitudes(bl_context *ctx, const bl_space *space, const bl_table *table,
                         bl_rows rows)
{
    const double largest_length = 1e150;
    BL_SCRATCH(scratch, ctx);
    int padded = bl_space_padded(space->columns);
    double *origin = BL_NEW(scratch, double, padded);
    double *point = BL_NEW(scratch, double, padded);
    double *scale = BL_NEW(scratch, double, padded);
    if (!origin || !point || !scale)
        return false;
    /* Differences are taken before scaling, so a tiny scale does not excuse any value. */
    double largest_scale = 0;
    for (int j = 0; j < space->columns; j++) {
        scale[j] = fmax(fabs(space->scale[j]), 1e-157);
        largest_scale = fmax(largest_scale, scale[j]);
    }
    if (rows.single && (double)FLT_MAX * largest_scale * space->columns < largest_length)
        return true;
    bl_space plain = {.columns = space->columns, .scale = scale, .width = space->columns};
    bl_extent extent = ctx->kernels->distance->extent(&plain, origin, rows, point);
    if (extent.squared_length <= largest_length * largest_length)
        return true;
    return bl_fail(
        ctx, BALLAST_ERR_INPUT,
        "%s has a value so large that squared distances would overflow; remove it, or "
        "rescale its column",
        bl_describe_row(scratch, table, rows.row[extent.farthest].id - table->rows.first));
}
