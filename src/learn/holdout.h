/* What learners that train in rounds share: the rows that a member trains on, the rows that it
 * watches to know when to stop, and their loss. Both sets come from the member's training folds. */
#ifndef BL_LEARN_HOLDOUT_H
#define BL_LEARN_HOLDOUT_H

#include <math.h>

#include "learn/learner.h"
#include "stats/sum.h"

/* A row of a task, without its features. */
typedef struct bl_training_row {
    float weight;
    int16_t label;
    unsigned fold : 7;
    unsigned synthetic : 1; /* and so never watched */
    uint8_t bucket;         /* see bl_deal_buckets; rows with low buckets are watched */
} bl_training_row;

/** Collective. This rank's rows of all parts, one part after the other, in pool; NULL on failure.
 * Their count fits 32 bits. */
bl_training_row *bl_examples_of(bl_context *ctx, bl_pool *pool, const bl_task *task,
                                int32_t *count);

/* Ascending positions in an array of examples. */
typedef struct bl_row_list {
    int32_t *rows;
    int32_t count;
} bl_row_list;

/* Rows of weight 0 are in neither list. Only the lists differ between ranks. */
typedef struct bl_holdout {
    bl_row_list train, watch;
    bool watching; /* false if not asked to, or if too few rows could be spared */

    /* Of the rows to train on. Counts take the copies of a row as one. */
    double magnitude;      /* the sum of the absolute weights; 0 if there are none */
    double effective_rows; /* Kish's, of the absolute weights */
    int64_t rows;
    int64_t rare_rows; /* in the second largest class, which limits what can be learned; in a
                          regression, half of all */
    bool negative;     /* some weight is */
    float *prior;      /* the logits of the class shares, bl_outputs of them */
    float *correction; /* to add to the logits after training; see bl_share_correction */

    /* Per class: gives the watched rows the class shares of those trained on. */
    float *watch_factor;
    /* Per class. A row of negative weight gains ever more the less likely its class is made, so its
     * loss goes no lower than at this probability. */
    float *floor;
} bl_holdout;

/** Collective. The holdout of one member, in pool. The examples may be in any order. */
bool bl_holdout_of(bl_context *ctx, bl_pool *pool, const bl_task *task,
                   const bl_training_row *examples, int32_t count, int member, bool watch,
                   bl_holdout *holdout);

/** Local. Turn rows of `outputs` logits, stride apart, into probabilities, in place. One logit
 * gives the probability of the second class; several also overwrite what lies between the rows. */
void bl_softmax32(const bl_context *ctx, float *logits, int64_t rows, int outputs, int stride);

/** The class whose probability an output is. */
static inline int bl_class_of_output(int output, int outputs)
{
    return outputs == 1 ? 1 : output;
}

/** The probability of a class, from a row that bl_softmax32 has made. */
static inline float bl_own_probability(const float *row, int outputs, int label)
{
    return outputs > 1 ? row[label] : label == 1 ? row[0] : 1 - row[0];
}

/** Local. Add the weighted log loss of the listed examples, with the holdout's factors and floors.
 * probability has a row for every example, listed or not. */
void bl_add_log_loss(const bl_context *ctx, const bl_holdout *holdout,
                     const bl_training_row *examples, bl_row_list list, const float *probability,
                     int outputs, int stride, bl_sum *loss);

/** The error of a prediction. A row of negative weight gains ever more the larger that is, so
 * beyond some spreads of the label it no longer counts. */
static inline float bl_counted_error(float predicted, float label, float weight)
{
    return weight < 0 && fabsf(predicted - label) > 4 ? 0 : predicted - label;
}

/** Local. Add half the weighted squared error of a watched row, as a share of all the weight. */
static inline void bl_add_squared_error(const bl_holdout *holdout, float predicted, float label,
                                        float weight, bl_sum *loss)
{
    const double error = bl_counted_error(predicted, label, weight);
    bl_sum_add(loss, (double)(weight * holdout->watch_factor[0]) * error * error /
                         (2 * holdout->magnitude));
}

/* Early stopping. Start from all zeros, and note the loss before training first. */
typedef struct bl_stopping {
    int rounds; /* noted, after the loss before training */
    int best_round;
    int idle; /* rounds since the loss last fell by a margin that matters */
    double margin, best, mark;
    bool started;
} bl_stopping;

/** Local. True if this loss is the lowest so far. */
bool bl_note_loss(bl_stopping *stopping, double loss);

/** Local. For prediction: the next up to BL_BLOCK_ROWS rows from *cursor on that `scorer` has to
 * score, given predict's argument member. Returns their number, and 0 at the end. */
int bl_next_scored_rows(const bl_table *table, const uint8_t *member, int scorer, int64_t *cursor,
                        int64_t *rows);

#endif
