#include "io/read/guess.h"

#include <fnmatch.h>
#include <string.h>

#include "io/read/column_spec.h"
#include "io/read/conventions.h"
#include "io/read/resolve.h"

enum { MAX_LABEL_GUESSES = 8, MAX_SEARCHED_CELLS = 4096 };

/* Likeliest first. A bare "y" among x and z is a coordinate, and fails as a label when tried. */
static const char *const label_patterns[] = {"y",        "label*",  "target*", "class",   "classes",
                                             "*label*",  "*class*", "*signal", "outcome", "type",
                                             "category", "*_type",  "y_*",     "is_*"};

static double number_columns(const bl_row_format *format)
{
    double count = 0;
    for (int f = 0; f < format->field_count; f++)
        if (bl_field_is_number(&format->fields[f]) && !format->fields[f].aside)
            count += (double)(format->cells * format->fields[f].length);
    return count;
}

static bool is_vector(const bl_catalog_entry *entry)
{
    return entry->format.rank == 1 && !bl_has_records(&entry->format) &&
           number_columns(&entry->format) == 1;
}

static bool are_siblings(const bl_catalog_entry *a, const bl_catalog_entry *b)
{
    size_t folder = (size_t)(strrchr(a->path, '/') - a->path) + 1;
    return a->format.dims[0] == b->format.dims[0] && is_vector(b) &&
           strncmp(a->path, b->path, folder) == 0 && !strchr(b->path + folder, '/');
}

/* 0 unless the entry is the first of its siblings. */
static double count_siblings(const bl_catalog *catalog, int64_t position)
{
    const bl_catalog_entry *entry = &catalog->entries[position];
    for (int64_t i = position; i-- > 0;)
        if (are_siblings(entry, &catalog->entries[i]))
            return 0;
    double count = 0;
    for (int64_t i = position; i < catalog->count; i++)
        count += are_siblings(entry, &catalog->entries[i]);
    return count;
}

const char *bl_guess_features(bl_pool *pool, hid_t file, const bl_catalog *catalog, int64_t *rows)
{
    const char *best = NULL;
    double best_score = 0;
    for (int64_t i = 0; i < catalog->count; i++) {
        const bl_catalog_entry *entry = &catalog->entries[i];
        const char *path = entry->path, *group = bl_place_of(pool, file, path).group;
        bl_group_kind kind = bl_group_kind_of(pool->ctx, file, group);
        if (kind == BL_GROUP_SPARSE || kind == BL_GROUP_CATEGORICAL ||
            bl_is_label(pool->ctx, file, path))
            continue;
        double height = (double)entry->format.dims[0];
        double width =
            is_vector(entry) ? count_siblings(catalog, i) : number_columns(&entry->format);
        /* A flat matrix with more columns than rows is seldom the table. */
        double score =
            height * (entry->format.rank == 2 && !bl_is_sparse(&entry->format) && width > height
                          ? 1
                          : width);
        if (strcmp(path, "/X") == 0 &&
            (!entry->format.fields || number_columns(&entry->format) > 0))
            score = 0x1p100;
        else if (kind == BL_GROUP_FRAME)
            path = group;
        else if (is_vector(entry) && width > 1)
            path = bl_member_path(pool, group, "*");
        if (path && score > best_score) {
            best_score = score;
            best = path;
            *rows = (int64_t)entry->format.dims[0];
        }
    }
    return best ? bl_escape_name(pool, best) : NULL;
}

enum { GRADES = BL_COUNT(label_patterns) + 1 };

/* The list for a column, of GRADES lists from the likeliest on; NULL for no sign of a label. */
static bl_texts *list_for(bl_texts *graded, const char *name, bool holds_categories)
{
    for (int i = 0; name && i < BL_COUNT(label_patterns); i++)
        if (fnmatch(label_patterns[i], name, FNM_CASEFOLD) == 0)
            return &graded[i];
    return holds_categories ? &graded[GRADES - 1] : NULL;
}

static bool add_guesses(bl_schema *schema, const bl_catalog_entry *entry, bl_texts *graded)
{
    bl_pool *pool = schema->pool;
    const char *path = bl_escape_name(pool, entry->path);
    bl_sources columns = {0};
    if (!path || !bl_find_columns(schema, "label", path, &columns))
        return false;
    bool several = columns.count > 1 || bl_has_records(&entry->format);
    for (const bl_source *column = columns.items; column < columns.items + columns.count;
         column++) {
        bl_texts *list =
            list_for(graded, column->name, column->categorical || bl_source_field(column)->boolean);
        const char *part = list && column->name ? bl_escape_name(pool, column->name) : NULL;
        if (several ? part != NULL : list != NULL)
            bl_texts_add(pool, list, several ? bl_format(pool, "%s:%s", path, part) : path);
    }
    /* The dataset's own name counts for a matrix too, which may be one-hot. */
    bl_texts *list = list_for(graded, strrchr(entry->path, '/') + 1, false);
    if (list && entry->format.rank == 2)
        bl_texts_add(pool, list, path);
    return bl_ok(pool->ctx);
}

bool bl_guess_labels(bl_schema *schema, const bl_catalog *catalog, int64_t rows, bl_texts *labels)
{
    bl_texts graded[GRADES] = {0};
    for (int64_t i = 0; i < catalog->count; i++) {
        const bl_row_format *format = &catalog->entries[i].format;
        if (format->rank > 0 && format->rank <= 2 && (int64_t)format->dims[0] == rows &&
            format->cells > 0 && format->cells <= MAX_SEARCHED_CELLS &&
            !add_guesses(schema, &catalog->entries[i], graded))
            return false;
    }
    for (const bl_texts *list = graded; list < graded + GRADES; list++)
        for (int64_t i = 0; i < list->count && labels->count < MAX_LABEL_GUESSES; i++)
            bl_texts_add(schema->pool, labels, list->items[i]);
    return bl_ok(schema->pool->ctx);
}
