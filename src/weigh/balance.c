#include "weigh/balance.h"

#include <math.h>

#include "base/elementary.h"
#include "comm/collective.h"
#include "comm/exchange.h"
#include "stats/sort.h"
#include "table/slab.h"

/* Of n rows drawn like the source, hardly ever more than this many fall outside the range of n. */
enum { OUTSIDE_BY_CHANCE = 10 };

/* Neighbouring columns share their cache lines, so a rank takes several at a turn. */
enum { MOST_DEALT_COLUMNS = 8, FEWEST_TURNS = 4 };

static const double KS_FALSE_ALARMS = 0.01, OUTSIDE_ERRORS = 2.5;
/* The squared number of errors at which a classifier's gain is believed. */
static const double CONVINCING_GAIN = 11;

/* One column of both sides, source first, with each side's weights adding up to 1. */
typedef struct whole_column {
    int64_t source_rows, rows;
    double *weight;
    double *values; /* some figure for each row, of which a mean is wanted */
    uint8_t *bundle;
    bl_keyed *sorted;
} whole_column;

/* The rows that share one value. */
typedef struct tie {
    double weight[BL_SIDES];
    int64_t supporting; /* source rows of positive weight */
} tie;

static inline int64_t end_of_tie(const whole_column *column, int64_t first)
{
    int64_t end = first + 1;
    while (end < column->rows && column->sorted[end].key == column->sorted[first].key)
        end++;
    return end;
}

/* Nothing branches on a row's side, which is a toss-up. */
static inline tie next_tie(const whole_column *column, int64_t *at)
{
    static const double belongs[] = {0, 1};
    tie group = {0};
    for (const int64_t end = end_of_tie(column, *at); *at < end; ++*at) {
        const int64_t id = column->sorted[*at].id;
        const bool in_target = id >= column->source_rows;
        group.weight[BL_SOURCE] += belongs[!in_target] * column->weight[id];
        group.weight[BL_TARGET] += belongs[in_target] * column->weight[id];
        group.supporting += !in_target & (column->weight[id] > 0);
    }
    return group;
}

/* One side's mean of the values. */
static bl_mean mean_of_side(const whole_column *column, int side)
{
    const int64_t first = side == BL_SOURCE ? 0 : column->source_rows;
    const int64_t end = side == BL_SOURCE ? column->source_rows : column->rows;
    double weight[BL_BUNDLES] = {0}, weighted[BL_BUNDLES] = {0}, sizes = 0, squares = 0;
    for (int64_t i = first; i < end; i++) {
        weight[column->bundle[i]] += column->weight[i];
        weighted[column->bundle[i]] += column->weight[i] * column->values[i];
        sizes += fabs(column->weight[i]);
        squares += column->weight[i] * column->weight[i];
    }
    bl_mean mean = bl_mean_of_bundles(weight, weighted);
    for (int64_t i = first; i < end; i++)
        mean.variance += fabs(column->weight[i]) / sizes * (column->values[i] - mean.value) *
                         (column->values[i] - mean.value);
    mean.rows = 1 / squares;
    return mean;
}

static void fill_values(const whole_column *column, int64_t first, int64_t end, double value)
{
    for (int64_t at = first; at < end; at++)
        column->values[column->sorted[at].id] = value;
}

/* From the scatter of the rows' ranks. */
static double noise_of(const whole_column *column)
{
    for (int64_t first = 0, end = 0; first < column->rows; first = end) {
        end = end_of_tie(column, first);
        fill_values(column, first, end, (double)(first + end));
    }
    double noise = 0;
    for (int side = 0; side < BL_SIDES; side++) {
        const bl_mean mean = mean_of_side(column, side);
        noise += 1 / bl_figure_of(&mean).rows;
    }
    return noise;
}

/* The share of the target whose value is 1, of which by_chance is expected. */
static double share_outside(const whole_column *column, double by_chance)
{
    const bl_mean mean = mean_of_side(column, BL_TARGET);
    const bl_figure share = bl_figure_of(&mean);
    return bl_beyond_noise((bl_figure){share.value - by_chance, share.se});
}

static bl_column_gap compare_numbers(const whole_column *column)
{
    double lead = 0, ks = 0;
    int64_t supporting = 0, inside_from = 0, inside_to = 0;
    for (int64_t at = 0; at < column->rows;) {
        const tie group = next_tie(column, &at);
        lead += group.weight[BL_SOURCE] - group.weight[BL_TARGET];
        ks = BL_MAX(ks, fabs(lead));
        supporting += group.supporting;
        inside_from = supporting == 0 ? at : inside_from;
        inside_to = group.supporting ? at : inside_to;
    }
    fill_values(column, 0, column->rows, 1);
    fill_values(column, inside_from, inside_to, 0);
    const double by_chance = OUTSIDE_BY_CHANCE / (double)(supporting + OUTSIDE_BY_CHANCE + 1);
    return (bl_column_gap){ks, share_outside(column, by_chance) / (1 - by_chance)};
}

