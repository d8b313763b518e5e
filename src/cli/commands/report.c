#include "cli/summary.h"

static void print(const bl_invocation *job, FILE *out)
{
    const double warnings = bl_job_number(job, "job_warnings");
    fprintf(out, "Wrote the report on %s", bl_given(job, "file"));
    if (warnings > 0)
        fprintf(out, ", with %.0f warning%s at the top", warnings, warnings > 1 ? "s" : "");
    fprintf(out, ".\nNext: open %s in a browser; it needs no other file and no network.\n",
            bl_given(job, "output"));
}

const bl_command bl_report_command = {.name = "report",
                                      .usage = "-o PAGE.html [FLAGS]",
                                      .examples =
                                          "ballast report weights.h5 -o weights.html\n"
                                          "ballast report balanced/ -o balanced.html --force",
                                      .print = print};
