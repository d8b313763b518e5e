#include "resample/resample.h"

#include <inttypes.h>
#include <string.h>

#include "comm/collective.h"
#include "comm/exchange.h"
#include "resample/chain_cost.h"
#include "resample/dedup.h"
#include "resample/realize.h"
#include "resample/step.h"
#include "table/classes.h"
#include "table/column_list.h"
#include "table/points.h"

/* The rows inside the split. Their input ids are row ids of table, even if it is itself a part. */
static bool active_rows(bl_context *ctx, bl_pool *pool, const bl_table *table,
                        const bl_chain *chain, bl_table *active)
{
    bl_table view = *table;
    view.passive = NULL;
    view.input_id = NULL;
    if (table->input_id) {
        view.shards = NULL;
        view.shard_count = 0;
    }
    if (chain->missing == BL_MISSING_KEEP) {
        view.columns = 0;
        view.values = NULL;
    }
    if (chain->columns_option &&
        !bl_table_of_listed(pool, &view, chain->columns_option->name, chain->columns, &view))
        return false;
    *active = view;
    if (!table->passive)
        return true;
    uint8_t *inside = BL_NEW(pool, uint8_t, table->rows.count);
    if (!inside)
        return false;
    for (int64_t row = 0; row < table->rows.count; row++)
        inside[row] = !table->passive[row];
    return bl_table_filter(ctx, pool, &view, inside, active);
}

static bool count_classes(bl_context *ctx, const bl_table *table, bl_resampled *out)
{
    for (int64_t row = 0; row < table->rows.count; row++)
        out->counts[table->label ? table->label[row] : 0]++;
    return bl_total(ctx, out->counts, out->classes);
}

static void warn_of_lost_classes(bl_context *ctx, const bl_table *table, const char *method,
                                 const int64_t *before, const int64_t *after)
{
    for (int c = 0; table->label && c < table->classes.count; c++)
        if (before[c] > 0 && after[c] == 0)
            bl_warn(ctx, "%s left no row of class %s", method, table->classes.names[c]);
}

/* `counts` has the classes' rows before the chain, and then after each step. */
static void warn_of_undone_growth(bl_context *ctx, const bl_table *table, const bl_chain *chain,
                                  const int64_t *counts)
{
    const int classes = table->label ? table->classes.count : 0;
    const int64_t *last = counts + (int64_t)chain->count * classes;
    for (int i = 0; i < chain->count; i++) {
        const int64_t *before = counts + (int64_t)i * classes, *after = before + classes;
        for (int c = 0; c < classes; c++)
            if (after[c] > before[c] && last[c] < before[c] && last[c] > 0)
                bl_warn(ctx,
                        "%s grew class %s from %" PRId64 " rows to %" PRId64
                        ", but the later steps shrank it to %" PRId64
                        "; leave them out, or give them a strategy that spares it",
                        chain->steps[i].sampler->about.name, table->classes.names[c], before[c],
                        after[c], last[c]);
    }
}

static bool realize(bl_context *ctx, bl_pool *pool, const bl_draft *draft, const bl_table *table,
                    bl_table *out)
{
    BL_SCRATCH(scratch, ctx);
    bl_plan plan;
    return bl_draft_to_plan(scratch, draft, &plan) &&
           bl_realize_table(ctx, pool, &plan, table, out);
}

/* All steps measure distances in the scale of the table that enters the chain. */
static bool run_steps(bl_context *ctx, bl_pool *pool, const bl_table *table, const bl_chain *chain,
                      bl_resampled *out, bl_draft *draft)
{
    BL_SCRATCH(scratch, ctx);
    bl_metric metric = {0};
    if (!count_classes(ctx, table, out) ||
        (chain->reads_features &&
         !bl_metric_for(ctx, scratch, table, NULL, chain->standardize, &metric)))
        return false;
    bl_chain_state now = {.counts = out->counts};
    for (int i = 0; i < chain->count; i++) {
        BL_SCRATCH(stage, ctx);
        const char *method = chain->steps[i].sampler->about.name;
        bl_chain_state next = {.counts = now.counts + out->classes};
        bl_table current = *table;
        bl_phase(ctx, method);
        if ((i > 0 && !realize(ctx, stage, &now.draft, table, &current)) ||
            !bl_run_step(pool, chain, i, &current, metric, &now, &next))
            return false;
        if (next.draft.rows.total == 0)
            return bl_fail(ctx, BALLAST_ERR_UNCORRECTABLE,
                           "%s left no rows at all; use a strategy that spares a class", method);
        warn_of_lost_classes(ctx, table, method, now.counts, next.counts);
        bl_release(pool, now.draft.recipe);
        bl_release(pool, now.draft.values);
        now = next;
    }
    warn_of_undone_growth(ctx, table, chain, out->counts);
    memcpy(out->origins, now.origins, sizeof out->origins);
    out->duplicate_of = now.first_of_group;
    *draft = now.draft;
    return true;
}

