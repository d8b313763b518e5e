#include "neighbor/regions.h"

#include <string.h>

#include "base/random.h"
#include "comm/collective.h"

enum {
    REGIONS_PER_RANK = 32,
    SAMPLE_PER_REGION = 32,
    FEWEST_PER_REGION = 4,
    SAMPLE_BYTES = 16 << 20
};

/* Evenly spaced rows from a random start in each stretch. Past SAMPLE_BYTES, the sample is no
 * larger than a rank's share of the base. */
static bool gather_sample(const bl_engine *engine, bl_pool *pool, bl_rows base, bl_rows *sample)
{
    bl_context *ctx = engine->ctx;
    size_t bytes = bl_space_row_bytes(&engine->space, base.single);
    int64_t total = base.count;
    if (!bl_total(ctx, &total, 1))
        return false;
    int64_t wanted = BL_MIN((int64_t)ctx->ranks * REGIONS_PER_RANK * SAMPLE_PER_REGION,
                            BL_MAX(SAMPLE_BYTES / (int64_t)bytes, total / ctx->ranks));
    int64_t spacing = bl_divide_up(total, wanted), count = bl_divide_up(base.count, spacing);
    char *own = bl_alloc(pool, count, bytes);
    bl_stream stream = bl_stream_for(0, "neighbor.regions");
    for (int64_t i = 0; own && i < count; i++) {
        int64_t stretch = BL_MIN(spacing, base.count - i * spacing);
        memcpy(own + i * bytes,
               base.row[i * spacing + bl_random_below(stream, i, ctx->rank, stretch)].values,
               bytes);
    }
    const char *all = bl_allgather(ctx, pool, own, count, bytes, &total);
    *sample = (bl_rows){all ? BL_NEW(pool, bl_row, total) : NULL, total, base.single};
    for (int64_t i = 0; sample->row && i < total; i++)
        sample->row[i].values = all + i * bytes;
    return sample->row != NULL;
}

typedef struct descent {
    bl_engine *engine;
    bool widens; /* the rows are members, which the levels must cover */
    bl_row *spare;
    uint8_t *cell;
    int64_t *rows_in_region;
} descent;

static void descend(const descent *way, bl_node *node, bl_rows rows)
{
    int64_t first[BL_MAX_CELLS + 1];
    bl_level *level = &node->level;
    bl_level_group(way->engine, level, rows, way->widens ? &level->spread : NULL, way->cell,
                   way->spare, first);
    memcpy(rows.row, way->spare, (size_t)rows.count * sizeof(bl_row));
    for (int c = 0; c < level->cells; c++) {
        if (node->child)
            descend(way, &node->child[c], bl_rows_part(rows, first[c], first[c + 1] - first[c]));
        else
            way->rows_in_region[node->first_leaf + c] = first[c + 1] - first[c];
    }
}

/* Orders rows by region, and counts them there. */
static int64_t *locate(bl_engine *engine, bl_pool *pool, const bl_tree *tree, bl_rows rows,
                       bool members)
{
    BL_SCRATCH(scratch, engine->ctx);
    descent way = {engine, members, BL_NEW(scratch, bl_row, rows.count),
                   BL_NEW(scratch, uint8_t, rows.count), BL_NEW(pool, int64_t, tree->root->leaves)};
    if (!bl_ok(engine->ctx))
        return NULL;
    descend(&way, tree->root, rows);
    return way.rows_in_region;
}

/* The frames were fitted to the sample, so other members may lie outside them. */
static bool cover_all_members(bl_context *ctx, const bl_tree *tree)
{
    BL_SCRATCH(scratch, ctx);
    bl_spread *spreads = BL_NEW(scratch, bl_spread, tree->node_count);
    if (!spreads)
        return false;
    for (int64_t n = 0; n < tree->node_count; n++)
        spreads[n] = tree->nodes[n]->level.spread;
    if (!bl_allreduce(ctx, spreads, tree->node_count * (BL_MAX_CELLS + 1), BL_MAX_FLOAT))
        return false;
    for (int64_t n = 0; n < tree->node_count; n++) {
        tree->nodes[n]->level.spread = spreads[n];
        tree->nodes[n]->level.encloses = false;
    }
    return true;
}

/* Cuts the regions, in order, into runs of equal cost. Base and queries weigh the same, so no rank
 * gets much more than twice its share of either. */
static bool assign_regions(bl_context *ctx, int64_t count, const int64_t *const own[2], int *owner)
{
    BL_SCRATCH(scratch, ctx);
    double *cost = BL_NEW(scratch, double, count), whole = 0, before = 0;
    for (int set = 0; set < 2; set++) {
        int64_t *rows = bl_copy(scratch, own[set], count, sizeof *rows), total = 0;
        if (!bl_total(ctx, rows, count))
            return false;
        for (int64_t r = 0; r < count; r++)
            total += rows[r];
        for (int64_t r = 0; total > 0 && r < count; r++)
            cost[r] += (double)rows[r] / (double)total;
        whole += total > 0;
    }
    for (int64_t r = 0; r < count; before += cost[r++])
        owner[r] = BL_MIN((int)((before + cost[r] / 2) / whole * ctx->ranks), ctx->ranks - 1);
    return true;
}

