/* The terms in which jobs and methods state what they cost. All local.
 *
 * Bytes follow what the engines allocate. Times count an engine's steps, at prices measured on one
 * core of a server CPU, and depend on the data far more than bytes do. scripts/benchmarks/sizing.py
 * compares both with real runs. */
#ifndef BL_TABLE_COST_H
#define BL_TABLE_COST_H

#include "base/options.h"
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
    bool continuous;       /* the label is */
    const int64_t *counts; /* per class, inside the split; NULL until the labels are read */
    int image[3];          /* as in a table */
} bl_shape;

/* On one rank. */
typedef struct bl_need {
    double memory;
    double seconds;
    double slowest; /* seconds, if no search can prune and no fit stops early */
} bl_need;

/* Rows of some width, and the ranks that share them. */
typedef struct bl_rows_spread {
    double rows, columns, row_bytes;
    double classes;
    int ranks;
    double rare_share; /* of the rows, in the second largest class */
    int image[3];      /* as in a table */
} bl_rows_spread;

bl_rows_spread bl_spread_of(const bl_shape *shape, int ranks);

/** The same columns and ranks, with another row count. */
bl_rows_spread bl_with_rows(bl_rows_spread table, double rows);

/** The same rows as bl_table_widen gives them, and the bytes of its copy on a rank. */
bl_rows_spread bl_widened(bl_rows_spread table);
double bl_widening_bytes(bl_rows_spread table);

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

/** Work that allocates nothing, and on the hardest data takes `longest` times as long. */
bl_need bl_need_time(double seconds, double longest);

/** The time to total so many bytes over the ranks. */
double bl_seconds_to_total(double bytes, int ranks);

/* A fit that is to be priced. */
typedef struct bl_fit_size {
    bl_rows_spread table;
    int folds;
    bl_options *options; /* NULL for the defaults */
    bool quick, bold;    /* as in a task */
    bool of_sides;       /* it tells a source from a target, where there is less to learn */
} bl_fit_size;

/* What a fit takes. A score is one output of one fold's member. */
typedef struct bl_fit_cost {
    double buffer_mb;        /* on each rank, once there are rows enough to fill it */
    double histogram_mb;     /* per column and score */
    double row, cell, score; /* bytes for each row, and for each of its values and scores */
    double row_us, cell_us;  /* microseconds, likewise */
    double most_rows;        /* it fits a sample of so many; 0 for all rows */
    double model_kb;         /* per output */
    /** May be NULL. What it takes besides, for work that is not in proportion to the rows. */
    bl_need (*steps)(bl_fit_size size);
    /** May be NULL. The bytes of a model beyond model_kb. */
    double (*model_bytes)(bl_fit_size size);

    /* The above is for the usual number of kernel centres, and this for m of them. */
    struct {
        const ballast_option *option; /* that gives m; NULL if the fit has none */
        double usual;
        double sample_rows, row; /* rows fitted on, or 0 for all, and bytes in each, per centre */
        /* Bytes for each of m x m numbers: on every rank, and shared among the ranks. */
        double own_square, square, fold_square;
        double grams, solves; /* passes that take m x m steps a row, and factorisations */
    } centres;
} bl_fit_cost;

bl_need bl_need_to_fit(const bl_fit_cost *cost, bl_fit_size size);

/** The same with the centres that the options ask for, of which there can be `most`. */
bl_need bl_need_to_fit_centres(const bl_fit_cost *cost, bl_fit_size size, double most);

/** The size of such a fit's model. */
double bl_model_bytes(const bl_fit_cost *cost, bl_fit_size size);

#endif
