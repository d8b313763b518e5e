/* The direction solves (covariance + ridge) x = the gap between the means, in standardised columns.
 * Conjugate gradients on a sample of the table find it without forming the covariance. */
#include "resample/discriminant.h"

#include <math.h>
#include <string.h>

#include "comm/collective.h"
#include "linalg/vector.h"
#include "stats/moments.h"
#include "stats/sum.h"

enum { FEWEST_SAMPLED = 1024, MOST_SAMPLED = 16384, SAMPLED_CELLS = 4 << 20, MOST_STEPS = 30 };

/* Directions in which the table hardly varies would otherwise decide. */
static const double RIDGE = 0.1;

/* In standard deviations; it keeps a wild value from deciding. */
static const double FARTHEST = 8;

static const double SOLVED = 1e-6; /* of the squared gap */

typedef struct fit {
    bl_context *ctx;
    int columns;
    const double *mean;
    double *scale; /* 0 for a category */
} fit;

static double *standard_row(const fit *work, const bl_table *table, int64_t row, double *out)
{
    bl_table_rows(table, row, 1, out);
    for (int j = 0; j < work->columns; j++) {
        const double z = work->scale[j] > 0 ? (out[j] - work->mean[j]) * work->scale[j] : 0;
        out[j] = BL_MAX(-FARTHEST, BL_MIN(z, FARTHEST));
    }
    return out;
}

/* The mean of the standardised rows by their weights. With a direction, each is first multiplied by
 * its score along that, which gives the covariance times the direction. */
static bool average_rows(const fit *work, const bl_table *table, const double *direction,
                         double *out)
{
    BL_SCRATCH(scratch, work->ctx);
    const int n = work->columns;
    bl_sum *sums = BL_NEW(scratch, bl_sum, n + 1);
    double *block = BL_NEW(scratch, double, n + 1), *z = BL_NEW(scratch, double, n);
    for (int64_t first = 0; bl_ok(work->ctx) && first < table->rows.count; first += BL_BLOCK_ROWS) {
        memset(block, 0, (size_t)(n + 1) * sizeof *block);
        for (int64_t row = first; row < BL_MIN(first + BL_BLOCK_ROWS, table->rows.count); row++) {
            const double weight = bl_row_weight(table, row);
            standard_row(work, table, row, z);
            bl_add_multiple(block, direction ? weight * bl_dot(z, direction, n) : weight, z, n);
            block[n] += weight;
        }
        bl_sum_add_each(sums, block, n + 1);
    }
    if (!bl_ok(work->ctx) || !bl_sum_reduce(work->ctx, sums, n + 1, block))
        return false;
    for (int j = 0; j < n; j++)
        out[j] = block[j] / block[n];
    return true;
}

/* direction starts at 0. Overwrites the gap. */
static bool solve(const fit *work, const bl_table *sample, double *gap, double *direction)
{
    BL_SCRATCH(scratch, work->ctx);
    const int n = work->columns;
    double *way = bl_copy(scratch, gap, n, sizeof *gap), *change = BL_NEW(scratch, double, n);
    double left = bl_dot(gap, gap, n);
    const double enough = SOLVED * left;
    for (int step = 0; way && change && step < MOST_STEPS && left > enough; step++) {
        if (!average_rows(work, sample, way, change))
            return false;
        bl_add_multiple(change, RIDGE, way, n);
        const double length = left / bl_dot(way, change, n), before = left;
        bl_add_multiple(direction, length, way, n);
        bl_add_multiple(gap, -length, change, n);
        left = bl_dot(gap, gap, n);
        for (int j = 0; j < n; j++)
            way[j] = gap[j] + left / before * way[j];
    }
    return bl_ok(work->ctx);
}

static double sampled_rows(double columns)
{
    return fmax(FEWEST_SAMPLED, fmin(MOST_SAMPLED, SAMPLED_CELLS / columns));
}

static bool find_direction(const fit *work, const bl_table *table, const bl_table *target,
                           uint64_t seed, double *direction)
{
    BL_SCRATCH(scratch, work->ctx);
    const bl_table plain = {table->rows, table->columns, table->type, table->values};
    double *gap = BL_NEW(scratch, double, work->columns);
    bl_table sample;
    return gap && average_rows(work, target, NULL, gap) &&
           bl_table_sample(work->ctx, scratch, &plain, seed, (int64_t)sampled_rows(work->columns),
                           &sample) &&
           solve(work, &sample, gap, direction);
}

double *bl_discriminant_scores(bl_pool *pool, const bl_table *table, const bl_table *target,
                               uint64_t seed)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    const int n = table->columns;
    double *score = BL_NEW(pool, double, table->rows.count);
    double *direction = BL_NEW(scratch, double, n), *z = BL_NEW(scratch, double, n);
    bl_moments moments;
    if (!bl_ok(ctx) || !bl_moments_of(ctx, scratch, table, NULL, &moments))
        return NULL;
    const fit work = {ctx, n, moments.mean, moments.inverse_sd};
    for (int j = 0; table->column && j < n; j++)
        work.scale[j] *= !table->column[j].categorical;
    if (!find_direction(&work, table, target, seed, direction))
        return NULL;
    double highest = -INFINITY;
    for (int64_t row = 0; row < target->rows.count; row++)
        highest = fmax(highest, bl_dot(standard_row(&work, target, row, z), direction, n));
    if (!bl_allreduce(ctx, &highest, 1, BL_MAX_DOUBLE))
        return NULL;
    for (int64_t row = 0; row < table->rows.count; row++)
        score[row] = fmin(highest, bl_dot(standard_row(&work, table, row, z), direction, n));
    return score;
}

bl_need bl_need_to_discriminate(bl_rows_spread table)
{
    const bl_rows_spread sample =
        bl_with_rows(table, fmin(table.rows, sampled_rows(table.columns)));
    return bl_need_then(
        bl_need_per_row(sample, 2 * table.row_bytes, MOST_STEPS * 0.002 * table.columns),
        bl_need_per_row(table, 8, 0.004 * table.columns));
}
