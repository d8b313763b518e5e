#include "io/hdf5/fetch.h"

#include <math.h>
#include <string.h>

#include "io/hdf5/inflate.h"
#include "io/hdf5/sparse.h"

enum { TILE_ROWS = 64 };

bool bl_fetcher_open(bl_pool *pool, hid_t file, const char *path, const char *name,
                     const bl_row_format *format, const bl_access *access, bl_fetcher *fetcher)
{
    *fetcher = (bl_fetcher){pool, name, format, bl_format_type(format)};
    for (int m = 0; m < bl_member_count(format); m++) {
        const char *member = bl_stored_path(pool, path, format, m);
        if (!member || (fetcher->handles[m] = bl_open_for_rows(file, member, access)) < 0)
            return bl_h5_fail(pool->ctx, BALLAST_ERR_INPUT, "cannot open %s", name);
    }
    if (format->arrangement == BL_BY_ROWS && format->absent_rows == 0)
        fetcher->inflater = bl_inflater_of(pool, fetcher->handles[0], format);
    if (bl_is_sparse(format))
        fetcher->sparse = bl_sparse_reader_of(pool, name, format, fetcher->type, fetcher->handles);
    return bl_ok(pool->ctx);
}

void bl_fetcher_close(bl_fetcher *fetcher)
{
    bl_h5_close(&fetcher->type);
    for (int m = 0; m < BL_MAX_MEMBERS; m++)
        bl_h5_close(&fetcher->handles[m]);
}

static bool read_slab(const bl_fetcher *fetcher, int member, hid_t type, int axis, bl_layout rows,
                      void *out)
{
    return out &&
           (bl_h5_read_slab(fetcher->handles[member], type, axis, rows.first, rows.count, out) ||
            bl_h5_fail(fetcher->pool->ctx, BALLAST_ERR_INPUT,
                       "cannot read %s, which may be corrupt", fetcher->name));
}

static bool fetch_masked(const bl_fetcher *fetcher, bl_layout range, char *rows)
{
    BL_SCRATCH(scratch, fetcher->pool->ctx);
    const bl_row_format *format = fetcher->format;
    for (int m = 0; m < format->field_count; m++) {
        const bl_field *field = &format->fields[m];
        BL_HANDLE type = H5Tget_member_type(fetcher->type, (unsigned)m);
        char *stored = bl_alloc(scratch, range.count, field->size);
        if (!read_slab(fetcher, m, type, 0, range, stored))
            return false;
        for (size_t i = 0; i < (size_t)range.count; i++)
            memcpy(rows + i * format->row_bytes + field->offset, stored + i * field->size,
                   field->size);
    }
    return true;
}

/* The position of a row's cell among the cells in reversed order of dimensions. */
static int64_t reversed_position(const bl_row_format *format, int64_t cell)
{
    int64_t position = 0;
    for (int axis = format->rank - 1; axis > 0; axis--) {
        position = position * (int64_t)format->dims[axis] + cell % (int64_t)format->dims[axis];
        cell /= (int64_t)format->dims[axis];
    }
    return position;
}

static bool fetch_transposed(const bl_fetcher *fetcher, bl_layout range, char *rows)
{
    BL_SCRATCH(scratch, fetcher->pool->ctx);
    const bl_row_format *format = fetcher->format;
    const size_t size = format->cell_bytes;
    char *stored = bl_alloc(scratch, range.count, format->row_bytes);
    if (!read_slab(fetcher, 0, fetcher->type, format->rank - 1, range, stored))
        return false;
    for (int64_t tile = 0; tile < range.count; tile += TILE_ROWS) {
        for (int64_t cell = 0; cell < format->cells; cell++) {
            const char *from =
                stored + (size_t)(reversed_position(format, cell) * range.count) * size;
            for (int64_t i = tile; i < BL_MIN(tile + TILE_ROWS, range.count); i++)
                memcpy(rows + (size_t)(i * format->cells + cell) * size, from + (size_t)i * size,
                       size);
        }
    }
    return true;
}

static void make_up_rows(const bl_fetcher *fetcher, int64_t count, char *rows)
{
    const bl_row_format *format = fetcher->format;
    memset(rows, 0, (size_t)count * format->row_bytes);
    if (format->variable || format->row_bytes == 0)
        return;
    BL_HANDLE properties = H5Dget_create_plist(fetcher->handles[0]);
    if (format->fields->packing.fill_count > 0)
        bl_element_set_real(format->fields, rows, NAN);
    else
        H5Pget_fill_value(properties, fetcher->type, rows);
    for (size_t cell = 1; cell < (size_t)(count * format->cells); cell++)
        memcpy(rows + cell * format->cell_bytes, rows, format->cell_bytes);
}

bool bl_fetch_rows(bl_fetcher *fetcher, int64_t first, int64_t count, char *rows)
{
    const bl_row_format *format = fetcher->format;
    if (fetcher->inflater && bl_inflate_rows(fetcher->inflater, first, count, rows))
        return true;
    fetcher->inflater = NULL;
    if (fetcher->sparse)
        return bl_read_sparse_rows(fetcher->sparse, first, count, rows);
    if (format->variable)
        memset(rows, 0, (size_t)count * format->row_bytes);
    bl_layout range = {(int64_t)format->dims[0] - format->absent_rows, first, count};
    if (format->arrangement == BL_MASKED)
        return fetch_masked(fetcher, range, rows);
    if (format->arrangement == BL_BY_COLUMNS)
        return fetch_transposed(fetcher, range, rows);
    range.count = BL_MAX(BL_MIN(count, range.total - first), 0);
    if (range.count < count)
        make_up_rows(fetcher, count - range.count, rows + (size_t)range.count * format->row_bytes);
    return read_slab(fetcher, 0, fetcher->type, 0, range, rows);
}
