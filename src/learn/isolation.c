/* Isolation forest (Liu et al. 2008). Each tree is stored complete, in breadth-first order: node i
 * sends a row to 2i + 2 if its value in `column` is above `cut`, and otherwise to 2i + 1. A branch
 * that ends early goes on with an infinite cut, so scoring has no branches of its own. */
#include <math.h>

#include "base/elementary.h"
#include "base/random.h"
#include "learn/population.h"
#include "learn/scorer.h"
#include "stats/sample.h"
#include "stats/sort.h"

enum {
    DEPTH = 8,
    LEAVES = 1 << DEPTH, /* also the rows that a tree is grown on */
    NODES = LEAVES - 1,
    MOST_DRAWN = 1 << 16, /* by weight, for the trees to choose from */
    TILE_ROWS = 128,
    ABREAST = 8 /* rows that descend together, hiding each other's latency */
};

/* The mean depth of an unsuccessful search among so many rows. */
static double typical_path(int rows)
{
    if (rows <= 2)
        return rows == 2;
    return 2 * (bl_log(rows - 1.0) + 0.5772156649) - 2.0 * (rows - 1) / rows;
}

typedef struct grower {
    bl_table sample;
    bl_stream stream;
    int depth_limit;
    double unit; /* the typical path of the whole sample */
    int32_t *column;
    double *cut, *path;
} grower;

/* A column on which the rows differ, uniformly among those, and their range on it; or -1. */
static int choose_column(const grower *tree, int node, const int *rows, int count, double range[2])
{
    bl_stream order = bl_substream(tree->stream, node);
    for (int i = 0; i < tree->sample.columns; i++) {
        int column = (int)bl_random_permute(order, i, tree->sample.columns);
        range[0] = range[1] = bl_value(&tree->sample, rows[0], column);
        for (int r = 1; r < count; r++) {
            range[0] = fmin(range[0], bl_value(&tree->sample, rows[r], column));
            range[1] = fmax(range[1], bl_value(&tree->sample, rows[r], column));
        }
        if (range[0] < range[1])
            return column;
    }
    return -1;
}

static void grow(const grower *tree, int node, int depth, int *rows, int count)
{
    double range[2];
    int column =
        count > 1 && depth < tree->depth_limit ? choose_column(tree, node, rows, count, range) : -1;
    if (column < 0) {
        for (; node < NODES; node = 2 * node + 1)
            tree->cut[node] = INFINITY;
        tree->path[node - NODES] = (depth + typical_path(count)) / tree->unit;
        return;
    }
    double along = bl_random_uniform(tree->stream, node, 0);
    double cut = (1 - along) * range[0] + along * range[1];
    tree->column[node] = column;
    tree->cut[node] = cut >= range[0] && cut < range[1] ? cut : range[0];
    int low = 0;
    for (int r = 0; r < count; r++) {
        int row = rows[r];
        if (bl_value(&tree->sample, row, column) <= tree->cut[node]) {
            rows[r] = rows[low];
            rows[low++] = row;
        }
    }
    grow(tree, 2 * node + 1, depth + 1, rows, low);
    grow(tree, 2 * node + 2, depth + 1, rows + low, count - low);
}

static const ballast_option members_option =
    BL_INTEGER_OPTION("members", "100", 1, 100000, "trees in the forest");

/* Trees are tiny, so every rank grows them all. */
static bool fit(bl_context *ctx, bl_pool *pool, const bl_table *table, bl_options *options,
                uint64_t seed, bl_model *model, json_t *found)
{
    BL_SCRATCH(scratch, ctx);
    bl_table drawn;
    if (table->weight) {
        if (!bl_sample_population(ctx, scratch, table, seed, MOST_DRAWN, &drawn))
            return false;
        table = &drawn;
    }
    int64_t trees = bl_option_integer(options, &members_option);
    int size = (int)BL_MIN(LEAVES, table->rows.total);
    int32_t *column = BL_NEW(pool, int32_t, trees * NODES);
    double *cut = BL_NEW(pool, double, trees *NODES), *path = BL_NEW(pool, double, trees *LEAVES);
    if (!column || !cut || !path)
        return false;

    grower tree = {.unit = typical_path(size)};
    while (1 << tree.depth_limit < size)
        tree.depth_limit++;
    for (int64_t t = 0; t < trees; t++) {
        int64_t ids[LEAVES];
        int rows[LEAVES] = {0};
        tree.stream = bl_substream(bl_stream_for(seed, "isolation"), t);
        for (int r = 0; r < size; r++) {
            rows[r] = r;
            ids[r] = bl_random_permute(tree.stream, r, table->rows.total);
        }
        bl_release(scratch, tree.sample.values);
        if (!bl_share_rows(scratch, table, ids, size, &tree.sample))
            return false;
        tree.column = column + t * NODES;
        tree.cut = cut + t * NODES;
        tree.path = path + t * LEAVES;
        grow(&tree, 0, 0, rows, size);
    }
    json_object_set_new(found, "trees", json_integer(trees));
    json_object_set_new(found, "rows_per_tree", json_integer(size));
    return BL_MODEL_ADD(pool, model, {"column", BALLAST_INT32, trees, NODES, column},
                        {"cut", BALLAST_FLOAT64, trees, NODES, cut},
                        {"path", BALLAST_FLOAT64, trees, LEAVES, path});
}

