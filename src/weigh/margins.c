/* The job that weighs rows to known shares and means. */
#include "weigh/margins.h"

#include <math.h>
#include <string.h>

#include "comm/collective.h"
#include "weigh/replicas.h"
#include "weigh/weights.h"

static const ballast_option margins_option =
    BL_TEXT_OPTION("margins", NULL, BALLAST_TEXT, "JSON",
                   "the known shares and means: a list of [feature, level, share] with no level "
                   "for a mean, or in Python also a dict or a frame",
                   .flags = BALLAST_IN_MEMORY);
static const ballast_option bounds_option =
    BL_TEXT_OPTION("bounds", NULL, BALLAST_LIST, "LO,HI",
                   "the least and the most that a row's prior weight may be multiplied by");
static const ballast_option missing_option = BL_CHOICE_OPTION(
    "missing", "keep", "refuse|drop|impute|keep",
    "what to do about NaN and infinity in the margins' features; with keep, a margin holds among "
    "the rows that have a value");

static bool read_bounds(bl_pool *pool, const char *text, bl_bounds *bounds)
{
    *bounds = (bl_bounds){0, INFINITY};
    int count = 0;
    char **ends = text ? bl_split(pool, text, ',', &count) : NULL;
    return !text ||
           (count == 2 && bl_parse_real(ends[0], &bounds->low) &&
            (strcmp(ends[1], "inf") == 0 || bl_parse_real(ends[1], &bounds->high)) &&
            bounds->low >= 0 && bounds->low < 1 && bounds->high > 1) ||
           bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                   "{bounds} cannot be '%s'; give a number from 0 to below 1 and one above 1, such "
                   "as 0.3,3 or 0,5 or 0.2,inf, since the mean factor is 1",
                   text);
}

/* Only the margins' columns decide which rows are whole, so the table keeps no others. */
static bool complete_rows(bl_pool *pool, const bl_table *table, bl_missing missing,
                          bl_margins *margins, bl_table *used)
{
    *used = *table;
    if (missing == BL_MISSING_KEEP)
        return true;
    int *columns = BL_NEW(pool, int, margins->count);
    bl_column *named = BL_NEW(pool, bl_column, margins->count);
    if (!columns || !named)
        return false;
    for (int m = 0; m < margins->count; m++) {
        columns[m] = margins->each[m].column;
        named[m] = table->column[columns[m]];
        named[m].name = margins->each[m].name;
        named[m].categorical |= margins->each[m].count > 0;
        margins->each[m].column = m;
    }
    bl_table narrow;
    if (!bl_table_project(pool, table, columns, margins->count, &narrow))
        return false;
    narrow.column = named;
    return bl_handle_missing(pool->ctx, pool, &narrow, missing, used);
}

static bool take_target(bl_pool *pool, const ballast_inputs *inputs, bl_missing missing,
                        bl_margins *margins, bl_table *used)
{
    bl_context *ctx = pool->ctx;
    bl_table target;
    if (!bl_handle_missing_sides(ctx, pool, inputs->table, inputs->target, missing, used, &target))
        return false;
    return bl_require_weight(ctx, &target, "target") &&
           bl_margins_of_target(ctx, pool, used, &target, margins);
}

static bool describe_factors(bl_context *ctx, const bl_table *table, const double *factor,
                             bl_bounds bounds, bl_result *result)
{
    double extremes[2] = {-INFINITY, -INFINITY};
    int64_t bounded = 0;
    for (int64_t row = 0; row < table->rows.count; row++) {
        if (bl_row_weight(table, row) == 0)
            continue;
        extremes[0] = BL_MAX(extremes[0], -factor[row]);
        extremes[1] = BL_MAX(extremes[1], factor[row]);
        bounded += factor[row] == bounds.high || (factor[row] == bounds.low && bounds.low > 0);
    }
    if (!bl_allreduce(ctx, extremes, 2, BL_MAX_DOUBLE) || !bl_total(ctx, &bounded, 1))
        return false;
    bl_result_set(result, "least_factor", bl_json_real(-extremes[0]));
    bl_result_set(result, "largest_factor", bl_json_real(extremes[1]));
    bl_result_set(result, "at_bounds", bl_json_real((double)bounded / (double)table->rows.total));
    return true;
}

