#include "io/read/scan.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "io/read/digest.h"

enum { BATCH = 256, WIDE_EXTRACTOR = 16 };

typedef struct scan {
    bl_context *ctx;
    bl_layout rows;
    const bl_extractor *extractors;
    int64_t extractor_count;
    const bl_shard *cut;
    int cut_count;
    bl_digest *digests; /* NULL if none are wanted */
    const bl_row_reader *reader;
} scan;

/* Or NaN. Adding to the exponents, until those from 53 on carry into the sign, lets it vectorise.
 */
static bool any_from_2_53(const double *values, int64_t count)
{
    const uint64_t sign = UINT64_C(1) << 63, limit = (uint64_t)(DBL_MAX_EXP - 1 + 53) << 52;
    uint64_t carried = 0;
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, &values[i], sizeof bits);
        carried |= (bits & ~sign) + (sign - limit);
    }
    return carried & sign;
}

/* count numbers, `step` bytes apart, to the positions at, at + stride, ... of the extractor's
 * array. Returns whether some may have been rounded. */
static bool move_reals(const bl_extractor *extractor, const bl_field *field, const char *from,
                       size_t step, int64_t count, int64_t at, int64_t stride)
{
    if (extractor->kind == BL_EXTRACT_UINT8) {
        uint8_t *out = (uint8_t *)extractor->out + at;
        for (int64_t i = 0; i < count; i++)
            out[i * stride] = (uint8_t)from[(size_t)i * step];
        return false;
    }
    double values[BATCH];
    bool large = false;
    for (int64_t done = 0; done < count; done += BATCH, at += BATCH * stride) {
        int64_t batch = BL_MIN(BATCH, count - done);
        bl_elements_real(field, from + (size_t)done * step, step, batch, values);
        large |= bl_field_is_long(field) && any_from_2_53(values, batch);
        if (extractor->kind == BL_EXTRACT_FLOAT32) {
            for (int64_t i = 0; i < batch; i++)
                ((float *)extractor->out)[at + i * stride] = (float)values[i];
        } else if (extractor->kind == BL_EXTRACT_FLOAT64) {
            for (int64_t i = 0; i < batch; i++)
                ((double *)extractor->out)[at + i * stride] = values[i];
        } else {
            int64_t *seen = (int64_t *)extractor->out + at;
            for (int64_t i = 0; i < batch; i++)
                if (values[i] != 0)
                    seen[i] = values[i] == 1 && seen[i] == 0 ? extractor->mark : -1;
        }
    }
    return large;
}

static void note_rounded(const bl_extractor *extractor, const bl_field *field, const char *from,
                         size_t step, int64_t count)
{
    for (int64_t row = 0; row < count; row++, from += step) {
        for (int i = 0; i < extractor->width; i++) {
            const char *at = from + (size_t)i * field->size;
            const double value = bl_element_real(field, at);
            extractor->rounded[i] |= !isnan(value) && value != bl_element_stored(field, at);
        }
    }
}

static void move_integers(const bl_field *field, const char *from, size_t step, int64_t count,
                          int64_t *out)
{
    for (int64_t i = 0; i < count; i++)
        out[i] = bl_element_integer(field, from + (size_t)i * step);
    for (int64_t i = 0; field->packing.filled && i < count; i++)
        if (bl_element_is_missing(field, from + (size_t)i * step))
            out[i] = BL_MISSING_KEY;
}

static bool move_texts(const bl_extractor *extractor, const bl_field *field, const char *from,
                       size_t step, int64_t count, int64_t at)
{
    for (int64_t i = 0; i < count; i++, from += step) {
        size_t length = 0;
        const char *text = bl_element_text(field, from, &length);
        const bool missing = field->packing.filled && bl_element_is_missing(field, from);
        uint64_t hash = missing ? (uint64_t)BL_MISSING_KEY : bl_hash_bytes(text, length);
        if (extractor->out)
            ((uint64_t *)extractor->out)[at + i] = hash;
        if (extractor->dictionary && !missing &&
            !bl_dictionary_learn(extractor->dictionary, hash, text, length))
            return false;
    }
    return true;
}

static bool feed(const bl_extractor *extractor, const bl_row_format *format, const char *rows,
                 int64_t row, int64_t count)
{
    const bl_source *source = extractor->source;
    const bl_field *field =
        &format->fields[source->dataset->uniform
                            ? source->field
                            : bl_format_find(format, bl_source_field(source)->name)];
    const char *from = rows + bl_element_offset(format, field, source->element);
    const size_t step = format->row_bytes;
    const int64_t at = row * extractor->stride;
    if (extractor->kind == BL_EXTRACT_TEXT)
        return move_texts(extractor, field, from, step, count, at);
    bool large = false;
    if (extractor->kind == BL_EXTRACT_INTEGER) {
        move_integers(field, from, step, count, (int64_t *)extractor->out + at);
    } else if (extractor->width == extractor->stride &&
               (size_t)extractor->width * field->size == step) {
        large |= move_reals(extractor, field, from, field->size, count * extractor->width, at, 1);
    } else if (extractor->width >= WIDE_EXTRACTOR) {
        for (int64_t i = 0; i < count; i++)
            large |= move_reals(extractor, field, from + (size_t)i * step, field->size,
                                extractor->width, at + i * extractor->stride, 1);
    } else {
        for (int i = 0; i < extractor->width; i++)
            large |= move_reals(extractor, field, from + (size_t)i * field->size, step, count,
                                at + i, extractor->stride);
    }
    if (large && extractor->rounded)
        note_rounded(extractor, field, from, step, count);
    return true;
}

