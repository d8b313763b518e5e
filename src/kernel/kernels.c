#include "kernel/kernels.h"

#include <string.h>

/* Every build compiles this file, with the flags of all the others. */
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) ||     \
    __FINITE_MATH_ONLY__
#error "fast math would lose the same bits and the checks for NaN; add -fno-fast-math to CFLAGS"
#endif

#define DECLARE(family, isa) extern const struct bl_##family##_kernels BL_PASTE(family, isa);
#define POINT_AT(family, isa) .family = &BL_PASTE(family, isa),
#define KERNEL_SET(isa)                                                                            \
    BL_KERNEL_FAMILIES(DECLARE, isa)                                                               \
    static const bl_kernels isa = {.name = #isa, BL_KERNEL_FAMILIES(POINT_AT, isa)};

#if defined(__x86_64__)
KERNEL_SET(avx512)
KERNEL_SET(avx2)
#elif defined(__aarch64__)
KERNEL_SET(neon)
#endif
KERNEL_SET(portable)

const bl_kernels *bl_kernels_available(int index)
{
    const bl_kernels *sets[3];
    int count = 0;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        sets[count++] = &avx512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        sets[count++] = &avx2;
#elif defined(__aarch64__)
    sets[count++] = &neon;
#endif
    sets[count++] = &portable;
    return index < count ? sets[index] : NULL;
}

const bl_kernels *bl_kernels_named(const char *name)
{
    const bl_kernels *set = NULL;
    for (int i = 0; (set = bl_kernels_available(i)); i++) {
        if (strcmp(set->name, name) == 0)
            break;
    }
    return set;
}
