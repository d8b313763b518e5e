#include "io/write/transfer.h"

#include <string.h>

#include "comm/collective.h"
#include "io/hdf5/sparse.h"
#include "table/band.h"

/* Append a member of the input's compound type to the output's. */
static bool add_member(bl_transfer *transfer, hid_t input_type, unsigned m)
{
    BL_HANDLE member = H5Tget_member_type(input_type, m);
    bl_stretch stretch = {H5Tget_member_offset(input_type, m), transfer->format.cell_bytes,
                          H5Tget_size(member)};
    transfer->stretches[transfer->stretch_count++] = stretch;
    transfer->format.cell_bytes += stretch.size;
    char *name = H5Tget_member_name(input_type, m);
    bool added = name && H5Tset_size(transfer->type, transfer->format.cell_bytes) >= 0 &&
                 H5Tinsert(transfer->type, name, stretch.to, member) >= 0;
    H5free_memory(name);
    return added;
}

static bool narrow(bl_pool *pool, const bl_carried_dataset *carried, bl_transfer *transfer)
{
    bl_row_format *format = &transfer->format;
    BL_HANDLE input_type = transfer->type;
    transfer->type = H5Tcreate(H5T_COMPOUND, 1);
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
        if ((int)m != last_member && !add_member(transfer, input_type, m))
            return bl_h5_fail(pool->ctx, BALLAST_ERR_INPUT, "cannot carry the field %s of %s",
                              field->name, transfer->dataset->path);
        last_member = (int)m;
        const bl_stretch *stretch = &transfer->stretches[transfer->stretch_count - 1];
        field->offset = field->offset - stretch->from + stretch->to;
    }
    format->row_bytes = format->cell_bytes * (size_t)format->cells;
    if (format->arrangement == BL_MASKED) {
        /* Values and mask are each a dataset of their own. */
        BL_HANDLE record = transfer->type;
        transfer->type = H5Tget_member_type(record, 0);
        format->fields->packing.masked = false;
    }
    return true;
}

/* A sparse row travels as a count, and then that many pairs of a column and a value. */
static size_t pack(const bl_transfer *transfer, const char *row, char *transit)
{
    const size_t size = transfer->format.cell_bytes, pair = sizeof(int32_t) + size;
    int32_t count = bl_list_entries(&transfer->format, row, transfer->columns);
    if (!transit)
        return sizeof count + (size_t)count * pair;
    /* Only a file that changed since it was measured has more. */
    count = BL_MIN(count, (int32_t)((transfer->transit_bytes - sizeof count) / pair));
    memcpy(transit, &count, sizeof count);
    transit += sizeof count;
    for (int32_t i = 0; i < count; i++, transit += pair) {
        memcpy(transit, &transfer->columns[i], sizeof(int32_t));
        memcpy(transit + sizeof(int32_t), row + (size_t)transfer->columns[i] * size, size);
    }
    return transfer->transit_bytes;
}

void bl_transfer_unpack(const bl_transfer *transfer, const char *transit, char *flat)
{
    if (!bl_is_sparse(&transfer->format)) {
        memcpy(flat, transit, transfer->form.row_bytes);
        return;
    }
    const size_t size = transfer->format.cell_bytes;
    int32_t count = 0, column = 0;
    memset(flat, 0, transfer->form.row_bytes);
    memcpy(&count, transit, sizeof count);
    for (transit += sizeof count; count-- > 0; transit += sizeof column + size) {
        memcpy(&column, transit, sizeof column);
        memcpy(flat + (size_t)column * size, transit + sizeof column, size);
    }
}

static void copy_fields(const bl_transfer *transfer, const char *from, char *to)
{
    for (int64_t cell = 0; cell < transfer->format.cells; cell++) {
        for (int s = 0; s < transfer->stretch_count; s++) {
            bl_stretch stretch = transfer->stretches[s];
            memcpy(to + stretch.to, from + stretch.from, stretch.size);
        }
        from += transfer->dataset->format.cell_bytes;
        to += transfer->format.cell_bytes;
    }
}

