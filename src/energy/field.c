#include "energy/field.h"

#include <math.h>
#include <string.h>

enum { HIDDEN = 64 };

static const double gain_of_one_dimension = 20;

/* Of the differences that give curvature: far above float32's rounding, and far below the finest
 * detail of a density. */
static const float difference_step = 0.0005F;

bl_network bl_tilt_network(int dimensions)
{
    const int32_t front = BL_MIN(bl_matrix_padded(dimensions), 2 * HIDDEN);
    const int32_t widths[] = {dimensions, front, HIDDEN, HIDDEN, HIDDEN, 1};
    return bl_network_of(widths, BL_COUNT(widths) - 1);
}

/* A density has finer detail than a boundary between classes, and the finer the fewer dimensions
 * the rows have to fill, so the first layer starts out magnifying. */
void bl_tilt_initialize(int dimensions, bl_stream stream, float *parameters)
{
    const bl_network network = bl_tilt_network(dimensions);
    const float gain = (float)(gain_of_one_dimension / sqrt(dimensions * sqrt(dimensions)));
    bl_network_initialize(&network, stream, parameters);
    for (int64_t i = 0; i < network.offset[1]; i++)
        parameters[i] *= gain;
}

bool bl_field_for(bl_pool *pool, int dimensions, bl_base_mixture base, const float *parameters,
                  bl_energy_field *field)
{
    const bl_network network = bl_tilt_network(dimensions);
    *field = (bl_energy_field){.dimensions = dimensions,
                               .shifted = BL_NEW(pool, float, BL_BLOCK_ROWS *dimensions),
                               .spare = BL_NEW(pool, float, bl_network_size(&network))};
    if (!bl_pass_for(pool, &network, &field->pass) ||
        !bl_frames_for(pool, dimensions, base, &field->frames))
        return false;
    bl_pass_use(&field->pass, parameters);
    return true;
}

/* Without factors, all are 1. */
static void seed_backward(bl_pass *pass, const float *factors, int count)
{
    memset(pass->output, 0, (size_t)count * (size_t)pass->output_stride * sizeof(float));
    for (int i = 0; i < count; i++)
        pass->output[i * pass->output_stride] = factors ? factors[i] : 1;
}

void bl_field_tilt(const bl_context *ctx, bl_energy_field *field, const float *points,
                   const uint8_t *frame, int count, float *tilt, float *slope)
{
    bl_pass *pass = &field->pass;
    const int d = field->dimensions;
    if (frame)
        bl_leave_frames(ctx, &field->frames, points, frame, count, pass->input, pass->input_stride);
    for (int i = 0; !frame && i < count; i++)
        memcpy(pass->input + i * pass->input_stride, points + i * d, (size_t)d * sizeof(float));
    bl_forward(ctx, pass, count);
    for (int i = 0; tilt && i < count; i++)
        tilt[i] = pass->output[i * pass->output_stride];
    if (!slope)
        return;
    seed_backward(pass, NULL, count);
    bl_backward(ctx, pass, count, NULL, pass->input);
    bl_slopes_in_frames(ctx, &field->frames, pass->input, pass->input_stride, frame, count, slope);
}

void bl_field_energy(const bl_context *ctx, bl_energy_field *field, const float *points,
                     const uint8_t *frame, int count, float *energy, float *force)
{
    const int d = field->dimensions;
    bl_field_tilt(ctx, field, points, frame, count, energy, force);
    for (int i = 0; i < count; i++)
        energy[i] -= bl_half_square(points + i * d, d);
    for (int at = 0; force && at < count * d; at++)
        force[at] -= points[at];
}

void bl_field_add_gradient(const bl_context *ctx, bl_energy_field *field, const float *factors,
                           int count, float *gradient)
{
    seed_backward(&field->pass, factors, count);
    bl_backward(ctx, &field->pass, count, field->spare, NULL);
    for (int64_t at = 0; at < bl_network_size(&field->pass.network); at++)
        gradient[at] += field->spare[at];
}

void bl_field_add_curvature(const bl_context *ctx, bl_energy_field *field, const float *points,
                            const uint8_t *frame, const float *force, const float *directions,
                            int count, float *sums)
{
    const int d = field->dimensions;
    float reach[BL_BLOCK_ROWS];
    for (int i = 0; i < count; i++) {
        reach[i] = difference_step / sqrtf(2 * bl_half_square(directions + i * d, d) + 1e-20F);
        for (int at = i * d; at < (i + 1) * d; at++)
            field->shifted[at] = points[at] + reach[i] * directions[at];
    }
    bl_field_tilt(ctx, field, field->shifted, frame, count, NULL, field->shifted);
    for (int i = 0; i < count; i++) {
        const float factor = 1 / reach[i];
        for (int at = i * d; at < (i + 1) * d; at++)
            sums[at] += (field->shifted[at] - points[at] - force[at]) * factor - directions[at];
    }
}
