/* Finding the table in a CSV file from its first rows: delimiter, title rows and header. */
#ifndef BL_IO_CSV_SNIFF_H
#define BL_IO_CSV_SNIFF_H

#include "io/csv/date.h"
#include "io/csv/reader.h"

typedef enum bl_header { BL_HEADER_UNKNOWN, BL_HEADER_PRESENT, BL_HEADER_ABSENT } bl_header;

/* What the user has said; the rest is found out. */
typedef struct bl_csv_hints {
    char delimiter, decimal; /* 0 if not given */
    int64_t skip_rows;       /* negative if not given */
    bl_header header;
    bl_date_order date_order;
    bool keep_totals;
    const char *const *marks; /* see bl_spelling_of */
} bl_csv_hints;

typedef struct bl_csv_shape {
    int columns;
    int least_fields;   /* a row may stop here, as the columns beyond are padding */
    const char **names; /* one per column, perhaps empty; NULL without a header */
} bl_csv_shape;

/** Local. Fills in the delimiter and the start of file. The names are in pool. */
bool bl_csv_sniff(bl_pool *pool, const bl_csv_hints *hints, bl_csv_file *file, bl_csv_shape *shape);

static inline bool bl_record_fits(const bl_csv_record *record, const bl_csv_shape *shape)
{
    return record->count >= shape->least_fields && record->filled <= shape->columns;
}

static inline const char *bl_record_field(const bl_csv_record *record, int column)
{
    return column < record->count ? record->fields[column] : "";
}

#endif
