/* exp and log over arrays, within 1 ulp. out may be in. The float64 forms equal bl_exp, bl_log and
 * bl_log1p to the bit. */
#ifndef BL_KERNEL_ELEMENTARY_H
#define BL_KERNEL_ELEMENTARY_H

#include <stdint.h>

#include "kernel/kernels.h"

typedef struct bl_elementary_kernels {
    void (*exp64)(const double *in, int64_t count, double *out);
    void (*log64)(const double *in, int64_t count, double *out);
    void (*log1p64)(const double *in, int64_t count, double *out);
    void (*exp32)(const float *in, int64_t count, float *out);
    void (*log32)(const float *in, int64_t count, float *out);
    /** 1 / (1 + exp(-x)), with x taken as at least -40. */
    void (*sigmoid32)(const float *in, int64_t count, float *out);
} bl_elementary_kernels;

#endif
