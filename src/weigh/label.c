/* Weights for label shift. */
#include "stats/missing.h"
#include "table/classes.h"
#include "weigh/domain.h"
#include "weigh/label_shift.h"
#include "weigh/predictions.h"
#include "weigh/weights.h"

enum { CHECKED_ROWS = 20000 };

/* The classes have changed if the gap that remains exceeds so many errors, and so many nats. */
static const double SIGNIFICANT_ERRORS = 3, LEAST_DIVERGENCE = 0.02;

typedef struct settings {
    const bl_label_method *method; /* NULL until the kind of predictions is known */
    bool given, hard;
    bl_training training;
    bl_missing missing;
} settings;

static const ballast_option method_option =
    BL_METHOD_OPTION("method", NULL, BL_AMONG(bl_label_methods),
                     "how to estimate the shares; default em, or bbse on predicted classes");
static const ballast_option learner_option =
    BL_LEARNER_OPTION("logistic", "the built-in classifier");
static const ballast_option predictions_option =
    BL_SWITCH_OPTION("predictions", "the columns of both tables are the output of your own model",
                     .flags = BALLAST_IN_MEMORY);
static const ballast_option hard_option = BL_SWITCH_OPTION(
    "hard", "for bbse and rlls: count each row's likeliest class, not its probabilities");

static bool read_settings(bl_pool *pool, bl_options *options, settings *s)
{
    *s = (settings){.method = bl_option_method(options, &method_option)};
    s->given = bl_option_switch(options, &predictions_option);
    s->hard = bl_option_switch(options, &hard_option);
    s->missing = bl_option_missing(options, !s->given);
    if (s->given)
        s->training.seed = bl_option_seed(options);
    else
        s->training = bl_option_training(options, &learner_option);
    if (!bl_options_finish(options, s->given ? bl_phrase(pool, "weigh label with {predictions}")
                                             : "weigh label"))
        return false;
    if (s->given && s->missing == BL_MISSING_IMPUTE)
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                       "missing predictions cannot be imputed; use {missing=drop}");
    return true;
}

static bool check_tables(bl_context *ctx, const bl_table *source, const bl_table *target)
{
    if (!source->label)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "label shift needs the source's labels; name them with {label}");
    if (source->columns != target->columns || source->columns == 0)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "the source has %d columns and the target has %d; they need the same "
                       "features, or the same model's predictions",
                       source->columns, target->columns);
    return true;
}

/* Under label shift, the source with the estimated shares is just like the target. */
static bool check_classes_alike(bl_context *ctx, uint64_t seed, const bl_table sides[BL_SIDES],
                                const bl_label_shift *shift, bl_result *result)
{
    BL_SCRATCH(scratch, ctx);
    bl_table weighted[BL_SIDES] = {sides[BL_SOURCE], sides[BL_TARGET]}, sample[BL_SIDES];
    double *weight = BL_NEW(scratch, double, sides->rows.count);
    for (int64_t row = 0; weight && row < sides->rows.count; row++)
        weight[row] = bl_row_weight(sides, row) * shift->class_weight[sides->label[row]];
    weighted[BL_SOURCE].weight = weight;
    bl_domain probe;
    if (!weight || !bl_sample_sides(ctx, scratch, seed, CHECKED_ROWS, weighted, sample) ||
        !bl_probe_domain(ctx, scratch, seed, sample, &probe))
        return false;
    const bool alike = !(bl_gap_exceeds(probe.gap, SIGNIFICANT_ERRORS) &&
                         probe.gap.figure.value > LEAST_DIVERGENCE);
    bl_result_set(result, "classes_alike", json_boolean(alike));
    bl_result_set(result, "auc_after", bl_json_real(probe.auc));
    if (alike)
        return true;
    bl_result_set(result, "target_prior_se", json_null());
    bl_result_set(result, "target_prior_interval", json_null());
    bl_warn(
        ctx,
        "the features have moved within the classes: with the estimated shares, a classifier still "
        "tells the source from the target with AUC %.2f, so those shares may be far off and have "
        "no interval; try ballast diagnose, or weigh covariate",
        probe.auc);
    return true;
}

