#include "resample/realize.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "comm/exchange.h"
#include "table/band.h"
#include "table/precision.h"

enum { PREFETCH_ROWS = 8, CACHE_LINE = 64, PREFETCH_BYTES = 512 };

struct bl_realizer {
    const bl_plan *plan;
    bl_table table;  /* cut down to the listed features */
    int *slot;       /* per feature: its place among the plan's values, or -1 */
    double *imputed; /* per feature; NULL if nothing is imputed */
    int *special;    /* the features for which plain interpolation is not the last word */
    int special_count;
};

static double get(const bl_table *table, const void *row, int column)
{
    return table->type == BALLAST_FLOAT32 ? (double)((const float *)row)[column]
                                          : ((const double *)row)[column];
}

static void set(const bl_table *table, void *row, int column, double value)
{
    if (table->type == BALLAST_FLOAT32)
        ((float *)row)[column] = (float)value;
    else
        ((double *)row)[column] = value;
}

static double clamp(double value, double low, double high)
{
    if (value < low)
        return low;
    return value > high ? high : value;
}

/* The nearest value that the column's stored type has. */
static double storable(const bl_table *table, int feature, double value)
{
    const bl_column *column = &table->column[feature];
    if (column->integer)
        return clamp(rint(value), column->lowest, column->highest) + 0.0; /* never -0 */
    if (column->float_bits == 16)
        return bl_round_to_width(clamp(value, -65504, 65504), 16);
    if (column->float_bits == 32 || table->type == BALLAST_FLOAT32)
        return (float)clamp(value, -FLT_MAX, FLT_MAX);
    return value;
}

/* How far an integer moves toward a partner that is `distance` away. */
static double whole_move(double distance, double step)
{
    return clamp(rint(step * distance), 0, distance);
}

uint64_t bl_interpolate_exactly(uint64_t parent, uint64_t partner, double step)
{
    uint64_t distance = parent < partner ? partner - parent : parent - partner;
    double move = whole_move((double)distance, step);
    if (move >= (double)distance)
        return partner;
    return parent < partner ? parent + (uint64_t)move : parent - (uint64_t)move;
}

static double interpolate_feature(const bl_table *table, int feature, double from, double to,
                                  double step)
{
    const bl_column *column = &table->column[feature];
    if (column->categorical)
        return from;
    if (column->integer)
        return from + copysign(whole_move(fabs(to - from), step), to - from);
    return storable(table, feature, from + step * (to - from));
}

static void interpolate_floats(const float *restrict from, const float *restrict to, double step,
                               int count, float *restrict out)
{
    for (int j = 0; j < count; j++)
        out[j] = (float)((double)from[j] + step * ((double)to[j] - (double)from[j]));
}

static void interpolate_doubles(const double *restrict from, const double *restrict to, double step,
                                int count, double *restrict out)
{
    for (int j = 0; j < count; j++)
        out[j] = from[j] + step * (to[j] - from[j]);
}

static void interpolate(const bl_realizer *realizer, const void *parent, const void *partner,
                        double step, void *out)
{
    const bl_table *table = &realizer->table;
    if (table->type == BALLAST_FLOAT32)
        interpolate_floats(parent, partner, step, table->columns, out);
    else
        interpolate_doubles(parent, partner, step, table->columns, out);
    for (int i = 0; i < realizer->special_count; i++) {
        int j = realizer->special[i];
        set(table, out, j,
            interpolate_feature(table, j, get(table, parent, j), get(table, partner, j), step));
    }
}

/* row itself, or a copy in `spare` with its missing values imputed. */
static const void *complete(const bl_realizer *realizer, const void *row, void *spare)
{
    const bl_table *table = &realizer->table;
    if (!realizer->imputed)
        return row;
    memcpy(spare, row, bl_row_bytes(table));
    for (int j = 0; j < table->columns; j++)
        if (!isfinite(get(table, row, j)))
            set(table, spare, j, realizer->imputed[j]);
    return spare;
}

/* spare has room for two rows. */
static void realize_row(const bl_realizer *realizer, int64_t row, const void *parent,
                        const void *partner, char *spare, void *out)
{
    const bl_plan *plan = realizer->plan;
    const bl_table *table = &realizer->table;
    if (plan->origin[row] >= BL_ORIGIN_INTERPOLATED)
        parent = complete(realizer, parent, spare);
    if (plan->origin[row] == BL_ORIGIN_INTERPOLATED && partner) {
        partner = complete(realizer, partner, spare + bl_row_bytes(table));
        interpolate(realizer, parent, partner, plan->step[row], out);
    } else {
        memcpy(out, parent, bl_row_bytes(table));
    }
    if (plan->origin[row] < BL_ORIGIN_INTERPOLATED || plan->value_count == 0)
        return;
    const double *values = plan->values + row * plan->value_count;
    for (int j = 0; j < table->columns; j++)
        if (realizer->slot[j] >= 0)
            set(table, out, j, storable(table, j, values[realizer->slot[j]]));
}

