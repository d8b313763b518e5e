/* Cross-fitting: folds, the tasks made of tables, and scores from models that never saw the row. */
#ifndef BL_LEARN_CROSSFIT_H
#define BL_LEARN_CROSSFIT_H

#include "base/options.h"
#include "learn/learner.h"
#include "stats/figure.h"

typedef struct bl_training {
    const bl_learner *learner;
    int folds;
    uint64_t seed;
} bl_training;

extern const ballast_option bl_folds_option;

/* A job's option "learner". */
#define BL_LEARNER_OPTION(fallback, help)                                                          \
    BL_METHOD_OPTION("learner", fallback, BL_AMONG(bl_learners), help)

/** Local. That option, with the learner's own, and "folds" and "seed". */
bl_training bl_option_training(bl_options *options, const ballast_option *learner);

/** Local. Whether a continuous label with this mean has any spread but that of rounding. */
bool bl_label_varies(const bl_mean *label);

/** Collective. The task of predicting a table's labels, of either kind. It borrows the table and
 * lives in pool. */
bool bl_label_task(bl_context *ctx, bl_pool *pool, const bl_training *training,
                   const bl_table *table, bl_task *task);

/** Collective. The task of telling target from source, with each side's weights scaled to the same
 * total, so that the best logit is log(p/q). It borrows the tables and lives in pool. */
bool bl_domain_task(bl_context *ctx, bl_pool *pool, const bl_training *training,
                    const bl_table *source, const bl_table *target, bl_task *task);

/** Collective. Cross-fit the labels of table, with its weights. All in pool. */
bool bl_crossfit(bl_context *ctx, bl_pool *pool, const bl_training *training, const bl_table *table,
                 bl_fit *fit);

/** Local. rows x classes probabilities from rows x bl_outputs(classes) logits. With more than two
 * classes, probability may be logits itself. */
void bl_probabilities(const bl_context *ctx, const double *logits, int64_t rows, int classes,
                      double *probability);

/** Local. The same in pool. NULL on failure, which logits may signal by being NULL. */
double *bl_new_probabilities(bl_pool *pool, const double *logits, int64_t rows, int classes);

#endif
