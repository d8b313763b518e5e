/* The rows of one member of boosting: their scores, and the gradients that its trees are fitted to.
 * Among many rows, a tree's splits are found on a sample, and its leaves on all rows. */
#ifndef BL_LEARN_GRADIENTS_H
#define BL_LEARN_GRADIENTS_H

#include "learn/tree.h"

typedef struct bl_gradients {
    const bl_task *task;
    const bl_tree_rows *rows;
    const bl_holdout *holdout;
    int member, outputs;
    /* A row is drawn with the chance |gradient| / threshold. If that is 0, all rows are taken. */
    float threshold;

    double scale; /* from weights to fixed point */
    struct {
        int32_t first, count;
    } run[2];                    /* of rows, before and after the member's own fold */
    float *scores, *probability; /* rows x outputs */
    float usual_error; /* of a regression so far, and at most 1; it scales the threshold */

    /* Only for drawing rows: */
    uint32_t *luck;
    float *weight; /* 0 outside the rows to train on */
    int16_t *label;
    uint16_t *leaf; /* trees x rows */
    uint8_t
        *drawn; /* trees x rows x columns: the samples' bins, side by side; NULL if rows stream */
} bl_gradients;

/** Local. Completes, in pool, gradients whose fields up to the threshold are
 * set, for so many trees at once. The scores start at the prior. */
bool bl_gradients_start(bl_pool *pool, bl_gradients *gradients, int trees);

/** Local. Names the scores as part of a saved state. Overwrites the probabilities. */
void bl_describe_scores(bl_state *state, const bl_gradients *gradients);

/** Collective. Brings the gradients up to date with the scores, and gives the watched rows' loss;
 * 0 if none are watched. */
double bl_update_gradients(bl_context *ctx, bl_gradients *gradients);

/** Collective. Adds a tree for each of some outputs to the forest, and its values to the scores. */
bool bl_boost_outputs(bl_context *ctx, const bl_gradients *gradients, bl_grower *grower, int round,
                      int first_output, int trees, bl_forest *forest);

#endif
