#include "table/classes.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/json.h"
#include "base/options.h"
#include "comm/collective.h"

enum { CLASSES_SHOWN = 8 };

/* Ascending distinct values. One more than the limit means "too many". */
typedef struct value_set {
    int64_t count;
    int64_t values[BL_MAX_CLASSES + 1];
} value_set;

/* Without branches on the data, since labels come in no order. */
static int64_t position_in(const value_set *set, int64_t value)
{
    int64_t low = 0, left = set->count;
    for (; left > 1; left -= left / 2)
        low += set->values[low + left / 2 - 1] < value ? left / 2 : 0;
    return low + (left == 1 && set->values[low] < value);
}

static void insert_all(value_set *set, const int64_t *values, int64_t count)
{
    for (int64_t i = 0; i < count && set->count <= BL_MAX_CLASSES; i++) {
        int64_t at = position_in(set, values[i]);
        if (at < set->count && set->values[at] == values[i])
            continue;
        memmove(set->values + at + 1, set->values + at, (size_t)(set->count - at) * sizeof *values);
        set->values[at] = values[i];
        set->count++;
    }
}

static void add_set(const void *from, void *into, const int *count, void *unused)
{
    (void)unused;
    const value_set *other = from;
    if (*count > 0)
        insert_all(into, other->values, other->count);
}

/* Only as much of a set travels as the union can fill. */
static bool unite(bl_context *ctx, value_set *set)
{
    int64_t most = set->count;
    return bl_total(ctx, &most, 1) &&
           bl_combine(ctx, set, 1, (1 + (size_t)BL_MIN(most, BL_MAX_CLASSES + 1)) * sizeof most,
                      add_set, false);
}

bool bl_classes_of_integers(bl_context *ctx, bl_pool *pool, const int64_t *values, int64_t count,
                            bl_classes *classes, int32_t *label)
{
    BL_SCRATCH(scratch, ctx);
    value_set *set = BL_NEW(scratch, value_set, 1);
    if (!set)
        return false;
    insert_all(set, values, count);
    if (!unite(ctx, set))
        return false;
    if (set->count > BL_MAX_CLASSES)
        return bl_fail(
            ctx, BALLAST_ERR_INPUT,
            "the labels take more than %d different values, the limit for classes; "
            "choose a column of classes with {label}, or add {continuous} for a quantity",
            BL_MAX_CLASSES);
    const char **names = BL_NEW(pool, const char *, set->count);
    for (int64_t i = 0; names && i < set->count; i++)
        names[i] = bl_format(pool, "%" PRId64, set->values[i]);
    for (int64_t i = 0; i < count; i++)
        label[i] = (int32_t)position_in(set, values[i]);
    *classes = (bl_classes){(int)set->count, names, true};
    return bl_ok(ctx);
}

bool bl_require_labels(bl_context *ctx, const bl_table *table)
{
    if (table->response)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "this job needs classes, but the label is continuous; give a {label} of "
                       "whole numbers or text");
    return table->label ||
           bl_fail(ctx, BALLAST_ERR_INPUT, "this job needs labels; name them with {label}");
}

bool bl_require_response(bl_context *ctx, const bl_table *table)
{
    return table->response ||
           bl_fail(ctx, BALLAST_ERR_INPUT,
                   "this job needs a continuous label%s; name a column of numbers with {label}",
                   table->label ? ", but the rows have classes" : "");
}

int64_t *bl_class_counts(bl_context *ctx, bl_pool *pool, const bl_table *table)
{
    int64_t *counts = BL_NEW(pool, int64_t, table->classes.count);
    if (!counts || !bl_require_labels(ctx, table))
        return NULL;
    for (int64_t row = 0; row < table->rows.count; row++)
        counts[table->label[row]]++;
    return bl_total(ctx, counts, table->classes.count) ? counts : NULL;
}

int bl_class_find(const bl_classes *classes, const char *name)
{
    for (int i = 0; i < classes->count; i++) {
        if (strcmp(classes->names[i], name) == 0)
            return i;
    }
    /* Booleans are the classes 0 and 1. */
    name = !strcasecmp(name, "true") ? "1" : !strcasecmp(name, "false") ? "0" : name;
    double typed = 0.0;
    if (!classes->numeric || !bl_parse_real(name, &typed) || fabs(typed) >= 0x1p53)
        return -1;
    for (int i = 0; i < classes->count; i++) {
        if (strtod(classes->names[i], NULL) == typed)
            return i;
    }
    return -1;
}

int bl_class_named(bl_context *ctx, const bl_classes *classes, const char *option, const char *name)
{
    BL_SCRATCH(scratch, ctx);
    int position = bl_class_find(classes, name);
    if (position >= 0)
        return position;
    int64_t code = 0;
    bool may_be_code = classes->codes && !classes->numeric && bl_parse_integer(name, &code);
    for (int i = 0; may_be_code && i < classes->count; i++) {
        if (classes->codes[i] == code)
            return i;
    }
    const char *list = "";
    for (int i = 0; list && i < BL_MIN(classes->count, CLASSES_SHOWN); i++)
        list = bl_format(scratch, "%s%s%s", list, i ? ", " : "", classes->names[i]);
    if (list)
        bl_record_failure(ctx, BALLAST_ERR_INPUT,
                          "{%s} names class '%s', which the data does not have; use one of %s%s",
                          option, name, list, classes->count > CLASSES_SHOWN ? ", ..." : "");
    return -1;
}

