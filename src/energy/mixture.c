#include "energy/mixture.h"

#include <string.h>

#include "base/elementary.h"
#include "comm/layout.h"
#include "kernel/elementary.h"
#include "kernel/matrix.h"
#include "kernel/neural.h"

enum { STANDARD = BL_LEARNED_COMPONENTS };
static const float fixed_sd[BL_COMPONENTS - BL_LEARNED_COMPONENTS] = {1, 1.5F, 2.5F, 4};

/* Smaller shares count as this one, which keeps slow subnormal numbers out of the products. */
static const float least_log_share = -40;

bool bl_gaussians_for(bl_pool *pool, int dimensions, int slots, bl_gaussians *mixture)
{
    const int padded = bl_matrix_padded(2 * dimensions);
    *mixture = (bl_gaussians){.dimensions = dimensions,
                              .slots = slots,
                              .mean = BL_NEW(pool, float, BL_COMPONENTS *dimensions),
                              .sd = BL_NEW(pool, float, BL_COMPONENTS *dimensions),
                              .coefficients = BL_NEW(pool, float, BL_COMPONENTS *padded),
                              .transposed = BL_NEW(pool, float, BL_COMPONENTS *padded),
                              .moments = BL_NEW(pool, float, BL_COMPONENTS *padded),
                              .constants = BL_NEW(pool, float, BL_COMPONENTS),
                              .features = BL_NEW(pool, float, BL_BLOCK_ROWS *padded),
                              .probes = BL_NEW(pool, float, BL_BLOCK_ROWS *padded),
                              .bends = BL_NEW(pool, float, BL_BLOCK_ROWS *BL_COMPONENTS),
                              .shares = BL_NEW(pool, float, BL_BLOCK_ROWS *BL_COMPONENTS)};
    return bl_ok(pool->ctx);
}

void bl_gaussians_set(const bl_context *ctx, bl_gaussians *mixture, const float *parameters)
{
    const int d = mixture->dimensions, padded = bl_matrix_padded(2 * d);
    const int learned = BL_LEARNED_COMPONENTS * d;
    memcpy(mixture->mean, parameters, (size_t)learned * sizeof *parameters);
    ctx->kernels->elementary->exp32(parameters + learned, learned, mixture->sd);
    for (int at = learned; at < BL_COMPONENTS * d; at++)
        mixture->sd[at] = fixed_sd[(at - learned) / d];

    const float log_share = (float)-bl_log(mixture->slots);
    for (int k = 0; k < BL_COMPONENTS; k++) {
        const float *centre = mixture->mean + k * d, *sd = mixture->sd + k * d;
        float *row = mixture->transposed + k * padded, constant = log_share;
        ctx->kernels->elementary->log32(sd, d, row);
        for (int j = 0; j < d; j++) {
            const float precision = 1 / (sd[j] * sd[j]);
            constant -= row[j] + centre[j] * centre[j] * precision / 2;
            row[j] = centre[j] * precision;
            row[d + j] = -precision / 2;
        }
        mixture->constants[k] = constant;
        for (int j = 0; j < 2 * d; j++)
            mixture->coefficients[j * BL_COMPONENTS + k] = row[j];
    }
    mixture->constants[STANDARD] += (float)bl_log(1 + mixture->slots - BL_COMPONENTS);
}

void bl_gaussians_place(const bl_gaussians *mixture, int slot, const float *noise, float *point)
{
    const int d = mixture->dimensions, k = slot < BL_COMPONENTS ? slot : STANDARD;
    for (int j = 0; j < d; j++)
        point[j] = mixture->mean[k * d + j] + mixture->sd[k * d + j] * noise[j];
}

float bl_shares_of_logs(const bl_context *ctx, float *values, int count)
{
    float largest = values[0], total = 0;
    for (int i = 1; i < count; i++)
        largest = BL_MAX(values[i], largest);
    for (int i = 0; i < count; i++)
        values[i] = BL_MAX(values[i] - largest, least_log_share);
    ctx->kernels->elementary->exp32(values, count, values);
    for (int i = 0; i < count; i++)
        total += values[i];
    for (int i = 0; i < count; i++)
        values[i] /= total;
    return largest + (float)bl_log((double)total);
}

/* Each row of features times each component's coefficients. */
static void apply_components(const bl_context *ctx, const bl_gaussians *mixture,
                             const float *features, int count, const float *start, float *out)
{
    ctx->kernels->matrix->multiply(
        &(bl_product){.rows = count,
                      .inner = 2 * mixture->dimensions,
                      .columns = BL_COMPONENTS,
                      .left = features,
                      .row_step = bl_matrix_padded(2 * mixture->dimensions),
                      .inner_step = 1,
                      .right = mixture->coefficients,
                      .start = start,
                      .out = out});
}

/* For each point, the components' coefficients times their factors, summed. */
static void mix_components(const bl_context *ctx, const bl_gaussians *mixture, const float *factors,
                           int count, float *out)
{
    ctx->kernels->matrix->multiply(
        &(bl_product){.rows = count,
                      .inner = BL_COMPONENTS,
                      .columns = bl_matrix_padded(2 * mixture->dimensions),
                      .left = factors,
                      .row_step = BL_COMPONENTS,
                      .inner_step = 1,
                      .right = mixture->transposed,
                      .out = out});
}

