#include "io/write/load.h"

#include <string.h>

#include "core/band.h"
#include "core/collective.h"
#include "io/hdf5/sparse.h"

/* Append a member of the input's compound type to the output's. */
static bool add_member(bl_load *load, hid_t input_type, unsigned m)
{
    BL_HANDLE member = H5Tget_member_type(input_type, m);
    bl_stretch stretch = {H5Tget_member_offset(input_type, m), load->format.cell_bytes,
                          H5Tget_size(member)};
    load->stretches[load->stretch_count++] = stretch;
    load->format.cell_bytes += stretch.size;
    char *name = H5Tget_member_name(input_type, m);
    bool added = name && H5Tset_size(load->type, load->format.cell_bytes) >= 0 &&
                 H5Tinsert(load->type, name, stretch.to, member) >= 0;
    H5free_memory(name);
    return added;
}

static bool narrow(bl_pool *pool, const bl_carried *carried, bl_load *load)
{
    bl_row_format *format = &load->format;
    BL_HANDLE input_type = load->type;
    load->type = H5Tcreate(H5T_COMPOUND, 1);
    format->fields = bl_copy(pool, format->fields, format->field_count, sizeof(bl_field));
    if (!format->fields)
        return false;
    format->cell_bytes = 0;
    int last_member = -1;
    for (int f = 0; f < format->field_count; f++) {
        bl_field *field = &format->fields[f];
        if (!carried->wanted[f]) {
            field->length = 0;
            continue;
        }
        unsigned m = bl_member_at(input_type, field->offset);
        if ((int)m != last_member && !add_member(load, input_type, m))
            return bl_h5_fail(pool->ctx, BALLAST_ERR_INPUT, "cannot carry the field %s of %s",
                              field->name, load->dataset->path);
        last_member = (int)m;
        const bl_stretch *stretch = &load->stretches[load->stretch_count - 1];
        field->offset = field->offset - stretch->from + stretch->to;
    }
    format->row_bytes = format->cell_bytes * (size_t)format->cells;
    if (format->arrangement == BL_MASKED) {
        /* Values and mask are each a dataset of their own. */
        BL_HANDLE record = load->type;
        load->type = H5Tget_member_type(record, 0);
        format->fields->packing.masked = false;
    }
    return true;
}

/* A sparse row travels as a count, and then that many pairs of a column and a value. */
static size_t pack(const bl_load *load, const char *row, char *transit)
{
    const size_t size = load->format.cell_bytes, pair = sizeof(int32_t) + size;
    int32_t count = bl_list_entries(&load->format, row, load->columns);
    if (!transit)
        return sizeof count + (size_t)count * pair;
    /* Only a file that changed since it was measured has more. */
    count = BL_MIN(count, (int32_t)((load->transit_bytes - sizeof count) / pair));
    memcpy(transit, &count, sizeof count);
    transit += sizeof count;
    for (int32_t i = 0; i < count; i++, transit += pair) {
        memcpy(transit, &load->columns[i], sizeof(int32_t));
        memcpy(transit + sizeof(int32_t), row + (size_t)load->columns[i] * size, size);
    }
    return load->transit_bytes;
}

void bl_load_unpack(const bl_load *load, const char *transit, char *flat)
{
    if (!bl_is_sparse(&load->format)) {
        memcpy(flat, transit, load->form.row_bytes);
        return;
    }
    const size_t size = load->format.cell_bytes;
    int32_t count = 0, column = 0;
    memset(flat, 0, load->form.row_bytes);
    memcpy(&count, transit, sizeof count);
    for (transit += sizeof count; count-- > 0; transit += sizeof column + size) {
        memcpy(&column, transit, sizeof column);
        memcpy(flat + (size_t)column * size, transit + sizeof column, size);
    }
}

static void copy_fields(const bl_load *load, const char *from, char *to)
{
    for (int64_t cell = 0; cell < load->format.cells; cell++) {
        for (int s = 0; s < load->stretch_count; s++) {
            bl_stretch stretch = load->stretches[s];
            memcpy(to + stretch.to, from + stretch.from, stretch.size);
        }
        from += load->dataset->format.cell_bytes;
        to += load->format.cell_bytes;
    }
}

