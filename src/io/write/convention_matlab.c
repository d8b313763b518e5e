/* Rows from a MAT-file are written as plain HDF5, so MATLAB's marks would make them misread. */
#include "io/write/convention.h"
#include "io/write/object.h"

static bool amend(const bl_amending *work, const bl_carried_dataset *carried)
{
    bl_remove_attributes(work->to, carried->path, "MATLAB_*");
    return true;
}

const bl_writing_convention bl_matlab_writer = {amend};
