#include "resample/grid.h"

#include <math.h>

#include "comm/collective.h"
#include "table/classes.h"

enum { KEY_BITS = 63, FEWEST_BITS = 2, SAMPLE_ROWS = 1 << 15 };

/* This rank's part of a sample of the reference. */
static bool draw_sample(bl_pool *pool, bl_points reference, bl_stream stream, bl_points *sample)
{
    bl_layout items;
    int64_t *rows = BL_NEW(pool, int64_t, BL_MIN(reference.count, SAMPLE_ROWS));
    if (!rows || !bl_number_items(pool->ctx, reference.count, &items))
        return false;
    *sample = (bl_points){reference.table, rows};
    for (int64_t i = 0; i < BL_MIN(items.total, SAMPLE_ROWS); i++) {
        const int64_t place = bl_random_permute(stream, i, items.total);
        if (bl_layout_holds(items, place))
            rows[sample->count++] = reference.rows[place - items.first];
    }
    return true;
}

static bool find_range(bl_context *ctx, bl_points reference, bl_grid_axis *axis)
{
    double ends[] = {-INFINITY, -INFINITY};
    for (int64_t i = 0; i < reference.count; i++) {
        const double value = bl_value(reference.table, reference.rows[i], axis->column);
        ends[0] = BL_MAX(ends[0], -value);
        ends[1] = BL_MAX(ends[1], value);
    }
    if (!bl_allreduce(ctx, ends, 2, BL_MAX_DOUBLE))
        return false;
    axis->start[0] = 0 - ends[0];
    axis->end = ends[1] + 0;
    return true;
}

/* A value that fills several bins gets the first of them to itself. */
static bool place_edges(bl_context *ctx, bl_points sample, bl_grid_axis *axis)
{
    BL_SCRATCH(scratch, ctx);
    bl_keyed *own = BL_NEW(scratch, bl_keyed, sample.count);
    for (int64_t i = 0; own && i < sample.count; i++)
        own[i].key = bl_key_of_double(bl_value(sample.table, sample.rows[i], axis->column));
    int64_t count = 0;
    bl_keyed *all = own ? bl_allgather(ctx, scratch, own, sample.count, sizeof *own, &count) : NULL;
    for (int64_t i = 0; all && i < count; i++)
        all[i].id = i;
    if (!all || !bl_sort_local(ctx, all, count))
        return false;
    for (int b = 1; b < BL_GRID_BINS; b++) {
        const double along = (double)b / BL_GRID_BINS, share = along * along * (3 - 2 * along);
        const double value = bl_double_of_key(all[(int64_t)(share * (double)count)].key);
        axis->start[b] = value > axis->start[b - 1] ? value : nextafter(value, INFINITY);
    }
    return true;
}

static bool bin_numbers(bl_pool *pool, bl_points reference, bl_points sample, bl_grid_axis *axis,
                        uint8_t *outside)
{
    axis->bins = BL_GRID_BINS;
    axis->start = BL_NEW(pool, double, BL_GRID_BINS);
    axis->reference = BL_NEW(pool, int64_t, BL_GRID_BINS);
    if (!bl_ok(pool->ctx) || !find_range(pool->ctx, reference, axis) ||
        !place_edges(pool->ctx, sample, axis))
        return false;
    const double *start = axis->start;
    for (int64_t row = 0; row < reference.table->rows.count; row++) {
        const double value = bl_value(reference.table, row, axis->column);
        int bin = 0;
        for (int stride = BL_GRID_BINS / 2; stride > 0; stride /= 2)
            bin += stride & -(start[bin + stride] <= value);
        axis->bin[row] = (uint16_t)bin;
        outside[row] |= value < start[0] || value > axis->end;
    }
    for (int64_t i = 0; i < reference.count; i++)
        axis->reference[axis->bin[reference.rows[i]]]++;
    return bl_total(pool->ctx, axis->reference, BL_GRID_BINS);
}

