#include "io/read/roles.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/options.h"
#include "comm/collective.h"
#include "io/read/digest.h"
#include "io/read/reconcile.h"
#include "io/read/rows.h"
#include "resample/plan.h"
#include "stats/sort.h"
#include "table/classes.h"

bool bl_role_check(bl_context *ctx, const bl_role *role, bool takes_text, bool takes_several)
{
    BL_SCRATCH(scratch, ctx);
    const bl_sources *columns = &role->columns;
    if (columns->count > (takes_several ? BL_MAX_CLASSES : 1))
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "{%s} names %" PRId64 " columns, but takes one; choose it as in %s",
                       role->option, columns->count, bl_describe_source(scratch, columns->items));
    for (int64_t i = 0; i < columns->count; i++) {
        const bl_field *field = bl_source_field(&columns->items[i]);
        bool text_allowed = takes_text && columns->count == 1;
        if (!bl_field_is_number(field) && !(text_allowed && bl_field_is_text(field)))
            return bl_fail(ctx, BALLAST_ERR_INPUT,
                           "{%s} takes one column of numbers%s, but %s holds %s", role->option,
                           takes_text ? " or text" : "",
                           bl_describe_source(scratch, &columns->items[i]),
                           !bl_field_is_text(field) ? "ragged arrays, references or opaque bytes"
                           : takes_text             ? "text beside other columns"
                                                    : "text");
    }
    return true;
}

bool bl_role_extractors(bl_pool *pool, bl_role *role, int64_t rows, bool real, bool spelled,
                        bl_extractor *extractors)
{
    const bl_sources *columns = &role->columns;
    if (columns->count == 0)
        return true;
    const bl_field *field = bl_source_field(columns->items);
    bool exact = !real && bl_field_is_integer(field) && !field->packing.scaled;
    role->kind = columns->count > 1        ? BL_EXTRACT_ONE_HOT
                 : bl_field_is_text(field) ? BL_EXTRACT_TEXT
                 : exact                   ? BL_EXTRACT_INTEGER
                                           : BL_EXTRACT_FLOAT64;
    role->values = BL_NEW(pool, int64_t, rows);
    role->dictionary = (bl_dictionary){pool, bl_describe_source(pool, columns->items)};
    for (int64_t i = 0; i < columns->count; i++)
        extractors[i] = (bl_extractor){.source = &columns->items[i],
                                       .width = 1,
                                       .kind = role->kind,
                                       .out = role->values,
                                       .stride = 1,
                                       .dictionary = spelled ? &role->dictionary : NULL,
                                       .mark = i + 1};
    return role->values != NULL;
}

static bool refuse_row(bl_context *ctx, const bl_role *role, const bl_table *table, int64_t row,
                       const char *fault)
{
    BL_SCRATCH(scratch, ctx);
    const bl_source *source = role->columns.items;
    const bl_file_set *files = source->dataset->files;
    int64_t id = bl_input_id(table, row);
    const bl_shard *shard = &files->shards[bl_shard_holding(files->shards, files->count, id)];
    return bl_fail(ctx, BALLAST_ERR_INPUT, "{%s} %s: row %" PRId64 " of %s %s", role->option,
                   role->columns.count > 1 ? source->dataset->path
                                           : bl_describe_source(scratch, source),
                   id - shard->first, shard->name, fault ? fault : "");
}

static bool refuse_value(bl_context *ctx, const bl_role *role, const bl_table *table, int64_t row,
                         double value, const char *remedy)
{
    BL_SCRATCH(scratch, ctx);
    return refuse_row(ctx, role, table, row,
                      isnan(value) ? "is missing (NaN); fill it in, or remove the row"
                                   : bl_format(scratch, "is %.15g; %s", value, remedy));
}

/* Extractors of reals show what is missing as NaN instead. */
static bool refuse_missing(bl_context *ctx, const bl_role *role, const bl_table *table)
{
    const bool keyed = role->kind == BL_EXTRACT_INTEGER || role->kind == BL_EXTRACT_TEXT;
    const int64_t rows = keyed && role->columns.items->dataset->packed ? table->rows.count : 0;
    for (int64_t row = 0; row < rows; row++)
        if (((const int64_t *)role->values)[row] == BL_MISSING_KEY)
            return refuse_row(ctx, role, table, row, "is missing; fill it in, or remove the row");
    return true;
}

