#include "io/read/features.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "io/read/column_spec.h"
#include "io/read/reconcile.h"
#include "table/column_list.h"

static bool same_column(const bl_source *a, const bl_source *b)
{
    return a->dataset == b->dataset && a->field == b->field && a->element == b->element;
}

static void remove_marked(bl_sources *columns, const bool *marked)
{
    int64_t kept = 0;
    for (int64_t i = 0; i < columns->count; i++)
        if (!marked[i])
            columns->items[kept++] = columns->items[i];
    columns->count = kept;
}

/* A column that came with its dataset or group gives way to a role that it has. */
static bool has_role(const bl_source *column, const bl_sources roles[2])
{
    bool found = false;
    for (const bl_sources *list = roles; column->implied && list < roles + 2; list++)
        for (int64_t t = 0; t < list->count; t++)
            found |= same_column(column, &list->items[t]);
    return found;
}

/* A dataset or group stands for its numbers, less the label and weight. */
static bool drop_unasked(bl_pool *scratch, bl_sources *columns, const bl_sources taken[2])
{
    bool *unasked = BL_NEW(scratch, bool, columns->count);
    for (int64_t i = 0; unasked && i < columns->count; i++) {
        const bl_source *column = &columns->items[i];
        const bl_field *field = bl_source_field(column);
        unasked[i] = (column->implied && !bl_field_is_number(field)) || has_role(column, taken);
        if (!column->implied && field->kind == BL_KIND_OTHER)
            return bl_fail(scratch->ctx, BALLAST_ERR_INPUT,
                           "%s holds ragged arrays, references or opaque bytes, which cannot be "
                           "features; pad them to a fixed length, or leave it out",
                           bl_describe_source(scratch, column));
    }
    if (unasked)
        remove_marked(columns, unasked);
    return unasked != NULL;
}

/* Besides what a PART can say, a list takes paths and patterns. */
static int64_t choose_listed(bl_context *ctx, const bl_sources *columns, const char *word,
                             bool *chosen)
{
    int64_t named = bl_choose_columns(columns->items, columns->count, word, chosen), found = 0;
    for (int64_t i = 0; named == 0 && i < columns->count; i++) {
        BL_SCRATCH(scratch, ctx);
        const bl_source *column = &columns->items[i];
        if (strcmp(column->dataset->path, word) == 0 ||
            strcmp(bl_describe_source(scratch, column), word) == 0 ||
            (column->name && fnmatch(word, column->name, FNM_NOESCAPE) == 0)) {
            chosen[i] = true;
            found++;
        }
    }
    return named + found;
}

/* The columns that a list means. It may also name those in `dropped`, and anything if `lenient`. */
static bool *mark_listed(bl_pool *scratch, const bl_sources *columns, const bl_sources *dropped,
                         const char *option, const char *list, bool lenient)
{
    bl_context *ctx = scratch->ctx;
    bl_texts words = {0};
    bool *marked = BL_NEW(scratch, bool, columns->count);
    bool *ignored = BL_NEW(scratch, bool, dropped->count);
    if (!marked || !ignored || (list && !bl_parse_names(scratch, option, list, &words)))
        return NULL;
    for (int64_t i = 0, first = 0, last = 0; i < words.count; i++) {
        const char *word = words.items[i];
        if (choose_listed(ctx, columns, word, marked) > 0 || lenient ||
            (!bl_parse_range(word, &first, &last) && choose_listed(ctx, dropped, word, ignored)))
            continue;
        bl_fail_missing_column(ctx, columns->items, columns->count, option, "the features", word);
        return NULL;
    }
    return marked;
}

/* Names can pair two lists that have some, and equally many columns without one. */
static bool names_can_pair(const bl_sources *columns, const bl_table *match)
{
    int64_t unnamed = 0, unnamed_in_match = 0;
    for (int64_t i = 0; i < columns->count; i++)
        unnamed += !columns->items[i].name;
    for (int i = 0; i < match->columns; i++)
        unnamed_in_match += !match->column[i].name;
    return unnamed == unnamed_in_match && unnamed < columns->count && unnamed < match->columns;
}

/* As in `--features /mc/energy,/x --target-features /data/e,/x`, where the user did the pairing. */
static bool is_renamed(const bl_sources *columns, const bl_table *match, const int64_t *position)
{
    bool renamed = columns->count == match->columns;
    for (int i = 0; renamed && i < match->columns; i++)
        renamed = position[i] == i || (position[i] < 0 && !columns->items[i].implied);
    return renamed;
}

