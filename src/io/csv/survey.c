#include "io/csv/survey.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/collective.h"
#include "core/texts.h"

enum { EXACT_DIGITS = 15, SHOWN_BYTES = 60 };

static bool is_long_whole(const char *text, size_t length)
{
    size_t sign = *text == '-';
    return length - sign > EXACT_DIGITS && strspn(text + sign, "0123456789") == length - sign &&
           strtod(text + sign, NULL) >= 0x1p53;
}

/* bl_spelling_of, with the dates told from other texts. */
static bl_spelling spelling_of(const bl_csv_survey *survey, const char *text, bl_date *date)
{
    bl_spelling spelling = bl_spelling_of(text, survey->hints->marks);
    if (spelling != BL_SPELT_TEXT || !strpbrk(text, "0123456789"))
        return spelling;
    if (bl_csv_date(text, BL_ANY_ORDER, date))
        return BL_SPELT_DATE;
    bl_date other;
    if (!bl_csv_date(text, BL_DAY_FIRST, date))
        return bl_csv_date(text, BL_MONTH_FIRST, date) ? BL_SPELT_MONTH_FIRST : BL_SPELT_TEXT;
    return bl_csv_date(text, BL_MONTH_FIRST, &other) ? BL_SPELT_EITHER_FIRST : BL_SPELT_DAY_FIRST;
}

static void tally_value(const bl_csv_survey *survey, const char *text, bl_csv_tally *tally)
{
    bl_date date = {0};
    bl_spelling spelling = spelling_of(survey, text, &date);
    tally->spelt[spelling]++;
    tally->short_years += spelling >= BL_SPELT_DATE && date.short_year;
    for (int mark = 0; mark < 2; mark++) {
        if (tally->fractions[mark] || bl_reading_of(spelling, ".,"[mark]) != BL_REAL)
            continue;
        double value = bl_csv_real(text, ".,"[mark]);
        tally->fractions[mark] = value != rint(value) || fabs(value) >= 0x1p53;
    }
}

/* As spreadsheets label such a row, in its first field that is not empty. */
static bool is_total(const bl_csv_record *row)
{
    static const char *const words[] = {"total", "totals", "grand total",
                                        "sum",   "totale", "totaal",
                                        "summe", "gesamt", "gesamtergebnis"};
    const char *const *field = row->fields;
    while (!**field)
        field++;
    size_t length = strlen(*field);
    length -= (*field)[length - 1] == ':';
    for (int w = 0; w < BL_COUNT(words); w++)
        if (strlen(words[w]) == length && strncasecmp(*field, words[w], length) == 0)
            return true;
    return false;
}

static bool tally_row(const bl_csv_file *file, const bl_csv_record *row, void *user)
{
    bl_csv_survey *survey = user;
    int64_t f = file - survey->share->files;
    bool total = is_total(row);
    survey->total_rows[f] += total;
    /* Until the ranks have met: the last row's offset, and in its lowest bit whether it is one. */
    survey->last_total[f] = 2 * row->offset + total;
    survey->file_rows[f]++;
    survey->rows.count++;
    for (int c = 0; c < survey->share->shape.columns; c++) {
        const char *text = bl_record_field(row, c);
        size_t length = strlen(text);
        tally_value(survey, text, &survey->tallies[c]);
        survey->tallies[c].long_wholes += is_long_whole(text, length);
        survey->longest[c] = BL_MAX(survey->longest[c], (int64_t)length);
    }
    return true;
}

