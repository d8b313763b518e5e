#include "weigh/covariate.h"

/* Every learner is a method too, as the domain classifier. */
static const bl_covariate_method *const METHODS[] = {
    NULL,
};

const bl_covariate_method *bl_covariate_method_at(int index)
{
    return METHODS[index];
}
