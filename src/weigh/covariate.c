#include "weigh/covariate.h"

#include <math.h>
#include <string.h>

#include "base/elementary.h"
#include "comm/collective.h"
#include "comm/exchange.h"
#include "kernel/elementary.h"
#include "stats/missing.h"
#include "stats/sample.h"
#include "weigh/clumps.h"
#include "weigh/covariate_report.h"
#include "weigh/margins.h"
#include "weigh/plots.h"
#include "weigh/refits.h"
#include "weigh/standardize.h"
#include "weigh/weights.h"

enum { DIAGNOSTIC_ROWS = 20000 };

/* Kernel methods give some target rows a ratio of 0, which would make the divergence infinite. */
static const double LOWEST_TARGET_RATIO = 0.01;

/* Chance exceeds so many errors once in 100 times. */
static const double CONVINCING_ERRORS = 2.33;

typedef struct covariate_job {
    bl_context *ctx;
    bl_pool *pool;
    bl_result *result;

    bl_training training;              /* its learner is NULL if there is a method */
    const bl_covariate_method *method; /* NULL for the domain classifier */
    bl_options *options;
    bl_missing missing;
    double power;
    bl_goal *goal; /* NULL unless the method searches */
    bool normalize, scale, allow_poor_overlap, keep_model, balance;

    bl_table weighed;                           /* the source's rows that get a weight */
    bl_table target;                            /* the target's, with their own weights */
    bl_table sides[BL_SIDES], sample[BL_SIDES]; /* as they are learned from */
    double *ratio, *log_ratio;                  /* per row of the source's side */
    bl_domain domain;                           /* of the domain classifier; in the result's pool */
    double divisor;                             /* what the clipped ratios were divided by */
    bl_covariate_findings findings;
    json_t *plots;
} covariate_job;

static const ballast_option method_option = BL_METHOD_OPTION(
    "method", "auto", BL_AMONG(bl_learners, bl_covariate_methods), "how to estimate the ratio");
static const ballast_option clip_option =
    BL_REAL_OPTION("clip", BL_TEXT_OF(BL_DEFAULT_CLIP), 1, INFINITY,
                   "the largest ratio that is kept", .words = "none");
static const ballast_option power_option =
    BL_REAL_OPTION("power", NULL, 0.001, 1,
                   "temper the clipped ratios by raising them to this power; compare says which",
                   .placeholder = "P");
static const ballast_option no_normalize_option =
    BL_SWITCH_OPTION("no-normalize", "do not divide the weights by their mean");
static const ballast_option balance_option = BL_SWITCH_OPTION(
    "balance", "finish with the least change that meets the target's means and category shares");
static const ballast_option poor_overlap_option =
    BL_SWITCH_OPTION("allow-poor-overlap", "give weights even if source and target barely overlap");
static const ballast_option keep_model_option =
    BL_SWITCH_OPTION("keep-model", "also keep the classifier, so that predict can weight new rows",
                     .flags = BALLAST_IN_MEMORY);

static const char *method_name(const covariate_job *job)
{
    return job->method ? job->method->about.name : job->training.learner->about.name;
}

static bool read_options(covariate_job *job, bl_options *options)
{
    const ballast_method *chosen = bl_option_method(options, &method_option);
    if (chosen->kind == BALLAST_CLASSIFIER)
        job->training.learner = bl_tuned_learner((const bl_learner *)chosen, options);
    else
        job->method = (const bl_covariate_method *)chosen;
    job->options = options;
    const double clip = bl_option_real(options, &clip_option);
    job->findings.clip = clip < 0 ? (double)INFINITY : clip;
    job->power =
        bl_option_given(options, &power_option) ? bl_option_real(options, &power_option) : 1;
    job->training.folds = (int)bl_option_integer(options, &bl_folds_option);
    job->training.seed = bl_option_seed(options);
    job->normalize = !bl_option_switch(options, &no_normalize_option);
    job->allow_poor_overlap = bl_option_switch(options, &poor_overlap_option);
    job->keep_model = bl_option_switch(options, &keep_model_option);
    if (job->keep_model && job->method)
        return bl_fail(job->ctx, BALLAST_ERR_INPUT,
                       "{method=%s} has no model to save; use a classifier, such as auto",
                       chosen->name);
    if (job->method && job->method->form == BL_SHIFT_METRIC)
        job->goal = bl_option_goal(options);
    job->balance = bl_option_switch(options, &balance_option);
    if (job->keep_model && job->balance)
        return bl_fail(job->ctx, BALLAST_ERR_INPUT,
                       "a saved model cannot repeat {balance}, which depends on all the rows; "
                       "leave one of them out");
    job->scale = bl_option_standardize(options);
    job->missing = bl_option_missing(options, !(chosen->traits & BALLAST_NEEDS_COMPLETE_ROWS));
    return bl_options_finish(options,
                             bl_phrase(job->pool, "weigh covariate {method=%s}", chosen->name));
}

