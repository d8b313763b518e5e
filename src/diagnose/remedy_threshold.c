/* Where to move the threshold. Missing a row of a class costs (largest class / its own)^power:
 * power 0 leaves the decisions alone, and power 1 has the least expected balanced error. */
#include <math.h>

#include "base/elementary.h"
#include "diagnose/remedy.h"
#include "learn/metrics.h"
#include "learn/single_fit.h"
#include "stats/frequency.h"

enum { INNER_FOLDS = 3, POWER_STEPS = 20, POWERS_TRIED = 26 };

static void set_costs(const double *totals, int classes, double power, double *cost)
{
    const double largest = totals[bl_likeliest(totals, classes)];
    for (int c = 0; c < classes; c++)
        cost[c] = totals[c] > 0 ? bl_pow(largest / totals[c], power) : 1;
}

static double *held_out_probabilities(bl_context *ctx, bl_pool *pool, const bl_learner *learner,
                                      const bl_table *table, uint64_t seed)
{
    BL_SCRATCH(scratch, ctx);
    bl_fit fit;
    if (!bl_crossfit(ctx, scratch, &(bl_training){learner, INNER_FOLDS, seed}, table, &fit))
        return NULL;
    return bl_new_probabilities(pool, fit.held_out[0], table->rows.count, table->classes.count);
}

static bool score_costs(bl_context *ctx, const bl_table *table, const double *probability,
                        const double *cost, const bl_objective *objective, double *score)
{
    BL_SCRATCH(scratch, ctx);
    const int classes = table->classes.count;
    int32_t *predicted = BL_NEW(scratch, int32_t, table->rows.count);
    double *saved = BL_NEW(scratch, double, classes);
    if (!predicted || !saved)
        return false;
    for (int64_t row = 0; row < table->rows.count; row++) {
        for (int c = 0; c < classes; c++)
            saved[c] = cost[c] * probability[row * classes + c];
        predicted[row] = bl_likeliest(saved, classes);
    }
    json_auto_t *figures = json_object();
    if (!bl_measure_predictions(ctx, table, &(bl_decisions){predicted}, figures))
        return false;
    *score = json_number_value(json_object_get(figures, objective->name));
    return true;
}

double *bl_threshold_costs(bl_context *ctx, bl_pool *pool, const bl_learner *learner,
                           const bl_table *table, const bl_objective *objective, uint64_t seed)
{
    BL_SCRATCH(scratch, ctx);
    const int classes = table->classes.count;
    const double *totals = bl_class_weights(ctx, scratch, table);
    double *cost = BL_NEW(pool, double, classes);
    if (!totals || !cost)
        return NULL;
    double best_power = 1, best = -INFINITY;
    if (objective->tunes_threshold) {
        const double *probability = held_out_probabilities(ctx, scratch, learner, table, seed);
        for (int step = 0; step < POWERS_TRIED; step++) {
            double power = (double)step / POWER_STEPS, score = 0;
            set_costs(totals, classes, power, cost);
            if (!probability || !score_costs(ctx, table, probability, cost, objective, &score))
                return NULL;
            best_power = score > best ? power : best_power;
            best = BL_MAX(best, score);
        }
    }
    set_costs(totals, classes, best_power, cost);
    return cost;
}

bl_need bl_need_of_threshold(const bl_learner *learner, bl_rows_spread table)
{
    return bl_need_then(bl_need_to_learn(learner, (bl_fit_size){table, INNER_FOLDS}),
                        bl_need_per_row(table, 0, 0.01 * POWERS_TRIED * table.classes));
}
