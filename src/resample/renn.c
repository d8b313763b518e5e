/* Repeated editing (Tomek 1976). */
#include "resample/edit.h"

static bool run(bl_step *step)
{
    int k = step->k;
    bl_editor editor;
    if (!bl_editor_start(step, &editor))
        return false;
    for (int pass = 0; pass < bl_step_setting(step->settings, "passes") && editor.all_left > k;
         pass++) {
        if (!bl_editor_pass(&editor, k))
            return false;
        if (editor.removed == 0 || bl_editor_cut_too_deep(&editor))
            break;
    }
    return true;
}

const bl_sampler bl_renn_sampler = {
    {"renn", BALLAST_CLEANER, "repeat enn until it removes nothing", BL_FEATURES_AND_LABELS,
     BL_OPTIONS(BL_NEIGHBORS("3"), &bl_edit_kind_option,
                BL_OWN(BL_INTEGER_OPTION("passes", "100", 1, INT32_MAX, "the most passes")))},
    .run = run,
    .cost = {BL_ALL_ROWS, BL_TARGETED_ROWS, 3, 16}};
