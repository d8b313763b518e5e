#include "io/csv/margins.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "comm/collective.h"
#include "io/csv/sniff.h"
#include "io/csv/value.h"

enum { FEATURE, LEVEL, SHARE, ROLES };
enum { MAX_TITLE_LINES = 100 };

/* How a column's heading may begin. */
static const char *const headings[ROLES][5] = {
    {"feature", "variable"}, {"level", "category"}, {"share", "proportion", "percent", "count"}};

typedef struct margin_row {
    int64_t line;
    const char *feature, *level;
    const char *number; /* without its percent sign */
    bool percent;
} margin_row;

typedef struct margin_file {
    bl_pool *pool;
    bl_csv_file file;
    int column[ROLES], width;
    margin_row *rows;
    int64_t count, capacity;
    int64_t heading_line; /* of a feature on its own, whose levels have yet to come; else 0 */
    const char *feature;  /* the last one named */
} margin_file;

/* The first field that has such a heading, or -1. */
static int find_heading(const bl_csv_record *record, int role)
{
    for (const char *const *word = headings[role]; *word; word++)
        for (int c = 0; c < record->count; c++)
            if (strncasecmp(record->fields[c] + strspn(record->fields[c], "\ufeff\"# "), *word,
                            strlen(*word)) == 0)
                return c;
    return -1;
}

static bool is_header(const bl_csv_record *record)
{
    return find_heading(record, FEATURE) >= 0 && find_heading(record, LEVEL) >= 0 &&
           find_heading(record, SHARE) >= 0;
}

/* The header's words are known, so it shows where the table starts and what separates it. */
static bool find_header(margin_file *margins)
{
    bl_context *ctx = margins->pool->ctx;
    bl_csv_file *file = &margins->file;
    for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
        BL_CSV_READER(reader, ctx, true);
        file->delimiter = *delimiter;
        if (!bl_csv_open(&reader, file, 0, 1))
            return false;
        while (reader.line <= MAX_TITLE_LINES && bl_csv_next(&reader)) {
            if (!is_header(&reader.record))
                continue;
            for (int role = 0; role < ROLES; role++)
                margins->column[role] = find_heading(&reader.record, role);
            margins->width = reader.record.filled;
            file->start = reader.offset;
            file->start_line = reader.line;
            return true;
        }
    }
    return bl_fail(ctx, BALLAST_ERR_INPUT,
                   "%s lacks the header feature,level,share; add that line, and save a workbook or "
                   "UTF-16 text as CSV in UTF-8",
                   file->name);
}

static bool refuse_line(const margin_file *margins, int64_t line, const char *fault)
{
    return bl_fail(margins->pool->ctx, BALLAST_ERR_INPUT, "line %" PRId64 " of %s %s", line,
                   margins->file.name, fault);
}

static bool refuse_heading(const margin_file *margins)
{
    return refuse_line(margins, margins->heading_line,
                       "has no share or mean; give one, or start the line with # if it is a note");
}

/* A blank feature is the one above, as in merged cells. */
static bool add_row(margin_file *margins, const bl_csv_record *record)
{
    bl_pool *pool = margins->pool;
    const char *field[ROLES];
    for (int role = 0; role < ROLES; role++) {
        field[role] = bl_record_field(record, margins->column[role]);
        json_auto_t *text = json_string(field[role]);
        if (!text)
            return refuse_line(margins, record->line, "is not UTF-8 text; save it as CSV in UTF-8");
    }
    if (record->filled > margins->width)
        return refuse_line(margins, record->line,
                           "has more fields than the header; write decimals with a point, and put "
                           "quotes around a level that has a comma");
    if (!*field[FEATURE] && !*field[LEVEL] && !*field[SHARE])
        return true;
    if (*field[FEATURE] && margins->heading_line)
        return refuse_heading(margins);
    if (*field[FEATURE])
        margins->feature = bl_phrase(pool, "%s", field[FEATURE]);
    margins->heading_line = !*field[LEVEL] && !*field[SHARE] ? record->line : 0;
    if (margins->heading_line)
        return true;
    if (!margins->feature || (!*field[FEATURE] && !*field[LEVEL]))
        return refuse_line(margins, record->line, "names no feature; add it, or delete the line");
    size_t length = strlen(field[SHARE]);
    const bool percent = length > 0 && field[SHARE][length - 1] == '%';
    for (length -= percent; length > 0 && field[SHARE][length - 1] == ' ';)
        length--;
    const margin_row row = {record->line, margins->feature, bl_phrase(pool, "%s", field[LEVEL]),
                            bl_phrase(pool, "%.*s", (int)length, field[SHARE]), percent};
    return BL_APPEND(pool, margins->rows, margins->count, margins->capacity, row);
}

