#include "base/random.h"

#include <Random123/philox.h>
#include <math.h>
#include <string.h>
#include <xxhash.h>

#include "base/elementary.h"

enum { FEISTEL_ROUNDS = 6, FEWEST_BITS = 6 };

static philox2x64_ctr_t random_pair(bl_stream stream, int64_t id, int64_t draw)
{
    return philox2x64(((philox2x64_ctr_t){{(uint64_t)id, (uint64_t)draw}}),
                      ((philox2x64_key_t){{stream.key}}));
}

static double unit_interval(uint64_t bits)
{
    return (double)(bits >> 11) * 0x1p-53;
}

bl_stream bl_stream_for(uint64_t seed, const char *purpose)
{
    return (bl_stream){XXH64(purpose, strlen(purpose), seed)};
}

bl_stream bl_substream(bl_stream stream, int64_t index)
{
    return (bl_stream){random_pair(stream, index, INT64_MIN).v[1]};
}

uint64_t bl_random_bits(bl_stream stream, int64_t id, int64_t draw)
{
    return random_pair(stream, id, draw).v[0];
}

double bl_random_uniform(bl_stream stream, int64_t id, int64_t draw)
{
    return unit_interval(bl_random_bits(stream, id, draw));
}

int64_t bl_random_below(bl_stream stream, int64_t id, int64_t draw, int64_t limit)
{
    return (int64_t)((__uint128_t)bl_random_bits(stream, id, draw) * (uint64_t)limit >> 64);
}

/* Box-Muller. */
double bl_random_normal(bl_stream stream, int64_t id, int64_t draw)
{
    philox2x64_ctr_t pair = random_pair(stream, id, draw);
    return sqrt(-2.0 * bl_log(1.0 - unit_interval(pair.v[0]))) *
           bl_cos(2.0 * M_PI * unit_interval(pair.v[1]));
}

/* Cheaper than Philox, since a permutation takes several rounds for every row. */
static uint64_t scramble(uint64_t key, int round, uint64_t half)
{
    uint64_t x = (half + key + ((uint64_t)round << 40)) * 0x9e3779b97f4a7c15U;
    return (x ^ (x >> 32) ^ key) * 0xd6e8feb86659fd93U >> 32;
}

/* A Feistel network on the next power of two, applied again until the value falls in range. */
int64_t bl_random_permute(bl_stream stream, int64_t index, int64_t count)
{
    int64_t value = index;
    int bits = 64 - __builtin_clzll((uint64_t)(count - 1) | (1U << (FEWEST_BITS - 1)));
    int low_bits = bits / 2;
    uint64_t low_mask = ((uint64_t)1 << low_bits) - 1;
    uint64_t high_mask = ((uint64_t)1 << (bits - low_bits)) - 1;
    uint64_t low = (uint64_t)value & low_mask, high = (uint64_t)value >> low_bits;
    do {
        for (int round = 0; round < FEISTEL_ROUNDS; round++) {
            /* Adding, unlike exclusive or, also reaches the odd permutations. */
            if (round % 2)
                low = (low + scramble(stream.key, round, high)) & low_mask;
            else
                high = (high + scramble(stream.key, round, low)) & high_mask;
        }
        value = (int64_t)(high << low_bits | low);
    } while (value >= count);
    return value;
}
