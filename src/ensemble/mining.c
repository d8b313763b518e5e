/* The ensembles that score the larger classes after each fit, and go on with their hardest rows. */
#include <math.h>
#include <string.h>

#include "base/elementary.h"
#include "comm/collective.h"
#include "ensemble/ensemble.h"
#include "learn/single_fit.h"
#include "stats/sort.h"

/* One class's candidates on this rank, the hardest with the smallest keys. */
typedef struct ranked_rows {
    bl_keyed *entries; /* with shuffled ids, since trees give many rows one score */
    int64_t *rows;
    int64_t count;
} ranked_rows;

/* against_minority: by the class's odds against the minority, rather than its own probability. */
static bool rank_class(bl_pool *pool, const bl_builder *builder, const double *logs,
                       const uint8_t *candidate, int j, bool against_minority, ranked_rows *ranked)
{
    const bl_table *table = builder->table;
    const bl_stream order = bl_stream_for(bl_member_seed(builder), "ensemble.ties");
    *ranked = (ranked_rows){BL_NEW(pool, bl_keyed, table->rows.count),
                            BL_NEW(pool, int64_t, table->rows.count), 0};
    if (!ranked->entries || !ranked->rows)
        return false;
    for (int64_t row = 0; row < table->rows.count; row++) {
        if (table->label[row] != j || (candidate && !candidate[row]))
            continue;
        const double *p = logs + row * table->classes.count;
        double ease = against_minority ? p[j] - p[builder->minority] : p[j];
        const int64_t id = bl_random_permute(order, table->rows.first + row, table->rows.total);
        ranked->rows[ranked->count] = row;
        ranked->entries[ranked->count++] = (bl_keyed){bl_key_of_double(ease), id};
    }
    return true;
}

static bool keep_hardest(const bl_builder *builder, ranked_rows ranked, int64_t wanted,
                         uint8_t *kept)
{
    BL_SCRATCH(scratch, builder->ctx);
    uint8_t *hard = BL_NEW(scratch, uint8_t, ranked.count);
    if (!hard || !bl_select_smallest(builder->ctx, ranked.entries, ranked.count, wanted, hard))
        return false;
    for (int64_t i = 0; i < ranked.count; i++)
        kept[ranked.rows[i]] = hard[i];
    return true;
}

static bool is_larger(const bl_builder *builder, int j)
{
    return j != builder->minority && builder->plan[j].rows > 0;
}

typedef struct mining {
    const bl_table *table;
    double *drawn;     /* the next member's weight for each row */
    double *sum;       /* per row and class: the log-probabilities so far */
    int64_t *mistaken; /* per class: the rows that the first member takes for the minority */
    double *offset;    /* per class: what is added to its mean logit */
} mining;

static void describe_mining(bl_state *state, void *user)
{
    const mining *work = user;
    const bl_table *table = work->table;
    bl_state_rows(state, work->drawn, table->rows.count, sizeof(double));
    bl_state_rows(state, work->sum, table->rows.count,
                  (size_t)table->classes.count * sizeof(double));
    bl_state_shared(state, work->mistaken, table->classes.count, sizeof *work->mistaken);
}

static bool count_mistaken(const bl_builder *builder, const mining *work)
{
    const bl_table *table = builder->table;
    for (int64_t row = 0; row < table->rows.count; row++) {
        const double *logs = work->sum + row * table->classes.count;
        work->mistaken[table->label[row]] += logs[table->label[row]] < logs[builder->minority];
    }
    return bl_total(builder->ctx, work->mistaken, table->classes.count);
}

/* The later members saw few easy rows, so their logits are offset by an unknown amount. The first
 * saw a fair draw, and the ensemble is made to take as many rows for the minority as that one did.
 */