static bool run(bl_context *ctx, const ballast_inputs *inputs, bl_options *options,
                bl_result *result)
{
    BL_SCRATCH(scratch, ctx);
    const bl_table *table = result->aligned_with = inputs->table;
    const char *list = bl_option_text(options, &margins_option);
    const bl_missing missing = (bl_missing)bl_option_choice(options, &missing_option);
    bl_bounds bounds;
    bl_option_seed(options);
    if (!read_bounds(scratch, bl_option_text(options, &bounds_option), &bounds) ||
        !bl_options_finish(options, "weigh margins"))
        return false;
    if (!list == !inputs->target)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "the margins come from {margins} or from a target's rows; give one of them");

    bl_phase(ctx, "weigh");
    bl_margins margins;
    bl_table used;
    if (list ? !bl_parse_margins(scratch, table, list, &margins) ||
                   !complete_rows(scratch, table, missing, &margins, &used)
             : !take_target(scratch, inputs, missing, &margins, &used))
        return false;
    json_auto_t *listing = json_array();
    bl_margin_fit fit;
    if (!bl_require_weight(ctx, &used, "source") ||
        !bl_meet_margins(ctx, scratch, &used, &margins, bounds, listing, &fit))
        return false;
    if (inputs->target)
        bl_result_set(result, "target_rows", json_integer(inputs->target->rows.total));
    bl_result_set(result, "max_gap", bl_json_real(fit.max_gap));
    bl_result_set(result, "steps", json_integer(fit.steps));
    bl_result_set(result, "margins", json_incref(listing));
    return describe_factors(ctx, &used, fit.factor, bounds, result) &&
           bl_publish_weights(ctx, table, &used, fit.factor, result);
}

bl_need bl_need_to_meet_margins(bl_rows_spread table, double means, double groups, double cells)
{
    const double count = means + cells + 2 * groups, usual_rounds = 4, hardest = 10;
    const double step_us = 0.012 + 0.003 * (groups + means);
    const double products_us = 0.001 * groups * (groups / 2 + means) + 4e-5 * means * means;
    const double solving = count * count * (count / 6e10 / table.ranks + 2e-8);
    bl_need need = bl_need_per_row(table, 32 + 2 * fmax(groups, 1),
                                   usual_rounds * (2 * step_us + products_us));
    need.seconds += usual_rounds * (solving + bl_seconds_to_total(4 * count * count, table.ranks));
    need.slowest = hardest * need.seconds;
    need.memory += (16 * count * count + 12 * means * means) / table.ranks +
                   fmin(8 * count * count, 8e6) + 2e3 * count;
    return need;
}

/* The categories of a target are not known until it is read, so its columns count as means. */
static void cost(bl_sizing *sizing)
{
    const char *list = bl_option_value(sizing->options, &margins_option);
    json_auto_t *rows = list ? json_loads(list, 0, NULL) : NULL, *features = json_object();
    double means = list ? 0 : sizing->source.columns, cells = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const bool mean = json_is_null(json_array_get(row, 1));
        means += mean;
        cells += !mean;
        if (!mean)
            json_object_set_new(features, json_string_value(json_array_get(row, 0)), json_true());
    }
    bl_size_weights(sizing);
    bl_sizing_add(sizing, bl_need_to_meet_margins(sizing->source, means,
                                                  (double)json_object_size(features), cells));
}

const bl_job bl_weigh_margins_job = {
    {"weigh margins", BALLAST_JOB,
     "weights that meet known shares and means, as in raking a survey",
     BALLAST_NEEDS_TABLE | BALLAST_TAKES_TARGET | BALLAST_TAKES_WEIGHTS | BALLAST_TAKES_FOLD_KEYS,
     BL_OPTIONS(&margins_option, &bounds_option, &missing_option, &bl_replicas_option,
                &bl_seed_option, BL_STREAMING_OPTIONS)},
    run,
    cost};
