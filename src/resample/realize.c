#include "resample/realize.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/stretches.h"
#include "comm/exchange.h"
#include "table/band.h"
#include "table/precision.h"

enum { PREFETCH_ROWS = 8, CACHE_LINE = 64, PREFETCH_BYTES = 512 };

/* The parents of a run of the plan's rows, and then their partners. */
typedef struct sources {
    bl_band rows;
    const char **found;
} sources;

struct bl_realizer {
    bl_pool *pool;
    sources *ahead; /* NULL unless the table is streamed */
    const bl_plan *plan;
    bl_table table;  /* cut down to the listed features */
    int *slot;       /* per feature: its place among the plan's values, or -1 */
    double *imputed; /* per feature; NULL if nothing is imputed */
    int *special;    /* the features for which plain interpolation is not the last word */
    int special_count;
};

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
    if (column->float_bits == 32 || table->type != BALLAST_FLOAT64)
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
    /* All columns of bytes are special. */
    if (table->type == BALLAST_FLOAT32)
        interpolate_floats(parent, partner, step, table->columns, out);
    else if (table->type == BALLAST_FLOAT64)
        interpolate_doubles(parent, partner, step, table->columns, out);
    for (int i = 0; i < realizer->special_count; i++) {
        int j = realizer->special[i];
        bl_set_cell(table, out, j,
                    interpolate_feature(table, j, bl_cell(table, parent, j),
                                        bl_cell(table, partner, j), step));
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
        if (!isfinite(bl_cell(table, row, j)))
            bl_set_cell(table, spare, j, realizer->imputed[j]);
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
            bl_set_cell(table, out, j, storable(table, j, values[realizer->slot[j]]));
}

static void prefetch(const char *row, size_t size)
{
    for (size_t at = 0; row && at < BL_MIN(size, PREFETCH_BYTES); at += CACHE_LINE)
        __builtin_prefetch(row + at);
}

static bool locate_sources(bl_pool *pool, const bl_realizer *realizer, bl_band rows, sources *out)
{
    BL_SCRATCH(scratch, pool->ctx);
    const bl_plan *plan = realizer->plan;
    const bl_table *table = &realizer->table;
    int64_t *ids = BL_NEW(scratch, int64_t, 2 * rows.count);
    if (!ids)
        return false;
    for (int64_t i = 0, row = rows.row; i < rows.count; i++, row++) {
        ids[i] = plan->parent[row];
        ids[rows.count + i] = plan->origin[row] == BL_ORIGIN_INTERPOLATED ? plan->partner[row] : -1;
    }
    *out = (sources){rows, bl_locate(pool->ctx, pool, table->rows, table->values,
                                     bl_row_bytes(table), ids, 2 * rows.count)};
    return out->found != NULL;
}

/* A search may be a pass over a streamed table, so it looks far ahead. Until those rows are used
 * up, the rank only serves the others. */
static const sources *locate_ahead(bl_pool *scratch, const bl_realizer *realizer, bl_band rows)
{
    sources *ahead = realizer->ahead, none;
    if (ahead->found && rows.row >= ahead->rows.row &&
        rows.row + rows.count <= ahead->rows.row + ahead->rows.count)
        return locate_sources(scratch, realizer, (bl_band){0}, &none) ? ahead : NULL;
    bl_release(realizer->pool, ahead->found);
    ahead->found = NULL;
    const int64_t half_a_table = realizer->table.rows.total / scratch->ctx->ranks / 2;
    rows.count = BL_MIN(BL_MAX(rows.count, half_a_table), realizer->plan->rows.count - rows.row);
    return locate_sources(realizer->pool, realizer, rows, ahead) ? ahead : NULL;
}

bool bl_realize_rows(bl_context *ctx, const bl_realizer *realizer, int64_t row, int64_t count,
                     void *out)
{
    BL_SCRATCH(scratch, ctx);
    const size_t size = bl_row_bytes(&realizer->table);
    char *spare = bl_alloc(scratch, 2, size);
    sources now;
    const sources *from = realizer->ahead ? locate_ahead(scratch, realizer, (bl_band){row, count})
                          : locate_sources(scratch, realizer, (bl_band){row, count}, &now) ? &now
                                                                                           : NULL;
    if (!spare || !from)
        return false;
    const char **parent = from->found + (row - from->rows.row),
               **partner = parent + from->rows.count;
    for (int64_t i = 0; i < count; i++) {
        if (i + PREFETCH_ROWS < count) {
            prefetch(parent[i + PREFETCH_ROWS], size);
            prefetch(partner[i + PREFETCH_ROWS], size);
        }
        realize_row(realizer, row + i, parent[i], partner[i], spare,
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
    int table_bits = 8 * (int)bl_type_size(table->type);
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
    realizer->pool = pool;
    realizer->ahead = bl_streams(pool->ctx) ? BL_NEW(pool, sources, 1) : NULL;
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

/* Into values, in the table's type; or with `widen`, for a table of bytes, as float32. */
static bool realize_all(bl_context *ctx, const bl_plan *plan, const bl_table *table, bool widen,
                        void *values)
{
    BL_SCRATCH(scratch, ctx);
    size_t size = bl_row_bytes(table);
    const bl_realizer *realizer = bl_realizer_of(scratch, plan, table, NULL, table->columns);
    bl_bands bands = bl_bands_of(ctx, plan->rows.total, bl_band_length(size));
    void *bytes = bl_alloc(scratch, widen ? bands.length : 0, size);
    for (int64_t round = 0; round < bands.rounds && bl_ok(ctx); round++) {
        bl_band band = bl_band_at(bands, round);
        bl_realize_rows(ctx, realizer, band.row, band.count,
                        widen ? bytes : (char *)values + (size_t)band.row * size);
        const bl_table made = bl_table_of_band(table, band, bytes);
        if (widen)
            bl_table_floats(&made, 0, band.count, (float *)values + band.row * table->columns);
        bl_progress(ctx, round + 1, bands.rounds);
    }
    return bl_ok(ctx);
}

bool bl_realize_values(bl_context *ctx, const bl_plan *plan, const bl_table *table, void *values)
{
    return realize_all(ctx, plan, table, bl_holds_bytes(table), values);
}

const double *bl_realize_response(bl_pool *pool, const bl_plan *plan, const bl_table *table)
{
    BL_SCRATCH(scratch, pool->ctx);
    const int64_t count = plan->rows.count;
    const size_t size = sizeof *table->response;
    double *label =
        bl_fetch_optional(pool, table->rows, table->response, size, plan->parent, count);
    const double *partners =
        bl_fetch_optional(scratch, table->rows, table->response, size, plan->partner, count);
    for (int64_t i = 0; label && partners && i < count; i++)
        if (plan->origin[i] == BL_ORIGIN_INTERPOLATED)
            label[i] += plan->step[i] * (partners[i] - label[i]);
    return partners ? label : NULL;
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
        realize_all(ctx, plan, table, false, values);
    made.values = values;
    bl_table unlabelled = *table;
    unlabelled.label = NULL;
    unlabelled.response = NULL;
    bl_take_row_roles(pool, &unlabelled, plan->parent, &made);
    made.response = bl_realize_response(pool, plan, table);
    made.label =
        table->label ? bl_copy(pool, plan->label, plan->rows.count, sizeof *plan->label) : NULL;
    *out = made;
    return bl_ok(ctx);
}
