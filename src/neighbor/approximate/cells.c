/* Nodes stay where they are. A rank sorts their visits by cell, and fetches each cell once. */
#include "neighbor/approximate/cells.h"

#include <string.h>

#include "base/stretches.h"
#include "comm/collective.h"
#include "comm/exchange.h"
#include "stats/merge.h"
#include "stats/sort.h"

enum { BLOCK_VISITORS = 48, ROUND_BYTES = 8 << 20 };

bl_label_lists bl_new_label_lists(bl_pool *pool, int64_t count, int length)
{
    length = (int)bl_divide_up(length, BL_LIST_STEP) * BL_LIST_STEP;
    uint64_t *key = BL_NEW(pool, uint64_t, count * length);
    for (int64_t i = 0; key && i < count * length; i++)
        key[i] = BL_EMPTY_KEY;
    return (bl_label_lists){key, length};
}

int32_t *bl_pack_groups(const bl_context *ctx, bl_code_format format, const uint32_t *const *codes,
                        int64_t count, int64_t first_label, int32_t *groups)
{
    for (int64_t first = 0; first < count; first += BL_GROUP_SLOTS) {
        groups[BL_FIRST_LABEL] = (int32_t)(first_label + first);
        groups[BL_FILLED_SLOTS] = (int32_t)BL_MIN(BL_GROUP_SLOTS, count - first);
        ctx->kernels->gaps->pack(format, codes + first, groups[BL_FILLED_SLOTS], groups);
        groups += bl_group_size(format);
    }
    return groups;
}

/* The visits of a batch of nodes, cell by cell. */
typedef struct schedule {
    int64_t count;
    bl_keyed *cell;    /* in the order of their turns; the id is a position in `start` */
    int64_t *start;    /* of each cell's visitors */
    uint32_t *visitor; /* positions on this rank */
} schedule;

static bool make_schedule(bl_pool *pool, bl_packed_cells cells, bl_cell_lists visits,
                          bl_batch batch, schedule *plan)
{
    BL_SCRATCH(scratch, pool->ctx);
    const uint32_t *cell = visits.cell + batch.first * visits.length;
    const int64_t entries = batch.count * visits.length;
    uint64_t *keys = BL_NEW(scratch, uint64_t, entries + 1);
    int64_t count = 0;
    for (int64_t i = 0; keys && i < entries; i++) {
        keys[count] = cell[i];
        count += cell[i] != BL_NO_POSITION;
    }
    const int64_t *which = bl_number_keys(scratch, keys, count, cells.groups.total, &plan->count);
    plan->cell = BL_NEW(pool, bl_keyed, plan->count);
    int64_t *start = plan->start = BL_NEW(pool, int64_t, plan->count + 2);
    plan->visitor = BL_NEW(pool, uint32_t, count);
    if (!bl_ok(pool->ctx))
        return false;
    /* Each rank starts with its own cells, so that not all ask the same one at once. */
    for (int64_t i = 0; i < count; i++) {
        const uint64_t later = bl_cell_group((uint32_t)keys[i]) < cells.groups.first;
        plan->cell[which[i]] = (bl_keyed){later << 32 | keys[i], which[i]};
        start[which[i] + 2]++;
    }
    for (int64_t c = 0; c < plan->count; c++)
        start[c + 2] += start[c + 1];
    for (int64_t node = batch.first; node < batch.first + batch.count; node++)
        for (int i = 0; i < visits.length; i++)
            if (*cell++ != BL_NO_POSITION)
                plan->visitor[start[*which++ + 1]++] = (uint32_t)node;
    return bl_sort_local(pool->ctx, plan->cell, plan->count);
}

typedef struct visiting {
    bl_context *ctx;
    const bl_nodes *nodes;
    bl_packed_cells cells;
    bool mutual;
    bl_label_lists lists;
    int32_t *limit; /* per node: at least the last gap of its list, and quicker to reach */
} visiting;

/* Up to BL_COMPARED_GROUPS groups of one cell. */
typedef struct host {
    void *const *group;
    int groups;
    void *const *list; /* per slot, if visits are mutual */
} host;

