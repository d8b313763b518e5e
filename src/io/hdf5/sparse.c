#include "io/hdf5/sparse.h"

#include <string.h>

#include "stats/sort.h"

/* CSC is read in passes over the whole matrix, each of which keeps the entries of some rows. */
enum { PIECE_ENTRIES = 1 << 16, WINDOW_ENTRIES = 1 << 22 };

struct bl_sparse_reader {
    bl_pool *pool;
    const char *name;
    const bl_row_format *format;
    hid_t type;
    const hid_t *handles;

    int64_t *indices; /* one piece of them, and of the values */
    char *values;

    int64_t first, end; /* the rows in the window */
    bl_keyed *window;   /* each entry's place in the dense matrix, and its position in `kept` */
    uint64_t *kept;     /* the values' bytes */
    int64_t count, capacity, kept_capacity;
};

static int64_t length_of(hid_t dataset)
{
    BL_HANDLE space = H5Dget_space(dataset);
    return H5Sget_simple_extent_ndims(space) == 1 ? H5Sget_simple_extent_npoints(space) : -1;
}

bool bl_sparse_format(bl_pool *pool, hid_t group, const char *const members[BL_MAX_MEMBERS],
                      bl_arrangement arrangement, const double shape[2], bl_row_format *format)
{
    BL_HANDLE values = H5Dopen2(group, members[BL_VALUES], H5P_DEFAULT);
    BL_HANDLE indices = H5Dopen2(group, members[BL_INDICES], H5P_DEFAULT);
    BL_HANDLE pointers = H5Dopen2(group, members[BL_POINTERS], H5P_DEFAULT);
    if (!(shape[0] >= 0 && shape[1] >= 0 && shape[1] <= INT32_MAX &&
          shape[0] * shape[1] < 0x1p62) ||
        length_of(values) < 0 || length_of(indices) != length_of(values) ||
        (double)length_of(pointers) != shape[arrangement == BL_SPARSE_COLUMNS] + 1 ||
        !bl_format_of(pool, values, format) || format->compound ||
        !bl_field_is_number(format->fields) || format->fields->length != 1)
        return false;
    format->rank = 2;
    format->dims[0] = (hsize_t)shape[0];
    format->dims[1] = (hsize_t)shape[1];
    format->cells = (int64_t)shape[1];
    format->row_bytes = format->cell_bytes * (size_t)format->cells;
    format->arrangement = arrangement;
    format->sparse_row_bytes = (double)length_of(values) *
                               (double)(format->cell_bytes + sizeof(int32_t)) / BL_MAX(shape[0], 1);
    memcpy((void *)format->members, (const void *)members, sizeof format->members);
    return true;
}

bl_sparse_reader *bl_sparse_reader_of(bl_pool *pool, const char *name, const bl_row_format *format,
                                      hid_t type, const hid_t *handles)
{
    const bl_sparse_reader reader = {pool,
                                     name,
                                     format,
                                     type,
                                     handles,
                                     BL_NEW(pool, int64_t, PIECE_ENTRIES),
                                     bl_alloc(pool, PIECE_ENTRIES, format->cell_bytes)};
    return bl_copy(pool, &reader, 1, sizeof reader);
}

static bool read_member(const bl_sparse_reader *reader, int member, int64_t first, int64_t count,
                        void *out)
{
    hid_t type = member == BL_VALUES ? reader->type : H5T_NATIVE_INT64;
    return out && (bl_h5_read_slab(reader->handles[member], type, 0, first, count, out) ||
                   bl_h5_fail(reader->pool->ctx, BALLAST_ERR_INPUT,
                              "cannot read %s, which may be corrupt", reader->name));
}

static bool refuse(const bl_sparse_reader *reader, int member)
{
    return bl_fail(reader->pool->ctx, BALLAST_ERR_INPUT,
                   "%s is a sparse matrix with impossible values in '%s'; write the file again",
                   reader->name, reader->format->members[member]);
}

/* A line is a row of CSR, or a column of CSC. */
typedef bool entry_visitor(bl_sparse_reader *reader, int64_t line, int64_t index, const char *value,
                           void *user);

