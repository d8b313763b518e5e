/* What the text of one CSV field stands for. All local. */
#ifndef BL_IO_CSV_VALUE_H
#define BL_IO_CSV_VALUE_H

#include "base/context.h"

typedef enum bl_reading { BL_NO_NUMBER, BL_WHOLE, BL_REAL, BL_READINGS } bl_reading;

/* Below BL_SPELT_BLANK, a spelling is a pair of readings: see bl_spelling_of_readings. */
typedef enum bl_spelling {
    BL_SPELT_TEXT = 0,
    BL_SPELT_BLANK = BL_READINGS * BL_READINGS,
    BL_SPELT_MARK,      /* says that the value is missing */
    BL_SPELT_WEAK_MARK, /* says so among numbers, but could be a category: "none", "-" */
    BL_SPELT_FORMATTED, /* a number with a currency, a percent sign or brackets */
    /* Texts that a profile finds to be dates: in a form that has one order, in one that only these
     * values can have, or in either. */
    BL_SPELT_DATE,
    BL_SPELT_DAY_FIRST,
    BL_SPELT_MONTH_FIRST,
    BL_SPELT_EITHER_FIRST,
    BL_SPELLINGS
} bl_spelling;

/** The spelling of a text that reads one way with a decimal point and another with a comma. */
static inline bl_spelling bl_spelling_of_readings(bl_reading with_point, bl_reading with_comma)
{
    return (bl_spelling)(with_point * BL_READINGS + with_comma);
}

static inline bl_reading bl_reading_of(bl_spelling spelling, char decimal)
{
    if (spelling >= BL_SPELT_BLANK)
        return BL_NO_NUMBER;
    return (bl_reading)(decimal == '.' ? spelling / BL_READINGS : spelling % BL_READINGS);
}

/** Whether it is a number in anybody's spelling. */
static inline bool bl_looks_numeric(bl_spelling spelling)
{
    return spelling == BL_SPELT_FORMATTED ||
           (spelling != BL_SPELT_TEXT && spelling < BL_SPELT_BLANK);
}

/** marks lists the marks of missing values, NULL-terminated, or is NULL for the usual ones. */
bl_spelling bl_spelling_of(const char *text, const char *const *marks);

/* The value of a text that reads as a number, or as a whole one such as 2 or 2.0, with this
 * decimal mark. */
double bl_csv_real(const char *text, char decimal);
int64_t bl_csv_whole(const char *text, char decimal);

#endif