static bool assign(bl_pool *pool, const bl_classes *classes, const char *option, char *item,
                   const char **texts)
{
    /* The last sign, since a class may be called "<=50K". */
    char *sign = strrchr(item, '=');
    if (!sign)
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                       "{%s} has '%s' without a value; write CLASS=VALUE,CLASS=VALUE", option,
                       item);
    *sign = '\n';
    char **pair = bl_split(pool, item, '\n', NULL);
    int position = pair ? bl_class_named(pool->ctx, classes, option, pair[0]) : -1;
    if (position < 0)
        return false;
    if (texts[position])
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT, "{%s} names class '%s' twice; list it once",
                       option, pair[0]);
    texts[position] = pair[1];
    return true;
}

const char **bl_class_assignments(bl_context *ctx, bl_pool *pool, const bl_classes *classes,
                                  const char *option, const char *list)
{
    const char **texts = BL_NEW(pool, const char *, classes->count);
    for (char *item = bl_format(pool, "%s", list), *next; texts && item; item = next) {
        /* A comma before the sign belongs to the name, as in "tench, Tinca tinca=2". */
        next = strchr(item + strcspn(item, "="), ',');
        if (next)
            *next++ = '\0';
        if (!assign(pool, classes, option, item, texts))
            return NULL;
    }
    return bl_ok(ctx) ? texts : NULL;
}

bool bl_relabel(bl_pool *pool, const bl_classes *classes, bl_table *table)
{
    int *position = BL_NEW(pool, int, table->classes.count);
    int32_t *label = BL_NEW(pool, int32_t, table->rows.count);
    if (!position || !label)
        return false;
    for (int j = 0; j < table->classes.count; j++)
        position[j] = bl_class_find(classes, table->classes.names[j]);
    for (int64_t row = 0; row < table->rows.count; row++) {
        label[row] = position[table->label[row]];
        if (label[row] < 0)
            return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                           "%s has class %s, which the model was not trained on; check {label}",
                           bl_describe_row(pool, table, row),
                           table->classes.names[table->label[row]]);
    }
    table->classes = *classes;
    table->label = label;
    return true;
}

json_t *bl_classes_json(const bl_classes *classes)
{
    json_t *list = json_array();
    for (int i = 0; i < classes->count; i++) {
        int64_t number = 0;
        bool numeric = classes->numeric && bl_parse_integer(classes->names[i], &number);
        json_array_append_new(list,
                              numeric ? json_integer(number) : bl_json_text(classes->names[i]));
    }
    return list;
}

void bl_scale_to_sum_one(double *shares, int count)
{
    double total = 0;
    for (int i = 0; i < count; i++)
        total += shares[i];
    for (int i = 0; i < count; i++)
        shares[i] /= total;
}

const char *bl_name_classes(bl_pool *pool, const bl_classes *classes, const bool *marked)
{
    enum { MAX_NAMED_CLASSES = 6 };
    int total = 0, named = 0;
    for (int j = 0; j < classes->count; j++)
        total += marked[j];
    const char *text = total == 0 ? "" : total == 1 ? "class" : "classes";
    for (int j = 0; text && j < classes->count && named < MAX_NAMED_CLASSES; j++) {
        if (!marked[j])
            continue;
        named++;
        const char *joint = named == 1 ? "" : named == total ? " and" : ",";
        text = bl_format(pool, "%s%s %s", text, joint, classes->names[j]);
    }
    if (text && named < total)
        text = bl_format(pool, "%s and %d more", text, total - named);
    return text ? text : "";
}

int64_t *bl_class_values(bl_pool *pool, const bl_classes *classes)
{
    int64_t *value = BL_NEW(pool, int64_t, classes->count);
    for (int c = 0; value && c < classes->count; c++)
        if (!classes->numeric || !bl_parse_integer(classes->names[c], &value[c]))
            value[c] = classes->codes ? classes->codes[c] : c;
    return value;
}

static bool add_labels(const bl_table *rows, bl_result *result)
{
    const int64_t *value = bl_class_values(&result->pool, &rows->classes);
    int64_t *labels = BL_NEW(&result->pool, int64_t, rows->rows.count);
    for (int64_t i = 0; value && labels && i < rows->rows.count; i++)
        labels[i] = value[rows->label[i]];
    return bl_result_add(result, (bl_array){"label", BALLAST_INT64, rows->rows, 0, labels});
}

bool bl_result_add_rows(bl_result *result, const bl_table *rows)
{
    bl_table wide; /* callers are promised floats */
    return bl_table_widen(&result->pool, rows, &wide) &&
           (!wide.values || bl_result_add(result, (bl_array){"features", wide.type, wide.rows,
                                                             wide.columns, wide.values})) &&
           (!rows->label || add_labels(rows, result)) &&
           (!rows->response || bl_result_add(result, (bl_array){"label", BALLAST_FLOAT64,
                                                                rows->rows, 0, rows->response}));
}

bl_classes bl_copy_classes(bl_pool *pool, bl_classes classes)
{
    const char **names = BL_NEW(pool, const char *, classes.count);
    for (int j = 0; names && j < classes.count; j++)
        names[j] = bl_format(pool, "%s", classes.names[j]);
    classes.names = names;
    if (classes.codes)
        classes.codes = bl_copy(pool, classes.codes, classes.count, sizeof *classes.codes);
    return classes;
}

const bl_column *bl_copy_columns(bl_pool *pool, const bl_table *table)
{
    bl_column *column = bl_copy(pool, table->column, table->columns, sizeof *column);
    for (int c = 0; column && c < table->columns; c++) {
        if (column[c].name)
            column[c].name = bl_format(pool, "%s", column[c].name);
        if (column[c].unit)
            column[c].unit = bl_format(pool, "%s", column[c].unit);
        if (column[c].categories.count > 0)
            column[c].categories = bl_copy_classes(pool, column[c].categories);
    }
    return column;
}
