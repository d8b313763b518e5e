/* Random over-sampling: further copies of rows drawn uniformly from the class. */
#include "resample/step.h"

bool bl_sample_over(bl_step *step, int label)
{
    BL_SCRATCH(scratch, step->ctx);
    bl_additions copies = {.origin = BL_ORIGIN_COPY};
    bl_new_rows made;
    return bl_draw_parents(step, scratch, label, &copies) &&
           bl_step_add(step, scratch, &copies, &made);
}
