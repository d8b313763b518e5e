#include "resample/draw.h"

#include "core/collective.h"
#include "core/sort.h"

bool bl_number_items(bl_context *ctx, int64_t count, bl_layout *items)
{
    *items = (bl_layout){count, count, count};
    return bl_total(ctx, &items->total, 1) && bl_total_before(ctx, &items->first, 1);
}

/* Each draw compares a uniform number with p, one binary digit at a time. A fair coin settles
 * half of the open draws per digit, so the count is exact and costs two random bits a draw. */
static int64_t binomial(bl_stream stream, int64_t id, int64_t draws, double p)
{
    int64_t hits = 0;
    int64_t word = 0;
    while (draws > 0 && p > 0) {
        int64_t heads = 0;
        for (int64_t left = draws; left > 0; left -= 64) {
            uint64_t coins = bl_random_bits(stream, id, word++);
            heads += __builtin_popcountll(left < 64 ? coins >> (64 - left) : coins);
        }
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
    if (!bl_total(ctx, &given, 1) || !bl_select_smallest(ctx, claims, count, total - given, served))
        return NULL;
    for (int64_t i = 0; i < count; i++)
        share[i] += served[i];
    return share;
}
