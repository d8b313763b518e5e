#include "weigh/balance.h"

#include <math.h>

#include "core/collective.h"
#include "core/exchange.h"
#include "core/sort.h"
#include "core/sum.h"
#include "kernel/balance.h"

/* Of n rows drawn like the source, hardly ever more than this many fall outside the range of n. */
enum { OUTSIDE_BY_CHANCE = 10 };

/* Moments are taken about a row of the table, so that neither a large offset nor a constant column
 * leaves rounding errors behind. */
static double *first_row(bl_context *ctx, bl_pool *pool, const bl_table *table)
{
    const int64_t id = 0;
    bl_table first = *table;
    void *values = bl_alloc(pool, 1, bl_row_bytes(table));
    double *origin = BL_NEW(pool, double, table->columns);
    if (!values || !origin ||
        !bl_fetch_shared(ctx, table->rows, table->values, bl_row_bytes(table), &id, 1, values))
        return NULL;
    first.values = values;
    for (int j = 0; j < table->columns; j++)
        origin[j] = isfinite(bl_value(&first, 0, j)) ? bl_value(&first, 0, j) : 0;
    return origin;
}

/* For each of the sets of weights, BL_MOMENT_ORDERS rows of sums; in pool, or NULL on failure. */
static double *sum_moments(bl_context *ctx, bl_pool *pool, const bl_table *table,
                           const double *origin, const double *const *weights, int sets)
{
    const int64_t size = (int64_t)BL_MOMENT_ORDERS * table->columns;
    double *block = BL_NEW(pool, double, sets *size);
    bl_sum *sums = BL_NEW(pool, bl_sum, sets * size);
    if (!origin || !block || !sums)
        return NULL;
    for (int64_t row = 0; row < table->rows.count; row += BL_BLOCK_ROWS) {
        const bl_cells cells = {(const char *)table->values + (size_t)row * bl_row_bytes(table),
                                table->type == BALLAST_FLOAT32,
                                BL_MIN(BL_BLOCK_ROWS, table->rows.count - row), table->columns};
        for (int s = 0; s < sets; s++)
            ctx->kernels->balance->moments(cells, weights[s] ? weights[s] + row : NULL, origin,
                                           block + s * size);
        bl_sum_add_each(sums, block, sets * size);
    }
    return bl_sum_reduce(ctx, sums, sets * size, block) ? block : NULL;
}

static double moment(const double *sums, int64_t columns, int order, int column)
{
    return sums[order * columns + column] / sums[column];
}

static double variance(const double *sums, int columns, int column)
{
    const double mean = moment(sums, columns, 1, column);
    return moment(sums, columns, 2, column) - mean * mean;
}

bl_mean_gap *bl_mean_gaps(bl_context *ctx, bl_pool *pool, const bl_table sides[BL_SIDES],
                          const double *after)
{
    BL_SCRATCH(scratch, ctx);
    const bl_table *source = &sides[BL_SOURCE], *target = &sides[BL_TARGET];
    const int n = source->columns;
    const double *weights[] = {source->weight, after ? after : source->weight};
    const double *from = first_row(ctx, scratch, source), *to = first_row(ctx, scratch, target);
    const double *before = sum_moments(ctx, scratch, source, from, weights, 2);
    const double *goal = sum_moments(ctx, scratch, target, to, &target->weight, 1);
    bl_mean_gap *gaps = BL_NEW(pool, bl_mean_gap, n);
    if (!before || !goal || !gaps)
        return NULL;
    for (int j = 0; j < n; j++) {
        const double sd = sqrt((variance(before, n, j) + variance(goal, n, j)) / 2);
        double smd[2];
        for (int64_t s = 0; s < 2; s++) {
            const double gap = from[j] - to[j] - moment(goal, n, 1, j) +
                               moment(before + s * BL_MOMENT_ORDERS * n, n, 1, j);
            smd[s] = gap == 0 ? 0 : gap / sd;
        }
        gaps[j] =
            source->column[j].categorical ? (bl_mean_gap){NAN, NAN} : (bl_mean_gap){smd[0], smd[1]};
    }
    return gaps;
}

/* One column of both sides, source first, with each side's weights adding up to 1. */
typedef struct whole_column {
    int64_t source_rows, rows;
    double *values, *weight;
    bl_keyed *sorted;
} whole_column;

/* The rows that share one value. */
typedef struct tie {
    double weight[BL_SIDES];
    int64_t supporting; /* source rows of positive weight */
} tie;

static tie next_tie(const whole_column *column, int64_t *at)
{
    tie group = {0};
    const uint64_t key = column->sorted[*at].key;
    for (; *at < column->rows && column->sorted[*at].key == key; ++*at) {
        const int64_t id = column->sorted[*at].id;
        const bool in_target = id >= column->source_rows;
        group.weight[in_target] += column->weight[id];
        group.supporting += !in_target & (column->weight[id] > 0);
    }
    return group;
}

