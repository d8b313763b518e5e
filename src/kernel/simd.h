/* The vectors of the instruction set being compiled: bl_vf holds BL_F_LANES floats and bl_vd holds
 * BL_D_LANES doubles. + - * / work on them. Widths differ between sets, so a kernel either keeps
 * one output per lane or reduces in 16 fixed lanes (16 / BL_F_LANES vectors). */
#ifndef BL_KERNEL_SIMD_H
#define BL_KERNEL_SIMD_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

// clang-format off
#if defined(BL_ISA_AVX512)
#include <immintrin.h>
enum { BL_F_LANES = 16, BL_D_LANES = 8, BL_REGISTERS = 32 };
typedef __m512 bl_vf;
typedef __m512d bl_vd;
static inline bl_vf vf_set(float x) { return _mm512_set1_ps(x); }
static inline bl_vd vd_set(double x) { return _mm512_set1_pd(x); }
static inline bl_vf vf_fma(bl_vf a, bl_vf b, bl_vf c) { return _mm512_fmadd_ps(a, b, c); }
static inline bl_vd vd_fma(bl_vd a, bl_vd b, bl_vd c) { return _mm512_fmadd_pd(a, b, c); }
static inline bl_vf vf_sqrt(bl_vf a) { return _mm512_sqrt_ps(a); }
static inline bl_vf vf_min(bl_vf a, bl_vf b) { return _mm512_min_ps(a, b); }
static inline bl_vf vf_max(bl_vf a, bl_vf b) { return _mm512_max_ps(a, b); }
static inline bl_vd vd_widen(const float *p) { return _mm512_cvtps_pd(_mm256_loadu_ps(p)); }
static inline unsigned vf_less_bits(bl_vf a, bl_vf b) { return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ); }
static inline bl_vf vf_if_less(bl_vf a, bl_vf b, bl_vf yes, bl_vf no) { return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), no, yes); }
static inline bl_vd vd_if_less(bl_vd a, bl_vd b, bl_vd yes, bl_vd no) { return _mm512_mask_blend_pd(_mm512_cmp_pd_mask(a, b, _CMP_LT_OQ), no, yes); }

#elif defined(BL_ISA_AVX2)
#include <immintrin.h>
enum { BL_F_LANES = 8, BL_D_LANES = 4, BL_REGISTERS = 16 };
typedef __m256 bl_vf;
typedef __m256d bl_vd;
static inline bl_vf vf_set(float x) { return _mm256_set1_ps(x); }
static inline bl_vd vd_set(double x) { return _mm256_set1_pd(x); }
static inline bl_vf vf_fma(bl_vf a, bl_vf b, bl_vf c) { return _mm256_fmadd_ps(a, b, c); }
static inline bl_vd vd_fma(bl_vd a, bl_vd b, bl_vd c) { return _mm256_fmadd_pd(a, b, c); }
static inline bl_vf vf_sqrt(bl_vf a) { return _mm256_sqrt_ps(a); }
static inline bl_vf vf_min(bl_vf a, bl_vf b) { return _mm256_min_ps(a, b); }
static inline bl_vf vf_max(bl_vf a, bl_vf b) { return _mm256_max_ps(a, b); }
static inline bl_vd vd_widen(const float *p) { return _mm256_cvtps_pd(_mm_loadu_ps(p)); }
static inline unsigned vf_less_bits(bl_vf a, bl_vf b) { return (unsigned)_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LT_OQ)); }
static inline bl_vf vf_if_less(bl_vf a, bl_vf b, bl_vf yes, bl_vf no) { return _mm256_blendv_ps(no, yes, _mm256_cmp_ps(a, b, _CMP_LT_OQ)); }
static inline bl_vd vd_if_less(bl_vd a, bl_vd b, bl_vd yes, bl_vd no) { return _mm256_blendv_pd(no, yes, _mm256_cmp_pd(a, b, _CMP_LT_OQ)); }

