/* netCDF-4, and CF's attributes for packed and missing values wherever they occur. */

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "io/read/convention.h"

enum { FIRST_GREGORIAN_YEAR = 1583 };

bool bl_is_netcdf(hid_t file)
{
    return bl_h5_has_attribute(file, "/", "_NCProperties");
}

static bool is_variable(hid_t dataset)
{
    return H5Aexists(dataset, "_Netcdf4Coordinates") > 0 ||
           H5Aexists(dataset, "_Netcdf4Dimid") > 0 || bl_is_netcdf(dataset);
}

enum { PATH_BYTES = 1024 };

/* In the NAME of a dimension that has no variable. */
static const char NO_COORDINATE[] = "not a netCDF";

static bool is_dimension(const bl_place *at)
{
    return bl_h5_has_attribute(at->file, at->path, "REFERENCE_LIST") ||
           (bl_h5_has_attribute(at->file, at->path, "CLASS") &&
            bl_h5_has_attribute(at->file, at->path, "NAME"));
}

/* A reference to the dimension of each axis, or 0 where there is none. Returns the rank. */
static int dimensions_of(const bl_place *at, hobj_ref_t dimensions[H5S_MAX_RANK])
{
    memset(dimensions, 0, H5S_MAX_RANK * sizeof *dimensions);
    if (!bl_h5_has_attribute(at->file, at->path, "DIMENSION_LIST"))
        return is_dimension(at) &&
               H5Rcreate(dimensions, at->file, at->path, H5R_OBJECT, H5I_INVALID_HID) >= 0;
    hvl_t scales[H5S_MAX_RANK] = {{0}};
    BL_HANDLE list =
        H5Aopen_by_name(at->file, at->path, "DIMENSION_LIST", H5P_DEFAULT, H5P_DEFAULT);
    BL_HANDLE space = H5Aget_space(list);
    BL_HANDLE type = H5Tvlen_create(H5T_STD_REF_OBJ);
    const hssize_t rank = H5Sget_simple_extent_npoints(space);
    if (rank < 1 || rank > H5S_MAX_RANK || H5Aread(list, type, scales) < 0)
        return 0;
    for (int axis = 0; axis < rank; axis++)
        if (scales[axis].len > 0)
            memcpy(&dimensions[axis], scales[axis].p, sizeof *dimensions);
    H5Dvlen_reclaim(type, space, H5P_DEFAULT, scales);
    return (int)rank;
}

static hid_t follow(hid_t file, hobj_ref_t reference)
{
    return reference ? H5Rdereference2(file, H5P_DEFAULT, H5R_OBJECT, &reference) : H5I_INVALID_HID;
}

static hsize_t extent_of(hid_t dataset, int axis)
{
    hsize_t dims[H5S_MAX_RANK] = {0};
    BL_HANDLE space = H5Dget_space(dataset);
    return H5Sget_simple_extent_dims(space, dims, NULL) > axis && axis >= 0 ? dims[axis] : 0;
}

/* An unlimited dimension is as long as the longest of its variables, and the others end early. */
static int64_t measure(bl_context *ctx, hid_t file, uint64_t dimension)
{
    typedef struct user {
        hobj_ref_t dataset;
        int axis;
    } user;
    BL_SCRATCH(scratch, ctx);
    BL_HANDLE scale = follow(file, dimension);
    BL_HANDLE list = H5Aopen(scale, "REFERENCE_LIST", H5P_DEFAULT);
    BL_HANDLE space = H5Aget_space(list);
    BL_HANDLE type = H5Tcreate(H5T_COMPOUND, sizeof(user));
    H5Tinsert(type, "dataset", offsetof(user, dataset), H5T_STD_REF_OBJ);
    H5Tinsert(type, "dimension", offsetof(user, axis), H5T_NATIVE_INT);
    const hssize_t count = H5Sget_simple_extent_npoints(space);
    user *users = count > 0 ? BL_NEW(scratch, user, count) : NULL;
    if (!users || H5Aread(list, type, users) < 0)
        return 0;
    hsize_t length = extent_of(scale, 0);
    for (hssize_t i = 0; i < count; i++) {
        BL_HANDLE variable = follow(file, users[i].dataset);
        const hsize_t extent = extent_of(variable, users[i].axis);
        length = BL_MAX(length, extent);
    }
    return (int64_t)length;
}

