#include "diagnose/sides.h"

#include <inttypes.h>

#include "base/texts.h"
#include "learn/crossfit.h"
#include "stats/sample.h"
#include "table/classes.h"
#include "weigh/label_shift.h"
#include "weigh/weights.h"

enum { FEW_ROWS = 200, RARE_CLASS_ROWS = 2000 };

/* The one class that has rows; -1 if there are more, and on failure. */
static int only_class(bl_context *ctx, const bl_table *table)
{
    BL_SCRATCH(scratch, ctx);
    const int64_t *rows = bl_class_counts(ctx, scratch, table);
    for (int k = 0; rows && k < table->classes.count; k++)
        if (rows[k] == table->rows.total)
            return k;
    return -1;
}

static bool settle_source_classes(bl_context *ctx, bl_pool *pool, bl_table *source)
{
    const bl_table given = *source;
    if (!given.label)
        return true;
    const int only = only_class(ctx, &given);
    if (only < 0)
        return bl_classes_for_shift(ctx, pool, &given, source);
    bl_warn(ctx, "every source row has class %s, so the labels are not used; check {label}",
            given.classes.names[only]);
    source->label = NULL;
    return true;
}

static void drop_constant_response(bl_context *ctx, const char *side, bl_table *table)
{
    if (!table->response)
        return;
    const bl_mean label = bl_mean_of(ctx, table, NULL, table->response);
    if (bl_label_varies(&label))
        return;
    bl_warn(ctx, "every %s row has the label %g, so it is not used", side, label.value);
    table->response = NULL;
}

/* A view of table in `classes`, where position says which of them each of its own classes is. */
static bool relabel(bl_pool *pool, const bl_table *table, const bl_classes *classes,
                    const int64_t *position, bool some_unseen, bl_table *out)
{
    int32_t *label = BL_NEW(pool, int32_t, table->rows.count);
    double *weight = BL_NEW(pool, double, some_unseen ? table->rows.count : 0);
    if (!label || !weight)
        return false;
    for (int64_t row = 0; row < table->rows.count; row++) {
        const int64_t place = position[table->label[row]];
        label[row] = (int32_t)BL_MAX(place, 0);
        if (some_unseen)
            weight[row] = place < 0 ? 0 : bl_row_weight(table, row);
    }
    *out = *table;
    out->classes = *classes;
    out->label = label;
    out->weight = some_unseen ? weight : table->weight;
    return true;
}

static bool measure_unseen(bl_context *ctx, const bl_table *target, const int64_t *position,
                           bl_figure *share)
{
    BL_SCRATCH(scratch, ctx);
    const int64_t *rows = bl_class_counts(ctx, scratch, target);
    bool *unseen = BL_NEW(scratch, bool, target->classes.count);
    if (!rows || !unseen)
        return false;
    for (int k = 0; k < target->classes.count; k++)
        unseen[k] = position[k] < 0 && rows[k] > 0;
    const char *named = bl_name_classes(scratch, &target->classes, unseen);
    if (!*named)
        return bl_ok(ctx);
    double *marks = BL_NEW(scratch, double, target->rows.count);
    for (int64_t row = 0; marks && row < target->rows.count; row++)
        marks[row] = unseen[target->label[row]];
    if (!marks)
        return false;
    *share = bl_weighted_mean(ctx, target, NULL, marks);
    if (share->value < 1)
        bl_warn(ctx,
                "%.3g%% of the target has %s, which the source lacks; if that only marks rows "
                "without a label, add {ignore-labels=target}",
                100 * share->value, named);
    else
        bl_warn(ctx,
                "the target has only %s, which the source lacks, so its labels are not used; check "
                "{target-label}",
                named);
    return bl_ok(ctx);
}

