#include "io/values.h"

#include <math.h>

#include "io/resolve.h"

static bool continues(const bl_tap *tap, const bl_source *source)
{
    const bl_source *first = tap->source;
    const bl_row_format *format = &source->dataset->format;
    return tap->kind != BL_TAP_TEXT && source->dataset == first->dataset &&
           source->field == first->field && source->element == first->element + tap->width &&
           (!format->compound || format->cells == 1);
}

int64_t bl_feature_taps(const bl_schema *schema, bl_pool *scratch, bl_table *table, bl_tap *taps)
{
    char *values = bl_alloc(schema->pool, table->rows.count, bl_row_bytes(table));
    table->values = values;
    int64_t count = 0;
    for (int i = 0; values && i < table->columns; i++) {
        const bl_source *source = &schema->features[i];
        if (count > 0 && continues(&taps[count - 1], source)) {
            taps[count - 1].width++;
        } else if (bl_field_is_text(bl_source_field(source))) {
            bl_dictionary texts = {scratch, bl_describe_source(scratch, source)};
            taps[count++] = (bl_tap){source,      1,
                                     BL_TAP_TEXT, BL_NEW(scratch, uint64_t, table->rows.count),
                                     1,           bl_copy(scratch, &texts, 1, sizeof texts)};
        } else {
            taps[count++] = (bl_tap){
                source, 1, table->type == BALLAST_FLOAT32 ? BL_TAP_FLOAT32 : BL_TAP_FLOAT64,
                values + (size_t)i * bl_type_size(table->type), table->columns};
        }
    }
    return bl_ok(scratch->ctx) ? count : -1;
}

/* The table is still the reader's own, so what it shows as constant may be changed. */
static void set_value(bl_table *table, int64_t row, int column, double value)
{
    int64_t at = row * table->columns + column;
    if (table->type == BALLAST_FLOAT32)
        ((float *)table->values)[at] = (float)value;
    else
        ((double *)table->values)[at] = value;
}

static bl_classes *categories_of(bl_table *table, int column)
{
    return (bl_classes *)&table->column[column].categories;
}

static bool encode_texts(bl_pool *pool, const bl_tap *tap, bl_table *table, int column)
{
    BL_SCRATCH(scratch, pool->ctx);
    int32_t *position = BL_NEW(scratch, int32_t, table->rows.count);
    if (!position || !bl_dictionary_classes(tap->dictionary, pool, tap->out, table->rows.count,
                                            categories_of(table, column), position))
        return false;
    for (int64_t row = 0; row < table->rows.count; row++)
        set_value(table, row, column, position[row]);
    return true;
}

static int64_t code_at(const bl_classes *classes, int64_t position)
{
    return classes->codes ? classes->codes[position] : position;
}

/* Categories that `known` lacks get the codes after its last. */
static bool recode(bl_pool *pool, const bl_classes *known, bl_table *table, int column)
{
    BL_SCRATCH(scratch, pool->ctx);
    const bl_classes own = table->column[column].categories;
    int64_t *position = bl_match_texts(scratch, own.names, own.count, known->names, known->count);
    const char **names = BL_NEW(pool, const char *, known->count + own.count);
    int64_t *codes = BL_NEW(pool, int64_t, known->count + own.count);
    if (!position || !names || !codes)
        return false;
    int count = 0;
    for (; count < known->count; count++) {
        names[count] = known->names[count];
        codes[count] = code_at(known, count);
    }
    for (int c = 0; c < own.count; c++) {
        if (position[c] < 0) {
            names[count] = own.names[c];
            codes[count] = codes[count - 1] + 1;
            position[c] = count++;
        }
    }
    for (int64_t row = 0; row < table->rows.count; row++) {
        double value = bl_value(table, row, column);
        int c = fabs(value) < 0x1p63 ? bl_position_of_code(&own, (int64_t)value) : -1;
        set_value(table, row, column, c < 0 ? (double)NAN : (double)codes[position[c]]);
    }
    *categories_of(table, column) =
        (bl_classes){count, names, known->numeric && own.numeric, codes};
    return true;
}

static bool match_categories(const bl_schema *schema, const bl_table *match, bl_table *table,
                             int column)
{
    const bl_classes *known = &match->column[column].categories;
    const bl_classes *own = &table->column[column].categories;
    if (known->count > 0 && own->count > 0)
        return recode(schema->pool, known, table, column);
    /* Bare numbers may be the other side's codes, unless those were only made up for its texts. */
    bool source_is_text = known->count > 0 && !known->codes;
    if (source_is_text || (own->count > 0 && (!own->codes || !match->column[column].categorical)))
        return bl_fail(schema->pool->ctx, BALLAST_ERR_INPUT,
                       "%s holds %s in the source but %s in the target; store it alike, or leave "
                       "it out with --exclude",
                       bl_describe_column(schema->pool, table, column),
                       source_is_text ? "text" : "numbers", source_is_text ? "numbers" : "text");
    return true;
}

bool bl_finish_features(const bl_schema *schema, const bl_tap *taps, int64_t tap_count,
                        const bl_table *match, bl_table *table)
{
    for (const bl_tap *tap = taps; tap < taps + tap_count; tap++)
        if (tap->kind == BL_TAP_TEXT &&
            !encode_texts(schema->pool, tap, table, (int)(tap->source - schema->features)))
            return false;
    for (int i = 0; match && i < match->columns; i++)
        if (!match_categories(schema, match, table, i))
            return false;
    return true;
}
