/* Edited nearest neighbours (Wilson 1972): one pass of editing. */
#include "resample/edit.h"

static bool run(bl_step *step)
{
    bl_editor editor;
    return bl_editor_start(step, &editor) && bl_editor_pass(&editor, step->k);
}

const bl_sampler bl_enn_sampler = {
    {"enn", BALLAST_CLEANER, "remove rows whose neighbours disagree with them",
     BL_FEATURES_AND_LABELS, BL_OPTIONS(BL_NEIGHBORS("3"), &bl_edit_kind_option)},
    .run = run,
    .cost = {BL_ALL_ROWS, BL_TARGETED_ROWS, 1, 16}};
