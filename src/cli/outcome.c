#include "cli/outcome.h"

#include "cli/summary.h"

static const char *size_text(const bl_invocation *job, const char *key)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB"};
    double size = bl_job_number(job, key) / 1024;
    int unit = 0;
    for (; size >= 1000 && unit + 1 < BL_COUNT(units); size /= 1024)
        unit++;
    return bl_text(job, "%.*f %s", size < 10, size, units[unit]);
}

static const char *time_text(const bl_invocation *job, double seconds)
{
    return seconds < 100      ? bl_text(job, "%.0f s", ceil(seconds))
           : seconds < 6000   ? bl_text(job, "%.0f min", seconds / 60)
           : seconds < 360000 ? bl_text(job, "%.0f h", seconds / 3600)
                              : bl_text(job, "%.0f days", seconds / 86400);
}

static void print_output(const bl_invocation *job, FILE *out)
{
    double bytes = bl_job_number(job, "output_bytes"), rows = bl_job_number(job, "output_rows");
    if (bytes == 0)
        return;
    bool less = rows > 0 && bl_job_number(job, "least_output_bytes") < 0.9 * bytes - 1e6;
    fprintf(out, "  output           %s%s", less ? "up to " : "", size_text(job, "output_bytes"));
    if (rows > 0)
        fprintf(out, ", %.0f rows", rows);
    if (bl_job_number(job, "scratch_bytes") > 0)
        fprintf(out, ", and %s beside it while it is written", size_text(job, "scratch_bytes"));
    fputc('\n', out);
}

static void print_streaming(const bl_invocation *job, FILE *out)
{
    bl_invocation part = *job;
    part.summary = json_object_get(job->summary, "streaming");
    if (!json_is_object(part.summary))
        return;
    const char *folder = json_string_value(json_object_get(part.summary, "folder"));
    fprintf(out,
            "%s stream its %s of features and its working arrays, through up to %s of scratch "
            "space%s%s.\n",
            json_is_true(json_object_get(part.summary, "planned"))
                ? "Each rank will"
                : "As launched here, each rank would",
            size_text(&part, "feature_bytes_per_rank"), size_text(&part, "scratch_bytes_per_rank"),
            folder ? " in " : "", folder ? folder : "");
}

static void print_forecast(const bl_invocation *job, FILE *out)
{
    double ranks = bl_job_number(job, "ranks"), seconds = bl_job_number(job, "estimated_seconds");
    fprintf(out, "Dry run; nothing was written. For %.0f rows on %.0f rank%s, expect:\n",
            bl_job_number(job, "rows"), ranks, ranks == 1 ? "" : "s");
    fprintf(out, "  memory per rank  %s\n", size_text(job, "memory_per_rank_bytes"));
    print_output(job, out);
    fprintf(out, "  time             roughly %s", time_text(job, seconds));
    if (bl_job_number(job, "slowest_seconds") > 2 * seconds + 1)
        fprintf(out, ", or up to %s on the hardest data",
                time_text(job, bl_job_number(job, "slowest_seconds")));
    fputc('\n', out);
    print_streaming(job, out);
    const char *refusal = json_string_value(json_object_get(job->summary, "refusal"));
    if (refusal)
        fprintf(out, "As launched here it would be refused: %s.\n", refusal);
    fputs("Next: put these lines in the job script, and run it without --dry-run.\n", out);
    const json_t *lines = json_object_get(job->summary, "sbatch");
    for (size_t i = 0; i < json_array_size(lines); i++)
        fprintf(out, "%s\n", json_string_value(json_array_get(lines, i)));
}

static void print_stats(json_t *stats, FILE *out)
{
    fprintf(out, "\nRanks: %.0f, on %s kernels. The largest of any rank:\n",
            json_number_value(json_object_get(stats, "ranks")), bl_member_text(stats, "isa"));
    const char *name;
    json_t *seconds;
    json_object_foreach(json_object_get(stats, "phases"), name, seconds)
        fprintf(out, "  %-24s %10.3f s\n", name, json_number_value(seconds));
    static const struct {
        const char *name, *key, *unit;
        double size;
        int decimals;
    } lines[] = {{"work", "work_seconds", " s", 1, 3},
                 {"work, mean of the ranks", "mean_work_seconds", " s", 1, 3},
                 {"peak memory", "peak_rss_bytes", " MiB", 0x1p20, 1},
                 {"peak of arrays", "peak_array_bytes", " MiB", 0x1p20, 1},
                 {"peak of scratch files", "peak_scratch_bytes", " MiB", 0x1p20, 1},
                 {"streamed", "streamed_bytes", " MiB", 0x1p20, 1},
                 {"sent", "bytes_sent", " MiB", 0x1p20, 1},
                 {"collectives", "collectives", "", 1, 0},
                 {"messages", "messages", "", 1, 0}};
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++)
        fprintf(out, "  %-24s %10.*f%s\n", lines[i].name, lines[i].decimals,
                json_number_value(json_object_get(stats, lines[i].key)) / lines[i].size,
                lines[i].unit);
}

void bl_print_outcome(bl_invocation *job, double seconds, const ballast_result *stats)
{
    const bl_command *command = bl_command_for(job->job);
    json_t *summary = job->summary =
        json_loads(ballast_result_summary(job->result), JSON_ALLOW_NUL, NULL);
    json_t *figures = stats ? json_loads(ballast_result_summary(stats), 0, NULL) : NULL;
    if (!summary)
        return;
    const bool dry_run = json_object_get(summary, "dry_run");
    if (command->suggest && !dry_run)
        command->suggest(job, json_object_get(summary, "suggested"));
    json_object_del(summary, "suggested");
    json_object_del(summary, "plots");
    json_object_set_new(summary, "seconds", json_real(seconds));
    json_object_del(figures, "warnings");
    if (figures)
        json_object_set_new(summary, "stats", figures);
    if (job->json) {
        json_dumpf(summary, stdout, JSON_INDENT(2));
        fputc('\n', stdout);
    } else {
        (dry_run          ? print_forecast
         : command->print ? command->print
                          : bl_print_verdict)(job, stdout);
        if (json_object_get(summary, "stats"))
            print_stats(figures, stdout);
    }
    if (fflush(stdout) != 0)
        ballast_context_fail(job->context, BALLAST_ERR_IO,
                             "the job is done, but its summary could not be printed; check where "
                             "standard output goes");
    if (command->judge)
        command->judge(job);
}