static bool find_offsets(const bl_builder *builder, const mining *work)
{
    for (int j = 0; j < builder->table->classes.count; j++) {
        BL_SCRATCH(scratch, builder->ctx);
        ranked_rows ranked;
        bl_keyed first_right;
        if (!is_larger(builder, j))
            continue;
        if (!rank_class(scratch, builder, work->sum, NULL, j, true, &ranked) ||
            !bl_select(builder->ctx, ranked.entries, ranked.count,
                       BL_MIN(work->mistaken[j], builder->plan[j].rows - 1), &first_right))
            return false;
        const double margin = bl_double_of_key(first_right.key) / builder->members;
        /* Classes that lie apart keep the boundary in the gap between them. */
        const bool settled = builder->members == 1 || (work->mistaken[j] == 0 && margin > 0);
        work->offset[j] = settled ? 0 : 1e-9 - margin;
    }
    return true;
}

static bool mine_once(bl_builder *builder, void *user)
{
    bl_context *ctx = builder->ctx;
    BL_SCRATCH(scratch, ctx);
    const mining *work = user;
    const bl_table *table = builder->table;
    bl_model member;
    if (!bl_fit_member(builder, scratch, work->drawn, &member))
        return false;
    const double *logs = bl_fit_log_probabilities(ctx, scratch, &member, table);
    uint8_t *chosen = BL_NEW(scratch, uint8_t, table->rows.count);
    if (!logs || !chosen)
        return false;
    for (int64_t at = 0; at < table->rows.count * table->classes.count; at++)
        work->sum[at] += logs[at];
    if (builder->members == 1 && !count_mistaken(builder, work))
        return false;
    if (builder->members == builder->wanted)
        return true;
    for (int j = 0; j < table->classes.count; j++) {
        BL_SCRATCH(one_class, ctx);
        ranked_rows ranked;
        if (is_larger(builder, j) &&
            !(rank_class(one_class, builder, work->sum, NULL, j, false, &ranked) &&
              keep_hardest(builder, ranked, builder->plan[j].hardest, chosen)))
            return false;
    }
    for (int64_t row = 0; row < table->rows.count; row++)
        if (chosen[row] || work->drawn[row] != 0 || table->label[row] == builder->minority)
            work->drawn[row] = bl_row_weight(table, row);
    return true;
}

/* Sung and Poggio 1998. Hard rows join the earlier ones: alone, they are mostly noise. */
static bool mine_hard_negatives(bl_builder *builder)
{
    BL_SCRATCH(scratch, builder->ctx);
    const bl_table *table = builder->table;
    const int classes = table->classes.count;
    mining work = {table, BL_NEW(scratch, double, table->rows.count),
                   BL_NEW(scratch, double, table->rows.count *classes),
                   BL_NEW(scratch, int64_t, classes), BL_NEW(builder->pool, double, classes)};
    return bl_ok(builder->ctx) && bl_draw_balanced(builder, table, NULL, work.drawn) &&
           bl_run_rounds(builder, (bl_rounds){mine_once, describe_mining, &work}) &&
           find_offsets(builder, &work) &&
           BL_MODEL_ADD(builder->pool, builder->model,
                        {"offset", BALLAST_FLOAT64, classes, 1, work.offset});
}

typedef struct cascade {
    const bl_builder *builder;
    uint8_t *in_pool;
    int64_t *pool_rows; /* per class, without the rows that only tie with the last */
    double *threshold;  /* per stage and class: the minority's log-odds, below which rows leave */
    double
        *log_share; /* per stage and class: of the class's weight, in the pool that it drew from */
} cascade;

