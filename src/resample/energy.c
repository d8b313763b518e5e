/* New rows drawn from an energy model of the class. The model covers the numeric columns; a row's
 * parent, which lends it the rest, is the nearest row of the class in those columns. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "comm/exchange.h"
#include "energy/cost.h"
#include "energy/rows.h"
#include "energy/train.h"
#include "resample/step.h"

/* The numeric columns of a step's table. */
typedef struct numeric_part {
    int *columns;
    bl_table table; /* of the class's rows, without weights, which resamplers only carry */
    bl_metric metric;
} numeric_part;

static bool take_numeric(const bl_step *step, bl_pool *pool, int label, numeric_part *part)
{
    bl_table members;
    const int all = step->table->columns;
    double *scale = BL_NEW(pool, double, all);
    part->columns = BL_NEW(pool, int, all);
    if (!bl_ok(step->ctx) ||
        !bl_points_table(step->ctx, pool, bl_step_class(step, label), &members))
        return false;
    int count = 0;
    for (int j = 0; j < all; j++) {
        if (members.column[j].categorical)
            continue;
        scale[count] = step->metric.scale ? step->metric.scale[j] : 1;
        part->columns[count++] = j;
    }
    part->metric = (bl_metric){.scale = scale};
    part->table =
        (bl_table){members.rows, all, members.type, members.values, .column = members.column};
    if (count < all)
        return bl_table_project(pool, &part->table, part->columns, count, &part->table);
    memcpy(part->table.image, step->table->image, sizeof part->table.image);
    return true;
}

/* The id in the step's table of each drawn row's nearest member of the class; NULL on failure. */
static int64_t *find_parents(const bl_step *step, bl_pool *pool, int label,
                             const numeric_part *part, const bl_table *drawn)
{
    bl_context *ctx = step->ctx;
    const bl_points members = bl_step_class(step, label);
    const bl_search search = {{.table = &part->table}, {.table = drawn}, part->metric, .k = 1};
    int64_t *ids = BL_NEW(pool, int64_t, members.count);
    int64_t *parents = BL_NEW(pool, int64_t, drawn->rows.count);
    if (!ids || !parents)
        return NULL;
    for (int64_t i = 0; i < members.count; i++)
        ids[i] = step->table->rows.first + members.rows[i];
    bl_layout layout;
    bl_neighbors found;
    ids = bl_rebalance(ctx, pool, ids, members.count, sizeof *ids, &layout);
    return ids && bl_find_neighbors(ctx, pool, &search, &found) &&
                   bl_fetch(ctx, layout, ids, sizeof *ids, found.id, found.count, parents)
               ? parents
               : NULL;
}

/* A density has tails where a column may have bounds, so values stay within the class's range.
 * A codec has seen to that. */
static void copy_within_range(const bl_density *density, const bl_table *drawn, double *values)
{
    const bl_energy_axis *axis = density->space.axis;
    bl_table_rows(drawn, 0, drawn->rows.count, values);
    for (int64_t row = 0; density->codec.code == 0 && row < drawn->rows.count; row++) {
        for (int j = 0; j < drawn->columns; j++, values++)
            *values = BL_MAX(BL_MIN(*values, axis[j].highest), axis[j].lowest);
    }
}

static bool sample(bl_step *step, int label)
{
    bl_context *ctx = step->ctx;
    BL_SCRATCH(scratch, ctx);
    if (step->count[label] < BL_FEWEST_ENERGY_ROWS)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "class %s has %" PRId64 " rows, and an energy model needs %d; use over or "
                       "noise",
                       bl_step_class_name(step, label), step->count[label], BL_FEWEST_ENERGY_ROWS);
    numeric_part part;
    if (!take_numeric(step, scratch, label, &part))
        return false;
    if (part.table.columns == 0)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "energy learns a density of numbers, and every column holds categories; use "
                       "smote or over");
    const bl_energy_settings settings = bl_option_energy(step->settings->options);
    bl_energy_fit fit;
    bl_table drawn;
    if (!bl_energy_train(ctx, scratch, &part.table, &settings,
                         bl_step_stream(step, "energy.train", label), &fit) ||
        !bl_density_sample(ctx, scratch, &fit.density, bl_step_growth(step, label),
                           BL_DEFAULT_REFINEMENT, bl_step_stream(step, "energy.sample", label),
                           &drawn))
        return false;
    bl_draft *draft = bl_step_append(step, drawn.rows.total, part.columns, drawn.columns);
    if (!draft)
        return false;
    copy_within_range(&fit.density, &drawn, draft->values);
    drawn.values = draft->values;
    drawn.type = BALLAST_FLOAT64;
    const int64_t *parents = find_parents(step, scratch, label, &part, &drawn);
    for (int64_t i = 0; parents && i < drawn.rows.count; i++)
        draft->recipe[i] = (bl_row_recipe){parents[i], -1, 0, label, BL_ORIGIN_MADE};
    return parents != NULL;
}

static bl_need fitting(bl_options *options, bl_rows_spread table, double targeted_rows,
                       double added_rows)
{
    const double fits = fmax(table.classes - 1, 1);
    const bl_fit_size each = {bl_with_rows(table, targeted_rows / fits), 1, options};
    return bl_need_then(
        bl_need_beside(0, fits, bl_need_to_fit(&(bl_fit_cost)BL_ENERGY_COST, each)),
        bl_need_per_row(bl_with_rows(table, added_rows), 0, 170 + 2 * table.columns));
}

const bl_sampler bl_energy_sampler = {{"energy", BALLAST_OVER_SAMPLER,
                                       "draw from a density learned for each class",
                                       BL_FEATURES_AND_LABELS, BL_OPTIONS(BL_DENSITY_OPTIONS)},
                                      .each_class = sample,
                                      .makes_values = bl_always,
                                      .takes_bytes = true,
                                      .cost = {BL_TARGETED_ROWS, BL_SPARED_ROWS, 1},
                                      .fitting = fitting};
