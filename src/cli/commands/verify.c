#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/outcome.h"
#include "cli/rerun.h"
#include "comm/collective.h"
#include "io/hdf5/stored.h"
#include "io/write/atomic.h"

enum { DIFFERENCES_SHOWN = 20 };

static const bl_flag flags[] = {
    {"rerun", NULL, "also repeat the job, and compare what it gives", BL_FLAG_UNSTORED},
    {"from", "DIR", "the folder that the job ran in, if it named its inputs from there",
     BL_FLAG_UNSTORED},
    {"moved", "OLD=NEW", "a file or folder that the job read as OLD is now NEW; repeatable",
     BL_FLAG_UNSTORED},
    {"no-inputs", NULL, "check the output alone", BL_FLAG_UNSTORED},
    {"scratch", "DIR", "where the rerun writes, default beside the output; all ranks must see it",
     BL_FLAG_UNSTORED},
    {0}};

static void describe(FILE *out)
{
    fputs(
        "FILE is any output of ballast: a file, a folder, or one file of a folder. It is checked\n"
        "against the digests that it stores, and so are its inputs, side files and model. The\n"
        "exit code is 0 if all match, and 2 otherwise.\n",
        out);
}

/* Folders are often named like day=3, so NEW starts after the first sign that leaves it a file. */
static bool add_move(bl_pool *pool, const char *text, bl_moves *moves)
{
    const char *sign = strchr(text, '=');
    if (!sign || sign == text)
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                       "--moved takes OLD=NEW, such as /scratch/run=/archive/run, not '%s'", text);
    while (sign && access(sign + 1, F_OK) != 0)
        sign = strchr(sign + 1, '=');
    if (!sign)
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                       "--moved %s: there is no such file or folder as %s", text,
                       strrchr(text, '=') + 1);
    return bl_texts_add(pool, &moves->before, bl_format(pool, "%.*s", (int)(sign - text), text)) &&
           bl_texts_add(pool, &moves->after, sign + 1);
}

static bool read_flags(bl_job *job, bl_moves *moves)
{
    if (job->operand_count == 0)
        return bl_fail(job->ctx, BALLAST_ERR_INPUT,
                       "no output was named; write: ballast verify FILE");
    if (bl_option_given(&job->flags, "rerun") && bl_option_given(&job->flags, "no-inputs"))
        return bl_fail(job->ctx, BALLAST_ERR_INPUT,
                       "--rerun needs the inputs; leave out --no-inputs");
    moves->from = bl_job_text(job, "from", NULL);
    for (const char **text = bl_job_list(job, "moved"); text && *text; text++)
        if (!add_move(job->pool, *text, moves))
            return false;
    return bl_ok(job->ctx);
}

/* The name that the rerun's workspace goes beside, which is never inside a folder of parts. */
static const char *workspace_neighbour(bl_job *job, const bl_found_output *output)
{
    const char *folder = bl_job_text(job, "scratch", NULL);
    char path[PATH_MAX];
    if (!folder && realpath(output->path, path)) {
        const json_t *description = json_array_get(output->descriptions, 0);
        folder = dirname(
            output->folder || bl_integer_at(description, "parts") == 0 ? path : dirname(path));
    }
    if (folder && access(folder, W_OK | X_OK) == 0)
        return bl_format(job->pool, "%s/rerun", folder);
    bl_record_failure(job->ctx, BALLAST_ERR_IO,
                      "the rerun cannot write in %s; name a folder for it with --scratch DIR",
                      folder ? folder : output->path);
    return NULL;
}

/* The file has passed its checks by now, so another version is the cause of what differs. */
static bool blame_version(bl_audit *audit, const bl_found_output *output, int64_t known)
{
    const char *version = bl_text_at(json_array_get(output->descriptions, 0), "version");
    bl_texts *found = &audit->differences;
    if (found->count == known || strcmp(version, ballast_version()) == 0)
        return true;
    const char *cause = bl_format(audit->pool,
                                  "%s is undamaged, but was written by ballast %s, and this is %s, "
                                  "which gives other results; rerun it with %s",
                                  output->path, version, ballast_version(), version);
    if (!bl_texts_add(audit->pool, found, cause))
        return false;
    for (int64_t i = found->count - 1; i > known; i--)
        found->items[i] = found->items[i - 1];
    found->items[known] = cause;
    return true;
}