static void prefetch(const char *row, size_t size)
{
    for (size_t at = 0; row && at < BL_MIN(size, PREFETCH_BYTES); at += CACHE_LINE)
        __builtin_prefetch(row + at);
}

bool bl_realize_rows(bl_context *ctx, const bl_realizer *realizer, int64_t row, int64_t count,
                     void *out)
{
    BL_SCRATCH(scratch, ctx);
    const bl_plan *plan = realizer->plan;
    const bl_table *table = &realizer->table;
    size_t size = bl_row_bytes(table);
    int64_t *ids = BL_NEW(scratch, int64_t, 2 * count);
    char *spare = bl_alloc(scratch, 2, size);
    if (!ids || !spare)
        return false;
    for (int64_t i = 0; i < count; i++) {
        ids[2 * i] = plan->parent[row + i];
        bool moves = plan->origin[row + i] == BL_ORIGIN_INTERPOLATED;
        ids[2 * i + 1] = moves ? plan->partner[row + i] : -1;
    }
    const char **found = bl_locate(ctx, scratch, table->rows, table->values, size, ids, 2 * count);
    if (!found)
        return false;
    for (int64_t i = 0; i < count; i++) {
        if (i + PREFETCH_ROWS < count) {
            prefetch(found[2 * (i + PREFETCH_ROWS)], size);
            prefetch(found[2 * (i + PREFETCH_ROWS) + 1], size);
        }
        realize_row(realizer, row + i, found[2 * i], found[2 * i + 1], spare,
                    (char *)out + (size_t)i * size);
    }
    return true;
}

bool bl_realizer_interpolates(const bl_realizer *realizer, int position)
{
    return realizer->slot[position] < 0 && !realizer->table.column[position].categorical;
}

static bool is_special(const bl_table *table, int feature)
{
    const bl_column *column = &table->column[feature];
    int table_bits = table->type == BALLAST_FLOAT32 ? 32 : 64;
    return column->categorical || column->integer ||
           (column->float_bits > 0 && column->float_bits < table_bits);
}

const bl_realizer *bl_realizer_of(bl_pool *pool, const bl_plan *plan, const bl_table *table,
                                  const int *features, int count)
{
    BL_SCRATCH(scratch, pool->ctx);
    bl_realizer *realizer = BL_NEW(pool, bl_realizer, 1);
    int *slot_of = BL_NEW(scratch, int, table->columns); /* counted from 1 */
    if (!realizer || !slot_of || !bl_table_project(pool, table, features, count, &realizer->table))
        return NULL;
    count = realizer->table.columns;
    realizer->plan = plan;
    realizer->slot = BL_NEW(pool, int, count);
    realizer->special = BL_NEW(pool, int, count);
    realizer->imputed = plan->imputed ? BL_NEW(pool, double, count) : NULL;
    if (!bl_ok(pool->ctx))
        return NULL;
    for (int v = 0; v < plan->value_count; v++)
        slot_of[plan->value_columns[v]] = v + 1;
    for (int j = 0; j < count; j++) {
        int feature = features ? features[j] : j;
        realizer->slot[j] = slot_of[feature] - 1;
        if (realizer->imputed)
            realizer->imputed[j] = storable(table, feature, plan->imputed[feature]);
        if (is_special(table, feature))
            realizer->special[realizer->special_count++] = j;
    }
    return realizer;
}

bool bl_realize_values(bl_context *ctx, const bl_plan *plan, const bl_table *table, void *values)
{
    BL_SCRATCH(scratch, ctx);
    size_t size = bl_row_bytes(table);
    const bl_realizer *realizer = bl_realizer_of(scratch, plan, table, NULL, table->columns);
    bl_bands bands = bl_bands_of(ctx, plan->rows.total, bl_band_length(size));
    for (int64_t round = 0; round < bands.rounds && bl_ok(ctx); round++) {
        bl_band band = bl_band_at(bands, round);
        bl_realize_rows(ctx, realizer, band.row, band.count,
                        (char *)values + (size_t)band.row * size);
        bl_progress(ctx, round + 1, bands.rounds);
    }
    return bl_ok(ctx);
}

bool bl_realize_table(bl_context *ctx, bl_pool *pool, const bl_plan *plan, const bl_table *table,
                      bl_table *out)
{
    bl_table made = *table;
    made.rows = plan->rows;
    made.input_id = NULL;
    made.shards = NULL;
    made.shard_count = 0;
    void *values = table->values ? bl_alloc(pool, plan->rows.count, bl_row_bytes(table)) : NULL;
    if (values)
        bl_realize_values(ctx, plan, table, values);
    made.values = values;
    bl_table unlabelled = *table;
    unlabelled.label = NULL;
    bl_take_row_roles(pool, &unlabelled, plan->parent, &made);
    made.label =
        table->label ? bl_copy(pool, plan->label, plan->rows.count, sizeof *plan->label) : NULL;
    *out = made;
    return bl_ok(ctx);
}
