#include "io/read/values.h"

#include <math.h>
#include <string.h>

#include "comm/collective.h"
#include "io/read/reconcile.h"
#include "table/band.h"
#include "table/precision.h"

typedef struct coding {
    bl_dictionary texts;        /* of a text column */
    bl_translation translation; /* to the meaning that the other side has */
} coding;

struct bl_decoder {
    bl_feed feed;
    const bl_schema *schema;
    bl_table table;
    coding *codings;
    uint8_t *rounded; /* per column: it has integers that the table does not hold exactly */
    bool copies_integers;
    bool for_model; /* which has the column at that precision already */
};

bl_decoder *bl_decoder_of(const bl_schema *schema, const bl_table *table, bool copies_integers)
{
    bl_pool *pool = schema->pool;
    bl_decoder decoder = {.schema = schema,
                          .table = *table,
                          .codings = BL_NEW(pool, coding, table->columns),
                          .rounded = BL_NEW(pool, uint8_t, table->columns),
                          .copies_integers = copies_integers};
    for (int i = 0; decoder.codings && i < table->columns; i++)
        if (bl_field_is_text(bl_source_field(&schema->features[i])))
            decoder.codings[i].texts =
                (bl_dictionary){pool, bl_describe_source(pool, &schema->features[i])};
    return decoder.codings ? bl_copy(pool, &decoder, 1, sizeof decoder) : NULL;
}

static bool continues(const bl_extractor *extractor, const bl_source *source)
{
    const bl_source *first = extractor->source;
    const bl_row_format *format = &source->dataset->format;
    return extractor->kind != BL_EXTRACT_TEXT && source->dataset == first->dataset &&
           source->field == first->field && source->element == first->element + extractor->width &&
           (!format->compound || format->cells == 1);
}

int64_t bl_feature_extractors(bl_decoder *decoder, bl_pool *scratch, const bl_table *table,
                              bl_extractor *extractors)
{
    char *values = (char *)table->values;
    int64_t count = 0;
    for (int i = 0; i < table->columns; i++) {
        const bl_source *source = &decoder->schema->features[i];
        if (count > 0 && continues(&extractors[count - 1], source)) {
            extractors[count - 1].width++;
        } else if (bl_field_is_text(bl_source_field(source))) {
            uint64_t *hashes = values ? BL_NEW(scratch, uint64_t, table->rows.count) : NULL;
            extractors[count++] =
                (bl_extractor){source, 1, BL_EXTRACT_TEXT, hashes, 1, &decoder->codings[i].texts};
        } else if (values) {
            extractors[count++] =
                (bl_extractor){source,
                               1,
                               bl_holds_bytes(table)            ? BL_EXTRACT_UINT8
                               : table->type == BALLAST_FLOAT32 ? BL_EXTRACT_FLOAT32
                                                                : BL_EXTRACT_FLOAT64,
                               values + (size_t)i * bl_type_size(table->type),
                               table->columns,
                               .rounded = &decoder->rounded[i]};
        }
    }
    return bl_ok(scratch->ctx) ? count : -1;
}

/* The table is still the reader's own, so what it shows as constant may be changed. */
static void set_value(bl_table *table, int64_t row, int column, double value)
{
    bl_set_cell(table, (void *)table->values, row * table->columns + column, value);
}

static bl_classes *categories_of(bl_table *table, int column)
{
    return (bl_classes *)&table->column[column].categories;
}

static int column_of(const bl_decoder *decoder, const bl_extractor *extractor)
{
    return (int)(extractor->source - decoder->schema->features);
}

/* From what the extractors left in table to its values. */
static void decode(const bl_decoder *decoder, const bl_extractor *extractors,
                   int64_t extractor_count, bl_table *table)
{
    for (const bl_extractor *extractor = extractors; extractor < extractors + extractor_count;
         extractor++) {
        for (int64_t row = 0; extractor->kind == BL_EXTRACT_TEXT && row < table->rows.count;
             row++) {
            int at = bl_dictionary_position(extractor->dictionary,
                                            ((const uint64_t *)extractor->out)[row]);
            set_value(table, row, column_of(decoder, extractor), at < 0 ? (double)NAN : at);
        }
    }
    for (int column = 0; column < table->columns; column++) {
        const bl_translation *translation = &decoder->codings[column].translation;
        /* Otherwise a value's last digits would tell which file it came from. */
        const int bits = bl_source_least_bits(&decoder->schema->features[column]);
        for (int64_t row = 0; bits > 0 && row < table->rows.count; row++)
            set_value(table, row, column, bl_round_to_width(bl_value(table, row, column), bits));
        for (int64_t row = 0; bl_translates(translation) && row < table->rows.count; row++)
            set_value(table, row, column, bl_translate(translation, bl_value(table, row, column)));
    }
}

