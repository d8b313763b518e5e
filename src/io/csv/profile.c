#include "io/csv/profile.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "comm/collective.h"

enum { EXACT_DIGITS = 15, SHOWN_BYTES = 60 };

static bool is_long_whole(const char *text, size_t length)
{
    size_t sign = *text == '-';
    return length - sign > EXACT_DIGITS && strspn(text + sign, "0123456789") == length - sign &&
           strtod(text + sign, NULL) >= 0x1p53;
}

/* bl_spelling_of, with the dates told from other texts. */
static bl_spelling spelling_of(const bl_csv_profile *profile, const char *text, bl_date *date)
{
    bl_spelling spelling = bl_spelling_of(text, profile->hints->marks);
    if (spelling != BL_SPELT_TEXT || !strpbrk(text, "0123456789"))
        return spelling;
    if (bl_csv_date(text, BL_ANY_ORDER, date))
        return BL_SPELT_DATE;
    bl_date other;
    if (!bl_csv_date(text, BL_DAY_FIRST, date))
        return bl_csv_date(text, BL_MONTH_FIRST, date) ? BL_SPELT_MONTH_FIRST : BL_SPELT_TEXT;
    return bl_csv_date(text, BL_MONTH_FIRST, &other) ? BL_SPELT_EITHER_FIRST : BL_SPELT_DAY_FIRST;
}

static void tally_value(const bl_csv_profile *profile, const char *text, bl_csv_tally *tally)
{
    bl_date date = {0};
    bl_spelling spelling = spelling_of(profile, text, &date);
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
    bl_csv_profile *profile = user;
    int64_t f = file - profile->share->files;
    bool total = is_total(row);
    profile->total_rows[f] += total;
    /* Until the ranks have met: the last row's offset, and in its lowest bit whether it is one. */
    profile->last_total[f] = 2 * row->offset + total;
    profile->file_rows[f]++;
    profile->rows.count++;
    for (int c = 0; c < profile->share->shape.columns; c++) {
        const char *text = bl_record_field(row, c);
        size_t length = strlen(text);
        tally_value(profile, text, &profile->tallies[c]);
        profile->tallies[c].long_wholes += is_long_whole(text, length);
        profile->longest[c] = BL_MAX(profile->longest[c], (int64_t)length);
    }
    return true;
}

bool bl_csv_profile_columns(bl_pool *pool, const bl_csv_share *share, const bl_csv_hints *hints,
                            bl_csv_profile *profile)
{
    bl_context *ctx = pool->ctx;
    int64_t columns = share->shape.columns;
    *profile = (bl_csv_profile){share,
                                hints,
                                .file_rows = BL_NEW(pool, int64_t, share->file_count),
                                .total_rows = BL_NEW(pool, int64_t, share->file_count),
                                .last_total = BL_NEW(pool, int64_t, share->file_count),
                                .tallies = BL_NEW(pool, bl_csv_tally, columns),
                                .longest = BL_NEW(pool, int64_t, columns)};
    if (!bl_ok(ctx) || !bl_csv_scan(share, tally_row, profile))
        return false;
    int64_t counts = columns * (int64_t)(sizeof(bl_csv_tally) / sizeof(int64_t));
    if (!bl_allreduce(ctx, profile->last_total, share->file_count, BL_MAX_INT64))
        return false;
    for (int f = 0; f < share->file_count; f++)
        profile->last_total[f] = profile->last_total[f] % 2 ? profile->last_total[f] / 2 : 0;
    return bl_total(ctx, profile->total_rows, share->file_count) &&
           bl_number_items(ctx, profile->rows.count, &profile->rows) &&
           bl_total(ctx, profile->file_rows, share->file_count) &&
           bl_allreduce(ctx, profile->tallies, counts, BL_SUM_INT64) &&
           bl_allreduce(ctx, profile->longest, columns, BL_MAX_INT64);
}

int64_t bl_csv_count(const bl_csv_profile *profile, int column, bl_spellings spellings)
{
    int64_t count = 0;
    for (int s = 0; s < BL_SPELLINGS; s++)
        count += spellings & BL_SPELT(s) ? profile->tallies[column].spelt[s] : 0;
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
    return shape->names && *shape->names[column]
               ? bl_phrase(pool, "column %d (%.200s)", column, shape->names[column])
               : bl_phrase(pool, "column %d", column);
}

const char *bl_csv_column_word(bl_pool *pool, const bl_csv_shape *shape, int column)
{
    const char *name = shape->names ? shape->names[column] : "";
    bool usable = *name && !strpbrk(name, ",\n") && strlen(name) <= SHOWN_BYTES;
    return usable ? name : bl_phrase(pool, "%d", column);
}

typedef struct search {
    const bl_csv_profile *profile;
    int column;
    bl_spellings spellings;
    const char *rest;
} search;

static bool refuse_if_spelt(const bl_csv_file *file, const bl_csv_record *row, void *user)
{
    const search *sought = user;
    const bl_csv_share *share = sought->profile->share;
    const char *text = bl_record_field(row, sought->column);
    bl_date date;
    if (!(sought->spellings & BL_SPELT(spelling_of(sought->profile, text, &date))))
        return true;
    BL_SCRATCH(scratch, share->ctx);
    size_t shown = BL_MIN(strcspn(text, "\n"), SHOWN_BYTES);
    while ((text[shown] & 0xc0) == 0x80) /* within a character */
        shown--;
    return bl_fail(share->ctx, BALLAST_ERR_INPUT, "line %" PRId64 " of %s has \"%.*s%s\" in %s, %s",
                   row->line, file->name, (int)shown, text, text[shown] ? "..." : "",
                   bl_csv_describe_column(scratch, &share->shape, sought->column), sought->rest);
}

bool bl_csv_refuse_value(const bl_csv_profile *profile, int column, bl_spellings spellings,
                         const char *rest)
{
    search sought = {profile, column, spellings, rest};
    bl_context *ctx = profile->share->ctx;
    bl_csv_scan(profile->share, refuse_if_spelt, &sought);
    return bl_agree(ctx) &&
           bl_fail(ctx, BALLAST_ERR_INPUT, "an input changed while it was read; run this again");
}

bool bl_csv_refuse_stray(const bl_csv_profile *profile, int column, bl_spellings spellings,
                         const char *cause)
{
    BL_SCRATCH(scratch, profile->share->ctx);
    const char *word = bl_csv_column_word(scratch, &profile->share->shape, column);
    return bl_csv_refuse_value(
        profile, column, spellings,
        bl_phrase(scratch, "%s, or add {categorical=%s} or {exclude=%s}", cause, word, word));
}
