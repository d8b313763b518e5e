/* Matrix products for processors without a fused multiply-add; see soft_fma.h. Sums stay in
 * float64 and are rounded to 24 bits by integer steps. The few runs in which that could differ from
 * float32 are done again with care. */
#ifndef BL_KERNEL_MATRIX_SOFT_H
#define BL_KERNEL_MATRIX_SOFT_H

#include <stdbool.h>

#include "kernel/simd.h"

/* BL_MATRIX_LANES is from matrix.h, which comes first. */
enum { TWINS = BL_MATRIX_LANES / 2, RUN = 64 };

/* A run of rows of `right`, BL_MATRIX_LANES wide. */
typedef struct panel {
    int count;
    bool moderate;
    bl_twin rows[RUN][TWINS];
} panel;

/* 0, or from 2^-51 up to 2^51. Sums of their products neither overflow nor lose bits as subnormal
 * numbers. */
INLINE bool is_moderate(float x)
{
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    bits <<= 1;
    return (bits == 0) | (bits - ((127U - 51) << 24) < 102U << 24);
}

INLINE bool all_moderate(const float *values)
{
    int count = 0;
    for (int j = 0; j < BL_MATRIX_LANES; j++)
        count += is_moderate(values[j]);
    return count == BL_MATRIX_LANES;
}

INLINE void widen(const float *values, bl_twin wide[TWINS])
{
#pragma GCC unroll 4
    for (int64_t t = 0; t < TWINS; t += 2) {
        const __m128 four = _mm_loadu_ps(values + 2 * t);
        wide[t] = _mm_cvtps_pd(four);
        wide[t + 1] = _mm_cvtps_pd(_mm_movehl_ps(four, four));
    }
}

INLINE void narrow(const bl_twin wide[TWINS], float *values)
{
#pragma GCC unroll 4
    for (int64_t t = 0; t < TWINS; t += 2)
        _mm_storeu_ps(values + 2 * t,
                      _mm_movelh_ps(_mm_cvtpd_ps(wide[t]), _mm_cvtpd_ps(wide[t + 1])));
}

/* To 24 bits, and away from 0 if midway. */
INLINE bl_twin rounded(bl_twin sum)
{
    return (bl_twin)(((bl_twin_bits)sum + BL_MIDWAY_BIT) & -2 * BL_MIDWAY_BIT);
}

/* For each of four sums, the bits that rounding drops, at the top of 32. Their upper half is
 * INT16_MIN if the sum is midway. */
INLINE __m128i dropped_bits(bl_twin a, bl_twin b)
{
    return _mm_slli_epi32((__m128i)_mm_shuffle_ps((__m128)a, (__m128)b, 0x88), 3);
}

/* Leaves `out` as it was and returns false if a sum may be midway, or a number is not moderate. */
static bool add_run_quickly(const panel *right, const float *left, int64_t step, float *out)
{
    enum { UPPER_HALVES = 0xCCCC };
    bool moderate = all_moderate(out);
    bl_twin sums[TWINS];
    __m128i least = _mm_setzero_si128();
    widen(out, sums);
    for (int64_t k = 0; k < right->count; k++) {
        const double factor = left[k * step];
        moderate &= is_moderate(left[k * step]);
#pragma GCC unroll 4
        for (int t = 0; t < TWINS; t += 2) {
            const bl_twin a = right->rows[k][t] * factor + sums[t];
            const bl_twin b = right->rows[k][t + 1] * factor + sums[t + 1];
            sums[t] = rounded(a);
            sums[t + 1] = rounded(b);
            least = _mm_min_epi16(least, dropped_bits(a, b));
        }
    }
    if (!moderate ||
        _mm_movemask_epi8(_mm_cmpeq_epi16(least, _mm_set1_epi16(INT16_MIN))) & UPPER_HALVES)
        return false;
    narrow(sums, out);
    return true;
}

static void add_run_carefully(const panel *right, const float *left, int64_t step, float *out)
{
    bl_twin sums[TWINS];
    widen(out, sums);
    for (int64_t k = 0; k < right->count; k++) {
        const double factor = left[k * step];
#pragma GCC unroll 8
        for (int t = 0; t < TWINS; t++) {
            const bl_twin odd = bl_add_to_odd(right->rows[k][t] * factor, sums[t]);
            sums[t] = _mm_cvtps_pd(_mm_cvtpd_ps(odd));
        }
    }
    narrow(sums, out);
}

/* Takes RUN of the `count` rows at most. */
static void fill_panel(panel *right, const float *rows, int64_t step, int64_t count)
{
    right->count = (int)(count < RUN ? count : RUN);
    right->moderate = true;
    for (int k = 0; k < right->count; k++) {
        right->moderate &= all_moderate(rows + k * step);
        widen(rows + k * step, right->rows[k]);
    }
}

/* Continues the BL_MATRIX_LANES sums in `out`. */
static void add_run(const panel *right, const float *left, int64_t step, float *out)
{
    if (!right->moderate || !add_run_quickly(right, left, step, out))
        add_run_carefully(right, left, step, out);
}

#endif
