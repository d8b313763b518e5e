/* Margins as people list them: bl_parse_margins. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "base/texts.h"
#include "table/classes.h"
#include "weigh/margins.h"

/* How far from 1 a sum of shares may always be, and may be at most, for their rounding. */
static const double LEAST_ROUNDING = 0.002, MOST_ROUNDING = 0.03;

/* Numbers that add up to more than this are no percentages with a slip in them. */
static const double LEAST_POPULATION = 200;

typedef struct entry {
    int column;
    const char *level; /* NULL for a mean */
    double number;
    bool has_sign; /* it was written as a percentage */
} entry;

/* Without letter case, blanks and underscores. */
static const char *outline_of(bl_pool *pool, const char *name)
{
    char *outline = bl_format(pool, "%s", name), *end = outline;
    for (; outline && *name; name++)
        if (*name != ' ' && *name != '_')
            *end++ = (char)(*name >= 'A' && *name <= 'Z' ? *name - 'A' + 'a' : *name);
    if (outline)
        *end = '\0';
    return outline ? outline : "";
}

static bool is_word(bl_pool *pool, const char *name, const char *words)
{
    return strstr(words, bl_phrase(pool, "|%s|", outline_of(pool, name))) != NULL;
}

/* A new object with each name's position, under the name and under its outline after a tab. An
 * outline that several share has -1. */
static json_t *index_names(bl_context *ctx, const bl_texts *names)
{
    json_t *index = json_object();
    for (int64_t i = 0; i < names->count; i++) {
        BL_SCRATCH(scratch, ctx);
        const char *outline = bl_phrase(scratch, "\t%s", outline_of(scratch, names->items[i]));
        json_object_set_new_nocheck(index, names->items[i], json_integer(i));
        json_object_set_new_nocheck(index, outline,
                                    json_integer(json_object_get(index, outline) ? -1 : i));
    }
    return index;
}

static int find_name(bl_context *ctx, const json_t *index, const char *name)
{
    BL_SCRATCH(scratch, ctx);
    const json_t *found = json_object_get(index, name);
    if (!found)
        found = json_object_get(index, bl_phrase(scratch, "\t%s", outline_of(scratch, name)));
    return found ? (int)json_integer_value(found) : -1;
}

/* So that 51.3% and 0.513 are the same number. */
static double to_15_digits(double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.15g", value);
    return strtod(text, NULL);
}

static const char *word_of(bl_pool *pool, const json_t *value)
{
    return json_is_number(value) ? bl_phrase(pool, "%.17g", json_number_value(value))
                                 : json_string_value(value);
}

static bool read_number(const json_t *value, entry *out)
{
    const char *text = json_string_value(value);
    char *end = NULL;
    out->number = text ? strtod(text, &end) : json_number_value(value);
    if (!text)
        return json_is_number(value);
    const char *rest = end + strspn(end, " ");
    out->has_sign = *rest == '%';
    out->number = out->has_sign ? to_15_digits(out->number / 100) : out->number;
    return end != text && !rest[out->has_sign] && isfinite(out->number);
}

static bool fail_form(bl_context *ctx)
{
    return bl_fail(ctx, BALLAST_ERR_INPUT,
                   "{margins} must list features, levels and shares, with no level for a mean, as "
                   "in [[\"sex\", \"f\", 0.51], [\"age\", null, 47.5]]");
}

/* The column stays negative for a row of totals. */
static bool read_entry(bl_pool *pool, const bl_table *table, const bl_texts *names,
                       const json_t *index, const json_t *row, entry *out)
{
    bl_context *ctx = pool->ctx;
    const char *feature = word_of(pool, json_array_get(row, 0));
    *out = (entry){.level = word_of(pool, json_array_get(row, 1))};
    if (!feature || json_array_size(row) != 3 ||
        (!out->level && !json_is_null(json_array_get(row, 1))))
        return fail_form(ctx);
    if (!read_number(json_array_get(row, 2), out))
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "the margin of %s%s%s is no number; give a share, or a mean", feature,
                       out->level ? " = " : "", out->level ? out->level : "");
    int64_t position = -1;
    out->column = find_name(ctx, index, feature);
    if (out->column < 0 && bl_parse_integer(feature, &position) && position >= 0 &&
        position < table->columns)
        out->column = (int)position;
    if (out->column < 0)
        return is_word(pool, feature, "|total|sum|") ||
               bl_fail(ctx, BALLAST_ERR_INPUT,
                       "the margins name \"%.200s\", which is not among the features (a label is "
                       "none); the nearest are %s",
                       feature, bl_nearest_texts(pool, feature, names));
    if (out->level && (!*out->level || (!table->column[out->column].categorical &&
                                        is_word(pool, out->level, "|mean|na|nan|-|"))))
        out->level = NULL;
    return true;
}

