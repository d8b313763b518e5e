/* Eight float64 lanes on every instruction set, so that sums over them have the same bits. */
#ifndef BL_KERNEL_SIMD_EIGHT_H
#define BL_KERNEL_SIMD_EIGHT_H

#include <stdbool.h>

#include "kernel/byte_zero.h"
#include "kernel/simd.h"

enum { GROUP = 8, PARTS = GROUP / BL_D_LANES };

typedef struct lanes {
    bl_vd part[PARTS];
} lanes;

#if defined(BL_ISA_AVX512)
INLINE double fold(lanes sum)
{
    __m256d four = _mm512_castpd512_pd256(sum.part[0]) + _mm512_extractf64x4_pd(sum.part[0], 1);
    __m128d two = _mm256_castpd256_pd128(four) + _mm256_extractf128_pd(four, 1);
    return two[0] + two[1];
}

INLINE lanes load_some(const void *values, bool single, int column, int count)
{
    __mmask8 mask = (__mmask8)((1U << count) - 1);
    return (lanes){{single ? _mm512_cvtps_pd(_mm256_maskz_loadu_ps(mask, (float *)values + column))
                           : _mm512_maskz_loadu_pd(mask, (double *)values + column)}};
}

INLINE void store_codes(lanes whole, bool bytes, char *out)
{
    __m256i wide = _mm512_cvttpd_epi32(whole.part[0]);
    if (bytes)
        _mm_storel_epi64((__m128i *)out, _mm256_cvtepi32_epi8(wide) ^ _mm_set1_epi8(-BL_BYTE_ZERO));
    else
        _mm_storeu_si128((__m128i *)out, _mm256_cvtepi32_epi16(wide));
}

INLINE bl_vd clamp(bl_vd value, bl_vd low, bl_vd high)
{
    return _mm512_min_pd(_mm512_max_pd(value, low), high);
}
#elif defined(BL_ISA_AVX2)
INLINE double fold(lanes sum)
{
    __m256d four = sum.part[0] + sum.part[1];
    __m128d two = _mm256_castpd256_pd128(four) + _mm256_extractf128_pd(four, 1);
    return two[0] + two[1];
}

INLINE lanes load_some(const void *values, bool single, int column, int count)
{
    __m256i mask =
        _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    if (single) {
        __m256 some = _mm256_maskload_ps((const float *)values + column, mask);
        return (lanes){{_mm256_cvtps_pd(_mm256_castps256_ps128(some)),
                        _mm256_cvtps_pd(_mm256_extractf128_ps(some, 1))}};
    }
    const double *first = (const double *)values + column;
    return (lanes){
        {_mm256_maskload_pd(first, _mm256_cvtepi32_epi64(_mm256_castsi256_si128(mask))),
         _mm256_maskload_pd(first + 4, _mm256_cvtepi32_epi64(_mm256_extracti128_si256(mask, 1)))}};
}

INLINE void store_codes(lanes whole, bool bytes, char *out)
{
    __m128i halves =
        _mm_packs_epi32(_mm256_cvttpd_epi32(whole.part[0]), _mm256_cvttpd_epi32(whole.part[1]));
    if (bytes)
        _mm_storel_epi64((__m128i *)out,
                         _mm_packs_epi16(halves, halves) ^ _mm_set1_epi8(-BL_BYTE_ZERO));
    else
        _mm_storeu_si128((__m128i *)out, halves);
}

INLINE bl_vd clamp(bl_vd value, bl_vd low, bl_vd high)
{
    return _mm256_min_pd(_mm256_max_pd(value, low), high);
}
#else
INLINE double fold(lanes sum)
{
    double lane[GROUP];
    memcpy(lane, &sum, sizeof lane);
    return ((lane[0] + lane[4]) + (lane[2] + lane[6])) +
           ((lane[1] + lane[5]) + (lane[3] + lane[7]));
}

INLINE lanes load_some(const void *values, bool single, int column, int count)
{
    double lane[GROUP];
    for (int i = 0; i < GROUP; i++)
        lane[i] = i >= count ? 0
                  : single   ? (double)((const float *)values)[column + i]
                             : ((const double *)values)[column + i];
    lanes some;
    memcpy(&some, lane, sizeof some);
    return some;
}

INLINE void store_codes(lanes whole, bool bytes, char *out)
{
    double lane[GROUP];
    int16_t halves[GROUP];
    memcpy(lane, &whole, sizeof lane);
    for (int i = 0; i < GROUP; i++)
        halves[i] = (int16_t)lane[i];
    if (!bytes)
        memcpy(out, halves, sizeof halves);
    for (int i = 0; bytes && i < GROUP; i++)
        ((uint8_t *)out)[i] = (uint8_t)(halves[i] + BL_BYTE_ZERO);
}

INLINE bl_vd clamp(bl_vd value, bl_vd low, bl_vd high)
{
    return vd_if_less(value, low, low, vd_if_less(high, value, high, value));
}
#endif

/* Eight values from column on, or the `count` that are left and then zeros. */
INLINE lanes load(const void *values, bool single, int column, int count)
{
    if (count < GROUP)
        return load_some(values, single, column, count);
    lanes all;
    for (int p = 0; p < PARTS; p++)
        all.part[p] = single ? vd_widen((const float *)values + column + p * BL_D_LANES)
                             : vd_load((const double *)values + column + p * BL_D_LANES);
    return all;
}

#endif
