/* The ensembles that score the larger classes after each fit, and go on with their hardest rows. */
#include <math.h>
#include <string.h>

#include "core/elementary.h"
#include "core/sort.h"
#include "ensemble/ensemble.h"
#include "learn/single_fit.h"

/* One class's candidates on this rank, the hardest with the smallest keys. */
typedef struct ranked_rows {
    bl_keyed *entries;
    int64_t count;
} ranked_rows;

/* against_minority: by the class's odds against the minority, rather than its own probability. */
static bool rank_class(bl_pool *pool, const bl_committee *committee, const double *logs,
                       const uint8_t *candidate, int j, bool against_minority, ranked_rows *ranked)
{
    const bl_table *table = committee->table;
    *ranked = (ranked_rows){BL_NEW(pool, bl_keyed, table->rows.count), 0};
    for (int64_t row = 0; ranked->entries && row < table->rows.count; row++) {
        if (table->label[row] != j || (candidate && !candidate[row]))
            continue;
        const double *p = logs + row * table->classes.count;
        double ease = against_minority ? p[j] - p[committee->minority] : p[j];
        ranked->entries[ranked->count++] =
            (bl_keyed){bl_key_of_double(ease), table->rows.first + row};
    }
    return ranked->entries != NULL;
}

static bool keep_hardest(const bl_committee *committee, ranked_rows ranked, int64_t wanted,
                         uint8_t *kept)
{
    BL_SCRATCH(scratch, committee->ctx);
    uint8_t *hard = BL_NEW(scratch, uint8_t, ranked.count);
    if (!hard || !bl_select_smallest(committee->ctx, ranked.entries, ranked.count, wanted, hard))
        return false;
    for (int64_t i = 0; i < ranked.count; i++)
        kept[ranked.entries[i].id - committee->table->rows.first] = hard[i];
    return true;
}

static bool is_larger(const bl_committee *committee, int j)
{
    return j != committee->minority && committee->class_rows[j] > 0;
}

typedef struct mine {
    const bl_table *table;
    uint8_t *chosen; /* the next member's rows */
    double *sum;     /* per row and class: the log-probabilities so far */
} mine;

static void describe_mine(bl_state *state, void *user)
{
    const mine *seam = user;
    const bl_table *table = seam->table;
    bl_state_rows(state, seam->chosen, table->rows.count, 1);
    bl_state_rows(state, seam->sum, table->rows.count,
                  (size_t)table->classes.count * sizeof(double));
}

static bool mine_once(bl_committee *committee, void *user)
{
    bl_context *ctx = committee->ctx;
    BL_SCRATCH(scratch, ctx);
    const mine *seam = user;
    const bl_table *table = committee->table;
    bl_model member;
    if (!bl_fit_member(committee, scratch, seam->chosen, &member))
        return false;
    if (committee->members == committee->wanted)
        return true;
    const double *logs = bl_fit_log_probabilities(ctx, scratch, &member, table);
    if (!logs)
        return false;
    for (int64_t at = 0; at < table->rows.count * table->classes.count; at++)
        seam->sum[at] += logs[at];
    for (int j = 0; j < table->classes.count; j++) {
        BL_SCRATCH(one_class, ctx);
        ranked_rows ranked;
        if (is_larger(committee, j) &&
            !(rank_class(one_class, committee, seam->sum, NULL, j, false, &ranked) &&
              keep_hardest(committee, ranked, committee->class_rows[committee->minority],
                           seam->chosen)))
            return false;
    }
    return true;
}

/* Sung and Poggio 1998. Every round stays a member: the last alone has seen no easy row. */
static bool mine_hard_negatives(bl_committee *committee)
{
    BL_SCRATCH(scratch, committee->ctx);
    const bl_table *table = committee->table;
    mine seam = {table, BL_NEW(scratch, uint8_t, table->rows.count),
                 BL_NEW(scratch, double, table->rows.count * table->classes.count)};
    return seam.chosen && seam.sum && bl_draw_balanced(committee, NULL, seam.chosen) &&
           bl_fill_committee(committee, (bl_rounds){mine_once, describe_mine, &seam});
}

typedef struct cascade {
    const bl_committee *committee;
    uint8_t *in_pool;
    int64_t *pool_rows; /* per class */
    double *threshold;  /* per stage and class: the minority's log-odds, below which rows leave */
} cascade;

