/* One-sided selection (Kubat and Matwin 1997): one round of condensing, and then Tomek links. */
#include "resample/condense.h"

bool bl_sample_oss(bl_step *step)
{
    for (int c = 0; c < step->table->classes.count; c++)
        if (step->targets.targeted[c] && !bl_condense_class(step, c, 1))
            return false;
    return bl_sample_tomek(step);
}
