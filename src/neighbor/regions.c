#include "neighbor/regions.h"

#include <string.h>

#include "base/random.h"
#include "comm/collective.h"
#include "comm/groups.h"

enum {
    MOST_TEAMS = 64,
    REGIONS_PER_TEAM = 32,
    FEWEST_PER_REGION = 4,
    /* Every rank works through the whole sample, so it should be small against a rank's own rows.
     */
    OWN_ROWS_PER_SAMPLED = 8,
    FEWEST_PER_TEAM = 64,
    MOST_PER_TEAM = 1024,
    CHEAP_SAMPLE = 2048,
    SAMPLE_BYTES = 16 << 20
};

/* As few tiers of teams as will do, and about as many teams on each. */
static int count_teams(int ranks)
{
    int tiers = 1;
    for (int64_t reach = MOST_TEAMS; reach < ranks; reach *= MOST_TEAMS)
        tiers++;
    for (int teams = 1;; teams++) {
        int64_t reach = 1;
        for (int tier = 0; tier < tiers; tier++)
            reach *= teams;
        if (reach >= ranks)
            return teams;
    }
}

double bl_regions_known(int ranks)
{
    double regions = 0;
    for (; ranks > 1; ranks = (int)bl_divide_up(ranks, count_teams(ranks)))
        regions += count_teams(ranks) * REGIONS_PER_TEAM;
    return regions;
}

/* Past SAMPLE_BYTES, the sample is no larger than a rank's share of the base. */
static int64_t sample_size(const bl_context *ctx, int teams, int64_t total, size_t row_bytes)
{
    const int64_t share = total / ctx->ranks;
    const int64_t cheap = BL_MAX(CHEAP_SAMPLE, share / OWN_ROWS_PER_SAMPLED);
    const int64_t wanted = BL_MIN(BL_MAX(cheap, teams * FEWEST_PER_TEAM), teams * MOST_PER_TEAM);
    return BL_MIN(BL_MIN(wanted, total), BL_MAX(SAMPLE_BYTES / (int64_t)row_bytes, share));
}

