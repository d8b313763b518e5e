/* Nearest-neighbour weighting (Loog 2012): each target row splits its weight among its k nearest
 * source rows, and rows tied for the last place share what is left.
 *
 * Equal source rows are searched as one point, so that a million of them cost no more than one. A
 * point's ratio is its votes over its prior weight. Votes are added in fixed point. */
#include <inttypes.h>
#include <math.h>

#include "comm/collective.h"
#include "comm/exchange.h"
#include "stats/merge.h"
#include "stats/sum.h"
#include "weigh/covariate.h"
#include "weigh/twins.h"
#include "weigh/weights.h"

enum { LIST_GROWTH = 4, LEAST_BATCH_ENTRIES = 1 << 21 };

typedef struct voting {
    bl_context *ctx;
    const bl_shift *shift;
    int k;
    bl_goal *goal;
    bl_points points;    /* the first row of each group of twins that has a positive weight */
    int64_t point_total; /* on all ranks */
    int64_t *multiplicity, *votes; /* per source row; 0 unless it is one of those */
    double scale;
    bl_table voters;
} voting;

/* The points in a batch of lists, each once, so that a popular one does not flood its rank. */
typedef struct tally {
    int64_t count;
    int64_t *ids, *multiplicity, *votes;
    const int64_t *slot; /* of each entry of the lists */
} tally;

static bool open_tally(const voting *e, bl_pool *pool, const bl_neighbors *found, tally *t)
{
    int64_t entries = found->count * found->k;
    t->slot = bl_number_keys(pool, (const uint64_t *)found->id, entries, e->point_total, &t->count);
    t->ids = BL_NEW(pool, int64_t, t->count);
    t->multiplicity = BL_NEW(pool, int64_t, t->count);
    t->votes = BL_NEW(pool, int64_t, t->count);
    if (!bl_ok(e->ctx))
        return false;
    for (int64_t i = 0; i < entries; i++)
        t->ids[t->slot[i]] = found->id[i];
    return bl_fetch(e->ctx, e->shift->source->rows, e->multiplicity, sizeof(int64_t), t->ids,
                    t->count, t->multiplicity);
}

/* False if the tie for the last place may go on beyond the list. */
static bool cast_vote(const voting *e, const double *distance, const int64_t *slot, int length,
                      double weight, const tally *t)
{
    int last = 0;
    for (int64_t rows = t->multiplicity[slot[0]]; rows < e->k;)
        rows += t->multiplicity[slot[++last]];
    if (distance[length - 1] == distance[last] && length < e->point_total)
        return false;

    int64_t nearer = 0, tied = 0;
    for (int i = 0; i < length && distance[i] <= distance[last]; i++)
        *(distance[i] < distance[last] ? &nearer : &tied) += t->multiplicity[slot[i]];
    for (int i = 0; i < length && distance[i] <= distance[last]; i++) {
        double places = (double)t->multiplicity[slot[i]];
        if (distance[i] == distance[last])
            places = places * (double)(e->k - nearer) / (double)tied;
        t->votes[slot[i]] += llrint(weight * e->scale * places / e->k);
    }
    return true;
}

static bool deliver_votes(const voting *e, bl_pool *pool, const tally *t)
{
    bl_route route = {0};
    const int64_t *rows =
        bl_route_to_owners(e->ctx, pool, e->shift->source->rows, t->ids, t->count, &route);
    int64_t *votes = BL_NEW(pool, int64_t, route.received);
    if (!rows || !votes || !bl_route_send(e->ctx, &route, t->votes, sizeof *votes, votes))
        return false;
    for (int64_t i = 0; i < route.received; i++)
        e->votes[rows[i]] += votes[i];
    return true;
}

/* Voters whose lists prove too short are appended to undecided, which may overlap voters. */
static bool vote_batch(const voting *e, const int64_t *voters, int64_t count, int length,
                       int64_t *undecided, int64_t *undecided_count)
{
    BL_SCRATCH(scratch, e->ctx);
    bl_search search = {.base = e->points,
                        .queries = {&e->voters, voters, count},
                        .metric = e->shift->metric,
                        .k = length};
    /* Only the first lists are all found in one batch, whatever the ranks. */
    search.goal = length <= e->k + 1 ? e->goal : NULL;
    bl_neighbors found;
    tally t;
    if (!bl_find_neighbors(e->ctx, scratch, &search, &found) || !open_tally(e, scratch, &found, &t))
        return false;
    for (int64_t i = 0; i < count; i++)
        if (!cast_vote(e, found.squared_distance + i * length, t.slot + i * length, length,
                       bl_row_weight(&e->voters, voters[i]), &t))
            undecided[(*undecided_count)++] = voters[i];
    return deliver_votes(e, scratch, &t);
}

/* Lists grow until every tie has ended, in batches that need no more memory than the first. */
static bool collect_votes(const voting *e)
{
    BL_SCRATCH(scratch, e->ctx);
    int64_t waiting = e->voters.rows.count, length = e->k + 1;
    int64_t entries = BL_MAX(waiting * length, LEAST_BATCH_ENTRIES);
    int64_t *voters = BL_NEW(scratch, int64_t, waiting);
    if (!voters)
        return false;
    for (int64_t row = 0; row < waiting; row++)
        voters[row] = row;
    for (;; length *= LIST_GROWTH) {
        length = BL_MIN(length, BL_MIN(e->point_total, INT32_MAX));
        int64_t batch = BL_MAX(1, entries / length), batches = bl_divide_up(waiting, batch);
        if (!bl_allreduce(e->ctx, &batches, 1, BL_MAX_INT64))
            return false;
        if (batches == 0)
            return true;
        int64_t undecided = 0;
        for (int64_t b = 0; b < batches; b++) {
            int64_t first = BL_MIN(b * batch, waiting);
            if (!vote_batch(e, voters + first, BL_MIN(batch, waiting - first), (int)length, voters,
                            &undecided))
                return false;
        }
        waiting = undecided;
    }
}

