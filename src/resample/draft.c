#include "resample/draft.h"

#include <string.h>

#include "base/random.h"
#include "comm/collective.h"
#include "comm/exchange.h"

static size_t value_bytes(const bl_draft *draft)
{
    return (size_t)draft->value_count * sizeof(double);
}

static bool allocate_values(bl_pool *pool, const bl_draft *like, bl_draft *draft)
{
    draft->value_count = like->value_count;
    draft->value_columns =
        bl_copy(pool, like->value_columns, like->value_count, sizeof *like->value_columns);
    draft->values = bl_alloc(pool, draft->rows.count, value_bytes(like));
    return bl_ok(pool->ctx);
}

bool bl_draft_kept(bl_pool *pool, const bl_table *table, const uint8_t *keep,
                   const bl_draft *earlier, bl_draft *kept)
{
    *kept = (bl_draft){0};
    for (int64_t row = 0; row < table->rows.count; row++)
        kept->rows.count += keep[row] != 0;
    kept->recipe = BL_NEW(pool, bl_row_recipe, kept->rows.count);
    if (!kept->recipe ||
        (earlier && earlier->value_count > 0 && !allocate_values(pool, earlier, kept)))
        return false;
    for (int64_t row = 0, at = 0; row < table->rows.count; row++) {
        if (!keep[row])
            continue;
        if (earlier && kept->values)
            memcpy(kept->values + at * kept->value_count, earlier->values + row * kept->value_count,
                   value_bytes(kept));
        kept->recipe[at++] = earlier
                                 ? earlier->recipe[row]
                                 : (bl_row_recipe){.parent = table->rows.first + row,
                                                   .partner = -1,
                                                   .label = table->label ? table->label[row] : 0,
                                                   .origin = BL_ORIGIN_KEPT};
    }
    return true;
}

/* Moves part into the rows of out from the id `start` on. */
static bool place(bl_context *ctx, const bl_draft *part, int64_t start, bl_draft *out)
{
    int64_t from = BL_MIN(BL_MAX(start - out->rows.first, 0), out->rows.count);
    int64_t to = BL_MIN(BL_MAX(start + part->rows.total - out->rows.first, 0), out->rows.count);
    if (!bl_reslice(ctx, part->recipe, part->rows.count, sizeof(bl_row_recipe), out->recipe + from,
                    to - from))
        return false;
    return part->value_count == 0 ||
           bl_reslice(ctx, part->values, part->rows.count, value_bytes(part),
                      out->values + from * part->value_count, to - from);
}

bool bl_draft_join(bl_context *ctx, bl_pool *pool, const bl_draft *kept, const bl_draft *added,
                   int64_t added_count, bl_draft *out)
{
    int64_t total = kept->rows.total;
    const bl_draft *with_values = kept->value_count > 0 ? kept : NULL;
    for (int64_t i = 0; i < added_count; i++) {
        total += added[i].rows.total;
        if (added[i].value_count > 0)
            with_values = &added[i];
    }
    *out = (bl_draft){.rows = bl_layout_of(ctx, total)};
    out->recipe = BL_NEW(pool, bl_row_recipe, out->rows.count);
    if (!out->recipe || (with_values && !allocate_values(pool, with_values, out)) ||
        !place(ctx, kept, 0, out))
        return false;
    int64_t start = kept->rows.total;
    for (int64_t i = 0; i < added_count; start += added[i++].rows.total)
        if (!place(ctx, &added[i], start, out))
            return false;
    return true;
}

/* Gives out, whose recipes came from the rows `ids` of source, their values. Overwrites ids. */
static bool fetch_values(bl_context *ctx, bl_pool *pool, const bl_draft *source, int64_t *ids,
                         bl_draft *out)
{
    if (source->value_count == 0)
        return true;
    for (int64_t i = 0; i < out->rows.count; i++)
        if (out->recipe[i].origin < BL_ORIGIN_INTERPOLATED)
            ids[i] = -1;
    return allocate_values(pool, source, out) &&
           bl_fetch(ctx, source->rows, source->values, value_bytes(source), ids, out->rows.count,
                    out->values);
}

bool bl_draft_compose(bl_context *ctx, bl_pool *pool, const bl_draft *earlier, bl_draft *later)
{
    BL_SCRATCH(scratch, ctx);
    int64_t count = later->rows.count;
    int64_t *ids = BL_NEW(scratch, int64_t, count);
    bl_row_recipe *source = BL_NEW(scratch, bl_row_recipe, count);
    if (!bl_ok(ctx))
        return false;

    for (int64_t i = 0; i < count; i++)
        ids[i] = later->recipe[i].partner;
    if (!bl_fetch(ctx, earlier->rows, earlier->recipe, sizeof *source, ids, count, source))
        return false;
    for (int64_t i = 0; i < count; i++) {
        if (ids[i] >= 0)
            later->recipe[i].partner = source[i].parent;
        ids[i] = later->recipe[i].parent;
    }

    if (!bl_fetch(ctx, earlier->rows, earlier->recipe, sizeof *source, ids, count, source))
        return false;
    for (int64_t i = 0; i < count; i++) {
        if (later->recipe[i].origin > source[i].origin)
            later->recipe[i].parent = source[i].parent;
        else
            later->recipe[i] = source[i];
    }
    return fetch_values(ctx, pool, earlier, ids, later);
}

