/* One-sided selection (Kubat and Matwin 1997): one round of condensing, and then Tomek links. */
#include "resample/condense.h"

extern const bl_sampler bl_tomek_sampler;

static bool run(bl_step *step)
{
    for (int c = 0; c < step->table->classes.count; c++)
        if (step->targets.targeted[c] && !bl_condense_class(step, c, 1))
            return false;
    return bl_tomek_sampler.run(step);
}

const bl_sampler bl_oss_sampler = {
    {"oss", BALLAST_CLEANER, "keep the rows taken for the minority, then tomek",
     BL_FEATURES_AND_LABELS, BL_OPTIONS(BL_NEIGHBORS("1"), &bl_seed_rows_option)},
    .run = run,
    .cost = {BL_ALL_ROWS, BL_ALL_ROWS, 1.5, 24}};
