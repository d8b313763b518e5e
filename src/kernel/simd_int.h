/* Vectors of BL_F_LANES 32-bit integers, and sums of products of the 16-bit or 8-bit coordinates
 * packed in each lane. Subtraction wraps. On x86 a sum has a type of its own, because GCC copies an
 * __m256i or __m512i to another register after every 32-bit addition in a loop. */
#ifndef BL_KERNEL_SIMD_INT_H
#define BL_KERNEL_SIMD_INT_H

#include "kernel/distance.h"
#include "kernel/simd.h"

// clang-format off
#if defined(BL_ISA_AVX512)
typedef __m512i bl_vi;
typedef int32_t bl_vi_sum __attribute__((vector_size(64)));
static inline bl_vi vi_set(int32_t x) { return _mm512_set1_epi32(x); }
static inline bl_vi vi_sub(bl_vi a, bl_vi b) { return _mm512_sub_epi32(a, b); }
static inline bl_vi vi_add_shifted(bl_vi a, bl_vi b, int bits) { return _mm512_add_epi32(a, _mm512_sra_epi32(b, _mm_cvtsi32_si128(bits))); }
static inline bl_vi vi_max(bl_vi a, bl_vi b) { return _mm512_max_epi32(a, b); }
static inline unsigned vi_at_least_bits(bl_vi a, bl_vi b) { return _mm512_cmpge_epi32_mask(a, b); }
static inline bl_vi vi_count_at_least(bl_vi count, bl_vi a, bl_vi b) { return _mm512_mask_add_epi32(count, _mm512_cmpge_epi32_mask(a, b), count, vi_set(1)); }
static inline int32_t vi_largest(bl_vi a) { return _mm512_reduce_max_epi32(a); }
static inline int32_t vi_total(bl_vi a) { return _mm512_reduce_add_epi32(a); }
static inline bl_vf vi_to_float(bl_vi a) { return _mm512_cvtepi32_ps(a); }
static inline bl_vi vi_pair_products(bl_vi a, bl_vi b) { return _mm512_madd_epi16(a, b); }
#define BL_DOT_PREFIX ""

#elif defined(BL_ISA_AVX2)
typedef __m256i bl_vi;
typedef int32_t bl_vi_sum __attribute__((vector_size(32)));
static inline bl_vi vi_set(int32_t x) { return _mm256_set1_epi32(x); }
static inline bl_vi vi_sub(bl_vi a, bl_vi b) { return _mm256_sub_epi32(a, b); }
static inline bl_vi vi_add_shifted(bl_vi a, bl_vi b, int bits) { return _mm256_add_epi32(a, _mm256_sra_epi32(b, _mm_cvtsi32_si128(bits))); }
static inline bl_vi vi_max(bl_vi a, bl_vi b) { return _mm256_max_epi32(a, b); }
static inline unsigned vi_at_least_bits(bl_vi a, bl_vi b) { return 0xFFU ^ (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpgt_epi32(b, a))); }
static inline bl_vi vi_count_at_least(bl_vi count, bl_vi a, bl_vi b) { return _mm256_sub_epi32(count, _mm256_cmpeq_epi32(vi_max(a, b), a)); }
static inline int32_t vi_largest(bl_vi a) { a = vi_max(a, _mm256_permute2x128_si256(a, a, 1)); a = vi_max(a, _mm256_shuffle_epi32(a, 0x4E)); return _mm256_cvtsi256_si32(vi_max(a, _mm256_shuffle_epi32(a, 0xB1))); }
static inline int32_t vi_total(bl_vi a) { __m128i b = _mm_add_epi32(_mm256_castsi256_si128(a), _mm256_extracti128_si256(a, 1)); b = _mm_add_epi32(b, _mm_shuffle_epi32(b, 0x4E)); return _mm_cvtsi128_si32(_mm_add_epi32(b, _mm_shuffle_epi32(b, 0xB1))); }
static inline bl_vf vi_to_float(bl_vi a) { return _mm256_cvtepi32_ps(a); }
static inline bl_vi vi_pair_products(bl_vi a, bl_vi b) { return _mm256_madd_epi16(a, b); }
#define BL_DOT_PREFIX "%{vex%} "