static bool prepare_sides(covariate_job *job, const bl_table *source, const bl_table *target)
{
    bl_context *ctx = job->ctx;
    if (!bl_handle_missing_sides(ctx, job->pool, source, target, job->missing,
                                 &job->sides[BL_SOURCE], &job->sides[BL_TARGET]))
        return false;
    job->target = job->sides[BL_TARGET];
    job->sides[BL_TARGET].column = source->column;
    job->weighed = job->sides[BL_SOURCE];
    for (int side = 0; side < BL_SIDES; side++) {
        job->sides[side].label = NULL;
        job->sides[side].response = NULL;
        job->sides[side].input_id = NULL;
    }
    job->findings.source = &job->sides[BL_SOURCE];
    return bl_prepare_sides(ctx, job->pool, job->training.folds, job->sides);
}

static bool check_overlap(covariate_job *job)
{
    bl_context *ctx = job->ctx;
    bl_covariate_findings *findings = &job->findings;
    const uint64_t seed = job->training.seed;
    if (!bl_sample_sides(ctx, job->pool, seed, DIAGNOSTIC_ROWS, job->sides, job->sample))
        return false;
    findings->gaps_before = bl_column_gaps(ctx, job->pool, job->sample);
    return findings->gaps_before &&
           bl_measure_overlap(ctx, seed, job->scale, job->sample, findings->gaps_before,
                              &findings->overlap) &&
           (job->allow_poor_overlap || bl_require_overlap(ctx, findings));
}

/* Ratios that chance explains would only add noise to whatever is trained with them. */
static void level_ratios(covariate_job *job)
{
    bl_covariate_findings *findings = &job->findings;
    for (int64_t row = 0; row < job->sides[BL_SOURCE].rows.count; row++) {
        job->ratio[row] = 1;
        job->log_ratio[row] = 0;
    }
    job->domain.calibration = (bl_affine){0};
    findings->divergence =
        bl_no_divergence(bl_hidden_divergence(findings->gaps_before, job->sides->columns));
}

static bool estimate_by_classifier(covariate_job *job, json_t *fit)
{
    bl_context *ctx = job->ctx;
    const bl_learner *learner = job->training.learner;
    bl_domain *domain = &job->domain;
    if (!bl_fit_domain(ctx, &job->result->pool, &job->training, job->sides, domain))
        return false;
    const double lost = bl_fitting_loss(ctx, domain, &job->sample[BL_TARGET]);
    job->log_ratio = domain->log_ratio[BL_SOURCE];
    job->ratio =
        bl_ratios_of_logs(ctx, job->pool, job->log_ratio, job->sides[BL_SOURCE].rows.count);
    job->findings.auc = domain->auc;
    job->findings.found = bl_gap_exceeds(domain->gap, CONVINCING_ERRORS);
    if (!job->ratio || (learner->describe && !learner->describe(ctx, &domain->model, fit)) ||
        !bl_measure_divergence(ctx, job->sides, job->ratio, domain->log_ratio[BL_TARGET], lost,
                               &job->findings.divergence))
        return false;
    bl_release(&job->result->pool, domain->log_ratio[BL_TARGET]);
    if (!job->findings.found)
        level_ratios(job);
    json_object_set_new(job->plots, "roc", bl_domain_roc(domain));
    bl_report_calibration(fit, domain->calibration);
    return true;
}

static double dependence_of(const covariate_job *job)
{
    if (!job->sides->unit)
        return 1;
    double independent = 0;
    for (int side = 0; side < BL_SIDES; side++)
        independent += 1 / bl_effective_size(bl_weight_sums_of(job->ctx, &job->sample[side], NULL));
    return sqrt(
        fmax(bl_mean_noise(job->findings.gaps_before, job->sides->columns) / independent, 1));
}

