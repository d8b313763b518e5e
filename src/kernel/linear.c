#include "kernel/linear.h"

#include "kernel/elementary.h"
#include "kernel/simd.h"

extern const bl_elementary_kernels BL_KERNELS(elementary);

enum { SUM_LANES = 16 };

/* Probabilities stop at exp(-40), which keeps their products clear of slow subnormal numbers. */
static const float LOWEST_EXPONENT = -40;

static inline float scaled(double value, double centre, double scale, float limit)
{
    float input = (float)((value - centre) * scale);
    input = input > -limit ? input : -limit;
    input = input < limit ? input : limit;
    return __builtin_fabs(value) < __builtin_inf() ? input : 0;
}

static void scale8(const bl_scaling *scaling, const uint8_t *restrict values, int64_t rows,
                   float *restrict out, int64_t stride)
{
    const bl_scaling s = *scaling;
    for (int64_t i = 0; i < rows; i++)
        for (int j = 0; j < s.columns; j++)
            out[i * stride + j] =
                scaled(values[i * s.columns + j], s.centre[j], s.scale[j], s.limit);
}

static void scale32(const bl_scaling *scaling, const float *restrict values, int64_t rows,
                    float *restrict out, int64_t stride)
{
    const bl_scaling s = *scaling;
    for (int64_t i = 0; i < rows; i++)
        for (int j = 0; j < s.columns; j++)
            out[i * stride + j] =
                scaled(values[i * s.columns + j], s.centre[j], s.scale[j], s.limit);
}

static void scale64(const bl_scaling *scaling, const double *restrict values, int64_t rows,
                    float *restrict out, int64_t stride)
{
    const bl_scaling s = *scaling;
    for (int64_t i = 0; i < rows; i++)
        for (int j = 0; j < s.columns; j++)
            out[i * stride + j] =
                scaled(values[i * s.columns + j], s.centre[j], s.scale[j], s.limit);
}

static void square(float *tile, int64_t stride, int columns, int offset)
{
    for (int64_t i = 0; i < BL_TILE_ROWS; i++) {
        float *row = tile + i * stride;
        for (int j = 0; j < columns; j++)
            row[offset + j] = 0.5F * row[j] * row[j];
    }
}

typedef float quad __attribute__((vector_size(16)));
typedef int32_t quad_index __attribute__((vector_size(16)));

#if defined(__clang__)
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (quad_index){__VA_ARGS__})
#endif

static inline quad quad_load(const float *values)
{
    quad loaded;
    memcpy(&loaded, values, sizeof loaded);
    return loaded;
}

static inline void quad_store(float *values, quad stored)
{
    memcpy(values, &stored, sizeof stored);
}

static void transpose(const float *tile, int64_t stride, int columns, float *out)
{
    const int64_t line = BL_TILE_ROWS;
    for (int64_t j = 0; j < columns; j += 4) {
        for (int64_t i = 0; i < BL_TILE_ROWS; i += 4) {
            const float *from = tile + i * stride + j;
            const quad a = quad_load(from), b = quad_load(from + stride);
            const quad c = quad_load(from + 2 * stride), d = quad_load(from + 3 * stride);
            const quad low_ab = SHUFFLE(a, b, 0, 4, 1, 5), high_ab = SHUFFLE(a, b, 2, 6, 3, 7);
            const quad low_cd = SHUFFLE(c, d, 0, 4, 1, 5), high_cd = SHUFFLE(c, d, 2, 6, 3, 7);
            float *to = out + j * line + i;
            quad_store(to, SHUFFLE(low_ab, low_cd, 0, 1, 4, 5));
            quad_store(to + line, SHUFFLE(low_ab, low_cd, 2, 3, 6, 7));
            quad_store(to + 2 * line, SHUFFLE(high_ab, high_cd, 0, 1, 4, 5));
            quad_store(to + 3 * line, SHUFFLE(high_ab, high_cd, 2, 3, 6, 7));
        }
    }
}

static inline bl_vf magnitude(bl_vf x)
{
    return vf_max(x, -x);
}

static inline bl_vf if_whole_equal(bl_vf a, int b, bl_vf yes, bl_vf no)
{
    return vf_if_less(magnitude(a - vf_set((float)b)), vf_set(0.5F), yes, no);
}

static inline bl_vf training_weight(const bl_tile_targets *targets, int i, int skip)
{
    return if_whole_equal(vf_load(targets->fold + i), skip, vf_set(0),
                          vf_load(targets->weight + i));
}

/* log(1 + x) for x in [0, 1], as the series of 2 atanh(x / (2 + x)). */
static inline bl_vf log_one_plus(bl_vf x)
{
    bl_vf s = x / (x + vf_set(2));
    bl_vf series = vf_set(2.0F / 15);
#pragma GCC unroll 7
    for (int odd = 13; odd >= 1; odd -= 2)
        series = vf_fma(series, s * s, vf_set(2.0F / (float)odd));
    return series * s;
}