/* Fills what sides holds about the target's labels, if they are of any use. */
static bool match_target_classes(bl_context *ctx, bl_pool *pool, bl_shift_sides *sides)
{
    BL_SCRATCH(scratch, ctx);
    const bl_table *target = &sides->whole[BL_TARGET];
    const bl_classes *own = &target->classes, *classes = &sides->whole[BL_SOURCE].classes;
    const int64_t *position =
        bl_match_texts(scratch, own->names, own->count, classes->names, classes->count);
    if (!position || !measure_unseen(ctx, target, position, &sides->unseen))
        return false;
    if (sides->unseen.value >= 1) {
        sides->unseen = (bl_figure){0};
        return true;
    }
    const int only = only_class(ctx, target);
    if (only >= 0)
        bl_warn(ctx,
                "every target row has class %s; if that only stands in for a label, add "
                "{ignore-labels=target}",
                own->names[only]);
    const bool some_unseen = sides->unseen.rows > 0;
    bl_table whole;
    if (!relabel(scratch, target, classes, position, some_unseen, &whole))
        return false;
    sides->shares[BL_TARGET] = bl_class_shares(ctx, pool, &whole);
    return sides->shares[BL_TARGET] && relabel(pool, &sides->sample[BL_TARGET], classes, position,
                                               some_unseen, &sides->labelled[BL_TARGET]);
}

/* Per class, its rows' chance of being drawn over the usual one; in pool, or NULL on failure. */
static double *class_boosts(bl_context *ctx, bl_pool *pool, const bl_table *table, int64_t wanted)
{
    const double usual = (double)wanted / (double)table->rows.total;
    const int64_t fewest = BL_MIN(RARE_CLASS_ROWS, wanted / (2 * (int64_t)table->classes.count));
    const int64_t *rows = bl_class_counts(ctx, pool, table);
    double *boost = rows ? BL_NEW(pool, double, table->classes.count) : NULL;
    for (int k = 0; boost && k < table->classes.count; k++) {
        const double chance = rows[k] > fewest ? (double)fewest / (double)rows[k] : 1;
        boost[k] = BL_MAX(chance / usual, 1);
    }
    return boost;
}

static bool draw_sample(bl_context *ctx, bl_pool *pool, uint64_t seed, int64_t wanted,
                        const bl_table *table, bl_table *sample)
{
    BL_SCRATCH(scratch, ctx);
    const bool boosted = table->label && table->rows.total > wanted;
    const double *boost = boosted ? class_boosts(ctx, scratch, table, wanted) : NULL;
    return bl_ok(ctx) && bl_sample_by_weight(ctx, pool, table, seed, wanted, boost, sample, NULL);
}

bool bl_prepare_shift_sides(bl_context *ctx, bl_pool *pool, const bl_table given[BL_SIDES],
                            const bl_training *training, bl_missing missing, int64_t rows,
                            bl_shift_sides *sides)
{
    *sides = (bl_shift_sides){0};
    bl_table *source = &sides->whole[BL_SOURCE], *target = &sides->whole[BL_TARGET];
    if (!bl_handle_missing_sides(ctx, pool, &given[BL_SOURCE], &given[BL_TARGET], missing, source,
                                 target) ||
        !bl_require_weight(ctx, source, "source") || !settle_source_classes(ctx, pool, source))
        return false;
    target->column = source->column;
    target->label = source->label ? target->label : NULL;
    drop_constant_response(ctx, "source", source);
    target->response = source->response ? target->response : NULL;
    drop_constant_response(ctx, "target", target);
    if (!bl_prepare_sides(ctx, pool, training->folds, sides->whole))
        return false;
    for (int side = 0; side < BL_SIDES; side++) {
        if (sides->whole[side].rows.total < FEW_ROWS)
            bl_warn(ctx, "the %s has only %" PRId64 " rows, so only a large shift can be found",
                    side == BL_SOURCE ? "source" : "target", sides->whole[side].rows.total);
        if (!draw_sample(ctx, pool, training->seed, rows, &sides->whole[side],
                         &sides->sample[side]))
            return false;
        sides->labelled[side] = sides->sample[side];
    }
    sides->labelled[BL_TARGET].label = NULL;
    if (!source->label)
        return true;
    sides->shares[BL_SOURCE] = bl_class_shares(ctx, pool, source);
    return sides->shares[BL_SOURCE] && (!target->label || match_target_classes(ctx, pool, sides));
}