static bool is_whole(double value)
{
    return fabs(value) < 0x1p63 && value == (double)(int64_t)value;
}

/* In place: labels of any kind but text become int64. */
static bool make_labels_integers(bl_context *ctx, const bl_role *role, const bl_table *table)
{
    int64_t *labels = role->values;
    bool wraps = bl_source_field(role->columns.items)->kind == BL_KIND_UNSIGNED;
    for (int64_t row = 0; role->kind == BL_EXTRACT_INTEGER && wraps && row < table->rows.count;
         row++)
        if (labels[row] < 0)
            return refuse_value(ctx, role, table, row, (double)(uint64_t)labels[row],
                                "labels must be below 2^63");
    for (int64_t row = 0; role->kind == BL_EXTRACT_ONE_HOT && row < table->rows.count; row++)
        if (--labels[row] < 0)
            return refuse_row(ctx, role, table, row,
                              "is not one-hot (a single 1 among zeros); to use one column as the "
                              "label, add :INDEX or :NAME");
    for (int64_t row = 0; role->kind == BL_EXTRACT_FLOAT64 && row < table->rows.count; row++) {
        double value = 0;
        memcpy(&value, &labels[row], sizeof value);
        if (!is_whole(value))
            return refuse_value(ctx, role, table, row, value,
                                "here labels are classes, so they must be whole numbers or text");
        labels[row] = (int64_t)value;
    }
    return true;
}

/* Classes that the file declares stay, whether or not they have rows. */
static bool use_declared_classes(bl_pool *pool, const bl_role *role, bl_table *table,
                                 int32_t *label)
{
    bl_classes classes = role->columns.items->names;
    if (role->kind == BL_EXTRACT_ONE_HOT) {
        int count = (int)role->columns.count;
        classes = (bl_classes){count, BL_NEW(pool, const char *, count), true};
        for (int c = 0; classes.names && c < count; c++)
            classes.names[c] = bl_format(pool, "%d", c);
    }
    if (classes.count > BL_MAX_CLASSES)
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT, "%s declares %d classes, and the limit is %d",
                       role->dictionary.column, classes.count, BL_MAX_CLASSES);
    const int64_t *codes = role->values;
    for (int64_t row = 0; row < table->rows.count; row++) {
        label[row] = bl_position_of_code(&classes, codes[row]);
        if (label[row] < 0)
            return refuse_value(pool->ctx, role, table, row, (double)codes[row],
                                "the file declares no class with that code");
    }
    table->classes = classes;
    return bl_ok(pool->ctx);
}

/* Where every class that has rows is one of `known`, use those. */
static bool adopt_classes(bl_context *ctx, const bl_classes *known, bl_table *table, int32_t *label)
{
    BL_SCRATCH(scratch, ctx);
    const bl_classes *own = &table->classes;
    const int64_t *rows = bl_class_counts(ctx, scratch, table);
    int64_t *position = bl_match_classes(scratch, own, known);
    if (!rows || !position)
        return false;
    for (int c = 0; c < own->count; c++)
        if (position[c] < 0 && rows[c] > 0)
            return true;
    for (int64_t row = 0; row < table->rows.count; row++)
        label[row] = (int32_t)position[label[row]];
    table->classes = *known;
    return true;
}

static bool use_text_classes(bl_pool *pool, bl_role *role, bl_table *table, int32_t *label)
{
    const uint64_t *hashes = role->values, blank = bl_hash_bytes("", 0);
    for (int64_t row = 0; row < table->rows.count; row++)
        if (hashes[row] == blank)
            return refuse_row(pool->ctx, role, table, row,
                              "is missing (empty); fill it in, or remove the row");
    if (!bl_dictionary_settle(&role->dictionary, pool, &table->classes))
        return false;
    for (int64_t row = 0; row < table->rows.count; row++)
        label[row] = bl_dictionary_position(&role->dictionary, hashes[row]);
    return true;
}

