#include "cli/outcome.h"

#include "cli/stats.h"

void bl_print_outcome(bl_job *job)
{
    bl_job_collect(job);
    json_object_set_new(job->summary, "seconds", json_real(bl_now() - job->started));
    if (bl_option_switch(&job->flags, "stats"))
        json_object_set_new(job->summary, "stats", bl_measure_stats(job->ctx));
    if (job->ctx->rank != 0 || !bl_ok(job->ctx))
        return;
    if (bl_option_switch(&job->flags, "json")) {
        json_object_del(job->summary, "plots");
        json_dumpf(job->summary, stdout, JSON_INDENT(2));
        fputc('\n', stdout);
    } else {
        job->command->print(job, stdout);
        json_t *stats = json_object_get(job->summary, "stats");
        if (stats)
            bl_print_stats(stats, stdout);
    }
    if (fflush(stdout) != 0)
        bl_record_failure(job->ctx, BALLAST_ERR_IO,
                          "the job is done, but its summary could not be printed; check where "
                          "standard output goes");
}
