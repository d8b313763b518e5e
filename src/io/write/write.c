#include "io/write/write.h"

#include "io/write/output.h"
#include "io/write/sink.h"

static bool put_arrays(bl_output *output, void *user)
{
    const bl_array *arrays = user;
    for (int d = 0; d < output->contents->count; d++) {
        if (!bl_put_rows(output, d, arrays[d].rows, arrays[d].values))
            return false;
        bl_progress(output->ctx, d + 1, output->contents->count);
    }
    return true;
}

bool bl_write_decorated_arrays(bl_context *ctx, const bl_destination *destination,
                               const bl_record *record, const bl_array *arrays, int array_count,
                               bl_decorator *decorate, const void *user)
{
    BL_SCRATCH(scratch, ctx);
    bl_output_dataset *datasets = BL_NEW(scratch, bl_output_dataset, array_count);
    for (int d = 0; datasets && d < array_count; d++) {
        const int *image = arrays[d].image;
        datasets[d] = bl_plain_dataset(bl_format(scratch, "/%s", arrays[d].name), arrays[d].type,
                                       arrays[d].rows.total, arrays[d].columns);
        for (int axis = 0; axis < (image[2] > 1 ? 3 : 2) && image[axis] > 0; axis++) {
            datasets[d].dims[axis + 1] = (hsize_t)image[axis];
            datasets[d].rank = axis + 2;
        }
    }
    bl_contents contents = {datasets, array_count, put_arrays, (void *)arrays, decorate, user};
    return bl_write_output(ctx, destination, record, &contents);
}

bool bl_write_arrays(bl_context *ctx, const bl_destination *destination, const bl_record *record,
                     const bl_array *arrays, int array_count)
{
    return bl_write_decorated_arrays(ctx, destination, record, arrays, array_count, NULL, NULL);
}
