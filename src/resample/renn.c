/* Repeated editing (Tomek 1976). */
#include "resample/edit.h"

bool bl_sample_renn(bl_step *step)
{
    int k = step->settings->k;
    bl_editor editor;
    if (!bl_editor_start(step, &editor))
        return false;
    for (int pass = 0; pass < step->settings->passes && editor.all_left > k; pass++) {
        if (!bl_editor_pass(&editor, k))
            return false;
        if (editor.removed == 0 || bl_editor_cut_too_deep(&editor))
            break;
    }
    return true;
}
