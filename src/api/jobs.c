/* The list of jobs in memory, and the public functions that run them. */
#include "api/table.h"
#include "base/spill.h"
#include "base/texts.h"
#include "comm/collective.h"
#include "model/trained.h"
#include "sizing/forecast.h"
#include "sizing/streaming.h"
#include "table/checkpoint.h"

// clang-format off
#define JOBS(X) \
    X(bl_diagnose_job) \
    X(bl_weigh_covariate_job) \
    X(bl_weigh_label_job) \
    X(bl_weigh_class_job) \
    X(bl_weigh_volume_job) \
    X(bl_weigh_margins_job) \
    X(bl_weigh_rare_job) \
    X(bl_compare_job) \
    X(bl_resample_job) \
    X(bl_train_job) \
    X(bl_predict_job) \
    X(bl_evaluate_job) \
    X(bl_sample_job) \
    X(bl_neighbors_job) \
    X(bl_generate_job)
// clang-format on

BL_METHOD_LIST(bl_jobs, bl_job, JOBS);

const ballast_method *const *ballast_jobs(void)
{
    return bl_jobs;
}

static bool check_inputs(bl_context *ctx, const ballast_method *job, const ballast_inputs *inputs)
{
    const struct {
        const void *given;
        const char *name;
        unsigned needed, taken;
    } each[] = {{inputs->model, "model", BALLAST_NEEDS_MODEL, BALLAST_TAKES_MODEL},
                {inputs->table, "table", BALLAST_NEEDS_TABLE},
                {inputs->target, "target", BALLAST_NEEDS_TARGET, BALLAST_TAKES_TARGET},
                {inputs->groups, "groups", 0, BALLAST_TAKES_GROUPS},
                {inputs->quantity, "quantity", 0, BALLAST_TAKES_GROUPS}};
    int64_t present = 0;
    for (int i = 0; i < BL_COUNT(each); i++) {
        if (each[i].given && !(job->traits & (each[i].needed | each[i].taken)))
            return bl_fail(ctx, BALLAST_ERR_INPUT, "%s takes no %s; pass NULL", job->name,
                           each[i].name);
        if ((job->traits & each[i].needed && !bl_call_needs(ctx, each[i].given, each[i].name)) ||
            (i > 0 && !bl_check_owner(ctx, each[i].given, each[i].name)))
            return false;
        present = 2 * present + !each[i].given;
    }
    const bl_table *table = inputs->table, *target = inputs->target;
    if ((table && table->passive && !(job->traits & BALLAST_TAKES_SPLIT)) ||
        (target && target->passive))
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "%s cannot keep to a split; pass a table of the rows that it is to use",
                       job->name);
    const ballast_model *model = inputs->model;
    return bl_same_on_all_ranks(ctx, present, "kinds of inputs") &&
           (!table || !target ||
            bl_check_columns(ctx, table, target->column, target->columns, "target")) &&
           (!table || !model ||
            bl_check_columns(ctx, table, model->column, model->fitted.columns, "model"));
}

static bool open_checkpoints(bl_pool *pool, const ballast_inputs *inputs, const bl_options *options)
{
    bl_context *ctx = pool->ctx;
    json_t *words = json_pack("[s]", options->job->name);
    json_auto_t *settings = json_pack("{s:o}", "words", words);
    for (const bl_entry *each = options->entries;
         settings && each < options->entries + options->count; each++)
        if (!(ballast_find_option(options->job, each->name)->flags & BALLAST_SAME_RESULT))
            json_array_append_new(words,
                                  bl_json_text(bl_phrase(pool, "%s=%s", each->name, each->value)));
    const bl_table *tables[] = {inputs->table, inputs->target, inputs->groups, inputs->quantity};
    uint64_t hash = 0;
    for (int i = 0; i < BL_COUNT(tables); i++)
        if (tables[i] && !bl_hash_table(ctx, tables[i], NULL, 0, &hash))
            return false;
    for (int64_t i = 0; inputs->model && i < inputs->model->fitted.array_count; i++) {
        const bl_model_array *array = &inputs->model->fitted.arrays[i];
        hash = bl_hash_more(hash, array->values,
                            (size_t)(array->rows * array->columns) * bl_type_size(array->type));
    }
    return ctx->checkpoint->open(pool, settings, hash);
}

