#include "io/read/rows.h"

#include <math.h>
#include <string.h>

#include "io/hdf5/inflate.h"

/* A band is hashed and taken apart while it is still in the cache. */
enum { BAND_BYTES = 1 << 20, MAX_BAND_BYTES = 1 << 24 };

int bl_shard_holding(const bl_shard *shards, int count, int64_t id)
{
    int low = 0, high = count - 1;
    while (low < high) {
        int middle = low + (high - low + 1) / 2;
        if (shards[middle].first <= id)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

bl_row_reader bl_row_reader_of(bl_context *ctx, const bl_dataset *dataset)
{
    return (bl_row_reader){.ctx = ctx,
                           .dataset = dataset,
                           .pool = {ctx, NULL},
                           .shard = -1,
                           .handle = H5I_INVALID_HID,
                           .type = H5I_INVALID_HID};
}

void bl_row_reader_close(bl_row_reader *reader)
{
    bl_h5_close(&reader->type);
    bl_h5_close(&reader->handle);
    bl_pool_clear(&reader->pool);
    reader->shard = -1;
}

/* Opens the file that holds row id, and lowers *count to what can be read from it in one go. */
static bool seek(bl_row_reader *reader, int64_t id, int64_t *count)
{
    const bl_dataset *dataset = reader->dataset;
    int position = bl_shard_holding(dataset->files->shards, dataset->files->count, id);
    const bl_shard *shard = &dataset->files->shards[position];
    if (position != reader->shard || reader->rows_until_reopening == 0) {
        bl_row_reader_close(reader);
        BL_HANDLE file = bl_h5_open(reader->ctx, shard->name);
        if (file < 0)
            return false;
        reader->handle = bl_open_for_rows(file, dataset->path, &dataset->access);
        if (reader->handle < 0)
            return bl_h5_fail(reader->ctx, BALLAST_ERR_INPUT, "cannot open %s in %s", dataset->path,
                              shard->name);
        if (!bl_format_of(&reader->pool, reader->handle, &reader->format))
            return false;
        if ((int64_t)reader->format.dims[0] != shard->rows ||
            reader->format.cells != dataset->format.cells ||
            (dataset->uniform && !bl_formats_equal(&reader->format, &dataset->format)))
            return bl_fail(reader->ctx, BALLAST_ERR_INPUT,
                           "%s changed while it was being read; run again when it is complete",
                           shard->name);
        reader->type = bl_format_type(&reader->format);
        reader->inflater = bl_inflater_of(&reader->pool, reader->handle, &reader->format);
        reader->shard = position;
        reader->rows_until_reopening = bl_rows_per_opening(&dataset->access);
    }
    *count = BL_MIN(*count, BL_MIN(shard->first + shard->rows - id, reader->rows_until_reopening));
    return bl_ok(reader->ctx);
}

/* Rows that seek allowed, in the open file's own format. */
static bool fetch(bl_row_reader *reader, int64_t id, int64_t count, void *rows)
{
    const bl_shard *shard = &reader->dataset->files->shards[reader->shard];
    hsize_t start[H5S_MAX_RANK] = {(hsize_t)(id - shard->first)}, extent[H5S_MAX_RANK];
    memcpy(extent, reader->format.dims, sizeof extent);
    extent[0] = (hsize_t)count;
    reader->rows_until_reopening -= count;
    if (reader->inflater && bl_inflate_rows(reader->inflater, id - shard->first, count, rows))
        return true;
    reader->inflater = NULL;
    if (reader->format.variable)
        memset(rows, 0, (size_t)count * reader->format.row_bytes);
    BL_HANDLE stored = H5Dget_space(reader->handle);
    BL_HANDLE memory = H5Screate_simple(reader->format.rank, extent, NULL);
    if (H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, extent, NULL) < 0 ||
        H5Dread(reader->handle, reader->type, memory, stored, H5P_DEFAULT, rows) < 0)
        return bl_h5_fail(reader->ctx, BALLAST_ERR_INPUT,
                          "cannot read %s in %s, which may be corrupt", reader->dataset->path,
                          shard->name);
    return true;
}

static int64_t band_rows(const bl_dataset *dataset)
{
    int64_t row_bytes = (int64_t)BL_MAX(dataset->format.row_bytes, 1);
    /* Each read pays for every chunk that it crosses, so narrow chunks want tall bands. */
    int64_t rows = dataset->access.band_chunks > 1 ? dataset->access.chunk_rows : 1;
    return BL_MAX(BL_MAX(BAND_BYTES / row_bytes, 1), BL_MIN(rows, MAX_BAND_BYTES / row_bytes));
}

bool bl_visit_rows(bl_row_reader *reader, int64_t first, int64_t total, char *keep,
                   bl_band_visitor *visit, void *user)
{
    BL_SCRATCH(scratch, reader->ctx);
    char *buffer = NULL;
    int64_t capacity = 0;
    for (int64_t done = 0, count = 0; done < total; done += count) {
        count = BL_MIN(band_rows(reader->dataset), total - done);
        if (!seek(reader, first + done, &count))
            return false;
        const bl_row_format *format = &reader->format;
        if (!keep)
            buffer = bl_grow(scratch, buffer, &capacity, count * (int64_t)format->row_bytes + 1, 1);
        char *rows = keep ? keep + (size_t)done * format->row_bytes : buffer;
        if (!rows || !fetch(reader, first + done, count, rows))
            return false;
        bool ok = visit(user, format, rows, first + done, count);
        bl_rows_reclaim(format, rows, count);
        if (!ok)
            return false;
    }
    return true;
}

static bool is_missing(const bl_field *field, const char *at)
{
    return bl_field_is_number(field) && isnan(bl_element_real(field, at));
}

static bool convert_element(const bl_field *from, const char *source, const bl_field *to,
                            char *target)
{
    if (bl_field_is_text(to)) {
        size_t length = 0;
        const char *text = bl_element_text(from, source, &length);
        return bl_element_set_text(to, target, text, length);
    }
    if (bl_field_is_integer(to) && !is_missing(from, source))
        bl_element_set_integer(to, target, bl_element_integer(from, source));
    else
        bl_element_set_real(to, target, bl_element_real(from, source));
    return true;
}

typedef struct conversion {
    bl_context *ctx;
    const bl_dataset *dataset;
    char *next;
} conversion;

static bool refuse_to_join(const conversion *work, const char *difference)
{
    return bl_fail(work->ctx, BALLAST_ERR_INPUT,
                   "the files store %s with different %s, so its rows cannot share one dataset; "
                   "resample each file by itself, or leave the dataset out",
                   work->dataset->path, difference);
}

static bool convert_band(void *user, const bl_row_format *format, const char *rows, int64_t first,
                         int64_t count)
{
    (void)first;
    conversion *work = user;
    const bl_row_format *wanted = &work->dataset->format;
    if (work->dataset->repacked)
        return refuse_to_join(work, "scale_factor or add_offset");
    for (const bl_field *to = wanted->fields; to < wanted->fields + wanted->field_count; to++) {
        const bl_field *from = &format->fields[bl_format_find(format, to->name)];
        if (to->kind == BL_KIND_OTHER)
            return refuse_to_join(work, "types");
        const bool filled = from->packing.filled || to->packing.filled;
        for (int64_t i = 0; i < count * wanted->cells * to->length; i++) {
            const char *source = rows + bl_element_offset(format, from, i);
            char *target = work->next + bl_element_offset(wanted, to, i);
            if (!convert_element(from, source, to, target))
                return bl_fail(work->ctx, BALLAST_ERR_MEMORY, "out of memory for the texts of %s",
                               work->dataset->path);
            if (filled && is_missing(from, source) != is_missing(to, target))
                return refuse_to_join(work, "_FillValue or missing_value");
        }
    }
    work->next += (size_t)count * wanted->row_bytes;
    return true;
}

bool bl_read_rows(bl_row_reader *reader, int64_t first, int64_t count, void *rows)
{
    const bl_dataset *dataset = reader->dataset;
    if (dataset->format.variable || !dataset->uniform)
        memset(rows, 0, (size_t)count * dataset->format.row_bytes);
    if (!dataset->uniform)
        return bl_visit_rows(reader, first, count, NULL, convert_band,
                             &(conversion){reader->ctx, dataset, rows});
    for (int64_t done = 0, step = 0; done < count; done += step) {
        step = count - done;
        if (!seek(reader, first + done, &step) ||
            !fetch(reader, first + done, step,
                   (char *)rows + (size_t)done * dataset->format.row_bytes))
            return false;
    }
    return true;
}
