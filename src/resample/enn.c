/* Edited nearest neighbours (Wilson 1972): one pass of editing. */
#include "resample/edit.h"

bool bl_sample_enn(bl_step *step)
{
    bl_editor editor;
    return bl_editor_start(step, &editor) && bl_editor_pass(&editor, step->settings->k);
}
