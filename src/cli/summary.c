#include "cli/summary.h"

#include "base/texts.h"
#include "report/verdict.h"

void bl_print_verdict(const bl_job *job, FILE *out)
{
    fprintf(out, "%s\n", bl_verdict_of(job->pool, job->summary));
}

void bl_print_report_hint(const bl_job *job, FILE *out)
{
    const char *path = bl_job_text(job, "output", NULL),
               *word = path ? bl_shell_word(job->pool, path) : NULL;
    if (word)
        fprintf(out, "Plots: ballast report %s%s -o report.html\n", *path == '-' ? "./" : "", word);
    else
        fputs("Plots: add -o FILE, and then run ballast report FILE -o report.html\n", out);
}

void bl_print_weights_step(const bl_job *job, FILE *out)
{
    const char *column = bl_format(job->pool, "%s:/weight", bl_job_text(job, "output", NULL));
    const char *word = column ? bl_shell_word(job->pool, column) : NULL;
    if (word)
        fprintf(out, "Next: train with these row weights: --weight %s\n", word);
}