/* `line` counts from the first that is visited. */
static inline bool visit_lines(bl_sparse_reader *reader, int64_t first, int64_t count,
                               entry_visitor *visit, void *user)
{
    BL_SCRATCH(scratch, reader->pool->ctx);
    const bl_row_format *format = reader->format;
    const uint64_t width = format->dims[format->arrangement == BL_SPARSE_ROWS];
    int64_t *start = BL_NEW(scratch, int64_t, count + 1);
    if (!read_member(reader, BL_POINTERS, first, count + 1, start))
        return false;
    bool sound = start[0] >= 0 && start[count] <= length_of(reader->handles[BL_VALUES]);
    for (int64_t line = 0; line < count; line++)
        sound &= start[line] <= start[line + 1];
    if (!sound)
        return refuse(reader, BL_POINTERS);
    for (int64_t at = start[0], line = 0; at < start[count]; at += PIECE_ENTRIES) {
        const int64_t piece = BL_MIN(PIECE_ENTRIES, start[count] - at);
        if (!read_member(reader, BL_INDICES, at, piece, reader->indices) ||
            !read_member(reader, BL_VALUES, at, piece, reader->values))
            return false;
        for (int64_t i = 0; i < piece; i++) {
            while (at + i >= start[line + 1])
                line++;
            if ((uint64_t)reader->indices[i] >= width)
                return refuse(reader, BL_INDICES);
            if (!visit(reader, line, reader->indices[i],
                       reader->values + (size_t)i * format->cell_bytes, user))
                return false;
        }
    }
    return true;
}

static bool place(bl_sparse_reader *reader, int64_t row, int64_t column, const char *value,
                  void *rows)
{
    const bl_field *field = reader->format->fields;
    char *at = (char *)rows + (size_t)(row * reader->format->cells + column) * field->size;
    char taken = 0;
    for (size_t i = 0; i < field->size; i++)
        taken = (char)(taken | at[i]);
    if (!taken)
        memcpy(at, value, field->size);
    else if (!field->boolean)
        bl_element_set_real(field, at, bl_element_real(field, at) + bl_element_real(field, value));
    return true;
}

static void halve_window(bl_sparse_reader *reader)
{
    reader->end -= (reader->end - reader->first) / 2;
    int64_t kept = 0;
    for (int64_t i = 0; i < reader->count; i++) {
        if (reader->window[i].key >= (uint64_t)(reader->end * reader->format->cells))
            continue;
        reader->window[kept] = (bl_keyed){reader->window[i].key, kept};
        reader->kept[kept++] = reader->kept[i];
    }
    reader->count = kept;
}

static bool keep(bl_sparse_reader *reader, int64_t column, int64_t row, const char *value,
                 void *user)
{
    (void)user;
    while (reader->count >= WINDOW_ENTRIES && reader->end - reader->first > 1)
        halve_window(reader);
    if (row < reader->first || row >= reader->end)
        return true;
    reader->window = bl_grow(reader->pool, reader->window, &reader->capacity, reader->count + 1,
                             sizeof(bl_keyed));
    reader->kept = bl_grow(reader->pool, reader->kept, &reader->kept_capacity, reader->count + 1,
                           sizeof(uint64_t));
    if (!reader->window || !reader->kept)
        return false;
    const int64_t i = reader->count++;
    reader->window[i] = (bl_keyed){(uint64_t)(row * reader->format->cells + column), i};
    memcpy(&reader->kept[i], value, reader->format->cell_bytes);
    return true;
}

static bool move_window(bl_sparse_reader *reader, int64_t first)
{
    reader->first = first;
    reader->end = (int64_t)reader->format->dims[0];
    reader->count = 0;
    return visit_lines(reader, 0, reader->format->cells, keep, NULL) &&
           (reader->count == 0 || bl_sort_local(reader->pool->ctx, reader->window, reader->count));
}

bool bl_read_sparse_rows(bl_sparse_reader *reader, int64_t first, int64_t count, char *rows)
{
    const bl_row_format *format = reader->format;
    memset(rows, 0, (size_t)count * format->row_bytes);
    if (format->arrangement == BL_SPARSE_ROWS)
        return visit_lines(reader, first, count, place, rows);
    for (int64_t row = first; row < first + count; row = reader->end) {
        if ((row < reader->first || row >= reader->end) && !move_window(reader, row))
            return false;
        const int64_t end = bl_keys_below(reader->window, reader->count,
                                          (uint64_t)((first + count) * format->cells));
        for (int64_t i =
                 bl_keys_below(reader->window, reader->count, (uint64_t)(row * format->cells));
             i < end; i++)
            place(reader, 0, (int64_t)reader->window[i].key - first * format->cells,
                  (const char *)&reader->kept[reader->window[i].id], rows);
    }
    return true;
}

/* Without a branch, which would be mispredicted at every entry. */
static inline __attribute__((always_inline)) int32_t list_entries(const char *row, size_t size,
                                                                  int32_t width, int32_t *columns)
{
    int32_t count = 0;
    for (int32_t column = 0; column < width; column++, row += size) {
        uint64_t bits = 0;
        memcpy(&bits, row, size);
        columns[count] = column;
        count += bits != 0;
    }
    return count;
}

int32_t bl_list_entries(const bl_row_format *format, const char *row, int32_t *columns)
{
    const int32_t width = (int32_t)format->cells;
    const size_t size = format->cell_bytes;
    return size == 8   ? list_entries(row, 8, width, columns)
           : size == 4 ? list_entries(row, 4, width, columns)
           : size == 2 ? list_entries(row, 2, width, columns)
                       : list_entries(row, 1, width, columns);
}