static void measure_row(const bl_transfer *transfer, const char *row, char *spare, int64_t *longest)
{
    if (bl_is_sparse(&transfer->format)) {
        const int64_t bytes = (int64_t)pack(transfer, row, NULL);
        *longest = BL_MAX(*longest, bytes);
        return;
    }
    copy_fields(transfer, row, spare);
    bl_flat_measure(&transfer->form, spare, longest);
}

/* With `longest`, only measures the rows, and flat holds a single one. */
static bool convert(const bl_transfer *transfer, bl_row_reader *reader, int64_t first,
                    int64_t count, char *flat, int64_t *longest)
{
    BL_SCRATCH(scratch, reader->ctx);
    const bl_row_format *format = &transfer->dataset->format;
    int64_t length = bl_band_length(BL_MAX(format->row_bytes, transfer->form.row_bytes));
    char *rows = bl_alloc(scratch, length, format->row_bytes);
    for (int64_t done = 0; done < count; done += length) {
        int64_t band = BL_MIN(length, count - done);
        if (!rows || !bl_read_rows(reader, first + done, band, rows))
            return false;
        for (int64_t i = 0; i < band; i++) {
            const char *row = rows + (size_t)i * format->row_bytes;
            if (longest) {
                measure_row(transfer, row, flat, longest);
            } else if (bl_is_sparse(format)) {
                pack(transfer, row, flat + (size_t)(done + i) * transfer->transit_bytes);
            } else {
                copy_fields(transfer, row, flat);
                bl_flatten(&transfer->form, flat);
                flat += transfer->form.row_bytes;
            }
        }
        bl_rows_reclaim(format, rows, band);
    }
    return true;
}

static bool make_room(bl_context *ctx, bl_transfer *transfer, int64_t input_rows)
{
    BL_SCRATCH(scratch, ctx);
    BL_ROW_READER(reader, ctx, transfer->dataset);
    bl_layout layout = bl_layout_of(ctx, input_rows);
    const int64_t count = BL_MAX(transfer->form.slot_count, 1);
    int64_t *longest = BL_NEW(scratch, int64_t, count);
    char *row = bl_alloc(scratch, 1, transfer->form.fixed_bytes);
    if (!longest || !row || !convert(transfer, &reader, layout.first, layout.count, row, longest) ||
        !bl_allreduce(ctx, longest, count, BL_MAX_INT64))
        return false;
    bl_flat_make_room(&transfer->form, longest);
    transfer->transit_bytes =
        bl_is_sparse(&transfer->format) ? (size_t)*longest : transfer->form.row_bytes;
    return true;
}

bool bl_transfer_prepare(bl_pool *pool, const bl_carried_dataset *carried, int64_t input_rows,
                         bl_transfer *transfer)
{
    const bl_row_format *format = &carried->dataset->format;
    *transfer = (bl_transfer){carried->dataset, bl_format_type(format), *format};
    transfer->stretches = BL_NEW(pool, bl_stretch, format->field_count);
    transfer->columns = BL_NEW(pool, int32_t, bl_is_sparse(format) ? format->cells : 0);
    if (!transfer->stretches || !transfer->columns)
        return false;
    if (!memchr(carried->wanted, false, (size_t)format->field_count))
        transfer->stretches[transfer->stretch_count++] = (bl_stretch){0, 0, format->cell_bytes};
    else if (!narrow(pool, carried, transfer))
        return false;
    if (!bl_flat_form_of(pool, transfer->type, &transfer->format, &transfer->form))
        return false;
    transfer->transit_bytes = transfer->form.row_bytes;
    return (transfer->form.slot_count == 0 && !bl_is_sparse(format)) ||
           make_room(pool->ctx, transfer, input_rows);
}

bool bl_transfer_read(const bl_transfer *transfer, bl_row_reader *reader, int64_t first,
                      int64_t count, char *flat)
{
    const bl_row_format *format = &transfer->dataset->format;
    if (format->variable || bl_is_sparse(format) ||
        transfer->stretches[0].size < format->cell_bytes)
        return convert(transfer, reader, first, count, flat, NULL);
    return count == 0 || bl_read_rows(reader, first, count, flat);
}
