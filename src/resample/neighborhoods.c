#include "resample/neighborhoods.h"

#include <inttypes.h>

#include "comm/exchange.h"

bool bl_check_k(const bl_step *step, const char *setting, int k, int64_t most, const char *holder,
                int64_t rows)
{
    if (k <= most)
        return true;
    const char *remedy = "use over, noise or under, which need no neighbours";
    if (most > 0 && step->index > 0)
        remedy = bl_format(step->pool, "use %s:%s=%" PRId64 " or less", step->name, setting, most);
    else if (most > 0)
        remedy = bl_phrase(step->pool, "use {%s=%" PRId64 "} or less", setting, most);
    return holder && remedy &&
           bl_fail(step->ctx, BALLAST_ERR_INPUT,
                   "%s has %" PRId64 " row%s, too few for %s with %s = %d; %s", holder, rows,
                   rows == 1 ? "" : "s", step->name, setting, k, remedy);
}

bool bl_check_k_in_table(const bl_step *step, const char *setting, int k)
{
    int64_t rows = step->table->rows.total;
    return bl_check_k(step, setting, k, rows - 1, "the table", rows);
}

bool bl_check_k_in_class(const bl_step *step, int label)
{
    return bl_check_k(step, "k", step->k, step->count[label] - 1,
                      bl_format(step->pool, "class %s", bl_step_class_name(step, label)),
                      step->count[label]);
}

bl_points bl_targeted_rows(const bl_step *step, bl_pool *pool, int also)
{
    const bl_table *table = step->table;
    uint8_t *chosen = BL_NEW(pool, uint8_t, table->rows.count);
    for (int64_t row = 0; chosen && row < table->rows.count; row++)
        chosen[row] = step->targets.targeted[table->label[row]] || table->label[row] == also;
    return bl_points_where(pool, bl_step_rows(step), chosen);
}

bool bl_find_neighborhoods(const bl_step *step, bl_pool *pool, bl_points base, bl_points queries,
                           int k, bl_neighborhoods *around)
{
    bl_neighbors found;
    if (!bl_ok(step->ctx) ||
        !bl_find_drawn_neighbors(step, pool, bl_step_search(step, base, queries, k), &found))
        return false;
    bl_release(pool, found.squared_distance);
    *around = (bl_neighborhoods){.queries = queries, .k = k, .id = found.id};
    around->label = bl_neighbor_labels(pool, step->table, &found);
    around->votes = BL_NEW(pool, int32_t, step->table->classes.count);
    return bl_ok(step->ctx);
}

int32_t bl_query_label(const bl_neighborhoods *around, int64_t query)
{
    return around->queries.table->label[bl_point_row(around->queries, query)];
}

int bl_foreign_neighbors(const bl_neighborhoods *around, int64_t query, int k)
{
    int32_t own = bl_query_label(around, query);
    int foreign = 0;
    for (int j = 0; j < k; j++)
        foreign += around->label[query * around->k + j] != own;
    return foreign;
}

int32_t bl_neighbor_vote(const bl_neighborhoods *around, int64_t query, int k, bool query_votes)
{
    const int32_t *label = around->label + query * around->k;
    int32_t *votes = around->votes;
    int32_t own = bl_query_label(around, query);
    int32_t winner = own;
    votes[own] = query_votes;
    for (int j = 0; j < k; j++) {
        int32_t count = ++votes[label[j]];
        if (count > votes[winner] || (count == votes[winner] && label[j] < winner))
            winner = label[j];
    }
    votes[own] = 0;
    for (int j = 0; j < k; j++)
        votes[label[j]] = 0;
    return winner;
}

uint8_t *bl_mark_rows(const bl_step *step, bl_pool *pool, const int64_t *ids, int64_t count)
{
    uint8_t *marks = BL_NEW(pool, uint8_t, step->table->rows.count);
    return marks && bl_mark_ids(step->ctx, ids, count, step->table->rows, marks) ? marks : NULL;
}
