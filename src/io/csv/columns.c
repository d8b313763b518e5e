#include "io/csv/columns.h"

#include <inttypes.h>
#include <string.h>

#include "base/options.h"

static const bl_spellings absent = BL_SPELT(BL_SPELT_BLANK) | BL_SPELT(BL_SPELT_MARK);
static const bl_spellings textual = BL_SPELT(BL_SPELT_TEXT) | BL_DATE_SPELLINGS;

static bl_spellings numbers_with(char decimal)
{
    return bl_spellings_read_as(decimal, BL_WHOLE) | bl_spellings_read_as(decimal, BL_REAL);
}

static bl_spellings numeric_looking(void)
{
    return numbers_with('.') | numbers_with(',') | BL_SPELT(BL_SPELT_FORMATTED);
}

static bool has_name(const bl_csv_shape *shape, int column)
{
    return shape->names && *shape->names[column];
}

/* ---- The flags that name columns ---- */

static int find_column(bl_context *ctx, const bl_csv_shape *shape, const char *option,
                       const char *typed)
{
    BL_SCRATCH(scratch, ctx);
    const char *name = bl_csv_map_text(scratch, typed, UTF8PROC_COMPOSE);
    if (!name)
        return -1;
    int found = -1;
    for (int c = 0; shape->names && c < shape->columns; c++) {
        if (strcmp(shape->names[c], name) != 0)
            continue;
        if (found >= 0) {
            bl_record_failure(ctx, BALLAST_ERR_INPUT,
                              "{%s}: columns %d and %d are both called \"%s\"; give the index",
                              option, found, c, name);
            return -1;
        }
        found = c;
    }
    int64_t index;
    if (found >= 0)
        return found;
    if (bl_parse_integer(name, &index) && index >= -shape->columns && index < shape->columns)
        return (int)(index < 0 ? index + shape->columns : index);
    bl_texts names = {shape->names, shape->columns, shape->columns};
    bl_record_failure(ctx, BALLAST_ERR_INPUT,
                      "{%s}: there is no column \"%s\"; give an index from 0 to %d%s%s", option,
                      name, shape->columns - 1,
                      shape->names ? ", or a name such as " : ", as the file has no header",
                      shape->names ? bl_nearest_texts(scratch, name, &names) : "");
    return -1;
}

/* One mark per column, in pool. */
static bool *mark_columns(bl_pool *pool, const bl_csv_shape *shape, const char *option,
                          const char *list)
{
    bool *marked = BL_NEW(pool, bool, shape->columns);
    char **names = list ? bl_split(pool, list, ',', NULL) : NULL;
    for (; marked && names && *names; names++) {
        int column = find_column(pool->ctx, shape, option, *names);
        if (column < 0)
            return NULL;
        marked[column] = true;
    }
    return bl_ok(pool->ctx) ? marked : NULL;
}

/* A delimiter at the end of each line, or a spreadsheet's margin, makes a column of nothing. */
static bool is_padding(const bl_csv_profile *profile, int column)
{
    const bl_csv_shape *shape = &profile->share->shape;
    return !has_name(shape, column) && profile->longest[column] == 0;
}

static bool choose_columns(bl_pool *pool, const bl_csv_profile *profile,
                           const bl_csv_choices *choices, bl_csv_columns *columns)
{
    BL_SCRATCH(scratch, pool->ctx);
    const bl_csv_shape *shape = &profile->share->shape;
    const bool *excluded = mark_columns(scratch, shape, "exclude", choices->exclude);
    const bool *categorical = mark_columns(scratch, shape, "categorical", choices->categorical);
    if (!excluded || !categorical)
        return false;
    columns->label = -1;
    for (int c = 0; c < shape->columns; c++) {
        if (excluded[c] || is_padding(profile, c))
            continue;
        columns->all[c] = (bl_csv_column){BL_CSV_REAL, categorical[c]};
        columns->label = c;
    }
    if (choices->label && strcmp(choices->label, "none") == 0)
        columns->label = -1;
    else if (choices->label)
        columns->label = find_column(pool->ctx, shape, "label", choices->label);
    if (columns->label >= 0)
        columns->all[columns->label].kind = BL_CSV_REAL;
    for (int c = 0; c < shape->columns; c++)
        if (columns->all[c].kind != BL_CSV_LEFT_OUT && c != columns->label)
            columns->features[columns->feature_count++] = c;
    return bl_ok(pool->ctx) &&
           (columns->feature_count > 0 || bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                                                  "%s has no column left for the features; check "
                                                  "{delimiter} and {exclude}, or add {label=none}",
                                                  profile->share->files[0].name));
}

/* ---- Numbers or text ---- */

static bool is_mostly_numeric(const bl_csv_profile *profile, int column)
{
    int64_t numbers = bl_csv_count(profile, column, numeric_looking());
    int64_t words = bl_csv_count(profile, column, textual);
    int64_t weak_marks = bl_csv_count(profile, column, BL_SPELT(BL_SPELT_WEAK_MARK));
    return numbers >= words && (numbers > 0 || weak_marks == 0);
}

/* The first column of numbers that has one of these spellings, or -1. */
static int first_spelt(const bl_csv_profile *profile, const bl_csv_columns *columns,
                       bl_spellings spellings)
{
    for (int c = 0; c < profile->share->shape.columns; c++) {
        const bl_csv_column *column = &columns->all[c];
        if (column->kind != BL_CSV_LEFT_OUT && !column->categorical &&
            is_mostly_numeric(profile, c) && bl_csv_count(profile, c, spellings) > 0)
            return c;
    }
    return -1;
}

static bool uses_delimiter(const bl_csv_share *share, char delimiter)
{
    for (int f = 0; f < share->file_count; f++)
        if (share->files[f].delimiter == delimiter)
            return true;
    return false;
}

