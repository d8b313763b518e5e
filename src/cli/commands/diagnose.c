#include <string.h>

#include "cli/help.h"
#include "cli/spelling.h"

enum { SHOWN_FEATURES = 5, TEXT_COLUMN = 26 };

static void print_evidence(const bl_invocation *job, FILE *out)
{
    const json_t *list = json_object_get(job->summary, "evidence");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        const char *status = bl_member_text(entry, "status");
        fprintf(out, "  %-12s%-12s", bl_member_text(entry, "finding"),
                strcmp(status, "found") == 0 ? "FOUND" : status);
        bl_print_wrapped(bl_member_text(entry, "text"), TEXT_COLUMN, out);
    }
}

static void print_heading(const char *heading, FILE *out)
{
    fprintf(out, "  %-*s", TEXT_COLUMN - 2, heading);
}

static void print_moved_features(const bl_invocation *job, FILE *out)
{
    const json_t *features = json_object_get(job->summary, "features");
    for (size_t i = 0; i < SHOWN_FEATURES; i++) {
        const json_t *feature = json_array_get(features, i);
        if (!json_is_true(json_object_get(feature, "moved")))
            return;
        print_heading(i ? "" : "moved most", out);
        if (*bl_member_text(feature, "name"))
            fputs(bl_member_text(feature, "name"), out);
        else
            fprintf(out, "column %.0f", bl_member_number(feature, "index"));
        fprintf(out, ": KS %.2f", bl_member_number(feature, "ks"));
        const double gap = bl_member_number(feature, "smd");
        if (fabs(gap) > 0)
            fprintf(out, ", mean %.2f sd %s in the target", fabs(gap),
                    gap < 0 ? "higher" : "lower");
        fputc('\n', out);
    }
}

static void print_loss(const json_t *loss, bool squared, FILE *out)
{
    static const char *const PARTS[][2] = {{"x", "from the features"},
                                           {"y_given_x", "from the labels given the features"}};
    print_heading(squared ? "squared error" : "log loss", out);
    fprintf(out,
            squared ? "a model of the source has %.4g there and %.4g on the target\n"
                    : "a model of the source has %.3f there and %.3f on the target\n",
            bl_member_number(loss, "source"), bl_member_number(loss, "target"));
    for (int i = 0; i < BL_COUNT(PARTS); i++) {
        const json_t *part = json_object_get(loss, PARTS[i][0]);
        print_heading("", out);
        fprintf(out, squared ? "%+.3g +- %.2g %s\n" : "%+.3f +- %.3f %s\n",
                bl_member_number(part, "value"), bl_member_number(part, "se"), PARTS[i][1]);
    }
}

static void print_figures(const bl_invocation *job, FILE *out)
{
    if (!isfinite(bl_job_number(job, "kl")))
        return;
    fputc('\n', out);
    print_heading("KL divergence", out);
    fprintf(out, "%.3f +- %.3f nats\n", bl_job_number(job, "kl"), bl_job_number(job, "kl_se"));
    print_moved_features(job, out);
    if (json_object_get(job->summary, "loss"))
        print_loss(json_object_get(job->summary, "loss"),
                   json_object_get(job->summary, "continuous") != NULL, out);
    if (isfinite(bl_job_number(job, "expectation"))) {
        print_heading("expectation", out);
        fprintf(out, "%.6g +- %.2g over the target, against %.6g over the source\n",
                bl_job_number(job, "expectation"), bl_job_number(job, "expectation_se"),
                bl_job_number(job, "source_mean"));
    }
}

static void print(const bl_invocation *job, FILE *out)
{
    bl_print_wrapped(bl_member_text(job->summary, "verdict"), 0, out);
    fputc('\n', out);
    print_evidence(job, out);
    print_figures(job, out);
    fputc('\n', out);
    bl_print_wrapped(bl_member_text(job->summary, "advice"), 0, out);
    const json_t *next = json_object_get(job->summary, "next");
    for (size_t i = 0; i < json_array_size(next); i++)
        fprintf(out, "%s  %s\n", i ? "" : "Next:\n", json_string_value(json_array_get(next, i)));
}

static void suggest(const bl_invocation *job, const json_t *calls)
{
    json_t *lines = json_array();
    for (size_t i = 0; i < json_array_size(calls); i++)
        json_array_append_new(lines, json_string(bl_spell_call(job, json_array_get(calls, i))));
    json_object_set_new(job->summary, "next", lines);
}

const bl_command bl_diagnose_command = {
    .name = "diagnose",
    .usage = "-i SPEC [--target SPEC] [FLAGS]",
    .examples = "ballast diagnose -i train.h5 --target live.h5\n"
                "ballast diagnose -i web/ -i books/ -i forum/\n"
                "mpirun ballast diagnose -i mc/ --target data/ --expect /energy -o diagnosis.h5",
    .print = print,
    .suggest = suggest};