static bool finish_classes(bl_pool *pool, bl_role *role, const bl_table *match, bl_table *table)
{
    bl_context *ctx = pool->ctx;
    int32_t *label = BL_NEW(pool, int32_t, table->rows.count);
    if (!label || !refuse_missing(ctx, role, table) || !make_labels_integers(ctx, role, table))
        return false;
    table->label = label;
    bool declared = role->kind == BL_EXTRACT_ONE_HOT || role->columns.items->names.count > 0;
    bool found = role->kind == BL_EXTRACT_TEXT ? use_text_classes(pool, role, table, label)
                 : declared                    ? use_declared_classes(pool, role, table, label)
                            : bl_classes_of_integers(ctx, pool, role->values, table->rows.count,
                                                     &table->classes, label);
    if (!found || !bl_agree(ctx))
        return false;
    return !match || match->classes.count == 0 || adopt_classes(ctx, &match->classes, table, label);
}

static bool has_fractions(bl_context *ctx, const bl_role *role, int64_t rows)
{
    const double *values = role->values;
    int64_t found = 0;
    for (int64_t row = 0; role->kind == BL_EXTRACT_FLOAT64 && !found && row < rows; row++)
        found = floor(values[row]) < values[row];
    return bl_total(ctx, &found, 1) && found > 0;
}

static bool finish_response(bl_pool *pool, const bl_role *role, bl_table *table)
{
    double *response = BL_NEW(pool, double, table->rows.count);
    if (!response || !refuse_missing(pool->ctx, role, table))
        return false;
    const bool has_sign = bl_source_field(role->columns.items)->kind != BL_KIND_UNSIGNED;
    for (int64_t row = 0; row < table->rows.count; row++) {
        response[row] = role->kind == BL_EXTRACT_FLOAT64 ? ((const double *)role->values)[row]
                        : has_sign ? (double)((const int64_t *)role->values)[row]
                                   : (double)((const uint64_t *)role->values)[row];
        if (!isfinite(response[row]))
            return refuse_value(pool->ctx, role, table, row, response[row],
                                "labels must be finite");
    }
    table->response = response;
    return bl_agree(pool->ctx);
}

bool bl_finish_labels(bl_pool *pool, bl_role *role, bl_label_kind kind, const bl_table *match,
                      bl_table *table)
{
    const bool plain = (role->kind == BL_EXTRACT_INTEGER || role->kind == BL_EXTRACT_FLOAT64) &&
                       role->columns.items->names.count == 0;
    if (kind == BL_LABEL_EITHER && match && (match->response || match->classes.count > 0))
        kind = match->response ? BL_LABEL_CONTINUOUS : BL_LABEL_CLASSES;
    if (kind == BL_LABEL_CONTINUOUS && !plain)
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                       "{%s} %s holds classes, but a continuous label is wanted; name one column "
                       "of numbers",
                       role->option, role->dictionary.column);
    const bool continuous =
        plain && (kind == BL_LABEL_EITHER ? has_fractions(pool->ctx, role, table->rows.count)
                                          : kind != BL_LABEL_CLASSES);
    return continuous ? finish_response(pool, role, table)
                      : finish_classes(pool, role, match, table);
}

bool bl_finish_weights(bl_pool *pool, const bl_role *role, bl_table *table)
{
    table->weight = role->values;
    bl_adopt(pool, role->dictionary.pool, role->values);
    for (int64_t row = 0; row < table->rows.count; row++)
        if (!isfinite(table->weight[row]))
            return refuse_value(pool->ctx, role, table, row, table->weight[row],
                                "weights must be finite");
    return bl_agree(pool->ctx);
}

/* A group is its name, whatever code a file gives it. */
static bool key_by_name(const bl_role *role, const bl_table *table, uint64_t *keys)
{
    BL_SCRATCH(scratch, role->dictionary.pool->ctx);
    const bl_classes *groups = &role->columns.items->names;
    uint64_t *named = BL_NEW(scratch, uint64_t, groups->count);
    for (int64_t c = 0, number = 0; named && c < groups->count; c++)
        named[c] = groups->numeric && bl_parse_integer(groups->names[c], &number)
                       ? (uint64_t)number
                       : bl_hash_bytes(groups->names[c], strlen(groups->names[c]));
    for (int64_t row = 0; named && groups->count > 0 && row < table->rows.count; row++) {
        const int c = bl_position_of_code(groups, (int64_t)keys[row]);
        keys[row] = c < 0 ? keys[row] : named[c];
    }
    return named != NULL;
}

