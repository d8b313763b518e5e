#include "kernel/neural.h"

#include "kernel/matrix.h"
#include "kernel/simd.h"

static void activate(float *values, int64_t count, float *slopes)
{
    const bl_vf half = vf_set(0.5F);
    for (int64_t i = 0; i < count; i += BL_F_LANES) {
        bl_vf x = vf_load(values + i);
        bl_vf inverse = half / vf_sqrt(vf_fma(x, x, half));
        bl_vf tilt = x * inverse, gate = half + tilt;
        vf_store(values + i, x * gate);
        vf_store(slopes + i, vf_fma(tilt + tilt, inverse * inverse, gate));
    }
}

static void scale(float *values, int64_t count, const float *factors)
{
    for (int64_t i = 0; i < count; i += BL_F_LANES)
        vf_store(values + i, vf_load(values + i) * vf_load(factors + i));
}

static void sum_columns(const float *values, int rows, int columns, float *sums)
{
    for (int j = 0; j < columns; j += BL_F_LANES) {
        bl_vf sum = vf_set(0);
        for (int64_t row = 0; row < rows; row++)
            sum = sum + vf_load(values + row * columns + j);
        vf_store(sums + j, sum);
    }
}

static void accumulate(const float *terms, int64_t count, float limit, float unit, int64_t *sums)
{
    for (int64_t i = 0; i < count; i += BL_MATRIX_LANES) {
        float scaled[BL_MATRIX_LANES];
        for (int j = 0; j < BL_MATRIX_LANES; j += BL_F_LANES) {
            bl_vf term = vf_min(vf_max(vf_load(terms + i + j), vf_set(-limit)), vf_set(limit));
            vf_store(scaled + j, term * vf_set(unit));
        }
        for (int j = 0; j < BL_MATRIX_LANES; j++)
            sums[i + j] += (int64_t)scaled[j];
    }
}

/* Idle units decay towards 0, and subnormal numbers are slow on many CPUs. */
static bl_vf flushed(bl_vf x)
{
    const bl_vf zero = vf_set(0);
    return vf_if_less(vf_max(x, zero - x), vf_set(1e-18F), zero, x);
}

static void adam_vector(const bl_adam_step *step, bl_vf gradient, const bl_adam_arrays *arrays,
                        int64_t at)
{
    bl_vf mean = vf_fma(vf_set(step->momentum), vf_load(arrays->mean + at) - gradient, gradient);
    bl_vf squared = gradient * gradient;
    bl_vf square = vf_fma(vf_set(step->memory), vf_load(arrays->square + at) - squared, squared);
    bl_vf move = vf_set(-step->rate) * mean / (vf_sqrt(square) + vf_set(step->epsilon));
    bl_vf value = vf_fma(vf_set(step->shrink), vf_load(arrays->parameters + at), move);
    bl_vf average = vf_load(arrays->average + at);
    vf_store(arrays->mean + at, flushed(mean));
    vf_store(arrays->square + at, vf_max(square, vf_set(1e-30F)));
    vf_store(arrays->parameters + at, flushed(value));
    vf_store(arrays->average + at, flushed(vf_fma(vf_set(step->blend), value - average, average)));
}

static void adam(const bl_adam_step *step, const int64_t *gradient, int64_t count,
                 const bl_adam_arrays *arrays)
{
    const bl_adam_step fixed_step = *step;
    const bl_adam_arrays fixed_arrays = *arrays;
    for (int64_t i = 0; i < count; i += BL_MATRIX_LANES) {
        float real[BL_MATRIX_LANES];
        for (int j = 0; j < BL_MATRIX_LANES; j++)
            real[j] = (float)((double)gradient[i + j] * fixed_step.unscale);
        for (int j = 0; j < BL_MATRIX_LANES; j += BL_F_LANES)
            adam_vector(&fixed_step, vf_load(real + j), &fixed_arrays, i + j);
    }
}

const struct bl_neural_kernels BL_KERNELS(neural) = {.activate = activate,
                                                     .scale = scale,
                                                     .sum_columns = sum_columns,
                                                     .accumulate = accumulate,
                                                     .adam = adam};