static int *homes_of(bl_pool *pool, const bl_regions *regions, const int64_t *in_region,
                     int64_t count)
{
    int *home = BL_NEW(pool, int, count);
    for (int64_t r = 0, next = 0; home && next < count; r++)
        for (int64_t i = 0; i < in_region[r]; i++)
            home[next++] = regions->owner[r];
    return home;
}

bool bl_regions_draw(bl_engine *engine, bl_pool *pool, bl_rows base, bl_rows queries,
                     bl_regions *regions)
{
    bl_context *ctx = engine->ctx;
    BL_SCRATCH(scratch, ctx);
    bl_rows sample;
    if (!gather_sample(engine, scratch, base, &sample))
        return false;
    int64_t leaf_rows = bl_divide_up(sample.count, (int64_t)ctx->ranks * REGIONS_PER_RANK);
    if (!bl_tree_outline(engine, pool, sample, (int)BL_MAX(leaf_rows, FEWEST_PER_REGION),
                         &regions->tree))
        return false;
    int64_t count = regions->tree.root->leaves;
    const int64_t *in_region[2] = {locate(engine, scratch, &regions->tree, base, true),
                                   locate(engine, scratch, &regions->tree, queries, false)};
    regions->owner = BL_NEW(pool, int, count);
    if (!cover_all_members(ctx, &regions->tree) ||
        !assign_regions(ctx, count, in_region, regions->owner))
        return false;
    regions->base_home = homes_of(pool, regions, in_region[0], base.count);
    regions->query_home = homes_of(pool, regions, in_region[1], queries.count);
    return bl_ok(ctx);
}

bool bl_reserve_remote_queries(bl_remote_queries *remote, int64_t more)
{
    remote->entries = bl_grow(remote->pool, remote->entries, &remote->capacity,
                              remote->count + more, sizeof(bl_remote_query));
    return remote->entries != NULL;
}

/* In the copies of queries that go down the tree, id is the position from `first`. */
typedef struct reach_test {
    bl_engine *engine;
    const bl_regions *regions;
    bl_lists lists;
    const int *home;
    int64_t first;
    int *latest; /* per query: the rank of its last entry, plus one */
    bl_remote_queries *remote;
} reach_test;

/* Ranks come in ascending order, so a repeat follows at once. */
static bool add_remote_queries(const reach_test *test, bl_rows queries, int rank)
{
    if (!bl_reserve_remote_queries(test->remote, queries.count))
        return false;
    for (int64_t i = 0; i < queries.count; i++) {
        int64_t query = queries.row[i].id;
        int home = test->home ? test->home[test->first + query] : test->engine->ctx->rank;
        if (rank != home && test->latest[query] != rank + 1)
            test->remote->entries[test->remote->count++] =
                (bl_remote_query){test->first + query, rank};
        test->latest[query] = rank + 1;
    }
    return true;
}

static bool test_node(const reach_test *test, const bl_node *node, bl_rows queries)
{
    const int *owner = test->regions->owner + node->first_leaf;
    if (!test->home && owner[0] == test->engine->ctx->rank && owner[node->leaves - 1] == owner[0])
        return true;
    BL_SCRATCH(scratch, test->engine->ctx);
    bl_row *room = BL_NEW(scratch, bl_row, queries.count);
    uint64_t *reached = BL_NEW(scratch, uint64_t, queries.count), any = 0;
    if (!room || !reached)
        return false;
    bl_level_reach_all(test->engine, &node->level, queries, test->lists, reached);
    for (int64_t i = 0; i < queries.count; i++)
        any |= reached[i];
    for (; any; any &= any - 1) {
        int cell = __builtin_ctzll(any);
        bl_rows some = bl_rows_reaching(queries, reached, cell, room);
        if (node->child ? !test_node(test, &node->child[cell], some)
                        : !add_remote_queries(test, some, owner[cell]))
            return false;
    }
    return true;
}

bool bl_regions_reached(bl_engine *engine, const bl_regions *regions, bl_rows queries,
                        const int *home, int64_t first, int64_t count, bl_lists lists,
                        bl_remote_queries *remote)
{
    BL_SCRATCH(scratch, engine->ctx);
    reach_test test = {engine, regions, lists, home, first, BL_NEW(scratch, int, count), remote};
    bl_rows some = {bl_copy(scratch, queries.row + first, count, sizeof(bl_row)), count,
                    queries.single};
    if (!test.latest || !some.row)
        return false;
    for (int64_t i = 0; i < count; i++)
        some.row[i].id = i;
    return test_node(&test, regions->tree.root, some);
}
