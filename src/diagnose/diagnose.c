/* What is wrong with a training set, and which remedy fits. */
#include <inttypes.h>
#include <math.h>

#include "base/elementary.h"
#include "diagnose/diagnosis.h"
#include "table/classes.h"
#include "weigh/clumps.h"
#include "weigh/covariate.h"
#include "weigh/groups.h"
#include "weigh/weights.h"

enum { COLUMN_ROWS = 20000 };
enum { IGNORE_NONE, IGNORE_TARGET, IGNORE_ALL };

static const double IMBALANCED_RATIO = 5;

/* A normal label has 3% of its variance in its tails, and an exponential one 31%. */
static const double HEAVY_TAILS = 0.2;

typedef struct settings {
    bl_training training;
    bl_missing missing;
    int64_t sample_rows;
    int ignored_labels;
    bool scale;
} settings;

static const ballast_option ignore_option =
    BL_CHOICE_OPTION("ignore-labels", "none", "none|target|all",
                     "do without the target's labels, as when they are placeholders, or without "
                     "any");
static const ballast_option learner_option =
    BL_LEARNER_OPTION("auto", "the learner behind the tests");
static const ballast_option sample_option = BL_INTEGER_OPTION(
    "sample", "100000", 1000, INFINITY, "learn from about so many rows of each side");

static bool read_settings(bl_options *options, settings *s)
{
    s->training = bl_option_training(options, &learner_option);
    s->missing = bl_option_missing(options, true);
    s->sample_rows = bl_option_integer(options, &sample_option);
    s->ignored_labels = bl_option_choice(options, &ignore_option);
    s->scale = bl_option_standardize(options);
    return bl_options_finish(options, "diagnose");
}

static bool check_beside(bl_context *ctx, const bl_table *source, const bl_table *table,
                         const char *name)
{
    return !table || table->rows.total == source->rows.total ||
           bl_fail(ctx, BALLAST_ERR_INPUT,
                   "%s has %" PRId64 " rows and the source %" PRId64
                   "; give it one for each source row",
                   name, table->rows.total, source->rows.total);
}

static bool check_tables(bl_context *ctx, const ballast_inputs *inputs, const settings *s)
{
    BL_SCRATCH(scratch, ctx);
    if (!check_beside(ctx, inputs->table, inputs->groups, "the table of sources") ||
        !check_beside(ctx, inputs->table, inputs->quantity, "the column to expect"))
        return false;
    if (inputs->groups && !inputs->groups->label)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "the table of sources has no labels; label each row with its source");
    if (!inputs->quantity)
        return true;
    if (!inputs->target)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "{expect} estimates a mean over the target; add {target=SPEC}");
    if (inputs->quantity->columns != 1)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "{expect} names %d columns, but takes one; add :INDEX or :NAME",
                       inputs->quantity->columns);
    if (inputs->quantity->column->categories.count > 0)
        return bl_fail(
            ctx, BALLAST_ERR_INPUT,
            "{expect} names a column of categories, which have no mean; name a column of numbers");
    bl_table checked;
    return s->missing == BL_MISSING_DROP || s->missing == BL_MISSING_IMPUTE ||
           bl_handle_missing(ctx, scratch, inputs->quantity, BL_MISSING_REFUSE, &checked);
}

/* The relative error of the ratio of two classes' shares, which pull against each other. */
static double ratio_error(bl_context *ctx, const bl_table *table, const int pair[2])
{
    BL_SCRATCH(scratch, ctx);
    double *in_first = BL_NEW(scratch, double, table->rows.count),
           *in_pair = BL_NEW(scratch, double, table->rows.count);
    if (!in_first || !in_pair)
        return NAN;
    for (int64_t row = 0; row < table->rows.count; row++) {
        in_first[row] = table->label[row] == pair[0];
        in_pair[row] = in_first[row] + (table->label[row] == pair[1]);
    }
    const bl_figure share = bl_weighted_mean(ctx, table, in_pair, in_first);
    return share.se / (share.value * (1 - share.value));
}

