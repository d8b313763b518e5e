/* What the columns of CSV files hold, from a pass over all their rows. */
#ifndef BL_IO_CSV_PROFILE_H
#define BL_IO_CSV_PROFILE_H

#include "comm/layout.h"
#include "io/csv/scan.h"
#include "io/csv/value.h"

/* Counts over all ranks. */
typedef struct bl_csv_tally {
    int64_t spelt[BL_SPELLINGS];
    int64_t long_wholes; /* whole numbers that float64 would round */
    int64_t short_years;
    /* With a decimal point and with a comma: 0 only if every number is whole, as 2.0 is. */
    int64_t fractions[2];
} bl_csv_tally;

typedef struct bl_csv_profile {
    const bl_csv_share *share;
    const bl_csv_hints *hints;
    bl_layout rows; /* first and count are those of the share */
    int64_t *file_rows;
    /* Per file: the rows that call themselves totals, and where the last row starts if it is one.
     */
    int64_t *total_rows, *last_total;
    bl_csv_tally *tallies;
    int64_t *longest; /* per column, in bytes */
} bl_csv_profile;

/* A set of spellings. */
typedef unsigned bl_spellings;
#define BL_SPELT(spelling) (1U << (spelling))
#define BL_DATE_SPELLINGS (BL_SPELT(BL_SPELLINGS) - BL_SPELT(BL_SPELT_DATE))
#define BL_MISSING_SPELLINGS                                                                       \
    (BL_SPELT(BL_SPELT_BLANK) | BL_SPELT(BL_SPELT_MARK) | BL_SPELT(BL_SPELT_WEAK_MARK))

/** Collective. Arrays are in pool; share and hints are borrowed. */
bool bl_csv_profile_columns(bl_pool *pool, const bl_csv_share *share, const bl_csv_hints *hints,
                            bl_csv_profile *profile);

/** Local. The values of a column that are spelt in one of these ways. */
int64_t bl_csv_count(const bl_csv_profile *profile, int column, bl_spellings spellings);

/** Local. The spellings that have this reading with a decimal mark. */
bl_spellings bl_spellings_read_as(char decimal, bl_reading reading);

/** Local. "column 2 (age)", and the name or index for an option, as a shell word; in pool. */
const char *bl_csv_describe_column(bl_pool *pool, const bl_csv_shape *shape, int column);
const char *bl_csv_column_word(bl_pool *pool, const bl_csv_shape *shape, int column);

/** Collective, and always false. Fail with "line L of F has "VALUE" in column C" and then `rest`,
 * for the column's first value that is spelt in one of these ways. */
bool bl_csv_refuse_value(const bl_csv_profile *profile, int column, bl_spellings spellings,
                         const char *rest);

/** The same for a value that is unlike the rest of its column, with the two ways to import such a
 * column all the same. */
bool bl_csv_refuse_stray(const bl_csv_profile *profile, int column, bl_spellings spellings,
                         const char *cause);

#endif
