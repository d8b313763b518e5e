/* Tomek links (Tomek 1976): two rows of different classes that are each other's nearest. It works
 * on the rows that the step still keeps, so that one-sided selection can end with it.
 *
 * Every link has an end outside the majority. So only those rows are searched, and then the few
 * majority rows that they point to. */
#include "comm/exchange.h"
#include "resample/neighborhoods.h"

/* What a row tells its nearest. */
typedef struct pointer {
    int64_t from, to;
    int32_t label;
} pointer;

typedef struct linker {
    bl_step *step;
    bl_points alive;
    bl_kept_base base;
    int64_t *nearest; /* per row; -1 unless it has been searched for */
} linker;

static bool find_nearest(linker *links, bl_points queries)
{
    const bl_step *step = links->step;
    BL_SCRATCH(scratch, step->ctx);
    bl_search search = bl_step_search(step, links->alive, queries, 1);
    search.kept = &links->base;
    bl_neighbors found;
    if (!bl_ok(step->ctx) || !bl_find_drawn_neighbors(step, scratch, search, &found))
        return false;
    for (int64_t i = 0; i < queries.count; i++)
        links->nearest[queries.rows[i]] = found.id[i];
    return true;
}

/* The pointers that reach this rank, in pool. */
static const pointer *point_at_nearest(const linker *links, bl_pool *pool, bl_points rows,
                                       bl_route *route)
{
    bl_context *ctx = links->step->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_table *table = links->step->table;
    pointer *sent = BL_NEW(scratch, pointer, rows.count);
    int *owner = BL_NEW(scratch, int, rows.count);
    if (!sent || !owner)
        return NULL;
    for (int64_t i = 0; i < rows.count; i++) {
        const int64_t row = rows.rows[i];
        sent[i].from = table->rows.first + row;
        sent[i].to = links->nearest[row];
        sent[i].label = table->label[row];
        owner[i] = bl_layout_owner(ctx, table->rows.total, sent[i].to);
    }
    if (!bl_route_plan(ctx, pool, owner, rows.count, route))
        return NULL;
    pointer *heard = BL_NEW(pool, pointer, route->received);
    return heard && bl_route_send(ctx, route, sent, sizeof *sent, heard) ? heard : NULL;
}

static void unlink_row(bl_step *step, int64_t row)
{
    step->keep[row] &= !step->targets.targeted[step->table->label[row]];
}

static bool break_links(const linker *links, bl_points rows, const bl_route *route,
                        const pointer *heard)
{
    bl_step *step = links->step;
    BL_SCRATCH(scratch, step->ctx);
    uint8_t *mutual = BL_NEW(scratch, uint8_t, route->received);
    uint8_t *linked = BL_NEW(scratch, uint8_t, rows.count);
    if (!mutual || !linked)
        return false;
    for (int64_t i = 0; i < route->received; i++) {
        const int64_t row = heard[i].to - step->table->rows.first;
        mutual[i] =
            heard[i].label != step->table->label[row] && links->nearest[row] == heard[i].from;
        if (mutual[i])
            unlink_row(step, row);
    }
    if (!bl_route_reply(step->ctx, route, mutual, 1, linked))
        return false;
    for (int64_t i = 0; i < rows.count; i++)
        if (linked[i])
            unlink_row(step, rows.rows[i]);
    return true;
}

static bool run(bl_step *step)
{
    BL_SCRATCH(scratch, step->ctx);
    const bl_table *table = step->table;
    const int64_t rows = table->rows.count;
    linker links = {step,
                    bl_points_where(scratch, bl_step_rows(step), step->keep),
                    {scratch},
                    BL_NEW(scratch, int64_t, rows)};
    uint8_t *outside = BL_NEW(scratch, uint8_t, rows);
    uint8_t *pointed_at = BL_NEW(scratch, uint8_t, rows);
    if (!bl_ok(step->ctx))
        return false;
    for (int64_t row = 0; row < rows; row++) {
        outside[row] = step->keep[row] && table->label[row] != step->targets.majority;
        links.nearest[row] = -1;
    }
    const bl_points first = bl_points_where(scratch, bl_step_rows(step), outside);
    bl_route route;
    const pointer *heard =
        find_nearest(&links, first) ? point_at_nearest(&links, scratch, first, &route) : NULL;
    if (!heard)
        return false;
    for (int64_t i = 0; i < route.received; i++)
        pointed_at[heard[i].to - table->rows.first] = !outside[heard[i].to - table->rows.first];
    return find_nearest(&links, bl_points_where(scratch, bl_step_rows(step), pointed_at)) &&
           break_links(&links, first, &route, heard);
}

const bl_sampler bl_tomek_sampler = {{"tomek", BALLAST_CLEANER,
                                      "break up closest pairs of different classes",
                                      BL_FEATURES_AND_LABELS},
                                     .run = run,
                                     .cost = {BL_ALL_ROWS, BL_ALL_ROWS, 0.7, 24}};