static bool refuse_rounded(const bl_decoder *decoder, int column)
{
    BL_SCRATCH(scratch, decoder->schema->pool->ctx);
    const bl_source *source = &decoder->schema->features[column];
    return bl_fail(scratch->ctx, BALLAST_ERR_INPUT,
                   "%s holds integers beyond 2^53, which a float64 would round; store it in a "
                   "coarser unit or from a nearer origin, or leave it out with {exclude}",
                   bl_describe_source(scratch, source));
}

/* Collective. Whether rounding is below a float32's precision, given the spread of the values. */
static bool lie_far_apart(bl_context *ctx, const bl_table *table, int column)
{
    double ends[] = {-INFINITY, -INFINITY};
    for (int64_t row = 0; row < table->rows.count; row++) {
        ends[0] = fmax(ends[0], -bl_value(table, row, column));
        ends[1] = fmax(ends[1], bl_value(table, row, column));
    }
    return bl_allreduce(ctx, ends, 2, BL_MAX_DOUBLE) && !table->column[column].categorical &&
           ends[0] + ends[1] >= fmax(fabs(ends[0]), fabs(ends[1])) * 0x1p-29;
}

static bool check_rounding(const bl_decoder *decoder, const bl_table *table)
{
    bl_context *ctx = decoder->schema->pool->ctx;
    if (!bl_allreduce(ctx, decoder->rounded, table->columns, BL_MAX_UINT8))
        return false;
    for (int column = 0; column < table->columns; column++)
        if (decoder->rounded[column] &&
            !(decoder->copies_integers && lie_far_apart(ctx, table, column)))
            return refuse_rounded(decoder, column);
    return true;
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
    bl_extractor *extractors = BL_NEW(scratch, bl_extractor, table->columns);
    bl_row_reader *readers = BL_NEW(scratch, bl_row_reader, decoder->schema->dataset_count);
    int64_t extractor_count =
        bl_ok(scratch->ctx) ? bl_feature_extractors(decoder, scratch, &band, extractors) : -1;
    if (extractor_count < 0)
        return false;
    int64_t reader_count = open_readers(decoder->schema, readers);
    bool ok = true;
    for (int64_t row = range.row, end = row + range.count; ok && row < end; row += length) {
        band = bl_table_of_band(table, (bl_band){row, BL_MIN(length, end - row)}, band.values);
        for (int64_t r = 0; ok && r < reader_count; r++)
            ok = bl_feed_extractors(&readers[r], band.rows, extractors, extractor_count);
        const uint8_t *rounded = memchr(decoder->rounded, 1, (size_t)table->columns);
        if (rounded && !decoder->copies_integers && !decoder->for_model)
            ok = refuse_rounded(decoder, (int)(rounded - decoder->rounded));
        if (ok)
            decode(decoder, extractors, extractor_count, &band);
        ok = ok && visit(user, &band, row);
    }
    for (int64_t r = 0; r < reader_count; r++)
        bl_row_reader_close(&readers[r]);
    return ok;
}

static bool adopt_meaning(bl_decoder *decoder, const bl_table *match, bl_table *table, int index)
{
    bl_pool *pool = decoder->schema->pool;
    const bl_source *source = &decoder->schema->features[index];
    const bl_column *known = &match->column[index];
    bl_column *column = (bl_column *)&table->column[index];
    bl_meaning own = {column->unit, column->categorical, column->categories};
    bl_meaning common = {known->unit, known->categorical, known->categories,
                         bl_match_is_model(match) ? "in the model" : "in the source"};
    /* Text that is all missing has no names, and yet no numbers. */
    if (bl_same_meaning(&own, &common) ||
        (own.names.count == 0 && bl_field_is_text(bl_source_field(source))))
        return true;
    own.where = bl_format(pool, "in %s", bl_reference_file(source->dataset->files));
    bl_translation *translation = &decoder->codings[index].translation;
    if (!own.where || !bl_reconcile(pool, bl_describe_column(pool, table, index), &own, &common,
                                    true, translation))
        return false;
    if (bl_translates(translation))
        *column = (bl_column){column->name, column->categorical, common.names, .unit = common.unit};
    return true;
}

bool bl_finish_features(bl_decoder *decoder, const bl_extractor *extractors,
                        int64_t extractor_count, const bl_table *match, bl_table *table)
{
    for (const bl_extractor *extractor = extractors; extractor < extractors + extractor_count;
         extractor++)
        if (extractor->kind == BL_EXTRACT_TEXT &&
            !bl_dictionary_settle(extractor->dictionary, decoder->schema->pool,
                                  categories_of(table, column_of(decoder, extractor))))
            return false;
    for (int i = 0; match && i < match->columns; i++)
        if (!adopt_meaning(decoder, match, table, i))
            return false;
    decoder->for_model = match && bl_match_is_model(match);
    if (table->values) {
        if (!decoder->for_model && !check_rounding(decoder, table))
            return false;
        decode(decoder, extractors, extractor_count, table);
    } else {
        decoder->feed.visit = stream;
        table->feed = &decoder->feed;
    }
    return true;
}
