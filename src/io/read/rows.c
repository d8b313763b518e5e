#include "io/read/rows.h"

#include <string.h>

#include "io/read/conventions.h"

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
    return (bl_row_reader){.ctx = ctx, .dataset = dataset, .pool = {ctx, NULL}, .shard = -1};
}

void bl_row_reader_close(bl_row_reader *reader)
{
    bl_fetcher_close(&reader->fetcher);
    bl_pool_clear(&reader->pool);
    reader->shard = -1;
}

static bool open_shard(bl_row_reader *reader, const bl_shard *shard)
{
    const bl_dataset *dataset = reader->dataset;
    bl_pool *pool = &reader->pool;
    bl_row_format *format = &reader->format;
    BL_HANDLE file = bl_h5_open(reader->ctx, shard->name);
    const char *name = bl_format(pool, "%s in %s", dataset->path, shard->name);
    if (file < 0 || !name)
        return false;
    /* While this is open, opening it again costs little. */
    BL_HANDLE held = dataset->format.members[0]
                         ? H5I_INVALID_HID
                         : bl_open_for_rows(file, dataset->path, &dataset->access);
    (void)held;
    *format = dataset->format;
    const bool found = dataset->as_stored || bl_format_at(pool, file, dataset->path, format);
    bl_format_lengthen(format, shard->rows);
    if (!found || (int64_t)format->dims[0] != shard->rows ||
        format->cells != dataset->format.cells ||
        (dataset->uniform && !bl_formats_equal(format, &dataset->format)))
        return bl_fail(reader->ctx, BALLAST_ERR_INPUT,
                       "%s changed while it was being read; run again when it is complete",
                       shard->name);
    return bl_conversion_of(pool, file, shard->name, format, dataset, &reader->conversion) &&
           bl_fetcher_open(pool, file, dataset->path, name, format, &dataset->access,
                           &reader->fetcher);
}

/* Opens the file that holds row id, and lowers *count to what can be read from it in one go. */
static bool seek(bl_row_reader *reader, int64_t id, int64_t *count)
{
    const bl_dataset *dataset = reader->dataset;
    int position = bl_shard_holding(dataset->files->shards, dataset->files->count, id);
    const bl_shard *shard = &dataset->files->shards[position];
    if (position != reader->shard || reader->rows_until_reopening == 0) {
        bl_row_reader_close(reader);
        if (!open_shard(reader, shard))
            return false;
        reader->shard = position;
        reader->rows_until_reopening = bl_rows_per_opening(&dataset->access);
    }
    *count = BL_MIN(*count, BL_MIN(shard->first + shard->rows - id, reader->rows_until_reopening));
    return bl_ok(reader->ctx);
}

static int64_t band_rows(const bl_dataset *dataset)
{
    int64_t row_bytes = (int64_t)BL_MAX(dataset->format.row_bytes, 1);
    /* Each read pays for every chunk that it crosses, so narrow chunks want tall bands. */
    int64_t rows = dataset->access.band_chunks > 1 ? dataset->access.chunk_rows : 1;
    if (dataset->format.arrangement == BL_BY_COLUMNS)
        rows = MAX_BAND_BYTES;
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
        const bl_shard *shard = &reader->dataset->files->shards[reader->shard];
        reader->rows_until_reopening -= count;
        if (!rows || !bl_fetch_rows(&reader->fetcher, first + done - shard->first, count, rows))
            return false;
        bool ok = !visit || visit(user, format, rows, first + done, count);
        if (!keep)
            bl_rows_reclaim(format, rows, count);
        if (!ok)
            return false;
    }
    return true;
}

bool bl_convert_band(const bl_row_reader *reader, const char *rows, int64_t count, void *out)
{
    memset(out, 0, (size_t)count * reader->dataset->format.row_bytes);
    return bl_convert_rows(&reader->conversion, rows, count, out);
}

typedef struct converting {
    const bl_row_reader *reader;
    int64_t first;
    char *rows;
} converting;

static bool convert_band(void *user, const bl_row_format *format, const char *rows, int64_t first,
                         int64_t count)
{
    (void)format;
    const converting *work = user;
    const size_t offset = (size_t)(first - work->first) * work->reader->dataset->format.row_bytes;
    return bl_convert_band(work->reader, rows, count, work->rows + offset);
}

bool bl_read_rows(bl_row_reader *reader, int64_t first, int64_t count, void *rows)
{
    const bl_dataset *dataset = reader->dataset;
    if (dataset->format.variable)
        memset(rows, 0, (size_t)count * dataset->format.row_bytes);
    if (dataset->uniform)
        return bl_visit_rows(reader, first, count, rows, NULL, NULL);
    return bl_visit_rows(reader, first, count, NULL, convert_band,
                         &(converting){reader, first, rows});
}
