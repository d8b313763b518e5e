/* The categories of io/csv/columns.h. */
#include <string.h>

#include "io/csv/columns.h"
#include "io/read/digest.h"

enum { MAX_TABLE_BYTES = 64 << 20, FEW_CATEGORIES = 20 };

typedef struct collector {
    const bl_csv_profile *profile;
    bl_csv_column *all;
    int *text_columns, count;
} collector;

static bool collect_row(const bl_csv_file *file, const bl_csv_record *row, void *user)
{
    (void)file;
    const collector *found = user;
    for (int i = 0; i < found->count; i++) {
        const int c = found->text_columns[i];
        const char *text = bl_record_field(row, c);
        const size_t length = strlen(text);
        const uint64_t hash = bl_hash_bytes(text, length);
        if (!bl_dictionary_has(&found->all[c].texts, hash) &&
            !bl_csv_text_is_missing(found->profile, text) &&
            !bl_dictionary_learn(&found->all[c].texts, hash, text, length))
            return false;
    }
    return true;
}

static bl_dictionary dictionary_for(bl_pool *pool, const bl_csv_shape *shape, int c)
{
    const char *column = bl_csv_describe_column(pool, shape, c);
    const char *refusal =
        bl_phrase(pool,
                  "%s has too many different texts for categories (the limit is %d, or 64 "
                  "MiB); leave it out with {exclude=%s}",
                  column, BL_MAX_CLASSES, bl_csv_column_word(pool, shape, c));
    return (bl_dictionary){pool, column, MAX_TABLE_BYTES, refusal};
}

/* What is left of a text without the slips that split a category in two: letter case, accents,
 * full-width letters and a final stop. In pool. */
static const char *outline_of(bl_pool *pool, const char *text)
{
    char *outline = bl_csv_map_text(
        pool, text, UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_STRIPMARK);
    char *stop = outline ? strrchr(outline, '.') : NULL;
    if (stop && !stop[1])
        *stop = '\0';
    return outline;
}

static void warn_of_lookalikes(bl_context *ctx, const char *column, const bl_classes *table)
{
    json_auto_t *first_with = json_object();
    for (int64_t i = 0; i < table->count; i++) {
        BL_SCRATCH(scratch, ctx);
        const char *outline = outline_of(scratch, table->names[i]);
        const json_t *first = json_object_get(first_with, outline);
        if (first) {
            bl_warn(ctx,
                    "%s has both \"%.200s\" and \"%.200s\", which count as different; if they mean "
                    "the same, spell them alike",
                    column, table->names[json_integer_value(first)], table->names[i]);
            return;
        }
        json_object_set_new_nocheck(first_with, outline, json_integer(i));
    }
}

static void warn_of_doubts(const bl_csv_profile *profile, const bl_csv_columns *columns, int c)
{
    bl_context *ctx = profile->share->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_classes *table = &columns->all[c].categories;
    const char *column = columns->all[c].texts.column;
    warn_of_lookalikes(ctx, column, table);
    if (table->count == 0 || columns->all[c].categorical)
        return;
    const char *doubt = NULL;
    if (2 * bl_csv_count(profile, c, BL_DATE_SPELLINGS) > profile->rows.total)
        doubt = "holds dates";
    else if (table->count >= FEW_CATEGORIES && 2 * table->count > profile->rows.total)
        doubt = "has a different text in most rows";
    if (doubt && c == columns->label)
        bl_warn(ctx, "the label, %s, %s; choose another with {label}", column, doubt);
    else if (doubt)
        bl_warn(ctx, "%s %s, and is stored as categories with no order; {exclude=%s} leaves it out",
                column, doubt, bl_csv_column_word(scratch, &profile->share->shape, c));
}

bool bl_csv_find_categories(bl_pool *pool, const bl_csv_profile *profile, bl_csv_columns *columns)
{
    BL_SCRATCH(scratch, pool->ctx);
    int count = profile->share->shape.columns;
    collector found = {profile, columns->all, BL_NEW(scratch, int, count)};
    for (int c = 0; found.text_columns && c < count; c++) {
        if (columns->all[c].kind == BL_CSV_TEXT) {
            columns->all[c].texts = dictionary_for(pool, &profile->share->shape, c);
            found.text_columns[found.count++] = c;
        }
    }
    if (found.count > 0)
        bl_csv_scan(profile->share, collect_row, &found);
    for (int i = 0; i < found.count && bl_ok(pool->ctx); i++) {
        bl_csv_column *column = &columns->all[found.text_columns[i]];
        if (bl_dictionary_settle(&column->texts, pool, &column->categories))
            warn_of_doubts(profile, columns, found.text_columns[i]);
    }
    return bl_ok(pool->ctx);
}
