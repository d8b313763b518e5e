/* Gaussian bumps around target rows, and the passes over a table that kernel methods are made of.
 * Tables here are float64, and their labels are their rows' folds. */
#ifndef BL_WEIGH_BASIS_H
#define BL_WEIGH_BASIS_H

#include "table/table.h"

/* Rows of the target, the same on every rank. */
typedef struct bl_centres {
    int count, columns;
    double *rows;
    int64_t *ids;
} bl_centres;

/** Collective. Up to `wanted` distinct rows in a seeded order, in pool. */
bool bl_choose_centres(bl_context *ctx, bl_pool *pool, const bl_table *target, uint64_t seed,
                       int wanted, bl_centres *centres);

/** Local. The median distance between the first few centres; 1 if there is only one. */
double bl_median_distance(const bl_centres *centres);

/* A bump for each of the first `bumps` centres, and after them the constant 1. Vectors over the
 * basis have `size` entries and are `stride` apart. */
typedef struct bl_basis {
    bl_context *ctx;
    const bl_centres *centres;
    int bumps, size, stride;
    double width;
    double *transposed; /* the centres, columns x stride */
    double *values;     /* of the rows last evaluated, BL_BLOCK_ROWS x stride */
} bl_basis;

/** Local. Arrays in pool. */
bool bl_basis_create(bl_pool *pool, const bl_centres *centres, int bumps, double width,
                     bl_basis *basis);

/** Local. Fill basis->values for at most BL_BLOCK_ROWS rows. */
void bl_basis_evaluate(const bl_basis *basis, const double *rows, int count);

/** Local. The same with `length` in place of the stride, a multiple of BL_DENSE_STEP up to it. */
void bl_basis_evaluate_first(const bl_basis *basis, const double *rows, int count, int length);

/* What a pass shows its visitor of one block. The last two start as zeros. */
typedef struct bl_basis_block {
    const bl_table *table;
    int64_t first;
    int rows;
    const double *fitted; /* each model's value at each row */
    int64_t fitted_stride;
    double *factors; /* rows x vectors: how much of the row's basis values each vector gets */
    double *scalars;
} bl_basis_block;

typedef struct bl_basis_pass {
    int models;
    const double *coefficients; /* a vector per model */
    int vectors, scalars;       /* to sum over all rows */
    void (*visit)(const void *user, const bl_basis_block *block);
    const void *user;
} bl_basis_pass;

/** Collective. totals receives the vectors, and then the scalars. */
bool bl_basis_run(const bl_basis *basis, const bl_table *table, const bl_basis_pass *pass,
                  double *totals);

/** Collective. For each fold, the weighted mean of the basis over the other folds' rows, in pool;
 * NULL on failure. Fails unless those rows have a positive weight, which goes in totals. */
double *bl_basis_training_means(bl_pool *pool, const bl_basis *basis, const bl_table *table,
                                int folds, double *totals);

/* The ratio of a cell beyond which it counts as out of reach. */
enum { BL_UNREACHED_RATIO = 1000 };

/** Collective. Each row belongs to the cell of its nearest centre. Per target row, in pool: 1 if
 * the source has next to no rows in its cell. NULL on failure. */
uint8_t *bl_find_unreached(bl_pool *pool, const bl_basis *basis, const bl_table *source,
                           const bl_table *target);

#endif
