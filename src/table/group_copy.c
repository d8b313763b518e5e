/* Both layouts follow from the row count, so each rank knows its few peers without asking. */
#include "table/group_copy.h"

#include "comm/collective.h"
#include "comm/groups.h"

enum { ARRAYS = 13 };

typedef struct per_row {
    const void **records;
    int64_t size;
} per_row;

/* Those that the rows have; returns their number. */
static int list_arrays(bl_marked_table *rows, per_row arrays[ARRAYS])
{
#define PER_ROW(array) {(const void **)&(array), sizeof *(array)}
    bl_table *t = &rows->table;
    const per_row all[ARRAYS] = {{&t->values, (int64_t)bl_row_bytes(t)},
                                 PER_ROW(t->label),
                                 PER_ROW(t->response),
                                 PER_ROW(t->weight),
                                 PER_ROW(t->passive),
                                 PER_ROW(t->fold_key),
                                 PER_ROW(t->parent),
                                 PER_ROW(t->synthetic),
                                 PER_ROW(t->time),
                                 PER_ROW(t->unit),
                                 PER_ROW(t->copies),
                                 PER_ROW(t->input_id),
                                 PER_ROW(rows->mark)};
#undef PER_ROW
    int count = 0;
    for (int a = 0; a < ARRAYS; a++)
        if (*all[a].records)
            arrays[count++] = all[a];
    return count;
}

int64_t bl_copied_row_bytes(bl_marked_table rows)
{
    per_row arrays[ARRAYS];
    int64_t bytes = 0;
    for (int a = list_arrays(&rows, arrays) - 1; a >= 0; a--)
        bytes += arrays[a].size;
    return bytes;
}

/* A run of rows that one peer is sent, or sends. */
typedef struct stretch {
    int peer;
    bool outgoing;
    int64_t row, count;
} stretch;

typedef struct stretches {
    bl_pool *pool;
    stretch *items;
    int64_t count, capacity;
} stretches;

/* Cuts the rows where their owners change among the ranks from `first` up to `end`. */
static bool add_stretches(stretches *list, bl_layout rows, int first, int end, bool outgoing)
{
    const bl_context team = {.ranks = end - first};
    for (int64_t id = rows.first, next; id < rows.first + rows.count; id = next) {
        const int owner = bl_layout_owner(&team, rows.total, id);
        next = BL_MIN(bl_layout_first(&team, rows.total, owner + 1), rows.first + rows.count);
        const stretch added = {first + owner, outgoing, id - rows.first, next - id};
        if (!BL_APPEND(list->pool, list->items, list->count, list->capacity, added))
            return false;
    }
    return true;
}

bool bl_copy_to_groups(bl_pool *pool, int groups, bl_marked_table rows, bl_marked_table *copy)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    stretches list = {scratch};
    *copy = rows;
    copy->table.caller_rows = NULL;
    for (int g = 0; g < groups; g++) {
        const int first = bl_group_first(ctx->ranks, groups, g);
        const int end = bl_group_first(ctx->ranks, groups, g + 1);
        if (first <= ctx->rank && ctx->rank < end)
            copy->table.rows =
                bl_layout_of(&(bl_context){.rank = ctx->rank - first, .ranks = end - first},
                             rows.table.rows.total);
        if (!add_stretches(&list, rows.table.rows, first, end, true))
            return false;
    }
    if (!add_stretches(&list, copy->table.rows, 0, ctx->ranks, false))
        return false;

    per_row from[ARRAYS], to[ARRAYS];
    const int arrays = list_arrays(&rows, from);
    list_arrays(copy, to);
    for (int a = 0; a < arrays; a++)
        *to[a].records = bl_alloc(pool, copy->table.rows.count, (size_t)to[a].size);
    bl_message *messages = BL_NEW(scratch, bl_message, list.count);
    if (!bl_agree(ctx))
        return false;
    for (int a = 0; a < arrays; a++) {
        for (int64_t i = 0; i < list.count; i++) {
            const stretch run = list.items[i];
            char *records = (char *)*(run.outgoing ? from : to)[a].records;
            messages[i] = (bl_message){records + run.row * from[a].size, run.count * from[a].size,
                                       run.peer, run.outgoing};
        }
        bl_post(ctx, messages, (int)list.count);
        bl_finish(ctx, messages, (int)list.count, true);
    }
    return bl_ok(ctx);
}