static bool choose_points(voting *e, bl_pool *pool, const bl_table *source, const bl_twins *twins)
{
    int64_t *rows = BL_NEW(pool, int64_t, twins->count);
    e->multiplicity = BL_NEW(pool, int64_t, source->rows.count);
    e->votes = BL_NEW(pool, int64_t, source->rows.count);
    if (!rows || !e->multiplicity || !e->votes)
        return false;
    enum { POINTS, THEIR_ROWS, NEGATIVE_ROWS, COUNTS };
    int64_t counts[COUNTS] = {0};
    for (int64_t row = 0; row < source->rows.count; row++) {
        const bl_twin_group *group = &twins->groups[twins->group_of[row]];
        if (group->first != source->rows.first + row)
            continue;
        counts[group->weight > 0 ? THEIR_ROWS : NEGATIVE_ROWS] += group->rows;
        if (group->weight > 0) {
            rows[counts[POINTS]++] = row;
            e->multiplicity[row] = group->rows;
        }
    }
    e->points = (bl_points){source, rows, counts[POINTS]};
    if (!bl_total(e->ctx, counts, COUNTS))
        return false;
    e->point_total = counts[POINTS];
    if (counts[THEIR_ROWS] < e->k)
        return bl_fail(e->ctx, BALLAST_ERR_INPUT,
                       "the source has %" PRId64
                       " rows with weight, too few for k = %d; use {k=%" PRId64 "} or less",
                       counts[THEIR_ROWS], e->k, counts[THEIR_ROWS]);
    if (counts[NEGATIVE_ROWS] > 0)
        bl_warn(e->ctx,
                "knn gives weight 0 to %" PRId64 " rows whose prior weights, with those of equal "
                "rows, are not positive; the other methods keep such rows",
                counts[NEGATIVE_ROWS]);
    return true;
}

static bool count_votes(const voting *e, const bl_twins *twins, double *ratios)
{
    BL_SCRATCH(scratch, e->ctx);
    const bl_table *source = e->shift->source;
    int64_t *ids = BL_NEW(scratch, int64_t, twins->count);
    int64_t *votes = BL_NEW(scratch, int64_t, twins->count);
    if (!ids || !votes)
        return false;
    for (int64_t g = 0; g < twins->count; g++)
        ids[g] = twins->groups[g].first;
    const double from = bl_weight_sums_of(e->ctx, source, NULL).prior;
    const double to = bl_weight_sums_of(e->ctx, &e->voters, NULL).prior;
    if (!bl_fetch(e->ctx, source->rows, e->votes, sizeof *votes, ids, twins->count, votes))
        return false;
    for (int64_t row = 0; row < source->rows.count; row++) {
        int64_t g = twins->group_of[row];
        if (votes[g] > 0)
            ratios[row] = (double)votes[g] / e->scale / twins->groups[g].weight * (from / to);
    }
    return true;
}

static const ballast_option k_option =
    BL_INTEGER_OPTION("k", "5", 1, 1000, "source rows that each target row votes for");

/* Each entry of a target row's list is then sorted and counted. */
static bl_need need(const bl_sizing *sizing, double target_rows)
{
    const double k = (double)bl_option_integer(sizing->options, &k_option) + 1;
    const bl_rows_spread voters = bl_with_rows(sizing->source, target_rows);
    const bl_need search =
        bl_need_to_search(sizing->source, target_rows, k - 1, bl_option_goal(sizing->options));
    return bl_need_beside(bl_widening_bytes(voters), 1,
                          bl_need_then(search, bl_need_per_row(voters, 56 * k, 0.05 * k)));
}

static bool estimate(bl_context *ctx, bl_pool *pool, const bl_shift *shift, bl_ratios *ratios)
{
    BL_SCRATCH(scratch, ctx);
    /* The voters are a copy, so that no row is left out of its own list if both are one table. */
    voting e = {.ctx = ctx,
                .shift = shift,
                .k = (int)bl_option_integer(shift->options, &k_option),
                .goal = shift->goal};
    bl_table source;
    bl_twins twins;
    ratios->source = BL_NEW(pool, double, shift->source->rows.count);
    e.scale = bl_fixed_point_scale(bl_absolute_weight(ctx, shift->target));
    json_object_set_new(ratios->fit, "k", json_integer(e.k));
    return bl_find_twins(ctx, scratch, shift->source, &twins) &&
           bl_table_widen(scratch, shift->source, &source) &&
           bl_table_widen(scratch, shift->target, &e.voters) &&
           choose_points(&e, scratch, &source, &twins) && collect_votes(&e) &&
           count_votes(&e, &twins, ratios->source);
}

const bl_covariate_method bl_knn_method = {
    {"knn", BALLAST_RATIO_METHOD,
     "each target row votes for its nearest source rows; right on average, noisy by row",
     BALLAST_NEEDS_COMPLETE_ROWS, BL_OPTIONS(&k_option)},
    .need = need,
    .form = BL_SHIFT_METRIC,
    .estimate = estimate};
