#include "energy/space.h"

#include <math.h>

#include "base/elementary.h"
#include "comm/collective.h"
#include "linalg/cholesky.h"
#include "linalg/vector.h"
#include "stats/moments.h"

enum { WARP_ROWS = 2048 };

/* In standard deviations. It keeps every step after it finite in float32. */
static const double farthest = 1e6;

static const double least_variance = 1e-6;

int64_t *bl_count_fractions(bl_context *ctx, bl_pool *pool, const bl_table *table)
{
    int64_t *fractions = BL_NEW(pool, int64_t, table->columns);
    for (int64_t row = 0; fractions && row < table->rows.count; row++) {
        for (int j = 0; j < table->columns; j++)
            fractions[j] += bl_value(table, row, j) != rint(bl_value(table, row, j));
    }
    return fractions && bl_total(ctx, fractions, table->columns) ? fractions : NULL;
}

bool bl_dequantize(bl_pool *pool, const bl_energy_axis *axis, bl_stream noise, bl_table *table)
{
    const int columns = table->columns;
    double *values = BL_NEW(pool, double, table->rows.count *columns);
    if (!values)
        return false;
    bl_table_rows(table, 0, table->rows.count, values);
    for (int64_t row = 0; row < table->rows.count; row++) {
        const int64_t id = table->rows.first + row;
        for (int j = 0; j < columns; j++) {
            if (axis[j].discrete != 0)
                values[row * columns + j] += bl_random_uniform(noise, id, j) - 0.5;
        }
    }
    table->values = values;
    table->type = BALLAST_FLOAT64;
    return true;
}

bl_energy_axis *bl_axes_of(bl_context *ctx, bl_pool *pool, const bl_table *table, bl_stream noise,
                           bl_table *smoothed)
{
    BL_SCRATCH(scratch, ctx);
    bl_energy_axis *axis = BL_NEW(pool, bl_energy_axis, table->columns);
    const int64_t *fractions = bl_count_fractions(ctx, scratch, table);
    bl_moments moments;
    if (!axis || !fractions || !bl_moments_of(ctx, scratch, table, NULL, &moments))
        return NULL;
    bool any_discrete = false;
    for (int j = 0; j < table->columns; j++) {
        bool discrete = fractions[j] == 0 || moments.inverse_sd[j] == 0;
        axis[j] = (bl_energy_axis){.lowest = moments.min[j], .highest = moments.max[j]};
        axis[j].discrete = discrete;
        any_discrete |= discrete;
    }
    *smoothed = *table;
    if (any_discrete && !(bl_dequantize(pool, axis, noise, smoothed) &&
                          bl_moments_of(ctx, scratch, smoothed, NULL, &moments)))
        return NULL;
    for (int j = 0; j < table->columns; j++) {
        axis[j].mean = moments.mean[j];
        axis[j].sd = moments.inverse_sd[j] > 0 ? moments.sd[j] : 1;
    }
    return axis;
}

static void standardize(const bl_energy_axis *axis, const bl_table *table, int64_t row, int count,
                        int column, double *out)
{
    for (int i = 0; i < count; i++) {
        double value = (bl_value(table, row + i, column) - axis->mean) / axis->sd;
        out[i] = BL_MAX(BL_MIN(value, farthest), -farthest);
    }
}

/* The whole sample on every rank, in pool, with equal weights that sum to 1. */
static bool share_sample(bl_context *ctx, bl_pool *pool, const bl_table *sample, bl_table *shared)
{
    const int64_t own = sample->rows.count, count = sample->rows.total;
    double *weight = BL_NEW(pool, double, count);
    *shared = (bl_table){.rows = {count, 0, count}, .columns = sample->columns, .weight = weight};
    shared->type = sample->type;
    shared->values = bl_allgather(ctx, pool, sample->values, own, bl_row_bytes(sample), NULL);
    if (!shared->values || !weight)
        return false;
    for (int64_t row = 0; row < count; row++)
        weight[row] = 1 / (double)count;
    return true;
}

/* Each rank fits the warps of some columns. */
static bool fit_warps(bl_context *ctx, const bl_table *shared, bl_energy_axis *axis)
{
    BL_SCRATCH(scratch, ctx);
    const int count = (int)BL_MIN(shared->rows.count, WARP_ROWS);
    const bl_layout share = bl_even_share(ctx, shared->columns);
    const int first = (int)share.first, end = first + (int)share.count;
    double *values = BL_NEW(scratch, double, count);
    bl_warp *warp = BL_NEW(scratch, bl_warp, end - first);
    if (!values || !warp)
        return false;
    for (int j = first; j < end; j++) {
        standardize(&axis[j], shared, 0, count, j, values);
        if (!bl_warp_fit(ctx, values, shared->weight, count, &warp[j - first]))
            return false;
    }
    warp = bl_allgather(ctx, scratch, warp, end - first, sizeof *warp, NULL);
    for (int j = 0; warp && j < shared->columns; j++)
        axis[j].warp = warp[j];
    return warp != NULL;
}

