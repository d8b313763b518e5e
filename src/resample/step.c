#include "resample/step.h"

#include <string.h>

#include "comm/collective.h"
#include "comm/exchange.h"
#include "resample/draw.h"
#include "stats/sort.h"

static bool group_by_class(bl_step *step)
{
    const bl_table *table = step->table;
    step->by_class = BL_NEW(step->pool, int64_t, table->rows.count);
    step->class_start = BL_NEW(step->pool, int64_t, table->classes.count + 1);
    if (!bl_ok(step->ctx))
        return false;
    for (int64_t row = 0; row < table->rows.count; row++)
        step->class_start[table->label[row]]++;
    for (int c = 1; c <= table->classes.count; c++)
        step->class_start[c] += step->class_start[c - 1];
    for (int64_t row = table->rows.count - 1; row >= 0; row--)
        step->by_class[--step->class_start[table->label[row]]] = row;
    return true;
}

static bool choose_classes(bl_step *step)
{
    const char *strategy = step->settings->strategy;
    return bl_resolve_strategy(step->ctx, step->pool, step->settings->sampler,
                               strategy ? strategy : bl_strategy_option.fallback,
                               &step->table->classes, step->count, &step->targets) &&
           group_by_class(step);
}

static bool has_work(const bl_step *step, int label)
{
    return step->targets.targeted[label] &&
           (bl_step_growth(step, label) != 0 || bl_step_setting(step->settings, "replace") > 0 ||
            step->settings->sampler->about.kind == BALLAST_CLEANER);
}

static bool run_on_classes(bl_step *step)
{
    const bl_sampler *sampler = step->settings->sampler;
    if (!choose_classes(step) || (sampler->run && !sampler->run(step)))
        return false;
    for (int c = 0; sampler->each_class && c < step->table->classes.count; c++)
        if (has_work(step, c) && !sampler->each_class(step, c))
            return false;
    return true;
}

static void tally(const bl_draft *part, int64_t *origins, int64_t *counts)
{
    for (int64_t i = 0; i < part->rows.count; i++) {
        origins[part->recipe[i].origin]++;
        counts[part->recipe[i].label]++;
    }
}

/* Kept rows take the earlier recipes where they are, so only added rows have to fetch theirs. */
static bool finish(const bl_step *step, bl_pool *pool, const bl_draft *earlier,
                   bl_chain_state *after)
{
    bl_context *ctx = step->ctx;
    const int classes = step->table->label ? step->table->classes.count : 1;
    const int origins = BL_COUNT(after->origins);
    int64_t *totals = BL_NEW(step->pool, int64_t, origins + classes), added = 0;
    bl_draft kept;
    if (!totals || !bl_draft_kept(step->pool, step->table, step->keep, earlier, &kept))
        return false;
    tally(&kept, totals, totals + origins);
    for (int64_t i = 0; i < step->added_count; i++) {
        if (earlier && !bl_draft_compose(ctx, step->pool, earlier, &step->added[i]))
            return false;
        tally(&step->added[i], totals, totals + origins);
        added += step->added[i].rows.total;
    }
    if (!bl_total(ctx, totals, origins + classes))
        return false;
    memcpy(after->origins, totals, sizeof after->origins);
    memcpy(after->counts, totals + origins, (size_t)classes * sizeof *totals);
    kept.rows.total = -added;
    for (int origin = 0; origin < origins; origin++)
        kept.rows.total += totals[origin];
    return bl_draft_join(ctx, pool, &kept, step->added, step->added_count, &after->draft);
}

