#include "kernel/elementary.h"

#include <sleef.h>

#include "kernel/simd.h"

/* SLEEF's "cinz" family gives the same bits at every width. */
#if defined(BL_ISA_AVX512)
#define SLEEF64(name) Sleef_cinz_##name##d8_u10avx512fnofma
#define SLEEF32(name) Sleef_cinz_##name##f16_u10avx512fnofma
#elif defined(BL_ISA_AVX2)
#define SLEEF64(name) Sleef_cinz_##name##d4_u10avx
#define SLEEF32(name) Sleef_cinz_##name##f8_u10avx
#elif defined(BL_ISA_NEON)
#define SLEEF64(name) Sleef_cinz_##name##d2_u10advsimdnofma
#define SLEEF32(name) Sleef_cinz_##name##f4_u10advsimdnofma
#else
#define SLEEF64(name) Sleef_cinz_##name##d1_u10purec
#define SLEEF32(name) Sleef_cinz_##name##f1_u10purec
#endif

#define OVER_ARRAY(name, scalar, vector, function)                                                 \
    static void name(const scalar in[], int64_t count, scalar out[])                               \
    {                                                                                              \
        const int64_t lanes = (int64_t)sizeof(vector) / (int64_t)sizeof *in;                       \
        vector x = {0};                                                                            \
        int64_t i = 0;                                                                             \
        for (; i + lanes <= count; i += lanes) {                                                   \
            memcpy(&x, in + i, sizeof x);                                                          \
            x = function(x);                                                                       \
            memcpy(out + i, &x, sizeof x);                                                         \
        }                                                                                          \
        if (i < count) {                                                                           \
            memcpy(&x, in + i, (size_t)(count - i) * sizeof *in);                                  \
            x = function(x);                                                                       \
            memcpy(out + i, &x, (size_t)(count - i) * sizeof *in);                                 \
        }                                                                                          \
    }

/* The limit keeps probabilities well clear of subnormal numbers, which are slow. */
INLINE bl_vf sigmoid(bl_vf logit)
{
    return 1 / (1 + SLEEF32(exp)(vf_min(-logit, vf_set(40))));
}

OVER_ARRAY(sigmoid32, float, bl_vf, sigmoid)
OVER_ARRAY(exp64, double, bl_vd, SLEEF64(exp))
OVER_ARRAY(log64, double, bl_vd, SLEEF64(log))
OVER_ARRAY(log1p64, double, bl_vd, SLEEF64(log1p))
OVER_ARRAY(exp32, float, bl_vf, SLEEF32(exp))
OVER_ARRAY(log32, float, bl_vf, SLEEF32(log))

const bl_elementary_kernels BL_KERNELS(elementary) = {exp64, log64, log1p64,
                                                      exp32, log32, sigmoid32};
