/* Training a model on a table. */
#ifndef BL_MODEL_TRAIN_H
#define BL_MODEL_TRAIN_H

#include "model/trained.h"

/* Exactly one of learner and scorer is set. */
typedef struct bl_recipe {
    const bl_learner *learner;
    const bl_ensemble *ensemble; /* may be NULL */
    int members;
    bool balanced;     /* weigh the classes to equal totals */
    const char *costs; /* "CLASS=COST,...", or NULL */

    const bl_scorer *scorer;
    bl_options *options;    /* where it reads its own */
    const char *only_class; /* NULL for all rows */

    uint64_t seed;
    bl_missing missing;
} bl_recipe;

/** Local. From the options of `train`, which it finishes and borrows. */
bool bl_read_recipe(bl_options *options, bl_recipe *recipe);

/** Local. counts, the rows of each class, may be NULL. */
bl_need bl_need_to_train(const bl_recipe *recipe, bl_rows_spread table, const int64_t *counts);

/** Collective. The model, in pool, or NULL; what the fit chose goes into the JSON object `fit`. */
ballast_model *bl_train_model(bl_context *ctx, bl_pool *pool, const bl_recipe *recipe,
                              const bl_table *table, json_t *fit);

#endif
