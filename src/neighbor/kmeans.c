#include "neighbor/kmeans.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "comm/collective.h"
#include "comm/exchange.h"
#include "neighbor/centres.h"
#include "neighbor/lists.h"
#include "neighbor/space.h"
#include "stats/sort.h"
#include "stats/sum.h"
#include "table/checkpoint.h"

/* Seeds of one round do not keep each other away, so it adds at most this many for each that is
 * there already, and at most one part in SEED_PARTS of them all. */
enum { MAX_STEPS = 300, SEED_GROWTH = 3, SEED_PARTS = 16 };

/* If more of the centres have moved, all are searched. */
enum { MOST_MOVED_TENTHS = 7 };

/* Below this, squares have lost digits. */
static const double TINY_SQUARE = 1e-290;

static const double TOLERANCE = 1e-4;

typedef struct problem {
    bl_context *ctx;
    bl_points points;
    bl_metric metric;
    const int *exponents;
} problem;

static bl_table table_of_centres(const problem *task, bl_layout layout, const double *values)
{
    return (bl_table){.rows = layout,
                      .columns = task->points.table->columns,
                      .type = BALLAST_FLOAT64,
                      .values = values,
                      .column = task->points.table->column};
}

static bool find_among(const problem *task, bl_pool *pool, bl_points centres, bl_points queries,
                       bl_neighbors *nearest)
{
    bl_search search = {centres, queries, task->metric, .k = 1, .silent = true};
    return bl_find_neighbors(task->ctx, pool, &search, nearest);
}

static bool find_nearest(const problem *task, bl_pool *pool, const bl_table *centres,
                         bl_neighbors *nearest)
{
    return find_among(task, pool, (bl_points){.table = centres}, task->points, nearest);
}

/* The marked points as float64 rows in the standard layout. */
static double *marked_rows(const problem *task, bl_pool *pool, const uint8_t *marked,
                           bl_layout *layout)
{
    BL_SCRATCH(scratch, task->ctx);
    const bl_table *table = task->points.table;
    int64_t count = 0;
    for (int64_t i = 0; i < bl_point_count(task->points); i++)
        count += marked[i];
    double *rows = BL_NEW(scratch, double, count * table->columns);
    if (!rows)
        return NULL;
    for (int64_t i = 0, next = 0; next < count; i++)
        if (marked[i])
            bl_table_rows(table, bl_point_row(task->points, i), 1, rows + next++ * table->columns);
    return bl_rebalance(task->ctx, pool, rows, count, table->columns * sizeof *rows, layout);
}

/* Marks `wanted` more points as seeds, each with a chance in proportion to its weight. */
static bool draw_seeds(const problem *task, bl_stream stream, const double *weight,
                       const uint8_t *seed, int64_t wanted, uint8_t *drawn)
{
    BL_SCRATCH(scratch, task->ctx);
    int64_t count = bl_point_count(task->points);
    bl_keyed *priority = BL_NEW(scratch, bl_keyed, count);
    if (!priority)
        return false;
    for (int64_t i = 0; i < count; i++) {
        int64_t id = task->points.table->rows.first + bl_point_row(task->points, i);
        double key = weight[i] > 0 ? bl_random_uniform(stream, id, 0) / weight[i] : INFINITY;
        priority[i] = (bl_keyed){seed[i] ? UINT64_MAX : bl_key_of_double(key), id};
    }
    return bl_select_smallest(task->ctx, priority, count, wanted, drawn);
}

typedef struct seeding {
    int64_t seeds, points;
    uint8_t *seed;
    double *weight; /* the squared distance to the nearest seed */
} seeding;

static void describe_seeding(bl_state *state, void *user)
{
    seeding *seeded = user;
    BL_STATE(state, seeded->seeds);
    bl_state_rows(state, seeded->seed, seeded->points, sizeof *seeded->seed);
    bl_state_rows(state, seeded->weight, seeded->points, sizeof *seeded->weight);
}