static bool restore_weights(bl_context *ctx, bl_pool *pool, const bl_table *table,
                            const bl_draft *draft, const int64_t *after, bl_resampled *out)
{
    BL_SCRATCH(scratch, ctx);
    int64_t count = draft->rows.count;
    out->restore_weight = BL_NEW(pool, double, count);
    uint8_t *passive = BL_NEW(scratch, uint8_t, count);
    if (!bl_ok(ctx) || (table->passive && !bl_fetch(ctx, table->rows, table->passive, 1,
                                                    out->plan.parent, count, passive)))
        return false;
    for (int64_t i = 0; i < count; i++) {
        int32_t label = draft->recipe[i].label;
        out->restore_weight[i] = passive[i] ? 1 : (double)out->counts[label] / (double)after[label];
    }
    return true;
}

static bool draft_rows(bl_context *ctx, bl_pool *pool, const bl_table *table, const bl_chain *chain,
                       bl_resampled *out, bl_draft *draft)
{
    BL_SCRATCH(scratch, ctx);
    bl_table active;
    bl_table used;
    if (!active_rows(ctx, scratch, table, chain, &active) ||
        !bl_handle_missing(ctx, scratch, &active, chain->missing, &used) ||
        (chain->needs_floats && !bl_table_widen(scratch, &used, &used)))
        return false;
    if (used.rows.total == 0)
        return bl_fail(ctx, BALLAST_ERR_INPUT, "there are no rows to resample%s",
                       table->passive ? bl_phrase(scratch, "; check {split}") : "");
    if (chain->missing == BL_MISSING_IMPUTE && !chain->columns_option) {
        out->plan.imputed = bl_imputed_values(ctx, pool, &active);
        if (!out->plan.imputed)
            return false;
    }
    if (!run_steps(ctx, pool, &used, chain, out, draft))
        return false;
    bl_phase(ctx, "plan");
    return bl_draft_widen(ctx, pool, &used, table, draft) &&
           (!out->duplicate_of || bl_widen_groups(pool, &used, table, &out->duplicate_of)) &&
           (!chain->shuffle || bl_draft_shuffle(ctx, pool, chain->seed, draft));
}

bool bl_resample_plan(bl_context *ctx, bl_pool *pool, const bl_table *table, const bl_chain *chain,
                      bl_resampled *out)
{
    if (chain->needs_labels && table->response)
        return bl_require_labels(ctx, table);
    if (chain->needs_labels && !table->label)
        return bl_fail(ctx, BALLAST_ERR_INPUT, "the rows have no labels; resampling needs classes");
    if (chain->needs_target && !chain->target)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "select has no rows to look for; give resample a target");
    *out = (bl_resampled){.classes = table->label ? table->classes.count : 1};
    out->counts = BL_NEW(pool, int64_t, (int64_t)(chain->count + 1) * out->classes);
    bl_draft draft = {0};
    if (!out->counts || !draft_rows(ctx, pool, table, chain, out, &draft))
        return false;
    const double *imputed = out->plan.imputed;
    if (!bl_draft_to_plan(pool, &draft, &out->plan) ||
        !restore_weights(ctx, pool, table, &draft,
                         out->counts + (int64_t)chain->count * out->classes, out))
        return false;
    out->plan.imputed = imputed;
    bl_release(pool, draft.recipe);
    return true;
}