static bool refuse_unpaired(bl_context *ctx, const bl_sources *columns, const bl_table *match,
                            const int64_t *position, int lacking)
{
    BL_SCRATCH(scratch, ctx);
    bool *paired = BL_NEW(scratch, bool, columns->count);
    for (int i = 0; paired && i < match->columns; i++)
        if (position[i] >= 0)
            paired[position[i]] = true;
    bl_texts spare = {0};
    for (int64_t i = 0; paired && i < columns->count; i++)
        if (!paired[i])
            bl_texts_add(scratch, &spare, columns->items[i].name);
    const char *name = match->column[lacking].name;
    const bl_file_set *files = columns->items->dataset->files;
    const bool model = bl_match_is_model(match);
    return bl_fail(ctx, BALLAST_ERR_INPUT, "%s lacks the %s's column '%s'%s%s; %s",
                   bl_reference_file(files), model ? "model" : "source", name,
                   spare.count ? ", but has " : "", bl_nearest_texts(scratch, name, &spare),
                   model ? bl_phrase(scratch, "name the columns one by one in {features}")
                         : bl_phrase(scratch, "leave it out with {exclude}, or name the columns "
                                              "one by one in {target-features}"));
}

static bool pair_by_name(bl_pool *pool, bl_sources *columns, const bl_table *match)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    const char **wanted = BL_NEW(scratch, const char *, match->columns);
    bl_texts names = {0};
    for (int i = 0; wanted && i < match->columns; i++)
        wanted[i] = match->column[i].name;
    for (int64_t i = 0; i < columns->count; i++)
        bl_texts_add(scratch, &names, columns->items[i].name ? columns->items[i].name : "");
    const int64_t *position =
        bl_ok(ctx) ? bl_match_texts(scratch, wanted, match->columns, names.items, names.count)
                   : NULL;
    bl_source *paired = BL_NEW(pool, bl_source, match->columns);
    if (!position || !paired)
        return false;
    for (int i = 0; i < match->columns; i++) {
        if (position[i] >= 0) {
            paired[i] = columns->items[position[i]];
        } else if (is_renamed(columns, match, position)) {
            bl_warn(ctx, "columns were paired by position, as their names differ: '%s' with '%s'",
                    wanted[i], names.items[i]);
            return true;
        } else {
            return refuse_unpaired(ctx, columns, match, position, i);
        }
    }
    *columns = (bl_sources){paired, match->columns, match->columns};
    return true;
}

static bool pair_by_position(bl_context *ctx, const bl_sources *columns, const bl_table *match)
{
    BL_SCRATCH(scratch, ctx);
    const bl_file_set *files = columns->items->dataset->files;
    const bool model = bl_match_is_model(match);
    return columns->count == match->columns ||
           bl_fail(
               ctx, BALLAST_ERR_INPUT,
               "%s has %" PRId64 " feature columns, but the %s has %d; choose the same "
               "columns %s",
               bl_reference_file(files), columns->count, model ? "model" : "source", match->columns,
               model ? bl_phrase(scratch, "with {features} or {exclude}")
                     : bl_phrase(scratch, "on both sides with {features} and {target-features}"));
}

const char *bl_features_option_name(const bl_read_request *request)
{
    if (request->features_option)
        return request->features_option;
    return request->is_target ? "target-features" : "features";
}

bool bl_choose_features(bl_schema *schema, const bl_read_request *request, bl_sources columns,
                        const bl_sources taken[2], const bl_sources aside[2])
{
    bl_context *ctx = schema->pool->ctx;
    BL_SCRATCH(scratch, ctx);
    const char *option = bl_features_option_name(request);
    const bl_table *match = request->match && request->match->columns ? request->match : NULL;
    const bl_sources all = {bl_copy(scratch, columns.items, columns.count, sizeof(bl_source)),
                            columns.count};
    if (!all.items || !drop_unasked(scratch, &columns, taken))
        return false;

    /* The lists were written for the source, whose columns settle those of the target. */
    bool by_name = match && names_can_pair(&columns, match);
    bool settled = by_name || (match && columns.count == match->columns);
    const bool *categorical = mark_listed(scratch, &columns, &all, "categorical",
                                          match ? NULL : request->categorical, false);
    bool *excluded = mark_listed(scratch, &columns, &all, "exclude",
                                 settled ? NULL : request->exclude, match != NULL);
    if (!categorical || !excluded)
        return false;
    for (int64_t i = 0; i < columns.count; i++) {
        columns.items[i].categorical |= categorical[i];
        excluded[i] |= has_role(&columns.items[i], aside);
    }
    remove_marked(&columns, excluded);
    if (columns.count == 0)
        return bl_fail(
            ctx, BALLAST_ERR_INPUT,
            "{%s} %s leaves no column of numbers, besides the label, the weight and what "
            "is excluded; `ballast inspect` shows what there is",
            option, request->features);
    if (match && !(by_name ? pair_by_name(schema->pool, &columns, match)
                           : pair_by_position(ctx, &columns, match)))
        return false;
    schema->features = columns.items;
    schema->feature_count = (int)columns.count;
    return true;
}

