#include "diagnose/compare_metric.h"

#include "base/elementary.h"

static double one_in_classes(const bl_class_mix *mix)
{
    return 1.0 / mix->present;
}

static double one_half(const bl_class_mix *mix)
{
    (void)mix;
    return 0.5;
}

static double zero(const bl_class_mix *mix)
{
    (void)mix;
    return 0;
}

static double largest_share(const bl_class_mix *mix)
{
    double largest = 0;
    for (int c = 0; c < mix->classes; c++)
        largest = BL_MAX(largest, mix->share[c]);
    return largest;
}

/* Of two classes, always name the last; of more, name each as often as it occurs. */
static double guessed_f1(const bl_class_mix *mix)
{
    return mix->classes == 2 ? 2 * mix->share[1] / (1 + mix->share[1]) : one_in_classes(mix);
}

/* A random order of n rows scores above the class's share p, by (1 - p) (H_n - 1) / (n - 1). */
static double shuffled_precision(const bl_class_mix *mix)
{
    const double euler = 0.5772156649015329, rows = BL_MAX(2, mix->rows);
    const double harmonic = bl_log(rows) + euler + 1 / (2 * rows) - 1 / (12 * rows * rows);
    const double share = mix->classes == 2 ? mix->share[1] : one_in_classes(mix);
    return share + (1 - share) * (harmonic - 1) / (rows - 1);
}

static double brier_of_shares(const bl_class_mix *mix)
{
    double sum = 0;
    for (int c = mix->classes == 2 ? 1 : 0; c < mix->classes; c++)
        sum += mix->share[c] * (1 - mix->share[c]);
    return sum;
}

static double entropy(const bl_class_mix *mix)
{
    double sum = 0;
    for (int c = 0; c < mix->classes; c++)
        sum -= mix->share[c] > 0 ? mix->share[c] * bl_log(mix->share[c]) : 0;
    return sum;
}

/* In the order of the option's words. */
static const bl_objective objectives[] = {
    {"balanced_accuracy", BL_JUDGES_DECISIONS, one_in_classes},
    {"g_mean", BL_JUDGES_DECISIONS, one_in_classes},
    {"f1", BL_JUDGES_DECISIONS, guessed_f1, .tunes_threshold = true, .of_last_class = true},
    {"mcc", BL_JUDGES_DECISIONS, zero, .tunes_threshold = true},
    {"accuracy", BL_JUDGES_DECISIONS, largest_share, .tunes_threshold = true},
    {"roc_auc", BL_JUDGES_RANKING, one_half},
    {"average_precision", BL_JUDGES_RANKING, shuffled_precision, .of_last_class = true},
    {"brier", BL_JUDGES_PROBABILITIES, brier_of_shares},
    {"log_loss", BL_JUDGES_PROBABILITIES, entropy},
    {"rmse", BL_JUDGES_VALUES},
    {"mae", BL_JUDGES_VALUES},
    {"r2", BL_JUDGES_VALUES, .rises = true},
    {"balanced_rmse", BL_JUDGES_VALUES, .balanced = true},
};

const ballast_option bl_metric_option = BL_CHOICE_OPTION(
    "metric", "balanced_accuracy",
    "balanced_accuracy|g_mean|f1|mcc|accuracy|roc_auc|average_precision|brier|log_loss|rmse|mae|r2|"
    "balanced_rmse",
    "what to rank by: balanced_accuracy, g_mean, f1, mcc, accuracy, roc_auc, average_precision, "
    "brier or "
    "log_loss; not recall or precision, which an extreme threshold wins without learning anything. "
    "For a continuous label: rmse, which is its default, mae, r2 or balanced_rmse",
    .placeholder = "METRIC");

const bl_objective *bl_option_objective(bl_options *options, bool continuous)
{
    if (continuous)
        bl_options_default(options, &bl_metric_option, "rmse");
    const bl_objective *objective = &objectives[bl_option_choice(options, &bl_metric_option)];
    if ((objective->judges == BL_JUDGES_VALUES) == continuous)
        return objective;
    return bl_fail_null(
        options->pool->ctx, BALLAST_ERR_INPUT,
        continuous
            ? "{metric=%s} needs classes, but the label is continuous; choose rmse, mae, r2 or "
              "balanced_rmse"
            : "{metric=%s} needs a continuous label; if this one is a quantity, add {continuous}",
        objective->name);
}

const char *bl_aside_metric(const bl_objective *objective, int aside)
{
    static const char *const names[][BL_ASIDES] = {{"roc_auc", "average_precision"},
                                                   {"rmse", "balanced_rmse"}};
    return names[objective->judges == BL_JUDGES_VALUES][aside];
}
