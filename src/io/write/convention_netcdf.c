/* CF's attributes for packed and missing values must have the type of their variable. */
#include <math.h>

#include "io/write/convention.h"
#include "io/write/object.h"

static bool put_numbers(const bl_amending *work, const bl_carried_dataset *carried,
                        const char *name, const long double *numbers, int count)
{
    const bl_field *field = carried->dataset->format.fields;
    const bl_field bare = {
        .kind = field->kind, .big_endian = field->big_endian, .size = field->size};
    char *stored = bl_alloc(work->pool, count, field->size);
    for (int i = 0; stored && i < count; i++) {
        bl_field one = bare;
        bl_field_add_fill(work->pool, &one, numbers[i]);
        bl_element_set_real(&one, stored + (size_t)i * field->size, NAN);
    }
    BL_HANDLE type = bl_format_type(&carried->dataset->format);
    BL_HANDLE space = H5Screate_simple(1, &(hsize_t){(hsize_t)count}, NULL);
    return bl_ok(work->pool->ctx) &&
           bl_put_attribute(work->pool->ctx, work->to, carried->path, name, type, space, stored);
}

static bool has_new_type(const bl_amending *work, const bl_dataset *dataset)
{
    BL_HANDLE stored = H5Dopen2(work->from, dataset->path, H5P_DEFAULT);
    BL_HANDLE old = H5Dget_type(stored);
    BL_HANDLE type = bl_format_type(&dataset->format);
    return old >= 0 && H5Tequal(old, type) == 0;
}

static bool amend(const bl_amending *work, const bl_carried_dataset *carried)
{
    const bl_dataset *dataset = carried->dataset;
    const char *path = carried->path;
    if (dataset->uniform || dataset->format.compound || dataset->format.fields->length != 1 ||
        !(dataset->repacked || has_new_type(work, dataset)))
        return true;
    const bl_packing *packing = &dataset->format.fields->packing;
    const bool listed = bl_h5_has_attribute(work->to, path, "missing_value");
    const bool filled = bl_is_netcdf(work->to) || bl_h5_has_attribute(work->to, path, "_FillValue");
    static const char *const stale[] = {"_Unsigned",   "_FillValue",      "missing_value",
                                        "valid_range", "valid_m[ia][nx]", "scale_factor",
                                        "add_offset"};
    for (int i = 0; i < BL_COUNT(stale) - (dataset->repacked ? 0 : 2); i++)
        bl_remove_attributes(work->to, path, stale[i]);
    if (filled && packing->fill_count > 0)
        put_numbers(work, carried, "_FillValue", packing->fills, 1);
    if (listed && packing->fill_count > 0)
        put_numbers(work, carried, "missing_value", packing->fills, packing->fill_count);
    if (packing->bounded && isfinite(packing->lowest))
        put_numbers(work, carried, "valid_min", &(long double){packing->lowest}, 1);
    if (packing->bounded && isfinite(packing->highest))
        put_numbers(work, carried, "valid_max", &(long double){packing->highest}, 1);
    return bl_ok(work->pool->ctx);
}

const bl_writing_convention bl_netcdf_writer = {amend};
