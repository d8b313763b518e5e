#include "resample/draw.h"

#include <math.h>

#include "base/elementary.h"
#include "comm/collective.h"
#include "stats/sort.h"

enum { MOST_COINS_TOSSED = 1 << 20 };

/* The log of how much likelier `heads` is than `mode`, by Stirling's series. Its next term is below
 * 1e-10 wherever a draw can be accepted. */
static double log_odds(double coins, double heads, double mode)
{
    double off = heads - mode, rest = coins - mode;
    return off * bl_log1p((rest - mode) / mode) - (heads + 0.5) * bl_log1p(off / mode) -
           (coins - heads + 0.5) * bl_log1p(-off / rest);
}

/* Transformed rejection (Hoermann 1993), in constant time. Every rank follows the first splits, so
 * tossing their coins would cost each rank time in proportion to all the draws. */
static int64_t heads_of_many(bl_stream stream, int64_t id, int64_t *word, double coins)
{
    double sd = sqrt(coins) / 2, mode = floor((coins + 1) / 2);
    double b = 1.15 + 2.53 * sd, a = -0.0823 + 0.0248 * b, height = (2.83 + 5.1 / b) * sd;
    for (;;) {
        double u = bl_random_uniform(stream, id, (*word)++) - 0.5, edge = 0.5 - fabs(u);
        double v = bl_random_uniform(stream, id, (*word)++);
        double heads = floor((2 * a / edge + b) * u + coins / 2 + 0.5);
        if (heads > 0 && heads < coins &&
            bl_log(v * height / (a / (edge * edge) + b)) <= log_odds(coins, heads, mode))
            return (int64_t)heads;
    }
}

static int64_t heads_of(bl_stream stream, int64_t id, int64_t *word, int64_t coins)
{
    if (coins > MOST_COINS_TOSSED)
        return heads_of_many(stream, id, word, (double)coins);
    int64_t heads = 0;
    for (int64_t left = coins; left > 0; left -= 64) {
        uint64_t bits = bl_random_bits(stream, id, (*word)++);
        heads += __builtin_popcountll(left < 64 ? bits >> (64 - left) : bits);
    }
    return heads;
}

/* Each draw compares a uniform number with p, one binary digit at a time. A fair coin settles
 * half of the open draws per digit, so the count is exact. */
static int64_t binomial(bl_stream stream, int64_t id, int64_t draws, double p)
{
    int64_t hits = 0;
    int64_t word = 0;
    while (draws > 0 && p > 0) {
        int64_t heads = heads_of(stream, id, &word, draws);
        p *= 2;
        if (p >= 1) {
            p -= 1;
            hits += heads;
        }
        draws -= heads;
    }
    return hits;
}

/* The draws that fell on the items from `from` up to `to`. */
typedef struct item_range {
    int64_t from, to, draws;
} item_range;

/* Splits the draws between the halves of each range. A rank follows only the ranges that hold its
 * items, so no draw is ever stored or sent. */
int64_t *bl_draw_uniformly(bl_context *ctx, bl_pool *pool, bl_stream stream, int64_t count,
                           int64_t draws)
{
    bl_layout items;
    int64_t *times = BL_NEW(pool, int64_t, count);
    if (!times || !bl_number_items(ctx, count, &items))
        return NULL;
    item_range open[64] = {{0, items.total, draws}};
    for (int depth = 1; depth > 0 && count > 0;) {
        item_range range = open[--depth];
        if (range.draws == 0 || range.to <= items.first || range.from >= items.first + count)
            continue;
        int64_t size = range.to - range.from;
        if (size == 1) {
            times[range.from - items.first] = range.draws;
            continue;
        }
        int64_t half = size / 2;
        int64_t middle = range.from + half;
        int64_t lower = binomial(stream, middle, range.draws, (double)half / (double)size);
        open[depth++] = (item_range){middle, range.to, range.draws - lower};
        open[depth++] = (item_range){range.from, middle, lower};
    }
    return times;
}

int64_t *bl_share_out(bl_context *ctx, bl_pool *pool, bl_stream stream, const int64_t *weight,
                      int64_t count, int64_t total)
{
    BL_SCRATCH(scratch, ctx);
    int64_t *share = BL_NEW(pool, int64_t, count);
    bl_keyed *claims = BL_NEW(scratch, bl_keyed, count);
    uint8_t *served = BL_NEW(scratch, uint8_t, count);
    int64_t all_weights = 0;
    for (int64_t i = 0; i < count; i++)
        all_weights += weight[i];
    bl_layout items;
    if (!bl_number_items(ctx, count, &items) || !bl_total(ctx, &all_weights, 1))
        return NULL;

    int64_t given = 0;
    for (int64_t i = 0; i < count; i++) {
        share[i] = total * weight[i] / all_weights;
        given += share[i];
        claims[i] = (bl_keyed){~(uint64_t)(total * weight[i] % all_weights),
                               bl_random_permute(stream, items.first + i, items.total)};
    }
    if (!bl_select_smallest(ctx, claims, count, total - bl_total_of(ctx, given), served))
        return NULL;
    for (int64_t i = 0; i < count; i++)
        share[i] += served[i];
    return share;
}