#elif defined(BL_ISA_NEON)
typedef int32x4_t bl_vi;
typedef struct bl_vi_sum { int32x4_t low, high; } bl_vi_sum; /* two partial sums per lane, or for bytes the sum in low */
static inline bl_vi vi_set(int32_t x) { return vdupq_n_s32(x); }
static inline bl_vi vi_sub(bl_vi a, bl_vi b) { return vreinterpretq_s32_u32(vsubq_u32(vreinterpretq_u32_s32(a), vreinterpretq_u32_s32(b))); }
static inline bl_vi vi_add_shifted(bl_vi a, bl_vi b, int bits) { return vaddq_s32(a, vshlq_s32(b, vi_set(-bits))); }
static inline bl_vi vi_max(bl_vi a, bl_vi b) { return vmaxq_s32(a, b); }
static inline unsigned vi_at_least_bits(bl_vi a, bl_vi b) { return vaddvq_u32(vandq_u32(vcgeq_s32(a, b), (uint32x4_t){1, 2, 4, 8})); }
static inline bl_vi vi_count_at_least(bl_vi count, bl_vi a, bl_vi b) { return vi_sub(count, vreinterpretq_s32_u32(vcgeq_s32(a, b))); }
static inline int32_t vi_largest(bl_vi a) { return vmaxvq_s32(a); }
static inline int32_t vi_total(bl_vi a) { return vaddvq_s32(a); }
static inline bl_vf vi_to_float(bl_vi a) { return vcvtq_f32_s32(a); }
static inline bl_vi_sum vi_sum_start(bl_vi start, bl_code code) { return code == BL_CODE_INT8 ? (bl_vi_sum){start, start} : (bl_vi_sum){vzip1q_s32(start, vi_set(0)), vzip2q_s32(start, vi_set(0))}; }
static inline bl_vi vi_sum_value(bl_vi_sum sum, bl_code code) { return code == BL_CODE_INT8 ? sum.low : vpaddq_s32(sum.low, sum.high); }
static inline bl_vi_sum vi_sum_add(bl_vi_sum sum, bl_vi query, bl_vi base, bl_code code)
{
#ifdef BL_ISA_DOT
    if (code == BL_CODE_INT8)
        return (bl_vi_sum){vdotq_s32(sum.low, vreinterpretq_s8_s32(query), vreinterpretq_s8_s32(base)), sum.high};
#endif
    (void)code;
    int16x8_t x = vreinterpretq_s16_s32(query), y = vreinterpretq_s16_s32(base);
    return (bl_vi_sum){vmlal_s16(sum.low, vget_low_s16(x), vget_low_s16(y)), vmlal_high_s16(sum.high, x, y)};
}

#else
typedef int32_t bl_vi;
typedef int32_t bl_vi_sum;
static inline bl_vi vi_set(int32_t x) { return x; }
static inline bl_vi vi_sub(bl_vi a, bl_vi b) { return (int32_t)((uint32_t)a - (uint32_t)b); }
static inline bl_vi vi_add_shifted(bl_vi a, bl_vi b, int bits) { return a + (b >> bits); }
static inline bl_vi vi_max(bl_vi a, bl_vi b) { return a > b ? a : b; }
static inline unsigned vi_at_least_bits(bl_vi a, bl_vi b) { return a >= b; }
static inline bl_vi vi_count_at_least(bl_vi count, bl_vi a, bl_vi b) { return count + (a >= b); }
static inline int32_t vi_largest(bl_vi a) { return a; }
static inline int32_t vi_total(bl_vi a) { return a; }
static inline bl_vf vi_to_float(bl_vi a) { return (float)a; }
static inline bl_vi_sum vi_sum_start(bl_vi start, bl_code code) { (void)code; return start; }
static inline bl_vi_sum vi_sum_add(bl_vi_sum sum, bl_vi a, bl_vi b, bl_code code) { (void)code; return sum + ((int16_t)a * (int16_t)b + (a >> 16) * (b >> 16)); }
static inline bl_vi vi_sum_value(bl_vi_sum sum, bl_code code) { (void)code; return sum; }
#endif

#if defined(BL_ISA_DOT)
#define BL_FASTEST_CODE BL_CODE_INT8
#elif defined(BL_ISA_AVX512) || defined(BL_ISA_AVX2)
#define BL_FASTEST_CODE BL_CODE_SHORT
#else
#define BL_FASTEST_CODE BL_CODE_INT16
#endif

#if defined(BL_ISA_AVX512) || defined(BL_ISA_AVX2)
/* A lane of a short sum holds two 16-bit sums, which wrap on the way but not at the end. */
static inline bl_vi_sum vi_sum_start(bl_vi start, bl_code code) { (void)code; return (bl_vi_sum)start; }

/* Assembly, here and below, keeps each sum in one register throughout its loop. */
static inline bl_vi vi_sum_value(bl_vi_sum sum, bl_code code)
{
    __asm__ volatile("" : "+v"(sum));
    return code == BL_CODE_SHORT ? vi_pair_products((bl_vi)sum, vi_set(0x10001)) : (bl_vi)sum;
}

static inline bl_vi_sum vi_sum_add(bl_vi_sum sum, bl_vi query, bl_vi base, bl_code code)
{
#ifdef BL_ISA_DOT
    if (code == BL_CODE_INT8)
        __asm__(BL_DOT_PREFIX "vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(query), "v"(base));
    else
        __asm__(BL_DOT_PREFIX "vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(query), "v"(base));
#else
    bl_vi pairs;
    if (code == BL_CODE_SHORT)
        __asm__("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0" : "+v"(sum), "=&v"(pairs) : "v"(query), "v"(base));
    else
        __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+v"(sum), "=&v"(pairs) : "v"(query), "v"(base));
#endif
    return sum;
}
#endif

static inline bl_vi vi_load(const int32_t *p) { bl_vi v; memcpy(&v, p, sizeof v); return v; }
static inline void vi_store(int32_t *p, bl_vi v) { memcpy(p, &v, sizeof v); }
// clang-format on

#endif