static bool run_method(const covariate_job *job, bl_pool *pool, double dependence,
                       bl_ratios *ratios)
{
    bl_context *ctx = job->ctx;
    const bl_training *training = &job->training;
    bl_table sides[BL_SIDES] = {job->sides[BL_SOURCE], job->sides[BL_TARGET]};
    uint8_t *fold[BL_SIDES] = {0};
    if (!bl_deal_folds(ctx, pool, sides, BL_SIDES, training->seed, training->folds, fold))
        return false;
    bl_shift shift = {.source = &sides[BL_SOURCE],
                      .target = &sides[BL_TARGET],
                      .goal = job->goal,
                      .source_fold = fold[BL_SOURCE],
                      .target_fold = fold[BL_TARGET],
                      .folds = training->folds,
                      .seed = training->seed,
                      .options = job->options,
                      .clip = job->findings.clip,
                      .dependence = dependence};
    const bl_shift_form form = job->method->form;
    return (form != BL_SHIFT_METRIC ||
            bl_metric_for(ctx, pool, shift.source, shift.target, job->scale, &shift.metric)) &&
           (form != BL_SHIFT_STANDARDIZED ||
            bl_standardize_sides(ctx, pool, shift.seed, job->scale, job->sides, sides)) &&
           job->method->estimate(ctx, pool, &shift, ratios);
}

static bool judge_by_target(covariate_job *job, double *target_ratio, double lost)
{
    bl_context *ctx = job->ctx;
    const int64_t rows = job->sides[BL_TARGET].rows.count;
    for (int64_t row = 0; row < rows; row++)
        target_ratio[row] = BL_MAX(target_ratio[row], LOWEST_TARGET_RATIO);
    ctx->kernels->elementary->log64(target_ratio, rows, target_ratio);
    const bl_score_gap gap =
        bl_measure_score_gap(ctx, job->sides, (double *[]){job->log_ratio, target_ratio});
    if (!bl_measure_divergence(ctx, job->sides, job->ratio, target_ratio, lost,
                               &job->findings.divergence))
        return false;
    job->findings.found |= bl_gap_exceeds(gap, CONVINCING_ERRORS);
    if (!job->findings.found)
        level_ratios(job);
    return true;
}

/* These methods have no classifier, so a quick one gives the AUC and the noise of a fit, and the
 * divergence too if the method has no ratios for the target. */
static bool judge_method(covariate_job *job, double *target_ratio)
{
    bl_context *ctx = job->ctx;
    BL_SCRATCH(scratch, ctx);
    bl_domain probe;
    if (!bl_probe_domain(ctx, scratch, job->training.seed, job->sample, &probe))
        return false;
    const double lost =
        probe.log_ratio[BL_SOURCE] ? bl_fitting_loss(ctx, &probe, &job->sample[BL_TARGET]) : 0;
    job->findings.auc = probe.auc;
    job->findings.found = bl_gap_exceeds(probe.gap, CONVINCING_ERRORS);
    json_object_set_new(job->plots, "roc", bl_domain_roc(&probe));
    if (target_ratio)
        return judge_by_target(job, target_ratio, lost);
    if (!probe.log_ratio[BL_SOURCE])
        return true;
    const double *ratio = bl_ratios_of_logs(ctx, scratch, probe.log_ratio[BL_SOURCE],
                                            job->sample[BL_SOURCE].rows.count);
    return ratio && bl_measure_divergence(ctx, job->sample, ratio, probe.log_ratio[BL_TARGET], lost,
                                          &job->findings.divergence);
}

static bool estimate_by_method(covariate_job *job, json_t *fit)
{
    BL_SCRATCH(scratch, job->ctx);
    const int64_t rows = job->sides[BL_SOURCE].rows.count;
    bl_ratios ratios = {.fit = fit};
    if (!run_method(job, scratch, dependence_of(job), &ratios))
        return false;
    job->ratio = bl_copy(job->pool, ratios.source, rows, sizeof *job->ratio);
    job->log_ratio = BL_NEW(&job->result->pool, double, rows);
    if (!job->ratio || !job->log_ratio)
        return false;
    job->ctx->kernels->elementary->log64(job->ratio, rows, job->log_ratio);
    return judge_method(job, ratios.target);
}

static bool estimate_ratios(covariate_job *job)
{
    json_t *fit = json_object();
    bl_result_set(job->result, "method", json_string(method_name(job)));
    bl_result_set(job->result, "fit", json_incref(fit));
    const bool done = job->method ? estimate_by_method(job, fit) : estimate_by_classifier(job, fit);
    json_decref(fit);
    bl_report_recall(job->goal, job->result->summary);
    job->findings.flexible = strcmp(method_name(job), method_option.fallback) == 0;
    return done && (job->allow_poor_overlap || bl_require_overlap(job->ctx, &job->findings)) &&
           bl_measure_tail(job->ctx, job->sides[BL_SOURCE].rows, job->ratio, &job->findings.tail);
}