static bool rename_to_input_ids(bl_context *ctx, const bl_table *part, bl_draft *draft)
{
    BL_SCRATCH(scratch, ctx);
    int64_t count = draft->rows.count;
    int64_t *ids = BL_NEW(scratch, int64_t, 2 * count);
    if (!ids)
        return false;
    for (int64_t i = 0; i < count; i++) {
        ids[2 * i] = draft->recipe[i].parent;
        ids[2 * i + 1] = draft->recipe[i].partner;
    }
    int64_t *renamed = bl_copy(scratch, ids, 2 * count, sizeof *ids);
    if (!renamed ||
        !bl_fetch(ctx, part->rows, part->input_id, sizeof *ids, ids, 2 * count, renamed))
        return false;
    for (int64_t i = 0; i < count; i++) {
        draft->recipe[i].parent = renamed[2 * i];
        draft->recipe[i].partner = renamed[2 * i + 1];
    }
    return true;
}

static void replace_rows(bl_pool *pool, bl_draft *draft, const bl_draft *with)
{
    bl_release(pool, draft->recipe);
    bl_release(pool, draft->values);
    *draft = *with;
}

/* Kept rows lead a draft, in the order of their ids, so a mask over the table describes them. */
static bool insert_passive(bl_context *ctx, bl_pool *pool, const bl_table *whole, bl_draft *draft)
{
    BL_SCRATCH(scratch, ctx);
    int64_t kept = 0;
    while (kept < draft->rows.count && draft->recipe[kept].origin == BL_ORIGIN_KEPT)
        kept++;
    uint8_t *keep = bl_copy(scratch, whole->passive, whole->rows.count, 1);
    int64_t *ids = BL_NEW(scratch, int64_t, kept);
    if (!bl_ok(ctx))
        return false;
    for (int64_t i = 0; i < kept; i++)
        ids[i] = draft->recipe[i].parent;

    bl_draft rest = *draft;
    rest.recipe += kept;
    if (rest.values)
        rest.values += kept * rest.value_count;
    rest.rows.count -= kept;
    bl_draft leading, joined;
    if (!bl_mark_ids(ctx, ids, kept, whole->rows, keep) ||
        !bl_draft_kept(scratch, whole, keep, NULL, &leading))
        return false;
    int64_t totals[] = {leading.rows.count, rest.rows.count};
    if (!bl_total(ctx, totals, BL_COUNT(totals)))
        return false;
    leading.rows.total = totals[0];
    rest.rows.total = totals[1];
    if (!bl_draft_join(ctx, pool, &leading, &rest, 1, &joined))
        return false;
    replace_rows(pool, draft, &joined);
    return true;
}

bool bl_draft_widen(bl_context *ctx, bl_pool *pool, const bl_table *part, const bl_table *whole,
                    bl_draft *draft)
{
    if (part->rows.total == whole->rows.total)
        return true;
    return rename_to_input_ids(ctx, part, draft) &&
           (!whole->passive || insert_passive(ctx, pool, whole, draft));
}

bool bl_draft_shuffle(bl_context *ctx, bl_pool *pool, uint64_t seed, bl_draft *draft)
{
    BL_SCRATCH(scratch, ctx);
    bl_layout rows = draft->rows;
    bl_draft shuffled = {.rows = rows, .recipe = BL_NEW(pool, bl_row_recipe, rows.count)};
    int64_t *ids = BL_NEW(scratch, int64_t, rows.count);
    if (!bl_ok(ctx))
        return false;
    bl_stream stream = bl_stream_for(seed, "resample.shuffle");
    for (int64_t i = 0; i < rows.count; i++)
        ids[i] = bl_random_permute(stream, rows.first + i, rows.total);
    if (!bl_fetch(ctx, rows, draft->recipe, sizeof(bl_row_recipe), ids, rows.count,
                  shuffled.recipe) ||
        !fetch_values(ctx, pool, draft, ids, &shuffled))
        return false;
    replace_rows(pool, draft, &shuffled);
    return true;
}

bool bl_draft_to_plan(bl_pool *pool, const bl_draft *draft, bl_plan *plan)
{
    int64_t count = draft->rows.count;
    *plan = (bl_plan){
        .rows = draft->rows,
        .origin = BL_NEW(pool, int8_t, count),
        .parent = BL_NEW(pool, int64_t, count),
        .partner = BL_NEW(pool, int64_t, count),
        .step = BL_NEW(pool, double, count),
        .label = BL_NEW(pool, int32_t, count),
        .value_count = draft->value_count,
        .value_columns = draft->value_columns,
        .values = draft->values,
    };
    if (!bl_ok(pool->ctx))
        return false;
    for (int64_t i = 0; i < count; i++) {
        plan->origin[i] = (int8_t)draft->recipe[i].origin;
        plan->parent[i] = draft->recipe[i].parent;
        plan->partner[i] = draft->recipe[i].partner;
        plan->step[i] = draft->recipe[i].step;
        plan->label[i] = draft->recipe[i].label;
    }
    return true;
}
