#include "learn/boost_model.h"

#include <string.h>

enum { MASK_BYTES = BL_BIN_MASK_BYTES, BATCH_BYTES = 1 << 20 };
enum { PRIOR, TREE_START, ROOT, COLUMN, CHILD, VALUE, RIGHT, ARRAYS };

typedef struct boosted {
    bl_bins bins;
    int outputs;
    int64_t trees, nodes;
    const float *prior, *value;
    const int32_t *tree_start, *root, *column, *child;
    const uint8_t *right;
    bl_branches branches;
    const uint8_t *upper_levels; /* per tree */
} boosted;

/* Negative counts match any. */
static void list_arrays(const bl_model *model, int64_t trees, int64_t nodes, bl_model_array *arrays)
{
    const int members = model->members;
    arrays[PRIOR] =
        (bl_model_array){"prior", BALLAST_FLOAT32, members, bl_outputs(model->classes), NULL};
    arrays[TREE_START] = (bl_model_array){"tree_start", BALLAST_INT32, members + 1, 1, NULL};
    arrays[ROOT] = (bl_model_array){"root", BALLAST_INT32, trees, 1, NULL};
    arrays[COLUMN] = (bl_model_array){"column", BALLAST_INT32, nodes, 1, NULL};
    arrays[CHILD] = (bl_model_array){"child", BALLAST_INT32, nodes, 1, NULL};
    arrays[VALUE] = (bl_model_array){"value", BALLAST_FLOAT32, nodes, 1, NULL};
    arrays[RIGHT] = (bl_model_array){"right", BALLAST_UINT8, nodes, MASK_BYTES, NULL};
}

bool bl_boost_store(bl_pool *pool, const bl_forest *forests, const float *prior, bl_model *model)
{
    int64_t trees = 0, nodes = 0;
    for (int k = 0; k < model->members; k++) {
        trees += forests[k].tree_count;
        nodes += forests[k].node_count;
    }
    if (!bl_require_few_nodes(pool->ctx, nodes))
        return false;
    int32_t *tree_start = BL_NEW(pool, int32_t, model->members + 1);
    int32_t *root = BL_NEW(pool, int32_t, trees);
    int32_t *column = BL_NEW(pool, int32_t, nodes), *child = BL_NEW(pool, int32_t, nodes);
    float *value = BL_NEW(pool, float, nodes);
    uint8_t *right = bl_alloc(pool, nodes, MASK_BYTES);
    if (!tree_start || !root || !column || !child || !value || !right)
        return false;
    for (int32_t k = 0, first = 0; k < model->members; k++) {
        const bl_forest *forest = &forests[k];
        tree_start[k + 1] = tree_start[k] + (int32_t)forest->tree_count;
        for (int64_t t = 0; t < forest->tree_count; t++)
            root[tree_start[k] + t] = first + forest->roots[t];
        for (int64_t n = 0; n < forest->node_count; n++) {
            column[first + n] = forest->nodes[n].column;
            child[first + n] = first + forest->nodes[n].child;
            value[first + n] = forest->nodes[n].value;
            memcpy(right + (first + n) * MASK_BYTES, forest->nodes[n].right, MASK_BYTES);
        }
        first += (int32_t)forest->node_count;
    }

    const void *values[ARRAYS] = {prior, tree_start, root, column, child, value, right};
    bl_model_array arrays[ARRAYS];
    list_arrays(model, trees, nodes, arrays);
    for (int a = 0; a < ARRAYS; a++) {
        arrays[a].values = values[a];
        if (!bl_model_add(pool, model, arrays[a]))
            return false;
    }
    return true;
}

void bl_boost_rescale(bl_model *model, double slope, const double *bias)
{
    const bl_model_array *priors = bl_model_find(model, "prior"),
                         *values = bl_model_find(model, "value");
    float *prior = (float *)priors->values, *value = (float *)values->values;
    for (int64_t i = 0; i < priors->rows * priors->columns; i++)
        prior[i] = (float)(slope * prior[i] + bias[i % priors->columns]);
    for (int64_t n = 0; n < values->rows; n++)
        value[n] = (float)(slope * value[n]);
}

/* The array that could make a walk leave the nodes or never end, or NULL. */
static const char *unsound_array(const boosted *m, int members)
{
    static const uint8_t no_bits[MASK_BYTES];
    if (m->tree_start[0] != 0 || m->tree_start[members] != m->trees)
        return "tree_start";
    for (int k = 0; k < members; k++)
        if (m->tree_start[k] > m->tree_start[k + 1])
            return "tree_start";
    for (int64_t t = 0; t < m->trees; t++)
        if (m->root[t] < 0 || m->root[t] >= m->nodes)
            return "root";
    for (int64_t n = 0; n < m->nodes; n++) {
        if (m->column[n] < 0 || m->column[n] >= m->bins.columns)
            return "column";
        bool leaf = m->child[n] == n && !memcmp(m->right + n * MASK_BYTES, no_bits, MASK_BYTES);
        if (!leaf && (m->child[n] <= n || m->child[n] >= m->nodes - 1))
            return "child";
    }
    return NULL;
}

