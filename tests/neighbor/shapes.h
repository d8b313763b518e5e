/* Seeded tables that are hard for a neighbour search in different ways. */
#ifndef TESTS_NEIGHBOR_SHAPES_H
#define TESTS_NEIGHBOR_SHAPES_H

#include "support/harness.h"

typedef enum shape {
    ISOTROPIC,
    CLUSTERED,
    LATTICE,     /* small integers: ties everywhere */
    DUPLICATED,  /* a few distinct rows, one of them half the table */
    OFFSET,      /* unit noise round 1e6 */
    UNEVEN,      /* column scales from 1e-6 to 1e6 */
    OUTLIERS,    /* some rows up to 1e30 times farther out */
    NESTED,      /* tight groups inside loose ones */
    SORTED,      /* along a line, in order of id */
    TINY,        /* squared distances underflow in float64 */
    SLOPED,      /* a few directions hold most of the variance */
    CATEGORICAL, /* every second column is a category; the last of them has thousands */
    GROUPED, /* as CATEGORICAL, but codes are few, some rare or 64 apart, and decide who is near */
    SHAPES
} shape;

typedef struct recipe {
    shape shape;
    int64_t rows;
    int columns;
    ballast_type type;
    uint64_t seed;
    double shift; /* added to the first column */
} recipe;

/** Local. This rank's part of the table, in pool. */
bl_table table_of(bl_pool *pool, const recipe *data);

/** Local. Every row, widened after rounding to the table's type, in pool. */
double *all_rows_of(bl_pool *pool, const recipe *data);

#endif