bool bl_run_step(bl_pool *pool, const bl_chain *chain, int index, const bl_table *table,
                 bl_metric metric, const bl_chain_state *before, bl_chain_state *after)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_sampler *sampler = chain->steps[index].sampler;
    bl_step step = {.ctx = ctx,
                    .pool = scratch,
                    .table = table,
                    .target = chain->target,
                    .settings = &chain->steps[index],
                    .k = (int)bl_step_setting(&chain->steps[index], "k"),
                    .name = sampler->about.name,
                    .metric = metric,
                    .goal = chain->goal,
                    .seed = chain->seed,
                    .index = index,
                    .figures = chain->figures,
                    .count = before->counts,
                    .keep = BL_NEW(scratch, uint8_t, table->rows.count)};
    if (!step.keep)
        return false;
    memset(step.keep, 1, (size_t)table->rows.count);
    if (!(sampler->about.traits & BALLAST_NEEDS_LABELS ? run_on_classes(&step)
                                                       : sampler->run(&step)))
        return false;
    after->first_of_group = index > 0 ? before->first_of_group : step.first_of_group;
    if (index == 0 && step.first_of_group)
        bl_adopt(pool, scratch, step.first_of_group);
    return finish(&step, pool, index > 0 ? &before->draft : NULL, after);
}

bl_stream bl_step_stream(const bl_step *step, const char *purpose, int label)
{
    return bl_substream(bl_substream(bl_stream_for(step->seed, purpose), step->index), label);
}

bl_points bl_step_class(const bl_step *step, int label)
{
    int64_t start = step->class_start[label];
    return (bl_points){step->table, step->by_class + start, step->class_start[label + 1] - start};
}

bool bl_step_add_drawn(bl_step *step, bl_pool *pool, int label, bl_additions *additions,
                       bl_new_rows *made)
{
    bl_points members = bl_step_class(step, label);
    int64_t *times = bl_draw_uniformly(step->ctx, pool, bl_step_stream(step, "over.parent", label),
                                       members.count, bl_step_growth(step, label));
    if (!times)
        return false;
    additions->parents = bl_points_drawn(pool, members, times);
    additions->times = times;
    if (additions->origin != BL_ORIGIN_COPY) {
        additions->notes = bl_points_values(pool, additions->parents);
        additions->note_bytes = bl_row_bytes(step->table);
    }
    return bl_ok(step->ctx) && bl_step_add(step, pool, additions, made);
}

/* Consecutive new rows of one parent that fall to one rank. The parent's note follows it. */
typedef struct sibling_run {
    int64_t parent, rows;
    int64_t label;
} sibling_run;

static size_t run_bytes(const bl_additions *additions)
{
    return sizeof(sibling_run) + (additions->note_bytes + 7) / 8 * 8;
}

/* `mine` places the new rows of this rank's parents among all new rows. */
static const char *send_runs(bl_context *ctx, bl_pool *pool, const bl_additions *additions,
                             bl_layout mine, int64_t *received)
{
    BL_SCRATCH(scratch, ctx);
    const bl_table *table = additions->parents.table;
    int64_t most = BL_MIN(bl_point_count(additions->parents), mine.count) + ctx->ranks;
    char *records = bl_alloc(scratch, most, run_bytes(additions));
    int *destination = BL_NEW(scratch, int, most);
    if (!bl_ok(ctx))
        return NULL;
    int64_t count = 0;
    int64_t next = mine.first;
    for (int64_t i = 0; i < bl_point_count(additions->parents); i++) {
        int64_t row = bl_point_row(additions->parents, i);
        for (int64_t end = next + additions->times[i]; next < end; count++) {
            destination[count] = bl_layout_owner(ctx, mine.total, next);
            int64_t stop = BL_MIN(end, bl_layout_first(ctx, mine.total, destination[count] + 1));
            sibling_run *record = (sibling_run *)(records + (size_t)count * run_bytes(additions));
            *record = (sibling_run){table->rows.first + row, stop - next,
                                    table->label ? table->label[row] : 0};
            if (additions->notes)
                memcpy(record + 1,
                       (const char *)additions->notes + (size_t)i * additions->note_bytes,
                       additions->note_bytes);
            next = stop;
        }
    }
    return bl_exchange(ctx, pool, records, count, run_bytes(additions), destination, received);
}

