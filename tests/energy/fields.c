#include "energy/fields.h"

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

bl_energy_field *field_of(bl_pool *pool, int dimensions, const float *parameters)
{
    bl_energy_field *field = BL_NEW(pool, bl_energy_field, 1);
    assert_ok(pool->ctx, field && bl_field_for(pool, dimensions, parameters, field));
    return field;
}
