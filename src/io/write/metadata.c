#include "io/write/metadata.h"

#include <stdlib.h>
#include <string.h>

#include "io/read/catalog.h"
#include "io/read/reference.h"
#include "io/write/attributes.h"
#include "io/write/convention.h"
#include "io/write/flat.h"
#include "io/write/object.h"

static const bl_writing_convention *const conventions[] = {
    &bl_plain_writer, &bl_netcdf_writer, &bl_matlab_writer, &bl_anndata_writer, &bl_pandas_writer};

/* The column whose categories a legend lists, if other files have added some. */
static const bl_source *column_with_new_names(const bl_carried *carried, const char *legend)
{
    for (int i = 0; i < carried->count; i++) {
        const bl_dataset *dataset = carried->each[i].dataset;
        for (int c = 0; dataset->translated && !dataset->files->spec && c < dataset->column_count;
             c++)
            if (dataset->columns[c].new_names && dataset->columns[c].legend &&
                bl_path_within(legend, dataset->columns[c].legend))
                return &dataset->columns[c];
    }
    return NULL;
}

/* False if the field cannot hold it. */
static bool set_label(const bl_field *field, char *at, const char *label)
{
    if (!bl_field_is_number(field))
        return bl_field_is_text(field) && bl_element_set_text(field, at, label, strlen(label));
    char *end = NULL;
    const long double number =
        field->kind == BL_KIND_FLOAT ? strtod(label, &end) : strtold(label, &end);
    if (bl_field_is_long(field) && number >= -0x1p63L && number < 0x1p63L)
        bl_element_set_integer(field, at, (int64_t)number);
    else
        bl_element_set_real(field, at, (double)number);
    return end != label && !*end && bl_element_stored(field, at) == number;
}

/* A list like the reference file's, but of all files' categories. pandas numbers its entries, and
 * AnnData may keep a mask beside it. */
static bool put_longer_legend(const bl_amending *work, const char *path, const bl_source *column)
{
    bl_pool *pool = work->pool;
    const bl_classes *names = &column->names;
    BL_HANDLE old = H5Dopen2(work->from, path, H5P_DEFAULT);
    bl_row_format format;
    if (!bl_format_of(pool, old, &format))
        return false;
    const int values = format.compound ? BL_MAX(bl_format_find(&format, "values"), 0) : 0;
    for (int c = 0; format.fields[values].kind == BL_KIND_FIXED_TEXT && c < names->count; c++)
        format.fields[values].size = BL_MAX(format.fields[values].size, strlen(names->names[c]));
    char *rows = bl_format_widen(pool, &format, format.fields)
                     ? bl_alloc(pool, names->count, format.row_bytes)
                     : NULL;
    if (!rows)
        return false;
    const bool mask = strcmp(path, column->legend) != 0 && strcmp(strrchr(path, '/'), "/mask") == 0;
    bool fits = format.rank == 1;
    for (int c = 0; fits && !mask && c < names->count; c++) {
        char *row = rows + (size_t)c * format.row_bytes;
        if (values > 0 && bl_field_is_integer(format.fields))
            bl_element_set_integer(format.fields, row, c);
        fits =
            set_label(&format.fields[values], row + format.fields[values].offset, names->names[c]);
    }
    BL_HANDLE type = bl_format_type(&format);
    BL_HANDLE space = H5Screate_simple(1, &(hsize_t){(hsize_t)names->count}, NULL);
    if (fits)
        bl_put_dataset(pool->ctx, work->to, path, type, space, rows);
    else
        bl_record_failure(pool->ctx, BALLAST_ERR_INPUT,
                          "the files give %s categories of different types; store them alike, or "
                          "name what to keep with {carry}",
                          bl_describe_source(pool, column));
    bl_rows_reclaim(&format, rows, names->count);
    return bl_ok(pool->ctx);
}

static bool copy_object(const bl_amending *work, const char *path)
{
    BL_HANDLE properties = H5Pcreate(H5P_OBJECT_COPY);
    return bl_create_parents(work->pool->ctx, work->to, path) &&
           ((H5Pset_copy_object(properties, H5O_COPY_WITHOUT_ATTR_FLAG) >= 0 &&
             H5Ocopy(work->from, path, work->to, path, properties, H5P_DEFAULT) >= 0) ||
            bl_fail_storing(work->pool->ctx, path));
}

/* H5Ocopy leaves a variable-length fill value, such as netCDF gives its texts, pointing into the
 * other file. */
