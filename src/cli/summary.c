#include "cli/summary.h"

#include <string.h>

enum { MAX_LISTED = 20, MAX_NAME_WIDTH = 40 };

void bl_print_verdict(const bl_invocation *job, FILE *out)
{
    fprintf(out, "%s\n", ballast_result_verdict(job->result));
    bl_print_recall(job, out);
}

void bl_print_recall(const bl_invocation *job, FILE *out)
{
    if (bl_given(job, "recall"))
        fprintf(out, "  recall of the neighbour search: %.4g\n", bl_job_number(job, "recall"));
}

void bl_print_report_hint(const bl_invocation *job, FILE *out)
{
    const char *path = bl_given(job, "output");
    if (path)
        fprintf(out, "Plots: ballast report %s%s -o report.html\n", *path == '-' ? "./" : "",
                bl_word(job, path));
    else
        fputs("Plots: add -o FILE, and then run ballast report FILE -o report.html\n", out);
}

void bl_print_weights_step(const bl_invocation *job, FILE *out)
{
    fprintf(out, "Next: train with these row weights: --weight %s\n",
            bl_word(job, bl_text(job, "%s:/weight", bl_given(job, "output"))));
    if (json_object_get(job->summary, "replicas"))
        fprintf(out,
                "Errors: take a statistic with each of the %.0f columns of /replica_weight; its "
                "standard deviation over them is its error\n",
                bl_job_number(job, "replicas"));
}

static const json_t *entry(const bl_invocation *job, const char *key, size_t index)
{
    return json_array_get(json_object_get(job->summary, key), index);
}

const char *bl_name_at(const bl_invocation *job, const char *key, size_t index)
{
    const json_t *name = entry(job, key, index);
    return json_is_string(name) ? json_string_value(name)
                                : bl_text(job, "%" JSON_INTEGER_FORMAT, json_integer_value(name));
}

void bl_print_effective_rows(const bl_invocation *job, FILE *out)
{
    const double ess = bl_job_number(job, "ess"), rows = bl_job_number(job, "rows");
    fprintf(out, "  effective rows: %.0f of %.0f (%.0f%%)\n", ess, rows, 100 * ess / rows);
}

void bl_print_group_weights(const bl_invocation *job, const bl_group_listing *listing, FILE *out)
{
    size_t count = json_array_size(json_object_get(job->summary, listing->names));
    size_t listed = BL_MIN(count, MAX_LISTED), width = strlen(listing->heading);
    for (size_t i = 0; i < listed; i++) {
        size_t length = strlen(bl_name_at(job, listing->names, i));
        width = BL_MIN(BL_MAX(width, length), MAX_NAME_WIDTH);
    }
    bl_print_verdict(job, out);
    fprintf(out, "  %-*s  %10s  %10s  %10s%s\n", (int)width, listing->heading, "weight",
            "share now", "weighted", listing->interval ? "  95% interval" : "");
    for (size_t i = 0; i < listed; i++) {
        fprintf(out, "  %-*s  %10.4f  %10.4f  %10.4f", (int)width,
                bl_name_at(job, listing->names, i),
                json_number_value(entry(job, listing->weight, i)),
                json_number_value(entry(job, listing->before, i)),
                json_number_value(entry(job, listing->after, i)));
        if (listing->interval) {
            const json_t *ends = entry(job, listing->interval, i);
            fprintf(out, "  %.4f to %.4f", json_number_value(json_array_get(ends, 0)),
                    json_number_value(json_array_get(ends, 1)));
        }
        fputc('\n', out);
    }
    if (listed < count)
        fprintf(out, "  and %zu more, which --json lists\n", count - listed);
    bl_print_effective_rows(job, out);
    bl_print_report_hint(job, out);
}
