/* What learners and calibration read from a task, and samples of one. */
#ifndef BL_LEARN_TASK_H
#define BL_LEARN_TASK_H

#include "base/random.h"
#include "kernel/linear.h"
#include "learn/learner.h"

/** Local. The parts' tables, with the labels that the task gives them row by row, if it does. */
void bl_task_tables(const bl_task *task, bl_table tables[BL_MAX_PARTS]);

/** Collective. Gives each part its folds, in pool. */
bool bl_deal_task(bl_context *ctx, bl_pool *pool, bl_task *task);

/** Collective. Set the part's weight factor so that its weights add up to `weight`. */
bool bl_scale_part(bl_context *ctx, double weight, bl_part *part);

/** Local. The labels, weights and folds of the block that starts at `row`; returns its size. */
int bl_block_targets(const bl_part *part, int64_t row, bl_tile_targets *targets);

/** Local. The loss of such a block without the rows of fold `skip`, which may be -1. Each of the
 * transposed logits is replaced by the loss's derivative. */
double bl_block_loss(const bl_context *ctx, const bl_task *task, float *logits,
                     const bl_tile_targets *targets, int skip);

/** Local. A regression's mean loss in nats, as if its errors were normal. Gains in that compare
 * with those of a log loss, however well the label can be predicted. With negative weights the loss
 * may pass 0 by chance, so it stays as it is. */
double bl_normal_nats(double loss, bool negative_weights);

/* How a task's absolute weight is divided among its outputs. */
typedef struct bl_class_balance {
    double magnitude; /* the sum of the absolute weights */
    double *logit;    /* per output: the best constant prediction */
    double *step;     /* per output: the change in that logit over which the mean loss bends by 1 */
} bl_class_balance;

/** Collective. The arrays are in pool. */
bool bl_class_balance_of(bl_context *ctx, bl_pool *pool, const bl_task *task,
                         bl_class_balance *balance);

/** Collective. Per class, its rows with the copies of each taken as one, over all its rows or over
 * its real ones; in pool, and NULL on failure. */
double *bl_distinct_shares(bl_context *ctx, bl_pool *pool, const bl_task *task, bool of_real);

/** Collective, in place, for a task with labels whose held-out logits are to be judged. Synthetic
 * rows lose their weight, since a model can learn what gives them away, and the classes get the
 * totals given, or else keep theirs. A task with a class that has no real rows stays as it is, and
 * *done says so. The weights are in pool. */
bool bl_judge_on_real_rows(bl_context *ctx, bl_pool *pool, const double *totals, bl_task *task,
                           bool *done);

/** Local. From the classes' weights in a whole task and in the rows that a member saw: what moves
 * that member's logits to the task's class shares. */
void bl_share_correction(const double *whole, const double *seen, int classes, float *correction);

/** Collective. That correction for members that saw all their training folds: folds x outputs, in
 * pool. NULL on failure. */
float *bl_member_corrections(bl_context *ctx, bl_pool *pool, const bl_task *task);

/** Collective. The same task on about `rows` seeded rows of each part, which keep their folds,
 * while the parts keep their shares of the weight. It lives in pool, and may borrow from task. */
bool bl_sample_task(bl_context *ctx, bl_pool *pool, const bl_task *task, int64_t rows,
                    bl_task *sample);

#endif