bool bl_finish_fold_keys(bl_pool *pool, const bl_role *role, bl_table *table)
{
    uint64_t *keys = role->values;
    table->fold_key = keys;
    bl_adopt(pool, role->dictionary.pool, keys);
    for (int64_t row = 0; role->kind == BL_EXTRACT_FLOAT64 && row < table->rows.count; row++) {
        double value = 0;
        memcpy(&value, &keys[row], sizeof value);
        if (isnan(value))
            return refuse_value(pool->ctx, role, table, row, value, "");
        /* Run 7 and run 7.0 share a fold. */
        if (is_whole(value))
            keys[row] = (uint64_t)(int64_t)value;
    }
    return refuse_missing(pool->ctx, role, table) && key_by_name(role, table, keys) &&
           bl_agree(pool->ctx);
}

bool bl_finish_times(bl_pool *pool, const bl_role *role, bl_table *table)
{
    uint64_t *keys = role->values;
    table->time = keys;
    bl_adopt(pool, role->dictionary.pool, keys);
    if (!refuse_missing(pool->ctx, role, table))
        return false;
    const bool has_sign = bl_source_field(role->columns.items)->kind != BL_KIND_UNSIGNED;
    for (int64_t row = 0; row < table->rows.count; row++) {
        double value = 0;
        memcpy(&value, &keys[row], sizeof value);
        if (role->kind == BL_EXTRACT_FLOAT64 && isnan(value))
            return refuse_value(pool->ctx, role, table, row, value, "");
        keys[row] = role->kind == BL_EXTRACT_FLOAT64 ? bl_key_of_double(value)
                                                     : keys[row] ^ (uint64_t)has_sign << 63;
    }
    return bl_agree(pool->ctx);
}

bool bl_finish_parents(bl_pool *pool, const bl_role *parents, const bl_role *origins,
                       bl_table *table)
{
    const int64_t *origin = origins->values;
    uint8_t *synthetic = BL_NEW(pool, uint8_t, table->rows.count);
    for (int64_t row = 0; synthetic && row < table->rows.count; row++)
        synthetic[row] = origin[row] >= BL_ORIGIN_INTERPOLATED;
    table->synthetic = synthetic;
    table->parent = parents->values;
    bl_adopt(pool, parents->dictionary.pool, table->parent);
    return bl_agree(pool->ctx);
}

/* What a row with this value holds, as an integer and as a real number. */
static bool parse_split_value(const bl_role *role, const char *text, int64_t *key, double *number)
{
    const bl_source *source = role->columns.items;
    const bl_field *field = bl_source_field(source);
    int named = bl_class_find(&source->names, text);
    if (role->kind == BL_EXTRACT_TEXT) {
        *key = (int64_t)bl_hash_bytes(text, strlen(text));
    } else if (named >= 0) {
        *key = source->names.codes[named];
    } else if (!strcasecmp(text, "true") || !strcasecmp(text, "false")) {
        *key = !strcasecmp(text, "true");
    } else if (!bl_parse_integer(text, key)) {
        if (!bl_parse_real(text, number))
            return false;
        if (field->kind == BL_KIND_FLOAT && field->size == 4)
            *number = (double)(float)*number;
        *key = is_whole(*number) ? (int64_t)*number : 0;
        return role->kind == BL_EXTRACT_FLOAT64 || is_whole(*number);
    }
    *number = (double)*key;
    return true;
}

bool bl_finish_split(bl_pool *pool, const bl_role *role, const char *value, bl_table *table)
{
    int64_t key = 0, active = 0;
    double number = 0;
    bool possible = parse_split_value(role, value, &key, &number);
    uint8_t *passive = BL_NEW(pool, uint8_t, table->rows.count);
    for (int64_t row = 0; passive && possible && row < table->rows.count; row++) {
        passive[row] = role->kind == BL_EXTRACT_FLOAT64
                           ? ((const double *)role->values)[row] != number
                           : ((const int64_t *)role->values)[row] != key;
        active += !passive[row];
    }
    table->passive = passive;
    if (!bl_total(pool->ctx, &active, 1))
        return false;
    return active > 0 ||
           bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                   "{%s}: no row has the value '%s' in %s; give one that occurs there",
                   role->option, value, role->dictionary.column);
}
