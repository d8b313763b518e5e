#include "cli/cost_resample.h"

#include <math.h>
#include <string.h>

#include "resample/draft.h"
#include "resample/strategy.h"

/* The rows that a method searches, or searches for. */
typedef enum group { NOTHING, ALL, TARGETED, SPARED } group;

typedef struct method_rate {
    const char *name;
    group base, queries;
    double passes;     /* of that search; for k-means, Lloyd steps */
    double row_bytes;  /* beyond those of the search */
    bool makes_values; /* its plan holds the features of new rows */
} method_rate;

/* A method that is not listed works on labels alone, or through its learner. */
static const method_rate METHOD_RATES[] = {
    {"smote", TARGETED, TARGETED, 1, 0},
    {"borderline", ALL, TARGETED, 1.5, 0},
    {"adasyn", ALL, TARGETED, 1.5, 0},
    {"svm-smote", ALL, TARGETED, 2, 16},
    {"kmeans-smote", TARGETED, ALL, 3, 24},
    {"noise", .makes_values = true},
    {"augment", .makes_values = true},
    {"energy", TARGETED, SPARED, 1, 0, true},
    {"nearmiss", SPARED, TARGETED, 1, 24},
    {"centroids", SPARED, TARGETED, 60, 24},
    {"tomek", ALL, ALL, 0.7, 24},
    {"enn", ALL, TARGETED, 1, 16},
    {"renn", ALL, TARGETED, 5, 16},
    {"allknn", ALL, TARGETED, 3, 16},
    {"ncr", ALL, ALL, 1, 16},
    {"oss", ALL, ALL, 1.5, 24},
    {"cnn", SPARED, SPARED, 64, 8},
};

static method_rate rate_of(const bl_sampler *sampler)
{
    for (int i = 0; i < BL_COUNT(METHOD_RATES); i++)
        if (strcmp(METHOD_RATES[i].name, sampler->name) == 0)
            return METHOD_RATES[i];
    return (method_rate){sampler->name};
}

/* Rows by group before a step, and what it makes of them. */
typedef struct census {
    double rows[SPARED + 1];
    double after;
} census;

/* counts become those after the step. */
static bool take_census(bl_context *ctx, const bl_settings *step, const bl_classes *classes,
                        int64_t *counts, double before, census *found)
{
    BL_SCRATCH(scratch, ctx);
    *found = (census){.rows[ALL] = before};
    if (step->sampler->family == BL_FAMILY_FOLLOW) {
        found->after = step->rows < 0 ? before : (double)step->rows;
        return true;
    }
    bl_targets targets;
    if (!bl_resolve_strategy(ctx, scratch, step->sampler, step->strategy, classes, counts,
                             &targets))
        return false;
    for (int c = 0; c < classes->count; c++) {
        found->rows[targets.targeted[c] ? TARGETED : SPARED] += (double)counts[c];
        counts[c] = targets.count[c];
        found->after += (double)counts[c];
    }
    return true;
}

static bl_need need_of_method(const bl_settings *step, bl_rows_spread table, const census *found)
{
    const method_rate rate = rate_of(step->sampler);
    bl_need work = {0};
    if (rate.base != NOTHING)
        work = bl_need_beside(0, rate.passes,
                              bl_need_to_search(bl_with_rows(table, found->rows[rate.base]),
                                                found->rows[rate.queries],
                                                BL_MAX(step->k, step->danger_k)));
    if (step->training.learner)
        work = bl_need_to_fit(step->training.learner->name, table, step->training.folds);
    if (step->energy)
        work = bl_need_then(
            work, bl_need_to_fit("energy", bl_with_rows(table, found->rows[TARGETED]), 1));
    return bl_need_beside(bl_rows_per_rank(table) * rate.row_bytes, 1, work);
}

