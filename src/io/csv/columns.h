/* Deciding what becomes of each CSV column. */
#ifndef BL_IO_CSV_COLUMNS_H
#define BL_IO_CSV_COLUMNS_H

#include "base/texts.h"
#include "io/csv/profile.h"

/* The text of the flags; NULL if not given. */
typedef struct bl_csv_choices {
    const char *label, *exclude, *categorical;
} bl_csv_choices;

typedef enum bl_csv_kind {
    BL_CSV_LEFT_OUT,
    BL_CSV_WHOLE,
    BL_CSV_REAL,
    BL_CSV_DATE,
    BL_CSV_TEXT
} bl_csv_kind;

typedef struct bl_csv_column {
    bl_csv_kind kind;
    bool categorical;
    int64_t missing;
    bl_date_order date_order;
    bl_texts categories; /* of a text column, in byte order */
} bl_csv_column;

typedef struct bl_csv_columns {
    bl_csv_column *all;
    int label;     /* a position in all, or -1 */
    int *features; /* positions in all */
    int feature_count;
    char decimal;
} bl_csv_columns;

/** Collective. Fails, naming a value and a option, rather than guess. Arrays are in pool. */
bool bl_csv_decide(bl_pool *pool, const bl_csv_profile *profile, const bl_csv_choices *choices,
                   bl_csv_columns *columns);

/** Collective. Make the features that are mostly dates
 * BL_CSV_DATE, each with its order of day and month. */
bool bl_csv_find_dates(const bl_csv_profile *profile, bl_csv_columns *columns);

/** Collective. Fill in the categories of the text columns, in pool. */
bool bl_csv_find_categories(bl_pool *pool, const bl_csv_profile *profile, bl_csv_columns *columns);

/** Local. Whether a value of a text column is missing. */
bool bl_csv_text_is_missing(const bl_csv_profile *profile, const char *text);

/** Local. The position of a text among a column's categories, or -1. */
int64_t bl_csv_code(const bl_csv_column *column, const char *text);

#endif
