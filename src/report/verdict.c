#include "report/verdict.h"

#include <string.h>

#include "report/record.h"

static const char *counted(bl_pool *pool, const json_t *summary, const char *key)
{
    return bl_number_words(pool, bl_number_at(summary, key));
}

static const char *of_covariate_weights(bl_pool *pool, const json_t *summary)
{
    static const char *const sentences[][2] = {
        {"no_shift", "No shift found: this method cannot tell the source from the target."},
        {"corrected", "The features have shifted, and the weights correct that."},
        {"partly_corrected", "The features have shifted, and the weights may leave some of that."},
        {"poor_overlap", "Source and target barely overlap: weights cannot correct this shift."}};
    for (int i = 0; i < BL_COUNT(sentences); i++)
        if (strcmp(bl_text_at(summary, "verdict"), sentences[i][0]) == 0)
            return sentences[i][1];
    return bl_words(pool, "Weighed %s rows by their features.", counted(pool, summary, "rows"));
}

static const char *of_label_weights(bl_pool *pool, const json_t *summary)
{
    (void)pool;
    if (json_is_false(json_object_get(summary, "classes_alike")))
        return "More than the class shares has changed, so these shares and weights are "
               "unreliable.";
    return json_is_true(json_object_get(summary, "shifted"))
               ? "The target's class shares differ from the source's; the weights move the source "
                 "to them."
               : "No clear difference in class shares: the weights may differ from 1 only by "
                 "noise.";
}

static const char *of_group_weights(bl_pool *pool, const json_t *summary)
{
    return bl_words(pool, "Weighed each of %s rows by its %s.", counted(pool, summary, "rows"),
                    json_object_get(summary, "groups") ? "source" : "class");
}

static const char *of_margin_weights(bl_pool *pool, const json_t *summary)
{
    return bl_words(pool, "Weighed %s rows so that they meet the margins.",
                    counted(pool, summary, "rows"));
}

static const char *of_rare_weights(bl_pool *pool, const json_t *summary)
{
    return bl_words(pool, "Weighed each of %s rows by how rare its label is.",
                    counted(pool, summary, "rows"));
}

static const char *of_resampling(bl_pool *pool, const json_t *summary)
{
    static const char *const tallies[][2] = {{"dropped", "dropped"},
                                             {"copied", "further copies"},
                                             {"synthetic", "synthetic"},
                                             {"passed_through", "passed through"}};
    const char *text =
        bl_words(pool, "Resampled %s rows to %s: %s kept", counted(pool, summary, "rows"),
                 counted(pool, summary, "output_rows"), counted(pool, summary, "kept"));
    for (int i = 0; i < BL_COUNT(tallies); i++)
        if (bl_number_at(summary, tallies[i][0]) > 0)
            text = bl_words(pool, "%s, %s %s", text, counted(pool, summary, tallies[i][0]),
                            tallies[i][1]);
    const json_t *duplicates = json_object_get(summary, "duplicates");
    const json_t *selection = json_object_get(summary, "selection");
    if (bl_number_at(duplicates, "groups") > 0)
        text = bl_words(pool, "%s. Groups of duplicates: %s, of up to %s rows", text,
                        counted(pool, duplicates, "groups"),
                        counted(pool, duplicates, "largest_group"));
    if (selection)
        text = bl_words(pool, "%s. Target rows used: %s, and matched: %s", text,
                        counted(pool, selection, "target_rows"),
                        counted(pool, selection, "target_rows_matched"));
    const json_t *match = json_object_get(summary, "match");
    if (match)
        return bl_words(pool, "%s. The largest KS distance to class %s went from %.4f to %.4f.",
                        text, bl_text_at(match, "reference"),
                        bl_series_max(bl_series_of_maxima(pool, match, "ks_before")),
                        bl_series_max(bl_series_of_maxima(pool, match, "ks_after")));
    return bl_words(pool, "%s.", text);
}

static const char *of_training(bl_pool *pool, const json_t *summary)
{
    const char *ensemble = bl_text_at(summary, "ensemble");
    return bl_words(pool, "Trained %s%s on %s rows%s.", bl_text_at(summary, "learner"),
                    json_object_get(summary, "continuous") ? " as a regression" : "",
                    counted(pool, summary, "rows"),
                    *ensemble ? bl_words(pool, ", as %s members of the ensemble %s",
                                         counted(pool, summary, "members"), ensemble)
                              : "");
}

static const char *of_evaluation(bl_pool *pool, const json_t *summary)
{
    if (json_object_get(summary, "log_likelihood"))
        return bl_words(
            pool, "The mean log-likelihood of %s rows is %.4f +- %.4f nats, with log Z = %.4f.",
            counted(pool, summary, "rows"), bl_number_at(summary, "log_likelihood"),
            bl_number_at(summary, "log_likelihood_se"), bl_number_at(summary, "log_z"));
    if (json_object_get(summary, "rmse"))
        return bl_words(pool, "On %s rows, the root mean squared error is %s, and R squared is %s.",
                        counted(pool, summary, "rows"), counted(pool, summary, "rmse"),
                        counted(pool, summary, "r2"));
    return bl_words(
        pool, "On %s rows, a class is recognised %s of the time on average; chance is %s.",
        counted(pool, summary, "rows"),
        bl_percent_words(pool, bl_number_at(summary, "balanced_accuracy")),
        bl_percent_words(pool, 1 / (double)json_array_size(json_object_get(summary, "classes"))));
}

static const char *of_neighbors(bl_pool *pool, const json_t *summary)
{
    return bl_words(pool, "Found the %s nearest of %s rows for each of %s.",
                    counted(pool, summary, "k"), counted(pool, summary, "rows"),
                    counted(pool, summary, "queries"));
}

const char *bl_verdict_of(bl_pool *pool, const json_t *summary)
{
    static const struct {
        const char *command;
        const char *(*say)(bl_pool *pool, const json_t *summary);
    } jobs[] = {{"weigh covariate", of_covariate_weights},
                {"weigh label", of_label_weights},
                {"weigh class", of_group_weights},
                {"weigh rare", of_rare_weights},
                {"weigh volume", of_group_weights},
                {"weigh margins", of_margin_weights},
                {"resample", of_resampling},
                {"train", of_training},
                {"evaluate", of_evaluation},
                {"neighbors", of_neighbors}};
    if (json_object_get(summary, "dry_run"))
        return "Nothing was run; the summary has the estimates.";
    for (int i = 0; i < BL_COUNT(jobs); i++)
        if (strcmp(bl_text_at(summary, "command"), jobs[i].command) == 0)
            return jobs[i].say(pool, summary);
    const char *stored = bl_text_at(summary, "verdict");
    return *stored ? stored
                   : bl_words(pool, "The result has %s rows.", counted(pool, summary, "rows"));
}