/* A tree for scoring. Integer keys order as the values do, and compare in fewer instructions. */
typedef struct splits {
    uint64_t cut[LEAVES];
    const uint64_t *column[LEAVES]; /* each TILE_ROWS keys */
} splits;

/* Nodes count from 1 here, which saves an addition per step. */
static void add_paths(const splits *tree, const double *path, double *total)
{
    for (int first = 0; first < TILE_ROWS; first += ABREAST) {
        size_t node[ABREAST] = {1, 1, 1, 1, 1, 1, 1, 1};
#pragma GCC unroll 8
        for (int depth = 0; depth < DEPTH; depth++) {
#pragma GCC unroll 8
            for (int r = 0; r < ABREAST; r++)
                node[r] += node[r] + (tree->cut[node[r]] < tree->column[node[r]][first + r]);
        }
#pragma GCC unroll 8
        for (int r = 0; r < ABREAST; r++)
            total[first + r] += path[node[r] - LEAVES];
    }
}

static bool score(bl_context *ctx, const bl_model *model, const bl_table *table, double *scores)
{
    BL_SCRATCH(scratch, ctx);
    const bl_model_array *path = bl_model_get(ctx, model, "path", BALLAST_FLOAT64, -1, LEAVES);
    int64_t trees = path ? path->rows : 0;
    const double *cut = bl_model_values(ctx, model, "cut", BALLAST_FLOAT64, trees, NODES);
    const int32_t *column = bl_model_values(ctx, model, "column", BALLAST_INT32, trees, NODES);
    splits *forest = BL_NEW(scratch, splits, trees);
    uint64_t *tile = BL_NEW(scratch, uint64_t, (int64_t)table->columns * TILE_ROWS);
    if (!path || !cut || !column || !tile || !forest)
        return false;
    for (int64_t i = 0; i < trees * NODES; i++) {
        if (column[i] < 0 || column[i] >= table->columns)
            return bl_model_damaged(ctx, model, "column");
        forest[i / NODES].cut[i % NODES + 1] = bl_key_of_double(cut[i]);
        forest[i / NODES].column[i % NODES + 1] = tile + (int64_t)column[i] * TILE_ROWS;
    }
    for (int64_t first = 0; first < table->rows.count; first += TILE_ROWS) {
        int count = (int)BL_MIN(TILE_ROWS, table->rows.count - first);
        double total[TILE_ROWS] = {0};
        for (int r = 0; r < count; r++) {
            for (int c = 0; c < table->columns; c++)
                tile[(int64_t)c * TILE_ROWS + r] = bl_key_of_double(bl_value(table, first + r, c));
        }
        for (int64_t t = 0; t < trees; t++)
            add_paths(forest + t, (const double *)path->values + t * LEAVES, total);
        for (int r = 0; r < count; r++)
            scores[first + r] = bl_exp(-M_LN2 * total[r] / (double)trees);
        if (!bl_progress(ctx, first, table->rows.count))
            return false;
    }
    return true;
}

const bl_scorer bl_isolation_scorer = {
    {"isolation", BALLAST_SCORER, "isolation forest; a score above 0.5 marks an outlier",
     BALLAST_NEEDS_COMPLETE_ROWS, BL_OPTIONS(&members_option)},
    .cost = {.buffer_mb = 2, .row = 8, .row_us = 0.03, .cell_us = 0.002, .model_kb = 500},
    .output = "score",
    .threshold = 0.5,
    .fit = fit,
    .score = score};
