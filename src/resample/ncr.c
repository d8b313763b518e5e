/* The neighbourhood cleaning rule (Laurikkala 2001). A minority row has a vote on its own class
 * in place of its k-th neighbour, as in imbalanced-learn. */
#include "resample/neighborhoods.h"

static bool run(bl_step *step)
{
    const bl_table *table = step->table;
    const bool *targeted = step->targets.targeted;
    int minority = step->targets.minority;
    int k = step->k;
    bl_points queries = bl_targeted_rows(step, step->pool, minority);
    bl_neighborhoods around;
    if (!bl_check_k_in_table(step, "k", k) ||
        !bl_find_neighborhoods(step, step->pool, bl_step_rows(step), queries, k, &around))
        return false;

    for (int64_t i = 0; i < queries.count; i++) {
        int32_t own = bl_query_label(&around, i);
        if (targeted[own] && bl_neighbor_vote(&around, i, k, false) != own)
            step->keep[queries.rows[i]] = 0;
        if (own != minority || bl_neighbor_vote(&around, i, k - 1, true) == own)
            for (int j = 0; j < k; j++)
                around.id[i * k + j] = -1;
    }

    const uint8_t *misleads = bl_mark_rows(step, step->pool, around.id, queries.count * k);
    const double asked = bl_step_setting(step->settings, "threshold"),
                 threshold = asked < 0 ? 0.5 : asked;
    for (int64_t row = 0; misleads && row < table->rows.count; row++) {
        int32_t label = table->label[row];
        if (misleads[row] && targeted[label] &&
            (double)step->count[label] > threshold * (double)step->count[minority])
            step->keep[row] = 0;
    }
    return misleads != NULL;
}

const bl_sampler bl_ncr_sampler = {
    {"ncr", BALLAST_CLEANER, "enn, and clear around misclassified minority rows",
     BL_FEATURES_AND_LABELS,
     BL_OPTIONS(BL_NEIGHBORS("3"),
                BL_OWN(BL_REAL_OPTION("threshold", "0.5", 0, 1e9,
                                      "the size, in minorities, that a class must exceed",
                                      .words = "auto")))},
    .run = run,
    .cost = {BL_ALL_ROWS, BL_ALL_ROWS, 1, 16}};
