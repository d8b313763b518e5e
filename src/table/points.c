#include "table/points.h"

#include <string.h>

#include "comm/exchange.h"

static bl_points no_points(const bl_table *table)
{
    static const int64_t none[1] = {0};
    return (bl_points){table, none, 0};
}

bl_points bl_points_where(bl_pool *pool, bl_points points, const uint8_t *chosen)
{
    int64_t *rows = BL_NEW(pool, int64_t, bl_point_count(points));
    if (!rows || !chosen)
        return no_points(points.table);
    int64_t count = 0;
    for (int64_t i = 0; i < bl_point_count(points); i++)
        if (chosen[i])
            rows[count++] = bl_point_row(points, i);
    return (bl_points){points.table, rows, count};
}

bl_points bl_points_drawn(bl_pool *pool, bl_points points, int64_t *times)
{
    int64_t *rows = BL_NEW(pool, int64_t, bl_point_count(points));
    if (!rows)
        return no_points(points.table);
    int64_t count = 0;
    for (int64_t i = 0; i < bl_point_count(points); i++)
        if (times[i] > 0) {
            times[count] = times[i];
            rows[count++] = bl_point_row(points, i);
        }
    return (bl_points){points.table, rows, count};
}

bool bl_points_table(bl_context *ctx, bl_pool *pool, bl_points points, bl_table *out)
{
    BL_SCRATCH(scratch, ctx);
    int64_t count = bl_point_count(points);
    int64_t *ids = BL_NEW(scratch, int64_t, count);
    if (!ids)
        return false;
    for (int64_t i = 0; i < count; i++)
        ids[i] = points.table->rows.first + bl_point_row(points, i);
    bl_layout rows;
    const int64_t *dealt = bl_rebalance(ctx, scratch, ids, count, sizeof *ids, &rows);
    return dealt && bl_table_take(ctx, pool, points.table, dealt, rows.total, out);
}

void *bl_points_values(bl_pool *pool, bl_points points)
{
    size_t bytes = bl_row_bytes(points.table);
    const char *all = points.table->values;
    char *values = bl_alloc(pool, bl_point_count(points), bytes);
    for (int64_t i = 0; values && i < bl_point_count(points); i++)
        memcpy(values + (size_t)i * bytes, all + (size_t)bl_point_row(points, i) * bytes, bytes);
    return values;
}

bool bl_table_filter(bl_context *ctx, bl_pool *pool, const bl_table *table, const uint8_t *keep,
                     bl_table *out)
{
    BL_SCRATCH(scratch, ctx);
    return bl_points_table(ctx, pool, bl_points_where(scratch, (bl_points){table}, keep), out);
}
