/* EasyEnsemble (Liu et al. 2009). */
#include "ensemble/ensemble.h"

static bool build(bl_committee *committee)
{
    BL_SCRATCH(scratch, committee->ctx);
    uint8_t *chosen = BL_NEW(scratch, uint8_t, committee->table->rows.count);
    bl_model member;
    while (chosen && committee->members < committee->wanted) {
        if (!bl_draw_balanced(committee, NULL, chosen) ||
            !bl_fit_member(committee, chosen, &member))
            return false;
    }
    return chosen != NULL;
}

const bl_ensemble bl_easy_ensemble = {
    "easy", "EasyEnsemble: the mean of fits on independent balanced draws", 10, .calibrated = true,
    .build = build};
