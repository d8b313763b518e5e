#include "report/report.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "io/hdf5/plain_file.h"
#include "io/hdf5/stored.h"
#include "io/jobs/job.h"
#include "io/read/file_list.h"
#include "io/write/atomic.h"

static const ballast_option file_option =
    BL_TEXT_OPTION("file", NULL, BALLAST_PATH, "FILE",
                   "anything that ballast wrote: a file, a folder of shards or a model. Only its "
                   "record is read, so this needs no launcher and none of the job's inputs",
                   .flags = BALLAST_OPERAND);

static bool write_page(bl_pool *pool, const char *workspace, const bl_destination *destination,
                       const char *page)
{
    const char *built = bl_format(pool, "%s/page.html", workspace);
    if (!built)
        return false;
    const int file = open(built, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    const bool written =
        file >= 0 && bl_write_at(file, page, (int64_t)strlen(page), 0) && fsync(file) == 0;
    if (!written)
        bl_fail_writing(pool->ctx, destination->path);
    if (file >= 0 && close(file) != 0)
        bl_fail_writing(pool->ctx, destination->path);
    return bl_ok(pool->ctx) && bl_publish(pool->ctx, built, destination->path, destination->force);
}

/* The file with the long lists, if there is one and it is at hand. */
static const char *whole_record(bl_pool *pool, const char *path, bl_lists_pointer lists)
{
    return *lists.path && access(lists.path, R_OK) == 0 &&
                   strcmp(bl_find_lists(pool, lists.path).digest, lists.digest) == 0
               ? lists.path
               : path;
}

/* Every file of a folder holds the whole job's summary, so one serves. */
static const char *make_page(bl_file_run *job, const bl_texts *files)
{
    bl_context *ctx = job->ctx;
    const char *first = files->items[0], *last = files->items[files->count - 1];
    json_auto_t *summary = bl_stored_json(ctx, first, "summary");
    const bl_lists_pointer lists = bl_find_lists(job->pool, first);
    const char *whole = whole_record(job->pool, first, lists);
    json_auto_t *settings = bl_stored_json(ctx, whole, "settings");
    json_auto_t *inputs = bl_stored_json(ctx, whole, "inputs");
    json_auto_t *others = bl_stored_json(ctx, last, "settings");
    if (*lists.digest ? strcmp(lists.digest, bl_find_lists(job->pool, last).digest) != 0
                      : (settings || others) && !json_equal(settings, others))
        bl_record_failure(ctx, BALLAST_ERR_INPUT,
                          "%s and %s are not from one job; name the file to report on", first,
                          last);
    if (!*bl_text_at(summary, "command"))
        bl_record_failure(
            ctx, BALLAST_ERR_INPUT,
            "%s has no readable /ballast/summary, so ballast did not write it or it "
            "is damaged; for a report on data, store one first with diagnose {output}",
            first);
    if (!bl_ok(ctx))
        return NULL;
    json_object_set_new(job->summary, "rows", json_integer(bl_integer_at(summary, "rows")));
    json_object_set_new(job->summary, "job", bl_json_text(bl_text_at(summary, "command")));
    json_object_set_new(
        job->summary, "job_warnings",
        json_integer((json_int_t)json_array_size(json_object_get(summary, "warnings"))));
    return bl_report_page(
        job->pool, &(bl_report_source){bl_job_text(job, &file_option), settings, summary, inputs});
}

static bool run(bl_file_run *job)
{
    bl_context *ctx = job->ctx;
    const char **names = bl_option_list(job->given, &file_option);
    bl_file_list files;
    if (!names || names[1])
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "report takes one file or folder that ballast wrote; name it");
    if (!bl_job_describe_output(job) || !bl_list_files(job->pool, names, &files) ||
        !bl_check_destination(ctx, job->destination, files.paths.items))
        return false;
    const char *page = make_page(job, &files.paths);
    const char *workspace = bl_workspace_create(job->pool, job->destination->path);
    if (page && workspace && ctx->rank == 0)
        write_page(job->pool, workspace, job->destination, page);
    return bl_workspace_remove(ctx, workspace);
}

const bl_file_job bl_report_files = {
    {"report", BALLAST_JOB, "one self-contained page of plots from any output",
     .options = BL_OPTIONS(&file_option, &bl_output_option, &bl_force_option)},
    run};
