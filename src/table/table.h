/* The distributed table. Arrays marked "per row" hold this rank's rows; the rest is the same on
 * every rank. A table is a view, and copying the struct to swap an array is the usual way to give
 * rows other labels or weights. */
#ifndef BL_TABLE_TABLE_H
#define BL_TABLE_TABLE_H

#include "base/pool.h"
#include "comm/layout.h"
#include "kernel/columns.h"

enum { BL_MAX_COLUMNS = 1 << 20, BL_MAX_CLASSES = 1 << 16 };

typedef struct bl_classes {
    int count;
    const char **names;   /* in ascending order of the labels, as users would type them */
    bool numeric;         /* the names are decimal integers, and numbers in JSON */
    const int64_t *codes; /* the stored integer that each name stands for, if it is not the name */
} bl_classes;

typedef struct bl_column {
    const char *name; /* NULL if it has none */
    bool categorical;
    bl_classes categories;  /* the names of a categorical column's codes, if it has them */
    bool integer;           /* stored as integers, so new values are rounded */
    double lowest, highest; /* the range of the stored type, if integer */
    int float_bits;         /* 16 or 32 if stored as such floats, so new values are rounded */
    const char *unit;       /* as the file states it; NULL if it does not */
} bl_column;

/* One input file, for messages and provenance. */
typedef struct bl_shard {
    const char *name;
    int64_t first, rows;
} bl_shard;

typedef struct ballast_table {
    bl_layout rows;
    int columns;                /* 0 when a job reads no features */
    ballast_type type;          /* uint8, float32 or float64; see bl_holds_bytes */
    const void *values;         /* per row, row-major */
    const struct bl_feed *feed; /* in place of values, if they stay in files; see bl_visit_table */
    const bl_column *column;
    int image[3]; /* height, width and channels if rows are images, else 0 */

    bl_classes classes;
    const int32_t *label;          /* per row: a position in classes; NULL without labels */
    const double *response;        /* per row: a continuous label, in place of label; finite */
    const double *weight;          /* per row: prior weights; NULL means all 1 */
    const uint8_t *passive;        /* per row: 1 outside --split, where rows only pass through */
    const double *original_shares; /* per class, before a resampling; NULL if they are not known */

    /* What is known of how rows depend on each other. Each is per row, and may be NULL. */
    const uint64_t *fold_key; /* equal keys are one group */
    const int64_t *parent;    /* resampled rows with equal parents came from one row */
    const uint8_t *synthetic; /* 1 for those that a resampler made up */
    const uint64_t *time;     /* orders as the rows' times do */

    /* What follows from that and from the rows themselves; see stats/units.h. */
    int64_t unit_count;  /* 0 until the units are found */
    const int64_t *unit; /* per row, below unit_count; NULL if each row is a unit of its own */
    const float *copies; /* per row: how many rows repeat one row, itself included; NULL means 1 */

    const int64_t *input_id; /* per row: its id in the input, in a table made of some input rows */
    const bl_shard *shards;  /* of the input; NULL if it came from memory */
    int shard_count;
    const bl_layout *caller_rows; /* the rows that this rank passed to ballast_table_create */
} bl_table;

size_t bl_type_size(ballast_type type);

/* Bytes stand for whole numbers from 0 to 255, none of them missing, and must give the results that
 * the same values give as float32. So read values with the functions below, and not by a cast. */
static inline bool bl_holds_bytes(const bl_table *table)
{
    return table->type == BALLAST_UINT8;
}

static inline size_t bl_row_bytes(const bl_table *table)
{
    return (size_t)table->columns * (table->type == BALLAST_FLOAT32   ? 4U
                                     : table->type == BALLAST_FLOAT64 ? 8U
                                                                      : 1U);
}

/* One of some values in a table's type. */
static inline double bl_cell(const bl_table *table, const void *values, int64_t at)
{
    return table->type == BALLAST_FLOAT32   ? (double)((const float *)values)[at]
           : table->type == BALLAST_FLOAT64 ? ((const double *)values)[at]
                                            : (double)((const uint8_t *)values)[at];
}

static inline void bl_set_cell(const bl_table *table, void *values, int64_t at, double value)
{
    if (table->type == BALLAST_FLOAT32)
        ((float *)values)[at] = (float)value;
    else if (table->type == BALLAST_FLOAT64)
        ((double *)values)[at] = value;
    else
        ((uint8_t *)values)[at] = (uint8_t)value;
}

/* `row` below is a position on this rank; its id is table->rows.first + row. */
static inline double bl_value(const bl_table *table, int64_t row, int column)
{
    return bl_cell(table, table->values, row * table->columns + column);
}

static inline double bl_row_weight(const bl_table *table, int64_t row)
{
    return table->weight ? table->weight[row] : 1.0;
}

static inline int64_t bl_input_id(const bl_table *table, int64_t row)
{
    return table->input_id ? table->input_id[row] : table->rows.first + row;
}

/** Local. Widen count rows from `row` on into out. */
void bl_table_rows(const bl_table *table, int64_t row, int64_t count, double *out);

/** Local. The same as float32, to which float64 is rounded. */
void bl_table_floats(const bl_table *table, int64_t row, int64_t count, float *out);

/** Local. Those rows as floats of either width, for kernels and hashes. They stay where they are,
 * unless they are bytes: those are widened into spare, which has room for as many float32. */
bl_cells bl_cells_of(const bl_table *table, int64_t row, int64_t count, float *spare);

static inline size_t bl_cells_bytes(bl_cells cells)
{
    return (size_t)(cells.rows * cells.columns) * (cells.single ? sizeof(float) : sizeof(double));
}

/** Local. The table itself, or if it holds bytes a view of it with a float32 copy in pool. */
bool bl_table_widen(bl_pool *pool, const bl_table *table, bl_table *out);

/** Local, for messages; text in pool. "row 3 of part1.h5", and "column 2 (energy)". */
const char *bl_describe_row(bl_pool *pool, const bl_table *table, int64_t row);
const char *bl_describe_column(bl_pool *pool, const bl_table *table, int column);

/** Collective. Gives the rows of out all that table has per row for its rows ids, but for features
 * and input ids, in pool. A failure shows in the context. */
void bl_take_row_roles(bl_pool *pool, const bl_table *table, const int64_t *ids, bl_table *out);

/** Collective. A table of `total` rows, in pool. Each rank names the source ids of its own part,
 * which has bl_layout_of(ctx, total).count rows. */
bool bl_table_take(bl_context *ctx, bl_pool *pool, const bl_table *table, const int64_t *ids,
                   int64_t total, bl_table *out);

/** Collective. A seeded sample of min(rows, all) distinct rows in shuffled order, in pool. */
bool bl_table_sample(bl_context *ctx, bl_pool *pool, const bl_table *table, uint64_t seed,
                     int64_t rows, bl_table *out);

/** Local. These columns of table, in this order; all if features is NULL. */
bool bl_table_project(bl_pool *pool, const bl_table *table, const int *features, int count,
                      bl_table *out);

#endif
