/* MATLAB's v7.3 files, which store the dimensions of each array in reverse. */
#include <string.h>

#include "io/hdf5/sparse.h"
#include "io/read/convention.h"

static bool assemble(const bl_place *at, hid_t group, bl_row_format *format)
{
    static const char *const members[] = {"data", "ir", "jc"};
    int64_t count = 0;
    const double *rows = bl_h5_reals(at->pool, group, ".", "MATLAB_sparse", &count);
    BL_HANDLE pointers = rows ? H5Dopen2(group, "jc", H5P_DEFAULT) : H5I_INVALID_HID;
    BL_HANDLE space = pointers < 0 ? H5I_INVALID_HID : H5Dget_space(pointers);
    return rows && space >= 0 &&
           bl_sparse_format(at->pool, group, members, BL_SPARSE_COLUMNS,
                            (double[]){*rows, (double)H5Sget_simple_extent_npoints(space) - 1},
                            format);
}

static void explain(const bl_place *at, hid_t dataset, bl_row_format *format)
{
    const char *class = bl_h5_text(at->pool, dataset, ".", "MATLAB_class");
    /* ballast's own outputs are by rows, whatever attributes they took from their input. */
    if (!class || H5Aexists(at->file, "ballast_format") > 0)
        return;
    if (H5Aexists(dataset, "MATLAB_empty") > 0)
        format->dims[0] = 0;
    if (strcmp(class, "char") == 0)
        format->fields->kind = BL_KIND_OTHER;
    format->fields->boolean |= strcmp(class, "logical") == 0;
    /* A row vector has a value for each row, as a column vector does. */
    if (format->rank < 2 || (format->rank == 2 && format->dims[1] == 1))
        return;
    hsize_t stored[H5S_MAX_RANK];
    memcpy(stored, format->dims, sizeof stored);
    format->cells = 1;
    for (int axis = 0; axis < format->rank; axis++) {
        format->dims[axis] = stored[format->rank - 1 - axis];
        format->cells *= axis > 0 ? (int64_t)format->dims[axis] : 1;
    }
    format->row_bytes = format->cell_bytes * (size_t)format->cells;
    format->arrangement = BL_BY_COLUMNS;
}

static bl_group_kind group_kind(const bl_place *at)
{
    return bl_h5_has_attribute(at->file, at->path, "MATLAB_sparse") ? BL_GROUP_SPARSE
                                                                    : BL_GROUP_PLAIN;
}

const bl_convention bl_matlab = {
    .assemble = assemble, .explain = explain, .group_kind = group_kind};
