#include "weigh/overlap.h"

#include <math.h>

#include "comm/collective.h"
#include "neighbor/search.h"
#include "stats/sample.h"
#include "stats/sort.h"
#include "table/points.h"
#include "weigh/standardize.h"

enum { SOURCE_ROWS = 8192, TARGET_ROWS = 4096, NEIGHBORS = 5, FEWEST_ROWS = 20 };

static const double USUAL_SHARE = 0.99; /* of the source's own distances */
static const double SEPARATING_SHARE = 0.9;
static const double NO_MEAN_RATIO = 0.01, LOW_MEAN_RATIO = 0.5, SEPARABLE_AUC = 0.98;

/* Rows of weight 0 or less are no support. */
static bool sample_support(bl_context *ctx, bl_pool *pool, uint64_t seed,
                           const bl_table sides[BL_SIDES], bl_table sample[BL_SIDES])
{
    bl_table source = sides[BL_SOURCE];
    if (source.weight) {
        uint8_t *keep = BL_NEW(pool, uint8_t, source.rows.count);
        for (int64_t row = 0; keep && row < source.rows.count; row++)
            keep[row] = source.weight[row] > 0;
        if (!keep || !bl_table_filter(ctx, pool, &sides[BL_SOURCE], keep, &source))
            return false;
    }
    return bl_sample_by_weight(ctx, pool, &source, seed, SOURCE_ROWS, NULL, &sample[BL_SOURCE],
                               NULL) &&
           bl_sample_by_weight(ctx, pool, &sides[BL_TARGET], seed, TARGET_ROWS, NULL,
                               &sample[BL_TARGET], NULL);
}

static bool split_in_halves(bl_context *ctx, bl_pool *pool, uint64_t seed, const bl_table *table,
                            bl_points half[2], int64_t size[2])
{
    const uint8_t *fold = bl_folds_of(ctx, pool, table, seed, 2);
    for (int h = 0; h < 2; h++) {
        int64_t *rows = BL_NEW(pool, int64_t, table->rows.count);
        if (!fold || !rows)
            return false;
        size[h] = 0;
        for (int64_t row = 0; row < table->rows.count; row++)
            if (fold[row] == h)
                rows[size[h]++] = row;
        half[h] = (bl_points){table, rows, size[h]};
    }
    return bl_total(ctx, size, 2);
}

/* Each query's squared distance to its last neighbour, as a key; in pool, or NULL on failure. */
static bl_keyed *reach_of(bl_context *ctx, bl_pool *pool, bl_points base, bl_points queries)
{
    bl_neighbors found;
    if (!bl_find_neighbors(ctx, pool,
                           &(bl_search){.base = base, .queries = queries, .k = NEIGHBORS}, &found))
        return NULL;
    bl_keyed *reach = BL_NEW(pool, bl_keyed, found.count);
    for (int64_t i = 0; reach && i < found.count; i++)
        reach[i] = (bl_keyed){bl_key_of_double(found.squared_distance[(i + 1) * NEIGHBORS - 1]),
                              queries.table->rows.first + i};
    return reach;
}

static bool distant_share(bl_context *ctx, uint64_t seed, const bl_table sides[BL_SIDES],
                          bl_figure *share)
{
    BL_SCRATCH(scratch, ctx);
    const bl_table *target = &sides[BL_TARGET];
    bl_points half[2];
    int64_t size[2];
    *share = (bl_figure){0};
    if (!split_in_halves(ctx, scratch, seed, &sides[BL_SOURCE], half, size))
        return false;
    if (BL_MIN(size[0], size[1]) < FEWEST_ROWS)
        return true;

    const int64_t usual = (int64_t)ceil(USUAL_SHARE * (double)size[1]);
    const bl_keyed *own = reach_of(ctx, scratch, half[0], half[1]);
    const bl_keyed *other =
        own ? reach_of(ctx, scratch, half[0], (bl_points){.table = target}) : NULL;
    double *distant = BL_NEW(scratch, double, target->rows.count);
    bl_keyed limit;
    if (!other || !distant || !bl_select(ctx, own, half[1].count, usual - 1, &limit))
        return false;
    /* On a grid many distances equal the limit but for rounding. */
    const double farthest = bl_double_of_key(limit.key) * (1 + 1e-6);
    for (int64_t row = 0; row < target->rows.count; row++)
        distant[row] = bl_double_of_key(other[row].key) > farthest;
    const bl_figure found = bl_weighted_mean(ctx, target, NULL, distant);
    const double by_chance = 1 - (double)usual / (double)(size[1] + 1);
    /* The limit is itself an estimate, from the few source rows beyond it. Where the target merely
     * has longer tails, their relative error passes to the odds of being outside. */
    const double spread = found.value * (1 - found.value);
    const double value =
        bl_beyond_noise((bl_figure){found.value - by_chance, found.se}) / (1 - by_chance);
    if (value > 0)
        *share = (bl_figure){
            value, sqrt(found.se * found.se + spread * spread / (by_chance * (double)size[1]))};
    return bl_ok(ctx);
}

bool bl_measure_overlap(bl_context *ctx, uint64_t seed, bool scale, const bl_table sides[BL_SIDES],
                        const bl_column_gap *gaps, bl_overlap *overlap)
{
    BL_SCRATCH(scratch, ctx);
    bl_table sample[BL_SIDES], standard[BL_SIDES];
    bl_figure share;
    if (!sample_support(ctx, scratch, seed, sides, sample) ||
        !bl_standardize_sides(ctx, scratch, seed, scale, sample, standard) ||
        !distant_share(ctx, seed, standard, &share))
        return false;
    int widest = 0;
    for (int j = 1; j < sides->columns; j++)
        widest = gaps[j].outside > gaps[widest].outside ? j : widest;
    const double outside = fmin(gaps[widest].outside, 1);
    if (outside > share.value)
        share = (bl_figure){outside, sqrt(outside * (1 - outside) * gaps[widest].noise)};
    *overlap = (bl_overlap){.out_of_support = fmin(share.value, 1),
                            .se = share.se,
                            .separating_column = outside >= SEPARATING_SHARE ? widest : -1};
    return true;
}

bool bl_ratios_vanish(double mean_ratio)
{
    return mean_ratio < NO_MEAN_RATIO;
}

bool bl_sides_lie_apart(bl_overlap overlap, double auc, double mean_ratio)
{
    return bl_ratios_vanish(mean_ratio) ||
           (auc > SEPARABLE_AUC &&
            (mean_ratio < LOW_MEAN_RATIO || overlap.out_of_support > BL_SOME_OUTSIDE));
}