/* Adds the step to cost, beside `held` bytes of earlier steps. */
static void add_step(const bl_settings *step, bl_rows_spread table, const census *found,
                     double held, bl_chain_cost *cost)
{
    double before = bl_rows_per_rank(table);
    double after = bl_rows_per_rank(bl_with_rows(table, found->after));
    double made = step->soft_voting ? after : fmax(0, after - before), values = 0;
    if (rate_of(step->sampler).makes_values || step->soft_voting) {
        values = made * table.columns * sizeof(double);
        /* New rows come last, so on several ranks they are all that the last one has. */
        cost->value_bytes = table.ranks > 1 ? after * table.columns * sizeof(double) : values;
        values += cost->value_bytes;
    }
    bl_need joining = bl_need_per_row(table, 0, 0.1);
    joining.memory = (fmin(before, after) + made + after) * sizeof(bl_row_recipe) + values;
    bl_need work = bl_need_then(need_of_method(step, table, found), joining);
    cost->need = bl_need_then(cost->need, bl_need_beside(held + 9 * before, 1, work));
}

/* Counts that follow a cleaner, a draw by weight or dropped rows are guesses, so a strategy that
 * they rule out is no failure; the rest of the chain is then taken to leave them alone. */
static bool add_steps(bl_context *ctx, const bl_chain *chain, const bl_shape *input,
                      bl_rows_spread table, int64_t *counts, bl_chain_cost *cost)
{
    bool certain = chain->missing != BL_MISSING_DROP;
    for (int i = 0; i < chain->count; i++) {
        const bl_settings *step = &chain->steps[i];
        bl_context guessing = *ctx;
        census found;
        if (!take_census(certain ? ctx : &guessing, step, &input->classes, counts, table.rows,
                         &found)) {
            if (certain)
                return false;
            found = (census){{0, table.rows, table.rows, table.rows}, table.rows};
        }
        double staged = i == 0 ? 0 : sizeof(bl_row_recipe) + 4 + table.row_bytes;
        add_step(step, table, &found, bl_rows_per_rank(table) * staged + cost->value_bytes, cost);
        if (certain)
            cost->least_memory = fmax(cost->least_memory, bl_fewest_rows(table) * staged);
        bl_family family = step->sampler->family;
        cost->least_rows = !certain                    ? 0
                           : family == BL_FAMILY_CLEAN ? found.rows[SPARED]
                                                       : found.after;
        certain &= family == BL_FAMILY_ADD || family == BL_FAMILY_DROP;
        table.rows = found.after;
    }
    cost->rows = table.rows;
    return true;
}

bool bl_cost_of_chain(bl_context *ctx, const bl_chain *chain, const bl_shape *input, int ranks,
                      bl_chain_cost *cost)
{
    BL_SCRATCH(scratch, ctx);
    *cost = (bl_chain_cost){0};
    if (!input->counts)
        return true;
    int classes = BL_MAX(input->classes.count, 1);
    int64_t *counts = bl_copy(scratch, input->counts, classes, sizeof *counts);
    bl_rows_spread table = bl_with_rows(bl_spread_of(input, ranks), 0);
    for (int c = 0; c < classes; c++)
        table.rows += (double)input->counts[c];
    if (!chain->reads_features)
        table.row_bytes = 0;
    double passive = fmax(0, (double)input->rows - table.rows);
    double split_off = passive > 0 ? bl_rows_per_rank(table) * (input->held_bytes + 8) : 0;
    if (!counts || (table.rows > 0 && !add_steps(ctx, chain, input, table, counts, cost)))
        return false;
    cost->rows += passive;
    cost->least_rows += passive;

    /* The last draft and the plan are held together, and a shuffle makes a second draft. */
    table.rows = cost->rows;
    double final_bytes = sizeof(bl_row_recipe) + BL_PLAN_BYTES;
    if (chain->shuffle)
        cost->value_bytes =
            cost->value_bytes > 0 ? bl_rows_per_rank(table) * table.columns * sizeof(double) : 0;
    bl_need planning = bl_need_per_row(table, final_bytes + (chain->count > 1 ? 40 : 8), 0.05);
    planning.memory += cost->value_bytes * (chain->shuffle ? 2 : 1);
    cost->need = bl_need_beside(split_off, 1, bl_need_then(cost->need, planning));
    cost->least_memory = fmax(cost->least_memory,
                              bl_fewest_rows(bl_with_rows(table, cost->least_rows)) * final_bytes);
    return true;
}
