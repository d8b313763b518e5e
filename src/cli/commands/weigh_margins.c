#include <string.h>

#include "cli/summary.h"

enum { MAX_LISTED = 30, MAX_NAME_WIDTH = 40 };

static const char *name_of(const bl_invocation *job, const json_t *margin)
{
    const char *level = json_string_value(json_object_get(margin, "level"));
    return bl_text(job, "%s%s%s", bl_member_text(margin, "feature"), level ? " = " : ", mean",
                   level ? level : "");
}

static void print_margins(const bl_invocation *job, FILE *out)
{
    const json_t *margins = json_object_get(job->summary, "margins");
    const size_t count = json_array_size(margins), listed = BL_MIN(count, MAX_LISTED);
    size_t width = strlen("margin");
    for (size_t i = 0; i < listed; i++) {
        const size_t length = strlen(name_of(job, json_array_get(margins, i)));
        width = BL_MIN(BL_MAX(width, length), MAX_NAME_WIDTH);
    }
    fprintf(out, "  %-*s  %10s  %10s\n", (int)width, "margin", "before", "weighted");
    for (size_t i = 0; i < listed; i++) {
        const json_t *margin = json_array_get(margins, i);
        fprintf(out,
                json_is_null(json_object_get(margin, "level")) ? "  %-*s  %10.5g  %10.5g\n"
                                                               : "  %-*s  %10.4f  %10.4f\n",
                (int)width, name_of(job, margin), bl_member_number(margin, "before"),
                bl_member_number(margin, "after"));
    }
    if (listed < count)
        fprintf(out, "  and %zu more, which --json lists\n", count - listed);
}

static void print(const bl_invocation *job, FILE *out)
{
    bl_print_verdict(job, out);
    print_margins(job, out);
    fprintf(out, "  largest gap: %.1g\n", bl_job_number(job, "max_gap"));
    fprintf(out, "  factors: %.3g to %.3g", bl_job_number(job, "least_factor"),
            bl_job_number(job, "largest_factor"));
    if (bl_given(job, "bounds"))
        fprintf(out, ", with %.1f%% of the rows at a bound", 100 * bl_job_number(job, "at_bounds"));
    fputc('\n', out);
    bl_print_effective_rows(job, out);
    bl_print_report_hint(job, out);
    bl_print_weights_step(job, out);
}

const bl_command bl_weigh_margins_command = {
    .name = "weigh margins",
    .usage = "-i SPEC (--margins FILE | --target SPEC) -o PATH [FLAGS]",
    .examples = "ballast weigh margins -i survey.h5 --margins census.csv -o weights.h5\n"
                "ballast weigh margins -i survey.h5 --weight /design --margins census.csv --bounds "
                "0.3,3 -o weights.h5\n"
                "mpirun ballast weigh margins -i treated/ --target everyone/ -o weights.h5",
    .print = print};
