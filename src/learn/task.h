/* What learners and calibration read from a task, and samples of one. */
#ifndef BL_LEARN_TASK_H
#define BL_LEARN_TASK_H

#include "core/random.h"
#include "kernel/linear.h"
#include "learn/learner.h"

/** Collective. Set the part's weight factor so that its weights add up to `weight`. */
bool bl_scale_part(bl_context *ctx, double weight, bl_part *part);

/** Local. The labels, weights and folds of the block that starts at `row`; returns its size. */
int bl_block_targets(const bl_part *part, int64_t row, bl_tile_targets *targets);

/* How a task's absolute weight is divided among its outputs. */
typedef struct bl_class_balance {
    double magnitude; /* the sum of the absolute weights */
    double *logit;    /* per output: the best constant prediction */
    double *step;     /* per output: the change in that logit over which the mean loss bends by 1 */
} bl_class_balance;

/** Collective. The arrays are in pool. */
bool bl_class_balance_of(bl_context *ctx, bl_pool *pool, const bl_task *task,
                         bl_class_balance *balance);

/** Local. The ids at the places `sample` of a seeded shuffle of `total` rows, in pool; NULL on
 * failure. A sample of all rows keeps their order. */
int64_t *bl_sample_ids(bl_pool *pool, bl_stream stream, bl_layout sample, int64_t total);

/** Collective. The same task on at most `rows` seeded rows of each part, which keep their folds,
 * while the parts keep their shares of the weight. It lives in pool, and may borrow from task. */
bool bl_sample_task(bl_context *ctx, bl_pool *pool, const bl_task *task, int64_t rows,
                    bl_task *sample);

#endif
