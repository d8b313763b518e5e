#include "learn/ranking.h"

#include <math.h>

#include "comm/collective.h"
#include "comm/exchange.h"
#include "stats/sort.h"
#include "stats/sum.h"
#include "table/result.h"

/* The weight at or above a threshold. */
typedef struct passed {
    double positive, negative;
} passed;

/* This rank's part of the rows, highest score first. */
typedef struct sorted_rows {
    int64_t count;
    const bl_keyed *keys;
    passed *weights;
    bool tied_with_next_rank;
} sorted_rows;

static bool sort_rows(bl_context *ctx, bl_pool *pool, const bl_scored *rows, int64_t count,
                      sorted_rows *sorted)
{
    BL_SCRATCH(scratch, ctx);
    bl_layout layout;
    const bl_scored *dealt = bl_rebalance(ctx, scratch, rows, count, sizeof *rows, &layout);
    if (!dealt)
        return false;
    bl_keyed *keys = BL_NEW(scratch, bl_keyed, layout.count);
    passed *weights = BL_NEW(scratch, passed, layout.count);
    int64_t *ids = BL_NEW(scratch, int64_t, layout.count);
    *sorted = (sorted_rows){layout.count, NULL, BL_NEW(pool, passed, layout.count), false};
    if (!keys || !weights || !ids || !sorted->weights)
        return false;
    for (int64_t i = 0; i < layout.count; i++) {
        keys[i] = (bl_keyed){~bl_key_of_double(dealt[i].score), layout.first + i};
        weights[i] = (passed){dealt[i].positive, dealt[i].negative};
    }
    bl_release(scratch, dealt);
    sorted->keys = bl_sort(ctx, pool, keys, layout.count, &layout);
    if (!sorted->keys)
        return false;
    for (int64_t i = 0; i < layout.count; i++)
        ids[i] = sorted->keys[i].id;
    int64_t after = layout.first + layout.count;
    bool followed = layout.count > 0 && after < layout.total;
    bl_keyed next = {0};
    if (!bl_fetch(ctx, layout, weights, sizeof *weights, ids, layout.count, sorted->weights) ||
        !bl_fetch(ctx, layout, sorted->keys, sizeof next, &after, followed, &next))
        return false;
    sorted->tied_with_next_rank = followed && next.key == sorted->keys[layout.count - 1].key;
    return true;
}

/* Replaces the weights by the running totals at the end of each group of equal scores. */
static bool accumulate(bl_context *ctx, sorted_rows *sorted, passed *total)
{
    bl_sum all[2] = {{0}}, running[2];
    for (int64_t i = 0; i < sorted->count; i++) {
        bl_sum_add(&all[0], sorted->weights[i].positive);
        bl_sum_add(&all[1], sorted->weights[i].negative);
    }
    running[0] = all[0];
    running[1] = all[1];
    if (!bl_sum_before(ctx, running, 2) || !bl_sum_reduce(ctx, all, 2, NULL))
        return false;
    *total = (passed){bl_sum_value(&all[0]), bl_sum_value(&all[1])};
    int64_t groups = 0;
    for (int64_t i = 0; i < sorted->count; i++) {
        bl_sum_add(&running[0], sorted->weights[i].positive);
        bl_sum_add(&running[1], sorted->weights[i].negative);
        bool tied = i + 1 < sorted->count ? sorted->keys[i + 1].key == sorted->keys[i].key
                                          : sorted->tied_with_next_rank;
        if (!tied)
            sorted->weights[groups++] =
                (passed){bl_sum_value(&running[0]), bl_sum_value(&running[1])};
    }
    sorted->count = groups;
    return true;
}

typedef struct last_group {
    int64_t holder; /* 1 + its rank, or 0 if there is no group */
    passed totals;
} last_group;

static void keep_later(const void *from, void *into, const int *count, void *unused)
{
    (void)unused;
    const last_group *offered = from;
    last_group *kept = into;
    for (int i = 0; i < *count; i++)
        kept[i] = offered[i].holder > kept[i].holder ? offered[i] : kept[i];
}

/* The totals at the last group that ends on a lower rank. */
static bool passed_before(bl_context *ctx, const sorted_rows *groups, passed *before)
{
    last_group last = {0};
    if (groups->count > 0)
        last = (last_group){ctx->rank + 1, groups->weights[groups->count - 1]};
    if (!bl_combine(ctx, &last, 1, sizeof last, keep_later, true))
        return false;
    *before = last.totals;
    return true;
}

static double precision_at(passed at)
{
    return at.positive + at.negative != 0 ? at.positive / (at.positive + at.negative) : 0.0;
}

static void keep_curves(const passed *marks, passed total, bl_ranking *ranking)
{
    for (int i = 0; i < BL_CURVE_POINTS; i++) {
        if (isinf(marks[i].positive))
            continue;
        ranking->false_positive_rate[ranking->points] = marks[i].negative / total.negative;
        ranking->recall[ranking->points] = marks[i].positive / total.positive;
        ranking->precision[ranking->points++] = precision_at(marks[i]);
    }
}

bool bl_rank_scores(bl_context *ctx, const bl_scored *rows, int64_t count, bl_ranking *ranking)
{
    BL_SCRATCH(scratch, ctx);
    sorted_rows groups;
    passed total, before, marks[BL_CURVE_POINTS];
    *ranking = (bl_ranking){.roc_auc = NAN, .average_precision = NAN};
    if (!sort_rows(ctx, scratch, rows, count, &groups) || !accumulate(ctx, &groups, &total) ||
        !passed_before(ctx, &groups, &before))
        return false;
    if (!(total.positive > 0 && total.negative > 0))
        return true;

    for (int i = 0; i < BL_CURVE_POINTS; i++)
        marks[i] = (passed){-INFINITY, -INFINITY};
    bl_sum sums[2] = {{0}};
    for (int64_t g = 0; g < groups.count; g++) {
        passed at = groups.weights[g];
        double gained = (at.positive - before.positive) / total.positive;
        double recall = at.positive / total.positive;
        bl_sum_add(&sums[0],
                   (at.negative - before.negative) / total.negative * (recall - gained / 2));
        bl_sum_add(&sums[1], gained * precision_at(at));
        double along = BL_MAX(0.0, BL_MIN(1.0, (recall + at.negative / total.negative) / 2));
        passed *mark = &marks[(int)(along * (BL_CURVE_POINTS - 1))];
        *mark = (passed){BL_MAX(mark->positive, at.positive), BL_MAX(mark->negative, at.negative)};
        before = at;
    }
    if (!bl_sum_reduce(ctx, sums, 2, NULL) ||
        !bl_allreduce(ctx, marks, 2 * (int64_t)BL_CURVE_POINTS, BL_MAX_DOUBLE))
        return false;
    ranking->roc_auc = bl_sum_value(&sums[0]);
    ranking->average_precision = bl_sum_value(&sums[1]);
    keep_curves(marks, total, ranking);
    return true;
}

json_t *bl_ranking_curves(const bl_ranking *ranking)
{
    return json_pack("{s:o, s:o, s:o}", "false_positive_rate",
                     bl_json_reals(ranking->false_positive_rate, ranking->points), "recall",
                     bl_json_reals(ranking->recall, ranking->points), "precision",
                     bl_json_reals(ranking->precision, ranking->points));
}
