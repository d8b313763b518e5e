/* Linear constraints on row weights, and the sums over rows that a solver needs of them.
 *
 * The first constraints are means: the weighted sum of a column's deviations from a centre is 0.
 * The others are cells, each with a share of the weight. They come in groups, and a row is in one
 * cell of each group. Collective unless marked. */
#ifndef BL_WEIGH_CONSTRAINTS_H
#define BL_WEIGH_CONSTRAINTS_H

#include "linalg/matrix.h"
#include "table/table.h"

enum { BL_MAX_CONSTRAINTS = 1 << 15 };

typedef struct bl_constraints {
    const bl_table *table;
    const char *name; /* for checkpoints: other constraints on the table have another */
    int count, means, groups;
    int *column;    /* per mean */
    double *centre; /* per mean */
    int *first;     /* per group, and one more: its first constraint */
    uint16_t *cell; /* per row and group: the constraint that the row counts in */
    double *wanted; /* per constraint; 0 for a mean */
} bl_constraints;

/* Per constraint, under weights w. x is a row's deviation, or 1 in its cells. */
typedef struct bl_constraint_sums {
    double *plain;              /* of w x */
    double *absolute, *squares; /* of |w x| and |w| x^2; for the means only */
    double *present;            /* of w where there is a value; likewise */
    double weight;              /* of |w| */
} bl_constraint_sums;

/** Local. Zeros, in pool. */
bool bl_constraint_sums_create(bl_pool *pool, const bl_constraints *constraints,
                               bl_constraint_sums *sums);

/** weight has an entry per row. A missing value deviates by 0. */
bool bl_sum_constraints(bl_context *ctx, const bl_constraints *constraints, const double *weight,
                        bl_constraint_sums *sums);

/** Local. For each row, its x times the coefficients. */
void bl_apply_constraints(const bl_constraints *constraints, const double *coefficients,
                          double *out);

/** The matrix becomes the sum of weight * (scale x) (scale x)^T. bound is at least 1, and at least
 * the sum of |weight|. The means' scales keep the sums of their absolute terms within 1. */
bool bl_constraint_products(bl_context *ctx, const bl_constraints *constraints,
                            const double *weight, const double *scale, double bound,
                            const bl_matrix *matrix);

#endif
