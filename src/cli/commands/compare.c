#include <string.h>

#include "cli/files.h"
#include "cli/suggest.h"
#include "diagnose/remedy.h"
#include "io/read/column_spec.h"

#define RESAMPLED "resampled.h5"

static const bl_flag flags[] = {
    {"remedies", "LIST", "what to try; see above", BL_FLAG_OPTION},
    {"metric", "NAME",
     "balanced_accuracy (the default), g_mean, f1, mcc, accuracy, roc_auc, average_precision, "
     "brier or log_loss",
     BL_FLAG_OPTION},
    {"learner", "NAME", "logistic, squares, mlp, boost (the default) or auto", BL_FLAG_OPTION},
    {"repeats", "N", "times that the folds are dealt, default 2, or 1 above 20,000 rows",
     BL_FLAG_OPTION},
    {"output", "PATH", "also store the ranking, for ballast report", BL_FLAG_UNSTORED, 'o'},
    {0}};

static void describe(FILE *out)
{
    fputs(
        "Remedies:\n"
        "  none            the learner on the rows as they are\n"
        "  threshold       the same model, deciding where the metric is best\n"
        "  class-weight    the classes weighed to equal totals\n"
        "  a sampler       any of `ballast resample --help`, or a chain: smote:k=3+tomek\n"
        "  an ensemble     easy, cascade, rusboost or hard-negatives-ensemble: easy:members=20\n"
        "  outliers        isolation or one-class, fitted on the common class: one-class:nu=0.05\n"
        "\nThe default list is\n  " BL_DEFAULT_REMEDIES "\n",
        out);
}

/* A resampled file holds the columns that came from other files, under their own paths. */
static const char *repeat_columns(bl_job *job, const char *line, const char *flag)
{
    const char *given = bl_job_text(job, flag, NULL);
    if (!given)
        return line;
    int count = 0;
    bl_column_spec *specs = bl_parse_columns(job->pool, flag, given, &count);
    for (int i = 0; specs && i < count; i++)
        specs[i].file = NULL;
    return specs ? bl_append_flag(job, line, flag, bl_spell_columns(job->pool, specs, count))
                 : NULL;
}

static const char *resample_then_train(bl_job *job, const char *methods)
{
    const char *word = bl_shell_word(job->pool, methods);
    const char *line = word ? bl_format(job->pool, "ballast resample %s", word) : NULL;
    line = bl_repeat_flags(
        job, line,
        "input,features,exclude,categorical,missing,label,weight,fold-by,time,scale,seed");
    if (line)
        line = bl_format(job->pool, "%s -o " RESAMPLED " && ballast train -i " RESAMPLED, line);
    static const char *const COLUMNS[] = {"features", "label", "fold-by", "time"};
    for (int i = 0; i < BL_COUNT(COLUMNS); i++)
        line = repeat_columns(job, line, COLUMNS[i]);
    return strstr(methods, "weighted") ? line : repeat_columns(job, line, "weight");
}

static const char *command_for(bl_job *job, const json_t *steps)
{
    const char *methods = json_string_value(json_object_get(steps, "resample"));
    const char *line =
        methods ? resample_then_train(job, methods)
                : bl_repeat_flags(job, "ballast train", "input,features,label,weight,fold-by,time");
    line = bl_repeat_flags(job, line, "exclude,categorical,missing,seed");
    const json_t *options = json_object_get(steps, "train");
    for (size_t i = 0; line && i < json_array_size(options); i++) {
        const char *option = json_string_value(json_array_get(options, i));
        const char *value = strchr(option, '=');
        const char *name = bl_format(job->pool, "%.*s", (int)(value - option), option);
        line = name ? bl_append_flag(job, line, name, value + 1) : NULL;
    }
    return bl_append_flag(job, line, "o", "model.h5");
}

/* The library knows no files, so the command is added to its advice here. That comes after
 * writing, since it depends on how the flags were typed. */