static double value_of_level(bl_pool *pool, const bl_table *table, int column, const json_t *index,
                             const char *name)
{
    const bl_classes *known = &table->column[column].categories;
    double value = NAN;
    if (known->count == 0 && !bl_parse_real(name, &value))
        return is_word(pool, name, "|true|") ? 1 : is_word(pool, name, "|false|") ? 0 : NAN;
    if (known->count == 0)
        return table->type != BALLAST_FLOAT64 || table->column[column].float_bits == 32
                   ? (double)(float)value
                   : value;
    int position = find_name(pool->ctx, index, name);
    if (position < 0)
        position = bl_class_find(known, name);
    return position < 0 ? NAN : known->codes ? (double)known->codes[position] : position;
}

static bool add_mean(bl_pool *pool, const bl_table *table, const entry *given, bl_margin *mean)
{
    if (table->column[given->column].categories.count > 0 ||
        table->column[given->column].categorical)
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                       "%s holds categories, which have no mean; give each of its margins a level",
                       mean->name);
    if (!isnan(mean->mean) && mean->mean != given->number)
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                       "the margins give %s two means, %.15g and %.15g; keep one, or add the "
                       "levels if they are shares",
                       mean->name, mean->mean, given->number);
    mean->mean = given->number;
    return true;
}

static bool add_level(bl_pool *pool, const bl_table *table, const json_t *index, const entry *given,
                      bl_margin *margin)
{
    bl_context *ctx = pool->ctx;
    const bl_column *column = &table->column[margin->column];
    const double value = value_of_level(pool, table, margin->column, index, given->level);
    if (isnan(value) && is_word(pool, given->level, "|total|sum|"))
        return true;
    if (isnan(value) && column->categories.count == 0)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "%s holds numbers, so it has no level \"%.200s\"; name its values, or add a "
                       "column of such categories to the data",
                       margin->name, given->level);
    const bl_level level = {isnan(value) ? given->level : bl_level_name(pool, column, value), value,
                            given->number};
    if (level.share < 0)
        return bl_fail(ctx, BALLAST_ERR_INPUT, "the share of %s = %s is %g; give 0 or more",
                       margin->name, level.name, level.share);
    for (const bl_level *each = margin->levels; each < margin->levels + margin->count; each++)
        if (each->value == value)
            return each->share == level.share ||
                   bl_fail(ctx, BALLAST_ERR_INPUT,
                           "the margins give %s = %s two shares, %.15g and %.15g; keep one",
                           margin->name, level.name, each->share, level.share);
    margin->levels[margin->count++] = level;
    return true;
}

static int compare_levels(const void *left, const void *right)
{
    const bl_level *a = left, *b = right;
    if (isnan(a->value) || isnan(b->value))
        return isnan(a->value) != isnan(b->value) ? !!isnan(a->value) - !!isnan(b->value)
                                                  : strcmp(a->name, b->name);
    return (a->value > b->value) - (a->value < b->value);
}

static double sum_of(const bl_margin *margin)
{
    double sum = 0;
    for (int i = 0; i < margin->count; i++)
        sum += margin->levels[i].share;
    return sum;
}

/* Half a unit in the last decimal place, for each share. */
static double rounding_of(const bl_margin *margin)
{
    double places = 1;
    for (int i = 0; i < margin->count; i++) {
        const double share = margin->levels[i].share;
        while (places < 1e9 && fabs(share * places - rint(share * places)) > 1e-6)
            places *= 10;
    }
    return fmin(fmax(margin->count / places / 2, LEAST_ROUNDING), MOST_ROUNDING) + 1e-12;
}

/* What a margin's numbers are out of: 1, 100, or the population that they count. */
static double whole_of(const bl_margin *margin, bool has_signs)
{
    double largest = 0;
    for (int i = 0; i < margin->count; i++)
        largest = fmax(largest, margin->levels[i].share);
    return has_signs || largest <= 1           ? (sum_of(margin) > 50 && !has_signs ? 100 : 1)
           : sum_of(margin) > LEAST_POPULATION ? sum_of(margin)
                                               : 100;
}

static bool make_shares(bl_context *ctx, bl_margin *margin, double whole)
{
    const double given = sum_of(margin);
    for (int i = 0; i < margin->count; i++)
        margin->levels[i].share = to_15_digits(margin->levels[i].share / whole);
    const double sum = sum_of(margin), rounding = rounding_of(margin);
    if (sum > 1 + rounding)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "the shares of %s add up to %.6g; mend them, so that they make 1 or 100%%",
                       margin->name, given);
    margin->rest = sum < 1 - rounding ? 1 - sum : 0;
    if (margin->rest == 0 && fabs(sum - 1) > 1e-9)
        bl_warn(ctx, "the shares of %s add up to %.10g, and were scaled to make %g", margin->name,
                given, whole);
    for (int i = 0; margin->rest == 0 && i < margin->count; i++)
        margin->levels[i].share /= sum;
    return true;
}