static void note_unlimited(const bl_place *at, hid_t dataset, bl_row_format *format)
{
    hsize_t most[H5S_MAX_RANK] = {0};
    hobj_ref_t dimensions[H5S_MAX_RANK];
    BL_HANDLE space = H5Dget_space(dataset);
    H5Sget_simple_extent_dims(space, NULL, most);
    if (most[0] == H5S_UNLIMITED && dimensions_of(at, dimensions) > 0)
        format->dimension = dimensions[0];
}

/* What stands where nothing was written. Bytes have too few values to spare one. */
static long double default_fill(const bl_field *field)
{
    if (field->kind == BL_KIND_FLOAT)
        return field->size > 2 ? 9.9692099683868690e+36 : (double)NAN;
    if (field->size == 1 || field->members.count)
        return NAN;
    const long double beyond = ldexpl(1, 8 * (int)field->size - (field->kind == BL_KIND_SIGNED));
    const int margin = field->size == 8 ? 2 : 1;
    return field->kind == BL_KIND_SIGNED ? margin - beyond : beyond - margin;
}

/* An attribute's numbers. With _Unsigned, they are as signed in the file as the values are. */
static const long double *numbers_for(const bl_place *at, const bl_field *field, bool wrapped,
                                      const char *attribute, int64_t *count)
{
    long double *numbers = bl_h5_exact_numbers(at->pool, at->file, at->path, attribute, count);
    for (int64_t i = 0; wrapped && i < *count; i++)
        if (numbers[i] < 0)
            numbers[i] += ldexpl(1, 8 * (int)field->size);
    return numbers;
}

/* netCDF4 passes over a bound that the values' type cannot hold: it was meant for unpacked ones. */
static bool can_bound(const bl_field *field, const long double *bounds, int64_t count)
{
    bl_field bare = {.kind = field->kind, .size = field->size};
    for (int64_t i = 0, stored = 0; i < count; i++) {
        bl_element_set_real(&bare, &stored, (double)bounds[i]);
        if (bl_element_real(&bare, &stored) != (double)bounds[i] && field->size < 8)
            return false;
    }
    return count > 0;
}

static void read_bounds(const bl_place *at, bl_field *field, bool wrapped)
{
    double bounds[] = {-INFINITY, INFINITY};
    static const char *const ends[] = {"valid_min", "valid_max"};
    int64_t count = 0;
    const long double *range = numbers_for(at, field, wrapped, "valid_range", &count);
    const bool ranged = count == 2 && can_bound(field, range, count);
    for (int end = 0; end < 2; end++) {
        const long double *bound =
            ranged ? &range[end] : numbers_for(at, field, wrapped, ends[end], &count);
        if (ranged || can_bound(field, bound, count))
            bounds[end] = (double)*bound;
    }
    if (isfinite(bounds[0]) || isfinite(bounds[1])) {
        field->packing.filled = field->packing.bounded = true;
        field->packing.lowest = bounds[0];
        field->packing.highest = bounds[1];
    }
}

static void read_packing(const bl_place *at, hid_t dataset, bl_field *field)
{
    int64_t count = 0;
    const double *scale = bl_h5_reals(at->pool, dataset, ".", "scale_factor", &count);
    const double *offset = bl_h5_reals(at->pool, dataset, ".", "add_offset", &count);
    if ((scale && *scale != 1) || (offset && *offset != 0)) {
        field->packing.scaled = true;
        field->packing.scale = scale ? *scale : 1;
        field->packing.offset = offset ? *offset : 0;
    }
    const char *sign = bl_h5_text(at->pool, dataset, ".", "_Unsigned");
    const bool wrapped = field->kind == BL_KIND_SIGNED && sign && strcasecmp(sign, "true") == 0;
    if (wrapped)
        field->kind = BL_KIND_UNSIGNED;

    const long double *declared = numbers_for(at, field, wrapped, "_FillValue", &count);
    if (declared)
        bl_field_add_fill(at->pool, field, *declared);
    const long double *missing = numbers_for(at, field, wrapped, "missing_value", &count);
    for (int64_t i = 0; i < count; i++)
        bl_field_add_fill(at->pool, field, missing[i]);
    if (!declared && !wrapped &&
        (is_variable(dataset) ||
         (field->kind == BL_KIND_FLOAT && H5Aexists(dataset, "DIMENSION_LIST") > 0)))
        bl_field_add_fill(at->pool, field, default_fill(field));
    read_bounds(at, field, wrapped);
}