/* The rows of source, grouped by the labels of `by`, which may be NULL or have none. */
static bool measure_imbalance(bl_pool *pool, const bl_table *source, const bl_table *by,
                              const char *noun, bl_missing missing, bl_imbalance *out,
                              bl_finding_status *status)
{
    BL_SCRATCH(scratch, pool->ctx);
    *out = (bl_imbalance){.ratio = {NAN, NAN}};
    if (!by || !by->label)
        return true;
    bl_table table = *source;
    table.label = by->label;
    table.classes = out->groups = by->classes;
    bl_groups groups;
    if (!bl_groups_of(pool->ctx, scratch, &table, noun, missing, &groups))
        return false;
    out->rows = bl_copy(pool, groups.rows, groups.count, sizeof *out->rows);
    double *share = out->shares = bl_copy(pool, groups.total, groups.count, sizeof *out->shares);
    if (!out->rows || !share)
        return false;
    bl_scale_to_sum_one(share, groups.count);
    for (int g = 0; g < groups.count; g++) {
        out->largest = share[g] > share[out->largest] ? g : out->largest;
        if (share[out->smallest] == 0 || (share[g] > 0 && share[g] <= share[out->smallest]))
            out->smallest = g;
    }
    if (groups.filled < 2)
        return true;
    const double ratio = share[out->largest] / share[out->smallest];
    table.columns = table.values ? table.columns : 0;
    if (!bl_find_row_units(pool->ctx, scratch, &table))
        return false;
    const double error = ratio_error(pool->ctx, &table, (int[]){out->largest, out->smallest});
    out->ratio = (bl_figure){ratio, ratio * error};
    const bool imbalanced =
        groups.total[out->largest] >= IMBALANCED_RATIO * groups.total[out->smallest];
    *status = imbalanced ? BL_STATUS_FOUND : BL_STATUS_ABSENT;
    return bl_ok(pool->ctx);
}

static bool measure_tails(bl_context *ctx, bl_table table, bl_diagnosis *diagnosis)
{
    BL_SCRATCH(scratch, ctx);
    const bl_mean label = bl_mean_of(ctx, &table, NULL, table.response);
    double *square = BL_NEW(scratch, double, table.rows.count);
    double *far = BL_NEW(scratch, double, table.rows.count);
    diagnosis->continuous = true;
    diagnosis->tails = (bl_figure){NAN, NAN};
    table.columns = table.values ? table.columns : 0;
    if (!square || !far || !bl_label_varies(&label) || !bl_find_row_units(ctx, scratch, &table))
        return bl_ok(ctx);
    for (int64_t row = 0; row < table.rows.count; row++) {
        const double gap = table.response[row] - label.value;
        square[row] = gap * gap / label.variance;
        far[row] = square[row] > BL_TAIL_SDS * BL_TAIL_SDS;
    }
    diagnosis->tails = bl_weighted_mean(ctx, &table, square, far);
    diagnosis->status[BL_FINDING_IMBALANCE] =
        diagnosis->tails.value >= HEAVY_TAILS ? BL_STATUS_FOUND : BL_STATUS_ABSENT;
    return bl_ok(ctx);
}

static bool compare_columns(bl_context *ctx, bl_pool *pool, const settings *s,
                            bl_shift_diagnosis *shift)
{
    BL_SCRATCH(scratch, ctx);
    bl_table sample[BL_SIDES];
    if (!bl_sample_sides(ctx, scratch, s->training.seed, COLUMN_ROWS, shift->sides.sample, sample))
        return false;
    shift->mean_gaps = bl_mean_gaps(ctx, pool, shift->sides.whole, sample, NULL);
    shift->gaps = bl_column_gaps(ctx, pool, sample);
    if (!shift->mean_gaps || !shift->gaps ||
        !bl_measure_overlap(ctx, s->training.seed, s->scale, sample, shift->gaps, &shift->overlap))
        return false;
    const bl_figure distant = {shift->overlap.out_of_support, shift->overlap.se};
    shift->outside = shift->sides.unseen.value > distant.value ? shift->sides.unseen : distant;
    return true;
}

