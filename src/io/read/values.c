#include "io/read/values.h"

#include <math.h>

#include "core/band.h"
#include "core/precision.h"
#include "io/read/resolve.h"

/* The categories of one column. */
typedef struct coding {
    bl_dictionary texts; /* of a text column */
    bl_classes stored;   /* as the files have them */
    int64_t *code;       /* for each of those, what the table holds; NULL if it is the same */
} coding;

struct bl_decoder {
    bl_feed feed;
    const bl_schema *schema;
    bl_table table;
    coding *codings;
};

bl_decoder *bl_decoder_of(const bl_schema *schema, const bl_table *table)
{
    bl_pool *pool = schema->pool;
    bl_decoder decoder = {
        .schema = schema, .table = *table, .codings = BL_NEW(pool, coding, table->columns)};
    for (int i = 0; decoder.codings && i < table->columns; i++)
        if (bl_field_is_text(bl_source_field(&schema->features[i])))
            decoder.codings[i].texts =
                (bl_dictionary){pool, bl_describe_source(pool, &schema->features[i])};
    return decoder.codings ? bl_copy(pool, &decoder, 1, sizeof decoder) : NULL;
}

static bool continues(const bl_tap *tap, const bl_source *source)
{
    const bl_source *first = tap->source;
    const bl_row_format *format = &source->dataset->format;
    return tap->kind != BL_TAP_TEXT && source->dataset == first->dataset &&
           source->field == first->field && source->element == first->element + tap->width &&
           (!format->compound || format->cells == 1);
}

int64_t bl_feature_taps(bl_decoder *decoder, bl_pool *scratch, const bl_table *table, bl_tap *taps)
{
    char *values = (char *)table->values;
    int64_t count = 0;
    for (int i = 0; i < table->columns; i++) {
        const bl_source *source = &decoder->schema->features[i];
        if (count > 0 && continues(&taps[count - 1], source)) {
            taps[count - 1].width++;
        } else if (bl_field_is_text(bl_source_field(source))) {
            uint64_t *hashes = values ? BL_NEW(scratch, uint64_t, table->rows.count) : NULL;
            taps[count++] = (bl_tap){source, 1, BL_TAP_TEXT, hashes, 1, &decoder->codings[i].texts};
        } else if (values) {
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

static int column_of(const bl_decoder *decoder, const bl_tap *tap)
{
    return (int)(tap->source - decoder->schema->features);
}

/* From what the taps left in table to its values. */
static void decode(const bl_decoder *decoder, const bl_tap *taps, int64_t tap_count,
                   bl_table *table)
{
    for (const bl_tap *tap = taps; tap < taps + tap_count; tap++) {
        for (int64_t row = 0; tap->kind == BL_TAP_TEXT && row < table->rows.count; row++) {
            int at = bl_dictionary_position(tap->dictionary, ((const uint64_t *)tap->out)[row]);
            set_value(table, row, column_of(decoder, tap), at < 0 ? (double)NAN : at);
        }
    }
    for (int column = 0; column < table->columns; column++) {
        const coding *own = &decoder->codings[column];
        for (int64_t row = 0; own->code && row < table->rows.count; row++) {
            double value = bl_value(table, row, column);
            int c = fabs(value) < 0x1p63 ? bl_position_of_code(&own->stored, (int64_t)value) : -1;
            set_value(table, row, column, c < 0 ? (double)NAN : (double)own->code[c]);
        }
        /* Otherwise a value's last digits would tell which file it came from. */
        const int bits = bl_source_least_bits(&decoder->schema->features[column]);
        for (int64_t row = 0; bits > 0 && row < table->rows.count; row++)
            set_value(table, row, column, bl_round_to_width(bl_value(table, row, column), bits));
    }
}

/* One reader for each dataset that holds features. Returns their count. */
static int64_t open_readers(const bl_schema *schema, bl_row_reader *readers)
{
    int64_t count = 0;
    for (int64_t d = 0; d < schema->dataset_count; d++) {
        int i = 0;
        while (i < schema->feature_count && schema->features[i].dataset != schema->datasets[d])
            i++;
        if (i < schema->feature_count)
            readers[count++] = bl_row_reader_of(schema->pool->ctx, schema->datasets[d]);
    }
    return count;
}

static bool stream(const bl_feed *feed, bl_band range, int64_t length, bl_table_visitor *visit,
                   void *user)
{
    bl_decoder *decoder = (bl_decoder *)feed;
    const bl_table *table = &decoder->table;
    BL_SCRATCH(scratch, decoder->schema->pool->ctx);
    length = BL_MIN(length, range.count);
    bl_table band = bl_table_of_band(table, (bl_band){0, length},
                                     bl_alloc(scratch, length, bl_row_bytes(table)));
    bl_tap *taps = BL_NEW(scratch, bl_tap, table->columns);
    bl_row_reader *readers = BL_NEW(scratch, bl_row_reader, decoder->schema->dataset_count);
    int64_t tap_count = bl_ok(scratch->ctx) ? bl_feature_taps(decoder, scratch, &band, taps) : -1;
    if (tap_count < 0)
        return false;
    int64_t reader_count = open_readers(decoder->schema, readers);
    bool ok = true;
    for (int64_t row = range.row, end = row + range.count; ok && row < end; row += length) {
        band = bl_table_of_band(table, (bl_band){row, BL_MIN(length, end - row)}, band.values);
        for (int64_t r = 0; ok && r < reader_count; r++)
            ok = bl_feed_taps(&readers[r], band.rows, taps, tap_count);
        if (ok)
            decode(decoder, taps, tap_count, &band);
        ok = ok && visit(user, &band, row);
    }
    for (int64_t r = 0; r < reader_count; r++)
        bl_row_reader_close(&readers[r]);
    return ok;
}

static int64_t code_at(const bl_classes *classes, int64_t position)
{
    return classes->codes ? classes->codes[position] : position;
}

/* Categories that `known` lacks get the codes after its last. */
static bool recode(bl_decoder *decoder, const bl_classes *known, bl_table *table, int column)
{
    bl_pool *pool = decoder->schema->pool;
    const bl_classes own = table->column[column].categories;
    int64_t *position = bl_match_texts(pool, own.names, own.count, known->names, known->count);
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
        position[c] = codes[position[c]];
    }
    decoder->codings[column].stored = own;
    decoder->codings[column].code = position;
    *categories_of(table, column) =
        (bl_classes){count, names, known->numeric && own.numeric, codes};
    return true;
}

static bool match_categories(bl_decoder *decoder, const bl_table *match, bl_table *table,
                             int column)
{
    const bl_schema *schema = decoder->schema;
    const bl_classes *known = &match->column[column].categories;
    const bl_classes *own = &table->column[column].categories;
    if (known->count > 0 && own->count > 0)
        return recode(decoder, known, table, column);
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

bool bl_finish_features(bl_decoder *decoder, const bl_tap *taps, int64_t tap_count,
                        const bl_table *match, bl_table *table)
{
    for (const bl_tap *tap = taps; tap < taps + tap_count; tap++)
        if (tap->kind == BL_TAP_TEXT &&
            !bl_dictionary_settle(tap->dictionary, decoder->schema->pool,
                                  categories_of(table, column_of(decoder, tap))))
            return false;
    for (int i = 0; match && i < match->columns; i++)
        if (!match_categories(decoder, match, table, i))
            return false;
    if (table->values) {
        decode(decoder, taps, tap_count, table);
    } else {
        decoder->feed.visit = stream;
        table->feed = &decoder->feed;
    }
    return true;
}
