/* One-class SVM (Schoelkopf et al. 2001) on Nystroem features. With phi the Gaussian kernel at
 * some of the rows and K = L L^T its matrix among them, the features are L^-1 phi. So a weight
 * vector w on them is theta = L^-T w on phi, and a row's score is offset - theta . phi. */
#include <string.h>

#include "base/elementary.h"
#include "kernel/elementary.h"
#include "kernel/matrix.h"
#include "learn/encoding.h"
#include "learn/lbfgs.h"
#include "learn/population.h"
#include "learn/scorer.h"
#include "linalg/cholesky.h"
#include "linalg/vector.h"
#include "stats/sample.h"
#include "stats/sum.h"

enum { MAX_CENTRES = 4096, MAX_EVALUATIONS = 150, ROWS_PER_CENTRE = 400 };
static const double jitter = 1e-4;    /* centres may repeat, and phi has float32's rounding */
static const double smoothing = 0.01; /* the width of the hinge's rounded corner */

/* phi_j(x) = exp(-gamma |x - centre_j|^2) on encoded rows. */
typedef struct kernel_map {
    bl_encoding encoding;
    int centres, padded;
    float gamma;
    float *right, *start, *rows; /* 2 gamma centre^T, -gamma |centre|^2, and a block of rows */
} kernel_map;

static float squared_length(const float *x, int count)
{
    float sum = 0.0F;
    for (int i = 0; i < count; i++)
        sum += x[i] * x[i];
    return sum;
}

static bool open_map(bl_context *ctx, bl_pool *pool, const bl_model *model, kernel_map *map)
{
    if (!bl_encoding_load(ctx, model, &map->encoding))
        return false;
    int inputs = map->encoding.inputs;
    const bl_model_array *centres =
        bl_model_get(ctx, model, "centres", BALLAST_FLOAT32, -1, inputs);
    const float *gamma = bl_model_values(ctx, model, "gamma", BALLAST_FLOAT32, 1, 1);
    if (!centres || !gamma)
        return false;
    if (centres->rows > MAX_CENTRES)
        return bl_model_damaged(ctx, model, "centres");
    map->centres = (int)centres->rows;
    map->padded = bl_matrix_padded(map->centres);
    map->gamma = *gamma;
    map->right = BL_NEW(pool, float, (int64_t)inputs * map->padded);
    map->start = BL_NEW(pool, float, map->padded);
    map->rows = BL_NEW(pool, float, (int64_t)inputs *BL_BLOCK_ROWS);
    if (!map->right || !map->start || !map->rows)
        return false;
    for (int j = 0; j < map->centres; j++) {
        const float *centre = (const float *)centres->values + (int64_t)j * inputs;
        map->start[j] = -map->gamma * squared_length(centre, inputs);
        for (int c = 0; c < inputs; c++)
            map->right[(int64_t)c * map->padded + j] = 2 * map->gamma * centre[c];
    }
    return true;
}

/* Writes `padded` values for each row of the block that starts at `row`; gives its size. */
static int map_block(const bl_context *ctx, const kernel_map *map, const bl_table *table,
                     int64_t row, float *phi)
{
    int count = (int)BL_MIN(BL_BLOCK_ROWS, table->rows.count - row), inputs = map->encoding.inputs;
    bl_encode_rows(ctx, &map->encoding, table, row, count, map->rows, inputs);
    ctx->kernels->matrix->multiply(&(bl_product){count, inputs, map->padded, map->rows, inputs, 1,
                                                 map->right, map->start, phi});
    for (int r = 0; r < count; r++) {
        float own = map->gamma * squared_length(map->rows + (int64_t)r * inputs, inputs);
        for (int j = 0; j < map->padded; j++)
            phi[r * map->padded + j] -= own;
    }
    ctx->kernels->elementary->exp32(phi, (int64_t)count * map->padded, phi);
    return count;
}

static double expansion(const double *theta, const float *phi, int count)
{
    double lane[4] = {0};
    int j = 0;
    for (; j + 4 <= count; j += 4) {
        for (int l = 0; l < 4; l++)
            lane[l] += theta[j + l] * phi[j + l];
    }
    for (; j < count; j++)
        lane[0] += theta[j] * phi[j];
    return (lane[0] + lane[1]) + (lane[2] + lane[3]);
}

typedef struct problem {
    bl_context *ctx;
    const bl_table *sample;
    int centres, padded;
    double nu;
    const float *phi;
    const double *factor;
    double *theta, *block; /* block and sums: the gradient in theta, in the offset, and the loss */
    bl_sum *sums;
} problem;

