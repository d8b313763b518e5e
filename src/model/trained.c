#include "model/trained.h"

#include <math.h>

#include "table/classes.h"

#define SCORERS(X) X(bl_isolation_scorer) X(bl_one_class_scorer) X(bl_energy_scorer)

BL_METHOD_LIST(bl_scorers, bl_scorer, SCORERS);

const ballast_option bl_model_missing_option = BL_CHOICE_OPTION(
    "missing", NULL, "refuse|drop|impute|keep",
    "what to do about NaN and infinity; default as in training, whose values impute puts in");

ballast_model *bl_model_for(bl_context *ctx, bl_pool *pool, bl_model_kind kind,
                            const bl_table *table, bl_missing missing)
{
    ballast_model *model = BL_NEW(pool, ballast_model, 1);
    const bl_column *column = bl_copy_columns(pool, table);
    if (!model || !column)
        return NULL;
    *model = (ballast_model){.kind = kind,
                             .column = column,
                             .missing = missing,
                             .fill = bl_imputed_values(ctx, pool, table)};
    return bl_ok(ctx) ? model : NULL;
}

bool bl_keep_covariate_model(bl_context *ctx, const bl_table *source, bl_options *options,
                             bl_result *result)
{
    if (!result->fitted)
        return true;
    ballast_model *model = bl_model_for(ctx, &result->pool, BL_MODEL_COVARIATE, source,
                                        bl_option_missing(options, true));
    if (model)
        model->fitted = *result->fitted;
    result->model = model;
    return model != NULL;
}

bl_missing bl_option_model_missing(bl_options *options, const ballast_model *model)
{
    if (bl_option_given(options, &bl_model_missing_option))
        return bl_option_missing(options, model->kind != BL_MODEL_SCORER);
    /* Trees always have a way for a missing value to go. */
    const bool trees = bl_method_named(bl_learners, model->fitted.learner) == &bl_boost_learner;
    return trees && model->missing == BL_MISSING_REFUSE ? BL_MISSING_KEEP : model->missing;
}

bool bl_rows_for_model(bl_context *ctx, bl_pool *pool, const ballast_model *model,
                       const bl_table *table, bl_missing missing, bl_table *used)
{
    if (!bl_model_takes(ctx, &model->fitted, table->columns))
        return false;
    if (missing == BL_MISSING_IMPUTE)
        return bl_fill_missing(pool, table, model->fill, used);
    return bl_handle_missing(ctx, pool, table, missing, used);
}

/* A row meets a model's parameters once each, or a few of them in each tree. */
bl_need bl_need_to_score(const bl_sizing *sizing, double row_bytes)
{
    const bl_model *fitted = &sizing->load->model->fitted;
    double bytes = 0;
    for (int64_t i = 0; i < fitted->array_count; i++) {
        const bl_model_array *array = &fitted->arrays[i];
        bytes += (double)(array->rows * array->columns) * (double)bl_type_size(array->type);
    }
    const double microseconds = 0.02 + 0.002 * fitted->columns + 0.005 * sqrt(bytes);
    return bl_need_beside(2 * bytes, 1, bl_need_per_row(sizing->source, row_bytes, microseconds));
}