bool bl_csv_take_survey(bl_pool *pool, const bl_csv_share *share, const bl_csv_hints *hints,
                        bl_csv_survey *survey)
{
    bl_context *ctx = pool->ctx;
    int64_t columns = share->shape.columns;
    *survey = (bl_csv_survey){share,
                              hints,
                              .file_rows = BL_NEW(pool, int64_t, share->file_count),
                              .total_rows = BL_NEW(pool, int64_t, share->file_count),
                              .last_total = BL_NEW(pool, int64_t, share->file_count),
                              .tallies = BL_NEW(pool, bl_csv_tally, columns),
                              .longest = BL_NEW(pool, int64_t, columns)};
    if (!bl_ok(ctx) || !bl_csv_scan(share, tally_row, survey))
        return false;
    int64_t counts = columns * (int64_t)(sizeof(bl_csv_tally) / sizeof(int64_t));
    if (!bl_allreduce(ctx, survey->last_total, share->file_count, MPI_INT64_T, MPI_MAX))
        return false;
    for (int f = 0; f < share->file_count; f++)
        survey->last_total[f] = survey->last_total[f] % 2 ? survey->last_total[f] / 2 : 0;
    return bl_total(ctx, survey->total_rows, share->file_count) &&
           bl_number_items(ctx, survey->rows.count, &survey->rows) &&
           bl_total(ctx, survey->file_rows, share->file_count) &&
           bl_allreduce(ctx, survey->tallies, counts, MPI_INT64_T, MPI_SUM) &&
           bl_allreduce(ctx, survey->longest, columns, MPI_INT64_T, MPI_MAX);
}

bool bl_csv_has_fractions(const bl_csv_survey *survey, int column, char decimal)
{
    return survey->tallies[column].fractions[decimal == ','] > 0;
}

int64_t bl_csv_count(const bl_csv_survey *survey, int column, bl_spellings spellings)
{
    int64_t count = 0;
    for (int s = 0; s < BL_SPELLINGS; s++)
        count += spellings & BL_SPELT(s) ? survey->tallies[column].spelt[s] : 0;
    return count;
}

bl_spellings bl_spellings_read_as(char decimal, bl_reading reading)
{
    bl_spellings spellings = 0;
    for (int s = 0; s < BL_SPELLINGS; s++)
        spellings |= bl_reading_of((bl_spelling)s, decimal) == reading ? BL_SPELT(s) : 0;
    return spellings;
}

const char *bl_csv_describe_column(bl_pool *pool, const bl_csv_shape *shape, int column)
{
    const char *text = shape->names && *shape->names[column]
                           ? bl_format(pool, "column %d (%.200s)", column, shape->names[column])
                           : bl_format(pool, "column %d", column);
    return text ? text : "a column";
}

const char *bl_csv_column_word(bl_pool *pool, const bl_csv_shape *shape, int column)
{
    const char *name = shape->names ? shape->names[column] : "";
    bool usable = *name && !strpbrk(name, ",\n") && strlen(name) <= SHOWN_BYTES;
    const char *word = usable ? bl_shell_word(pool, name) : bl_format(pool, "%d", column);
    return word ? word : "COLUMN";
}

typedef struct search {
    const bl_csv_survey *survey;
    int column;
    bl_spellings spellings;
    const char *rest;
} search;

static bool refuse_if_spelt(const bl_csv_file *file, const bl_csv_record *row, void *user)
{
    const search *sought = user;
    const bl_csv_share *share = sought->survey->share;
    const char *text = bl_record_field(row, sought->column);
    bl_date date;
    if (!(sought->spellings & BL_SPELT(spelling_of(sought->survey, text, &date))))
        return true;
    BL_SCRATCH(scratch, share->ctx);
    size_t shown = BL_MIN(strcspn(text, "\n"), SHOWN_BYTES);
    while ((text[shown] & 0xc0) == 0x80) /* within a character */
        shown--;
    return bl_fail(share->ctx, BALLAST_ERR_INPUT, "line %" PRId64 " of %s has \"%.*s%s\" in %s, %s",
                   row->line, file->name, (int)shown, text, text[shown] ? "..." : "",
                   bl_csv_describe_column(scratch, &share->shape, sought->column), sought->rest);
}

bool bl_csv_refuse_value(const bl_csv_survey *survey, int column, bl_spellings spellings,
                         const char *rest)
{
    search sought = {survey, column, spellings, rest};
    bl_context *ctx = survey->share->ctx;
    if (rest)
        bl_csv_scan(survey->share, refuse_if_spelt, &sought);
    return bl_agree(ctx) &&
           bl_fail(ctx, BALLAST_ERR_INPUT, "an input changed while it was read; run this again");
}
