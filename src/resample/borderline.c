/* Borderline-SMOTE (Han et al. 2005): only rows in danger are seeds. Kind 2 also moves them toward
 * neighbours of other classes. */
#include "resample/interpolate.h"

enum { KIND_ANY_PARTNER = 1 };

static bool sample(bl_step *step, int label)
{
    BL_SCRATCH(scratch, step->ctx);
    bl_interpolation between = bl_interpolation_in_class(step, label);
    bl_grades grades;
    if (!bl_check_k_in_class(step, label) || !bl_grade_rows(step, scratch, between.seeds, &grades))
        return false;
    if (grades.danger_total == 0)
        return bl_interpolate_without_border(step, label);
    between.seeds = grades.danger;
    between.any_class = bl_step_setting(step->settings, "kind") == KIND_ANY_PARTNER;
    if (between.any_class)
        between.partners = bl_step_rows(step);
    return bl_interpolate_uniformly(step, &between, bl_step_growth(step, label));
}

const bl_sampler bl_borderline_sampler = {
    {"borderline", BALLAST_OVER_SAMPLER, "smote from the rows near another class",
     BL_FEATURES_AND_LABELS,
     BL_OPTIONS(BL_NEIGHBORS("5"), &bl_danger_k_option,
                BL_OWN(BL_CHOICE_OPTION("kind", "1", "1|2",
                                        "2 also moves towards rows of other classes")))},
    .each_class = sample,
    .cost = {BL_ALL_ROWS, BL_TARGETED_ROWS, 1.5}};
