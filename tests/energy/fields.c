#include "energy/fields.h"

#include <math.h>

float *normal_values(bl_pool *pool, int64_t count, uint64_t seed)
{
    float *values = BL_NEW(pool, float, count);
    assert_non_null(values);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)bl_random_normal(bl_stream_for(seed, "test.values"), i, 0);
    return values;
}

static float *weight(const bl_network *network, float *parameters, int layer, int from, int to)
{
    return parameters + network->offset[layer] +
           from * bl_matrix_padded(network->width[layer + 1]) + to;
}

float *bumpy_tilt(bl_pool *pool, int dimensions, uint64_t seed, double height)
{
    const bl_network network = bl_tilt_network(dimensions);
    const int last = network.layers - 1;
    float *parameters = BL_NEW(pool, float, bl_network_size(&network));
    const float *heights = normal_values(pool, network.width[last], seed);
    assert_non_null(parameters);
    bl_tilt_initialize(dimensions, bl_stream_for(seed, "test.tilt"), parameters);
    for (int i = 0; i < network.width[last]; i++)
        *weight(&network, parameters, last, i, 0) = (float)height * heights[i];
    return parameters;
}

/* ramp(x) - ramp(-x) = x, so two units carry a number through each layer. */
float *linear_tilt(bl_pool *pool, int dimensions, const float *shift)
{
    const bl_network network = bl_tilt_network(dimensions);
    float *parameters = BL_NEW(pool, float, bl_network_size(&network));
    assert_non_null(parameters);
    for (int j = 0; j < dimensions; j++)
        *weight(&network, parameters, 0, j, 0) = shift[j];
    for (int layer = 1; layer < network.layers; layer++) {
        for (int from = 0; from < (layer == 1 ? 1 : 2); from++) {
            for (int to = 0; to < BL_MIN(network.width[layer + 1], 2); to++)
                *weight(&network, parameters, layer, from, to) = from == to ? 1 : -1;
        }
    }
    return parameters;
}

bl_base_mixture oblique_gaussians(bl_pool *pool, int dimensions)
{
    const int d = dimensions, values = bl_gaussian_values(d);
    const float *noise = normal_values(pool, 3 * values, 9);
    double *gaussians = BL_NEW(pool, double, 3 * values);
    for (int k = 0; k < 3; k++) {
        double *gaussian = gaussians + k * values, *factor = gaussian + 1 + d;
        gaussian[0] = (k + 1) / 6.0;
        for (int i = 0; i < d; i++) {
            gaussian[1 + i] = noise[k * values + i];
            for (int j = 0; j <= i; j++)
                factor[i * d + j] =
                    j == i ? 0.5 + 0.2 * k : 0.3 * noise[k * values + d + i * d + j];
        }
    }
    return (bl_base_mixture){3, gaussians};
}

bl_energy_field *field_of(bl_pool *pool, int dimensions, bl_base_mixture base,
                          const float *parameters)
{
    bl_energy_field *field = BL_NEW(pool, bl_energy_field, 1);
    assert_ok(pool->ctx, field && bl_field_for(pool, dimensions, base, parameters, field));
    return field;
}

static double base_density(bl_base_mixture base, double x, double y)
{
    static const double standard[] = {1, 0, 0, 1, 0, 0, 1};
    double sum = 0;
    for (int k = 0; k < BL_MAX(base.count, 1); k++) {
        const double *g = base.count > 0 ? base.gaussians + k * BL_COUNT(standard) : standard;
        const double u = (x - g[1]) / g[3], v = (y - g[2] - g[5] * u) / g[6];
        sum += g[0] * exp(-(u * u + v * v) / 2) / (2 * M_PI * g[3] * g[6]);
    }
    return sum;
}

integrals integrate_plane(const bl_context *ctx, bl_energy_field *field, bl_base_mixture base)
{
    enum { SIDE = BL_BLOCK_ROWS };
    const double spacing = 20.0 / SIDE;
    double sum[6] = {0};
    for (int row = 0; row < SIDE; row++) {
        float points[SIDE][2], tilt[SIDE];
        for (int i = 0; i < SIDE; i++) {
            points[i][0] = (float)(i * spacing - 10);
            points[i][1] = (float)(row * spacing - 10);
        }
        bl_field_tilt(ctx, field, points[0], NULL, SIDE, tilt, NULL);
        for (int i = 0; i < SIDE; i++) {
            const double x = points[i][0], y = points[i][1],
                         terms[] = {1, x, y, x * x, x * y, y * y};
            const double mass = exp((double)tilt[i]) * base_density(base, x, y) * spacing * spacing;
            for (int k = 0; k < BL_COUNT(sum); k++)
                sum[k] += mass * terms[k];
        }
    }
    const double x = sum[1] / sum[0], y = sum[2] / sum[0];
    return (integrals){log(sum[0]),
                       {x, y},
                       {sum[3] / sum[0] - x * x, sum[4] / sum[0] - x * y, sum[5] / sum[0] - y * y}};
}

bl_contrast contrast_for(bl_pool *pool, const float *data, bl_moves moves, bl_proposal *proposal,
                         bl_chains *chains)
{
    const int size = BL_CONTRAST_ROWS * chains->field->dimensions;
    return (bl_contrast){.data = data,
                         .frame = BL_NEW(pool, uint8_t, BL_CONTRAST_ROWS),
                         .moves = moves,
                         .proposal = proposal,
                         .chains = chains,
                         .walkers = {BL_NEW(pool, float, size), BL_NEW(pool, float, 1)},
                         .rivals = BL_NEW(pool, float, BL_CONDITIONAL_CHOICES *size),
                         .gradient =
                             BL_NEW(pool, float, bl_network_size(&chains->field->pass.network))};
}

bool train_energy(bl_pool *pool, const bl_table *table, const char *words, bl_energy_fit *fit)
{
    bl_options *options =
        bl_options_open(pool, NULL, (const char *const *)bl_split(pool, words, ' ', NULL));
    const bl_energy_settings settings = bl_option_energy(options);
    return bl_options_finish(options, "energy") &&
           bl_energy_train(pool->ctx, pool, table, &settings, (bl_stream){1}, fit);
}