static bool load(bl_context *ctx, const bl_model *model, boosted *m)
{
    bl_model_array arrays[ARRAYS];
    list_arrays(model, -1, -1, arrays);
    for (int a = 0; a < ARRAYS; a++) {
        int64_t rows = a > COLUMN ? arrays[COLUMN].rows : arrays[a].rows;
        const bl_model_array *found =
            bl_model_get(ctx, model, arrays[a].name, arrays[a].type, rows, arrays[a].columns);
        if (!found)
            return false;
        arrays[a] = *found;
    }
    *m = (boosted){.outputs = bl_outputs(model->classes),
                   .trees = arrays[ROOT].rows,
                   .nodes = arrays[COLUMN].rows,
                   .prior = arrays[PRIOR].values,
                   .value = arrays[VALUE].values,
                   .tree_start = arrays[TREE_START].values,
                   .root = arrays[ROOT].values,
                   .column = arrays[COLUMN].values,
                   .child = arrays[CHILD].values,
                   .right = arrays[RIGHT].values};
    if (!bl_bins_load(ctx, model, &m->bins))
        return false;
    const char *unsound = unsound_array(m, model->members);
    return !unsound || bl_model_damaged(ctx, model, unsound);
}

/* For bins whose columns lie `stride` apart. */
static bool prepare_branches(bl_pool *pool, const bl_model *model, int64_t stride, boosted *m)
{
    bl_branch *branches = BL_NEW(pool, bl_branch, m->nodes);
    int64_t *offsets = BL_NEW(pool, int64_t, m->nodes);
    uint8_t *upper_levels = BL_NEW(pool, uint8_t, m->trees);
    if (!branches || !offsets || !upper_levels)
        return false;
    for (int64_t n = m->nodes - 1; n >= 0; n--) {
        offsets[n] = m->column[n] * stride;
        bl_set_branch(branches, (int32_t)n, m->child[n], m->right + n * MASK_BYTES);
        if (branches[n].height == UINT8_MAX)
            return bl_model_damaged(pool->ctx, model, "child");
    }
    m->branches = (bl_branches){branches, offsets, m->right, MASK_BYTES};
    for (int64_t t = 0; t < m->trees; t++)
        upper_levels[t] =
            (uint8_t)pool->ctx->kernels->branches->upper_levels(m->branches, m->root[t]);
    m->upper_levels = upper_levels;
    return true;
}

typedef struct batch {
    int count, most;
    int64_t stride, *rows;
    uint8_t *bins;
    double *sums;
} batch;

static void next_batch(const boosted *m, const bl_table *table, const uint8_t *member, int scorer,
                       int64_t *cursor, batch *some)
{
    for (some->count = 0; some->count < some->most && *cursor < table->rows.count;) {
        int64_t *rows = some->rows + some->count;
        const int count = bl_next_scored_rows(table, member, scorer, cursor, rows);
        bl_bin_rows(&m->bins, table, rows, count, some->bins + some->count, some->stride);
        some->count += count;
    }
}

/* Adds share times the member's logits. */
static void score_rows(const bl_context *ctx, const boosted *m, int member, const batch *some,
                       double share, double *logits)
{
    double *restrict sums = some->sums;
    const int count = some->count;
    for (int k = 0; k < m->outputs; k++) {
        int32_t leaf[BL_DESCENT_ROWS];
        for (int i = 0; i < count; i++)
            sums[i] = m->prior[member * m->outputs + k];
        for (int64_t t = (int64_t)m->tree_start[member] + k; t < m->tree_start[member + 1];
             t += m->outputs) {
            ctx->kernels->branches->descend(m->branches, m->root[t], m->upper_levels[t], some->bins,
                                            count, leaf);
            for (int i = 0; i < count; i++)
                sums[i] += (double)m->value[leaf[i]];
        }
        for (int i = 0; i < count; i++)
            logits[some->rows[i] * m->outputs + k] += share * sums[i];
    }
}

bool bl_boost_predict(bl_context *ctx, const bl_model *model, const bl_table *table,
                      const uint8_t *member, double *logits)
{
    BL_SCRATCH(scratch, ctx);
    boosted m;
    const int64_t blocks = BL_MIN(bl_divide_up(table->rows.count, BL_BLOCK_ROWS),
                                  BATCH_BYTES / BL_BLOCK_ROWS / BL_MAX(model->columns, 1));
    const int most = (int)BL_MIN(BL_MAX(blocks, 1) * BL_BLOCK_ROWS, BL_DESCENT_ROWS);
    batch some = {0,
                  most,
                  bl_column_stride(most),
                  BL_NEW(scratch, int64_t, most),
                  BL_NEW(scratch, uint8_t, bl_column_stride(most) * model->columns),
                  BL_NEW(scratch, double, most)};
    if (!some.rows || !some.bins || !some.sums || !load(ctx, model, &m) ||
        !prepare_branches(scratch, model, some.stride, &m))
        return false;
    memset(logits, 0, (size_t)(table->rows.count * m.outputs) * sizeof *logits);
    const int passes = member ? model->members : 1; /* without `member`, all score the same bins */
    for (int pass = 0; pass < passes; pass++)
        for (int64_t cursor = 0; cursor < table->rows.count;) {
            next_batch(&m, table, member, pass, &cursor, &some);
            for (int k = pass; k < (member ? pass + 1 : model->members) && bl_go_on(ctx); k++)
                score_rows(ctx, &m, k, &some, member ? 1 : 1.0 / model->members, logits);
            if (!bl_progress(ctx, pass * table->rows.count + cursor, passes * table->rows.count))
                return false;
        }
    return true;
}
