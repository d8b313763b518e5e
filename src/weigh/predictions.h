/* Where the label-shift estimators' predictions come from. Each function fills both sides, which
 * borrow the tables; scores are logits. Collective unless marked local; arrays in pool. */
#ifndef BL_WEIGH_PREDICTIONS_H
#define BL_WEIGH_PREDICTIONS_H

#include "learn/crossfit.h"
#include "weigh/confusion.h"
#include "weigh/refits.h"

typedef struct bl_prediction_pair {
    bl_predictions source, target;

    /* Of predictions that were learned. */
    bl_task task;
    bl_model model;
    const uint8_t *target_fold;
} bl_prediction_pair;

/** From a cross-fitted classifier. Each target row is scored by one fold's model, as source rows
 * are: an average of the models would be less noisy than the confusion matrix says. The tables
 * have passed bl_prepare_units together. */
bool bl_learn_predictions(bl_context *ctx, bl_pool *pool, const bl_training *training,
                          const bl_table *source, const bl_table *target, bl_prediction_pair *pair);

/** The same for a replica of those tables, with the classifier that refits fits again. */
bool bl_relearn_predictions(bl_pool *pool, bl_refits *refits, const bl_replica *replica,
                            const uint8_t *target_fold, bl_prediction_pair *pair);

/** From the tables' columns: a position in `declared`, a probability for each of those classes, or
 * the probability of the second of two. The source's own classes may be only some of them. */
bool bl_given_predictions(bl_context *ctx, bl_pool *pool, const bl_classes *declared,
                          const bl_table *source, const bl_table *target, bl_prediction_pair *pair);

/** Local. Replace scores by the likeliest class. */
bool bl_harden_predictions(bl_pool *pool, bl_prediction_pair *pair);

/** Local. Fail because this row of the "source" or "target" is predicted to be a class that the
 * source lacks. */
bool bl_fail_predicted_class(bl_pool *pool, const bl_table *table, const char *side, int64_t row,
                             const char *name);

#endif
