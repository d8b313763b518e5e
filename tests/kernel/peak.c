/* For scripts/bench.py, on x86: how near each set's filter comes to the peak of its instruction.
 * Prints a set, a width and that share on each line. The best of many short runs counts, so that
 * other users of the core do not. */
#include <time.h>

#include "check.h"
#include "kernel/tile.h"

#ifdef __x86_64__
#include <string.h>

enum { QUERIES = 1024, SLOTS = 512, MOST_WORDS = 256, RUNS = 200, TURNS = 20000, CHAINS = 12 };

#define CHAINED(code) ".irp r,0,1,2,3,4,5,6,7,8,9,10,11\n" code "\n.endr"
#define LOOP(name, code, last)                                                                     \
    static void name(void)                                                                         \
    {                                                                                              \
        for (int turn = 0; turn < TURNS; turn++)                                                   \
            __asm__ volatile("" code ::                                                            \
                                 : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", \
                                   "xmm8", "xmm9", "xmm10", "xmm11", "xmm15");                     \
        __asm__ volatile(last);                                                                    \
    }

LOOP(avx2, CHAINED("vpmaddubsw %%ymm13, %%ymm14, %%ymm15\nvpaddw %%ymm15, %%ymm\\r, %%ymm\\r"),
     "vzeroupper")
LOOP(avx512, CHAINED("vpmaddubsw %%zmm13, %%zmm14, %%zmm15\nvpaddw %%zmm15, %%zmm\\r, %%zmm\\r"),
     "vzeroupper")
LOOP(avxvnni, CHAINED("%{vex%} vpdpbusd %%ymm13, %%ymm14, %%ymm\\r"), "vzeroupper")
LOOP(avx512vnni, CHAINED("vpdpbusd %%zmm13, %%zmm14, %%zmm\\r"), "vzeroupper")
LOOP(tiles, ".irp r,0,1,2,3,0,1,2,3,0,1,2,3\ntdpbusd %%tmm6, %%tmm4, %%tmm\\r\n.endr",
     "tilerelease")

static void amx(void)
{
    _Alignas(64) uint8_t shapes[64] = {1};
    for (int tile = 0; tile < 8; tile++) {
        shapes[16 + 2 * tile] = 64;
        shapes[48 + tile] = 16;
    }
    __asm__ volatile("ldtilecfg %0" : : "m"(shapes));
    tiles();
}

static const struct {
    const char *name;
    void (*loop)(void);
    int products; /* of one instruction */
} sets[] = {{"amx", amx, 16384},
            {"avx512vnni", avx512vnni, 64},
            {"avx512", avx512, 64},
            {"avxvnni", avxvnni, 32},
            {"avx2", avx2, 32}};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double share_of_peak(const bl_tile_kernels *tile, int set, int width)
{
    _Alignas(64) static uint32_t codes[QUERIES * MOST_WORDS];
    _Alignas(64) static int32_t packed[SLOTS * (MOST_WORDS + 1)];
    static int32_t norm[QUERIES], least[QUERIES];
    static uint16_t all[QUERIES];
    static bl_hit hits[QUERIES * SLOTS / BL_PANEL_GROUP + 1];
    memset(codes, BL_BYTE_ZERO + 1, sizeof codes);
    for (int i = 0; i < QUERIES; i++) {
        all[i] = (uint16_t)i;
        least[i] = -BL_LOWEST_SCORE / 2;
    }
    const bl_codes rows = {codes, width / 4, norm};
    const bl_tile_panel panel = {packed, SLOTS, width / 4, tile->fastest_code};
    tile->pack((bl_picks){&rows, all, SLOTS}, false, panel);
    double filtering = 1, looping = 1;
    for (int run = 0; run < RUNS; run++) {
        const double start = now();
        CHECK(tile->filter(panel, (bl_picks){&rows, all, QUERIES}, least, least, hits) == 0);
        const double middle = now();
        sets[set].loop();
        const double end = now();
        filtering = middle - start < filtering ? middle - start : filtering;
        looping = end - middle < looping ? end - middle : looping;
    }
    return (double)QUERIES * SLOTS * width / filtering * looping / TURNS / CHAINS /
           sets[set].products;
}
#endif

int main(void)
{
#ifdef __x86_64__
    for (int set = 0; set < (int)(sizeof sets / sizeof *sets); set++) {
        const bl_kernels *kernels = bl_kernels_named(sets[set].name);
        for (int width = 32; kernels && width <= 384; width *= 12)
            printf("%s %d %.3f\n", kernels->name, width, share_of_peak(kernels->tile, set, width));
    }
#endif
    return EXIT_SUCCESS;
}