static bool read_rows(margin_file *margins)
{
    bl_context *ctx = margins->pool->ctx;
    BL_CSV_READER(reader, ctx, true);
    if (!bl_csv_open(&reader, &margins->file, margins->file.start, margins->file.start_line))
        return false;
    while (bl_csv_next(&reader)) {
        const bl_csv_record *record = &reader.record;
        if (record->filled > 0 && record->fields[0][0] != '#' && !is_header(record) &&
            !add_row(margins, record))
            return false;
    }
    if (bl_ok(ctx) && bl_csv_skip_line(&reader))
        return refuse_line(margins, reader.record.line, "is too long; look for an unclosed quote");
    return bl_ok(ctx) && (!margins->heading_line || refuse_heading(margins)) &&
           (margins->count > 0 ||
            bl_fail(ctx, BALLAST_ERR_INPUT, "%s has no margins below its header; list some",
                    margins->file.name));
}

static bool reads_with(const margin_row *row, char decimal)
{
    return bl_reading_of(bl_spelling_of(row->number, NULL), decimal) != BL_NO_NUMBER &&
           isfinite(bl_csv_real(row->number, decimal));
}

/* The mark of those numbers that can be read in one way only; 0 if they do not settle it. */
static char decimal_mark(const margin_file *margins)
{
    bool points = false, commas = false;
    for (const margin_row *row = margins->rows; row < margins->rows + margins->count; row++) {
        points |= reads_with(row, '.') && !reads_with(row, ',');
        commas |= reads_with(row, ',') && !reads_with(row, '.');
    }
    if (!points && !commas && margins->file.delimiter == ',')
        return '.';
    return points == commas ? '\0' : points ? '.' : ',';
}

static bool list_row(const margin_file *margins, const margin_row *row, char decimal, json_t *list)
{
    bl_pool *pool = margins->pool;
    const bool point = reads_with(row, '.'), comma = reads_with(row, ',');
    if (!point && !comma)
        return refuse_line(margins, row->line,
                           bl_phrase(pool,
                                     "has \"%.60s\" where a share or a mean belongs; give a number",
                                     row->number));
    if (point && comma && !decimal &&
        bl_csv_real(row->number, '.') != bl_csv_real(row->number, ','))
        return refuse_line(
            margins, row->line,
            bl_phrase(pool,
                      "has %.60s, which could be a fraction or thousands; add a 0 to "
                      "a fraction, or write thousands without a mark",
                      row->number));
    const double number = bl_csv_real(row->number, comma && (!point || decimal == ',') ? ',' : '.');
    json_t *share = row->percent ? json_sprintf("%.17g%%", number) : json_real(number);
    return json_array_append_new(list, json_pack("[s s? o]", row->feature,
                                                 *row->level ? row->level : NULL, share)) == 0;
}

/* From malloc; NULL on failure. */
static char *read_file(bl_context *ctx, const char *path)
{
    BL_SCRATCH(scratch, ctx);
    margin_file margins = {scratch, {path, path}};
    if (!find_header(&margins) || !read_rows(&margins))
        return NULL;
    json_auto_t *list = json_array();
    const char decimal = decimal_mark(&margins);
    bool listed = true;
    for (int64_t i = 0; listed && i < margins.count; i++)
        listed = list_row(&margins, &margins.rows[i], decimal, list);
    char *text = listed ? json_dumps(list, JSON_COMPACT) : NULL;
    return text ? text : bl_fail_null(ctx, BALLAST_ERR_MEMORY, "no memory left to read %s", path);
}

const char *bl_read_margins(bl_pool *pool, const char *path)
{
    char *text = pool->ctx->rank == 0 ? read_file(pool->ctx, path) : NULL;
    int64_t size = text ? (int64_t)strlen(text) + 1 : 0;
    const char *copy = bl_broadcast_copy(pool, text, &size);
    free(text);
    return copy;
}