static bool feed_all(const scan *work, const bl_row_format *format, const char *rows, int64_t first,
                     int64_t count)
{
    for (int64_t i = 0; i < work->extractor_count; i++)
        if (!feed(&work->extractors[i], format, rows, first - work->rows.first, count))
            return false;
    return true;
}

static bool feed_translated(const scan *work, const char *rows, int64_t first, int64_t count)
{
    BL_SCRATCH(scratch, work->ctx);
    const bl_row_format *format = &work->reader->dataset->format;
    char *common = bl_alloc(scratch, count, format->row_bytes);
    if (!common)
        return false;
    bool fed = bl_convert_band(work->reader, rows, count, common) &&
               feed_all(work, format, common, first, count);
    bl_rows_reclaim(format, common, count);
    return fed;
}

static bool visit_band(void *user, const bl_row_format *format, const char *rows, int64_t first,
                       int64_t count)
{
    const scan *work = user;
    if (work->extractor_count > 0 && work->reader->dataset->translated
            ? !feed_translated(work, rows, first, count)
            : !feed_all(work, format, rows, first, count))
        return false;
    if (!work->digests)
        return true;
    for (int64_t id = first, part = 0; id < first + count; id += part) {
        int position = bl_shard_holding(work->cut, work->cut_count, id);
        const bl_shard *shard = &work->cut[position];
        part = BL_MIN(first + count, shard->first + shard->rows) - id;
        if (!bl_digest_add_rows(work->ctx, &work->digests[position], (uint64_t)(id - shard->first),
                                format, rows + (size_t)(id - first) * format->row_bytes, part))
            return false;
    }
    return bl_progress(work->ctx, first + count - work->rows.first, work->rows.count);
}

/* Whether the stored rows are, byte for byte, what the extractor wants. */
static bool is_verbatim(const bl_extractor *extractor)
{
    const bl_dataset *dataset = extractor->source->dataset;
    const bl_field *field = bl_source_field(extractor->source);
    size_t size = extractor->kind == BL_EXTRACT_UINT8     ? 1
                  : extractor->kind == BL_EXTRACT_FLOAT32 ? 4
                  : extractor->kind == BL_EXTRACT_FLOAT64 ? 8
                                                          : 0;
    return dataset->uniform && !dataset->packed &&
           field->kind == (size == 1 ? BL_KIND_UNSIGNED : BL_KIND_FLOAT) && !field->big_endian &&
           field->size == size && extractor->width == extractor->stride &&
           (size_t)extractor->width * size == dataset->format.row_bytes;
}

/* Rows are read straight into an extractor that takes them verbatim. */
static bool run(bl_row_reader *reader, scan work)
{
    BL_SCRATCH(scratch, work.ctx);
    bl_extractor *own = BL_NEW(scratch, bl_extractor, work.extractor_count);
    if (!own)
        return false;
    void *keep = NULL;
    int64_t count = 0;
    for (const bl_extractor *extractor = work.extractors; work.extractor_count-- > 0; extractor++) {
        if (extractor->source->dataset != reader->dataset)
            continue;
        if (!keep && is_verbatim(extractor))
            keep = extractor->out;
        else
            own[count++] = *extractor;
    }
    work.reader = reader;
    work.extractors = own;
    work.extractor_count = count;
    return bl_visit_rows(reader, work.rows.first, work.rows.count, keep, visit_band, &work);
}

static bool run_with_digests(const bl_dataset *dataset, scan work)
{
    BL_ROW_READER(reader, work.ctx, dataset);
    return work.digests && run(&reader, work) &&
           bl_digest_total(work.ctx, work.digests, work.cut_count);
}

bool bl_feed_extractors(bl_row_reader *reader, bl_layout rows, const bl_extractor *extractors,
                        int64_t extractor_count)
{
    return run(reader, (scan){reader->ctx, rows, extractors, extractor_count});
}

bool bl_scan_dataset(bl_schema *schema, bl_dataset *dataset, const bl_extractor *extractors,
                     int64_t extractor_count)
{
    bl_context *ctx = schema->pool->ctx;
    dataset->digests = BL_NEW(schema->pool, bl_digest, dataset->files->count);
    return run_with_digests(dataset, (scan){ctx, bl_layout_of(ctx, schema->rows), extractors,
                                            extractor_count, dataset->files->shards,
                                            dataset->files->count, dataset->digests});
}

bool bl_add_digests_as_cut(bl_schema *schema, bl_dataset *dataset, const bl_shard *cut, int count,
                           bl_digest *digests)
{
    bl_context *ctx = schema->pool->ctx;
    BL_SCRATCH(scratch, ctx);
    bool known = dataset->digests && count == dataset->files->count;
    for (int i = 0; known && i < count; i++)
        known = cut[i].rows == dataset->files->shards[i].rows;
    scan work = {.ctx = ctx,
                 .rows = bl_layout_of(ctx, schema->rows),
                 .cut = cut,
                 .cut_count = count,
                 .digests = known ? dataset->digests : BL_NEW(scratch, bl_digest, count)};
    if (!known && !run_with_digests(dataset, work))
        return false;
    for (int i = 0; i < count; i++)
        bl_digest_merge(&digests[i], work.digests[i]);
    return true;
}