static void explain(const bl_place *at, hid_t dataset, bl_row_format *format)
{
    bl_field *field = format->fields;
    if (H5Aget_num_attrs(dataset) == 0)
        return;
    /* Attributes are found sooner in an open dataset than by its path. */
    if (!format->compound && bl_field_is_number(field))
        read_packing(&(bl_place){at->pool, dataset, "."}, dataset, field);
    if (format->rank == 0 || !is_variable(dataset))
        return;
    note_unlimited(at, dataset, format);
    /* A dimension without coordinates is a dataset that nobody writes. */
    const char *title = bl_h5_text(at->pool, dataset, ".", "NAME");
    format->gaps_allowed |= bl_field_is_text(field) || (title && strstr(title, NO_COORDINATE));
    if (!format->compound && field->kind == BL_KIND_FIXED_TEXT && format->cell_bytes == 1 &&
        format->rank == 2 && format->cells > 0) {
        format->arrangement = BL_BY_CHARACTERS;
        field->size = format->cell_bytes = format->row_bytes;
        format->cells = 1;
    }
}

/* Dates of other calendars, and Julian ones, cannot be converted as bl_unit_change does. */
static void note_calendar(const bl_place *at, hid_t object, bl_dataset *dataset)
{
    const char *unit = dataset->columns->unit, *since = unit ? strstr(unit, " since ") : NULL;
    const char *calendar = since ? bl_h5_text(at->pool, object, ".", "calendar") : NULL;
    const bool mixed =
        !calendar || !strcasecmp(calendar, "standard") || !strcasecmp(calendar, "gregorian");
    if (!since || (mixed ? strtol(since + strlen(" since "), NULL, 10) >= FIRST_GREGORIAN_YEAR
                         : !strcasecmp(calendar, "proleptic_gregorian")))
        return;
    unit = bl_format(at->pool, "%s, in the %s calendar", unit, mixed ? "standard" : calendar);
    for (int i = 0; i < dataset->column_count; i++)
        dataset->columns[i].unit = unit;
}

/* As in lev=850, since a bare number would be taken for a position. */
static const char **name_by_numbers(const bl_place *at, hid_t coordinate, int64_t *count)
{
    char path[PATH_BYTES] = "/";
    const char *title = bl_h5_text(at->pool, coordinate, ".", "NAME");
    if ((title && strstr(title, NO_COORDINATE)) || H5Iget_name(coordinate, path, sizeof path) <= 0)
        return NULL;
    const char **names = bl_read_labels(at, path, count);
    for (int64_t i = 0; names && i < *count; i++)
        names[i] = bl_format(at->pool, "%s=%.7g", strrchr(path, '/') + 1, strtod(names[i], NULL));
    return names;
}

static void describe(const bl_place *at, hid_t object, bl_dataset *dataset)
{
    note_calendar(at, object, dataset);
    hobj_ref_t dimensions[H5S_MAX_RANK];
    if (!bl_is_matrix(dataset) || dataset->columns->name || dimensions_of(at, dimensions) != 2)
        return;
    BL_HANDLE coordinate = follow(at->file, dimensions[1]);
    int64_t count = 0;
    const char **names =
        coordinate < 0 ? NULL : bl_h5_texts(at->pool, coordinate, ".", NULL, &count);
    if (coordinate >= 0 && !names)
        names = name_by_numbers(at, coordinate, &count);
    bl_set_names(dataset->columns, dataset->column_count, names, count);
}

static bl_axis axis(const bl_place *at, const char *lead)
{
    hobj_ref_t rows[H5S_MAX_RANK], own[H5S_MAX_RANK];
    const bl_place table = bl_place_of(at->pool, at->file, lead);
    if (!bl_is_netcdf(at->file) || dimensions_of(&table, rows) == 0 || !rows[0])
        return BL_AXIS_UNKNOWN;
    const int rank = dimensions_of(at, own);
    for (int i = 1; i < rank; i++)
        if (own[i] == rows[0])
            return BL_AXIS_PAIRS;
    if (own[0] == rows[0])
        return is_dimension(at) ? BL_AXIS_INDEX : BL_AXIS_ROWS;
    BL_HANDLE dataset = H5Dopen2(at->file, at->path, H5P_DEFAULT);
    return own[0] || extent_of(dataset, 0) == 0 ? BL_AXIS_OTHER : BL_AXIS_UNKNOWN;
}

const bl_convention bl_netcdf = {.explain = explain,
                                 .measure = measure,
                                 .describe = describe,
                                 .is_label = is_dimension,
                                 .axis = axis};