static bool size_up(bl_pool *pool, const bl_job *job, const ballast_inputs *inputs,
                    bl_options *options, bl_estimate *sized)
{
    *sized =
        (bl_estimate){job, options, {bl_shape_of(inputs->table, true), .model = inputs->model}};
    sized->load.source.counts = bl_estimate_classes(pool, inputs->table);
    if (inputs->target)
        sized->load.target = bl_shape_of(inputs->target, true);
    /* Only a job that gives rows has these beside what its cost counts. */
    if (job == &bl_resample_job &&
        !bl_option_switch(options, bl_own_option(&job->about, "plan-only")))
        sized->load.carried_bytes =
            bl_widened(bl_spread_of(&sized->load.source, 1)).row_bytes + sizeof(int64_t);
    return bl_ok(pool->ctx) && bl_measure_memory(sized, true);
}

static bool keep_within_memory(bl_context *ctx, const bl_job *job, const ballast_inputs *inputs,
                               const bl_options *options)
{
    BL_SCRATCH(scratch, ctx);
    const bl_table *sides[] = {inputs->table, inputs->target ? inputs->target : inputs->table};
    if (!bl_own_option(&job->about, bl_memory_option.name))
        return true;
    /* Small jobs are spared the time that it takes to find the limits. */
    const double cells =
        (double)BL_MAX(sides[0]->rows.total, sides[1]->rows.total) * (sides[0]->columns + 16);
    if (cells < 1e6 * ctx->ranks && !bl_option_given(options, &bl_memory_option) &&
        !bl_option_given(options, &bl_scratch_option))
        return true;
    bl_options *copy = bl_options_copy(scratch, options);
    bl_estimate sized;
    bl_cost cost;
    if (!copy || !size_up(scratch, job, inputs, copy, &sized) ||
        !bl_cost_on(&sized, ctx->ranks, &cost))
        return false;
    const char *refusal = bl_plan_streaming(scratch, &sized, &cost).refusal;
    if (refusal)
        return bl_fail(ctx, BALLAST_ERR_MEMORY, "%s", refusal);
    if (!bl_keep_within_memory(&sized))
        return false;
    for (int i = 0; i < 1 + (sides[0] != sides[1]); i++)
        bl_spill_borrow(ctx->ledger->spill, sides[i]->values,
                        (size_t)sides[i]->rows.count * bl_row_bytes(sides[i]));
    return true;
}

/* methods may be NULL. */
static ballast_status run(bl_context *ctx, const char *name, const ballast_inputs *inputs,
                          const char *methods, const char *const *texts, ballast_result **out)
{
    BL_SCRATCH(scratch, ctx);
    bl_result *result = bl_call_begin(ctx, out);
    const bl_job *job = result && bl_call_needs(ctx, inputs, "inputs")
                            ? bl_call_find_job(ctx, bl_jobs, name)
                            : NULL;
    bl_texts all = {0};
    if (job && methods)
        bl_texts_add(scratch, &all, bl_format(scratch, "methods=%s", methods));
    for (; job && texts && *texts; texts++)
        bl_texts_add(scratch, &all, *texts);
    bl_options *options = job ? bl_call_options(scratch, &job->about, all.items) : NULL;
    if (!options || !check_inputs(ctx, &job->about, inputs) ||
        !keep_within_memory(ctx, job, inputs, options))
        return bl_call_end(ctx, result, out);

    /* Other jobs hold rows out at random, whatever their times. */
    ballast_inputs used = *inputs;
    bl_table timeless[2];
    const bl_table **sides[] = {&used.table, &used.target};
    for (int i = 0; i < BL_COUNT(sides) && !(job->about.traits & BALLAST_TAKES_TIMES); i++) {
        if (*sides[i] && (*sides[i])->time) {
            timeless[i] = **sides[i];
            timeless[i].time = NULL;
            *sides[i] = &timeless[i];
        }
    }
    if (!ctx->checkpoint || open_checkpoints(scratch, inputs, options))
        bl_run_job(job, &used, options, result);
    const ballast_status status = bl_call_end(ctx, result, out);
    if (ctx->checkpoint)
        ctx->checkpoint->close(ctx);
    return status;
}

ballast_status ballast_run(ballast_context *context, const char *job, const ballast_inputs *inputs,
                           const char *const *options, ballast_result **result)
{
    return run(context, job, inputs, NULL, options, result);
}

