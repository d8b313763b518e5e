/* The categories of io/csv/columns.h. Jansson's objects serve as sets of texts. */
#include <stdlib.h>
#include <string.h>

#include "comm/collective.h"
#include "io/csv/columns.h"
#include "table/table.h"

enum { MAX_CATEGORIES = BL_MAX_CLASSES, MAX_TABLE_BYTES = 64 << 20, FEW_CATEGORIES = 20 };

typedef struct text_set {
    int column;
    json_t *texts;
    int64_t bytes;
} text_set;

typedef struct collector {
    const bl_csv_profile *profile;
    text_set *sets;
    int count;
} collector;

static bool is_overfull(const text_set *set)
{
    return json_object_size(set->texts) > MAX_CATEGORIES || set->bytes > MAX_TABLE_BYTES;
}

static bool add_text(bl_context *ctx, text_set *set, const char *text)
{
    if (is_overfull(set) || json_object_get(set->texts, text))
        return true;
    set->bytes += (int64_t)strlen(text);
    return json_object_set_new_nocheck(set->texts, text, json_null()) == 0 ||
           bl_fail(ctx, BALLAST_ERR_MEMORY, "no memory left for the categories");
}

static bool collect_row(const bl_csv_file *file, const bl_csv_record *row, void *user)
{
    (void)file;
    const collector *found = user;
    for (int s = 0; s < found->count; s++) {
        text_set *set = &found->sets[s];
        const char *text = bl_record_field(row, set->column);
        if (!json_object_get(set->texts, text) && !bl_csv_text_is_missing(found->profile, text) &&
            !add_text(found->profile->share->ctx, set, text))
            return false;
    }
    return true;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool list_unknown(bl_pool *pool, const text_set *own, const text_set *known, bl_texts *list)
{
    for (void *at = json_object_iter(own->texts); at; at = json_object_iter_next(own->texts, at))
        if (!json_object_get(known->texts, json_object_iter_key(at)) &&
            !bl_texts_add(pool, list, json_object_iter_key(at)))
            return false;
    return true;
}

/* Ranks report in groups of doubling size, and only what is still new, so that the usual case of
 * every rank having every category costs no more than one list. */
static bool unite(bl_context *ctx, const text_set *own, text_set *known)
{
    for (int first = 0; first < ctx->ranks && !is_overfull(known); first = 2 * first + 1) {
        BL_SCRATCH(scratch, ctx);
        bl_texts news = {0};
        bl_texts all = {0};
        if (ctx->rank >= first && ctx->rank <= 2 * first)
            list_unknown(scratch, own, known, &news);
        if (!bl_texts_gather(scratch, &news, &all))
            return false;
        for (int64_t i = 0; i < all.count; i++)
            if (!add_text(ctx, known, all.items[i]))
                return false;
    }
    return true;
}

static bool make_table(bl_pool *pool, const bl_csv_profile *profile, const text_set *own,
                       bl_texts *table)
{
    bl_context *ctx = pool->ctx;
    json_auto_t *texts = json_object();
    text_set known = {own->column, texts};
    if (!unite(ctx, own, &known))
        return false;
    const bl_csv_shape *shape = &profile->share->shape;
    if (is_overfull(&known))
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "%s has too many different texts for categories (the limit is %d, or 64 "
                       "MiB); leave it out with {exclude=%s}",
                       bl_csv_describe_column(pool, shape, own->column), MAX_CATEGORIES,
                       bl_csv_column_word(pool, shape, own->column));
    for (void *at = json_object_iter(texts); at; at = json_object_iter_next(texts, at))
        if (!bl_texts_add(pool, table, bl_format(pool, "%s", json_object_iter_key(at))))
            return false;
    if (table->count > 0)
        qsort((void *)table->items, (size_t)table->count, sizeof *table->items, compare_texts);
    return true;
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

static void warn_of_lookalikes(bl_context *ctx, const char *column, const bl_texts *table)
{
    json_auto_t *first_with = json_object();
    for (int64_t i = 0; i < table->count; i++) {
        BL_SCRATCH(scratch, ctx);
        const char *outline = outline_of(scratch, table->items[i]);
        const json_t *first = json_object_get(first_with, outline);
        if (first) {
            bl_warn(ctx,
                    "%s has both \"%.200s\" and \"%.200s\", which count as different; if they mean "
                    "the same, spell them alike",
                    column, table->items[json_integer_value(first)], table->items[i]);
            return;
        }
        json_object_set_new_nocheck(first_with, outline, json_integer(i));
    }
}

static void warn_of_doubts(const bl_csv_profile *profile, const bl_csv_columns *columns, int c)
{
    bl_context *ctx = profile->share->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_texts *table = &columns->all[c].categories;
    const char *column = bl_csv_describe_column(scratch, &profile->share->shape, c);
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
    collector found = {profile, BL_NEW(scratch, text_set, count), 0};
    if (!found.sets)
        return false;
    for (int c = 0; c < count; c++)
        if (columns->all[c].kind == BL_CSV_TEXT)
            found.sets[found.count++] = (text_set){c, json_object()};
    if (found.count > 0)
        bl_csv_scan(profile->share, collect_row, &found);
    for (int s = 0; s < found.count; s++) {
        int c = found.sets[s].column;
        if (bl_ok(pool->ctx) &&
            make_table(pool, profile, &found.sets[s], &columns->all[c].categories))
            warn_of_doubts(profile, columns, c);
        json_decref(found.sets[s].texts);
    }
    return bl_ok(pool->ctx);
}

int64_t bl_csv_code(const bl_csv_column *column, const char *text)
{
    const bl_texts *table = &column->categories;
    if (table->count == 0)
        return -1;
    const char **found = (const char **)bsearch((const void *)&text, (const void *)table->items,
                                                (size_t)table->count, sizeof text, compare_texts);
    return found ? found - table->items : -1;
}
