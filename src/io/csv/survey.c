#include "io/csv/survey.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/collective.h"
#include "core/texts.h"

enum { EXACT_DIGITS = 15, SHOWN_BYTES = 60 };

static bool is_long_whole(const char *text, size_t length)
{
    size_t sign = *text == '-';
    return length - sign > EXACT_DIGITS && strspn(text + sign, "0123456789") == length - sign &&
           strtod(text + sign, NULL) >= 0x1p53;
}

static bool tally_row(const bl_csv_file *file, const bl_csv_record *row, void *user)
{
    bl_csv_survey *survey = user;
    survey->file_rows[file - survey->share->files]++;
    survey->rows.count++;
    for (int c = 0; c < survey->share->shape.columns; c++) {
        const char *text = bl_record_field(row, c);
        size_t length = strlen(text);
        survey->tallies[c].spelt[bl_spelling_of(text, survey->hints->marks)]++;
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
    *survey = (bl_csv_survey){share, hints, .file_rows = BL_NEW(pool, int64_t, share->file_count),
                              .tallies = BL_NEW(pool, bl_csv_tally, columns),
                              .longest = BL_NEW(pool, int64_t, columns)};
    if (!bl_ok(ctx) || !bl_csv_scan(share, tally_row, survey))
        return false;
    int64_t counts = columns * (int64_t)(sizeof(bl_csv_tally) / sizeof(int64_t));
    return bl_number_items(ctx, survey->rows.count, &survey->rows) &&
           bl_total(ctx, survey->file_rows, share->file_count) &&
           bl_allreduce(ctx, survey->tallies, counts, MPI_INT64_T, MPI_SUM) &&
           bl_allreduce(ctx, survey->longest, columns, MPI_INT64_T, MPI_MAX);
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
    if (!(sought->spellings & BL_SPELT(bl_spelling_of(text, sought->survey->hints->marks))))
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
