#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "comm/collective.h"
#include "io/jobs/rerun.h"
#include "io/write/atomic.h"

static const ballast_option files_option = BL_TEXT_OPTION(
    "files", NULL, BALLAST_PATHS, "FILE...",
    "any outputs of ballast: a file, a folder, or one file of a folder. Each is checked against "
    "the digests that it stores, and so are its inputs, side files and model",
    .flags = BALLAST_OPERAND);
static const ballast_option rerun_option =
    BL_SWITCH_OPTION("rerun", "also repeat the job, and compare what it gives");
static const ballast_option from_option =
    BL_TEXT_OPTION("from", NULL, BALLAST_PATH, "DIR",
                   "the folder that the job ran in, if it named its inputs from there");
static const ballast_option moved_option =
    BL_TEXT_OPTION("moved", NULL, BALLAST_TEXT, "OLD=NEW",
                   "a file or folder that the job read as OLD is now NEW; repeatable");
static const ballast_option no_inputs_option =
    BL_SWITCH_OPTION("no-inputs", "check the output alone");
static const ballast_option scratch_option =
    BL_TEXT_OPTION("scratch", NULL, BALLAST_PATH, "DIR",
                   "where the rerun writes, default beside the output; all ranks must see it");

/* Folders are often named like day=3, so NEW starts after the first sign that leaves it a file. */
static bool add_move(bl_pool *pool, const char *text, bl_moves *moves)
{
    const char *sign = strchr(text, '=');
    if (!sign || sign == text)
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                       "{moved} takes OLD=NEW, such as /scratch/run=/archive/run, not '%s'", text);
    while (sign && access(sign + 1, F_OK) != 0)
        sign = strchr(sign + 1, '=');
    if (!sign)
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                       "{moved=%s}: there is no such file or folder as %s", text,
                       strrchr(text, '=') + 1);
    return bl_texts_add(pool, &moves->before, bl_format(pool, "%.*s", (int)(sign - text), text)) &&
           bl_texts_add(pool, &moves->after, sign + 1);
}

static bool read_moves(bl_file_run *job, bl_moves *moves)
{
    if (!bl_job_has(job, &files_option))
        return bl_fail(job->ctx, BALLAST_ERR_INPUT, "no output was named; name one to verify");
    if (bl_job_has(job, &rerun_option) && bl_job_has(job, &no_inputs_option))
        return bl_fail(job->ctx, BALLAST_ERR_INPUT,
                       "{rerun} needs the inputs; leave out {no-inputs}");
    moves->from = bl_job_text(job, &from_option);
    for (const char **text = bl_option_list(job->given, &moved_option); text && *text; text++)
        if (!add_move(job->pool, *text, moves))
            return false;
    return bl_ok(job->ctx);
}

/* The name that the rerun's workspace goes beside, which is never inside a folder of parts. */
static const char *workspace_neighbour(bl_file_run *job, const bl_found_output *output)
{
    const char *folder = bl_job_text(job, &scratch_option);
    char path[PATH_MAX];
    if (!folder && realpath(output->path, path)) {
        const json_t *description = json_array_get(output->descriptions, 0);
        folder = dirname(
            output->folder || bl_integer_at(description, "parts") == 0 ? path : dirname(path));
    }
    if (folder && access(folder, W_OK | X_OK) == 0)
        return bl_format(job->pool, "%s/rerun", folder);
    bl_record_failure(job->ctx, BALLAST_ERR_IO,
                      "the rerun cannot write in %s; name a folder for it with {scratch=DIR}",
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

static bool rerun(bl_file_run *job, bl_audit *audit, const bl_found_output *output)
{
    const char *neighbour = workspace_neighbour(job, output);
    const char *workspace = neighbour ? bl_workspace_create(job->pool, neighbour) : NULL;
    const char *path = workspace ? bl_rerun(job, output, &audit->moves, workspace) : NULL;
    bl_phase(job->ctx, "check output");
    if (path)
        bl_audit_rerun(audit, output, path);
    return bl_workspace_remove(job->ctx, workspace);
}

static bool verify(bl_file_run *job, bl_audit *audit, const char *path, int64_t *reruns)
{
    BL_FOUND_OUTPUT(output);
    const int64_t known = audit->differences.count;
    bl_phase(job->ctx, "check output");
    if (!bl_audit_records(audit, path, &output) || !bl_audit_rows(audit, &output))
        return false;
    if (output.lead < 0 || bl_job_has(job, &no_inputs_option))
        return true;
    bl_phase(job->ctx, "check inputs");
    if (!bl_find_whole_record(audit, &output) || (output.whole && !bl_audit_inputs(audit, &output)))
        return false;
    if (!bl_job_has(job, &rerun_option) || audit->differences.count > known)
        return true;
    ++*reruns;
    return rerun(job, audit, &output) && blame_version(audit, &output, known);
}

static bool run(bl_file_run *job)
{
    bl_audit audit = {job->pool};
    bl_texts paths = {0};
    int64_t reruns = 0;
    if (!read_moves(job, &audit.moves))
        return false;
    for (const char **name = bl_option_list(job->given, &files_option); name && *name; name++)
        bl_add_outputs_at(job->pool, *name, &paths);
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
    return true;
}

const bl_file_job bl_verify_files = {
    {"verify", BALLAST_JOB,
     "check an output and its inputs against their digests, or repeat its job",
     .options = BL_OPTIONS(&files_option, &rerun_option, &from_option, &moved_option,
                           &no_inputs_option, &scratch_option)},
    run};