/* In place. */
static bool clip_ratios(covariate_job *job)
{
    const bl_table *table = &job->sides[BL_SOURCE];
    const double clip = job->findings.clip;
    const double before = bl_weight_sums_of(job->ctx, table, job->ratio).final;
    json_object_set_new(job->plots, "ratios",
                        bl_ratio_histogram(job->ctx, job->log_ratio, table->rows.count, clip));
    int64_t clipped = 0;
    for (int64_t row = 0; row < table->rows.count; row++) {
        clipped += job->ratio[row] >= clip;
        job->ratio[row] = BL_MIN(job->ratio[row], clip);
    }
    job->findings.clipped = (double)bl_total_of(job->ctx, clipped) / (double)table->rows.total;
    job->findings.clipped_mass = 1 - bl_weight_sums_of(job->ctx, table, job->ratio).final / before;
    bl_raise_ratios(job->ctx, job->ratio, table->rows.count, job->power);
    return bl_ok(job->ctx);
}

/* In place. The margins are met by the rows as they were given, and not as they were learned from,
 * which may be split or tempered. */
static bool balance_ratios(covariate_job *job)
{
    bl_context *ctx = job->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_table *split = &job->sides[BL_SOURCE], *rows = &job->weighed;
    double *ratio = bl_join_counts(ctx, scratch, split, rows->rows, job->ratio), gap = 0;
    if (!ratio || !bl_balance_factors(ctx, rows, &job->target, ratio, &gap))
        return false;
    bl_result_set(job->result, "max_gap", bl_json_real(gap));
    return !split->input_id || bl_fetch(ctx, rows->rows, ratio, sizeof *ratio, split->input_id,
                                        split->rows.count, job->ratio);
}

/* The array "ratio" holds what turns the model's logit h into a weight:
 * min(exp(slope h + offset), clip) / divisor. */
static bool keep_model(const covariate_job *job)
{
    bl_pool *pool = &job->result->pool;
    const bl_affine line = job->domain.calibration;
    const double steps[] = {job->power * line.slope, job->power * line.offset,
                            job->power == 1 ? job->findings.clip
                                            : bl_pow(job->findings.clip, job->power),
                            job->divisor};
    const bl_model_array ratio = {"ratio", BALLAST_FLOAT64, BL_COUNT(steps), 1,
                                  bl_copy(pool, steps, BL_COUNT(steps), sizeof *steps)};
    bl_model *model = bl_copy(pool, &job->domain.model, 1, sizeof *model);
    job->result->fitted = model;
    return model && bl_model_add(pool, model, ratio);
}

static bool publish(covariate_job *job, const bl_table *source, const bl_table *target)
{
    bl_context *ctx = job->ctx;
    bl_result *result = job->result;
    const bl_table *rows = &job->weighed;
    const double dropped = NAN;
    double *factor = bl_join_counts(ctx, job->pool, &job->sides[BL_SOURCE], rows->rows, job->ratio);
    double *log_ratio =
        bl_join_counts(ctx, &result->pool, &job->sides[BL_SOURCE], rows->rows, job->log_ratio);
    if (!factor || !log_ratio)
        return false;
    const bl_weight_sums sums = bl_weight_sums_of(ctx, rows, factor);
    job->divisor = job->normalize ? sums.final / sums.prior : 1;
    bl_result_set(result, "target_rows", json_integer(target->rows.total));
    if ((job->normalize && !bl_scale_to_mean_one(ctx, rows, factor)) ||
        (job->keep_model && !keep_model(job)) ||
        !bl_publish_weights(ctx, source, rows, factor, result))
        return false;
    const double *aligned =
        bl_align_with_input(ctx, &result->pool, source, rows, log_ratio, sizeof dropped, &dropped);
    return bl_result_add(result,
                         (bl_array){"log_ratio", BALLAST_FLOAT64, source->rows, 0, aligned});
}