bl_draft *bl_step_append(bl_step *step, int64_t total, const int *value_columns, int value_count)
{
    bl_draft *added = bl_grow(step->pool, step->added, &step->added_capacity, step->added_count + 1,
                              sizeof *added);
    if (!added)
        return NULL;
    step->added = added;
    bl_draft *draft = &added[step->added_count++];
    draft->rows = bl_layout_of(step->ctx, total);
    draft->recipe = BL_NEW(step->pool, bl_row_recipe, draft->rows.count);
    if (value_count > 0) {
        int *columns = BL_NEW(step->pool, int, value_count);
        for (int v = 0; columns && v < value_count; v++)
            columns[v] = value_columns ? value_columns[v] : v;
        draft->value_count = value_count;
        draft->value_columns = columns;
        draft->values = BL_NEW(step->pool, double, draft->rows.count *value_count);
    }
    return bl_ok(step->ctx) ? draft : NULL;
}

bool bl_step_add(bl_step *step, bl_pool *pool, const bl_additions *additions, bl_new_rows *made)
{
    int64_t rows = 0;
    for (int64_t i = 0; i < bl_point_count(additions->parents); i++)
        rows += additions->times[i];
    bl_layout mine;
    if (!bl_number_items(step->ctx, rows, &mine))
        return false;
    int64_t received = 0;
    const char *records = send_runs(step->ctx, pool, additions, mine, &received);
    bl_draft *draft =
        records ? bl_step_append(step, mine.total, additions->value_columns, additions->value_count)
                : NULL;
    if (!draft)
        return false;
    *made = (bl_new_rows){draft->rows, draft->recipe, draft->values, NULL};
    if (additions->notes) {
        made->note = BL_NEW(pool, const void *, draft->rows.count);
        if (!made->note)
            return false;
    }
    int64_t at = 0;
    for (int64_t i = 0; i < received; i++) {
        const sibling_run *record =
            (const sibling_run *)(records + (size_t)i * run_bytes(additions));
        for (int64_t end = at + record->rows; at < end; at++) {
            made->recipe[at] = (bl_row_recipe){record->parent, -1, 0, (int32_t)record->label,
                                               (int32_t)additions->origin};
            if (made->note)
                made->note[at] = record + 1;
        }
    }
    return true;
}

bool bl_step_repeat(bl_step *step, bl_points points, int64_t *times)
{
    BL_SCRATCH(scratch, step->ctx);
    for (int64_t i = 0; i < bl_point_count(points); i++) {
        step->keep[bl_point_row(points, i)] = times[i] > 0;
        times[i] -= times[i] > 0;
    }
    bl_additions copies = {.origin = BL_ORIGIN_COPY, .parents = points, .times = times};
    bl_new_rows made;
    return bl_step_add(step, scratch, &copies, &made);
}

bool bl_step_keep_lowest(bl_step *step, bl_points points, const uint64_t *key, int64_t wanted)
{
    BL_SCRATCH(scratch, step->ctx);
    int64_t count = bl_point_count(points);
    bl_keyed *entries = BL_NEW(scratch, bl_keyed, count);
    uint8_t *chosen = BL_NEW(scratch, uint8_t, count);
    if (!bl_ok(step->ctx))
        return false;
    const bl_stream order = bl_step_stream(step, "ties.keep", 0);
    const bl_layout rows = step->table->rows;
    for (int64_t i = 0; i < count; i++)
        entries[i] = (bl_keyed){
            key[i], bl_random_permute(order, rows.first + bl_point_row(points, i), rows.total)};
    if (!bl_select_smallest(step->ctx, entries, count, wanted, chosen))
        return false;
    for (int64_t i = 0; i < count; i++)
        step->keep[bl_point_row(points, i)] = chosen[i];
    return true;
}

bool bl_repeat_class(bl_step *step, int label)
{
    BL_SCRATCH(scratch, step->ctx);
    bl_new_rows made;
    return bl_step_add_drawn(step, scratch, label, &(bl_additions){BL_ORIGIN_COPY}, &made);
}
