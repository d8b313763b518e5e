/* Boosted trees as the arrays of a model, besides those of the bins:
 *
 *   prior       members x outputs, the logits before the first tree
 *   tree_start  members + 1 offsets into root; a member's trees take its outputs in turn
 *   root        per tree, its first node
 *   column, child, value, right    per node, as in bl_tree_node */
#ifndef BL_LEARN_BOOST_MODEL_H
#define BL_LEARN_BOOST_MODEL_H

#include "learn/tree.h"

/** Local. The forests, one for each member, are copied to pool; prior is borrowed. */
bool bl_boost_store(bl_pool *pool, const bl_forest *forests, const float *prior, bl_model *model);

/* The learner's rescale and predict. */
void bl_boost_rescale(bl_model *model, double slope, const double *bias);
bool bl_boost_predict(bl_context *ctx, const bl_model *model, const bl_table *table,
                      const uint8_t *member, double *logits);

#endif