static bl_column_gap compare_categories(const whole_column *column)
{
    double distance = 0;
    int64_t supporting = 0, seen_once = 0;
    for (int64_t first = 0, end = 0; first < column->rows; first = end) {
        const tie group = next_tie(column, &end);
        distance += fabs(group.weight[BL_SOURCE] - group.weight[BL_TARGET]) / 2;
        fill_values(column, first, end, !group.supporting);
        supporting += group.supporting;
        seen_once += group.supporting == 1;
    }
    /* Good and Turing: a new row is of a new category as often as an old row is alone in its. */
    return (bl_column_gap){
        distance, share_outside(column, (double)seen_once / (double)BL_MAX(supporting, 1))};
}

static bool compare_column(bl_context *ctx, const whole_column *column, const double *values,
                           int64_t step, bool categorical, bl_column_gap *gap)
{
    for (int64_t i = 0; i < column->rows; i++) {
        const double value = values[i * step];
        column->sorted[i] = (bl_keyed){bl_key_of_double(isfinite(value) ? value : INFINITY), i};
    }
    if (!bl_sort_local(ctx, column->sorted, column->rows))
        return false;
    *gap = categorical ? compare_categories(column) : compare_numbers(column);
    gap->noise = noise_of(column);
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

static bool share_bundles(bl_context *ctx, const bl_table *table, uint8_t *bundle)
{
    for (int64_t row = 0; row < table->rows.count; row++)
        bundle[table->rows.first + row] = (uint8_t)bl_bundle_of(table, row);
    return bl_allreduce(ctx, bundle, table->rows.total, BL_OR_BYTES);
}

/* Rank r receives, row by row, `width` columns from first + r * width on, if there are any. */
static bool deal_columns(bl_context *ctx, bl_slab *slab, int first, int width, double *values)
{
    const bl_table *table = slab->whole;
    BL_SCRATCH(scratch, ctx);
    const int dealt = BL_MIN(ctx->ranks * width, table->columns - first);
    const int64_t takers = bl_divide_up(dealt, width), rows = table->rows.count;
    double *outgoing = BL_NEW(scratch, double, takers *rows *width);
    int *destination = BL_NEW(scratch, int, takers *rows);
    if (!outgoing || !destination || !bl_slab_reach(slab, first, dealt))
        return false;
    for (int r = 0; r < takers; r++) {
        for (int64_t row = 0; row < rows; row++) {
            for (int j = 0; j < BL_MIN(width, dealt - r * width); j++)
                outgoing[(r * rows + row) * width + j] =
                    bl_slab_value(slab, row, first + r * width + j);
            destination[r * rows + row] = r;
        }
    }
    bl_route route;
    return bl_route_plan(ctx, scratch, destination, takers * rows, &route) &&
           bl_route_send(ctx, &route, outgoing, (size_t)width * sizeof *values, values);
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
                                 .bundle = BL_NEW(scratch, uint8_t, rows),
                                 .sorted = BL_NEW(scratch, bl_keyed, rows)};
    const int width =
        BL_MIN(BL_MAX(source->columns / FEWEST_TURNS / ctx->ranks, 1), MOST_DEALT_COLUMNS);
    double *dealt = BL_NEW(scratch, double, rows *width);
    bl_column_gap *gaps = BL_NEW(pool, bl_column_gap, source->columns);
    if (!dealt || !column.values || !column.weight || !column.bundle || !column.sorted || !gaps ||
        !share_bundles(ctx, source, column.bundle) ||
        !share_bundles(ctx, target, column.bundle + split) ||
        !share_weights(ctx, source, column.weight) ||
        !share_weights(ctx, target, column.weight + split))
        return NULL;
    bl_slab slabs[] = {{scratch, source}, {scratch, target}};
    for (int first = 0; first < source->columns; first += ctx->ranks * width) {
        if (!deal_columns(ctx, &slabs[BL_SOURCE], first, width, dealt) ||
            !deal_columns(ctx, &slabs[BL_TARGET], first, width, dealt + split * width))
            return NULL;
        for (int j = 0, own = first + ctx->rank * width; j < width && own < source->columns;
             j++, own++)
            if (!compare_column(ctx, &column, dealt + j, width, source->column[own].categorical,
                                &gaps[own]))
                return NULL;
    }
    return bl_allreduce(ctx, gaps, 3 * (int64_t)source->columns, BL_MAX_DOUBLE) ? gaps : NULL;
}

/* Smirnov's tail bound, shared among the columns. */
double bl_ks_by_chance(bl_column_gap gap, int columns)
{
    return sqrt(gap.noise * bl_log(2 * columns / KS_FALSE_ALARMS) / 2);
}

double bl_mean_noise(const bl_column_gap *gaps, int columns)
{
    double all = 0;
    for (int j = 0; j < columns; j++)
        all += gaps[j].noise;
    return all / columns;
}

/* A mean that has moved by s in all gives a linear fit the gain s^4 / (s^2 + noise in all columns),
 * in units of one column's noise. Its divergence is s^2 / 2. */
double bl_hidden_divergence(const bl_column_gap *gaps, int columns)
{
    const double noise = bl_mean_noise(gaps, columns), half = CONVINCING_GAIN * noise / 2;
    return (half + sqrt(half * half + 2 * half * noise * columns)) / 2;
}

double bl_beyond_noise(bl_figure share)
{
    return share.value > OUTSIDE_ERRORS * share.se ? share.value : 0;
}