/* Sets the axis's warped mean, and leaves the deviations from it, times the roots of the weights.
 */
static void centre_column(const bl_context *ctx, const bl_table *shared, int column,
                          bl_energy_axis *axis, double *out)
{
    const int count = (int)shared->rows.count;
    standardize(axis, shared, 0, count, column, out);
    for (int row = 0; row < count; row += BL_BLOCK_ROWS) {
        double log_slope[BL_BLOCK_ROWS] = {0};
        bl_warp_apply(ctx, axis->warp, out + row, BL_MIN(count - row, BL_BLOCK_ROWS), log_slope);
    }
    axis->warped_mean = bl_dot(out, shared->weight, count);
    for (int row = 0; row < count; row++)
        out[row] = (out[row] - axis->warped_mean) * sqrt(shared->weight[row]);
}

bool bl_space_fit(bl_context *ctx, bl_pool *pool, const bl_table *sample, bl_energy_axis *axis,
                  bl_energy_space *space)
{
    BL_SCRATCH(scratch, ctx);
    const int columns = sample->columns, count = (int)sample->rows.total;
    double *centred = BL_NEW(scratch, double, (int64_t)columns *count);
    double *factor = BL_NEW(pool, double, columns *columns);
    bl_table shared;
    if (!centred || !factor || !share_sample(ctx, scratch, sample, &shared) ||
        !fit_warps(ctx, &shared, axis))
        return false;

    /* Correlations shrink the more, the fewer rows there are for each column. */
    const double rows = 1 / bl_dot(shared.weight, shared.weight, count);
    const double kept = 1 - columns / (columns + 4 * rows);
    for (int j = 0; j < columns; j++) {
        double *column = centred + (int64_t)j * count;
        centre_column(ctx, &shared, j, &axis[j], column);
        for (int k = 0; k < j; k++)
            factor[j * columns + k] = kept * bl_dot(column, centred + (int64_t)k * count, count);
        factor[j * columns + j] = bl_dot(column, column, count) + least_variance;
    }
    *space = (bl_energy_space){columns, axis, factor};
    return bl_cholesky_factor(factor, columns) ||
           bl_fail(ctx, BALLAST_ERR_UNCORRECTABLE,
                   "the columns' covariance cannot be factored; check them for extreme values");
}

/* block has room for BL_BLOCK_ROWS values of each column. */
static void encode_block(const bl_context *ctx, const bl_energy_space *space, const bl_table *table,
                         int64_t row, int count, double *block, double *log_slope)
{
    for (int j = 0; j < space->columns; j++) {
        const bl_energy_axis *axis = &space->axis[j];
        const double *factor = space->factor + j * space->columns;
        double *column = block + j * BL_BLOCK_ROWS;
        standardize(axis, table, row, count, j, column);
        bl_warp_apply(ctx, axis->warp, column, count, log_slope);
        for (int k = 0; k < j; k++) {
            for (int i = 0; i < count; i++)
                column[i] -= factor[k] * block[k * BL_BLOCK_ROWS + i];
        }
        for (int i = 0; i < count; i++)
            column[i] = (column[i] - axis->warped_mean) / factor[j];
    }
}

bool bl_space_encode(bl_context *ctx, const bl_energy_space *space, const bl_table *table,
                     int64_t row, int64_t count, float *points, double *log_jacobian)
{
    BL_SCRATCH(scratch, ctx);
    const int columns = space->columns;
    double *block = BL_NEW(scratch, double, columns *BL_BLOCK_ROWS);
    if (!block)
        return false;
    double log_volume = 0;
    for (int j = 0; j < columns; j++)
        log_volume += bl_log(space->axis[j].sd) + bl_log(space->factor[j * columns + j]);
    for (int64_t done = 0; done < count; done += BL_BLOCK_ROWS) {
        const int rows = (int)BL_MIN(count - done, BL_BLOCK_ROWS);
        double log_slope[BL_BLOCK_ROWS] = {0};
        encode_block(ctx, space, table, row + done, rows, block, log_slope);
        for (int i = 0; i < rows; i++) {
            for (int j = 0; j < columns; j++)
                points[(done + i) * columns + j] = (float)block[j * BL_BLOCK_ROWS + i];
            if (log_jacobian)
                log_jacobian[done + i] = log_slope[i] - log_volume;
        }
    }
    return true;
}

void bl_space_decode(const bl_energy_space *space, const float *point, double *row)
{
    for (int j = 0; j < space->columns; j++) {
        const bl_energy_axis *axis = &space->axis[j];
        double warped = axis->warped_mean;
        for (int k = 0; k <= j; k++)
            warped += space->factor[j * space->columns + k] * (double)point[k];
        double value = axis->mean + axis->sd * bl_warp_invert(axis->warp, warped);
        if (axis->discrete != 0)
            value = BL_MAX(BL_MIN(rint(value), axis->highest), axis->lowest) + 0.0;
        row[j] = value;
    }
}
