#include "energy/frames_fit.h"

#include <math.h>
#include <string.h>

#include "base/elementary.h"
#include "comm/collective.h"
#include "energy/contrast.h"
#include "energy/density.h"
#include "linalg/cholesky.h"
#include "stats/sum.h"

enum {
    ROUNDS = 60,
    FEWEST_DIMENSIONS = 4,  /* in fewer, the tilt always does better alone */
    ROWS_PER_DIMENSION = 6, /* of each Gaussian */
    MOST_BLOCKS = 128,      /* of a lane in the last round, and a quarter of that in the others */
    MOST_PRODUCTS = 1 << 19 /* for the density of one point */
};

int bl_count_frames(int dimensions, double rows, int most)
{
    const int count = (int)fmin(rows / (ROWS_PER_DIMENSION * dimensions),
                                BL_MIN(MOST_PRODUCTS / (dimensions * dimensions), most));
    return count < 2 || dimensions < FEWEST_DIMENSIONS ? 0 : count;
}

typedef struct fitter {
    const bl_energy_data *data;
    int count, d;
    double *gaussians;
    /* Laid out as those: the points, their sums, and the sums of their products. */
    double *moments;
    float *batch;
} fitter;

/* Standard Gaussians, around some points. */
static bool scatter(bl_context *ctx, fitter *f, bl_stream stream)
{
    const int d = f->d;
    if (ctx->rank == 0)
        bl_take_batch(ctx, &f->data->lanes.lane[0], stream, f->count, f->batch);
    if (!bl_broadcast(ctx, f->batch, (int64_t)sizeof(float) * f->count * d, 0))
        return false;
    for (int k = 0; k < f->count; k++) {
        double *gaussian = f->gaussians + k * bl_gaussian_values(d);
        gaussian[0] = 1.0 / f->count;
        for (int j = 0; j < d; j++) {
            gaussian[1 + j] = (double)f->batch[k * d + j];
            gaussian[1 + d + j * d + j] = 1;
        }
    }
    return true;
}

static void add_point(const float *point, int d, double *moments)
{
    moments[0]++;
    for (int i = 0; i < d; i++) {
        double *products = moments + 1 + d + i * d;
        moments[1 + i] += (double)point[i];
        for (int j = 0; j <= i; j++)
            products[j] += (double)point[i] * (double)point[j];
    }
}

/* Each point counts for one Gaussian, drawn by the shares. That is far cheaper than counting it for
 * all, and the noise helps to leave a poor start. */
static bool find_moments(bl_context *ctx, fitter *f, int most_blocks, bl_stream stream)
{
    BL_SCRATCH(scratch, ctx);
    const bl_lanes *lanes = &f->data->lanes;
    const int values = bl_gaussian_values(f->d), size = f->count * values;
    const int64_t rows = BL_MIN(lanes->rows, most_blocks * BL_BLOCK_ROWS);
    bl_sum *sums = BL_NEW(scratch, bl_sum, size);
    bl_frames frames;
    if (!bl_frames_for(scratch, f->d, (bl_base_mixture){f->count, f->gaussians}, &frames))
        return false;
    for (const bl_lane *lane = lanes->lane; lane < lanes->lane + lanes->own; lane++) {
        const bl_stream own = bl_substream(stream, lane->index);
        const int64_t first = bl_random_below(own, 0, 0, lanes->rows);
        memset(f->moments, 0, (size_t)size * sizeof *f->moments);
        for (int64_t row = 0; row < rows; row += BL_BLOCK_ROWS) {
            const int count = (int)BL_MIN(rows - row, BL_BLOCK_ROWS);
            uint8_t frame[BL_BLOCK_ROWS];
            bl_take_run(ctx, lane, first + row, bl_substream(own, row), count, f->batch);
            bl_assign_frames(ctx, &frames, bl_substream(own, row + 1), f->batch, count, frame);
            for (int i = 0; i < count; i++)
                add_point(f->batch + i * f->d, f->d, f->moments + frame[i] * values);
        }
        bl_sum_add_each(sums, f->moments, size);
    }
    return bl_sum_reduce(ctx, sums, size, f->moments);
}

/* A covariance is pulled towards its own diagonal, and a little towards that of all rows, by as
 * much as some more points would. False if it cannot be factored. */
static bool fit_gaussian(const double *moments, int d, double all, double *gaussian)
{
    const double points = moments[0], pull = 0.5 * d, broad = 0.3;
    double *mean = gaussian + 1, *factor = mean + d;
    gaussian[0] = (points + 1) / all;
    for (int i = 0; i < d; i++) {
        mean[i] = moments[1 + i] / fmax(points, 1);
        for (int j = 0; j <= i; j++) {
            const double scatter = moments[1 + d + i * d + j] - moments[1 + i] * mean[j];
            factor[i * d + j] =
                j < i ? scatter / (points + broad + pull) : (scatter + broad) / (points + broad);
        }
    }
    return bl_cholesky_factor(factor, d);
}

static bool fit_gaussians(const fitter *f)
{
    const int values = bl_gaussian_values(f->d);
    double all = 0;
    for (int k = 0; k < f->count; k++)
        all += f->moments[k * values] + 1;
    for (int k = 0; k < f->count; k++) {
        if (!fit_gaussian(f->moments + k * values, f->d, all, f->gaussians + k * values))
            return false;
    }
    return true;
}

static double watched_score(bl_context *ctx, const bl_energy_data *data, bl_base_mixture base)
{
    return bl_density_mean_score(ctx, &(bl_density){.space = data->space, .base = base},
                                 &data->watched)
        .value;
}

bool bl_fit_frames(bl_pool *pool, const bl_energy_data *data, int most, bl_stream stream,
                   bl_base_mixture *base)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    const int d = data->space.columns, count = bl_count_frames(d, (double)data->train_rows, most);
    *base = (bl_base_mixture){0};
    if (count == 0)
        return true;
    fitter f = {data,
                count,
                d,
                BL_NEW(pool, double, count *bl_gaussian_values(d)),
                BL_NEW(scratch, double, count *bl_gaussian_values(d)),
                BL_NEW(scratch, float, BL_BLOCK_ROWS *d)};
    if (!bl_ok(ctx) || !scatter(ctx, &f, stream))
        return false;
    for (int round = 1; round <= ROUNDS; round++) {
        if (!find_moments(ctx, &f, round < ROUNDS ? MOST_BLOCKS / 4 : MOST_BLOCKS,
                          bl_substream(stream, round)) ||
            !bl_progress(ctx, round, ROUNDS))
            return false;
        if (!fit_gaussians(&f))
            return true;
    }
    const bl_base_mixture fitted = {count, f.gaussians};
    const double plain = watched_score(ctx, data, *base);
    if (watched_score(ctx, data, fitted) > plain + bl_log(BL_CONTRAST_ROWS))
        *base = fitted;
    return bl_ok(ctx);
}