static bool bin_categories(bl_pool *pool, const bl_table *table, bl_grid_axis *axis)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    const int64_t rows = table->rows.count;
    int64_t *codes = BL_NEW(scratch, int64_t, rows);
    int32_t *position = BL_NEW(scratch, int32_t, rows);
    if (!bl_ok(ctx))
        return false;
    for (int64_t row = 0; row < rows; row++)
        codes[row] = (int64_t)(bl_key_of_double(bl_value(table, row, axis->column)) - INT64_MIN);
    bl_classes found;
    if (!bl_classes_of_integers(ctx, scratch, codes, rows, &found, position))
        return bl_take_input_fault(scratch) &&
               bl_fail(ctx, BALLAST_ERR_INPUT,
                       "%s has more than %d categories, too many to match; leave it out of {on}",
                       bl_describe_column(scratch, table, axis->column), BL_MAX_CLASSES);
    const int64_t *distinct = bl_class_values(scratch, &found);
    axis->bins = found.count;
    axis->start = BL_NEW(pool, double, found.count);
    if (!bl_ok(ctx))
        return false;
    for (int b = 0; b < found.count; b++)
        axis->start[b] = bl_double_of_key((uint64_t)distinct[b] + INT64_MIN);
    for (int64_t row = 0; row < rows; row++)
        axis->bin[row] = (uint16_t)position[row];
    return true;
}

static int bits_for(int bins)
{
    return bins > 1 ? 32 - __builtin_clz((unsigned)bins - 1) : 0;
}

static bool refuse_width(bl_context *ctx, int columns)
{
    return bl_fail(ctx, BALLAST_ERR_INPUT,
                   "%d columns are too many to match jointly; name the few that matter with {on}",
                   columns);
}

static bool lay_out_keys(bl_pool *pool, bl_grid *grid)
{
    bl_grid_axis *const end = grid->axes + grid->axis_count;
    int numeric = 0, spare = KEY_BITS;
    for (const bl_grid_axis *axis = grid->axes; axis < end; axis++) {
        numeric += !axis->categorical;
        spare -= axis->categorical ? bits_for(axis->bins) : 0;
    }
    if (spare < numeric * FEWEST_BITS)
        return refuse_width(pool->ctx, grid->axis_count);
    const int depth = BL_MIN(BL_GRID_BITS, spare / BL_MAX(numeric, 1));
    grid->bits = grid->numeric_bits = depth * numeric;
    grid->numeric_axes = numeric;
    uint64_t turn = (uint64_t)1 << numeric;
    for (bl_grid_axis *axis = grid->axes; axis < end; axis++) {
        axis->key_part = BL_NEW(pool, uint64_t, axis->bins);
        if (!axis->key_part)
            return false;
        turn >>= !axis->categorical;
        for (int b = 0; b < axis->bins; b++) {
            const uint64_t coarse = (uint64_t)b >> (BL_GRID_BITS - depth);
            axis->key_part[b] = axis->categorical ? (uint64_t)b << grid->bits : 0;
            for (int bit = 0; !axis->categorical && bit < depth; bit++)
                axis->key_part[b] |= (coarse >> bit & 1) * turn << bit * numeric;
        }
        grid->bits += axis->categorical ? bits_for(axis->bins) : 0;
    }
    return true;
}

bool bl_grid_for(bl_pool *pool, bl_points reference, bl_stream stream, bl_grid *grid)
{
    BL_SCRATCH(scratch, pool->ctx);
    const bl_table *table = reference.table;
    const int count = table->columns;
    if (count > KEY_BITS / FEWEST_BITS)
        return refuse_width(pool->ctx, count);
    *grid = (bl_grid){BL_NEW(pool, bl_grid_axis, count), count,
                      .outside = BL_NEW(pool, uint8_t, table->rows.count)};
    bl_points sample;
    if (!bl_ok(pool->ctx) || !draw_sample(scratch, reference, stream, &sample))
        return false;
    for (int j = 0; j < count; j++) {
        bl_grid_axis *axis = &grid->axes[j];
        *axis = (bl_grid_axis){j, table->column[j].categorical,
                               .bin = BL_NEW(pool, uint16_t, table->rows.count)};
        if (!axis->bin ||
            !(axis->categorical ? bin_categories(pool, table, axis)
                                : bin_numbers(pool, reference, sample, axis, grid->outside)))
            return false;
    }
    return lay_out_keys(pool, grid);
}

bool bl_grid_sort(bl_pool *pool, const bl_grid *grid, bl_points points, bl_gridded *out)
{
    *out = (bl_gridded){BL_NEW(pool, bl_keyed, points.count)};
    if (!out->sorted)
        return false;
    for (int64_t i = 0; i < points.count; i++) {
        const int64_t row = points.rows[i];
        if (grid->outside[row])
            continue;
        uint64_t key = 0;
        for (int j = 0; j < grid->axis_count; j++)
            key |= grid->axes[j].key_part[grid->axes[j].bin[row]];
        out->sorted[out->count] = (bl_keyed){key, out->count};
        out->count++;
    }
    out->total = out->count;
    return bl_sort_local(pool->ctx, out->sorted, out->count) && bl_total(pool->ctx, &out->total, 1);
}
