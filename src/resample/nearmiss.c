/* NearMiss (Mani and Zhang 2003): rows are scored by their mean distance to minority rows. */
#include <inttypes.h>
#include <math.h>

#include "comm/collective.h"
#include "resample/neighborhoods.h"
#include "stats/sort.h"

enum { KIND_NEAREST, KIND_FARTHEST, KIND_POOL };

/* Keeps the `wanted` points of lowest score, or of highest. */
static bool keep_by_score(bl_step *step, bl_points points, bool highest, int64_t wanted)
{
    BL_SCRATCH(scratch, step->ctx);
    int k = step->k;
    bl_search search = {.base = bl_step_class(step, step->targets.minority),
                        .queries = points,
                        .metric = step->metric,
                        .k = k,
                        .farthest = bl_step_setting(step->settings, "kind") == KIND_FARTHEST,
                        .goal = step->goal};
    uint64_t *key = BL_NEW(scratch, uint64_t, points.count);
    bl_neighbors found;
    if (!bl_ok(step->ctx) || !bl_find_neighbors(step->ctx, scratch, &search, &found))
        return false;
    for (int64_t i = 0; i < points.count; i++) {
        double sum = 0;
        for (int j = 0; j < k; j++)
            sum += sqrt(found.squared_distance[i * k + j]);
        key[i] = highest ? ~bl_key_of_double(sum) : bl_key_of_double(sum);
    }
    return bl_step_keep_lowest(step, points, key, wanted);
}

/* The pool is the rows of the class that are among the nearest to some minority row. */
static bool keep_from_pool(bl_step *step, int label)
{
    BL_SCRATCH(scratch, step->ctx);
    bl_points members = bl_step_class(step, label);
    int64_t others = step->count[label] - (label == step->targets.minority);
    const bl_search search =
        bl_step_search(step, members, bl_step_class(step, step->targets.minority),
                       (int)BL_MIN((int)bl_step_setting(step->settings, "pool-k"), others));
    bl_neighbors found;
    if (!bl_find_drawn_neighbors(step, scratch, search, &found))
        return false;
    const uint8_t *pooled = bl_mark_rows(step, scratch, found.id, found.count * found.k);
    uint8_t *outside = BL_NEW(scratch, uint8_t, members.count);
    bl_points pool = bl_points_where(scratch, bl_step_rows(step), pooled);
    int64_t pool_size = pool.count;
    if (!pooled || !outside || !bl_total(step->ctx, &pool_size, 1))
        return false;
    for (int64_t i = 0; i < members.count; i++) {
        step->keep[members.rows[i]] = pooled[members.rows[i]];
        outside[i] = !pooled[members.rows[i]];
    }

    int64_t wanted = step->targets.count[label];
    if (pool_size >= wanted)
        return keep_by_score(step, pool, true, wanted);
    bl_warn(step->ctx,
            "nearmiss 3 pooled %" PRId64 " rows of class %s, short of %" PRId64
            ", and filled up with those nearest the minority; {pool-k} enlarges the pool",
            pool_size, bl_step_class_name(step, label), wanted);
    return keep_by_score(step, bl_points_where(scratch, members, outside), false,
                         wanted - pool_size);
}

static bool sample(bl_step *step, int label)
{
    int minority = step->targets.minority;
    if (!bl_check_k(step, "k", step->k, step->count[minority] - (label == minority),
                    bl_format(step->pool, "class %s", bl_step_class_name(step, minority)),
                    step->count[minority]))
        return false;
    if (bl_step_setting(step->settings, "kind") == KIND_POOL)
        return keep_from_pool(step, label);
    return keep_by_score(step, bl_step_class(step, label), false, step->targets.count[label]);
}

const bl_sampler bl_nearmiss_sampler = {
    {"nearmiss", BALLAST_UNDER_SAMPLER, "keep the rows nearest the minority",
     BL_FEATURES_AND_LABELS,
     BL_OPTIONS(BL_NEIGHBORS("3"),
                BL_OWN(BL_INTEGER_OPTION("pool-k", "3", 1, BL_MAX_NEIGHBORS,
                                         "rows that kind 3 pools for each minority row")),
                BL_OWN(BL_CHOICE_OPTION(
                    "kind", "1", "1|2|3",
                    "rank by the nearest minority rows, by the farthest, or within a pool")))},
    .each_class = sample,
    .cost = {BL_SPARED_ROWS, BL_TARGETED_ROWS, 1, 24}};