/* Sets the features of each point, and the components' shares in its density. */
static void find_shares(const bl_context *ctx, bl_gaussians *mixture, const float *points,
                        int count, float *log_density)
{
    const int d = mixture->dimensions, padded = bl_matrix_padded(2 * d);
    float *features = mixture->features;
    for (int i = 0; i < count; i++) {
        for (int j = 0; j < d; j++) {
            features[i * padded + j] = points[i * d + j];
            features[i * padded + d + j] = points[i * d + j] * points[i * d + j];
        }
    }
    apply_components(ctx, mixture, features, count, mixture->constants, mixture->shares);
    for (int i = 0; i < count; i++)
        log_density[i] = bl_shares_of_logs(ctx, mixture->shares + i * BL_COMPONENTS, BL_COMPONENTS);
}

void bl_gaussians_density(const bl_context *ctx, bl_gaussians *mixture, const float *points,
                          int count, float *log_density, float *slope)
{
    const int d = mixture->dimensions, padded = bl_matrix_padded(2 * d);
    find_shares(ctx, mixture, points, count, log_density);
    if (!slope)
        return;
    mix_components(ctx, mixture, mixture->shares, count, mixture->features);
    for (int i = 0; i < count; i++) {
        const float *mixed = mixture->features + i * padded;
        for (int j = 0; j < d; j++)
            slope[i * d + j] = mixed[j] + 2 * mixed[d + j] * points[i * d + j];
    }
}

/* Adds the gradient of a sum over points and components: factor times (features . coefficients),
 * plus factor times the component's constant if `whole`. */
static void add_by_parameters(const bl_context *ctx, bl_gaussians *mixture, const float *factors,
                              const float *features, bool whole, int count, float *by_mean)
{
    const int d = mixture->dimensions, padded = bl_matrix_padded(2 * d);
    float mass[BL_COMPONENTS], *by_log_sd = by_mean + BL_LEARNED_COMPONENTS * d;
    ctx->kernels->neural->sum_columns(factors, whole ? count : 0, BL_COMPONENTS, mass);
    ctx->kernels->matrix->multiply(&(bl_product){.rows = BL_LEARNED_COMPONENTS,
                                                 .inner = count,
                                                 .columns = padded,
                                                 .left = factors,
                                                 .row_step = 1,
                                                 .inner_step = BL_COMPONENTS,
                                                 .right = features,
                                                 .out = mixture->moments});
    for (int k = 0; k < BL_LEARNED_COMPONENTS; k++) {
        const float *sums = mixture->moments + k * padded, *squares = sums + d;
        for (int j = 0, at = k * d; j < d; j++, at++) {
            const float mean = mixture->mean[at], variance = mixture->sd[at] * mixture->sd[at];
            const float offset = sums[j] - mass[k] * mean;
            by_mean[at] += offset / variance;
            by_log_sd[at] += (squares[j] - mean * (sums[j] + offset)) / variance - mass[k];
        }
    }
}

void bl_gaussians_add_misfit(const bl_context *ctx, bl_gaussians *mixture, const float *points,
                             int count, float *by_parameters)
{
    float log_density[BL_BLOCK_ROWS];
    find_shares(ctx, mixture, points, count, log_density);
    for (int at = 0; at < count * BL_COMPONENTS; at++)
        mixture->shares[at] *= -1 / (float)count;
    add_by_parameters(ctx, mixture, mixture->shares, mixture->features, true, count, by_parameters);
}

/* Probes are the features' derivatives along the directions, and bends are the shares'. */
void bl_gaussians_add_curvature(const bl_context *ctx, bl_gaussians *mixture, const float *points,
                                const float *directions, int count, float *by_points,
                                float *by_parameters)
{
    const int d = mixture->dimensions, padded = bl_matrix_padded(2 * d);
    float log_density[BL_BLOCK_ROWS], *probes = mixture->probes;
    find_shares(ctx, mixture, points, count, log_density);
    for (int i = 0; i < count; i++) {
        for (int j = 0; j < d; j++) {
            probes[i * padded + j] = directions[i * d + j];
            probes[i * padded + d + j] = 2 * points[i * d + j] * directions[i * d + j];
        }
    }
    apply_components(ctx, mixture, probes, count, NULL, mixture->bends);
    for (int i = 0; i < count; i++) {
        const float *share = mixture->shares + i * BL_COMPONENTS;
        float *bend = mixture->bends + i * BL_COMPONENTS, mean = 0;
        for (int k = 0; k < BL_COMPONENTS; k++)
            mean += share[k] * bend[k];
        for (int k = 0; k < BL_COMPONENTS; k++)
            bend[k] = share[k] * (bend[k] - mean);
    }
    add_by_parameters(ctx, mixture, mixture->bends, mixture->features, true, count, by_parameters);
    add_by_parameters(ctx, mixture, mixture->shares, probes, false, count, by_parameters);

    mix_components(ctx, mixture, mixture->bends, count, probes);
    mix_components(ctx, mixture, mixture->shares, count, mixture->features);
    for (int i = 0; i < count; i++) {
        const float *bent = probes + i * padded, *mixed = mixture->features + i * padded;
        for (int j = 0, at = i * d; j < d; j++, at++)
            by_points[at] +=
                bent[j] + 2 * (bent[d + j] * points[at] + mixed[d + j] * directions[at]);
    }
}
