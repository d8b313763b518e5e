/* What a classifier says about rows. All local. */
#ifndef BL_MODEL_PREDICT_H
#define BL_MODEL_PREDICT_H

#include "learn/metrics.h"
#include "model/trained.h"

/* One entry per class; either may be NULL. */
typedef struct bl_decision_rule {
    const double *shares; /* move the probabilities to where the classes have these shares */
    const double *cost;   /* of missing a row of the class; decide for the least expected cost */
} bl_decision_rule;

extern const ballast_option bl_class_shares_option, bl_decision_cost_option;

/** From those options, in pool. Reads neither unless model classifies. */
bool bl_read_decision_rule(bl_pool *pool, bl_options *options, const ballast_model *model,
                           bl_decision_rule *rule);

/** Probabilities and decisions for this rank's rows, in pool. */
bool bl_classify(bl_context *ctx, bl_pool *pool, const ballast_model *model, const bl_table *table,
                 bl_decision_rule rule, bl_decisions *decisions);

/** A scorer's number for each of this rank's rows, in pool; NULL on failure. */
double *bl_score_rows(bl_context *ctx, bl_pool *pool, const ballast_model *model,
                      const bl_table *table);

#endif
