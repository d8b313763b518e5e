/* What the engines cost, as the parts that cost.c builds jobs from. All local.
 *
 * Bytes follow what the engines allocate. Times were measured on one core of a server CPU with
 * AVX-512, and depend on the data far more than bytes do. scripts/benchmarks/sizing.py compares
 * both with real runs. */
#ifndef BL_CLI_COST_PARTS_H
#define BL_CLI_COST_PARTS_H

#include "table/table.h"

/* One input; the same on every rank. */
typedef struct bl_shape {
    int64_t rows;
    int columns;
    double row_bytes;   /* of the features in a table, whether or not they are loaded */
    double held_bytes;  /* per row, of all that stays in memory */
    double file_bytes;  /* per row, of the datasets that are read */
    double cache_bytes; /* of the chunks that one row crosses */
    bl_classes classes;
    const int64_t *counts; /* per class, inside --split; NULL until the labels are read */
} bl_shape;

/* On one rank. */
typedef struct bl_need {
    double memory;
    double seconds;
    double slowest; /* seconds, on rows where no neighbour search can prune */
} bl_need;

/* Rows of some width, and the ranks that share them. */
typedef struct bl_rows_spread {
    double rows, columns, row_bytes;
    double classes;
    int ranks;
} bl_rows_spread;

bl_rows_spread bl_spread_of(const bl_shape *shape, int ranks);

/** The same columns and ranks, with another row count. */
bl_rows_spread bl_with_rows(bl_rows_spread table, double rows);

/** The rows of the rank that has most. */
double bl_rows_per_rank(bl_rows_spread table);

/** No rank has fewer rows than this. */
double bl_fewest_rows(bl_rows_spread table);

/** One piece of work after another, which reuses its memory. */
bl_need bl_need_then(bl_need first, bl_need second);

/** Work done `times` over, while `bytes` more stay allocated. */
bl_need bl_need_beside(double bytes, double times, bl_need work);

/** A pass that allocates and takes so much for each row. */
bl_need bl_need_per_row(bl_rows_spread table, double bytes, double microseconds);

/** The k nearest rows of base for each of `queries` rows. */
bl_need bl_need_to_search(bl_rows_spread base, double queries, double k);

/** Fitting a learner, a scorer or a kernel method, by name. */
bl_need bl_need_to_fit(const char *name, bl_rows_spread table, int folds);

/** The same with --centres, which methods that have none ignore; 0 for their default. */
bl_need bl_need_to_fit_centres(const char *name, bl_rows_spread table, int folds, double centres);

/** The size of such a fit's model. */
double bl_model_bytes(const char *name, bl_rows_spread table);

#endif