static bool shrink_pool(const bl_builder *builder, const double *logs, int j, const cascade *state)
{
    BL_SCRATCH(scratch, builder->ctx);
    int64_t fewest = builder->plan[j].hardest;
    double staying = bl_pow((double)fewest / (double)builder->plan[j].rows,
                            1.0 / BL_MAX(1, builder->wanted - 1));
    int64_t stay = BL_MAX(fewest, (int64_t)rint(staying * (double)state->pool_rows[j]));
    ranked_rows ranked;
    bl_keyed last;
    if (!rank_class(scratch, builder, logs, state->in_pool, j, true, &ranked) ||
        !bl_select(builder->ctx, ranked.entries, ranked.count, stay - 1, &last))
        return false;
    state->threshold[(builder->members - 1) * builder->table->classes.count + j] =
        -bl_double_of_key(last.key);
    state->pool_rows[j] = stay;
    /* Rows that tie with the last stay too, as they will when the model is applied. */
    for (int64_t i = 0; i < ranked.count; i++)
        state->in_pool[ranked.rows[i]] = ranked.entries[i].key <= last.key;
    return true;
}

static void describe_cascade(bl_state *state, void *user)
{
    const cascade *stages = user;
    const bl_table *table = stages->builder->table;
    const int64_t classes = table->classes.count;
    bl_state_shared(state, stages->pool_rows, classes, sizeof(int64_t));
    bl_state_shared(state, stages->threshold, stages->builder->members * classes, sizeof(double));
    bl_state_shared(state, stages->log_share, stages->builder->members * classes, sizeof(double));
    bl_state_rows(state, stages->in_pool, table->rows.count, 1);
}

/* Notes the pools' shares for the next stage. A pool whose weights cancel ends the cascade. */
static bool measure_pools(bl_builder *builder, const cascade *state)
{
    BL_SCRATCH(scratch, builder->ctx);
    const int classes = builder->table->classes.count;
    const bl_signed_weight *left =
        bl_signed_class_weights(builder->ctx, scratch, builder->table, state->in_pool);
    for (int j = 0; left && j < classes; j++) {
        if (!is_larger(builder, j))
            continue;
        const bl_signed_weight all = builder->plan[j].weight;
        const double share = (left[j].positive - left[j].negative) / (all.positive - all.negative);
        if (share > 0)
            state->log_share[builder->members * classes + j] = bl_log(share);
        else
            builder->wanted = builder->members;
    }
    return left != NULL;
}

static bool add_stage(bl_builder *builder, void *user)
{
    BL_SCRATCH(scratch, builder->ctx);
    const cascade *state = user;
    const bl_table *table = builder->table;
    if (!measure_pools(builder, state) || builder->members == builder->wanted)
        return bl_ok(builder->ctx);
    double *drawn = BL_NEW(scratch, double, table->rows.count);
    bl_model member;
    if (!drawn || !bl_draw_balanced(builder, table, state->in_pool, drawn) ||
        !bl_fit_member(builder, scratch, drawn, &member))
        return false;
    const double *logs = bl_fit_log_probabilities(builder->ctx, scratch, &member, table);
    for (int j = 0; j < table->classes.count; j++) {
        if (!logs || (is_larger(builder, j) && !shrink_pool(builder, logs, j, state)))
            return false;
    }
    return true;
}

/* BalanceCascade (Liu et al. 2009). */
static bool build_cascade(bl_builder *builder)
{
    bl_context *ctx = builder->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_table *table = builder->table;
    int classes = table->classes.count;
    cascade state = {builder, BL_NEW(scratch, uint8_t, table->rows.count),
                     BL_NEW(scratch, int64_t, classes),
                     BL_NEW(builder->pool, double, (int64_t)builder->wanted *classes),
                     BL_NEW(builder->pool, double, (int64_t)builder->wanted *classes)};
    const int32_t *minority =
        bl_copy(builder->pool, &(int32_t){builder->minority}, 1, sizeof *minority);
    if (!bl_ok(ctx))
        return false;
    for (int j = 0; j < classes; j++)
        state.pool_rows[j] = builder->plan[j].rows;
    memset(state.in_pool, 1, (size_t)table->rows.count);
    return bl_run_rounds(builder, (bl_rounds){add_stage, describe_cascade, &state}) &&
           BL_MODEL_ADD(builder->pool, builder->model,
                        {"threshold", BALLAST_FLOAT64, builder->members, classes, state.threshold},
                        {"log_share", BALLAST_FLOAT64, builder->members, classes, state.log_share},
                        {"minority", BALLAST_INT32, 1, 1, minority});
}

