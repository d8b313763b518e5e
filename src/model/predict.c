#include "model/predict.h"

#include <string.h>

#include "learn/single_fit.h"
#include "table/classes.h"
#include "weigh/groups.h"

static double *read_shares(bl_pool *pool, const ballast_model *model, const char *list)
{
    const bl_classes *classes = &model->classes;
    const char **texts = bl_class_assignments(pool->ctx, pool, classes, "class-shares", list);
    bl_groups groups = {.noun = "class",
                        .used.classes = *classes,
                        .count = classes->count,
                        .total = model->original_shares,
                        .factor = BL_NEW(pool, double, classes->count)};
    if (!texts || !groups.factor ||
        !bl_groups_give_shares(pool->ctx, &groups, "class-shares", texts))
        return NULL;
    double *shares = groups.factor;
    for (int j = 0; j < classes->count; j++)
        shares[j] *= groups.total[j];
    if (shares[bl_likeliest(shares, classes->count)] == 0)
        bl_record_failure(pool->ctx, BALLAST_ERR_INPUT,
                          "{class-shares} gives every class 0; give one a positive share");
    return shares;
}

const ballast_option bl_class_shares_option =
    BL_TEXT_OPTION("class-shares", NULL, BALLAST_LIST, "CLASS=SHARE,...|original",
                   "move the probabilities to these class shares, or to those that the training "
                   "data had before resampling and class weights");
const ballast_option bl_decision_cost_option =
    BL_TEXT_OPTION("cost", NULL, BALLAST_LIST, "CLASS=COST,...",
                   "what missing a row of each class costs, 1 if not listed; decide for the least");

bool bl_read_decision_rule(bl_pool *pool, bl_options *options, const ballast_model *model,
                           bl_decision_rule *rule)
{
    bl_context *ctx = pool->ctx;
    *rule = (bl_decision_rule){0};
    if (model->kind != BL_MODEL_CLASSIFIER)
        return true;
    const char *shares = bl_option_text(options, &bl_class_shares_option);
    const char *costs = bl_option_text(options, &bl_decision_cost_option);
    if (shares)
        rule->shares = strcmp(shares, "original") == 0 ? model->original_shares
                                                       : read_shares(pool, model, shares);
    if (costs)
        rule->cost = bl_class_costs(ctx, pool, &model->classes, costs);
    if ((shares || costs) && model->ensemble && !model->ensemble->calibrated)
        bl_warn(ctx,
                "the probabilities of a %s ensemble are not calibrated, so {class-shares} and "
                "{cost} move them only roughly",
                model->ensemble->about.name);
    return bl_ok(ctx);
}

static void move_to_shares(const ballast_model *model, const double *shares, double *probability)
{
    int classes = model->classes.count;
    double sum = 0.0;
    for (int j = 0; j < classes; j++) {
        probability[j] *= model->trained_shares[j] > 0 ? shares[j] / model->trained_shares[j] : 0;
        sum += probability[j];
    }
    /* The model was sure of a class that is now ruled out, and says nothing about the others. */
    if (sum == 0)
        memcpy(probability, shares, (size_t)classes * sizeof *shares);
    bl_scale_to_sum_one(probability, classes);
}

bool bl_classify(bl_context *ctx, bl_pool *pool, const ballast_model *model, const bl_table *table,
                 bl_decision_rule rule, bl_decisions *decisions)
{
    BL_SCRATCH(scratch, ctx);
    int classes = model->classes.count;
    double *probability = model->ensemble ? bl_ensemble_probabilities(ctx, pool, model->ensemble,
                                                                      &model->fitted, table)
                                          : bl_fit_probabilities(ctx, pool, &model->fitted, table);
    int32_t *predicted = BL_NEW(pool, int32_t, table->rows.count);
    double *saved = BL_NEW(scratch, double, classes);
    if (!probability || !predicted || !saved)
        return false;
    for (int64_t row = 0; row < table->rows.count; row++) {
        double *own = probability + row * classes;
        if (rule.shares)
            move_to_shares(model, rule.shares, own);
        for (int j = 0; rule.cost && j < classes; j++)
            saved[j] = rule.cost[j] * own[j];
        predicted[row] = bl_likeliest(rule.cost ? saved : own, classes);
    }
    *decisions = (bl_decisions){predicted, probability, .probabilities = true};
    return true;
}

double *bl_score_rows(bl_context *ctx, bl_pool *pool, const ballast_model *model,
                      const bl_table *table)
{
    double *scores = BL_NEW(pool, double, table->rows.count);
    const bl_scorer *scorer = bl_method_named(bl_scorers, model->fitted.learner);
    return scores && scorer->score(ctx, &model->fitted, table, scores) ? scores : NULL;
}
