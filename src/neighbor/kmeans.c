#include "neighbor/kmeans.h"

#include <inttypes.h>
#include <math.h>

#include "core/collective.h"
#include "core/exchange.h"
#include "core/sort.h"
#include "core/sum.h"
#include "neighbor/centres.h"
#include "neighbor/space.h"

/* A round of seeding adds one centre for every SEED_GROWTH that are there already. */
enum { MAX_STEPS = 300, SEED_GROWTH = 8 };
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

static bool find_nearest(const problem *task, bl_pool *pool, const bl_table *centres,
                         bl_neighbors *nearest)
{
    bl_search search = {.base = {.table = centres},
                        .queries = task->points,
                        .metric = task->metric,
                        .k = 1,
                        .silent = true};
    return bl_find_neighbors(task->ctx, pool, &search, nearest);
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

static double *seed_centres(const problem *task, bl_pool *pool, int64_t wanted, bl_stream stream)
{
    BL_SCRATCH(scratch, task->ctx);
    int64_t count = bl_point_count(task->points);
    double *weight = BL_NEW(scratch, double, count); /* the squared distance to the nearest seed */
    uint8_t *seed = BL_NEW(scratch, uint8_t, count), *drawn = BL_NEW(scratch, uint8_t, count);
    if (!weight || !seed || !drawn)
        return NULL;
    for (int64_t i = 0; i < count; i++)
        weight[i] = 1;
    for (int64_t seeds = 0;;) {
        BL_SCRATCH(this_round, task->ctx);
        int64_t more = BL_MIN(BL_MAX(1, seeds / SEED_GROWTH), wanted - seeds);
        if (!draw_seeds(task, bl_substream(stream, seeds), weight, seed, more, drawn))
            return NULL;
        for (int64_t i = 0; i < count; i++)
            seed[i] |= drawn[i];
        bl_layout layout = {0};
        if (seeds + more == wanted)
            return marked_rows(task, pool, seed, &layout);
        const double *rows = marked_rows(task, this_round, drawn, &layout);
        bl_table added = table_of_centres(task, layout, rows);
        bl_neighbors nearest;
        if (!rows || !find_nearest(task, this_round, &added, &nearest))
            return NULL;
        for (int64_t i = 0; i < count; i++)
            if (seeds == 0 || nearest.squared_distance[i] < weight[i])
                weight[i] = nearest.squared_distance[i];
        seeds += more;
    }
}

/* The squared distance from the centre of all points, averaged over points and columns. */
static bool mean_variance(const problem *task, int64_t total, double *variance)
{
    BL_SCRATCH(scratch, task->ctx);
    int columns = task->points.table->columns;
    const int64_t *group = BL_NEW(scratch, int64_t, bl_point_count(task->points));
    double *mean = BL_NEW(scratch, double, columns);
    bl_table centre = table_of_centres(task, bl_layout_of(task->ctx, 1), mean);
    bl_neighbors nearest;
    if (!group || !mean ||
        !bl_move_centres(task->ctx, task->points, task->exponents, group, centre.rows, mean) ||
        !find_nearest(task, scratch, &centre, &nearest) ||
        !bl_sum_all(task->ctx, nearest.squared_distance, nearest.count, variance))
        return false;
    *variance /= (double)total * columns;
    return true;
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
    return bl_sum_all(task->ctx, squared, to.count, movement);
}

static bool lloyd_step(const problem *task, bl_layout layout, double *values, double *movement)
{
    BL_SCRATCH(scratch, task->ctx);
    bl_table centres = table_of_centres(task, layout, values), before = centres;
    before.values = bl_copy(scratch, values, layout.count, bl_row_bytes(&centres));
    bl_neighbors nearest;
    return before.values && find_nearest(task, scratch, &centres, &nearest) &&
           bl_move_centres(task->ctx, task->points, task->exponents, nearest.id, layout, values) &&
           squared_movement(task, &before, &centres, movement);
}

bool bl_kmeans(bl_context *ctx, bl_pool *pool, bl_points points, bl_metric metric, int64_t count,
               bl_stream stream, bl_clusters *clusters)
{
    BL_SCRATCH(scratch, ctx);
    int64_t total = bl_point_count(points);
    if (!bl_total(ctx, &total, 1))
        return false;
    if (count < 1 || count > total)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "%" PRId64 " rows cannot form %" PRId64 " clusters; ask for 1 to %" PRId64,
                       total, count, total);
    problem task = {ctx, points, metric, bl_centre_exponents(ctx, scratch, points)};
    double variance = 0, movement = INFINITY;
    if (!task.exponents || !mean_variance(&task, total, &variance))
        return false;
    double *values = seed_centres(&task, pool, count, stream);
    if (!values)
        return false;
    *clusters = (bl_clusters){.centres = table_of_centres(&task, bl_layout_of(ctx, count), values)};
    while (clusters->steps < MAX_STEPS && movement > TOLERANCE * variance) {
        if (!lloyd_step(&task, clusters->centres.rows, values, &movement))
            return false;
        bl_progress(ctx, ++clusters->steps, MAX_STEPS);
    }
    bl_neighbors nearest;
    if (!find_nearest(&task, scratch, &clusters->centres, &nearest))
        return false;
    bl_adopt(pool, scratch, nearest.id);
    clusters->cluster = nearest.id;
    return bl_sum_all(ctx, nearest.squared_distance, nearest.count, &clusters->inertia);
}
