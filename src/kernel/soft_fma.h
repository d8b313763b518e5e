/* The float32 fused multiply-add for x86 processors that lack one, with the same bits.
 *
 * The product of two floats is exact in float64. Its sum with a third is rounded there and again to
 * float32, which errs only if the first rounding lands midway between two floats. */
#ifndef BL_KERNEL_SOFT_FMA_H
#define BL_KERNEL_SOFT_FMA_H

#include <emmintrin.h>
#include <stdint.h>

typedef __m128d bl_twin;
typedef int64_t bl_twin_bits __attribute__((vector_size(16)));

/* The bit of a float64 that is worth half the last bit of a float32. */
enum { BL_MIDWAY_BIT = 1 << 28 };

/* a + b. An inexact sum goes to the neighbour whose last bit is odd, which is never midway. */
static inline bl_twin bl_add_to_odd(bl_twin a, bl_twin b)
{
    const bl_twin sum = a + b, taken = sum - a;
    const bl_twin outward = ((a - (sum - taken)) + (b - taken)) * sum;
    const bl_twin_bits overshot = outward<0, fell_short = outward> 0;
    return (bl_twin)(((bl_twin_bits)sum + overshot) | ((overshot | fell_short) & 1));
}

static inline float bl_soft_fma(float a, float b, float c)
{
    const bl_twin product = {(double)a * b}, addend = {c}, sum = product + addend;
    if (((bl_twin_bits)sum)[0] & (BL_MIDWAY_BIT - 1))
        return (float)sum[0];
    return (float)bl_add_to_odd(product, addend)[0];
}

#endif
