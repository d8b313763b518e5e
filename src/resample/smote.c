/* SMOTE (Chawla et al. 2002), with its forms for mixed and for all-categorical columns. */
#include "resample/interpolate.h"

bool bl_sample_smote(bl_step *step, int label)
{
    bl_interpolation between = bl_interpolation_in_class(step, label);
    return bl_check_k_in_class(step, label) &&
           bl_interpolate_uniformly(step, &between, bl_step_growth(step, label));
}
