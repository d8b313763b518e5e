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
    const void *scorer_settings;
    const char *only_class; /* NULL for all rows */

    uint64_t seed;
    bl_missing missing;
} bl_recipe;

/** Local. From the options of `train`, which it finishes; settings in pool. */
bool bl_read_recipe(bl_pool *pool, bl_options *options, bl_recipe *recipe);

/** Collective. The model, in pool, or NULL; what the fit chose goes into the JSON object `fit`. */
ballast_model *bl_train_model(bl_context *ctx, bl_pool *pool, const bl_recipe *recipe,
                              const bl_table *table, json_t *fit);

#endif
