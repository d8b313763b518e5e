/* Tomek links (Tomek 1976): two rows of different classes that are each other's nearest. It works
 * on the rows that the step still keeps, so that one-sided selection can end with it.
 *
 * Every link has an end outside the majority. So only those rows are searched, and then the few
 * majority rows that they point to. */
#include "comm/exchange.h"
#include "resample/neighborhoods.h"

/* Notes in foreign_nearest the nearest row of each query, where that is of another class. */
static bool point_at_nearest(const bl_step *step, bl_points alive, const uint8_t *asked,
                             int64_t *foreign_nearest)
{
    BL_SCRATCH(scratch, step->ctx);
    bl_points queries = bl_points_where(scratch, bl_step_rows(step), asked);
    bl_neighborhoods around;
    if (!bl_find_neighborhoods(step, scratch, alive, queries, 1, &around))
        return false;
    for (int64_t i = 0; i < queries.count; i++)
        if (bl_foreign_neighbors(&around, i, 1))
            foreign_nearest[queries.rows[i]] = around.id[i];
    return true;
}

static bool run(bl_step *step)
{
    BL_SCRATCH(scratch, step->ctx);
    const bl_table *table = step->table;
    int64_t rows = table->rows.count;
    bl_points alive = bl_points_where(scratch, bl_step_rows(step), step->keep);
    uint8_t *asked = BL_NEW(scratch, uint8_t, rows);
    int64_t *nearest = BL_NEW(scratch, int64_t, rows);
    int64_t *their_nearest = BL_NEW(scratch, int64_t, rows);
    if (!bl_ok(step->ctx))
        return false;
    for (int64_t row = 0; row < rows; row++) {
        asked[row] = step->keep[row] && table->label[row] != step->targets.majority;
        nearest[row] = -1;
    }
    if (!point_at_nearest(step, alive, asked, nearest))
        return false;

    const uint8_t *pointed_at = bl_mark_rows(step, scratch, nearest, rows);
    for (int64_t row = 0; pointed_at && row < rows; row++)
        asked[row] = pointed_at[row] && !asked[row];
    if (!pointed_at || !point_at_nearest(step, alive, asked, nearest) ||
        !bl_fetch(step->ctx, table->rows, nearest, sizeof *nearest, nearest, rows, their_nearest))
        return false;
    for (int64_t row = 0; row < rows; row++)
        if (nearest[row] >= 0 && their_nearest[row] == table->rows.first + row &&
            step->targets.targeted[table->label[row]])
            step->keep[row] = 0;
    return true;
}

const bl_sampler bl_tomek_sampler = {{"tomek", BALLAST_CLEANER,
                                      "break up closest pairs of different classes",
                                      BL_FEATURES_AND_LABELS},
                                     .run = run,
                                     .cost = {BL_ALL_ROWS, BL_ALL_ROWS, 0.7, 24}};
