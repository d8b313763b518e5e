#include "resample/condense.h"

#include "comm/collective.h"
#include "resample/draw.h"
#include "resample/neighborhoods.h"

/* `stored` has one entry per row of the table. The round's members are first, first + rounds... */
static bool visit_round(const bl_step *step, bl_points members, int64_t first, int rounds,
                        uint8_t *stored)
{
    BL_SCRATCH(scratch, step->ctx);
    int k = step->k;
    int64_t *rows = BL_NEW(scratch, int64_t, members.count / rounds + 1);
    bl_points visited = {step->table, rows, 0};
    for (int64_t i = first; rows && i < members.count; i += rounds)
        if (!stored[members.rows[i]])
            rows[visited.count++] = members.rows[i];
    bl_neighborhoods around;
    if (!rows ||
        !bl_find_neighborhoods(step, scratch, bl_points_where(scratch, bl_step_rows(step), stored),
                               visited, k, &around))
        return false;
    for (int64_t i = 0; i < visited.count; i++)
        stored[rows[i]] = bl_neighbor_vote(&around, i, k, false) != bl_query_label(&around, i);
    return true;
}

const ballast_option bl_seed_rows_option =
    BL_INTEGER_OPTION("seed-rows", "1", 1, BL_MAX_DRAWS, "rows of each class to start from");

bool bl_condense_class(bl_step *step, int label, int rounds)
{
    BL_SCRATCH(scratch, step->ctx);
    if (label == step->targets.minority)
        return true;
    bl_points members = bl_step_class(step, label);
    bl_points minority = bl_step_class(step, step->targets.minority);
    int64_t seeds =
        BL_MIN((int64_t)bl_step_setting(step->settings, "seed-rows"), step->count[label]);
    int64_t first_store = step->count[step->targets.minority] + seeds;
    uint8_t *stored = BL_NEW(scratch, uint8_t, step->table->rows.count);
    bl_layout items;
    if (!stored ||
        !bl_check_k(step, "k", step->k, first_store, "the minority with the seed rows",
                    first_store) ||
        !bl_number_items(step->ctx, members.count, &items))
        return false;

    bl_stream stream = bl_step_stream(step, "condense.seed", label);
    for (int64_t i = 0; i < minority.count; i++)
        stored[minority.rows[i]] = 1;
    for (int64_t i = 0; i < members.count; i++)
        stored[members.rows[i]] = bl_random_permute(stream, items.first + i, items.total) < seeds;
    for (int round = 0; round < BL_MIN(rounds, items.total); round++) {
        int64_t first = (round + rounds - items.first % rounds) % rounds;
        if (!visit_round(step, members, first, rounds, stored))
            return false;
    }
    for (int64_t i = 0; i < members.count; i++)
        step->keep[members.rows[i]] = stored[members.rows[i]];
    return true;
}
