#include "kernel/kernels.h"

#include <stdbool.h>
#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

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

/* The set `isa`, with other integer products. */
#pragma GCC diagnostic ignored "-Woverride-init"
#define TILE_SET(own, isa)                                                                         \
    DECLARE(gaps, own)                                                                             \
    DECLARE(tile, own)                                                                             \
    static const bl_kernels own = {                                                                \
        .name = #own, BL_KERNEL_FAMILIES(POINT_AT, isa) POINT_AT(gaps, own) POINT_AT(tile, own)};

#if defined(__x86_64__)
KERNEL_SET(avx2)
static bool runs_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

KERNEL_SET(avx512)
static bool runs_avx512(void)
{
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}
#elif defined(__aarch64__)
KERNEL_SET(neon)
#endif
KERNEL_SET(portable)

#ifdef BL_HAS_avxvnni
TILE_SET(avxvnni, avx2)
static bool runs_avxvnni(void)
{
    unsigned eax = 0, unused = 0;
    return runs_avx2() && __get_cpuid_count(7, 1, &eax, &unused, &unused, &unused) && eax >> 4 & 1;
}
#endif

#ifdef BL_HAS_avx512vnni
TILE_SET(avx512vnni, avx512)
static bool runs_avx512vnni(void)
{
    return runs_avx512() && __builtin_cpu_supports("avx512vnni");
}
#endif

#ifdef BL_HAS_amx
TILE_SET(amx, avx512)
/* Linux gives the tile registers only to a process that asks for them. */
static bool runs_amx(void)
{
    enum { REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
    unsigned edx = 0, unused = 0;
    return runs_avx512vnni() && __get_cpuid_count(7, 0, &unused, &unused, &unused, &edx) &&
           (edx >> 24 & 3) == 3 && syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
}
#endif

#ifdef BL_HAS_neondot
TILE_SET(neondot, neon)
static bool runs_neondot(void)
{
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
}
#endif

static const struct {
    const bl_kernels *set;
    bool (*runs)(void); /* NULL if it always does */
} all_sets[] = {
#ifdef BL_HAS_amx
    {&amx, runs_amx},
#endif
#ifdef BL_HAS_avx512vnni
    {&avx512vnni, runs_avx512vnni},
#endif
#ifdef __x86_64__
    {&avx512, runs_avx512},
#endif
#ifdef BL_HAS_avxvnni
    {&avxvnni, runs_avxvnni},
#endif
#ifdef __x86_64__
    {&avx2, runs_avx2},
#endif
#ifdef BL_HAS_neondot
    {&neondot, runs_neondot},
#endif
#ifdef __aarch64__
    {&neon, NULL},
#endif
    {&portable, NULL}};

static bool runs(size_t i)
{
    return !all_sets[i].runs || all_sets[i].runs();
}

const bl_kernels *bl_kernels_available(int index)
{
    for (size_t i = 0; i < sizeof all_sets / sizeof *all_sets; i++)
        if (runs(i) && index-- == 0)
            return all_sets[i].set;
    return NULL;
}

const bl_kernels *bl_kernels_named(const char *name)
{
    for (size_t i = 0; i < sizeof all_sets / sizeof *all_sets; i++)
        if (strcmp(all_sets[i].set->name, name) == 0 && runs(i))
            return all_sets[i].set;
    return NULL;
}