static bl_column_gap compare_numbers(const whole_column *column)
{
    double lead = 0, ks = 0, below = 0, above = 0;
    int64_t supporting = 0;
    for (int64_t at = 0; at < column->rows;) {
        const tie group = next_tie(column, &at);
        lead += group.weight[BL_SOURCE] - group.weight[BL_TARGET];
        ks = BL_MAX(ks, fabs(lead));
        supporting += group.supporting;
        above = group.supporting ? 0 : above + group.weight[BL_TARGET];
        if (supporting == 0) {
            below += above;
            above = 0;
        }
    }
    const double by_chance = OUTSIDE_BY_CHANCE / (double)(supporting + OUTSIDE_BY_CHANCE + 1);
    return (bl_column_gap){ks, (below + above - by_chance) / (1 - by_chance)};
}

static bl_column_gap compare_categories(const whole_column *column)
{
    double distance = 0, unseen = 0;
    int64_t supporting = 0, seen_once = 0;
    for (int64_t at = 0; at < column->rows;) {
        const tie group = next_tie(column, &at);
        distance += fabs(group.weight[BL_SOURCE] - group.weight[BL_TARGET]) / 2;
        unseen += group.supporting ? 0 : group.weight[BL_TARGET];
        supporting += group.supporting;
        seen_once += group.supporting == 1;
    }
    /* Good and Turing: a new row is of a new category as often as an old row is alone in its. */
    return (bl_column_gap){distance, unseen - (double)seen_once / (double)BL_MAX(supporting, 1)};
}

static bool compare_column(bl_context *ctx, const whole_column *column, bool categorical,
                           bl_column_gap *gap)
{
    for (int64_t i = 0; i < column->rows; i++) {
        const double value = column->values[i];
        column->sorted[i] = (bl_keyed){bl_key_of_double(isfinite(value) ? value : INFINITY), i};
    }
    if (!bl_sort_local(ctx, column->sorted, column->rows))
        return false;
    *gap = categorical ? compare_categories(column) : compare_numbers(column);
    gap->outside = gap->outside > 0 ? gap->outside : 0;
    /* Summing shares leaves dust on the values that mean most, 0 and 1. */
    gap->ks = rint(gap->ks * 1e9) / 1e9;
    gap->outside = rint(gap->outside * 1e9) / 1e9;
    return true;
}

static bool share_weights(bl_context *ctx, const bl_table *table, double *weight)
{
    BL_SCRATCH(scratch, ctx);
    int64_t rows = table->rows.total;
    const double *all = table->weight ? bl_allgather(ctx, scratch, table->weight, table->rows.count,
                                                     sizeof *all, &rows)
                                      : NULL;
    if (!bl_ok(ctx))
        return false;
    double total = 0;
    for (int64_t i = 0; i < rows; i++)
        total += all ? all[i] : 1;
    for (int64_t i = 0; i < rows; i++)
        weight[i] = total > 0 ? (all ? all[i] : 1) / total : 0;
    return true;
}

/* Rank r receives all of column first + r, if there is one. */
static bool deal_columns(bl_context *ctx, const bl_table *table, int first, double *values)
{
    BL_SCRATCH(scratch, ctx);
    const int64_t dealt = BL_MIN(ctx->ranks, table->columns - first), rows = table->rows.count;
    double *outgoing = BL_NEW(scratch, double, dealt *rows);
    int *destination = BL_NEW(scratch, int, dealt *rows);
    if (!outgoing || !destination)
        return false;
    for (int r = 0; r < dealt; r++) {
        for (int64_t row = 0; row < rows; row++) {
            outgoing[r * rows + row] = bl_value(table, row, first + r);
            destination[r * rows + row] = r;
        }
    }
    bl_route route;
    return bl_route_plan(ctx, scratch, destination, dealt * rows, &route) &&
           bl_route_send(ctx, &route, outgoing, sizeof *values, values);
}

bl_column_gap *bl_column_gaps(bl_context *ctx, bl_pool *pool, const bl_table sample[BL_SIDES])
{
    BL_SCRATCH(scratch, ctx);
    const bl_table *source = &sample[BL_SOURCE], *target = &sample[BL_TARGET];
    const int64_t split = source->rows.total, rows = split + target->rows.total;
    const whole_column column = {.source_rows = split,
                                 .rows = rows,
                                 .values = BL_NEW(scratch, double, rows),
                                 .weight = BL_NEW(scratch, double, rows),
                                 .sorted = BL_NEW(scratch, bl_keyed, rows)};
    bl_column_gap *gaps = BL_NEW(pool, bl_column_gap, source->columns);
    if (!column.values || !column.weight || !column.sorted || !gaps ||
        !share_weights(ctx, source, column.weight) ||
        !share_weights(ctx, target, column.weight + split))
        return NULL;
    for (int first = 0; first < source->columns; first += ctx->ranks) {
        const int own = first + ctx->rank;
        if (!deal_columns(ctx, source, first, column.values) ||
            !deal_columns(ctx, target, first, column.values + split) ||
            (own < source->columns &&
             !compare_column(ctx, &column, source->column[own].categorical, &gaps[own])))
            return NULL;
    }
    return bl_allreduce(ctx, gaps, 2 * (int64_t)source->columns, MPI_DOUBLE, MPI_MAX) ? gaps : NULL;
}
