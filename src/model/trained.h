/* A model as users meet it: a fit, and what it takes to apply that fit to new files. */
#ifndef BL_MODEL_TRAINED_H
#define BL_MODEL_TRAINED_H

#include "ensemble/ensemble.h"
#include "learn/scorer.h"
#include "stats/missing.h"
#include "table/job.h"

typedef enum bl_model_kind {
    BL_MODEL_CLASSIFIER,
    BL_MODEL_SCORER,
    BL_MODEL_COVARIATE, /* a domain classifier, whose fit also has the array "ratio" */
    BL_MODEL_REGRESSOR
} bl_model_kind;

/* The same on every rank. It owns nothing: all lives in the pool that it was made in. */
struct ballast_model {
    bl_model_kind kind;
    bl_model fitted;
    const bl_ensemble *ensemble; /* NULL for a single fit */

    const bl_column *column; /* fitted.columns of them */
    const double *fill;      /* per column, for imputing */
    bl_missing missing;      /* as in training, and so the default afterwards */

    /* Of a classifier. Its probabilities hold where classes have trained_shares; the data had
     * original_shares before any class weights, balanced draws or resampling. */
    bl_classes classes;
    const double *trained_shares, *original_shares;
};

extern const ballast_method *const bl_scorers[];
extern const ballast_option bl_model_missing_option;

/** Collective. An empty model for the columns of table, which it does not borrow from; in pool,
 * and NULL on failure. */
ballast_model *bl_model_for(bl_context *ctx, bl_pool *pool, bl_model_kind kind,
                            const bl_table *table, bl_missing missing);

/** Collective. If a covariate job kept its fit, make result->model of it. */
bool bl_keep_covariate_model(bl_context *ctx, const bl_table *source, bl_options *options,
                             bl_result *result);

/** Local. The option "missing", by default as the model was trained. */
bl_missing bl_option_model_missing(bl_options *options, const ballast_model *model);

/** Local. A table of no rows with the model's columns and classes, for others to be matched to. */
static inline bl_table bl_model_columns(const ballast_model *model)
{
    return (bl_table){
        .columns = model->fitted.columns, .column = model->column, .classes = model->classes};
}

/** Local. What scoring each row takes, with so many bytes kept of it. */
bl_need bl_need_to_score(const bl_sizing *sizing, double row_bytes);

/** Collective. bl_handle_missing for rows that a model is to score: imputing uses the training
 * rows' values. Fails unless the table has the model's columns. */
bool bl_rows_for_model(bl_context *ctx, bl_pool *pool, const ballast_model *model,
                       const bl_table *table, bl_missing missing, bl_table *used);

#endif
