#include <math.h>
#include <string.h>

#include "cli/group_weights.h"
#include "cli/help.h"
#include "cli/parse.h"
#include "cli/remedies.h"

enum { SHOWN_FEATURES = 5, TEXT_COLUMN = 26 };

static const bl_flag flags[] = {
    {"group", "COL", "the source of each row; without it, each -i is one source", BL_FLAG_SETTING},
    {"expect", "COL", "a column of the source, whose mean over the target is estimated",
     BL_FLAG_SETTING},
    {"ignore-labels", "target|all",
     "do without the target's labels, as when they are placeholders, or without any, as when they "
     "are not classes",
     BL_FLAG_OPTION},
    {"learner", "NAME",
     "the classifier behind the tests: auto (default), logistic, squares, mlp or boost",
     BL_FLAG_OPTION},
    {"sample", "N", "learn from about N rows of each side, default 100000", BL_FLAG_OPTION},
    {0}};

static bool flag_is(bl_job *job, const char *name, const char *value)
{
    return strcmp(bl_job_text(job, name, ""), value) == 0;
}

/* A label that was named is read even if it is ignored, which keeps it out of the features. */
static void skip_ignored_label(bl_job *job, bl_read_request *request)
{
    if ((flag_is(job, "ignore-labels", "all") ||
         (request->is_target && flag_is(job, "ignore-labels", "target"))) &&
        !bl_option_given(&job->flags, "label") && !bl_option_given(&job->flags, "target-label"))
        request->label = NULL;
}

static bool read_source(bl_job *job, const bl_destination *destination, bl_input *source)
{
    static const char *const OF_TARGET[] = {"target-features", "target-label", "target-weight"};
    const bool alone = !bl_job_list(job, "target");
    for (int i = 0; alone && i < BL_COUNT(OF_TARGET); i++)
        if (bl_option_given(&job->flags, OF_TARGET[i]))
            return bl_fail(job->ctx, BALLAST_ERR_INPUT, "--%s needs a target; add --target SPEC",
                           OF_TARGET[i]);
    bl_read_request request = bl_job_learning_request(job, BL_LABEL_OPTIONAL);
    /* Without a target the features matter only to the dropping of rows. */
    request.streamed = alone && flag_is(job, "missing", "drop");
    request.describe_only = alone && !request.streamed;
    skip_ignored_label(job, &request);
    return bl_job_read(job, &request, destination, source);
}

static bool read_target(bl_job *job, const bl_destination *destination, const bl_table *source,
                        bl_input *target)
{
    bl_read_request request = bl_job_target_request(job, source);
    skip_ignored_label(job, &request);
    return bl_job_read(job, &request, destination, target);
}

/* One more column of the input; *table stays NULL if the request names none. */
static bool read_beside(bl_job *job, const bl_destination *destination, bl_read_request request,
                        const bl_table **table)
{
    if (!request.features && !request.label)
        return true;
    bl_input *input = BL_NEW(job->pool, bl_input, 1);
    request.specs = bl_job_list(job, "input");
    if (!input || !bl_job_read(job, &request, destination, input))
        return false;
    *table = &input->table;
    return true;
}

static bool run(bl_job *job)
{
    bl_destination place;
    const bl_destination *destination = bl_option_given(&job->flags, "output") ? &place : NULL;
    bl_input source, target_input;
    bl_input *target = bl_job_list(job, "target") ? &target_input : NULL;
    const bl_read_request group = {.label = bl_job_text(job, "group", NULL)};
    const bl_read_request expect = {.features = bl_job_text(job, "expect", NULL)};
    const bl_table *groups = NULL, *quantity = NULL;
    if (!group.label)
        bl_store_input_groups(job);
    if ((destination && !bl_job_destination(job, &place)) ||
        !read_source(job, destination, &source) ||
        (target && !read_target(job, destination, &source.table, target)) ||
        !read_beside(job, destination, group, &groups) ||
        !read_beside(job, destination, expect, &quantity))
        return false;
    bl_table by_flag = source.table;
    if (!groups && !bl_label_by_input_flag(job, &source, &by_flag))
        return false;
    if (!groups && by_flag.classes.count > 1)
        groups = &by_flag;
    if (ballast_diagnose(job->ctx, &source.table, target ? &target->table : NULL, groups, quantity,
                         job->options, &job->result) != BALLAST_OK ||
        (destination && !bl_job_write(job, destination, &source, target)))
        return false;
    /* After writing: the commands depend on how the flags were typed, so they are not stored. */
    bl_job_collect(job);
    return bl_spell_remedies(job, &source.table);
}

