#include "table/column_list.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/texts.h"
#include "table/band.h"

enum { MAX_INDEX_DIGITS = 18 };

static const char *parse_index(const char *text, int64_t *index)
{
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > MAX_INDEX_DIGITS)
        return NULL;
    *index = strtoll(text, NULL, 10);
    return text + digits;
}

bool bl_parse_range(const char *text, int64_t *first, int64_t *last)
{
    const char *rest = parse_index(text, first);
    if (rest)
        *last = *first;
    if (rest && *rest == '-')
        rest = parse_index(rest + 1, last);
    return rest && *rest == '\0';
}

static bool mark_word(const bl_table *table, const char *word, bool *listed)
{
    bool found = false;
    for (int j = 0; j < table->columns; j++) {
        const char *name = table->column[j].name;
        if (name && (strcmp(name, word) == 0 || fnmatch(word, name, FNM_NOESCAPE) == 0))
            found = listed[j] = true;
    }
    int64_t first = 0, last = 0;
    if (found || !bl_parse_range(word, &first, &last) || first > last || last >= table->columns)
        return found;
    for (int64_t j = first; j <= last; j++)
        listed[j] = true;
    return true;
}

static bool refuse_word(bl_pool *pool, const bl_table *table, const char *option, const char *word)
{
    bl_texts names = {0};
    for (int j = 0; j < table->columns; j++)
        if (table->column[j].name && !bl_texts_add(pool, &names, table->column[j].name))
            return false;
    return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                   "{%s}: there is no feature '%s'; the indices are 0 to %d%s%s", option, word,
                   table->columns - 1, names.count ? ", and the nearest names " : "",
                   bl_nearest_texts(pool, word, &names));
}

typedef struct copying {
    bl_context *ctx;
    const int *features;
    const bl_table *out;
} copying;

static bool copy_band(void *user, const bl_table *band, int64_t row)
{
    const copying *job = user;
    BL_SCRATCH(scratch, job->ctx);
    const size_t size = bl_row_bytes(job->out);
    bl_table narrow;
    if (!bl_table_project(scratch, band, job->features, job->out->columns, &narrow))
        return false;
    memcpy((char *)job->out->values + (size_t)row * size, narrow.values,
           (size_t)band->rows.count * size);
    return true;
}

bool bl_table_of_listed(bl_pool *pool, const bl_table *table, const char *option, const char *list,
                        bl_table *out)
{
    BL_SCRATCH(scratch, pool->ctx);
    char **words = list ? bl_split(scratch, list, ',', NULL) : NULL;
    bool *listed = BL_NEW(scratch, bool, table->columns);
    int *features = BL_NEW(scratch, int, table->columns), count = 0;
    bl_column *column = BL_NEW(pool, bl_column, table->columns);
    if (!bl_ok(pool->ctx))
        return false;
    for (char **word = words; word && *word; word++)
        if (!mark_word(table, *word, listed))
            return refuse_word(scratch, table, option, *word);
    for (int j = 0; j < table->columns; j++) {
        if (list && !listed[j])
            continue;
        column[count] = table->column[j];
        column[count].name = column[count].name ? column[count].name : bl_format(pool, "%d", j);
        features[count++] = j;
    }
    const bl_table whole = *table;
    *out = whole;
    out->columns = count;
    out->column = column;
    out->feed = NULL;
    if (count == whole.columns && !whole.feed)
        return bl_ok(pool->ctx);
    out->values = bl_alloc(pool, whole.rows.count, bl_row_bytes(out));
    return bl_ok(pool->ctx) && bl_visit_table(&whole, (bl_band){0, whole.rows.count},
                                              bl_band_length(bl_row_bytes(&whole)), copy_band,
                                              &(copying){pool->ctx, features, out});
}
