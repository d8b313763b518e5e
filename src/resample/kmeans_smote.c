/* k-means SMOTE (Douzas et al. 2018): SMOTE inside the clusters where the class is strong, with
 * more rows for the clusters where it is sparse. */
#include <math.h>

#include "base/elementary.h"
#include "comm/collective.h"
#include "neighbor/kmeans.h"
#include "resample/draw.h"
#include "resample/interpolate.h"
#include "stats/sum.h"

typedef struct clustering {
    int count;
    const int64_t *of_row;
    int64_t *size;
} clustering;

static bl_points cluster_members(bl_pool *pool, const clustering *clusters, bl_points members,
                                 int cluster)
{
    uint8_t *chosen = BL_NEW(pool, uint8_t, members.count);
    for (int64_t i = 0; chosen && i < members.count; i++)
        chosen[i] = clusters->of_row[members.rows[i]] == cluster;
    return bl_points_where(pool, members, chosen);
}

static double distance(const bl_table *table, bl_metric metric, const double *a, const double *b)
{
    double squared = 0;
    for (int j = 0; j < table->columns; j++) {
        double gap = (a[j] - b[j]) * (metric.scale ? metric.scale[j] : 1);
        squared += table->column[j].categorical ? (a[j] != b[j]) * metric.mismatch : gap * gap;
    }
    return sqrt(squared);
}

/* Over all pairs within each block of the shuffled points: every pair if there is one block, and
 * otherwise a sample in which all points take an equal part. */
static bool mean_distance(const bl_step *step, bl_points points, double *mean)
{
    BL_SCRATCH(scratch, step->ctx);
    bl_table group;
    bl_table mixed;
    int columns = step->table->columns;
    double *block = BL_NEW(scratch, double, (int64_t)BL_BLOCK_ROWS *columns);
    if (!block || !bl_points_table(step->ctx, scratch, points, &group) ||
        !bl_table_sample(step->ctx, scratch, &group, step->seed, group.rows.total, &mixed))
        return false;
    bl_sum sum = {0};
    int64_t pairs = 0;
    for (int64_t first = 0; first < mixed.rows.count; first += BL_BLOCK_ROWS) {
        int64_t rows = BL_MIN(BL_BLOCK_ROWS, mixed.rows.count - first);
        bl_table_rows(&mixed, first, rows, block);
        double block_sum = 0;
        for (int64_t a = 1; a < rows; a++)
            for (int64_t b = 0; b < a; b++)
                block_sum +=
                    distance(&mixed, step->metric, block + a * columns, block + b * columns);
        bl_sum_add(&sum, block_sum);
        pairs += rows * (rows - 1) / 2;
    }
    *mean = bl_sum_total(step->ctx, sum);
    *mean /= (double)bl_total_of(step->ctx, pairs);
    return bl_ok(step->ctx);
}

static double share_needed(const bl_step *step, int label)
{
    if (bl_step_setting(step->settings, "clusters") == 1)
        return 0;
    if (bl_step_setting(step->settings, "threshold") >= 0)
        return bl_step_setting(step->settings, "threshold");
    int64_t all_growth = 0;
    for (int c = 0; c < step->table->classes.count; c++)
        all_growth += bl_step_growth(step, c);
    return (double)bl_step_growth(step, label) / (2 * (double)all_growth);
}

/* log(D^e / q) for each cluster that qualifies, and NaN for the others. */
static bool log_sparsities(const bl_step *step, const clustering *clusters, int label,
                           double *sparsity)
{
    BL_SCRATCH(scratch, step->ctx);
    bl_points members = bl_step_class(step, label);
    int64_t *held = BL_NEW(scratch, int64_t, clusters->count);
    for (int64_t i = 0; held && i < members.count; i++)
        held[clusters->of_row[members.rows[i]]]++;
    if (!held || !bl_total(step->ctx, held, clusters->count))
        return false;
    double needed = share_needed(step, label);
    bool any = false;
    for (int g = 0; g < clusters->count; g++) {
        BL_SCRATCH(round, step->ctx);
        double q = (double)held[g];
        double mean = 0;
        sparsity[g] = NAN;
        if (held[g] <= step->k || q / (double)clusters->size[g] < needed)
            continue;
        if (!mean_distance(step, cluster_members(round, clusters, members, g), &mean))
            return false;
        double exponent = 0.16 * bl_pow(bl_log(q) / bl_log(1.6), 1.8);
        sparsity[g] = mean > 0 ? exponent * bl_log(mean) - bl_log(q) : -(double)INFINITY;
        any = true;
    }
    return any ||
           bl_fail(step->ctx, BALLAST_ERR_INPUT,
                   "in none of the %d clusters does class %s have %d rows and reach the threshold, "
                   "a share of %g; lower {threshold} or raise {clusters}",
                   clusters->count, bl_step_class_name(step, label), step->k + 1, needed);
}