static bool rerun(bl_job *job, bl_audit *audit, const bl_found_output *output)
{
    const char *neighbour = workspace_neighbour(job, output);
    const char *workspace = neighbour ? bl_workspace_create(job->pool, neighbour) : NULL;
    const char *path = workspace ? bl_rerun(job->pool, output, &audit->moves, workspace) : NULL;
    bl_phase(job->ctx, "check output");
    if (path)
        bl_audit_rerun(audit, output, path);
    return bl_workspace_remove(job->ctx, workspace);
}

static bool verify(bl_job *job, bl_audit *audit, const char *path, int64_t *reruns)
{
    BL_FOUND_OUTPUT(output);
    const int64_t known = audit->differences.count;
    bl_phase(job->ctx, "check output");
    if (!bl_audit_records(audit, path, &output) || !bl_audit_rows(audit, &output))
        return false;
    if (output.lead < 0 || bl_option_given(&job->flags, "no-inputs"))
        return true;
    bl_phase(job->ctx, "check inputs");
    if (!bl_audit_inputs(audit, &output))
        return false;
    if (!bl_option_given(&job->flags, "rerun") || audit->differences.count > known)
        return true;
    ++*reruns;
    return rerun(job, audit, &output) && blame_version(audit, &output, known);
}

static void print(const bl_job *job, FILE *out)
{
    const json_t *differences = json_object_get(job->summary, "differences");
    const size_t count = json_array_size(differences);
    const bool repeated = bl_job_number(job, "reruns") > 0;
    if (count > 0)
        fprintf(out, "Not verified: %zu difference%s.\n", count, count > 1 ? "s" : "");
    else
        fprintf(out, "Verified: %s.\n",
                repeated ? "nothing has changed, and a rerun gives the same result"
                : bl_job_number(job, "inputs") > 0 ? "the output and its inputs are unchanged"
                                                   : "the output is unchanged");
    for (size_t i = 0; i < BL_MIN(count, DIFFERENCES_SHOWN); i++)
        fprintf(out, "  %s\n", json_string_value(json_array_get(differences, i)));
    if (count > DIFFERENCES_SHOWN)
        fprintf(out, "  and %zu more; --json lists them all\n", count - DIFFERENCES_SHOWN);
    if (count == 0)
        fprintf(out, "  output files  %.0f\n  input files   %.0f\n", bl_job_number(job, "files"),
                bl_job_number(job, "inputs"));
    if (count > 0 && !repeated && bl_option_given(&job->flags, "rerun"))
        fputs("The job was not rerun; that needs an unchanged output and inputs.\n", out);
}

/* A failed job prints only its message, but here the list is the answer. */
static bool report_differences(bl_job *job, const bl_texts *differences)
{
    bl_print_outcome(job);
    const char *warning = json_string_value(json_array_get(job->ctx->warnings, 0));
    return bl_fail(job->ctx, BALLAST_ERR_INPUT, "%s%s%s%s", differences->items[0],
                   differences->count > 1 ? " (and more differs)" : "", warning ? "; " : "",
                   warning ? warning : "");
}

static bool run(bl_job *job)
{
    bl_audit audit = {job->pool};
    bl_texts paths = {0};
    int64_t reruns = 0;
    if (!read_flags(job, &audit.moves))
        return false;
    for (int i = 0; i < job->operand_count; i++)
        bl_add_outputs_at(job->pool, job->operands[i], &paths);
    for (int64_t i = 0; i < paths.count && bl_ok(job->ctx); i++)
        verify(job, &audit, paths.items[i], &reruns);
    if (!bl_agree(job->ctx))
        return false;
    json_t *differences = json_array();
    for (int64_t i = 0; i < audit.differences.count; i++)
        json_array_append_new(differences, bl_json_text(audit.differences.items[i]));
    json_object_update_new(job->summary,
                           json_pack("{s:b, s:I, s:I, s:I, s:I, s:o}", "verified",
                                     audit.differences.count == 0, "rows", (json_int_t)audit.rows,
                                     "files", (json_int_t)audit.files, "inputs",
                                     (json_int_t)audit.inputs, "reruns", (json_int_t)reruns,
                                     "differences", differences));
    return audit.differences.count == 0 || report_differences(job, &audit.differences);
}

const bl_command bl_verify_command = {
    .name = "verify",
    .order = 95,
    .operands = "FILE...",
    .purpose = "check an output and its inputs against their digests, or repeat its job",
    .usage = "[--rerun] [FLAGS]",
    .examples = "ballast verify weights.h5\n"
                "mpirun ballast verify balanced/ --rerun\n"
                "ballast verify run7/model.h5 --from run7 --moved /scratch/train=/archive/train",
    .flags = {flags},
    .describe = describe,
    .run = run,
    .print = print};
