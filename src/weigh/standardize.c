#include "weigh/standardize.h"

#include <math.h>

#include "learn/encoding.h"
#include "stats/moments.h"

typedef struct mapping {
    bl_moments moments;
    bl_encoding categories; /* has no columns if none is categorical */
    bool scale;
    int numeric, width;
} mapping;

static bool varies(const bl_table *table, const mapping *map, int column)
{
    return !table->column[column].categorical &&
           map->moments.min[column] != map->moments.max[column];
}

static void map_row(const bl_table *table, const mapping *map, int64_t row, double *out)
{
    for (int j = 0, kept = 0; j < table->columns; j++) {
        const double value = bl_value(table, row, j);
        if (varies(table, map, j)) {
            const double unit = map->scale ? map->moments.inverse_sd[j] : 1;
            const double held = BL_MIN(BL_MAX(value, map->moments.low[j]), map->moments.high[j]);
            out[kept++] = isfinite(value) ? (held - map->moments.mean[j]) * unit : 0;
        } else if (table->column[j].categorical) {
            const int level = bl_encoding_level(&map->categories, j, value);
            if (level >= 0)
                out[map->numeric + level] = M_SQRT1_2;
        }
    }
}

bool bl_standardize_sides(bl_context *ctx, bl_pool *pool, uint64_t seed, bool scale,
                          const bl_table sides[BL_SIDES], bl_table standard[BL_SIDES])
{
    BL_SCRATCH(scratch, ctx);
    mapping map = {.scale = scale};
    if (!bl_moments_of(ctx, scratch, &sides[BL_SOURCE], &sides[BL_TARGET], &map.moments))
        return false;
    bool categories = false;
    for (int j = 0; j < sides->columns; j++) {
        map.numeric += varies(sides, &map, j);
        categories |= sides->column[j].categorical;
    }
    const bl_task both = {.part = {{.table = &sides[BL_SOURCE]}, {.table = &sides[BL_TARGET]}},
                          .parts = BL_SIDES,
                          .seed = seed};
    if (categories && !bl_encoding_fit(ctx, scratch, &both, &map.categories))
        return false;
    map.width = BL_MAX(map.numeric + map.categories.inputs - map.categories.columns, 1);

    const bl_column *plain = BL_NEW(pool, bl_column, map.width);
    for (int side = 0; side < BL_SIDES; side++) {
        const bl_table *table = &sides[side];
        double *values = BL_NEW(pool, double, table->rows.count *map.width);
        if (!plain || !values)
            return false;
        for (int64_t row = 0; row < table->rows.count; row++)
            map_row(table, &map, row, values + row * map.width);
        standard[side] = (bl_table){.rows = table->rows,
                                    .columns = map.width,
                                    .type = BALLAST_FLOAT64,
                                    .values = values,
                                    .column = plain,
                                    .weight = table->weight,
                                    .unit_count = table->unit_count,
                                    .unit = table->unit,
                                    .copies = table->copies};
    }
    return true;
}
