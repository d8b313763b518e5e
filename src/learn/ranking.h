/* How well scores rank positive weight above negative weight: exact, with ties. */
#ifndef BL_LEARN_RANKING_H
#define BL_LEARN_RANKING_H

#include "base/context.h"

enum { BL_CURVE_POINTS = 201 };

typedef struct bl_scored {
    double score;
    double positive, negative; /* the row's weight goes in one of them, and may be below 0 */
} bl_scored;

/* The figures are NaN unless both sides have weight. */
typedef struct bl_ranking {
    double roc_auc, average_precision;
    /* The curves, at thresholds that are about evenly spaced along the ROC curve. */
    int points;
    double false_positive_rate[BL_CURVE_POINTS], recall[BL_CURVE_POINTS];
    double precision[BL_CURVE_POINTS];
} bl_ranking;

/** Collective. Ranks may pass any of the rows, in any order. */
bool bl_rank_scores(bl_context *ctx, const bl_scored *rows, int64_t count, bl_ranking *ranking);

/** Local. A new JSON object with the three curves. */
json_t *bl_ranking_curves(const bl_ranking *ranking);

#endif