static bool shrink_pool(const bl_committee *committee, const double *logs, int j,
                        const cascade *state)
{
    BL_SCRATCH(scratch, committee->ctx);
    int64_t fewest = committee->class_rows[committee->minority];
    double staying = bl_pow((double)fewest / (double)committee->class_rows[j],
                            1.0 / BL_MAX(1, committee->wanted - 1));
    int64_t stay = (int64_t)rint(staying * (double)state->pool_rows[j]);
    ranked_rows ranked;
    bl_keyed last;
    if (!rank_class(scratch, committee, logs, state->in_pool, j, true, &ranked) ||
        !bl_select(committee->ctx, ranked.entries, ranked.count, BL_MAX(1, stay) - 1, &last))
        return false;
    /* A pool that cannot shrink marks no threshold, so even odds stand in. */
    state->threshold[(committee->members - 1) * committee->table->classes.count + j] =
        stay < state->pool_rows[j] ? -bl_double_of_key(last.key) : 0.0;
    state->pool_rows[j] = BL_MAX(fewest, stay);
    return keep_hardest(committee, ranked, state->pool_rows[j], state->in_pool);
}

static void describe_cascade(bl_state *state, void *user)
{
    const cascade *stages = user;
    const bl_table *table = stages->committee->table;
    const int64_t classes = table->classes.count;
    bl_state_shared(state, stages->pool_rows, classes, sizeof(int64_t));
    bl_state_shared(state, stages->threshold, stages->committee->members * classes, sizeof(double));
    bl_state_rows(state, stages->in_pool, table->rows.count, 1);
}

static bool add_stage(bl_committee *committee, void *user)
{
    BL_SCRATCH(scratch, committee->ctx);
    const cascade *state = user;
    const bl_table *table = committee->table;
    uint8_t *chosen = BL_NEW(scratch, uint8_t, table->rows.count);
    bl_model member;
    if (!chosen || !bl_draw_balanced(committee, state->in_pool, chosen) ||
        !bl_fit_member(committee, scratch, chosen, &member))
        return false;
    const double *logs = bl_fit_log_probabilities(committee->ctx, scratch, &member, table);
    for (int j = 0; j < table->classes.count; j++) {
        if (!logs || (is_larger(committee, j) && !shrink_pool(committee, logs, j, state)))
            return false;
    }
    return true;
}

/* BalanceCascade (Liu et al. 2009). */
static bool build_cascade(bl_committee *committee)
{
    bl_context *ctx = committee->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_table *table = committee->table;
    int classes = table->classes.count;
    cascade state = {committee, BL_NEW(scratch, uint8_t, table->rows.count),
                     bl_copy(scratch, committee->class_rows, classes, sizeof(int64_t)),
                     BL_NEW(committee->pool, double, (int64_t)committee->wanted *classes)};
    const int32_t *minority =
        bl_copy(committee->pool, &(int32_t){committee->minority}, 1, sizeof *minority);
    if (!bl_ok(ctx))
        return false;
    memset(state.in_pool, 1, (size_t)table->rows.count);
    return bl_fill_committee(committee, (bl_rounds){add_stage, describe_cascade, &state}) &&
           bl_model_add(committee->pool, committee->model,
                        (bl_model_array){"threshold", BALLAST_FLOAT64, committee->members, classes,
                                         state.threshold}) &&
           bl_model_add(committee->pool, committee->model,
                        (bl_model_array){"minority", BALLAST_INT32, 1, 1, minority});
}

/* Later stages never saw rows like those that an earlier one dismissed, and misjudge them. So
 * once a stage dismisses a row, its margin stands for the stages after it. */
static bool average_margins(bl_context *ctx, const bl_tally *tally)
{
    int classes = tally->model->classes;
    const bl_model_array *thresholds =
        bl_model_get(ctx, tally->model, "threshold", BALLAST_FLOAT64, tally->members, classes);
    const bl_model_array *smallest =
        bl_model_get(ctx, tally->model, "minority", BALLAST_INT32, 1, 1);
    if (!thresholds || !smallest)
        return false;
    const double *threshold = (const double *)thresholds->values + tally->member * classes;
    int minority = *(const int32_t *)smallest->values;
    if (minority < 0 || minority >= classes)
        return bl_model_damaged(ctx, tally->model, "minority");
    for (int64_t at = 0; at < tally->rows * classes; at += classes) {
        for (int j = 0; j < classes; j++) {
            double *margin = &tally->memory[at + j];
            if (*margin <= 0)
                *margin = tally->opinion[at + j] - tally->opinion[at + minority] + threshold[j];
            tally->total[at + j] += *margin / tally->members;
        }
    }
    return true;
}

static bool average_logits(bl_context *ctx, const bl_tally *tally)
{
    (void)ctx;
    for (int64_t at = 0; at < tally->rows * tally->model->classes; at++)
        tally->total[at] += tally->opinion[at] / tally->members;
    return true;
}

const bl_ensemble bl_cascade_ensemble = {
    "cascade", "BalanceCascade: each stage draws from the rows that earlier ones found hard", 4,
    .build = build_cascade, .count = average_margins};

const bl_ensemble bl_hard_negatives_ensemble = {
    "hard-negatives", "each round trains on the rows most easily taken for another class", 3,
    .build = mine_hard_negatives, .count = average_logits};
