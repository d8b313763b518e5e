/* A tree of clusters grows a level at a time. The nodes are sorted by cluster, members first, and
 * the rank that holds a cluster's first node fits its children's centres. Those make a cell, which
 * the nodes of the clusters nearby visit too; so a node may change to a cousin of its cluster. */
#include "neighbor/approximate/partition.h"

#include "comm/collective.h"
#include "comm/exchange.h"
#include "neighbor/approximate/split.h"
#include "stats/merge.h"
#include "stats/sort.h"

enum { USUAL_CHILDREN = 64, FITTED_PER_CHILD = 64, CLUSTERS_FOLLOWED = 8 };

/* This rank's part of a cluster. */
typedef struct run {
    int64_t first, members; /* of the whole cluster */
    int64_t cluster, end;   /* the latter is a position on this rank */
} run;

typedef struct level {
    bl_context *ctx;
    bl_nodes *nodes;
    int64_t clusters;
    bl_cell_lists
        near; /* per node: its own cluster and the next nearest, until they become cells */
    run *runs;
    int64_t run_count;
} level;

static void merge_runs(void *into, const void *from)
{
    run *whole = into;
    const run *part = from;
    whole->first = BL_MIN(whole->first, part->first);
    whole->members += part->members;
}

static bool find_runs(bl_pool *pool, level *now, const bl_keyed *sorted)
{
    BL_SCRATCH(scratch, now->ctx);
    const bl_layout layout = now->nodes->layout;
    int64_t count = 0;
    for (int64_t i = 0; i < layout.count; i++)
        count += i == 0 || sorted[i].key / 2 != sorted[i - 1].key / 2;
    run *runs = now->runs = BL_NEW(pool, run, count), *whole = BL_NEW(scratch, run, count);
    uint64_t *keys = BL_NEW(scratch, uint64_t, count);
    if (!bl_ok(now->ctx))
        return false;
    for (int64_t r = 0, i = 0; r < count; r++) {
        keys[r] = sorted[i].key / 2;
        runs[r] = (run){layout.first + i, 0, (int64_t)keys[r]};
        for (; i < layout.count && sorted[i].key / 2 == keys[r]; i++)
            runs[r].members += sorted[i].key % 2 == 0;
        runs[r].end = i;
        whole[r] = runs[r];
    }
    now->run_count = count;
    if (!bl_merge_by_key(now->ctx, keys, whole, count, sizeof *whole, merge_runs))
        return false;
    for (int64_t r = 0; r < count; r++)
        runs[r] = (run){whole[r].first, whole[r].members, runs[r].cluster, runs[r].end};
    return true;
}

static bool reorder(bl_pool *pool, bl_layout layout, const int64_t *from, int words,
                    uint32_t **array)
{
    uint32_t *sorted =
        bl_fetch_optional(pool, layout, *array, words * sizeof **array, from, layout.count);
    bl_release(pool, *array);
    *array = sorted;
    return sorted != NULL;
}

/* A stranger that reached no cluster joins the first. */
static bool sort_nodes(bl_pool *pool, level *now)
{
    BL_SCRATCH(scratch, now->ctx);
    bl_nodes *nodes = now->nodes;
    bl_layout layout = nodes->layout;
    bl_keyed *entries = BL_NEW(scratch, bl_keyed, layout.count);
    int64_t *from = BL_NEW(scratch, int64_t, layout.count);
    if (!entries || !from)
        return false;
    for (int64_t i = 0; i < layout.count; i++) {
        const uint64_t own = now->near.cell[i * now->near.length];
        entries[i] =
            (bl_keyed){2 * (own == BL_NO_POSITION ? 0 : own) + (nodes->number[i] >= nodes->members),
                       layout.first + i};
    }
    const bl_keyed *sorted = bl_sort(now->ctx, scratch, entries, layout.count, &layout);
    for (int64_t i = 0; sorted && i < layout.count; i++)
        from[i] = sorted[i].id;
    bl_release(pool, now->runs);
    return sorted && find_runs(pool, now, sorted) &&
           reorder(pool, layout, from, bl_code_size(nodes->format), &nodes->codes) &&
           reorder(pool, layout, from, 1, &nodes->number) &&
           reorder(pool, layout, from, now->near.length, &now->near.cell);
}

/* A cell that this rank packs: the children of a cluster, or on the last level its members. */
typedef struct new_cell {
    const run *cluster;
    int64_t first; /* position of the members that it is made from */
    int slots, codes;
} new_cell;

typedef struct cell_plan {
    new_cell *cells;
    int64_t count, capacity;
    bool of_centres;
    bl_stream stream;
} cell_plan;