static bool add_command(bl_job *job)
{
    bl_job_collect(job);
    json_t *summary = job->summary;
    const json_t *steps = json_object_get(summary, "steps");
    json_object_set_new(summary, "next", json_null());
    if (json_is_null(steps))
        return true;
    const char *line = command_for(job, steps);
    const char *advice =
        line ? bl_format(job->pool, "%s Run:\n  %s", bl_text_at(summary, "advice"), line) : NULL;
    if (!advice)
        return false;
    json_object_set_new(summary, "next", bl_json_text(line));
    json_object_set_new(summary, "advice", bl_json_text(advice));
    return true;
}

static bool run(bl_job *job)
{
    bl_destination named;
    const bl_destination *destination = bl_option_given(&job->flags, "output") ? &named : NULL;
    const bl_read_request request = bl_job_learning_request(job, BL_LABEL_REQUIRED);
    bl_input input;
    return (!destination || bl_job_destination(job, &named)) &&
           bl_job_read(job, &request, destination, &input) &&
           ballast_compare(job->ctx, &input.table, job->options, &job->result) == BALLAST_OK &&
           (!destination || bl_job_write(job, destination, &input, NULL)) && add_command(job);
}

static void print_ranking(const json_t *summary, FILE *out)
{
    const json_t *ranking = json_object_get(summary, "ranking");
    int width = (int)strlen("remedy");
    for (size_t i = 0; i < json_array_size(ranking); i++)
        width = BL_MAX(width, (int)strlen(bl_text_at(json_array_get(ranking, i), "remedy")));
    fprintf(out, "  %-*s  %18s  %8s\n", width, "remedy", bl_text_at(summary, "metric"), "ROC AUC");
    for (size_t i = 0; i < json_array_size(ranking); i++) {
        const json_t *one = json_array_get(ranking, i);
        const char *remark =
            json_is_true(json_object_get(one, "below_chance"))     ? "worse than chance"
            : !json_is_true(json_object_get(one, "above_chance"))  ? "within noise of chance"
            : i == 0                                               ? "best"
            : json_is_true(json_object_get(one, "tied_with_best")) ? "within noise of the best"
                                                                   : "worse";
        fprintf(out, "  %-*s  %8.4f +- %6.4f  %8.4f  %s\n", width, bl_text_at(one, "remedy"),
                bl_number_at(one, "mean"), bl_number_at(one, "se"), bl_number_at(one, "roc_auc"),
                remark);
    }
}

static void print_remarks(const json_t *list, const char *key, const char *heading, FILE *out)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *one = json_array_get(list, i);
        if (*bl_text_at(one, key))
            fprintf(out, "%s %s: %s.\n", heading, bl_text_at(one, "remedy"), bl_text_at(one, key));
    }
}

static void print(const bl_job *job, FILE *out)
{
    fprintf(out, "%s\n", bl_text_at(job->summary, "verdict"));
    print_ranking(job->summary, out);
    print_remarks(json_object_get(job->summary, "ranking"), "note", "Note on", out);
    print_remarks(json_object_get(job->summary, "left_out"), "reason", "Left out", out);
    fprintf(out, "%s\n", bl_text_at(job->summary, "advice"));
}

const bl_command bl_compare_command = {
    .name = "compare",
    .order = 29,
    .purpose = "cross-validate the remedies for rare classes, and say which to use",
    .usage = "-i SPEC [FLAGS]",
    .examples = "mpirun ballast compare -i train/ --fold-by /customer\n"
                "ballast compare -i train.h5 --remedies none,smote+tomek,easy --metric f1 -o c.h5",
    .flags = {bl_input_flags, flags, bl_feature_flags, bl_label_flags, bl_fold_flags,
              bl_fold_by_flags, bl_time_flags, bl_method_flags, bl_output_flags},
    .describe = describe,
    .run = run,
    .print = print};
