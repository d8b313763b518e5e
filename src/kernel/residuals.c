#include "kernel/residuals.h"

#include "kernel/simd.h"

enum { BLOCK = 256 };

typedef struct block {
    float gradient[BLOCK], curvature[BLOCK];
} block;

INLINE void fill_with_stride(const bl_residuals *of, int64_t first, int count, int64_t stride,
                             block *restrict out)
{
    const float *probability = of->probability + first * stride, *weight = of->weight + first;
    const int16_t *label = of->label + first, own = of->own;
    for (int i = 0; i < count; i++) {
        const float p = probability[i * stride];
        out->gradient[i] = weight[i] * (p - (label[i] == own ? 1.0F : 0.0F));
        out->curvature[i] = weight[i] * p * (1 - p);
    }
}

INLINE void fill_with_errors(const bl_residuals *of, int64_t first, int count, block *restrict out)
{
    const float *predicted = of->probability + first, *weight = of->weight + first,
                *response = of->response + first;
    for (int i = 0; i < count; i++) {
        out->gradient[i] = weight[i] * (predicted[i] - response[i]);
        out->curvature[i] = weight[i];
    }
}

INLINE void fill(const bl_residuals *of, int64_t first, int count, block *out)
{
    if (of->response)
        fill_with_errors(of, first, count, out);
    else if (of->stride == 1)
        fill_with_stride(of, first, count, 1, out);
    else
        fill_with_stride(of, first, count, of->stride, out);
}

/* The same rounding for any vector width, which a conversion to int64 does not have. */
INLINE int64_t rounded(double value)
{
    const double shifted = value + 0x1.8p52;
    int64_t bits = 0;
    memcpy(&bits, &shifted, sizeof bits);
    return bits - INT64_C(0x4338000000000000);
}

static int32_t draw(const bl_residuals *of, int32_t first, int32_t count, bl_lottery lottery,
                    double scale, int32_t *rows, bl_pair *pairs)
{
    const float usual_error = of->usual_error;
    int32_t drawn = 0;
    for (int32_t done = 0; done < count; done += BLOCK) {
        const int size = count - done < BLOCK ? count - done : BLOCK;
        block b;
        const uint32_t *place = lottery.place + first + done;
        float margin[BLOCK];
        fill(of, first + done, size, &b);
        for (int i = 0; i < size; i++) {
            const float own = fabsf(b.gradient[i]), least = usual_error * b.curvature[i];
            const float length = own < least ? least : own;
            const float boost =
                length < lottery.threshold && length > 0 ? lottery.threshold / length : 1;
            const float luck = (float)(int32_t)((place[i] + lottery.turn) >> 1) * 0x1p-31F;
            margin[i] = length - lottery.threshold * luck;
            b.gradient[i] *= boost;
            b.curvature[i] *= boost;
        }
        for (int i = size; i < BLOCK; i++)
            margin[i] = 0;
        for (int start = 0; start < size; start += 64) {
            uint64_t chosen = 0;
            for (int i = 0; i < 64; i += BL_F_LANES)
                chosen |= (uint64_t)vf_less_bits(vf_set(0), vf_load(margin + start + i)) << i;
            for (; chosen; chosen &= chosen - 1) {
                const int i = start + __builtin_ctzll(chosen);
                rows[drawn] = first + done + i;
                pairs[drawn++] =
                    (bl_pair){(int64_t)(scale * b.gradient[i]), (int64_t)(scale * b.curvature[i])};
            }
        }
    }
    return drawn;
}

static void sum(const bl_residuals *of, int32_t first, int32_t count, const int32_t *leaf,
                double scale, bl_pair *sums)
{
    for (int32_t done = 0; done < count; done += BLOCK) {
        const int size = count - done < BLOCK ? count - done : BLOCK;
        block b;
        int64_t terms[BLOCK][2];
        fill(of, first + done, size, &b);
        for (int i = 0; i < size; i++) {
            terms[i][0] = rounded(scale * b.gradient[i]);
            terms[i][1] = rounded(scale * b.curvature[i]);
        }
#pragma GCC unroll 4
        for (int i = 0; i < size; i++)
            sums[leaf[done + i]] += (bl_pair){terms[i][0], terms[i][1]};
    }
}

const struct bl_residuals_kernels BL_KERNELS(residuals) = {draw, sum};
