#include "learn/regressor.h"

/* With few units, a learner that sets some aside to stop on gives the mean of several fits, which
 * between them have learned from all. */
enum { FOLDS = 4, FEWEST_UNITS = 40, MANY_UNITS = 2000 };

static int folds_for(const bl_learner *learner, double units)
{
    return learner->stops_early && units >= FEWEST_UNITS && units < MANY_UNITS ? FOLDS : 1;
}

bool bl_fit_regressor(bl_context *ctx, bl_pool *pool, const bl_learner *learner, uint64_t seed,
                      const bl_table *table, bl_model *model)
{
    BL_SCRATCH(scratch, ctx);
    const int folds = table->time ? 1 : folds_for(learner, (double)table->unit_count);
    bl_task task;
    if (!bl_label_task(ctx, scratch, &(bl_training){learner, folds, seed}, table, &task))
        return false;
    const double *scale =
        bl_copy(pool, (double[]){task.part->centre, task.part->spread}, 2, sizeof *scale);
    bl_fit fit = {bl_blank_model(learner, &task)};
    if (!scale || !learner->fit(ctx, pool, &task, &fit))
        return false;
    *model = fit.model;
    return BL_MODEL_ADD(pool, model, {"label_scale", BALLAST_FLOAT64, 2, 1, scale});
}

bl_need bl_need_to_fit_regressor(const bl_learner *learner, bl_rows_spread table)
{
    return bl_need_to_learn(learner, (bl_fit_size){table, folds_for(learner, table.rows)});
}

static double *in_label_units(double *values, int64_t rows, double centre, double spread)
{
    for (int64_t row = 0; values && row < rows; row++)
        values[row] = centre + spread * values[row];
    return values;
}

double *bl_predict_response(bl_context *ctx, bl_pool *pool, const bl_model *model,
                            const bl_table *table)
{
    const double *scale = bl_model_values(ctx, model, "label_scale", BALLAST_FLOAT64, 2, 1);
    return scale ? in_label_units(bl_predict(ctx, pool, model, table, NULL), table->rows.count,
                                  scale[0], scale[1])
                 : NULL;
}

bool bl_crossfit_response(bl_context *ctx, bl_pool *pool, const bl_training *training,
                          const bl_table tables[2], double *predicted[2])
{
    uint8_t *fold[2];
    bl_task task;
    bl_fit fit;
    if (!bl_label_task(ctx, pool, training, tables, &task) ||
        !bl_deal_folds(ctx, pool, tables, 2, training->seed, training->folds, fold))
        return false;
    task.part->fold = fold[0];
    if (!bl_fit_task(ctx, pool, training->learner, &task, &fit))
        return false;
    predicted[0] = fit.held_out[0];
    predicted[1] = bl_predict(ctx, pool, &fit.model, &tables[1], fold[1]);
    for (int t = 0; t < 2; t++)
        in_label_units(predicted[t], tables[t].rows.count, task.part->centre, task.part->spread);
    return predicted[1] != NULL;
}
