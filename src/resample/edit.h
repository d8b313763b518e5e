/* Passes of Wilson's editing over the survivors of earlier passes: what enn, renn and allknn share.
 * All collective. */
#ifndef BL_RESAMPLE_EDIT_H
#define BL_RESAMPLE_EDIT_H

#include "resample/neighborhoods.h"

extern const ballast_option bl_edit_kind_option;

typedef struct bl_editor {
    bl_step *step;
    bl_neighborhoods around; /* of the targeted rows, kept from pass to pass */
    int64_t *left;           /* per class: the rows that survive */
    int64_t all_left;
    bool by_vote;    /* most neighbours must agree with a row, rather than all */
    int64_t removed; /* by the last pass */
} bl_editor;

/** Searches as far as the step's k. The state lives in the step's pool. */
bool bl_editor_start(bl_step *step, bl_editor *editor);

/** Removes the rows that their k nearest survivors disagree with. There must be more than k. */
bool bl_editor_pass(bl_editor *editor, int k);

/** Local. Whether a class is gone or, unless that is allowed, smaller than the minority was. */
bool bl_editor_cut_too_deep(const bl_editor *editor);

#endif