/* The new rows of each cluster, the same on every rank. */
static int64_t *share_among(const bl_step *step, bl_pool *pool, int label, const double *sparsity,
                            int count)
{
    bl_context *ctx = step->ctx;
    int64_t *weight = BL_NEW(pool, int64_t, count);
    if (!weight)
        return NULL;
    double top = -(double)INFINITY;
    for (int g = 0; g < count; g++)
        top = fmax(top, sparsity[g]);
    for (int g = 0; g < count; g++)
        if (!isnan(sparsity[g]))
            weight[g] = sparsity[g] == top
                            ? BL_MAX_SHARE_WEIGHT
                            : (int64_t)(bl_exp(sparsity[g] - top) * BL_MAX_SHARE_WEIGHT);
    int64_t mine = ctx->rank == 0 ? count : 0;
    int64_t *share = bl_share_out(ctx, pool, bl_step_stream(step, "kmeans-smote.share", label),
                                  weight, mine, bl_step_growth(step, label));
    return share ? bl_allgather(ctx, pool, share, mine, sizeof *share, &mine) : NULL;
}

static bool grow_class(bl_step *step, const clustering *clusters, int label)
{
    BL_SCRATCH(scratch, step->ctx);
    double *sparsity = BL_NEW(scratch, double, clusters->count);
    if (!sparsity || !log_sparsities(step, clusters, label, sparsity))
        return false;
    const int64_t *share = share_among(step, scratch, label, sparsity, clusters->count);
    for (int g = 0; share && g < clusters->count; g++) {
        BL_SCRATCH(round, step->ctx);
        bl_interpolation between = bl_interpolation_in_class(step, label);
        between.partners = cluster_members(round, clusters, between.seeds, g);
        between.seeds = between.partners;
        if (!bl_interpolate_uniformly(step, &between, share[g]))
            return false;
    }
    return share != NULL;
}

static bool run(bl_step *step)
{
    const bl_table *table = step->table;
    for (int c = 0; c < table->classes.count; c++)
        if (bl_step_growth(step, c) > 0 && !bl_check_k_in_class(step, c))
            return false;
    int count = (int)bl_step_setting(step->settings, "clusters");
    clustering clusters = {.count = count, .size = BL_NEW(step->pool, int64_t, count)};
    bl_clusters found;
    if (!clusters.size ||
        !bl_check_k(step, "clusters", count, table->rows.total, "the table", table->rows.total) ||
        !bl_kmeans(step->ctx, step->pool, bl_step_rows(step), step->metric, count,
                   bl_step_stream(step, "kmeans-smote.clusters", 0), &found))
        return false;
    clusters.of_row = found.cluster;
    for (int64_t row = 0; row < table->rows.count; row++)
        clusters.size[found.cluster[row]]++;
    if (!bl_total(step->ctx, clusters.size, count))
        return false;
    for (int c = 0; c < table->classes.count; c++)
        if (bl_step_growth(step, c) > 0 && !grow_class(step, &clusters, c))
            return false;
    return true;
}

const bl_sampler bl_kmeans_smote_sampler = {
    {"kmeans-smote", BALLAST_OVER_SAMPLER, "smote inside the clusters that a class holds",
     BL_FEATURES_AND_LABELS,
     BL_OPTIONS(
         BL_NEIGHBORS("2"),
         BL_OWN(BL_INTEGER_OPTION("clusters", "8", 1, 1 << 16, "clusters to find")),
         BL_OWN(BL_REAL_OPTION("threshold", "auto", 0, 1e9,
                               "the share of a cluster that a class must hold", .words = "auto")))},
    .run = run,
    .cost = {BL_TARGETED_ROWS, BL_ALL_ROWS, 6, 24}};
