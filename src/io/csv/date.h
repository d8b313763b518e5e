/* Dates and times in CSV fields. Local. */
#ifndef BL_IO_CSV_DATE_H
#define BL_IO_CSV_DATE_H

#include <stdbool.h>

#define BL_DATE_UNIT "seconds since 1970-01-01"

/* How to read 01/02/2024. BL_ANY_ORDER reads only dates that leave no doubt, such as 1 Feb 2024. */
typedef enum bl_date_order { BL_ANY_ORDER, BL_DAY_FIRST, BL_MONTH_FIRST } bl_date_order;

typedef struct bl_date {
    double seconds; /* in BL_DATE_UNIT; a time without a zone counts as UTC */
    bool short_year;
} bl_date;

/** False unless the whole text is a date of a form that has this order, with or without a time. */
bool bl_csv_date(const char *text, bl_date_order order, bl_date *date);

#endif
