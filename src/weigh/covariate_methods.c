#include "weigh/covariate.h"

/* Every learner is a method too, as the domain classifier. */
// clang-format off
#define METHODS(X) \
    X(bl_ulsif_method) \
    X(bl_kliep_method) \
    X(bl_kmm_method) \
    X(bl_knn_method) \
    X(bl_energy_method)
// clang-format on

BL_METHOD_LIST(bl_covariate_methods, bl_covariate_method, METHODS);