static void meet(const visiting *all, host slots, const uint32_t *visitor, int64_t visitors)
{
    const bl_nodes *nodes = all->nodes;
    const bl_kernels *kernels = all->ctx->kernels;
    const int length = all->lists.length;
    const uint32_t *code[BLOCK_VISITORS];
    uint64_t *list[BLOCK_VISITORS], near_query[BLOCK_VISITORS], near_slot[BLOCK_VISITORS];
    int32_t limit[BLOCK_VISITORS], slot_limit[BL_COMPARED_SLOTS] = {0};
    int32_t gaps[BLOCK_VISITORS * BL_COMPARED_SLOTS];
    bl_gap_block block = {{0},        slots.groups, code,       0,        limit,
                          slot_limit, gaps,         near_query, near_slot};
    int filled = 0;
    for (int g = 0; g < slots.groups; g++) {
        block.group[g] = slots.group[g];
        filled += block.group[g][BL_FILLED_SLOTS];
    }
    const uint64_t real = filled < BL_COMPARED_SLOTS ? (UINT64_C(1) << filled) - 1 : UINT64_MAX;
    const uint32_t label = (uint32_t)((const int32_t *)slots.group[0])[BL_FIRST_LABEL];
    all->ctx->pairs_compared += visitors * filled;
    for (int64_t first = 0; first < visitors; first += BLOCK_VISITORS) {
        block.queries = (int)BL_MIN(BLOCK_VISITORS, visitors - first);
        for (int q = 0; q < block.queries; q++) {
            code[q] = nodes->codes + (int64_t)visitor[first + q] * bl_code_size(nodes->format);
            list[q] = all->lists.key + (int64_t)visitor[first + q] * length;
            limit[q] = all->limit[visitor[first + q]];
        }
        for (int s = 0; slots.list && s < filled; s++)
            slot_limit[s] = bl_key_gap(((const uint64_t *)slots.list[s])[length - 1]);
        kernels->gaps->compare(nodes->format, &block);
        /* Most visits find nothing, and then leave the visitor's list alone. */
        uint64_t takers = 0, givers = 0;
        for (int q = 0; q < block.queries; q++) {
            takers |= (uint64_t)((near_query[q] & real) != 0) << q;
            givers |= (uint64_t)((near_slot[q] & real) != 0) << q;
        }
        for (uint64_t left = takers; left; left &= left - 1)
            for (int at = 0; at < BL_MIN(length, 32); at += BL_LIST_STEP)
                __builtin_prefetch(list[__builtin_ctzll(left)] + at);
        for (; slots.list && givers; givers &= givers - 1) {
            const int q = __builtin_ctzll(givers);
            const uint32_t node = visitor[first + q];
            if (nodes->members == nodes->layout.total || nodes->number[node] < nodes->members)
                kernels->ranking->give(slots.list, length, gaps + q * BL_COMPARED_SLOTS,
                                       near_slot[q] & real, (uint32_t)(nodes->layout.first + node));
        }
        for (; takers; takers &= takers - 1) {
            const int q = __builtin_ctzll(takers);
            kernels->ranking->take(list[q], length, gaps + q * BL_COMPARED_SLOTS,
                                   near_query[q] & real, label);
            all->limit[visitor[first + q]] = bl_key_gap(list[q][length - 1]);
        }
    }
}

/* The lists of the nodes in some groups, with one entry for every slot. */
static bool borrow_lists(const visiting *all, bl_pool *pool, void *const *group, int64_t groups,
                         bl_lookup *lists)
{
    uint32_t *node = BL_NEW(pool, uint32_t, groups * BL_GROUP_SLOTS);
    for (int64_t g = 0; node && g < groups; g++) {
        const int32_t *header = group[g];
        for (int s = 0; s < BL_GROUP_SLOTS; s++)
            node[g * BL_GROUP_SLOTS + s] = s < header[BL_FILLED_SLOTS]
                                               ? (uint32_t)(header[BL_FIRST_LABEL] + s)
                                               : BL_NO_POSITION;
    }
    return node &&
           bl_look_up(pool, all->nodes->layout, all->lists.key,
                      all->lists.length * sizeof(uint64_t), node, groups * BL_GROUP_SLOTS, lists);
}

