/* Deciding what becomes of each CSV column. */
#ifndef BL_IO_CSV_COLUMNS_H
#define BL_IO_CSV_COLUMNS_H

#include "base/texts.h"
#include "io/csv/profile.h"
#include "io/read/dictionary.h"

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
    bl_dictionary texts;   /* of a text column */
    bl_classes categories; /* likewise; in byte order, since some text is no integer */
} bl_csv_column;

typedef struct bl_csv_columns {
    bl_csv_column *all;
    int label;     /* a position in all, or -1 */
    int *features; /* positions in all */
    int feature_count;
    char decimal;
} bl_csv_columns;

/** Collective. Fails, naming a value and an option, rather than guess. Arrays are in pool. */
bool bl_csv_decide(bl_pool *pool, const bl_csv_profile *profile, const bl_csv_choices *choices,
                   bl_csv_columns *columns);

/** Collective. Make the features that are mostly dates
 * BL_CSV_DATE, each with its order of day and month. */
bool bl_csv_find_dates(const bl_csv_profile *profile, bl_csv_columns *columns);

/** Collective. Fill in the categories of the text columns, in pool. */
bool bl_csv_find_categories(bl_pool *pool, const bl_csv_profile *profile, bl_csv_columns *columns);

/** Local. Whether a value of a text column is missing. */
bool bl_csv_text_is_missing(const bl_csv_profile *profile, const char *text);

#endif