static bool estimate(const bl_job *job, const ballast_inputs *inputs, const char *const *texts,
                     bl_result *result)
{
    bl_pool *pool = &result->pool;
    const ballast_method dry_run = {job->about.name, .traits = job->about.traits,
                                    .options = BL_OPTIONS(BL_LAUNCH_OPTIONS), .base = &job->about};
    bl_options *options = bl_call_options(pool, &dry_run, texts);
    if (!options || !check_inputs(pool->ctx, &job->about, inputs))
        return false;
    if (!inputs->table)
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                       "%s cannot be estimated, as it reads no table; time it on a few rows",
                       job->about.name);
    bl_options *passed = bl_options_for_base(options, &dry_run);
    bl_estimate sized;
    bl_result_set(result, "command", json_string(job->about.name));
    bl_result_set(result, "rows", json_integer(inputs->table->rows.total));
    return passed && size_up(pool, job, inputs, passed, &sized) &&
           bl_forecast(&sized, options, result->summary);
}

ballast_status ballast_estimate(ballast_context *context, const char *job,
                                const ballast_inputs *inputs, const char *const *options,
                                ballast_result **result)
{
    bl_result *made = bl_call_begin(context, result);
    const bl_job *found = made && bl_call_needs(context, inputs, "inputs")
                              ? bl_call_find_job(context, bl_jobs, job)
                              : NULL;
    if (found)
        estimate(found, inputs, options, made);
    return bl_call_end(context, made, result);
}

ballast_status ballast_resample(ballast_context *context, const ballast_table *table,
                                const char *methods, const char *const *options,
                                ballast_result **result)
{
    return run(context, "resample", &(ballast_inputs){table}, methods, options, result);
}

ballast_status ballast_diagnose(ballast_context *context, const ballast_table *source,
                                const ballast_table *target, const ballast_table *groups,
                                const ballast_table *quantity, const char *const *options,
                                ballast_result **result)
{
    return ballast_run(context, "diagnose", &(ballast_inputs){source, target, groups, quantity},
                       options, result);
}

ballast_status ballast_weigh_covariate(ballast_context *context, const ballast_table *source,
                                       const ballast_table *target, const char *const *options,
                                       ballast_result **result)
{
    return ballast_run(context, "weigh covariate", &(ballast_inputs){source, target}, options,
                       result);
}

ballast_status ballast_weigh_label(ballast_context *context, const ballast_table *source,
                                   const ballast_table *target, const char *const *options,
                                   ballast_result **result)
{
    return ballast_run(context, "weigh label", &(ballast_inputs){source, target}, options, result);
}

ballast_status ballast_weigh_class(ballast_context *context, const ballast_table *table,
                                   const char *const *options, ballast_result **result)
{
    return ballast_run(context, "weigh class", &(ballast_inputs){table}, options, result);
}

ballast_status ballast_weigh_rare(ballast_context *context, const ballast_table *table,
                                  const char *const *options, ballast_result **result)
{
    return ballast_run(context, "weigh rare", &(ballast_inputs){table}, options, result);
}

ballast_status ballast_weigh_volume(ballast_context *context, const ballast_table *table,
                                    const char *const *options, ballast_result **result)
{
    return ballast_run(context, "weigh volume", &(ballast_inputs){table}, options, result);
}

ballast_status ballast_weigh_margins(ballast_context *context, const ballast_table *table,
                                     const ballast_table *target, const char *const *options,
                                     ballast_result **result)
{
    return ballast_run(context, "weigh margins", &(ballast_inputs){table, target}, options, result);
}

ballast_status ballast_neighbors(ballast_context *context, const ballast_table *table,
                                 const ballast_table *query, const char *const *options,
                                 ballast_result **result)
{
    return ballast_run(context, "neighbors", &(ballast_inputs){table, query}, options, result);
}

ballast_status ballast_train(ballast_context *context, const ballast_table *table,
                             const char *const *options, ballast_result **result)
{
    return ballast_run(context, "train", &(ballast_inputs){table}, options, result);
}

ballast_status ballast_predict(ballast_context *context, const ballast_model *model,
                               const ballast_table *table, const char *const *options,
                               ballast_result **result)
{
    return ballast_run(context, "predict", &(ballast_inputs){table, .model = model}, options,
                       result);
}

ballast_status ballast_evaluate(ballast_context *context, const ballast_model *model,
                                const ballast_table *table, const char *const *options,
                                ballast_result **result)
{
    return ballast_run(context, "evaluate", &(ballast_inputs){table, .model = model}, options,
                       result);
}

ballast_status ballast_compare(ballast_context *context, const ballast_table *table,
                               const char *const *options, ballast_result **result)
{
    return ballast_run(context, "compare", &(ballast_inputs){table}, options, result);
}

ballast_status ballast_sample(ballast_context *context, const ballast_model *model,
                              const char *const *options, ballast_result **result)
{
    return ballast_run(context, "sample", &(ballast_inputs){.model = model}, options, result);
}
