/* More rows where a continuous label is rare, after SMOGN (Branco et al. 2017). Each stretch of
 * rare labels is grown by SMOTE within itself, so no new label falls among the common ones. Towards
 * a distant neighbour, where SMOGN adds noise to the seed, a new row takes only a short step. */
#include <math.h>

#include "comm/collective.h"
#include "resample/draw.h"
#include "resample/interpolate.h"
#include "stats/moments.h"
#include "stats/rarity.h"
#include "table/classes.h"

/* A rarity, as a whole weight of a draw. */
enum { WEIGHT_STEPS = 1024, MOST_STRETCHES = 16 };

static const ballast_option ratio_option =
    BL_REAL_OPTION("ratio", "0.25", 0, 1000, "new rows for each row that it is given");
static const ballast_option rarity_option =
    BL_REAL_OPTION("rarity", "5", 1, BL_MOST_RARITY,
                   "a label is rare where its density is so many times below the peak");

/* Per row: its stretch, counted from 1, or 0 if its label is common. Stretches are parted by common
 * labels. Those of a comb, as between whole numbers, share the last number. */
static uint8_t *find_stretches(const bl_step *step, const bl_rarity *rarity)
{
    const double least = bl_step_setting(step->settings, rarity_option.name);
    uint8_t number[BL_RARITY_POINTS];
    for (int at = 0, stretch = 1; at < BL_RARITY_POINTS; at++) {
        stretch +=
            at > 0 && rarity->density[at] * least > 1 && rarity->density[at - 1] * least <= 1;
        number[at] = (uint8_t)BL_MIN(stretch, MOST_STRETCHES);
    }
    const bl_table *table = step->table;
    uint8_t *of_row = BL_NEW(step->pool, uint8_t, table->rows.count);
    for (int64_t row = 0; of_row && row < table->rows.count; row++) {
        const double label = table->response[row];
        if (bl_rarity_at(rarity, label) >= least)
            of_row[row] = label < rarity->low ? 1 : number[(int)bl_rarity_position(rarity, label)];
    }
    return of_row;
}

/* Half the root mean square distance between members. */
static bool find_safe_distance(const bl_step *step, bl_points members, double *safe)
{
    BL_SCRATCH(scratch, step->ctx);
    bl_table table;
    bl_moments moments;
    if (!bl_points_table(step->ctx, scratch, members, &table) ||
        !bl_moments_of(step->ctx, scratch, &table, NULL, &moments))
        return false;
    double squared = 0;
    for (int j = 0; j < table.columns; j++) {
        const double spread = moments.sd[j] * (step->metric.scale ? step->metric.scale[j] : 1);
        squared += table.column[j].categorical ? 0 : 2 * spread * spread;
    }
    *safe = sqrt(squared) / 2;
    return true;
}

static bool grow_stretch(bl_step *step, const uint8_t *stretch, int number, int64_t rows,
                         const int64_t *times)
{
    BL_SCRATCH(scratch, step->ctx);
    const int64_t count = step->table->rows.count;
    uint8_t *inside = BL_NEW(scratch, uint8_t, count);
    int64_t *own_times = BL_NEW(scratch, int64_t, count), seeds = 0;
    if (!inside || !own_times)
        return false;
    for (int64_t row = 0; row < count; row++)
        if ((inside[row] = stretch[row] == number))
            own_times[seeds++] = times[row];
    const bl_points members = bl_points_where(scratch, bl_step_rows(step), inside);
    bl_interpolation between = {.seeds = members, .partners = members, .reach = 1};
    step->k = (int)BL_MIN((int64_t)bl_step_setting(step->settings, "k"), rows - 1);
    return bl_ok(step->ctx) && find_safe_distance(step, members, &between.safe_distance) &&
           bl_interpolate(step, &between, own_times);
}

static bool has_continuous_column(const bl_table *table)
{
    for (int j = 0; j < table->columns; j++)
        if (!table->column[j].categorical)
            return true;
    return false;
}

static bool run(bl_step *step)
{
    bl_context *ctx = step->ctx;
    const bl_table *table = step->table;
    bl_rarity rarity;
    if (!has_continuous_column(table))
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "smogn cannot interpolate when every feature is categorical; use the "
                       "weights of weigh rare instead");
    if (!bl_require_response(ctx, table) || !bl_rarity_of(ctx, table, &rarity))
        return false;
    const uint8_t *stretch = find_stretches(step, &rarity);
    int64_t *weight = BL_NEW(step->pool, int64_t, table->rows.count);
    int64_t rows[MOST_STRETCHES + 1] = {0}, seeds = 0;
    for (int64_t row = 0; stretch && row < table->rows.count; row++)
        rows[stretch[row]]++;
    if (!stretch || !weight || !bl_total(ctx, rows, BL_COUNT(rows)))
        return false;
    rows[0] = 0;
    for (int s = 1; s <= MOST_STRETCHES; s++)
        seeds += rows[s] > 1 ? rows[s] : 0;
    if (seeds == 0) {
        bl_warn(ctx, "no two labels are rare together, so smogn added no rows; lower its rarity");
        return true;
    }
    for (int64_t row = 0; row < table->rows.count; row++)
        if (rows[stretch[row]] > 1)
            weight[row] = (int64_t)(WEIGHT_STEPS * bl_rarity_at(&rarity, table->response[row]));
    const double added =
        bl_step_setting(step->settings, ratio_option.name) * (double)table->rows.total;
    const int64_t *times =
        bl_share_out(ctx, step->pool, bl_step_stream(step, "smogn.seed", 0), weight,
                     table->rows.count, (int64_t)fmin(rint(added), BL_MAX_DRAWS));
    for (int s = 1; times && s <= MOST_STRETCHES; s++)
        if (rows[s] > 1 && !grow_stretch(step, stretch, s, rows[s], times))
            return false;
    return times != NULL;
}

const bl_sampler bl_smogn_sampler = {
    {"smogn", BALLAST_OVER_SAMPLER,
     "interpolate rows, and their labels, where a continuous label is rare",
     BALLAST_NEEDS_CONTINUOUS_LABELS | BALLAST_NEEDS_COMPLETE_ROWS,
     BL_OPTIONS(BL_NEIGHBORS("5"), &ratio_option, &rarity_option)},
    .run = run,
    .cost = {BL_TARGETED_ROWS, BL_TARGETED_ROWS, 1, 26}};
