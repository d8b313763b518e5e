/* The first two principal components of a small sample, in a fixed order of operations. */
#ifndef BL_LINALG_PLANE_H
#define BL_LINALG_PLANE_H

#include "base/pool.h"

typedef struct bl_plane {
    double (*at)[2];     /* per row */
    double explained[2]; /* each component's share of the variance */
} bl_plane;

/** Local; the plane is in pool. values has rows x columns entries, and is standardised in place: a
 * missing value counts as the mean, and a far one is drawn in so that it does not set the axes. */
bool bl_principal_plane(bl_pool *pool, double *values, int64_t rows, int columns, bl_plane *plane);

#endif