static bool add_seeds(const problem *task, int64_t wanted, bl_stream stream, seeding *seeded)
{
    BL_SCRATCH(scratch, task->ctx);
    const int64_t earlier = seeded->seeds;
    const int64_t most = BL_MIN(earlier * SEED_GROWTH, wanted / SEED_PARTS);
    const int64_t more = BL_MIN(BL_MAX(1, most), wanted - earlier);
    uint8_t *drawn = BL_NEW(scratch, uint8_t, seeded->points);
    if (!drawn ||
        !draw_seeds(task, bl_substream(stream, earlier), seeded->weight, seeded->seed, more, drawn))
        return false;
    for (int64_t i = 0; i < seeded->points; i++)
        seeded->seed[i] |= drawn[i];
    seeded->seeds += more;
    if (seeded->seeds == wanted)
        return true;
    bl_layout layout = {0};
    const double *rows = marked_rows(task, scratch, drawn, &layout);
    bl_table added = table_of_centres(task, layout, rows);
    bl_neighbors nearest;
    if (!rows || !find_nearest(task, scratch, &added, &nearest))
        return false;
    for (int64_t i = 0; i < seeded->points; i++)
        if (earlier == 0 || nearest.squared_distance[i] < seeded->weight[i])
            seeded->weight[i] = nearest.squared_distance[i];
    return true;
}

static double *seed_centres(const problem *task, bl_pool *pool, int64_t wanted, bl_stream stream)
{
    BL_SCRATCH(scratch, task->ctx);
    BL_LOOP(loop);
    int64_t count = bl_point_count(task->points);
    seeding seeded = {0, count, BL_NEW(scratch, uint8_t, count), BL_NEW(scratch, double, count)};
    if (!seeded.seed || !seeded.weight)
        return NULL;
    for (int64_t i = 0; i < count; i++)
        seeded.weight[i] = 1;
    if (!bl_loop_open(task->ctx, &loop, "seeding", describe_seeding, &seeded))
        return NULL;
    while (seeded.seeds < wanted)
        if (!add_seeds(task, wanted, stream, &seeded) || !bl_loop_pause(&loop))
            return NULL;
    return bl_loop_finish(&loop) ? marked_rows(task, pool, seeded.seed, &(bl_layout){0}) : NULL;
}

/* The squared distance from the centre of all points, averaged over points and columns; 0 on
 * failure. */
static double mean_variance(const problem *task, int64_t total)
{
    BL_SCRATCH(scratch, task->ctx);
    int columns = task->points.table->columns;
    const int64_t *group = BL_NEW(scratch, int64_t, bl_point_count(task->points));
    double *mean = BL_NEW(scratch, double, columns);
    bl_table centre = table_of_centres(task, bl_layout_of(task->ctx, 1), mean);
    bl_neighbors nearest;
    if (!group || !mean ||
        !bl_move_centres(task->ctx, task->points, task->exponents, group, centre.rows, mean) ||
        !find_nearest(task, scratch, &centre, &nearest))
        return 0;
    return bl_sum_all(task->ctx, nearest.squared_distance, nearest.count) /
           ((double)total * columns);
}

/* Gross outliers would widen the tolerance until the first step met it. */
static double without_outliers(const problem *task, const bl_moments *moments, double variance)
{
    const bl_table *table = task->points.table;
    double bulk = 0;
    bool any = false;
    for (int j = 0; j < table->columns; j++) {
        const double sd = moments->sd[j] * (task->metric.scale ? task->metric.scale[j] : 1);
        bulk += table->column && table->column[j].categorical ? task->metric.mismatch : sd * sd;
        any |= isfinite(moments->high[j]);
    }
    return any ? BL_MIN(variance, bulk / table->columns) : variance;
}

static bool squared_movement(const problem *task, const bl_table *before, const bl_table *after,
                             double *movement)
{
    BL_SCRATCH(scratch, task->ctx);
    bl_space space;
    bl_rows from, to;
    double *squared = BL_NEW(scratch, double, after->rows.count);
    if (!squared || !bl_space_of(scratch, after, task->metric, &space) ||
        !bl_rows_of(scratch, (bl_points){.table = before}, &from) ||
        !bl_rows_of(scratch, (bl_points){.table = after}, &to))
        return false;
    for (int64_t i = 0; i < to.count; i++)
        task->ctx->kernels->distance->squared(&space, bl_rows_part(from, i, 1),
                                              bl_rows_part(to, i, 1), &(bl_row_pair){0, 0}, 1,
                                              &squared[i]);
    *movement = bl_sum_all(task->ctx, squared, to.count);
    return bl_ok(task->ctx);
}

