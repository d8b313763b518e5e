/* A resampler's answer: how each output row comes from the input. */
#ifndef BL_RESAMPLE_PLAN_H
#define BL_RESAMPLE_PLAN_H

#include "table/table.h"

typedef enum bl_origin {
    BL_ORIGIN_KEPT = 0,
    BL_ORIGIN_COPY = 1,
    BL_ORIGIN_INTERPOLATED = 2,
    BL_ORIGIN_MADE = 3
} bl_origin;

/* Arrays are per output row. A row starts as its parent, label and carried data included. In an
 * interpolated row, continuous features and labels move to parent + step * (partner - parent).
 * Then, in interpolated and made rows, the features listed in value_columns take `values`. */
typedef struct bl_plan {
    bl_layout rows;
    int columns; /* of the input; set only in the plan of a job */
    int8_t *origin;
    int64_t *parent;
    int64_t *partner; /* -1 if none */
    double *step;
    int32_t *label; /* the parent's, as a position in the table's classes */

    int value_count;
    const int *value_columns;
    double *values; /* rows x value_count; unused for kept and copied rows */

    /* Per feature, what replaces a missing value in new rows under --missing impute; else NULL. */
    const double *imputed;
} bl_plan;

#endif