static bool plan_centres(bl_pool *pool, const level *now, int64_t child_rows, cell_plan *plan)
{
    for (const run *each = now->runs; each < now->runs + now->run_count; each++) {
        const int64_t wanted = (each->members + child_rows / 2) / child_rows;
        const int children = (int)BL_MIN(BL_MAX(wanted, 1), BL_CELL_SLOTS);
        const new_cell cell = {each, each->first, children,
                               (int)BL_MIN(each->members, FITTED_PER_CHILD * children)};
        if (each->members > 0 && each->first >= now->nodes->layout.first &&
            !BL_APPEND(pool, plan->cells, plan->count, plan->capacity, cell))
            return false;
    }
    return true;
}

/* A cluster with too many members, which may be identical, is cut into several cells. */
static bool plan_members(bl_pool *pool, const level *now, cell_plan *plan)
{
    const bl_layout layout = now->nodes->layout;
    for (const run *each = now->runs; each < now->runs + now->run_count; each++) {
        const int64_t end = each->first + each->members;
        const int64_t earlier = bl_divide_up(BL_MAX(layout.first - each->first, 0), BL_CELL_SLOTS);
        for (int64_t first = each->first + earlier * BL_CELL_SLOTS;
             first < BL_MIN(end, layout.first + layout.count); first += BL_CELL_SLOTS) {
            const int slots = (int)BL_MIN(BL_CELL_SLOTS, end - first);
            const new_cell cell = {each, first, slots, slots};
            if (!BL_APPEND(pool, plan->cells, plan->count, plan->capacity, cell))
                return false;
        }
    }
    return true;
}

/* Packs some of the cells, and moves the next label and group along. */
static bool pack_batch(const level *now, const cell_plan *plan, bl_batch batch, int64_t *label,
                       int32_t **groups)
{
    BL_SCRATCH(scratch, now->ctx);
    const bl_nodes *nodes = now->nodes;
    const new_cell *cells = plan->cells + batch.first;
    int64_t count = 0;
    for (int64_t c = 0; c < batch.count; c++)
        count += cells[c].codes;
    uint32_t *position = BL_NEW(scratch, uint32_t, count);
    for (int64_t c = 0, at = 0; position && c < batch.count; c++) {
        const bl_stream stream = bl_substream(plan->stream, cells[c].first);
        for (int i = 0; i < cells[c].codes; i++)
            position[at++] =
                (uint32_t)(cells[c].first +
                           (plan->of_centres
                                ? bl_random_permute(stream, i, cells[c].cluster->members)
                                : i));
    }
    bl_lookup found;
    if (!position ||
        !bl_look_up(scratch, nodes->layout, nodes->codes,
                    bl_code_size(nodes->format) * sizeof(uint32_t), position, count, &found))
        return false;
    const uint32_t *const *codes = (const uint32_t *const *)found.record;
    for (const new_cell *cell = cells; cell < cells + batch.count; codes += cell++->codes) {
        if (!plan->of_centres)
            bl_pack_groups(now->ctx, nodes->format, codes, cell->slots, cell->first, *groups);
        else if (!bl_split_codes(now->ctx, nodes->format, codes, cell->codes, cell->slots, *label,
                                 *groups))
            return false;
        *label += cell->slots;
        *groups += bl_divide_up(cell->slots, BL_GROUP_SLOTS) * bl_group_size(nodes->format);
    }
    return true;
}

/* Turns the nodes' nearest clusters into those clusters' first cells. */
static bool name_cells(const level *now, const cell_plan *plan, int64_t group)
{
    BL_SCRATCH(scratch, now->ctx);
    const bl_layout layout = bl_layout_of(now->ctx, now->clusters);
    uint32_t *name = BL_NEW(scratch, uint32_t, plan->count);
    int64_t *cluster = BL_NEW(scratch, int64_t, plan->count);
    uint32_t *cell_of = BL_NEW(scratch, uint32_t, layout.count);
    if (!bl_ok(now->ctx))
        return false;
    for (int64_t i = 0; i < layout.count; i++)
        cell_of[i] = BL_NO_POSITION;
    for (int64_t c = 0; c < plan->count; c++) {
        const new_cell *cell = &plan->cells[c];
        name[c] = bl_cell_at(group, cell->slots);
        cluster[c] = cell->first == cell->cluster->first ? cell->cluster->cluster : -1;
        group += bl_cell_groups(name[c]);
    }
    return bl_scatter(now->ctx, name, sizeof *name, cluster, plan->count, layout, cell_of) &&
           bl_look_up_words(now->ctx, layout, cell_of, now->near.cell,
                            now->nodes->layout.count * now->near.length);
}

