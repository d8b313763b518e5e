/* All k-NN (Tomek 1976): editing with one more neighbour in each pass. */
#include "resample/edit.h"

bool bl_sample_allknn(bl_step *step)
{
    bl_editor editor;
    if (!bl_editor_start(step, &editor))
        return false;
    for (int k = 1; k <= step->settings->k && editor.all_left > k; k++) {
        if (!bl_editor_pass(&editor, k))
            return false;
        if (bl_editor_cut_too_deep(&editor))
            break;
    }
    return true;
}