static bl_column describe(const bl_source *source)
{
    const bl_field *field = bl_source_field(source);
    bl_column column = {.name = source->name,
                        .categorical = source->categorical,
                        .categories = source->names,
                        .unit = source->unit};
    if (field->packing.scaled)
        return column;
    if (field->kind == BL_KIND_FLOAT && field->size < 8)
        column.float_bits = 8 * (int)field->size;
    if (bl_source_least_bits(source) > 0)
        column.float_bits = bl_source_least_bits(source);
    if (bl_field_is_integer(field) || source->whole) {
        column.integer = true;
        bl_field_range(bl_field_is_integer(field) ? field : &(bl_field){.size = 8}, &column.lowest,
                       &column.highest);
    }
    return column;
}

static bool fits_float32(const bl_source *source)
{
    const bl_field *field = bl_source_field(source);
    if (field->packing.scaled)
        return false;
    return bl_field_is_text(field) || field->size <= (field->kind == BL_KIND_FLOAT ? 4U : 2U);
}

/* Whether values will be converted to another unit, or from names to numbers. */
static bool changes_kind(const bl_source *source, const bl_column *wanted)
{
    const bool named = source->names.count > 0 || bl_field_is_text(bl_source_field(source));
    return (named && wanted->categories.count == 0) ||
           (source->unit && wanted->unit && strcmp(source->unit, wanted->unit) != 0);
}

/* Whether the stored bytes are the values. wanted may be NULL. */
static bool stays_byte(const bl_source *source, const bl_column *wanted)
{
    const bl_field *field = bl_source_field(source);
    return field->kind == BL_KIND_UNSIGNED && field->size == 1 && source->dataset->uniform &&
           !source->dataset->packed && source->names.count == 0 &&
           (!wanted || (wanted->categories.count == 0 && !changes_kind(source, wanted)));
}

static void describe_image(const bl_schema *schema, int image[3])
{
    const bl_dataset *dataset = schema->features->dataset;
    const bl_row_format *format = &dataset->format;
    bool whole = !format->compound && (format->rank == 3 || format->rank == 4) &&
                 schema->feature_count == format->cells;
    for (int i = 0; whole && i < schema->feature_count; i++)
        whole = schema->features[i].dataset == dataset && schema->features[i].element == i;
    for (int axis = 0; whole && axis < 3; axis++)
        image[axis] = axis + 1 < format->rank ? (int)format->dims[axis + 1] : 1;
}

bool bl_describe_features(bl_schema *schema, const bl_table *match, bool as_floats, bl_table *table)
{
    bl_column *column = BL_NEW(schema->pool, bl_column, schema->feature_count);
    if (!column)
        return false;
    table->column = column;
    table->columns = schema->feature_count;
    table->type = BALLAST_FLOAT32;
    bool bytes = !as_floats;
    for (int i = 0; i < table->columns; i++) {
        column[i] = describe(&schema->features[i]);
        bytes = bytes && stays_byte(&schema->features[i],
                                    match && match->columns ? &match->column[i] : NULL);
        if (!fits_float32(&schema->features[i]))
            table->type = BALLAST_FLOAT64;
        if (match && match->columns) {
            if (changes_kind(&schema->features[i], &match->column[i]))
                table->type = BALLAST_FLOAT64;
            column[i].categorical = match->column[i].categorical;
            column[i].name = match->column[i].name ? match->column[i].name : column[i].name;
        }
    }
    if (bytes)
        table->type = BALLAST_UINT8;
    describe_image(schema, table->image);
    return true;
}
