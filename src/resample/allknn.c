/* All k-NN (Tomek 1976): editing with one more neighbour in each pass. */
#include "resample/edit.h"

static bool run(bl_step *step)
{
    bl_editor editor;
    if (!bl_editor_start(step, &editor))
        return false;
    for (int k = 1; k <= step->k && editor.all_left > k; k++) {
        if (!bl_editor_pass(&editor, k))
            return false;
        if (bl_editor_cut_too_deep(&editor))
            break;
    }
    return true;
}

const bl_sampler bl_allknn_sampler = {
    {"allknn", BALLAST_CLEANER, "enn with 1, 2, ... k neighbours in turn", BL_FEATURES_AND_LABELS,
     BL_OPTIONS(BL_NEIGHBORS("3"), &bl_edit_kind_option,
                BL_OWN(BL_SWITCH_OPTION("allow-minority",
                                        "go on when a class falls below the minority")))},
    .run = run,
    .cost = {BL_ALL_ROWS, BL_TARGETED_ROWS, 1.7, 16}};