/* A margin that leaves levels out cannot show its own scale, so all must agree on one. */
static bool check_wholes(bl_context *ctx, const bl_margins *margins, const double *whole)
{
    int largest = 0;
    for (int m = 0; m < margins->count; m++)
        largest = whole[m] > whole[largest] ? m : largest;
    for (int m = 0; m < margins->count; m++) {
        const bl_margin *margin = &margins->each[m];
        if (whole[m] == 0 || whole[m] >= whole[largest] * (1 - MOST_ROUNDING))
            continue;
        if (whole[m] > 100)
            return bl_fail(ctx, BALLAST_ERR_INPUT,
                           "the counts of %s add up to %.10g, but those of %s to %.10g; list every "
                           "level of each, or give shares",
                           margin->name, whole[m], margins->each[largest].name, whole[largest]);
        if (margin->rest > 0)
            return bl_fail(
                ctx, BALLAST_ERR_INPUT,
                "the margins of %s are out of %.10g, so those of %s could be read in two "
                "ways; write all as shares of 1, or with %% signs",
                margins->each[largest].name, whole[largest], margin->name);
    }
    return true;
}

/* Adds what the entries say of one column: its shares, its mean, or both. *whole is for the first
 * margin added, and stays 0 unless that has shares without signs. */
static bool add_column(bl_pool *pool, const bl_table *table, const entry *entries, int count,
                       bl_margins *margins, double *whole)
{
    const int column = entries->column;
    const bl_classes *known = &table->column[column].categories;
    json_auto_t *index = index_names(pool->ctx, &(bl_texts){known->names, known->count});
    bl_margin mean = {column, bl_feature_name(pool, table, column), .mean = NAN}, shares = mean;
    if (!(shares.levels = BL_NEW(pool, bl_level, count)))
        return false;
    bool has_signs = false;
    for (const entry *each = entries; each < entries + count; each++) {
        has_signs |= each->level && each->has_sign;
        if (each->level ? !add_level(pool, table, index, each, &shares)
                        : !add_mean(pool, table, each, &mean))
            return false;
    }
    if (shares.count > 0) {
        qsort(shares.levels, (size_t)shares.count, sizeof *shares.levels, compare_levels);
        const double out_of = whole_of(&shares, has_signs);
        if (!make_shares(pool->ctx, &shares, out_of))
            return false;
        *whole = has_signs ? 0 : out_of;
        margins->each[margins->count++] = shares;
    }
    if (!isnan(mean.mean))
        margins->each[margins->count++] = mean;
    return true;
}

static int compare_entries(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    return a->column != b->column ? a->column - b->column
                                  : (a->number > b->number) - (a->number < b->number);
}

/* They come out in the order of the columns and their values, so that of the list has no effect. */
bool bl_parse_margins(bl_pool *pool, const bl_table *table, const char *text, bl_margins *margins)
{
    bl_context *ctx = pool->ctx;
    json_auto_t *rows = json_loads(text, 0, NULL);
    if (json_array_size(rows) == 0)
        return fail_form(ctx);
    if (json_array_size(rows) > BL_MAX_CONSTRAINTS)
        return bl_fail(ctx, BALLAST_ERR_INPUT, "there are more than %d margins; merge some levels",
                       BL_MAX_CONSTRAINTS);
    const int count = (int)json_array_size(rows);
    bl_texts names = {0};
    for (int c = 0; c < table->columns; c++)
        bl_texts_add(pool, &names, bl_feature_name(pool, table, c));
    json_auto_t *index = index_names(ctx, &names);
    entry *entries = BL_NEW(pool, entry, count);
    double *whole = BL_NEW(pool, double, count + 1);
    *margins = (bl_margins){.each = BL_NEW(pool, bl_margin, count)};
    for (int i = 0; i < count && bl_ok(ctx); i++)
        if (read_entry(pool, table, &names, index, json_array_get(rows, (size_t)i), &entries[i]) &&
            entries[i].level)
            entries[i].level = bl_phrase(pool, "%s", entries[i].level);
    if (!bl_ok(ctx))
        return false;
    qsort(entries, (size_t)count, sizeof *entries, compare_entries);
    for (int first = 0, end = 0; first < count; first = end) {
        while (end < count && entries[end].column == entries[first].column)
            end++;
        if (entries[first].column >= 0 &&
            !add_column(pool, table, entries + first, end - first, margins, whole + margins->count))
            return false;
    }
    return margins->count > 0 ? check_wholes(ctx, margins, whole) : fail_form(ctx);
}
