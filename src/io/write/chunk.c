#include "io/write/chunk.h"

#include <libdeflate.h>
#include <string.h>

#include "io/hdf5/plain_file.h"
#include "io/write/object.h"

/* Half of HDF5's default chunk cache, so that readers of a few rows at a time decompress once. */
enum { CHUNK_BYTES = 512 << 10, HEADER_BYTES = sizeof(int64_t) };

int64_t bl_chunk_rows(const bl_output *output, int dataset, int part)
{
    size_t row_bytes = BL_MAX(output->contents->datasets[dataset].form.row_bytes, 1);
    int64_t fitting = CHUNK_BYTES / (int64_t)row_bytes;
    int64_t rows = bl_part_rows(output, dataset, part);
    return BL_MAX(1, BL_MIN(fitting, rows));
}

static int64_t place_bytes(const bl_output_dataset *dataset, int64_t chunk_rows)
{
    size_t raw = (size_t)chunk_rows * dataset->form.row_bytes;
    int64_t bytes = HEADER_BYTES + (int64_t)libdeflate_zlib_compress_bound(NULL, raw);
    return bl_divide_up(bytes, BL_PAGE_BYTES) * BL_PAGE_BYTES;
}

int64_t bl_staged_bytes(const bl_output *output, int dataset, int part)
{
    int64_t rows = bl_chunk_rows(output, dataset, part);
    return bl_divide_up(bl_part_rows(output, dataset, part), rows) *
           place_bytes(&output->contents->datasets[dataset], rows);
}

bl_chunker *bl_chunker_of(bl_pool *pool, const bl_output *output, int dataset, int part)
{
    bl_chunker chunker = {output, &output->contents->datasets[dataset],
                          bl_chunk_rows(output, dataset, part),
                          output->offsets[(int64_t)part * output->contents->count + dataset]};
    chunker.buffer = bl_alloc(pool, chunker.rows, chunker.dataset->form.row_bytes);
    chunker.shuffled = bl_alloc(pool, chunker.rows, chunker.dataset->form.row_bytes);
    chunker.packed = BL_NEW(pool, char, place_bytes(chunker.dataset, chunker.rows));
    return bl_ok(output->ctx) ? bl_copy(pool, &chunker, 1, sizeof chunker) : NULL;
}

static int64_t place_of(const bl_chunker *chunker, int64_t row)
{
    return chunker->start + row / chunker->rows * place_bytes(chunker->dataset, chunker->rows);
}

/* HDF5's shuffle and deflate filters, from buffer to behind the header of packed. 0 on failure. */
static int64_t compress(const bl_chunker *chunker)
{
    size_t bytes = (size_t)chunker->rows * chunker->dataset->form.row_bytes;
    size_t size = H5Tget_size(chunker->dataset->type);
    size_t count = bytes / size;
    const char *restrict from = chunker->buffer;
    char *restrict to = chunker->shuffled;
    for (size_t byte = 0; byte < size; byte++)
        for (size_t i = 0; i < count; i++)
            to[byte * count + i] = from[i * size + byte];
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(BL_GZIP_LEVEL);
    if (!compressor)
        return bl_fail(chunker->output->ctx, BALLAST_ERR_MEMORY,
                       "no memory left to compress the output; ask for more memory per task");
    size_t room = (size_t)place_bytes(chunker->dataset, chunker->rows) - HEADER_BYTES;
    size_t packed =
        libdeflate_zlib_compress(compressor, to, bytes, chunker->packed + HEADER_BYTES, room);
    libdeflate_free_compressor(compressor);
    return (int64_t)packed;
}

bool bl_stage_rows(const bl_chunker *chunker, int stage, bl_own_range range, int64_t row,
                   int64_t count)
{
    const bl_flat_form *form = &chunker->dataset->form;
    int64_t row_bytes = (int64_t)form->row_bytes;
    int64_t place = place_of(chunker, row);
    if (count < chunker->rows || form->slot_count > 0) {
        int64_t offset = place + HEADER_BYTES + row % chunker->rows * row_bytes;
        bool alone = count == chunker->rows;
        range.begin = alone ? place : offset;
        range.end = alone ? place_of(chunker, row + count) : offset + count * row_bytes;
        return bl_write_own(stage, range, chunker->buffer, count * row_bytes, offset) ||
               bl_fail_output(chunker->output);
    }
    int64_t size = compress(chunker);
    memcpy(chunker->packed, &size, sizeof size);
    return size > 0 && (bl_write_at(stage, chunker->packed, HEADER_BYTES + size, place) ||
                        bl_fail_output(chunker->output));
}

static bool load_raw(const bl_chunker *chunker, int stage, int64_t row, int64_t count)
{
    size_t row_bytes = chunker->dataset->form.row_bytes;
    memset(chunker->buffer, 0, (size_t)chunker->rows * row_bytes);
    return bl_read_at(stage, chunker->buffer, count * (int64_t)row_bytes,
                      place_of(chunker, row) + HEADER_BYTES) ||
           bl_fail_output(chunker->output);
}

static bool store_compressed(const bl_chunker *chunker, int stage, hid_t dataset, int64_t row,
                             int64_t count)
{
    int64_t place = place_of(chunker, row);
    char *packed = chunker->packed + HEADER_BYTES;
    int64_t size = 0;
    if (!bl_read_at(stage, &size, sizeof size, place) ||
        !bl_read_at(stage, packed, size, place + HEADER_BYTES))
        return bl_fail_output(chunker->output);
    if (size == 0 && load_raw(chunker, stage, row, count))
        size = compress(chunker);
    const hsize_t corner[H5S_MAX_RANK] = {(hsize_t)row};
    return size > 0 &&
           (H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, corner, (size_t)size, packed) >= 0 ||
            bl_fail_storing(chunker->output->ctx, chunker->dataset->path));
}

static bool store_variable(const bl_chunker *chunker, int stage, hid_t dataset, int64_t row,
                           int64_t count)
{
    const bl_output_dataset *description = chunker->dataset;
    if (!load_raw(chunker, stage, row, count))
        return false;
    char *rows = chunker->shuffled;
    bl_unflatten(&description->form, chunker->buffer, count, rows);
    BL_HANDLE memory = bl_space_of_rows(description->rank, description->dims, count);
    BL_HANDLE space = H5Dget_space(dataset);
    return (bl_select_rows(space, row, count) &&
            H5Dwrite(dataset, description->type, memory, space, H5P_DEFAULT, rows) >= 0) ||
           bl_fail_storing(chunker->output->ctx, description->path);
}

bool bl_store_chunks(const bl_chunker *chunker, int stage, hid_t dataset, int64_t rows)
{
    bool variable = chunker->dataset->form.slot_count > 0;
    for (int64_t row = 0; row < rows; row += chunker->rows) {
        int64_t count = BL_MIN(chunker->rows, rows - row);
        if (!(variable ? store_variable : store_compressed)(chunker, stage, dataset, row, count))
            return false;
        bl_progress(chunker->output->ctx, row + count, rows);
    }
    return true;
}
