/* Deduplication: of each group of rows that steps within a radius connect, the first stays. */
#include "resample/dedup.h"

#include <inttypes.h>

#include "comm/collective.h"
#include "comm/exchange.h"
#include "neighbor/linkage.h"
#include "resample/step.h"
#include "stats/repeats.h"

static const ballast_option radius_option = BL_REAL_OPTION(
    "radius", "0", 0, 1e150,
    "rows within this distance, after scaling, are duplicates; 0 takes only identical ones");

/* So few rows make a large share of a table by chance. */
enum { FEWEST_IN_RUNAWAY_GROUP = 100 };

/* Per row: the size of the group that it is first in, or 0. */
static int64_t *count_members(bl_pool *pool, bl_layout rows, const int64_t *first)
{
    BL_SCRATCH(scratch, pool->ctx);
    int64_t *size = BL_NEW(pool, int64_t, rows.count), count = 0;
    int64_t *others = BL_NEW(scratch, int64_t, rows.count);
    for (int64_t row = 0; size && others && row < rows.count; row++) {
        size[row] = first[row] == rows.first + row;
        others[count] = first[row];
        count += !size[row] && first[row] >= 0;
    }
    return size && others && bl_add_at(pool->ctx, rows, size, others, NULL, count) ? size : NULL;
}

/* On this rank, the rows whose class is not that of the first in their group. */
static int64_t count_other_labels(const bl_step *step)
{
    BL_SCRATCH(scratch, step->ctx);
    const bl_table *table = step->table;
    int64_t *label = table->label ? BL_NEW(scratch, int64_t, table->rows.count) : NULL, other = 0;
    for (int64_t row = 0; label && row < table->rows.count; row++)
        label[row] = table->label[row];
    if (!label || !bl_fetch_repeated(step->ctx, table->rows, label, step->first_of_group,
                                     table->rows.count, label))
        return 0;
    for (int64_t row = 0; row < table->rows.count; row++)
        other += label[row] != table->label[row];
    return other;
}

static bool describe_groups(const bl_step *step, double radius)
{
    bl_context *ctx = step->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_layout rows = step->table->rows;
    int64_t counts[] = {0, count_other_labels(step)}, largest = 0;
    const int64_t *size = count_members(scratch, rows, step->first_of_group);
    for (int64_t row = 0; size && row < rows.count; row++) {
        counts[0] += size[row] > 1;
        largest = BL_MAX(largest, size[row]);
    }
    if (!bl_total(ctx, counts, BL_COUNT(counts)) || !bl_allreduce(ctx, &largest, 1, BL_MAX_INT64))
        return false;
    if (counts[1] > 0)
        bl_warn(ctx, "dedup dropped %" PRId64 " row%s whose class is not that of the row kept",
                counts[1], counts[1] == 1 ? "" : "s");
    if (radius > 0 && largest >= FEWEST_IN_RUNAWAY_GROUP && largest > rows.total / 10)
        bl_warn(ctx,
                "one group has %" PRId64 " of the %" PRId64 " rows; if they are not all alike, "
                "chains of near rows have joined them, so use a smaller {radius}",
                largest, rows.total);
    json_object_set_new(step->figures, "duplicates",
                        json_pack("{s:I, s:I, s:I}", "groups", (json_int_t)counts[0],
                                  "largest_group", (json_int_t)largest, "with_other_label",
                                  (json_int_t)counts[1]));
    return true;
}

static bool run(bl_step *step)
{
    const bl_layout rows = step->table->rows;
    const double radius = bl_option_real(step->settings->options, &radius_option);
    step->first_of_group = bl_link_rows(step->pool, step->table, step->metric, radius);
    if (!step->first_of_group)
        return false;
    for (int64_t row = 0; row < rows.count; row++)
        step->keep[row] = step->first_of_group[row] == rows.first + row;
    return describe_groups(step, radius);
}

bool bl_widen_groups(bl_pool *pool, const bl_table *part, const bl_table *whole, int64_t **first)
{
    bl_context *ctx = pool->ctx;
    if (!part->input_id)
        return true;
    int64_t *wide = BL_NEW(pool, int64_t, whole->rows.count), *narrow = *first;
    for (int64_t row = 0; wide && row < whole->rows.count; row++)
        wide[row] = whole->passive && whole->passive[row] ? whole->rows.first + row : -1;
    *first = wide;
    return wide &&
           bl_fetch_repeated(ctx, part->rows, part->input_id, narrow, part->rows.count, narrow) &&
           bl_scatter(ctx, narrow, sizeof *narrow, part->input_id, part->rows.count, whole->rows,
                      wide);
}

int64_t *bl_group_sizes(bl_pool *pool, bl_layout rows, const int64_t *first, const int64_t *parents,
                        int64_t count)
{
    BL_SCRATCH(scratch, pool->ctx);
    const int64_t *size = count_members(scratch, rows, first);
    return bl_fetch_optional(pool, rows, size, sizeof *size, parents, count);
}

static bl_need need(bl_options *options, bl_rows_spread table, double targeted_rows,
                    double added_rows)
{
    (void)targeted_rows, (void)added_rows;
    return bl_need_to_link(table, bl_option_real(options, &radius_option));
}

const bl_sampler bl_dedup_sampler = {
    {"dedup", BALLAST_CLEANER, "keep the first of each group of identical or nearly identical rows",
     BALLAST_NEEDS_COMPLETE_ROWS, BL_OPTIONS(&radius_option)},
    .run = run,
    .fitting = need};