typedef struct descent {
    bl_clusters *clusters;
    double *values; /* of the centres */
    double movement;

    /* What spares a step the work of the last one. A descent that resumes starts without it. */
    double *squared;  /* per point: the distance to its centre, when it was assigned */
    uint8_t *moved;   /* per centre: since then */
    uint8_t *changed; /* per centre: in its members, by that assignment */
} descent;

/* Searches some centres for the chosen points. These take the nearest, or if `challenge`, only one
 * that beats their own. */
static bool reassign(const problem *task, const descent *way, bl_points centres,
                     const uint8_t *chosen, bool challenge)
{
    BL_SCRATCH(scratch, task->ctx);
    const bl_points queries = bl_points_where(scratch, task->points, chosen);
    int64_t *cluster = way->clusters->cluster, count = 0;
    int64_t *affected = BL_NEW(scratch, int64_t, 2 * queries.count);
    bl_neighbors nearest;
    if (!bl_ok(task->ctx) || !find_among(task, scratch, centres, queries, &nearest))
        return false;
    for (int64_t i = 0, next = 0; next < queries.count; i++) {
        if (!chosen[i])
            continue;
        const bl_candidate found = {nearest.squared_distance[next], nearest.id[next]};
        next++;
        if (challenge && !bl_candidate_less(found, (bl_candidate){way->squared[i], cluster[i]}))
            continue;
        if (found.id != cluster[i]) {
            affected[count++] = cluster[i];
            affected[count++] = found.id;
        }
        cluster[i] = found.id;
        way->squared[i] = found.key;
    }
    return bl_mark_ids(task->ctx, affected, count, centres.table->rows, way->changed);
}

/* Per point, the squared distance from its centre to the nearest of those that moved. */
static double *room_round_centres(const problem *task, bl_pool *pool, const descent *way,
                                  bl_points moved)
{
    BL_SCRATCH(scratch, task->ctx);
    const bl_table copy = *moved.table; /* so that a centre can find itself */
    bl_neighbors nearest;
    return find_among(task, scratch, moved, (bl_points){.table = &copy}, &nearest)
               ? bl_fetch_optional(pool, copy.rows, nearest.squared_distance, sizeof(double),
                                   way->clusters->cluster, bl_point_count(task->points))
               : NULL;
}

/* Gives each point its nearest centre. One whose centre stayed can only go to a centre that moved,
 * and only to one within twice its distance of its own. */
static bool assign(const problem *task, const descent *way)
{
    BL_SCRATCH(scratch, task->ctx);
    const bl_points all = {.table = &way->clusters->centres};
    const bl_points moved = bl_points_where(scratch, all, way->moved);
    const int64_t count = bl_point_count(task->points), total = bl_total_of(task->ctx, moved.count);
    uint8_t *unsettled = BL_NEW(scratch, uint8_t, count),
            *challenged = BL_NEW(scratch, uint8_t, count);
    memset(way->changed, 0, (size_t)all.table->rows.count);
    if (total == 0 || !bl_ok(task->ctx))
        return bl_ok(task->ctx);
    if (total > all.table->rows.total * MOST_MOVED_TENTHS / 10)
        return reassign(task, way, all, memset(unsettled, 1, (size_t)count), false);
    const double *room = room_round_centres(task, scratch, way, moved);
    for (int64_t i = 0; room && i < count; i++) {
        unsettled[i] = room[i] == 0;
        challenged[i] = room[i] > 0 && room[i] <= 4 * way->squared[i] * (1 + 1e-9) + TINY_SQUARE;
    }
    return room && reassign(task, way, all, unsettled, false) &&
           reassign(task, way, moved, challenged, true);
}