static void theta_of(const problem *svm, const double *w)
{
    int m = svm->centres;
    memcpy(svm->theta, w, (size_t)m * sizeof *w);
    for (int i = m - 1; i >= 0; i--) {
        svm->theta[i] /= svm->factor[(int64_t)i * m + i];
        bl_add_multiple(svm->theta, -svm->theta[i], svm->factor + (int64_t)i * m, i);
    }
}

static void add_block(const problem *svm, int64_t first, double offset)
{
    int m = svm->centres;
    memset(svm->block, 0, (size_t)(m + 2) * sizeof *svm->block);
    for (int64_t row = first; row < BL_MIN(first + BL_BLOCK_ROWS, svm->sample->rows.count); row++) {
        const float *phi = svm->phi + row * svm->padded;
        double gap = offset - expansion(svm->theta, phi, m);
        if (gap <= 0)
            continue;
        double slope = BL_MIN(1.0, gap / smoothing);
        for (int j = 0; j < m; j++)
            svm->block[j] -= slope * phi[j];
        svm->block[m] += slope;
        svm->block[m + 1] += slope * (gap - slope * smoothing / 2);
    }
    bl_sum_add_each(svm->sums, svm->block, m + 2);
}

/* |w|^2 / 2 - offset + the mean hinge / nu, at point = (w, offset). */
static bool objective(void *user, const double *point, double *value, double *gradient)
{
    const problem *svm = user;
    int m = svm->centres;
    theta_of(svm, point);
    memset(svm->sums, 0, (size_t)(m + 2) * sizeof *svm->sums);
    for (int64_t first = 0; first < svm->sample->rows.count; first += BL_BLOCK_ROWS)
        add_block(svm, first, point[m]);
    if (!bl_sum_reduce(svm->ctx, svm->sums, m + 2, svm->block))
        return false;
    double per_row = 1 / (svm->nu * (double)svm->sample->rows.total);
    for (int i = 0; i < m; i++) {
        const double *row = svm->factor + (int64_t)i * m;
        svm->block[i] = (svm->block[i] - bl_dot(row, svm->block, i)) / row[i];
        gradient[i] = point[i] + per_row * svm->block[i];
    }
    gradient[m] = per_row * svm->block[m] - 1;
    *value = bl_dot(point, point, m) / 2 - point[m] + per_row * svm->block[m + 1];
    return true;
}

/* The sample is shuffled, so its first rows serve as centres. */
static bool store_centres(bl_context *ctx, bl_pool *pool, const bl_table *sample,
                          const bl_encoding *encoding, int count, bl_model *model)
{
    BL_SCRATCH(scratch, ctx);
    int64_t *ids = BL_NEW(scratch, int64_t, count);
    float *centres = BL_NEW(pool, float, (int64_t)count * encoding->inputs);
    float *gamma = BL_NEW(pool, float, 1);
    for (int j = 0; ids && j < count; j++)
        ids[j] = j;
    bl_table chosen;
    if (!centres || !gamma || !bl_share_rows(scratch, sample, ids, count, &chosen))
        return false;
    bl_encode_rows(ctx, encoding, &chosen, 0, count, centres, encoding->inputs);
    *gamma = 1.0F / (float)encoding->columns;
    return BL_MODEL_ADD(pool, model, {"centres", BALLAST_FLOAT32, count, encoding->inputs, centres},
                        {"gamma", BALLAST_FLOAT32, 1, 1, gamma});
}

/* In float64, from the map's own numbers. */
static double *factor_kernel_matrix(bl_context *ctx, bl_pool *pool, const kernel_map *map)
{
    int m = map->centres;
    double *matrix = BL_NEW(pool, double, (int64_t)m *m);
    for (int i = 0; matrix && i < m; i++) {
        double *row = matrix + (int64_t)i * m;
        for (int c = 0; c < map->encoding.inputs; c++) {
            const float *scaled = map->right + (int64_t)c * map->padded;
            for (int j = 0; j < i; j++)
                row[j] -= ((double)scaled[i] - scaled[j]) * ((double)scaled[i] - scaled[j]);
        }
        for (int j = 0; j <= i; j++)
            row[j] = j < i ? bl_exp(row[j] / (4.0 * map->gamma)) : 1 + jitter;
    }
    if (matrix && !bl_cholesky_factor(matrix, m))
        bl_record_failure(ctx, BALLAST_ERR_UNCORRECTABLE,
                          "the centres' kernel matrix is singular; use fewer {centres}");
    return bl_ok(ctx) ? matrix : NULL;
}

