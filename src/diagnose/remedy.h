/* Remedies for rare classes: naming them, and trying one on a split of the rows. */
#ifndef BL_DIAGNOSE_REMEDY_H
#define BL_DIAGNOSE_REMEDY_H

#include "base/texts.h"
#include "diagnose/compare_metric.h"
#include "model/train.h"
#include "resample/chain.h"

/* From the simplest to use to the most involved. */
typedef enum bl_remedy_kind {
    BL_REMEDY_NONE,
    BL_REMEDY_THRESHOLD,
    BL_REMEDY_CLASS_WEIGHT,
    BL_REMEDY_SAMPLER,
    BL_REMEDY_ENSEMBLE,
    BL_REMEDY_OUTLIERS
} bl_remedy_kind;

typedef struct bl_remedy {
    const char *name; /* as it was typed */
    bl_remedy_kind kind;
    const char *methods; /* a sampler's chain as `resample` takes it, else NULL */
    bl_chain chain;
    bl_texts train; /* the options of `train` that make the recipe */
    bl_recipe recipe;
    double power; /* of the ratios to a target, which then multiply the weights; else 0 */
} bl_remedy;

/** Such remedies have the same model, which a trial fits once. */
static inline bool bl_fits_plainly(const bl_remedy *remedy)
{
    return remedy->kind <= BL_REMEDY_THRESHOLD && remedy->power == 0;
}

/** Local. A list such as "none,smote:k=3+tomek,easy:members=20", in pool; NULL on failure. */
bl_remedy *bl_parse_remedies(bl_pool *pool, const char *list, const bl_learner *learner,
                             bool standardize, bl_goal *goal, int *count);

/** Local. What bl_threshold_costs takes. */
bl_need bl_need_of_threshold(const bl_learner *learner, bl_rows_spread table);

/** Local. For one split. */
bl_need bl_need_of_remedy(const bl_sizing *sizing, const bl_remedy *remedy);

/* Both tables have rows of two classes or more. */
typedef struct bl_trial {
    bl_table train, test;
    const double *ratio; /* per training row, to a target if there is one */
    const bl_objective *objective;
    int commonest; /* the class that outlier models learn */
    uint64_t seed;

    /* The learner's fit to the rows as they are, once a remedy has needed it; in pool. */
    bl_pool *pool;
    const ballast_model *plain_model;
} bl_trial;

/** Collective. Fails, saying why, if the remedy cannot be judged on any part of this table. */
bool bl_remedy_applies(bl_context *ctx, const bl_remedy *remedy, const bl_table *table,
                       const bl_objective *objective);

/** Collective. Fits the remedy on the training rows alone, and adds the metrics of the test rows
 * to the JSON object figures. */
bool bl_try_remedy(bl_context *ctx, const bl_remedy *remedy, bl_trial *trial, json_t *figures);

/** Collective. The costs, one per class, that move the learner's threshold to where the objective
 * is best on rows like the table's; in pool, NULL on failure. */
double *bl_threshold_costs(bl_context *ctx, bl_pool *pool, const bl_learner *learner,
                           const bl_table *table, const bl_objective *objective, uint64_t seed);

#endif
