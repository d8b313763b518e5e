#include "neighbor/goal.h"

const ballast_option bl_recall_option =
    BL_REAL_OPTION("recall", "1", 0.5, 1,
                   "the share of the true neighbours to find; below 1, large searches of wide rows "
                   "are approximate and much quicker");

bl_goal *bl_option_goal(bl_options *options)
{
    bl_goal goal = {.recall = 1, .measured = 1};
    goal.given = bl_option_given(options, &bl_recall_option);
    if (goal.given) {
        goal.recall = bl_option_real(options, &bl_recall_option);
        goal.seed = bl_option_seed(options);
    }
    return bl_copy(options->pool, &goal, 1, sizeof goal);
}

void bl_report_recall(const bl_goal *goal, json_t *summary)
{
    if (goal && goal->given)
        json_object_set_new(summary, "recall", bl_json_real(goal->measured));
}