/* One random row from each of some equal stretches of all ranks' rows. */
static bool gather_sample(const bl_engine *engine, bl_pool *pool, int teams, bl_rows base,
                          bl_rows *sample)
{
    bl_context *ctx = engine->ctx;
    const size_t bytes = bl_space_row_bytes(&engine->space, base.single);
    bl_layout own;
    if (!bl_number_items(ctx, base.count, &own))
        return false;
    const int64_t count = sample_size(ctx, teams, own.total, bytes);
    char *values = bl_alloc(pool, count, bytes);
    *sample = (bl_rows){BL_NEW(pool, bl_row, count), count, base.single};
    if (!values || !sample->row)
        return false;
    const bl_stream stream = bl_stream_for(0, "neighbor.regions");
    for (int64_t i = 0; i < count; i++) {
        const int64_t from = i * own.total / count, to = (i + 1) * own.total / count;
        sample->row[i].values = values + i * bytes;
        if (to <= own.first || from >= own.first + own.count)
            continue;
        const int64_t drawn = from + bl_random_below(stream, i, 0, to - from);
        if (bl_layout_holds(own, drawn))
            memcpy(values + i * bytes, base.row[drawn - own.first].values, bytes);
    }
    return bl_allreduce(ctx, values, count * (int64_t)bytes, BL_OR_BYTES);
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

enum { BASE, QUERIES, SETS };

/* The members, which are in the order of their regions, may be queries themselves. */
static void count_queries_among(bl_rows members, const int64_t *in_region, int64_t *queries)
{
    for (int64_t r = 0, i = 0; i < members.count; r++) {
        int64_t found = 0;
        for (const int64_t end = i + in_region[r]; i < end; i++)
            found += members.row[i].place != BL_NO_LIST;
        queries[r] += found;
    }
}

/* What the ranks' rows have shown of one node. */
typedef struct node_census {
    bl_spread spread;
    int64_t rows[SETS][BL_MAX_CELLS]; /* if its cells are regions */
} node_census;

static void add_censuses(const void *from, void *into, const int *count, void *unused)
{
    (void)unused;
    const node_census *other = from;
    for (node_census *all = into; all < (node_census *)into + *count; all++, other++) {
        all->spread.error = BL_MAX(all->spread.error, other->spread.error);
        for (int c = 0; c < BL_MAX_CELLS; c++) {
            all->spread.radius[c] = BL_MAX(all->spread.radius[c], other->spread.radius[c]);
            for (int set = 0; set < SETS; set++)
                all->rows[set][c] += other->rows[set][c];
        }
    }
}

/* Totals the rows of each region. The frames were fitted to the sample, so other members may lie
 * outside them, and the levels must cover those too. */
static bool take_census(bl_context *ctx, const bl_tree *tree, int64_t *const rows[SETS])
{
    BL_SCRATCH(scratch, ctx);
    node_census *census = BL_NEW(scratch, node_census, tree->node_count);
    if (!bl_ok(ctx))
        return false;
    for (int64_t n = 0; n < tree->node_count; n++) {
        const bl_node *node = tree->nodes[n];
        census[n].spread = node->level.spread;
        for (int set = 0; !node->child && set < SETS; set++)
            memcpy(census[n].rows[set], rows[set] + node->first_leaf, node->leaves * sizeof **rows);
    }
    if (!bl_combine(ctx, census, tree->node_count, sizeof *census, add_censuses, false))
        return false;
    for (int64_t n = 0; n < tree->node_count; n++) {
        bl_node *node = tree->nodes[n];
        node->level.spread = census[n].spread;
        node->level.encloses = false;
        for (int set = 0; !node->child && set < SETS; set++)
            memcpy(rows[set] + node->first_leaf, census[n].rows[set], node->leaves * sizeof **rows);
    }
    return true;
}

/* Cuts the regions, in order, into runs of equal cost for each rank. Base and queries weigh the
 * same, so no team gets much more than twice its share of either. */
static void assign_regions(const bl_context *ctx, int64_t *const rows[SETS], bl_regions *regions)
{
    const int64_t count = regions->tree.root->leaves;
    double total[SETS] = {0}, before = 0;
    for (int set = 0; set < SETS; set++)
        for (int64_t r = 0; r < count; r++)
            total[set] += (double)rows[set][r];
    const int sets = total[QUERIES] > 0 ? SETS : 1;
    for (int64_t r = 0; r < count; r++) {
        double cost = 0;
        for (int set = 0; set < sets; set++)
            cost += (double)rows[set][r] / total[set] / sets;
        const int64_t rank = BL_MIN((int)((before + cost / 2) * ctx->ranks), ctx->ranks - 1);
        regions->owner[r] = (int)(rank * regions->teams / ctx->ranks);
        before += cost;
    }
}

static int64_t *count_by_team(bl_pool *pool, const bl_regions *regions, const int64_t *in_region)
{
    int64_t *in_team = BL_NEW(pool, int64_t, regions->teams);
    for (int64_t r = 0; in_team && r < regions->tree.root->leaves; r++)
        in_team[regions->owner[r]] += in_region[r];
    return in_team;
}

/* The ranks of one team call on different ranks of another. */
static bool form_teams(bl_context *ctx, bl_pool *pool, bl_regions *regions)
{
    const int teams = count_teams(ctx->ranks);
    *regions = (bl_regions){.teams = teams,
                            .own_team = (int)((int64_t)ctx->rank * teams / ctx->ranks),
                            .host = BL_NEW(pool, int, teams)};
    for (int team = 0; regions->host && team < teams; team++) {
        const int first = bl_group_first(ctx->ranks, teams, team);
        const int size = bl_group_first(ctx->ranks, teams, team + 1) - first;
        regions->host[team] = team == regions->own_team ? ctx->rank : first + ctx->rank % size;
    }
    return regions->host != NULL;
}

bool bl_regions_draw(bl_engine *engine, bl_pool *pool, bl_located *base, bl_located *queries,
                     bl_regions *regions)
{
    bl_context *ctx = engine->ctx;
    BL_SCRATCH(scratch, ctx);
    bl_rows sample;
    if (!form_teams(ctx, pool, regions) ||
        !gather_sample(engine, scratch, regions->teams, base->rows, &sample))
        return false;
    if (sample.count == 0)
        return true;
    const int64_t leaf_rows =
        bl_divide_up(sample.count, (int64_t)regions->teams * REGIONS_PER_TEAM);
    if (!bl_tree_outline(engine, pool, sample, (int)BL_MAX(leaf_rows, FEWEST_PER_REGION),
                         &regions->tree))
        return false;
    const int64_t count = regions->tree.root->leaves;
    const int64_t *members = locate(engine, scratch, &regions->tree, base->rows, true);
    const int64_t *sampled = locate(engine, scratch, &regions->tree, queries->rows, false);
    if (!members || !sampled)
        return false;
    int64_t *const rows[SETS] = {bl_copy(scratch, members, count, sizeof *members),
                                 bl_copy(scratch, sampled, count, sizeof *sampled)};
    regions->owner = BL_NEW(pool, int, count);
    if (!rows[BASE] || !rows[QUERIES] || !regions->owner)
        return false;
    count_queries_among(base->rows, members, rows[QUERIES]);
    if (!take_census(ctx, &regions->tree, rows))
        return false;
    assign_regions(ctx, rows, regions);
    base->in_team = count_by_team(pool, regions, members);
    queries->in_team = count_by_team(pool, regions, sampled);
    return bl_ok(ctx);
}

bool bl_regions_homes(bl_engine *engine, const bl_regions *regions, bl_rows queries,
                      bl_visits *visits)
{
    BL_SCRATCH(scratch, engine->ctx);
    const int64_t *in_region = locate(engine, scratch, &regions->tree, queries, false);
    if (!in_region || !bl_reserve_visits(visits, queries.count))
        return false;
    for (int64_t r = 0, query = 0; query < queries.count; r++)
        for (int64_t end = query + in_region[r]; query < end; query++)
            visits->entries[visits->count++] = (bl_visit){query, regions->host[regions->owner[r]]};
    return true;
}

/* In the copies of queries that go down the tree, id is the position from `first`. */
typedef struct reach_test {
    bl_engine *engine;
    const bl_regions *regions;
    int but;
    bl_lists lists;
    int64_t first;
    int *latest; /* per query: the team of its last visit, plus one */
    bl_visits *visits;
} reach_test;

/* Teams come in ascending order, so a repeat follows at once. */
static bool add_visits(const reach_test *test, bl_rows queries, int team)
{
    if (!bl_reserve_visits(test->visits, queries.count))
        return false;
    for (int64_t i = 0; i < queries.count; i++) {
        int64_t query = queries.row[i].id;
        if (test->latest[query] != team + 1)
            test->visits->entries[test->visits->count++] =
                (bl_visit){test->first + query, test->regions->host[team]};
        test->latest[query] = team + 1;
    }
    return true;
}

static bool test_node(const reach_test *test, const bl_node *node, bl_rows queries)
{
    const int *owner = test->regions->owner + node->first_leaf;
    if (owner[0] == test->but && owner[node->leaves - 1] == test->but)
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
        if (!node->child && owner[cell] == test->but)
            continue;
        bl_rows some = bl_rows_reaching(queries, reached, cell, room);
        if (node->child ? !test_node(test, &node->child[cell], some)
                        : !add_visits(test, some, owner[cell]))
            return false;
    }
    return true;
}

bool bl_regions_reached(bl_engine *engine, const bl_regions *regions, int but, bl_rows queries,
                        int64_t first, int64_t count, bl_lists lists, bl_visits *visits)
{
    BL_SCRATCH(scratch, engine->ctx);
    reach_test test = {engine, regions, but, lists, first, BL_NEW(scratch, int, count), visits};
    bl_rows some = {bl_copy(scratch, queries.row + first, count, sizeof(bl_row)), count,
                    queries.single};
    if (!test.latest || !some.row)
        return false;
    for (int64_t i = 0; i < count; i++)
        some.row[i].id = i;
    return test_node(&test, regions->tree.root, some);
}