static bool measure_divergence(bl_context *ctx, bl_shift_diagnosis *shift)
{
    const bl_table *sample = shift->sides.sample;
    const bl_domain *domain = &shift->models.domain;
    double lost = bl_fitting_loss(ctx, domain, &sample[BL_TARGET]);
    shift->models.domain.auc_se = bl_auc_error(domain, bl_mean_noise(shift->gaps, sample->columns));
    if (!shift->tests.features.differs)
        lost =
            fmax(lost, bl_no_divergence(bl_hidden_divergence(shift->gaps, sample->columns)).kl_se);
    return bl_measure_divergence(ctx, sample, shift->models.ratio[BL_SOURCE],
                                 domain->log_ratio[BL_TARGET], lost, &shift->divergence);
}

static double source_model_loss(const bl_shift_diagnosis *shift, int side, int64_t row)
{
    const bl_table *table = &shift->sides.labelled[side];
    if (table->label)
        return -bl_log(shift->models.probability[BL_SOURCE][side]
                                                [row * table->classes.count + table->label[row]]);
    const double error = shift->models.predicted[BL_SOURCE][side][row] - table->response[row];
    return error * error;
}

static bool split_loss(bl_context *ctx, bl_shift_diagnosis *shift)
{
    BL_SCRATCH(scratch, ctx);
    const bl_table *tables = shift->sides.labelled;
    double *loss[BL_SIDES];
    for (int side = 0; side < BL_SIDES; side++) {
        loss[side] = BL_NEW(scratch, double, tables[side].rows.count);
        for (int64_t row = 0; loss[side] && row < tables[side].rows.count; row++)
            loss[side][row] = source_model_loss(shift, side, row);
    }
    return bl_ok(ctx) && bl_split_loss(ctx, tables, shift->models.ratio, loss, &shift->loss);
}

static double kept_share(bl_context *ctx, const bl_diagnosis *diagnosis)
{
    BL_SCRATCH(scratch, ctx);
    const bl_table *source = &diagnosis->shift->sides.labelled[BL_SOURCE];
    const double *factor = bl_correcting_factors(scratch, diagnosis);
    const double before = bl_effective_size(bl_weight_sums_of(ctx, source, NULL));
    return fmin(bl_effective_size(bl_weight_sums_of(ctx, source, factor)) / before, 1);
}

static bool diagnose_shift(bl_context *ctx, bl_pool *pool, const bl_table given[BL_SIDES],
                           const settings *s, bl_diagnosis *diagnosis)
{
    bl_shift_diagnosis *shift = BL_NEW(pool, bl_shift_diagnosis, 1);
    diagnosis->shift = shift;
    bl_phase(ctx, "check overlap");
    if (!shift ||
        !bl_prepare_shift_sides(ctx, pool, given, &s->training, s->missing, s->sample_rows,
                                &shift->sides) ||
        !compare_columns(ctx, pool, s, shift) ||
        !bl_fit_shift_models(ctx, pool, &s->training, &shift->sides, &shift->models))
        return false;
    bl_phase(ctx, "test");
    if (!bl_test_shift(ctx, &shift->sides, &shift->models, &shift->tests) ||
        !measure_divergence(ctx, shift) ||
        (shift->tests.features.differs &&
         !bl_warn_of_clumps(ctx, s->training.seed, shift->sides.sample)))
        return false;
    bl_account_for_shift(shift, diagnosis->status);
    shift->kept_share = kept_share(ctx, diagnosis);
    return bl_ok(ctx) && (!bl_has_target_labels(diagnosis) || split_loss(ctx, shift));
}

