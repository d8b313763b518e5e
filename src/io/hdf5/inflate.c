#include "io/hdf5/inflate.h"

#include <libdeflate.h>
#include <string.h>

/* Taller bands are left to HDF5, which needs no buffers beside its cache. */
enum { MAX_BAND_BYTES = 1 << 28 };

struct bl_inflater {
    hid_t dataset;
    const bl_row_format *format;
    bool shuffled;
    int64_t chunk_rows, chunk_width; /* along the first two dimensions */
    size_t piece_bytes;              /* of one row in one chunk */
    size_t chunk_bytes, packed_room;
    char *packed, *plain, *unshuffled;
    char *band;
    int64_t band_first; /* -1 until a band is held */
};

static bool has_known_filters(hid_t properties, size_t cell_bytes, bool *shuffled)
{
    int count = H5Pget_nfilters(properties);
    *shuffled = count == 2;
    for (int i = 0; i < count; i++) {
        unsigned setting = 0;
        size_t settings = 1;
        H5Z_filter_t filter =
            H5Pget_filter2(properties, (unsigned)i, NULL, &settings, &setting, 0, NULL, NULL);
        if (i == count - 1 ? filter != H5Z_FILTER_DEFLATE
                           : filter != H5Z_FILTER_SHUFFLE || setting != cell_bytes)
            return false;
    }
    return count == 1 || count == 2;
}

bl_inflater *bl_inflater_of(bl_pool *pool, hid_t dataset, const bl_row_format *format)
{
    BL_HANDLE properties = H5Dget_create_plist(dataset);
    BL_HANDLE stored = H5Dget_type(dataset);
    BL_HANDLE wanted = bl_format_type(format);
    hsize_t chunk[H5S_MAX_RANK] = {0, 1};
    bl_inflater inflater = {.dataset = dataset, .format = format, .band_first = -1};
    if (format->variable || H5Pget_layout(properties) != H5D_CHUNKED ||
        H5Pget_chunk(properties, format->rank, chunk) != format->rank ||
        H5Tequal(stored, wanted) <= 0 ||
        !has_known_filters(properties, format->cell_bytes, &inflater.shuffled))
        return NULL;
    inflater.chunk_rows = (int64_t)chunk[0];
    inflater.chunk_width = (int64_t)chunk[1];
    inflater.piece_bytes = format->cell_bytes * chunk[1];
    for (int axis = 2; axis < format->rank; axis++) {
        if (chunk[axis] != format->dims[axis])
            return NULL;
        inflater.piece_bytes *= chunk[axis];
    }
    if ((double)chunk[0] * (double)BL_MAX(format->row_bytes, inflater.piece_bytes) > MAX_BAND_BYTES)
        return NULL;
    inflater.chunk_bytes = inflater.piece_bytes * chunk[0];
    inflater.packed_room = libdeflate_zlib_compress_bound(NULL, inflater.chunk_bytes);
    inflater.packed = bl_alloc(pool, 1, inflater.packed_room);
    inflater.plain = bl_alloc(pool, 1, inflater.chunk_bytes);
    inflater.unshuffled = bl_alloc(pool, inflater.shuffled, inflater.chunk_bytes);
    inflater.band = bl_alloc(pool, inflater.chunk_rows, format->row_bytes);
    return bl_ok(pool->ctx) ? bl_copy(pool, &inflater, 1, sizeof inflater) : NULL;
}

/* These two are inlined with the usual sizes as constants, which turns their inner steps into
 * plain moves. */
static inline __attribute__((always_inline)) void
unshuffle(const char *restrict planes, size_t count, size_t size, char *restrict cells)
{
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < size; byte++)
            cells[i * size + byte] = planes[byte * count + i];
}

static inline __attribute__((always_inline)) void place(const bl_inflater *inflater,
                                                        const char *pieces, size_t size, char *to)
{
    const size_t from_step = inflater->piece_bytes, to_step = inflater->format->row_bytes;
    const size_t rows = (size_t)inflater->chunk_rows;
    for (size_t row = 0; row < rows; row++)
        memcpy(to + row * to_step, pieces + row * from_step, size);
}

/* The chunk's cells in their natural order; NULL if it cannot be had. */
static const char *decode_chunk(const bl_inflater *inflater, struct libdeflate_decompressor *codec,
                                const hsize_t *corner)
{
    hsize_t size = 0;
    uint32_t skipped = 0;
    if (H5Dget_chunk_storage_size(inflater->dataset, corner, &size) < 0 || size == 0 ||
        size > inflater->packed_room)
        return NULL;
#if H5_VERSION_GE(2, 0, 0)
    herr_t status = H5Dread_chunk2(inflater->dataset, H5P_DEFAULT, corner, &skipped,
                                   inflater->packed, &(size_t){inflater->packed_room});
#else
    herr_t status =
        H5Dread_chunk(inflater->dataset, H5P_DEFAULT, corner, &skipped, inflater->packed);
#endif
    if (status < 0 || skipped ||
        libdeflate_zlib_decompress(codec, inflater->packed, size, inflater->plain,
                                   inflater->chunk_bytes, NULL) != LIBDEFLATE_SUCCESS)
        return NULL;
    if (!inflater->shuffled)
        return inflater->plain;
    const size_t cell = inflater->format->cell_bytes, count = inflater->chunk_bytes / cell;
    if (cell == 4)
        unshuffle(inflater->plain, count, 4, inflater->unshuffled);
    else if (cell == 8)
        unshuffle(inflater->plain, count, 8, inflater->unshuffled);
    else
        unshuffle(inflater->plain, count, cell, inflater->unshuffled);
    return inflater->unshuffled;
}

static bool load_band(bl_inflater *inflater, int64_t first)
{
    struct libdeflate_decompressor *codec = libdeflate_alloc_decompressor();
    const size_t row_bytes = inflater->format->row_bytes;
    hsize_t corner[H5S_MAX_RANK] = {(hsize_t)first};
    size_t done = 0;
    for (; codec && done < row_bytes; corner[1] += (hsize_t)inflater->chunk_width) {
        const char *pieces = decode_chunk(inflater, codec, corner);
        if (!pieces)
            break;
        size_t size = BL_MIN(inflater->piece_bytes, row_bytes - done);
        if (size == 4)
            place(inflater, pieces, 4, inflater->band + done);
        else if (size == 8)
            place(inflater, pieces, 8, inflater->band + done);
        else
            place(inflater, pieces, size, inflater->band + done);
        done += size;
    }
    libdeflate_free_decompressor(codec);
    inflater->band_first = done == row_bytes ? first : -1;
    return done == row_bytes;
}

bool bl_inflate_rows(bl_inflater *inflater, int64_t first, int64_t count, char *rows)
{
    const size_t row_bytes = inflater->format->row_bytes;
    for (int64_t row = first, step = 0; row < first + count; row += step) {
        int64_t within = row % inflater->chunk_rows;
        if (inflater->band_first != row - within && !load_band(inflater, row - within))
            return false;
        step = BL_MIN(first + count - row, inflater->chunk_rows - within);
        memcpy(rows + (size_t)(row - first) * row_bytes,
               inflater->band + (size_t)within * row_bytes, (size_t)step * row_bytes);
    }
    return true;
}
