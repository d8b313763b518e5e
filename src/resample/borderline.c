/* Borderline-SMOTE (Han et al. 2005): only rows in danger are seeds. Kind 2 also moves them toward
 * neighbours of other classes. */
#include "resample/interpolate.h"

enum { KIND_ANY_PARTNER = 1 };

bool bl_sample_borderline(bl_step *step, int label)
{
    BL_SCRATCH(scratch, step->ctx);
    bl_interpolation between = bl_interpolation_in_class(step, label);
    bl_grades grades;
    if (!bl_check_k_in_class(step, label) || !bl_grade_rows(step, scratch, between.seeds, &grades))
        return false;
    if (grades.danger_total == 0)
        return bl_interpolate_without_border(step, label);
    between.seeds = grades.danger;
    between.any_class = step->settings->kind == KIND_ANY_PARTNER;
    if (between.any_class)
        between.partners = bl_step_rows(step);
    return bl_interpolate_uniformly(step, &between, bl_step_growth(step, label));
}
