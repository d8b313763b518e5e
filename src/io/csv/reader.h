/* Reading the records of a CSV file one by one, from any record's start. All local. */
#ifndef BL_IO_CSV_READER_H
#define BL_IO_CSV_READER_H

#include <csv.h>
#include <stdio.h>
#include <utf8proc.h>

#include "base/pool.h"

enum { BL_MAX_FIELD_BYTES = 1 << 20, BL_MAX_RECORD_BYTES = 64 << 20 };

typedef struct bl_csv_file {
    const char *name; /* as the user gave it */
    const char *path; /* of its text in UTF-8 */
    int64_t size;
    char delimiter;
    int64_t start, start_line; /* of the first row of data; lines count from 1 */
    int64_t title_lines;       /* that were found, and passed over, above the table */
} bl_csv_file;

typedef struct bl_csv_record {
    int64_t offset, line;
    int count;
    int filled; /* fields up to the last one that is not empty */
    /* In composed Unicode (NFC), without blanks or single quotes around them. */
    const char **fields;
} bl_csv_record;

typedef struct bl_csv_reader {
    const bl_csv_file *file;
    int64_t offset, line; /* of the next record */
    bl_csv_record record; /* valid until the next one is read */
    /* A tolerant reader, for guessing, takes bad quotes and bytes as they come, and treats a field
     * that is too long as the end of the file. */
    bool tolerant;
    /* The rest is private. */
    bl_pool pool;
    FILE *stream;
    struct csv_parser parser;
    bool complete, overflowed;
    char *text, *composed;
    int64_t text_used, text_capacity, field_capacity;
} bl_csv_reader;

void bl_csv_close(bl_csv_reader *reader);

/** Declare `bl_csv_reader name`, closed when the enclosing block is left. */
#define BL_CSV_READER(name, ctx, is_tolerant)                                                      \
    __attribute__((cleanup(bl_csv_close)))                                                         \
    bl_csv_reader name = {.tolerant = (is_tolerant), .pool = {ctx, NULL}}

bool bl_csv_open(bl_csv_reader *reader, const bl_csv_file *file, int64_t offset, int64_t line);

/** Pass over a line, whatever quotes it has. False at the end of the file. */
bool bl_csv_skip_line(bl_csv_reader *reader);

/** False at the end of the file, and on failure. An empty line is a record with no fields. */
bool bl_csv_next(bl_csv_reader *reader);

/** What utf8proc makes of a text, with plain spaces for no-break ones, or a copy if it is not
 * UTF-8. In pool; NULL on failure. */
char *bl_csv_map_text(bl_pool *pool, const char *text, utf8proc_option_t options);

/** Fail unless a text from this line is UTF-8. */
bool bl_csv_check_text(bl_context *ctx, const bl_csv_file *file, int64_t line, const char *text,
                       size_t size);

#endif