static bool check_balance(covariate_job *job)
{
    bl_context *ctx = job->ctx;
    BL_SCRATCH(scratch, ctx);
    bl_covariate_findings *findings = &job->findings;
    const uint64_t seed = job->training.seed;
    bl_table sides[BL_SIDES] = {job->sides[BL_SOURCE], job->sample[BL_TARGET]}, sample[BL_SIDES];
    double *weight = BL_NEW(scratch, double, sides->rows.count);
    for (int64_t row = 0; weight && row < sides->rows.count; row++)
        weight[row] = job->ratio[row] * bl_row_weight(sides, row);
    sides[BL_SOURCE].weight = weight;
    bl_domain probe;
    if (!weight ||
        !bl_sample_by_weight(ctx, scratch, sides, seed, DIAGNOSTIC_ROWS, NULL, sample, NULL))
        return false;
    sample[BL_TARGET] = sides[BL_TARGET];
    if (!bl_probe_domain(ctx, scratch, seed + 1, sample, &probe))
        return false;
    findings->auc_after = probe.auc;
    findings->gap_after = probe.gap;
    bl_domain unweighted = {.auc = NAN};
    if (findings->found && probe.auc > findings->auc &&
        !bl_probe_domain(ctx, scratch, seed + 1, job->sample, &unweighted))
        return false;
    findings->auc_unweighted = unweighted.auc;
    if (!(findings->gaps_after = bl_column_gaps(ctx, job->pool, sample)))
        return false;
    findings->auc_after_se =
        bl_auc_error(&probe, bl_mean_noise(findings->gaps_after, sample->columns));
    findings->mean_gaps = bl_mean_gaps(ctx, job->pool, job->sides, job->sample, weight);
    json_object_set_new(job->plots, "roc_after", bl_domain_roc(&probe));
    json_object_set_new(
        job->plots, "features",
        bl_feature_histograms(ctx, job->sample, &sample[BL_SOURCE], findings->gaps_before));
    return findings->mean_gaps && bl_ok(ctx) &&
           (job->allow_poor_overlap || bl_require_better_match(ctx, findings));
}

typedef struct replicated_job {
    const covariate_job *job;
    bl_refits refits;
} replicated_job;

static double *ratios_by_classifier(bl_refits *refits, bl_pool *pool, const bl_replica *replica)
{
    bl_task task;
    bl_fit fit;
    return bl_fit_replica(refits, pool, replica, &task, &fit) &&
                   bl_calibrate_ratios(pool->ctx, &task, fit.held_out, &(bl_affine){0})
               ? bl_ratios_of_logs(pool->ctx, pool, fit.held_out[BL_SOURCE],
                                   replica->tables->rows.count)
               : NULL;
}

/* A replica skips the checks, and its ratios are never levelled: a shift too small to be found
 * belongs in the error. */
static const double *weigh_replica(void *user, bl_pool *pool, const bl_replica *replica)
{
    replicated_job *all = user;
    covariate_job job = *all->job;
    json_auto_t *fit = json_object();
    bl_ratios ratios = {.fit = fit};
    job.pool = pool;
    job.training.seed = replica->seed;
    memcpy(job.sides, replica->tables, sizeof job.sides);
    /* A method reads the draws as uneven weights, which doubles the variances that it tests by. */
    if (job.method ? !run_method(&job, pool, dependence_of(&job) * M_SQRT1_2, &ratios)
                   : !(ratios.source = ratios_by_classifier(&all->refits, pool, replica)))
        return NULL;
    job.ratio = ratios.source;
    for (int64_t row = 0; row < job.sides->rows.count; row++)
        job.ratio[row] = BL_MIN(job.ratio[row], job.findings.clip);
    bl_raise_ratios(job.ctx, job.ratio, job.sides->rows.count, job.power);
    if (job.balance && !bl_balance_factors(job.ctx, &job.sides[BL_SOURCE], &job.sides[BL_TARGET],
                                           job.ratio, &(double){0}))
        return NULL;
    return bl_replica_weights(pool, replica, job.result->aligned_with, &job.weighed, job.ratio,
                              job.normalize);
}

static bool add_replicas(const covariate_job *job)
{
    BL_SCRATCH(scratch, job->ctx);
    BL_SCRATCH(fits, job->ctx);
    if (bl_option_replicas(job->options) == 0)
        return true;
    bl_replicas replicas;
    bl_task task;
    replicated_job all = {job, {&replicas, job->training.learner, &task, &job->domain.model, fits}};
    const bool split[] = {job->sides[BL_SOURCE].input_id, job->sides[BL_TARGET].input_id};
    return bl_plan_replicas(scratch, job->options, job->sides, BL_SIDES, split, &replicas) &&
           (job->method || bl_domain_task(job->ctx, scratch, &job->training, &job->sides[BL_SOURCE],
                                          &job->sides[BL_TARGET], &task)) &&
           bl_publish_replicas(&replicas, weigh_replica, &all, job->result);
}