static void summarize(const settings *s, const bl_prediction_pair *pair,
                      const bl_label_shift *shift, bl_result *result)
{
    int k = shift->confusion.classes;
    bl_result_set(result, "method", json_string(s->method->about.name));
    if (!s->given)
        bl_result_set(result, "learner", json_string(s->training.learner->about.name));
    bl_result_set(result, "predictions",
                  json_string(pair->source.choice ? "classes" : "probabilities"));
    bl_result_set(result, "classes", bl_classes_json(&pair->source.table->classes));
    bl_result_set(result, "source_prior", bl_json_reals(shift->source_prior, k));
    bl_result_set(result, "target_prior", bl_json_reals(shift->target_prior, k));
    bl_result_set(result, "target_prior_se", bl_json_reals(shift->error, k));
    bl_result_set(result, "target_prior_interval", bl_json_matrix(shift->interval, k, 2));
    bl_result_set(result, "class_weight", bl_json_reals(shift->class_weight, k));
    bl_result_set(result, "confusion", bl_json_matrix(shift->confusion.matrix, k, k));
    bl_result_set(result, "shifted", json_boolean(shift->shifted));
    bl_result_set(result, "residual", bl_json_real(shift->residual));
    if (s->method->calibrates) {
        bl_result_set(result, "temperature", bl_json_real(shift->temperature));
        bl_result_set(result, "steps", json_integer(shift->steps));
    }
}

/* What a replica takes from the job. */
typedef struct label_job {
    const settings *settings;
    const bl_table *input;
    bool split[BL_SIDES];
    const bl_prediction_pair *pair;
    bl_refits refits;
} label_job;

/* No class is spared: that its share is uncertain belongs in the error. */
static const double *weigh_replica(void *user, bl_pool *pool, const bl_replica *replica)
{
    label_job *job = user;
    bl_context *ctx = pool->ctx;
    const settings *s = job->settings;
    const bl_table *sides = replica->tables;
    bl_table source;
    bl_prediction_pair pair;
    bl_label_shift shift;
    double *factor = BL_NEW(pool, double, sides->rows.count);
    /* The first refuses a class that was not drawn. */
    if (!factor || !bl_classes_for_shift(ctx, pool, sides, &source) ||
        !bl_require_weight(ctx, &sides[BL_TARGET], "target") ||
        !(s->given ? bl_given_predictions(ctx, pool, &job->input->classes, sides, &sides[BL_TARGET],
                                          &pair)
                   : bl_relearn_predictions(pool, &job->refits, replica, job->pair->target_fold,
                                            &pair)) ||
        (s->hard && !bl_harden_predictions(pool, &pair)) ||
        !bl_estimate_class_weights(ctx, pool, s->method, &pair.source, &pair.target, &shift))
        return NULL;
    for (int64_t row = 0; row < sides->rows.count; row++)
        factor[row] = shift.class_weight[sides->label[row]];
    return bl_replica_weights(pool, replica, job->input, job->input, factor, false);
}

static bool add_replicas(label_job job, const bl_table sides[BL_SIDES], bl_options *options,
                         bl_result *result)
{
    BL_SCRATCH(scratch, result->pool.ctx);
    BL_SCRATCH(fits, result->pool.ctx);
    bl_replicas replicas;
    job.refits = (bl_refits){&replicas, job.settings->training.learner, &job.pair->task,
                             &job.pair->model, fits};
    return bl_option_replicas(options) == 0 ||
           (bl_plan_replicas(scratch, options, sides, BL_SIDES, job.split, &replicas) &&
            bl_publish_replicas(&replicas, weigh_replica, &job, result));
}