static bool copy_legend(const bl_amending *work, const char *path)
{
    BL_SCRATCH(scratch, work->pool->ctx);
    BL_HANDLE old = H5Dopen2(work->from, path, H5P_DEFAULT);
    BL_HANDLE stored_type = H5Dget_type(old);
    BL_HANDLE type = H5Tcopy(stored_type);
    BL_HANDLE space = H5Dget_space(old);
    const bool variable = H5Tis_variable_str(type) > 0 || H5Tget_class(type) == H5T_VLEN;
    void *values =
        variable ? bl_alloc(scratch, H5Sget_simple_extent_npoints(space), H5Tget_size(type)) : NULL;
    if (!values || !bl_can_flatten(type) ||
        H5Dread(old, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0)
        return bl_ok(scratch->ctx) && copy_object(work, path);
    hsize_t dims[H5S_MAX_RANK];
    const int rank = H5Sget_simple_extent_dims(space, dims, NULL);
    if (rank > 0)
        H5Sset_extent_simple(space, rank, dims, NULL);
    bl_put_dataset(scratch->ctx, work->to, path, type, space, values);
    H5Dvlen_reclaim(type, space, H5P_DEFAULT, values);
    return bl_ok(scratch->ctx);
}

/* The empty shell of a group that lost its datasets would only mislead the programs that read it.
 */
static bool is_intact(const bl_carried *carried, const char *path)
{
    for (int64_t i = 0; i < carried->left_out.count; i++)
        if (bl_path_within(carried->left_out.items[i], path))
            return false;
    return true;
}

/* Groups, and the named types without which netCDF cannot read its enums and compounds. */
static bool copy_groups(const bl_amending *work, bl_texts *groups)
{
    bl_pool *pool = work->pool;
    bl_texts paths = {0};
    if (!bl_h5_paths(pool, work->from, &paths))
        return bl_h5_fail(pool->ctx, BALLAST_ERR_INPUT, "cannot list the groups of the input");
    for (int64_t i = 0; i < paths.count && bl_ok(pool->ctx); i++) {
        const char *path = paths.items[i];
        H5L_info_t link;
        if (H5Lget_info(work->from, path, &link, H5P_DEFAULT) < 0 || link.type != H5L_TYPE_HARD ||
            bl_is_private(work->from, path))
            continue;
        const H5I_type_t kind = bl_h5_kind(work->from, path);
        if (kind == H5I_DATATYPE && bl_is_netcdf(work->from))
            copy_object(work, path);
        const char *inside = kind == H5I_GROUP ? bl_format(pool, "%s/", path) : NULL;
        if (inside && bl_texts_add(pool, groups, path) && is_intact(work->carried, path))
            bl_create_parents(pool->ctx, work->to, inside);
    }
    return bl_ok(pool->ctx);
}

static bool copy_attributes(const bl_amending *work, const char *path)
{
    return bl_copy_attributes(work->pool->ctx, work->from, path, work->to, path);
}

static bool copy_surroundings(const bl_amending *work)
{
    const bl_texts *legends = &work->carried->legends;
    for (int64_t i = 0; i < legends->count; i++) {
        const bl_source *column = column_with_new_names(work->carried, legends->items[i]);
        if (!(column ? put_longer_legend(work, legends->items[i], column)
                     : copy_legend(work, legends->items[i])))
            return false;
    }
    bl_texts groups = {0};
    bool copied = copy_groups(work, &groups) && copy_attributes(work, "/");
    for (int64_t i = 0; copied && i < groups.count; i++)
        if (bl_h5_kind(work->to, groups.items[i]) == H5I_GROUP)
            copied = copy_attributes(work, groups.items[i]);
    for (int64_t i = 0; copied && i < legends->count; i++)
        copied = copy_attributes(work, legends->items[i]);
    return copied;
}

static bool describe_dataset(const bl_amending *work, const bl_carried_dataset *each)
{
    bl_pool *pool = work->pool;
    const bl_dataset *dataset = each->dataset;
    const bl_row_format *format = &dataset->format;
    bl_copy_attributes(pool->ctx, work->from, dataset->path, work->to, each->path);
    for (int m = 0; format->arrangement == BL_MASKED && m < bl_member_count(format); m++)
        bl_copy_attributes(pool->ctx, work->from, bl_stored_path(pool, dataset->path, format, m),
                           work->to, bl_stored_path(pool, each->path, format, m));
    for (int c = 0; c < BL_COUNT(conventions) && bl_ok(pool->ctx); c++)
        conventions[c]->amend(work, each);
    return bl_ok(pool->ctx);
}

static bool copy_from(bl_context *ctx, const bl_carried *carried, const bl_file_set *files,
                      hid_t file)
{
    BL_SCRATCH(scratch, ctx);
    BL_HANDLE input = bl_open_reference(ctx, files);
    const bl_amending work = {scratch, carried, input, file};
    if (input < 0 || (!files->spec && !copy_surroundings(&work)))
        return false;
    for (int i = 0; i < carried->count; i++)
        if (carried->each[i].dataset->files == files && !describe_dataset(&work, &carried->each[i]))
            return false;
    return true;
}

bool bl_copy_metadata(bl_context *ctx, hid_t file, const void *user)
{
    const bl_carried *carried = user;
    BL_SCRATCH(scratch, ctx);
    const bl_schema *schema = carried->input->schema;
    for (int64_t s = 0; s < schema->file_set_count; s++)
        if (!copy_from(ctx, carried, schema->file_sets[s], file))
            return false;
    BL_HANDLE input = bl_open_reference(ctx, schema->file_sets[0]);
    for (int c = 0; c < BL_COUNT(conventions) && bl_ok(ctx); c++)
        if (conventions[c]->finish)
            conventions[c]->finish(&(bl_amending){scratch, carried, input, file});
    return bl_ok(ctx);
}