/* *slots becomes the number of them in all cells. */
static bool make_cells(bl_pool *pool, const level *now, const cell_plan *plan,
                       bl_packed_cells *cells, int64_t *slots)
{
    bl_context *ctx = now->ctx;
    BL_SCRATCH(scratch, ctx);
    const size_t group_bytes = bl_group_size(now->nodes->format) * sizeof(int32_t);
    int64_t own[2] = {0}, codes = 0;
    for (int64_t c = 0; c < plan->count; c++) {
        own[0] += plan->cells[c].slots;
        own[1] += bl_divide_up(plan->cells[c].slots, BL_GROUP_SLOTS);
        codes += plan->cells[c].codes;
    }
    int64_t before[2] = {own[0], own[1]};
    int32_t *packed = bl_alloc(scratch, own[1], group_bytes), *next = packed;
    *slots = bl_total_of(ctx, own[0]);
    if (!packed || !bl_total_before(ctx, before, 2))
        return false;
    const size_t bytes = (codes / BL_MAX(plan->count, 1) + 1) * group_bytes / BL_GROUP_SLOTS;
    for (bl_batch batch = bl_batches(ctx, plan->count, bytes); bl_next_batch(ctx, &batch);)
        if (!pack_batch(now, plan, batch, &before[0], &next))
            return false;
    cells->packed = bl_rebalance(ctx, pool, packed, own[1], group_bytes, &cells->groups);
    return cells->packed && name_cells(now, plan, before[1]);
}

static bool descend(bl_pool *pool, level *now, bl_stream stream, int64_t child_rows, int followed)
{
    BL_SCRATCH(scratch, now->ctx);
    const int64_t count = now->nodes->layout.count;
    cell_plan plan = {BL_NEW(scratch, new_cell, 0), .of_centres = true, .stream = stream};
    bl_packed_cells centres;
    int64_t children = 0;
    const bl_label_lists lists = bl_new_label_lists(scratch, count, followed);
    if (!bl_ok(now->ctx) || !plan_centres(scratch, now, child_rows, &plan) ||
        !make_cells(scratch, now, &plan, &centres, &children) ||
        !bl_visit_cells(now->ctx, now->nodes, centres, now->near, false, lists))
        return false;
    bl_release(pool, now->near.cell);
    now->clusters = children;
    now->near = (bl_cell_lists){BL_NEW(pool, uint32_t, count * followed), followed};
    for (int64_t i = 0; now->near.cell && i < count * followed; i++)
        now->near.cell[i] = (uint32_t)lists.key[i / followed * lists.length + i % followed];
    bl_pool_clear(scratch);
    return now->near.cell && sort_nodes(pool, now);
}

/* Takes each node's own cell out of its nearest. */
static void find_own_cells(const level *now, uint32_t *own)
{
    const int64_t first = now->nodes->layout.first;
    for (int64_t r = 0, i = 0; r < now->run_count; r++) {
        const run *cluster = &now->runs[r];
        for (; i < cluster->end; i++) {
            uint32_t *nearest = &now->near.cell[i * now->near.length];
            const int64_t earlier = (first + i - cluster->first) / BL_CELL_SLOTS * BL_CELL_SLOTS;
            own[i] = first + i >= cluster->first + cluster->members
                         ? *nearest
                         : bl_cell_at(bl_cell_group(*nearest) + earlier / BL_GROUP_SLOTS,
                                      BL_MIN(cluster->members - earlier, BL_CELL_SLOTS));
            *nearest = *nearest == own[i] ? BL_NO_POSITION : *nearest;
        }
    }
}

/* The rows of a cluster on the first level, such that every level divides them as many ways. */
static int64_t first_cluster_rows(int64_t members, int cell_rows, int *children)
{
    int levels = 1;
    for (int64_t rows = (int64_t)cell_rows * USUAL_CHILDREN; rows < members; rows *= USUAL_CHILDREN)
        levels++;
    for (*children = 2;; ++*children) {
        int64_t rows = cell_rows;
        for (int i = 1; i < levels; i++)
            rows *= *children;
        if (rows * *children >= members)
            return rows;
    }
}

bool bl_partition_nodes(bl_pool *pool, bl_stream stream, int cell_rows, int nearby, bl_nodes *nodes,
                        bl_partition *partition)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    const int64_t count = nodes->layout.count;
    const run root = {0, nodes->members, 0, count};
    level now = {ctx,
                 nodes,
                 1,
                 {BL_NEW(pool, uint32_t, count), 1},
                 bl_copy(pool, &root, 1, sizeof root),
                 count > 0};
    int children = 0;
    for (int64_t rows = first_cluster_rows(nodes->members, cell_rows, &children); rows >= cell_rows;
         rows /= children)
        if (!bl_ok(ctx) || !descend(pool, &now, bl_substream(stream, rows), rows,
                                    rows > cell_rows ? CLUSTERS_FOLLOWED : nearby + 1))
            return false;
    cell_plan plan = {BL_NEW(scratch, new_cell, 0)};
    partition->own = (bl_cell_lists){BL_NEW(pool, uint32_t, count), 1};
    partition->nearby = now.near;
    if (!bl_ok(ctx) || !plan_members(scratch, &now, &plan) ||
        !make_cells(pool, &now, &plan, &partition->cells, &(int64_t){0}))
        return false;
    find_own_cells(&now, partition->own.cell);
    bl_release(pool, now.runs);
    return true;
}