/* A value such as 2.5 or 2,5 settles the mark for all the files; 1.234 and 1,234 do not. */
static bool choose_decimal(const bl_csv_profile *profile, bl_csv_columns *columns)
{
    BL_SCRATCH(scratch, profile->share->ctx);
    columns->decimal = profile->hints->decimal;
    if (columns->decimal)
        return true;
    bl_spellings only_comma = numbers_with(',') & ~numbers_with('.');
    int point = first_spelt(profile, columns, numbers_with('.') & ~numbers_with(','));
    int comma = first_spelt(profile, columns, only_comma);
    columns->decimal = comma >= 0 ? ',' : '.';
    if (point >= 0 && comma >= 0)
        return bl_csv_refuse_value(
            profile, comma, only_comma,
            bl_phrase(scratch, "though other numbers have a decimal point; mend the file, or say "
                               "which mark is right with {decimal=.} or {decimal=,}"));
    if (point >= 0 || comma >= 0)
        return true;
    bl_spellings doubtful = BL_SPELT(bl_spelling_of_readings(BL_WHOLE, BL_REAL));
    if (uses_delimiter(profile->share, ';'))
        doubtful |= BL_SPELT(bl_spelling_of_readings(BL_REAL, BL_WHOLE));
    int column = first_spelt(profile, columns, doubtful);
    return column < 0 || bl_csv_refuse_value(
                             profile, column, doubtful,
                             bl_phrase(scratch, "which could be a fraction or thousands; name the "
                                                "decimal mark with {decimal=.} or {decimal=,}"));
}

static bool refuse_stray(const bl_csv_profile *profile, int c, bl_spellings strays)
{
    BL_SCRATCH(scratch, profile->share->ctx);
    bl_spellings formatted = BL_SPELT(BL_SPELT_FORMATTED);
    const char *cause =
        bl_phrase(scratch, "which has the other decimal mark; mend it, check {decimal}");
    if (bl_csv_count(profile, c, textual) > 0) {
        strays = textual;
        cause = bl_phrase(scratch, "which otherwise holds numbers; mend it, list it in "
                                   "{missing-values}, pass over a second header with {skip-rows}");
    } else if (bl_csv_count(profile, c, formatted) > 0) {
        strays = formatted;
        cause = "which is not a plain number; save the column without units or brackets";
    }
    return bl_csv_refuse_stray(profile, c, strays, cause);
}

static bool choose_kind(const bl_csv_profile *profile, int c, bl_csv_columns *columns)
{
    bl_csv_column *column = &columns->all[c];
    bl_spellings strays = ~(BL_MISSING_SPELLINGS | numbers_with(columns->decimal));
    bool has_strays = bl_csv_count(profile, c, strays) > 0;
    if (!is_mostly_numeric(profile, c) || (has_strays && column->categorical)) {
        *column =
            (bl_csv_column){BL_CSV_TEXT, column->categorical, bl_csv_count(profile, c, absent)};
        return true;
    }
    if (has_strays)
        return refuse_stray(profile, c, strays);
    column->missing = bl_csv_count(profile, c, BL_MISSING_SPELLINGS);
    bool whole = profile->tallies[c].fractions[columns->decimal == ','] == 0;
    bool needs_nan =
        column->missing == profile->rows.total || (c == columns->label && column->missing);
    column->kind = whole && !needs_nan ? BL_CSV_WHOLE : BL_CSV_REAL;
    return true;
}

static void warn_of_surprises(const bl_csv_profile *profile, const bl_csv_columns *columns, int c)
{
    bl_context *ctx = profile->share->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_csv_shape *shape = &profile->share->shape;
    const bl_csv_column *column = &columns->all[c];
    const char *name = bl_csv_describe_column(scratch, shape, c);
    bool is_label = c == columns->label;
    int64_t numbers = bl_csv_count(profile, c, numeric_looking());
    if (column->kind == BL_CSV_TEXT && !column->categorical && numbers > 0)
        bl_warn(ctx, "%s is mostly text, so its %" PRId64 " numbers are categories too", name,
                numbers);
    if (profile->tallies[c].long_wholes > 0 && column->kind != BL_CSV_TEXT &&
        !(is_label && column->kind == BL_CSV_WHOLE))
        bl_warn(ctx, "%s has whole numbers beyond 2^53, which float64 rounds", name);
    if (is_label && column->missing > 0)
        bl_warn(ctx, "%" PRId64 " rows have no label in %s", column->missing, name);
    if (!is_label && c == 0 && shape->names && !has_name(shape, c))
        bl_warn(ctx, "column 0 has no name; if it only numbers the rows, add {exclude=0}");
}

bool bl_csv_decide(bl_pool *pool, const bl_csv_profile *profile, const bl_csv_choices *choices,
                   bl_csv_columns *columns)
{
    int count = profile->share->shape.columns;
    *columns = (bl_csv_columns){.all = BL_NEW(pool, bl_csv_column, count),
                                .features = BL_NEW(pool, int, count)};
    if (!bl_ok(pool->ctx) || !choose_columns(pool, profile, choices, columns) ||
        !bl_csv_find_dates(profile, columns) || !choose_decimal(profile, columns))
        return false;
    for (int c = 0; c < count; c++) {
        if (columns->all[c].kind == BL_CSV_LEFT_OUT || columns->all[c].kind == BL_CSV_DATE)
            continue;
        if (!choose_kind(profile, c, columns))
            return false;
        warn_of_surprises(profile, columns, c);
    }
    return true;
}

bool bl_csv_text_is_missing(const bl_csv_profile *profile, const char *text)
{
    return (BL_SPELT(bl_spelling_of(text, profile->hints->marks)) & absent) != 0;
}