static bool solve(bl_context *ctx, bl_pool *pool, const bl_table *sample, double nu,
                  bl_model *model)
{
    BL_SCRATCH(scratch, ctx);
    kernel_map map;
    if (!open_map(ctx, scratch, model, &map))
        return false;
    int m = map.centres;
    float *phi = BL_NEW(scratch, float, sample->rows.count *map.padded);
    double *point = BL_NEW(pool, double, m + 1);
    problem svm = {ctx,
                   sample,
                   m,
                   map.padded,
                   nu,
                   phi,
                   factor_kernel_matrix(ctx, scratch, &map),
                   BL_NEW(pool, double, m),
                   BL_NEW(scratch, double, m + 2),
                   BL_NEW(scratch, bl_sum, m + 2)};
    if (!bl_ok(ctx))
        return false;
    for (int64_t row = 0; row < sample->rows.count; row += BL_BLOCK_ROWS)
        map_block(ctx, &map, sample, row, phi + row * map.padded);
    if (!bl_minimize(ctx, &(bl_minimization){m + 1, 1e-5, MAX_EVALUATIONS, .resumable = true},
                     objective, &svm, point))
        return false;
    theta_of(&svm, point);
    /* The rounded hinge reaches half its slope this far inside the offset. */
    point[m] -= BL_MIN(smoothing, point[m]) / 2;
    return BL_MODEL_ADD(pool, model, {"theta", BALLAST_FLOAT64, m, 1, svm.theta},
                        {"offset", BALLAST_FLOAT64, 1, 1, point + m});
}

static const ballast_option centres_option =
    BL_INTEGER_OPTION("centres", "256", 1, MAX_CENTRES, "kernel centres");
static const ballast_option nu_option =
    BL_REAL_OPTION("nu", "0.1", 1e-4, 0.999, "the share of rows taken for outliers");

static bool fit(bl_context *ctx, bl_pool *pool, const bl_table *table, bl_options *options,
                uint64_t seed, bl_model *model, json_t *found)
{
    BL_SCRATCH(scratch, ctx);
    const int asked = (int)bl_option_integer(options, &centres_option);
    const int64_t most = (int64_t)asked * ROWS_PER_CENTRE;
    bl_table sample;
    if (!bl_sample_population(ctx, scratch, table, seed, most, &sample))
        return false;
    int centres = (int)BL_MIN(asked, sample.rows.total);
    json_object_set_new(found, "centres", json_integer(centres));
    json_object_set_new(found, "rows_fitted", json_integer(sample.rows.total));
    bl_task task = {.part = {{.table = &sample, .weight_factor = 1.0}}, .parts = 1, .seed = seed};
    bl_encoding encoding;
    return bl_encoding_fit(ctx, pool, &task, &encoding) &&
           bl_encoding_store(pool, &encoding, model) &&
           store_centres(ctx, pool, &sample, &encoding, centres, model) &&
           solve(ctx, pool, &sample, bl_option_real(options, &nu_option), model);
}

static bool score(bl_context *ctx, const bl_model *model, const bl_table *table, double *scores)
{
    BL_SCRATCH(scratch, ctx);
    kernel_map map;
    if (!open_map(ctx, scratch, model, &map))
        return false;
    const double *theta = bl_model_values(ctx, model, "theta", BALLAST_FLOAT64, map.centres, 1);
    const double *offset = bl_model_values(ctx, model, "offset", BALLAST_FLOAT64, 1, 1);
    float *phi = BL_NEW(scratch, float, (int64_t)BL_BLOCK_ROWS *map.padded);
    if (!theta || !offset || !phi)
        return false;
    for (int64_t row = 0; row < table->rows.count; row += BL_BLOCK_ROWS) {
        int count = map_block(ctx, &map, table, row, phi);
        for (int r = 0; r < count; r++)
            scores[row + r] = *offset - expansion(theta, phi + r * map.padded, map.centres);
        if (!bl_progress(ctx, row, table->rows.count))
            return false;
    }
    return true;
}

const bl_scorer bl_one_class_scorer = {
    {"one-class", BALLAST_SCORER,
     "one-class SVM on Nystroem features; a score above 0 marks an outlier",
     BALLAST_NEEDS_COMPLETE_ROWS, BL_OPTIONS(&centres_option, &nu_option)},
    .cost = {.buffer_mb = 4,
             .row = 1050,
             .cell = 4,
             .row_us = 6,
             .cell_us = 0.04,
             .most_rows = 102400,
             .model_kb = 50,
             .centres = {&centres_option, 256, .sample_rows = ROWS_PER_CENTRE, .row = 4,
                         .own_square = 8, .solves = 10}},
    .output = "score",
    .fit = fit,
    .score = score};