static bool run(bl_context *ctx, const ballast_inputs *inputs, bl_options *options,
                bl_result *result)
{
    const bl_table *source = result->aligned_with = inputs->table, *target = inputs->target;
    BL_SCRATCH(scratch, ctx);
    settings s;
    bl_table complete, used, sides[BL_SIDES];
    if (!read_settings(scratch, options, &s) || !check_tables(ctx, source, target) ||
        !bl_handle_missing_sides(ctx, scratch, source, target, s.missing, &complete,
                                 &sides[BL_TARGET]) ||
        !bl_require_weight(ctx, &complete, "source") ||
        !bl_classes_for_shift(ctx, scratch, &complete, &used))
        return false;
    sides[BL_SOURCE] = used;
    sides[BL_TARGET].label = NULL;
    sides[BL_TARGET].column = used.column;
    const int64_t target_rows = sides[BL_TARGET].rows.total;
    if (!bl_prepare_sides(ctx, scratch, 1, sides))
        return false;

    bl_phase(ctx, "classify");
    bl_prediction_pair pair;
    bool predicted =
        s.given
            ? bl_given_predictions(ctx, scratch, &source->classes, sides, &sides[BL_TARGET], &pair)
            : bl_learn_predictions(ctx, scratch, &s.training, sides, &sides[BL_TARGET], &pair);
    if (!predicted || (s.hard && !bl_harden_predictions(scratch, &pair)))
        return false;
    bl_options_default(options, &method_option, pair.source.choice ? "bbse" : "em");
    s.method = bl_option_method(options, &method_option);
    if (!s.method)
        return false;

    bl_phase(ctx, "estimate shares");
    bl_label_shift shift;
    if (!bl_estimate_label_shift(ctx, scratch, s.method, pair.source, pair.target, &shift) ||
        !bl_spare_uncertain_classes(ctx, &used.classes, &shift))
        return false;
    summarize(&s, &pair, &shift, result);
    bl_result_set(result, "target_rows", json_integer(target->rows.total));
    bl_phase(ctx, "check balance");
    return check_classes_alike(ctx, s.training.seed, sides, &shift, result) &&
           bl_publish_class_weights(ctx, source, &used, shift.class_weight, result) &&
           add_replicas((label_job){&s,
                                    source,
                                    {sides[0].rows.total > used.rows.total,
                                     sides[1].rows.total > target_rows},
                                    &pair},
                        sides, options, result);
}

static void cost(bl_sizing *sizing)
{
    settings s;
    const double outputs = sizing->source.classes;
    bl_size_weights(sizing);
    const bl_need estimating = bl_need_per_row(sizing->both, 16 + 12 * outputs, 0.2 * outputs);
    sizing->replica = estimating;
    if (read_settings(sizing->pool, sizing->options, &s) && !s.given) {
        const bl_fit_size size = {sizing->source, s.training.folds};
        const bl_need fitting = bl_need_to_learn(s.training.learner, size);
        const bl_need refitting = bl_need_to_refit(s.training.learner, size, fitting);
        bl_sizing_add(sizing, fitting);
        sizing->replica = bl_need_then(refitting, bl_need_beside(refitting.memory, 1, estimating));
    }
    bl_sizing_add(sizing, estimating);
}

const bl_job bl_weigh_label_job = {
    {"weigh label", BALLAST_JOB, "weights that move the source to the target's class shares",
     BALLAST_NEEDS_TABLE | BALLAST_NEEDS_TARGET | BALLAST_NEEDS_LABELS | BALLAST_TAKES_WEIGHTS |
         BALLAST_TAKES_FOLD_KEYS,
     BL_OPTIONS(&method_option, &learner_option, &predictions_option, &hard_option,
                &bl_missing_or_keep_option, &bl_folds_option, &bl_replicas_option, &bl_seed_option,
                BL_STREAMING_OPTIONS)},
    run,
    cost};
