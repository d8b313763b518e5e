/* Learners behind one interface. A learner minimises the weighted log loss of a task, for all
 * folds in one call, and returns a model that can score any table with the same columns. NaN and
 * infinity are a value of their own. Each member's logits are for the class shares of the whole
 * task, whatever the shares of the rows that it saw. For a continuous label it minimises half the
 * squared error instead, in units of the label's spread. */
#ifndef BL_LEARN_LEARNER_H
#define BL_LEARN_LEARNER_H

#include "learn/model.h"
#include "stats/folds.h"
#include "stats/missing.h"
#include "table/cost.h"
#include "table/table.h"

enum { BL_MAX_PARTS = BL_MAX_TABLES, BL_MAX_LEARNED_CLASSES = 1000 };

/* The rows of one table in a task. */
typedef struct bl_part {
    const bl_table *table;
    const int32_t *label; /* per row; NULL if every row has common_label */
    int32_t common_label;
    double weight_factor;  /* multiplies the table's weights, which may be negative */
    const uint8_t *fold;   /* per row, below the task's folds; all 0 when there is one */
    double centre, spread; /* of the table's continuous label, in a regression */
} bl_part;

/* One labelled table, or a source (class 0) and a target (class 1) with the same columns, whose
 * types may differ. Weights average 1 over all rows. A class or a fold may have no rows. */
typedef struct bl_task {
    bl_part part[BL_MAX_PARTS];
    int parts;
    int classes;
    int folds; /* member k is fitted on the rows of the other folds; 1 means one fit on all rows */
    uint64_t seed;
    bool quick;         /* for a diagnostic: give up a little accuracy to save most of the time */
    bool bold;          /* only its score is kept: it may take larger steps, and so fewer */
    bool averaged;      /* one of many independent fits, whose noise the mean will cancel */
    bl_options *tuning; /* where the learner reads its own options; NULL for their defaults */
} bl_task;

static inline bool bl_regresses(const bl_task *task)
{
    return task->part->spread > 0;
}

/** The standardised label. Only a row of next to no weight can reach the limit. */
static inline float bl_part_response(const bl_part *part, int64_t row)
{
    const double value = (part->table->response[row] - part->centre) / part->spread;
    return (float)BL_MIN(BL_MAX(value, -1e6), 1e6);
}

static inline int32_t bl_part_label(const bl_part *part, int64_t row)
{
    return part->label ? part->label[row] : part->common_label;
}

static inline double bl_part_weight(const bl_part *part, int64_t row)
{
    return part->weight_factor * bl_row_weight(part->table, row);
}

/** Rows of all parts on all ranks. */
static inline int64_t bl_task_rows(const bl_task *task)
{
    int64_t rows = 0;
    for (int p = 0; p < task->parts; p++)
        rows += task->part[p].table->rows.total;
    return rows;
}

typedef struct bl_fit {
    bl_model model;
    /* Per row of each part, bl_outputs logits from the member of the row's own fold. */
    double *held_out[BL_MAX_PARTS];
} bl_fit;

struct bl_members;

typedef struct bl_learner {
    ballast_method about;
    bl_fit_cost cost;
    bool stops_early; /* on rows that it sets aside, so one fit may differ much from the next */
    /** Collective. Adds arrays, in pool, to fit->model, whose other members are set. It may fill
     * held_out, in pool, if it has those logits at hand; they must equal predict's to the bit. */
    bool (*fit)(bl_context *ctx, bl_pool *pool, const bl_task *task, bl_fit *fit);
    /** Collective; may be NULL. Begins the same fit, for bl_fit_members to complete beside others.
     * The model's arrays will be in pool, and scratch must last until then. */
    bool (*begin)(bl_pool *pool, bl_pool *scratch, const bl_task *task, struct bl_members *members);
    /** Local. Writes bl_outputs logits for each of this rank's rows: those of member[row], or the
     * mean over the members if member is NULL. The model may come from a damaged file. */
    bool (*predict)(bl_context *ctx, const bl_model *model, const bl_table *table,
                    const uint8_t *member, double *logits);
    /** Local. Changes a model that fit has just made, so that each logit becomes slope times what
     * it was, plus its bias. */
    void (*rescale)(bl_model *model, double slope, const double *bias);
    /** Local; may be NULL. Adds what the fit chose to a JSON object. */
    bool (*describe)(bl_context *ctx, const bl_model *model, json_t *object);
    bl_options *tuning; /* NULL but in a copy from bl_tuned_learner */
    bool bold;          /* set in a copy, to make its tasks so */
} bl_learner;

extern const bl_learner bl_logistic_learner, bl_squares_learner, bl_mlp_learner, bl_boost_learner,
    bl_conv_learner, bl_auto_learner;

extern const ballast_method *const bl_learners[];

/** Local. The learner with those of its options that were given; it lives as long as they do. */
const bl_learner *bl_tuned_learner(const bl_learner *learner, bl_options *options);

/** Local. The model of a fit, before it has arrays. */
bl_model bl_blank_model(const bl_learner *learner, const bl_task *task);

/** Local. Adds the held-out logits that a fit lacks, in pool. */
bool bl_score_held_out(bl_pool *pool, const bl_task *task, bl_fit *fit);

/** Local. What bl_fit_task takes, with the learner's own tuning. */
bl_need bl_need_to_learn(const bl_learner *learner, bl_fit_size size);

/** Collective. The model and the held-out logits, in pool. */
bool bl_fit_task(bl_context *ctx, bl_pool *pool, const bl_learner *learner, const bl_task *task,
                 bl_fit *fit);

/** Local. What the model's learner predicts, in pool; NULL on failure. */
double *bl_predict(bl_context *ctx, bl_pool *pool, const bl_model *model, const bl_table *table,
                   const uint8_t *member);

#endif
