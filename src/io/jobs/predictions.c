#include "io/jobs/predictions.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "io/read/dictionary.h"
#include "stats/moments.h"
#include "table/classes.h"
#include "weigh/predictions.h"

enum { REMEMBERED_VALUES = 4096 };

/* Where a stored integer stands among named ones, or -1. */
static int position_of_code(const bl_classes *named, double code)
{
    for (int i = 0; i < named->count; i++)
        if (code == (named->codes ? (double)named->codes[i] : i))
            return i;
    return -1;
}

/* Text stands for the label that reads the same. A bare number stands for the label with that
 * value, or, where labels are names, with that code or position. */
static bool find_class(bl_pool *pool, const bl_classes *classes, const bl_table *table,
                       const char *side, int64_t row, int *found)
{
    const bl_classes *texts = &table->column[0].categories;
    double value = bl_value(table, row, 0);
    int text = position_of_code(texts, value);
    const char *name = text >= 0 ? texts->names[text] : bl_format(pool, "%.0f", value);
    if (!name)
        return false;
    *found = bl_class_find(classes, name);
    if (*found < 0 && text < 0 && !classes->numeric)
        *found = position_of_code(classes, value);
    return *found >= 0 || bl_fail_predicted_class(pool, table, side, row, name);
}

/* The classes that the predictions name: those of one column's values, or the columns' own. */
static bool named_classes(bl_pool *pool, const bl_table *table, bl_classes *named)
{
    *named = table->column[0].categories;
    if (table->columns == 1)
        return true;
    const char **names = BL_NEW(pool, const char *, table->columns);
    bool numeric = true;
    for (int64_t c = 0, number = 0; names && c < table->columns; c++) {
        names[c] = table->column[c].name;
        if (!names[c])
            return true;
        if (strncmp(names[c], BL_CLASS_COLUMN, strlen(BL_CLASS_COLUMN)) == 0)
            names[c] += strlen(BL_CLASS_COLUMN);
        numeric &= bl_is_plain_integer(names[c], &number);
    }
    *named = (bl_classes){table->columns, names, numeric};
    return names != NULL;
}

/* Columns that are named after the classes go into the classes' order. */
static bool order_columns(bl_pool *pool, const bl_classes *classes, bl_table *table)
{
    bl_classes named;
    int *from = BL_NEW(pool, int, classes->count);
    if (!from || !named_classes(pool, table, &named))
        return false;
    bool moved = false, all_named = table->columns == classes->count;
    for (int j = 0; all_named && j < classes->count; j++) {
        from[j] = bl_class_find(&named, classes->names[j]);
        all_named = from[j] >= 0;
        moved |= from[j] != j;
    }
    return !all_named || !moved || bl_table_project(pool, table, from, classes->count, table);
}

bool bl_predicted_positions(bl_file_run *job, const bl_classes *classes, const char *side,
                            bl_table *table, bool *hard)
{
    *hard = table->columns == 1 && bl_all_whole(job->ctx, table);
    if (!bl_ok(job->ctx))
        return false;
    if (!*hard)
        return table->columns == 1 || order_columns(job->pool, classes, table);
    BL_SCRATCH(scratch, job->ctx);
    float *positions = BL_NEW(job->pool, float, table->rows.count);
    struct {
        double value;
        int position;
        bool known;
    } *seen = bl_alloc(scratch, REMEMBERED_VALUES, sizeof *seen);
    if (!positions || !seen)
        return false;
    for (int64_t row = 0; row < table->rows.count; row++) {
        double value = bl_value(table, row, 0);
        positions[row] = NAN;
        if (!isfinite(value))
            continue;
        uint64_t slot = (uint64_t)fmin(fabs(value), 0x1p62) % REMEMBERED_VALUES;
        if ((!seen[slot].known || seen[slot].value != value) &&
            !find_class(scratch, classes, table, side, row, &seen[slot].position))
            return false;
        seen[slot].known = true;
        seen[slot].value = value;
        positions[row] = (float)seen[slot].position;
    }
    table->type = BALLAST_FLOAT32;
    table->values = positions;
    return true;
}

/* The whole numbers among labels and predictions. */
static bool numbered_classes(bl_pool *pool, const bl_table *table, bl_classes *numbered)
{
    BL_SCRATCH(scratch, pool->ctx);
    int64_t count = 0, room = table->classes.count + table->rows.count;
    int64_t *values = BL_NEW(scratch, int64_t, room);
    int32_t *positions = BL_NEW(scratch, int32_t, room);
    if (!values || !positions)
        return false;
    for (; count < table->classes.count; count++)
        values[count] = strtoll(table->classes.names[count], NULL, 10);
    for (int64_t row = 0; row < table->rows.count; row++)
        if (fabs(bl_value(table, row, 0)) < 0x1p53)
            values[count++] = (int64_t)bl_value(table, row, 0);
    return bl_classes_of_integers(pool->ctx, pool, values, count, numbered, positions);
}

static bool add_numbered_classes(bl_file_run *job, bl_table *table)
{
    bl_classes all;
    if (!numbered_classes(job->pool, table, &all))
        return false;
    if (all.count == table->classes.count)
        return true;
    int added = 0;
    while (bl_class_find(&table->classes, all.names[added]) >= 0)
        added++;
    if (table->classes.count <= 2 && all.count > 2 * table->classes.count)
        return bl_fail(job->ctx, BALLAST_ERR_INPUT,
                       "the predictions take values that are no labels, such as %s; if they are "
                       "scores, add {threshold}",
                       all.names[added]);
    bl_warn(job->ctx,
            "rows are predicted as class %s, which no row has; they count as mistakes, so check "
            "that the predictions use the labels' values",
            all.names[added]);
    return bl_relabel(job->pool, &all, table);
}

bool bl_add_predicted_classes(bl_file_run *job, bl_table *table)
{
    bl_classes named;
    if (!named_classes(job->pool, table, &named))
        return false;
    /* Columns also settle the order of the classes. */
    bool covers = table->columns > 1 || named.count > table->classes.count;
    for (int j = 0; covers && j < table->classes.count; j++)
        covers = bl_class_find(&named, table->classes.names[j]) >= 0;
    if (covers)
        return bl_relabel(job->pool, &named, table);
    if (named.count > 0 || table->columns > 1 || !table->classes.numeric || table->classes.codes)
        return true;
    return bl_all_whole(job->ctx, table) ? add_numbered_classes(job, table) : bl_ok(job->ctx);
}

void bl_read_as_predictions(bl_read_request *request, const char *predictions)
{
    request->features = predictions;
    request->exclude = request->categorical = NULL;
    request->match = NULL;
}