/* A stage's log-odds are those against its pool, and the pool's share turns them into those against
 * the whole class. A row gets their mean over the stages that it reaches, since later ones never
 * saw rows like it. The memory counts those stages, and is negative once the row is dismissed. */
static void average_odds(const bl_tally *tally, int minority, const double *threshold,
                         const double *log_share)
{
    const int classes = tally->model->classes;
    for (int64_t at = 0; at < tally->rows * classes; at += classes) {
        for (int j = 0; j < classes; j++) {
            double *stages = &tally->memory[at + j], *mean = &tally->total[at + j];
            if (*stages < 0)
                continue;
            const double odds = tally->scores[at + j] - tally->scores[at + minority];
            *mean += (odds + log_share[j] - *mean) / ++*stages;
            if (-odds < threshold[j])
                *stages = -1;
        }
    }
}

/* The rule of a model without the pools' shares: the mean margin over the thresholds, in which that
 * of a stage that dismisses a row stands for the stages after it. */
static void average_margins(const bl_tally *tally, int minority, const double *threshold)
{
    const int classes = tally->model->classes;
    for (int64_t at = 0; at < tally->rows * classes; at += classes) {
        for (int j = 0; j < classes; j++) {
            double *margin = &tally->memory[at + j];
            if (*margin <= 0)
                *margin = tally->scores[at + j] - tally->scores[at + minority] + threshold[j];
            tally->total[at + j] += *margin / tally->members;
        }
    }
}

static bool count_stage(bl_context *ctx, const bl_tally *tally)
{
    int classes = tally->model->classes;
    const double *thresholds =
        bl_model_values(ctx, tally->model, "threshold", BALLAST_FLOAT64, tally->members, classes);
    const int32_t *minority = bl_model_values(ctx, tally->model, "minority", BALLAST_INT32, 1, 1);
    if (!thresholds || !minority)
        return false;
    const double *threshold = thresholds + tally->member * classes;
    if (*minority < 0 || *minority >= classes)
        return bl_model_damaged(ctx, tally->model, "minority");
    if (!bl_model_find(tally->model, "log_share")) {
        average_margins(tally, *minority, threshold);
        return true;
    }
    const double *shares =
        bl_model_values(ctx, tally->model, "log_share", BALLAST_FLOAT64, tally->members, classes);
    if (shares)
        average_odds(tally, *minority, threshold, shares + tally->member * classes);
    return shares != NULL;
}

static bool average_logits(bl_context *ctx, const bl_tally *tally)
{
    const int classes = tally->model->classes;
    for (int64_t at = 0; at < tally->rows * classes; at++)
        tally->total[at] += tally->scores[at] / tally->members;
    if (tally->member > 0 || !bl_model_find(tally->model, "offset"))
        return true;
    const double *offset =
        bl_model_values(ctx, tally->model, "offset", BALLAST_FLOAT64, classes, 1);
    for (int64_t at = 0; offset && at < tally->rows * classes; at++)
        tally->total[at] += offset[at % classes];
    return offset != NULL;
}

const bl_ensemble bl_cascade_ensemble = {
    {"cascade", BALLAST_ENSEMBLE,
     "BalanceCascade: each stage draws from the rows that earlier ones found hard",
     BALLAST_NEEDS_LABELS, BL_OPTIONS(BL_MEMBERS("4"))},
    .build = build_cascade,
    .count = count_stage};

const bl_ensemble bl_hard_negatives_ensemble = {
    {"hard-negatives", BALLAST_ENSEMBLE,
     "each round trains on the rows most easily taken for another class", BALLAST_NEEDS_LABELS,
     BL_OPTIONS(BL_MEMBERS("3"))},
    .build = mine_hard_negatives,
    .count = average_logits};
