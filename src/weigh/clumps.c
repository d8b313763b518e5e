/* Under a smooth density, the distance to a row's k-th neighbour grows by about the same factor
 * whenever k doubles. In a clump it jumps once, where the clump is used up. */
#include "weigh/clumps.h"

#include "base/elementary.h"
#include "comm/collective.h"
#include "neighbor/search.h"
#include "stats/sample.h"
#include "weigh/standardize.h"

enum {
    MOST_ROWS = 1 << 17,
    MOST_PIXELS = 1 << 23, /* of images, which may be held as bytes and are copied as floats */
    QUERIES = 128,
    DOUBLINGS = 7,
    FEWEST_DOUBLINGS = 3,
    ROWS_PER_NEIGHBOR = 8
};

/* A jump multiplies the squared distance by the first, and by the second power of the usual factor.
 */
static const double LEAST_JUMP = 2, JUMP_POWER = 2.2;

static bl_points spread_queries(bl_pool *pool, const bl_table *table)
{
    const int64_t step = bl_divide_up(table->rows.total, QUERIES);
    uint8_t *chosen = BL_NEW(pool, uint8_t, table->rows.count);
    for (int64_t row = 0; chosen && row < table->rows.count; row++)
        chosen[row] = (table->rows.first + row) % step == 0;
    return bl_points_where(pool, (bl_points){table}, chosen);
}

/* The median over the queries of the log of the factor from neighbour k to 2 k; 0 if most of them
 * have copies for neighbours. */
static double growth_from(bl_context *ctx, const bl_neighbors *found, int k)
{
    BL_SCRATCH(scratch, ctx);
    bl_keyed *own = BL_NEW(scratch, bl_keyed, found->count);
    for (int64_t i = 0; own && i < found->count; i++) {
        const double *distance = found->squared_distance + i * found->k - 1;
        own[i].key =
            bl_key_of_double(distance[k] > 0 ? bl_log(distance[2 * (int64_t)k] / distance[k]) : 0);
    }
    int64_t total = 0;
    bl_keyed *all = own ? bl_allgather(ctx, scratch, own, found->count, sizeof *own, &total) : NULL;
    return all && bl_sort_local(ctx, all, total) ? bl_double_of_key(all[total / 2].key) : 0;
}

bool bl_warn_of_clumps(bl_context *ctx, uint64_t seed, const bl_table *table)
{
    BL_SCRATCH(scratch, ctx);
    int doublings = DOUBLINGS;
    while (doublings > 0 && (int64_t)ROWS_PER_NEIGHBOR << doublings > table->rows.total)
        doublings--;
    if (table->fold_key || doublings < FEWEST_DOUBLINGS)
        return true;
    bl_table rows = {table->rows, table->columns, table->type, table->values,
                     .column = table->column};
    bl_table sides[BL_SIDES], standard[BL_SIDES];
    const int64_t bearable = table->image[0] > 0 ? MOST_PIXELS / table->columns : MOST_ROWS;
    const int64_t most = BL_MAX(BL_MIN(bearable, MOST_ROWS), ROWS_PER_NEIGHBOR << DOUBLINGS);
    if (!bl_sample_by_weight(ctx, scratch, &rows, seed, most, NULL, &sides[0], NULL))
        return false;
    sides[1] = sides[0];
    sides[1].rows = (bl_layout){0};
    if (!bl_standardize_sides(ctx, scratch, seed, true, sides, standard))
        return false;
    const bl_search search = {.base = {standard},
                              .queries = spread_queries(scratch, standard),
                              .k = 1 << doublings,
                              .silent = true};
    bl_neighbors found;
    if (!bl_ok(ctx) || !bl_find_neighbors(ctx, scratch, &search, &found))
        return false;
    double growth[DOUBLINGS] = {0};
    int jump = 0, calmest = 0;
    for (int d = 0; d < doublings; d++) {
        growth[d] = growth_from(ctx, &found, 1 << d);
        jump = growth[d] > growth[jump] ? d : jump;
        calmest = growth[d] < growth[calmest] ? d : calmest;
    }
    if (growth[calmest] > 0 && growth[jump] > bl_log(LEAST_JUMP) &&
        growth[jump] > JUMP_POWER * growth[calmest])
        bl_warn(ctx,
                "most rows lie in tight clumps of about %d to %d; if each clump is one person, run "
                "or the like, name that column with {fold-by}, or a model may score well by "
                "recognising the clumps",
                (1 << jump) + 1, 2 << jump);
    return bl_ok(ctx);
}
