/* The gradients of the log loss or the squared error for one output of boosting, over consecutive
 * rows. */
#ifndef BL_KERNEL_RESIDUALS_H
#define BL_KERNEL_RESIDUALS_H

#include "kernel/histogram.h"

/* A row's gradient is weight * (probability - (label == own)). Weights are not negative. */
typedef struct bl_residuals {
    const float *probability;
    int stride; /* of the probabilities */
    const float *weight;
    const int16_t *label;
    int16_t own;
    /* In a regression the probability is a prediction, and this stands in for the label. A row's
     * chance of being drawn is at least that of one with the usual error. */
    const float *response;
    float usual_error;
} bl_residuals;

/* Draws a row with the chance |gradient| / threshold. Each has a random place on a circle of 2^32,
 * and those on an arc are drawn. */
typedef struct bl_lottery {
    const uint32_t *place;
    uint32_t turn; /* is added to all places */
    float threshold;
} bl_lottery;

typedef struct bl_residuals_kernels {
    /** Lists the drawn rows among `count` from `first` on, and returns their number. Their pairs of
     * gradient and curvature, in the same order, are multiplied by scale and divided by their
     * chance. */
    int32_t (*draw)(const bl_residuals *of, int32_t first, int32_t count, bl_lottery lottery,
                    double scale, int32_t *rows, bl_pair *pairs);

    /** Adds each row's pair, multiplied by scale, to sums[leaf[i]]. Those must stay below 2^51. */
    void (*sum)(const bl_residuals *of, int32_t first, int32_t count, const int32_t *leaf,
                double scale, bl_pair *sums);
} bl_residuals_kernels;

#endif