static void measure_row(const bl_load *load, const char *row, char *spare, int64_t *longest)
{
    if (bl_is_sparse(&load->format)) {
        const int64_t bytes = (int64_t)pack(load, row, NULL);
        *longest = BL_MAX(*longest, bytes);
        return;
    }
    copy_fields(load, row, spare);
    bl_flat_measure(&load->form, spare, longest);
}

/* With `longest`, only measures the rows, and flat holds a single one. */
static bool convert(const bl_load *load, bl_row_reader *reader, int64_t first, int64_t count,
                    char *flat, int64_t *longest)
{
    BL_SCRATCH(scratch, reader->ctx);
    const bl_row_format *format = &load->dataset->format;
    int64_t length = bl_band_length(BL_MAX(format->row_bytes, load->form.row_bytes));
    char *rows = bl_alloc(scratch, length, format->row_bytes);
    for (int64_t done = 0; done < count; done += length) {
        int64_t band = BL_MIN(length, count - done);
        if (!rows || !bl_read_rows(reader, first + done, band, rows))
            return false;
        for (int64_t i = 0; i < band; i++) {
            const char *row = rows + (size_t)i * format->row_bytes;
            if (longest) {
                measure_row(load, row, flat, longest);
            } else if (bl_is_sparse(format)) {
                pack(load, row, flat + (size_t)(done + i) * load->transit_bytes);
            } else {
                copy_fields(load, row, flat);
                bl_flatten(&load->form, flat);
                flat += load->form.row_bytes;
            }
        }
        bl_rows_reclaim(format, rows, band);
    }
    return true;
}

static bool make_room(bl_context *ctx, bl_load *load, int64_t input_rows)
{
    BL_SCRATCH(scratch, ctx);
    BL_ROW_READER(reader, ctx, load->dataset);
    bl_layout layout = bl_layout_of(ctx, input_rows);
    const int64_t count = BL_MAX(load->form.slot_count, 1);
    int64_t *longest = BL_NEW(scratch, int64_t, count);
    char *row = bl_alloc(scratch, 1, load->form.fixed_bytes);
    if (!longest || !row || !convert(load, &reader, layout.first, layout.count, row, longest) ||
        !bl_allreduce(ctx, longest, count, MPI_INT64_T, MPI_MAX))
        return false;
    bl_flat_make_room(&load->form, longest);
    load->transit_bytes = bl_is_sparse(&load->format) ? (size_t)*longest : load->form.row_bytes;
    return true;
}

bool bl_load_prepare(bl_pool *pool, const bl_carried *carried, int64_t input_rows, bl_load *load)
{
    const bl_row_format *format = &carried->dataset->format;
    *load = (bl_load){carried->dataset, bl_format_type(format), *format};
    load->stretches = BL_NEW(pool, bl_stretch, format->field_count);
    load->columns = BL_NEW(pool, int32_t, bl_is_sparse(format) ? format->cells : 0);
    if (!load->stretches || !load->columns)
        return false;
    if (!memchr(carried->wanted, false, (size_t)format->field_count))
        load->stretches[load->stretch_count++] = (bl_stretch){0, 0, format->cell_bytes};
    else if (!narrow(pool, carried, load))
        return false;
    if (!bl_flat_form_of(pool, load->type, &load->format, &load->form))
        return false;
    load->transit_bytes = load->form.row_bytes;
    return (load->form.slot_count == 0 && !bl_is_sparse(format)) ||
           make_room(pool->ctx, load, input_rows);
}

bool bl_load_read(const bl_load *load, bl_row_reader *reader, int64_t first, int64_t count,
                  char *flat)
{
    const bl_row_format *format = &load->dataset->format;
    if (format->variable || bl_is_sparse(format) || load->stretches[0].size < format->cell_bytes)
        return convert(load, reader, first, count, flat, NULL);
    return count == 0 || bl_read_rows(reader, first, count, flat);
}
