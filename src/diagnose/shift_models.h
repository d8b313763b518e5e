/* What the tests of shift know about each sampled row, from models that never saw it. */
#ifndef BL_DIAGNOSE_SHIFT_MODELS_H
#define BL_DIAGNOSE_SHIFT_MODELS_H

#include "diagnose/sides.h"

typedef struct bl_shift_models {
    bl_domain domain;
    double *ratio[BL_SIDES]; /* p(x) / q(x) */
    /* [the side that the model learned from][the side of the rows]: rows x classes, never 0. NULL
     * for a side without labels. */
    double *probability[BL_SIDES][BL_SIDES];
    double *predicted[BL_SIDES][BL_SIDES]; /* the same for a continuous label: one per row */
    /* Per class: counted if the target has labels, else estimated from the source model's output.
     * NULL if neither is possible. */
    const bl_figure *target_shares;
    double *class_weight; /* what gives the source's sample those shares */
} bl_shift_models;

/** Collective. Everything is in pool or borrowed from sides. */
bool bl_fit_shift_models(bl_context *ctx, bl_pool *pool, const bl_training *training,
                         const bl_shift_sides *sides, bl_shift_models *models);

/** Local. What that takes, on so many rows of the source and the target. */
bl_need bl_need_of_shift_models(const bl_training *training, bl_rows_spread source,
                                double target_rows, int labelled_sides);

#endif