static bool run(bl_context *ctx, const ballast_inputs *inputs, bl_options *options,
                bl_result *result)
{
    BL_SCRATCH(scratch, ctx);
    settings s;
    if (!read_settings(options, &s) || !check_tables(ctx, inputs, &s))
        return false;
    bl_table given[BL_SIDES] = {*inputs->table};
    if (inputs->target)
        given[BL_TARGET] = *inputs->target;
    const bl_table *source = &given[BL_SOURCE];
    for (int side = 0; side < BL_SIDES; side++) {
        if (s.ignored_labels >= (side == BL_SOURCE ? IGNORE_ALL : IGNORE_TARGET)) {
            given[side].label = NULL;
            given[side].response = NULL;
        }
    }
    if ((source->label && given[BL_TARGET].response) ||
        (source->response && given[BL_TARGET].label))
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "one side's label is continuous, and the other's has classes; give both "
                       "the same kind, or add {ignore-labels=target}");

    bl_diagnosis diagnosis = {0};
    bl_phase(ctx, "count");
    if (!bl_require_weight(ctx, source, "source") ||
        !measure_imbalance(scratch, source, source, "class", s.missing, &diagnosis.classes,
                           &diagnosis.status[BL_FINDING_IMBALANCE]) ||
        (source->response && !measure_tails(ctx, *source, &diagnosis)) ||
        !measure_imbalance(scratch, source, inputs->groups, "source", s.missing, &diagnosis.sources,
                           &diagnosis.status[BL_FINDING_VOLUME]) ||
        (inputs->target && !diagnose_shift(ctx, scratch, given, &s, &diagnosis)))
        return false;
    bl_result_set(result, "rows", json_integer(source->rows.total));
    if (inputs->target)
        bl_result_set(result, "target_rows", json_integer(inputs->target->rows.total));
    return bl_summarize_evidence(ctx, &diagnosis, result) &&
           bl_summarize_advice(ctx, &diagnosis, result) &&
           bl_summarize_figures(ctx, &diagnosis, result) &&
           (!inputs->quantity ||
            bl_summarize_expectation(ctx, s.training.seed, &diagnosis, inputs->quantity, result));
}

/* The models are fitted on samples; labels and weights are counted over all rows. */
static void cost(bl_sizing *sizing)
{
    settings s;
    const double target = (double)sizing->load->target.rows;
    bl_sizing_add(sizing, bl_need_per_row(sizing->both, 16, 0.03));
    if (!read_settings(sizing->options, &s) || target == 0)
        return;
    const double most = (double)s.sample_rows;
    const bl_rows_spread source = bl_with_rows(sizing->source, fmin(most, sizing->source.rows));
    const bl_rows_spread sample = bl_with_rows(source, source.rows + fmin(most, target));
    const bl_shape *given = &sizing->load->target;
    const bool both =
        s.ignored_labels == IGNORE_NONE && (given->classes.count > 0 || given->continuous);
    const int labelled = sizing->load->source.continuous                        ? 2 * both
                         : source.classes > 1 && s.ignored_labels != IGNORE_ALL ? 1 + both
                                                                                : 0;
    bl_sizing_add(sizing, bl_need_beside(bl_rows_per_rank(sample) * (sample.row_bytes + 32), 1,
                                         bl_need_of_shift_models(&s.training, source,
                                                                 fmin(most, target), labelled)));
}

const bl_job bl_diagnose_job = {
    {"diagnose", BALLAST_JOB, "what is wrong with a training set, and which job mends it",
     BALLAST_NEEDS_TABLE | BALLAST_TAKES_TARGET | BALLAST_TAKES_GROUPS | BALLAST_TAKES_LABELS |
         BALLAST_TAKES_WEIGHTS | BALLAST_TAKES_FOLD_KEYS | BALLAST_TAKES_CONTINUOUS_LABELS,
     BL_OPTIONS(&ignore_option, &learner_option, &sample_option, &bl_missing_or_keep_option,
                &bl_folds_option, &bl_seed_option, &bl_scale_option, BL_STREAMING_OPTIONS)},
    run,
    cost};