/* A centre whose members are the same would stay where it is. */
static bool move_changed_centres(const problem *task, const descent *way)
{
    BL_SCRATCH(scratch, task->ctx);
    const bl_clusters *clusters = way->clusters;
    const int64_t count = bl_point_count(task->points);
    const uint8_t *counts = bl_fetch_optional(scratch, clusters->centres.rows, way->changed, 1,
                                              clusters->cluster, count);
    const bl_points members = bl_points_where(scratch, task->points, counts);
    int64_t *group = BL_NEW(scratch, int64_t, members.count);
    if (!bl_ok(task->ctx))
        return false;
    for (int64_t i = 0, next = 0; next < members.count; i++)
        if (counts[i])
            group[next++] = clusters->cluster[i];
    return bl_move_centres(task->ctx, members, task->exponents, group, clusters->centres.rows,
                           way->values);
}

static bool lloyd_step(const problem *task, descent *way)
{
    BL_SCRATCH(scratch, task->ctx);
    const bl_table *centres = &way->clusters->centres;
    const size_t bytes = bl_row_bytes(centres);
    bl_table before = *centres;
    before.values = bl_copy(scratch, way->values, centres->rows.count, bytes);
    if (!before.values || !assign(task, way) || !move_changed_centres(task, way))
        return false;
    for (int64_t i = 0; i < centres->rows.count; i++)
        way->moved[i] = memcmp((const char *)before.values + i * bytes,
                               (const char *)way->values + i * bytes, bytes) != 0;
    return squared_movement(task, &before, centres, &way->movement);
}

static void describe_descent(bl_state *state, void *user)
{
    descent *way = user;
    const bl_table *centres = &way->clusters->centres;
    BL_STATE(state, way->clusters->steps);
    BL_STATE(state, way->movement);
    bl_state_rows(state, way->values, centres->rows.count, bl_row_bytes(centres));
}

static bool descend(const problem *task, descent way, double variance)
{
    BL_SCRATCH(scratch, task->ctx);
    BL_LOOP(loop);
    bl_clusters *clusters = way.clusters;
    const int64_t points = bl_point_count(task->points), centres = clusters->centres.rows.count;
    way.squared = BL_NEW(scratch, double, points);
    way.moved = BL_NEW(scratch, uint8_t, centres);
    way.changed = BL_NEW(scratch, uint8_t, centres);
    if (!bl_ok(task->ctx) || !bl_loop_open(task->ctx, &loop, "lloyd", describe_descent, &way))
        return false;
    memset(way.moved, 1, (size_t)centres);
    for (int64_t i = 0; i < points; i++)
        clusters->cluster[i] = -1;
    while (clusters->steps < MAX_STEPS && way.movement > TOLERANCE * variance) {
        if (!lloyd_step(task, &way) || !bl_progress(task->ctx, ++clusters->steps, MAX_STEPS) ||
            !bl_loop_pause(&loop))
            return false;
    }
    return bl_loop_finish(&loop) && assign(task, &way);
}

bool bl_kmeans(bl_context *ctx, bl_pool *pool, bl_points points, bl_metric metric, int64_t count,
               bl_stream stream, bl_clusters *clusters)
{
    BL_SCRATCH(scratch, ctx);
    const int64_t total = bl_total_of(ctx, bl_point_count(points));
    if (count < 1 || count > total)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "%" PRId64 " rows cannot form %" PRId64 " clusters; ask for 1 to %" PRId64,
                       total, count, total);
    bl_moments moments;
    if (!bl_moments_of(ctx, scratch, points.table, NULL, &moments))
        return false;
    problem task = {ctx, points, metric, bl_centre_exponents(ctx, scratch, points, &moments)};
    if (!task.exponents)
        return false;
    const double variance = without_outliers(&task, &moments, mean_variance(&task, total));
    double *values = seed_centres(&task, pool, count, stream);
    if (!values)
        return false;
    *clusters = (bl_clusters){table_of_centres(&task, bl_layout_of(ctx, count), values),
                              BL_NEW(pool, int64_t, bl_point_count(points))};
    return clusters->cluster && descend(&task, (descent){clusters, values, INFINITY}, variance);
}