static void print_evidence(const bl_job *job, FILE *out)
{
    const json_t *list = json_object_get(job->summary, "evidence");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        const char *status = bl_text_at(entry, "status");
        fprintf(out, "  %-12s%-12s", bl_text_at(entry, "finding"),
                strcmp(status, "found") == 0 ? "FOUND" : status);
        bl_print_wrapped(bl_text_at(entry, "text"), TEXT_COLUMN, out);
    }
}

static void print_heading(const char *heading, FILE *out)
{
    fprintf(out, "  %-*s", TEXT_COLUMN - 2, heading);
}

static void print_moved_features(const bl_job *job, FILE *out)
{
    const json_t *features = json_object_get(job->summary, "features");
    for (size_t i = 0; i < SHOWN_FEATURES; i++) {
        const json_t *feature = json_array_get(features, i);
        if (!json_is_true(json_object_get(feature, "moved")))
            return;
        print_heading(i ? "" : "moved most", out);
        if (*bl_text_at(feature, "name"))
            fputs(bl_text_at(feature, "name"), out);
        else
            fprintf(out, "column %.0f", bl_number_at(feature, "index"));
        fprintf(out, ": KS %.2f", bl_number_at(feature, "ks"));
        const double gap = bl_number_at(feature, "smd");
        if (fabs(gap) > 0)
            fprintf(out, ", mean %.2f sd %s in the target", fabs(gap),
                    gap < 0 ? "higher" : "lower");
        fputc('\n', out);
    }
}

static void print_loss(const json_t *loss, FILE *out)
{
    static const char *const PARTS[][2] = {{"x", "from the features"},
                                           {"y_given_x", "from the labels given the features"}};
    print_heading("log loss", out);
    fprintf(out, "a model of the source has %.3f there and %.3f on the target\n",
            bl_number_at(loss, "source"), bl_number_at(loss, "target"));
    for (int i = 0; i < BL_COUNT(PARTS); i++) {
        const json_t *part = json_object_get(loss, PARTS[i][0]);
        print_heading("", out);
        fprintf(out, "%+.3f +- %.3f %s\n", bl_number_at(part, "value"), bl_number_at(part, "se"),
                PARTS[i][1]);
    }
}

static void print_figures(const bl_job *job, FILE *out)
{
    if (!isfinite(bl_job_number(job, "kl")))
        return;
    fputc('\n', out);
    print_heading("KL divergence", out);
    fprintf(out, "%.3f +- %.3f nats\n", bl_job_number(job, "kl"), bl_job_number(job, "kl_se"));
    print_moved_features(job, out);
    if (json_object_get(job->summary, "loss"))
        print_loss(json_object_get(job->summary, "loss"), out);
    if (isfinite(bl_job_number(job, "expectation"))) {
        print_heading("expectation", out);
        fprintf(out, "%.6g +- %.2g over the target, against %.6g over the source\n",
                bl_job_number(job, "expectation"), bl_job_number(job, "expectation_se"),
                bl_job_number(job, "source_mean"));
    }
}

static void print(const bl_job *job, FILE *out)
{
    bl_print_wrapped(bl_text_at(job->summary, "verdict"), 0, out);
    fputc('\n', out);
    print_evidence(job, out);
    print_figures(job, out);
    fputc('\n', out);
    bl_print_wrapped(bl_text_at(job->summary, "advice"), 0, out);
    const json_t *next = json_object_get(job->summary, "next");
    for (size_t i = 0; i < json_array_size(next); i++)
        fprintf(out, "%s  %s\n", i ? "" : "Next:\n", json_string_value(json_array_get(next, i)));
}

const bl_command bl_diagnose_command = {
    .name = "diagnose",
    .order = 5,
    .purpose = "what is wrong with a training set, and which command mends it",
    .usage = "-i SPEC [--target SPEC] [FLAGS]",
    .examples = "ballast diagnose -i train.h5 --target live.h5\n"
                "ballast diagnose -i web/ -i books/ -i forum/\n"
                "mpirun ballast diagnose -i mc/ --target data/ --expect /energy -o diagnosis.h5",
    .flags = {bl_input_flags, bl_target_flags, flags, bl_feature_flags, bl_label_flags,
              bl_fold_flags, bl_fold_by_flags, bl_method_flags, bl_output_flags},
    .run = run,
    .print = print};