static bool run(bl_context *ctx, const ballast_inputs *inputs, bl_options *options,
                bl_result *result)
{
    BL_SCRATCH(scratch, ctx);
    const bl_table *source = result->aligned_with = inputs->table, *target = inputs->target;
    json_auto_t *plots = json_object();
    covariate_job job = {.ctx = ctx,
                         .pool = scratch,
                         .result = result,
                         .findings.divergence = {NAN, NAN, NAN},
                         .plots = plots};
    if (!read_options(&job, options))
        return false;
    bl_phase(ctx, "check overlap");
    if (!prepare_sides(&job, source, target) || !check_overlap(&job))
        return false;
    bl_phase(ctx, "estimate ratios");
    if (!estimate_ratios(&job) || !clip_ratios(&job) || (job.balance && !balance_ratios(&job)))
        return false;
    bl_phase(ctx, "check balance");
    if (!check_balance(&job) || !publish(&job, source, target))
        return false;
    bl_report_covariate(ctx, &job.findings, result);
    bl_result_set(result, "plots", json_incref(plots));
    return bl_ok(ctx) &&
           (!job.findings.found || bl_warn_of_clumps(ctx, job.training.seed, job.sample)) &&
           add_replicas(&job);
}

bl_fit_size bl_size_of_sides(bl_rows_spread source, double target_rows, int folds)
{
    bl_rows_spread both = bl_with_rows(source, source.rows + target_rows);
    both.classes = 2;
    both.rare_share = fmin(source.rows, target_rows) / fmax(both.rows, 1);
    return (bl_fit_size){both, folds, .of_sides = true};
}

bl_need bl_need_of_ratios(bl_rows_spread both, bl_need fitting)
{
    /* The report on the weights looks at samples. */
    const bl_rows_spread sample = bl_with_rows(both, fmin(both.rows, BL_SIDES * DIAGNOSTIC_ROWS));
    const bl_need reporting = bl_need_per_row(sample, 100 + 3 * bl_widened(sample).row_bytes,
                                              2.5 + 0.15 * sample.columns);
    return bl_need_beside(24 * bl_rows_per_rank(both), 1,
                          bl_need_then(fitting, bl_need_beside(4e6, 1, reporting)));
}

static void cost(bl_sizing *sizing)
{
    covariate_job job = {sizing->pool->ctx, sizing->pool};
    bl_size_weights(sizing);
    bl_sizing_output(sizing, sizing->source.rows, 16);
    if (!read_options(&job, sizing->options))
        return;
    const bl_covariate_method *method = job.method;
    const double target = (double)sizing->load->target.rows;
    bl_fit_size size = bl_size_of_sides(sizing->source, target, job.training.folds);
    size.options = sizing->options;
    const bl_need fitting = !method ? bl_need_to_learn(job.training.learner, size)
                            : method->need
                                ? method->need(sizing, target)
                                : bl_need_to_fit_centres(&method->cost, size, target / 2);
    bl_sizing_add(sizing, bl_need_of_ratios(size.table, fitting));
    sizing->replica =
        bl_need_beside(48 * bl_rows_per_rank(size.table), 1,
                       method ? fitting : bl_need_to_refit(job.training.learner, size, fitting));
    if (job.balance) {
        const bl_need balancing = bl_need_to_meet_margins(sizing->source, size.table.columns, 0, 0);
        bl_sizing_add(sizing, bl_need_beside(32 * bl_rows_per_rank(size.table), 1, balancing));
        sizing->replica = bl_need_then(sizing->replica, balancing);
    }
}

const bl_job bl_weigh_covariate_job = {
    {"weigh covariate", BALLAST_JOB,
     "weights that make the source's features stand for the target's",
     BALLAST_NEEDS_TABLE | BALLAST_NEEDS_TARGET | BALLAST_TAKES_WEIGHTS | BALLAST_TAKES_FOLD_KEYS,
     BL_OPTIONS(&method_option, &clip_option, &power_option, &balance_option, &no_normalize_option,
                &poor_overlap_option, &keep_model_option, &bl_missing_or_keep_option,
                &bl_folds_option, &bl_replicas_option, &bl_seed_option, &bl_scale_option,
                &bl_recall_option, BL_STREAMING_OPTIONS)},
    run,
    cost};
