#include <string.h>

#include "cli/summary.h"

static void print_ranking(const json_t *summary, FILE *out)
{
    const json_t *ranking = json_object_get(summary, "ranking");
    int width = (int)strlen("remedy");
    for (size_t i = 0; i < json_array_size(ranking); i++)
        width = BL_MAX(width, (int)strlen(bl_member_text(json_array_get(ranking, i), "remedy")));
    const bool continuous = json_object_get(summary, "continuous") != NULL;
    const char *metric = bl_member_text(summary, "metric");
    const char *aside = !continuous                   ? "roc_auc"
                        : strcmp(metric, "rmse") == 0 ? "balanced_rmse"
                                                      : "rmse";
    fprintf(out, continuous ? "  %-*s  %22s  %13s\n" : "  %-*s  %18s  %8s\n", width, "remedy",
            metric, continuous ? aside : "ROC AUC");
    for (size_t i = 0; i < json_array_size(ranking); i++) {
        const json_t *one = json_array_get(ranking, i);
        const char *remark =
            json_is_true(json_object_get(one, "below_chance"))     ? "worse than chance"
            : !json_is_true(json_object_get(one, "above_chance"))  ? "within noise of chance"
            : i == 0                                               ? "best"
            : json_is_true(json_object_get(one, "tied_with_best")) ? "within noise of the best"
                                                                   : "worse";
        fprintf(out,
                continuous ? "  %-*s  %10.5g +- %8.2g  %13.5g  %s\n"
                           : "  %-*s  %8.4f +- %6.4f  %8.4f  %s\n",
                width, bl_member_text(one, "remedy"), bl_member_number(one, "mean"),
                bl_member_number(one, "se"), bl_member_number(one, aside), remark);
    }
}

static void print_remarks(const json_t *list, const char *key, const char *heading, FILE *out)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *one = json_array_get(list, i);
        if (*bl_member_text(one, key))
            fprintf(out, "%s %s: %s.\n", heading, bl_member_text(one, "remedy"),
                    bl_member_text(one, key));
    }
}

static void print(const bl_invocation *job, FILE *out)
{
    fprintf(out, "%s\n", bl_member_text(job->summary, "verdict"));
    bl_print_recall(job, out);
    print_ranking(job->summary, out);
    print_remarks(json_object_get(job->summary, "ranking"), "note", "Note on", out);
    print_remarks(json_object_get(job->summary, "left_out"), "reason", "Left out", out);
    fprintf(out, "%s\n", bl_member_text(job->summary, "advice"));
}

static void suggest(const bl_invocation *job, const json_t *calls)
{
    const char *line = NULL;
    for (size_t i = 0; i < json_array_size(calls); i++)
        line = bl_text(job, "%s%s%s", i ? line : "", i ? " && " : "",
                       bl_spell_call(job, json_array_get(calls, i)));
    json_object_set_new(job->summary, "next", line ? json_string(line) : json_null());
    if (line)
        json_object_set_new(
            job->summary, "advice",
            json_sprintf("%s Run:\n  %s", bl_member_text(job->summary, "advice"), line));
}

const bl_command bl_compare_command = {
    .name = "compare",
    .usage = "-i SPEC [FLAGS]",
    .examples = "mpirun ballast compare -i train/ --fold-by /customer\n"
                "ballast compare -i train/ --target live/ --learner logistic\n"
                "ballast compare -i train.h5 --remedies none,smote+tomek,easy --metric f1 -o c.h5",
    .print = print,
    .suggest = suggest};