#elif defined(BL_ISA_NEON)
#include <arm_neon.h>
enum { BL_F_LANES = 4, BL_D_LANES = 2, BL_REGISTERS = 32 };
typedef float32x4_t bl_vf;
typedef float64x2_t bl_vd;
static inline bl_vf vf_set(float x) { return vdupq_n_f32(x); }
static inline bl_vd vd_set(double x) { return vdupq_n_f64(x); }
static inline bl_vf vf_fma(bl_vf a, bl_vf b, bl_vf c) { return vfmaq_f32(c, a, b); }
static inline bl_vd vd_fma(bl_vd a, bl_vd b, bl_vd c) { return vfmaq_f64(c, a, b); }
static inline bl_vf vf_sqrt(bl_vf a) { return vsqrtq_f32(a); }
/* Not vminq and vmaxq, which treat NaN and signed zeros unlike the other sets. */
static inline bl_vf vf_min(bl_vf a, bl_vf b) { return vbslq_f32(vcltq_f32(a, b), a, b); }
static inline bl_vf vf_max(bl_vf a, bl_vf b) { return vbslq_f32(vcgtq_f32(a, b), a, b); }
static inline bl_vd vd_widen(const float *p) { return vcvt_f64_f32(vld1_f32(p)); }
static inline unsigned vf_less_bits(bl_vf a, bl_vf b) { return vaddvq_u32(vandq_u32(vcltq_f32(a, b), (uint32x4_t){1, 2, 4, 8})); }
static inline bl_vf vf_if_less(bl_vf a, bl_vf b, bl_vf yes, bl_vf no) { return vbslq_f32(vcltq_f32(a, b), yes, no); }
static inline bl_vd vd_if_less(bl_vd a, bl_vd b, bl_vd yes, bl_vd no) { return vbslq_f64(vcltq_f64(a, b), yes, no); }

#else
enum { BL_F_LANES = 1, BL_D_LANES = 1, BL_REGISTERS = 16 };
typedef float bl_vf;
typedef double bl_vd;
static inline bl_vf vf_set(float x) { return x; }
static inline bl_vd vd_set(double x) { return x; }
#if defined(__SSE2__) && !defined(__FMA__)
#define BL_SOFT_FMA
#include "kernel/soft_fma.h"
static inline bl_vf vf_fma(bl_vf a, bl_vf b, bl_vf c) { return bl_soft_fma(a, b, c); }
#else
static inline bl_vf vf_fma(bl_vf a, bl_vf b, bl_vf c) { return fmaf(a, b, c); }
#endif
static inline bl_vd vd_fma(bl_vd a, bl_vd b, bl_vd c) { return fma(a, b, c); }
static inline bl_vf vf_sqrt(bl_vf a) { return sqrtf(a); }
static inline bl_vf vf_min(bl_vf a, bl_vf b) { return a < b ? a : b; }
static inline bl_vf vf_max(bl_vf a, bl_vf b) { return a > b ? a : b; }
static inline bl_vd vd_widen(const float *p) { return (double)*p; }
static inline unsigned vf_less_bits(bl_vf a, bl_vf b) { return a < b; }
static inline bl_vf vf_if_less(bl_vf a, bl_vf b, bl_vf yes, bl_vf no) { return a < b ? yes : no; }
static inline bl_vd vd_if_less(bl_vd a, bl_vd b, bl_vd yes, bl_vd no) { return a < b ? yes : no; }
#endif

static inline bl_vf vf_load(const float *p) { bl_vf v; memcpy(&v, p, sizeof v); return v; }
static inline bl_vd vd_load(const double *p) { bl_vd v; memcpy(&v, p, sizeof v); return v; }
static inline void vf_store(float *p, bl_vf v) { memcpy(p, &v, sizeof v); }
static inline void vd_store(double *p, bl_vd v) { memcpy(p, &v, sizeof v); }
// clang-format on

#endif