static void binary_loss(float *logits, const bl_tile_targets *targets, int skip, float *loss)
{
    const bl_vf zero = vf_set(0), one = vf_set(1), half = vf_set(0.5F);
    float odds[BL_TILE_ROWS]; /* of the less likely class */
    for (int i = 0; i < BL_TILE_ROWS; i += BL_F_LANES)
        vf_store(odds + i, vf_max(-magnitude(vf_load(logits + i)), vf_set(LOWEST_EXPONENT)));
    BL_KERNELS(elementary).exp32(odds, BL_TILE_ROWS, odds);

    for (int i = 0; i < BL_TILE_ROWS; i += BL_F_LANES) {
        bl_vf sign = vf_if_less(vf_load(targets->label + i), half, one, -one);
        bl_vf against = sign * vf_load(logits + i); /* the log-odds of the wrong class */
        bl_vf e = vf_load(odds + i), weight = training_weight(targets, i, skip);
        bl_vf wrong = vf_if_less(against, zero, e, one) / (one + e);
        vf_store(logits + i, weight * sign * wrong);
        vf_store(loss + i, weight * (vf_max(against, zero) + log_one_plus(e)));
    }
}

/* Subtracts each row's largest logit, and notes what that leaves of the true class's. */
static void shift_logits(float *logits, int classes, const float *label, float *own)
{
    float top[BL_TILE_ROWS];
    memcpy(top, logits, sizeof top);
    for (int64_t c = 1; c < classes; c++)
        for (int i = 0; i < BL_TILE_ROWS; i += BL_F_LANES)
            vf_store(top + i, vf_max(vf_load(logits + c * BL_TILE_ROWS + i), vf_load(top + i)));
    for (int c = 0; c < classes; c++) {
        float *z = logits + (int64_t)c * BL_TILE_ROWS;
        for (int i = 0; i < BL_TILE_ROWS; i += BL_F_LANES) {
            bl_vf shifted = vf_load(z + i) - vf_load(top + i);
            vf_store(own + i, if_whole_equal(vf_load(label + i), c, shifted, vf_load(own + i)));
            vf_store(z + i, vf_max(shifted, vf_set(LOWEST_EXPONENT)));
        }
    }
}

static void softmax_loss(float *logits, int classes, const bl_tile_targets *targets, int skip,
                         float *loss)
{
    float own[BL_TILE_ROWS] = {0}, total[BL_TILE_ROWS] = {0};
    shift_logits(logits, classes, targets->label, own);
    for (int64_t c = 0; c < classes; c++) {
        float *z = logits + c * BL_TILE_ROWS;
        BL_KERNELS(elementary).exp32(z, BL_TILE_ROWS, z);
        for (int i = 0; i < BL_TILE_ROWS; i += BL_F_LANES)
            vf_store(total + i, vf_load(total + i) + vf_load(z + i));
    }
    BL_KERNELS(elementary).log32(total, BL_TILE_ROWS, loss);

    float weight[BL_TILE_ROWS], factor[BL_TILE_ROWS];
    for (int i = 0; i < BL_TILE_ROWS; i += BL_F_LANES) {
        bl_vf w = training_weight(targets, i, skip);
        vf_store(weight + i, w);
        vf_store(factor + i, w / vf_load(total + i));
        vf_store(loss + i, w * (vf_load(loss + i) - vf_load(own + i)));
    }
    for (int c = 0; c < classes; c++) {
        float *z = logits + (int64_t)c * BL_TILE_ROWS;
        for (int i = 0; i < BL_TILE_ROWS; i += BL_F_LANES) {
            bl_vf truth =
                if_whole_equal(vf_load(targets->label + i), c, vf_load(weight + i), vf_set(0));
            vf_store(z + i, vf_load(z + i) * vf_load(factor + i) - truth);
        }
    }
}

static double log_loss(float *logits, int outputs, const bl_tile_targets *targets, int skip)
{
    float loss[BL_TILE_ROWS];
    if (outputs == 1)
        binary_loss(logits, targets, skip, loss);
    else
        softmax_loss(logits, outputs, targets, skip, loss);

    double lanes[SUM_LANES] = {0};
    for (int i = 0; i < BL_TILE_ROWS; i += SUM_LANES)
        for (int k = 0; k < SUM_LANES; k += BL_D_LANES)
            vd_store(lanes + k, vd_load(lanes + k) + vd_widen(loss + i + k));
    double total = 0;
    for (int k = 0; k < SUM_LANES; k++)
        total += lanes[k];
    return total;
}

const bl_linear_kernels BL_KERNELS(linear) = {.scale8 = scale8,
                                              .scale32 = scale32,
                                              .scale64 = scale64,
                                              .square = square,
                                              .transpose = transpose,
                                              .log_loss = log_loss};
