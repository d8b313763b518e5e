#include "weigh/covariate.h"

/* Every learner is a method too, as the domain classifier. */
static const bl_covariate_method *const METHODS[] = {
    &bl_ulsif_method, &bl_kliep_method, &bl_kmm_method, &bl_knn_method, &bl_energy_method, NULL};

const bl_covariate_method *bl_covariate_method_at(int index)
{
    return METHODS[index];
}
