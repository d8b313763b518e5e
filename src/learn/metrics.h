/* Metrics of a classifier's predictions. Every count is a sum of row weights. */
#ifndef BL_LEARN_METRICS_H
#define BL_LEARN_METRICS_H

#include "table/table.h"

/* Per row of a labelled table. */
typedef struct bl_decisions {
    const int32_t *predicted;
    /* rows x classes, or one per row for the second of two classes if `single`; may be NULL */
    const double *score;
    bool single;
    bool probabilities; /* the scores are probabilities, not only a ranking */
} bl_decisions;

/** Collective. Sets accuracy, balanced_accuracy, precision, recall, f1, g_mean, mcc, roc_auc,
 * average_precision, brier, log_loss, confusion, per_class and plots in the JSON object figures;
 * those that the predictions leave undefined are null. With two classes precision, recall, f1 and
 * the two rankings are those of the last, and otherwise their means over the classes. */
bool bl_measure_predictions(bl_context *ctx, const bl_table *table, const bl_decisions *decisions,
                            json_t *figures);

#endif