static bool return_lists(const visiting *all, bl_pool *pool, const bl_lookup *lists)
{
    const int length = all->lists.length;
    bl_route route = {0};
    const int64_t *node = bl_route_to_owners(all->ctx, pool, all->nodes->layout, lists->copied,
                                             lists->copy_count, &route);
    uint64_t *copy = BL_NEW(pool, uint64_t, route.received * length);
    if (!node || !copy ||
        !bl_route_send(all->ctx, &route, lists->copies, length * sizeof *copy, copy))
        return false;
    for (int64_t i = 0; i < route.received; i++)
        all->ctx->kernels->ranking->merge(all->lists.key + node[i] * length, copy + i * length,
                                          length);
    return true;
}

static bool visit_round(const visiting *all, const schedule *plan, int64_t first, int64_t end,
                        int64_t groups)
{
    BL_SCRATCH(scratch, all->ctx);
    uint32_t *wanted = BL_NEW(scratch, uint32_t, groups);
    for (int64_t c = first, at = 0; wanted && c < end; c++)
        for (int g = 0; g < bl_cell_groups((uint32_t)plan->cell[c].key); g++)
            wanted[at++] = bl_cell_group((uint32_t)plan->cell[c].key) + g;
    bl_lookup packed, lists = {0};
    if (!wanted ||
        !bl_look_up(scratch, all->cells.groups, all->cells.packed,
                    bl_group_size(all->nodes->format) * sizeof(int32_t), wanted, groups, &packed) ||
        (all->mutual && !borrow_lists(all, scratch, packed.record, groups, &lists)))
        return false;
    for (int64_t c = first, at = 0; c < end && bl_go_on(all->ctx); c++) {
        const int64_t *start = plan->start + plan->cell[c].id;
        for (int left = bl_cell_groups((uint32_t)plan->cell[c].key); left > 0;) {
            const int parts = (int)bl_divide_up(left, BL_COMPARED_GROUPS);
            const host slots = {packed.record + at, (int)bl_divide_up(left, parts),
                                all->mutual ? lists.record + at * BL_GROUP_SLOTS : NULL};
            meet(all, slots, plan->visitor + start[0], start[1] - start[0]);
            at += slots.groups;
            left -= slots.groups;
        }
    }
    return all->mutual ? return_lists(all, scratch, &lists) : bl_ok(all->ctx);
}

static bool follow_schedule(const visiting *all, const schedule *plan)
{
    const size_t bytes = bl_group_size(all->nodes->format) * sizeof(int32_t) +
                         (size_t)all->lists.length * BL_GROUP_SLOTS * sizeof(uint64_t);
    const int64_t most =
        BL_MIN(ROUND_BYTES / (int64_t)bytes, bl_stretch_length(all->ctx, 4 * bytes));
    for (int64_t first = 0, end = 0; bl_total_of(all->ctx, end < plan->count) > 0; first = end) {
        int64_t groups = 0;
        while (end < plan->count && groups <= most)
            groups += bl_cell_groups((uint32_t)plan->cell[end++].key);
        if (!visit_round(all, plan, first, end, groups))
            return false;
    }
    return bl_ok(all->ctx);
}

bool bl_visit_cells(bl_context *ctx, const bl_nodes *nodes, bl_packed_cells cells,
                    bl_cell_lists visits, bool mutual, bl_label_lists lists)
{
    BL_SCRATCH(pool, ctx);
    const visiting all = {ctx,    nodes, cells,
                          mutual, lists, BL_NEW(pool, int32_t, nodes->layout.count)};
    const size_t bytes = 4 * bl_code_size(nodes->format) + 8 * lists.length + 20 * visits.length;
    for (bl_batch batch = bl_batches(ctx, nodes->layout.count, bytes);
         bl_next_batch(ctx, &batch);) {
        BL_SCRATCH(scratch, ctx);
        for (int64_t i = batch.first; i < batch.first + batch.count; i++)
            all.limit[i] = bl_key_gap(lists.key[(i + 1) * lists.length - 1]);
        schedule plan;
        if (!make_schedule(scratch, cells, visits, batch, &plan) || !follow_schedule(&all, &plan))
            return false;
    }
    return bl_ok(ctx);
}
