#include "diagnose/shift_models.h"

#include <math.h>

#include "comm/collective.h"
#include "learn/regressor.h"
#include "weigh/covariate.h"
#include "weigh/label_shift.h"
#include "weigh/predictions.h"
#include "weigh/ratios.h"
#include "weigh/weights.h"

/* Models of the classes only supply scores, which gain little from more. */
enum { MOST_CLASS_FOLDS = 3 };

static const double LEAST_PROBABILITY = 1e-9;

static bool fit_quickly(bl_context *ctx, bl_pool *pool, const bl_task *task, bl_fit *fit)
{
    bl_task quick = *task;
    quick.quick = true;
    return ((const bl_learner *)bl_method_named(bl_learners, fit->model.learner))
        ->fit(ctx, pool, &quick, fit);
}

static double *probabilities_of(bl_pool *pool, const bl_predictions *side, int classes)
{
    const int64_t rows = side->table->rows.count;
    double *probability = bl_new_probabilities(pool, side->scores, rows, classes);
    for (int64_t i = 0; probability && i < rows * classes; i++)
        probability[i] = BL_MAX(probability[i], LEAST_PROBABILITY);
    return probability;
}

/* Predictions that cannot tell the classes apart are no failure here: the shares stay unknown. */
static bool estimate_shares(bl_context *ctx, bl_pool *pool, const bl_prediction_pair *pair,
                            bl_shift_models *models)
{
    const size_t warnings = json_array_size(ctx->warnings);
    bl_label_shift shift;
    const bool known = bl_estimate_label_shift(ctx, pool, bl_method_named(bl_label_methods, "bbse"),
                                               pair->source, pair->target, &shift);
    if (!bl_agree(ctx) && ctx->status != BALLAST_ERR_UNCORRECTABLE)
        return false;
    bl_recover(ctx);
    /* Its warnings take label shift for granted, which is what is to be judged. */
    while (json_array_size(ctx->warnings) > warnings)
        json_array_remove(ctx->warnings, warnings);
    if (!known)
        return true;
    bl_figure *shares = BL_NEW(pool, bl_figure, shift.confusion.classes);
    const bl_weight_sums sums = bl_weight_sums_of(ctx, pair->target.table, NULL);
    if (!bl_ok(ctx))
        return false;
    for (int k = 0; k < shift.confusion.classes; k++)
        shares[k] = (bl_figure){shift.target_prior[k], shift.error[k], bl_effective_size(sums)};
    models->target_shares = shares;
    models->class_weight = shift.class_weight;
    return true;
}

static bool count_shares(bl_context *ctx, bl_pool *pool, const bl_shift_sides *sides,
                         bl_shift_models *models)
{
    const bl_table *source = &sides->labelled[BL_SOURCE];
    const bl_figure *sampled = bl_class_shares(ctx, pool, source);
    models->target_shares = sides->shares[BL_TARGET];
    models->class_weight = sampled ? BL_NEW(pool, double, source->classes.count) : NULL;
    for (int k = 0; models->class_weight && k < source->classes.count; k++)
        if (sampled[k].value > 0)
            models->class_weight[k] = fmax(models->target_shares[k].value, 0) / sampled[k].value;
    return models->class_weight != NULL;
}

static bool learn_classes(bl_context *ctx, bl_pool *pool, const bl_training *training,
                          const bl_shift_sides *sides, int side, bl_shift_models *models)
{
    const bl_table *own = &sides->labelled[side], *other = &sides->labelled[!side];
    bl_prediction_pair pair;
    if (!own->label)
        return true;
    bl_phase(ctx, side == BL_SOURCE ? "classify source" : "classify target");
    if (!bl_learn_predictions(ctx, pool, training, own, other, &pair))
        return false;
    models->probability[side][side] = probabilities_of(pool, &pair.source, own->classes.count);
    models->probability[side][!side] = probabilities_of(pool, &pair.target, own->classes.count);
    if (!bl_ok(ctx))
        return false;
    if (side == BL_TARGET)
        return count_shares(ctx, pool, sides, models);
    return other->label || estimate_shares(ctx, pool, &pair, models);
}

/* The two sides' models serve only to be compared. */
static bool learn_response(bl_context *ctx, bl_pool *pool, const bl_training *training,
                           const bl_shift_sides *sides, int side, bl_shift_models *models)
{
    const bl_table tables[] = {sides->labelled[side], sides->labelled[!side]};
    double *predicted[BL_SIDES];
    if (!sides->labelled[BL_TARGET].response)
        return true;
    bl_phase(ctx, side == BL_SOURCE ? "regress source" : "regress target");
    if (!bl_crossfit_response(ctx, pool, training, tables, predicted))
        return false;
    models->predicted[side][side] = predicted[0];
    models->predicted[side][!side] = predicted[1];
    return true;
}

bool bl_fit_shift_models(bl_context *ctx, bl_pool *pool, const bl_training *training,
                         const bl_shift_sides *sides, bl_shift_models *models)
{
    bl_learner learner = *training->learner;
    bl_training quick = *training;
    learner.fit = fit_quickly;
    quick.learner = &learner;
    *models = (bl_shift_models){0};
    bl_phase(ctx, "compare features");
    if (!bl_fit_domain(ctx, pool, &quick, sides->sample, &models->domain))
        return false;
    quick.folds = BL_MIN(quick.folds, MOST_CLASS_FOLDS);
    for (int side = 0; side < BL_SIDES; side++) {
        models->ratio[side] = bl_ratios_of_logs(ctx, pool, models->domain.log_ratio[side],
                                                sides->sample[side].rows.count);
        if (!models->ratio[side] || !learn_classes(ctx, pool, &quick, sides, side, models) ||
            !learn_response(ctx, pool, &quick, sides, side, models))
            return false;
    }
    return true;
}

bl_need bl_need_of_shift_models(const bl_training *training, bl_rows_spread source,
                                double target_rows, int labelled_sides)
{
    bl_fit_size sides = bl_size_of_sides(source, target_rows, training->folds);
    sides.quick = true;
    bl_need all = bl_need_to_learn(training->learner, sides);
    for (int side = 0; side < labelled_sides; side++) {
        const bl_fit_size classes = {bl_with_rows(source, side ? target_rows : source.rows),
                                     BL_MIN(training->folds, MOST_CLASS_FOLDS), .quick = true};
        all = bl_need_then(all, bl_need_to_learn(training->learner, classes));
    }
    return bl_need_of_ratios(sides.table, all);
}