static int64_t sum_of(const int64_t *values, int count)
{
    int64_t sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

static void summarize(const bl_table *table, const bl_chain *chain, const bl_resampled *done,
                      bl_result *result)
{
    int classes = table->label ? done->classes : 0;
    const int64_t *counts = done->counts;
    json_t *steps = json_array();
    for (int i = 0; i < chain->count; i++) {
        counts += done->classes;
        json_array_append_new(steps,
                              json_pack("{s:o, s:o}", "method", bl_json_text(chain->steps[i].text),
                                        "counts_after", bl_json_integers(counts, classes)));
    }
    int64_t resampled = sum_of(counts, done->classes);
    int64_t passed = done->plan.rows.total - resampled;
    int64_t kept = done->origins[BL_ORIGIN_KEPT];
    bl_result_set(result, "rows", json_integer(table->rows.total));
    bl_result_set(result, "output_rows", json_integer(done->plan.rows.total));
    bl_result_set(result, "classes", classes ? bl_classes_json(&table->classes) : json_array());
    bl_result_set(result, "counts_before", bl_json_integers(done->counts, classes));
    bl_result_set(result, "counts_after", bl_json_integers(counts, classes));
    bl_result_set(result, "kept", json_integer(kept));
    bl_result_set(result, "dropped", json_integer(table->rows.total - passed - kept));
    bl_result_set(result, "copied", json_integer(done->origins[BL_ORIGIN_COPY]));
    bl_result_set(result, "synthetic",
                  json_integer(resampled - kept - done->origins[BL_ORIGIN_COPY]));
    bl_result_set(result, "passed_through", json_integer(passed));
    bl_result_set(result, "steps", steps);
    bl_report_recall(chain->goal, result->summary);
}

static bool add_provenance(const bl_resampled *done, bl_result *result)
{
    const bl_plan *plan = &done->plan;
    const bl_array arrays[] = {
        {"origin", BALLAST_INT8, plan->rows, 0, plan->origin},
        {"parent", BALLAST_INT64, plan->rows, 0, plan->parent},
        {"partner", BALLAST_INT64, plan->rows, 0, plan->partner},
        {"step", BALLAST_FLOAT64, plan->rows, 0, plan->step},
        {"restore_weight", BALLAST_FLOAT64, plan->rows, 0, done->restore_weight},
    };
    for (int i = 0; i < BL_COUNT(arrays); i++)
        if (!bl_result_add(result, arrays[i]))
            return false;
    return true;
}

/* The one array that goes with the input's rows comes back to the ranks that passed them. */
static bool add_groups(bl_context *ctx, const bl_table *table, const bl_resampled *done,
                       bl_result *result)
{
    const bl_plan *plan = &done->plan;
    const bl_layout passed = table->caller_rows ? *table->caller_rows : table->rows;
    const int64_t *size = bl_group_sizes(&result->pool, table->rows, done->duplicate_of,
                                         plan->parent, plan->rows.count);
    int64_t *first = BL_NEW(&result->pool, int64_t, passed.count);
    return bl_result_add(result, (bl_array){"group_size", BALLAST_INT64, plan->rows, 0, size}) &&
           first &&
           bl_reslice(ctx, done->duplicate_of, table->rows.count, sizeof *first, first,
                      passed.count) &&
           bl_result_add(result, (bl_array){"duplicate_of", BALLAST_INT64, passed, 0, first});
}

static bool take_target(bl_pool *pool, const bl_table *given, bl_chain *chain)
{
    if (given && !chain->needs_target)
        bl_warn(pool->ctx, "the target has no effect, since only select uses one");
    if (!given || !chain->needs_target)
        return true;
    bl_table *target = BL_NEW(pool, bl_table, 1);
    chain->target = target;
    return target && bl_handle_missing(pool->ctx, pool, given, chain->missing, target) &&
           bl_table_widen(pool, target, target);
}

static bool add_rows(bl_context *ctx, const bl_table *table, bl_result *result)
{
    bl_table rows;
    bl_phase(ctx, "make rows");
    return bl_realize_table(ctx, &result->pool, result->plan, table, &rows) &&
           bl_result_add_rows(result, &rows);
}

static const ballast_option plan_only_option =
    BL_SWITCH_OPTION("plan-only", "give where each row comes from, but not its features and label",
                     .flags = BALLAST_IN_MEMORY);

static const ballast_option plots_option =
    BL_SWITCH_OPTION("plots", "with plan-only: still draw a sample of the rows, for the report",
                     .flags = BALLAST_IN_MEMORY);

static bool run(bl_context *ctx, const ballast_inputs *inputs, bl_options *options,
                bl_result *result)
{
    BL_SCRATCH(scratch, ctx);
    const bl_table *table = inputs->table;
    const bool plan_only = bl_option_switch(options, &plan_only_option);
    const bool plots = bl_option_switch(options, &plots_option);
    bl_chain chain;
    bl_resampled *done = BL_NEW(&result->pool, bl_resampled, 1);
    if (!done || !bl_chain_parse(options, &chain) || !take_target(scratch, inputs->target, &chain))
        return false;
    chain.figures = result->summary;
    if (!bl_resample_plan(ctx, &result->pool, table, &chain, done))
        return false;
    done->plan.columns = table->columns;
    result->plan = &done->plan;
    summarize(table, &chain, done, result);
    return add_provenance(done, result) &&
           (!done->duplicate_of || add_groups(ctx, table, done, result)) &&
           (plan_only || add_rows(ctx, table, result)) &&
           ((plan_only && !plots) || bl_plot_resampling(ctx, table, chain.seed, NULL, result));
}

bool bl_plot_resampling(bl_context *ctx, const bl_table *table, uint64_t seed,
                        const bl_cell_source *source, bl_result *result)
{
    json_t *drawn = json_object_get(result->summary, "plots");
    json_auto_t *plots = drawn ? json_incref(drawn) : json_object();
    bl_phase(ctx, "project");
    bl_result_set(result, "plots", json_incref(plots));
    return bl_project_plan(ctx, table, result->plan, seed, source, plots);
}

const bl_job bl_resample_job = {
    {"resample", BALLAST_JOB, "rebalance the classes by adding, dropping or cleaning rows",
     BALLAST_NEEDS_TABLE | BALLAST_TAKES_TARGET | BALLAST_TAKES_SPLIT | BALLAST_TAKES_TIMES |
         BALLAST_TAKES_LABELS | BALLAST_TAKES_CONTINUOUS_LABELS | BALLAST_TAKES_WEIGHTS |
         BALLAST_TAKES_FOLD_KEYS,
     BL_OPTIONS(&bl_methods_option, &bl_strategy_option, &bl_shuffle_option, &plan_only_option,
                &plots_option, &bl_missing_option, &bl_seed_option, &bl_scale_option,
                &bl_recall_option, BL_STREAMING_OPTIONS)},
    run,
    bl_size_resampling};
