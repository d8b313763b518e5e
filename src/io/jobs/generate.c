#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "comm/collective.h"
#include "generate/examples.h"
#include "io/hdf5/plain_file.h"
#include "io/jobs/job.h"
#include "io/write/atomic.h"

extern const bl_job bl_generate_job;

enum { DEFAULT_SHARDS = 4 };

static const ballast_option shards_option =
    BL_INTEGER_OPTION("shards", NULL, 1, 100000, "files per table; default 4");

static bool write_table(bl_file_run *job, const bl_example_request *request,
                        bl_destination destination)
{
    if (destination.shards == 0)
        destination.shards = (int)BL_MIN(DEFAULT_SHARDS, request->rows);
    bl_phase(job->ctx, "generate");
    bl_result *rows = bl_result_create(job->ctx);
    if (rows && bl_generate_example(job->ctx, request, rows)) {
        const bl_record record = bl_job_record(job, NULL, NULL);
        bl_write_arrays(job->ctx, &destination, &record, rows->arrays, rows->array_count);
    }
    ballast_result_destroy(rows);
    return bl_ok(job->ctx);
}

static const char *const sides[] = {"source", "target"};

static bool build_pair(bl_file_run *job, bl_example_request *request, bl_destination table,
                       const char *built)
{
    if (built && job->ctx->rank == 0 && mkdir(built, 0777) != 0)
        return bl_fail_writing(job->ctx, table.path);
    for (int side = 0; built && side < BL_COUNT(sides); side++) {
        bl_job_heed_stops(job);
        request->target = side;
        table.path = bl_format(job->pool, "%s/%s", built, sides[side]);
        if (!table.path || !write_table(job, request, table))
            return false;
    }
    return bl_agree(job->ctx);
}

static bool publish_side(bl_file_run *job, const char *built, int side, const char *path,
                         bool force)
{
    const char *from = bl_format(job->pool, "%s/%s", built, sides[side]);
    return from && bl_publish(job->ctx, from, path, force);
}

/* Two names cannot change at once. So the old target goes first and the new one comes last, and in
 * between there is no pair that could be taken for a whole one. */
static bool publish_sides(bl_file_run *job, const char *workspace, const char *built,
                          const char *const *paths, bool force)
{
    const char *aside = bl_format(job->pool, "%s/output" BL_SET_ASIDE, workspace);
    if (!aside || !bl_check_path(job->ctx, paths[1], force, NULL))
        return false;
    if (force && rename(paths[1], aside) != 0 && errno != ENOENT)
        return bl_fail_writing(job->ctx, paths[1]);
    if (publish_side(job, built, 0, paths[0], force))
        return publish_side(job, built, 1, paths[1], false);
    (void)rename(aside, paths[1]);
    return false;
}

/* Both tables are complete before either is published. The folder may be there already; only its
 * source and target are then this job's. */
static bool write_pair(bl_file_run *job, bl_example_request *request)
{
    bl_context *ctx = job->ctx;
    const bl_destination table = *job->destination;
    struct stat status;
    bool exists = stat(table.path, &status) == 0;
    const char *paths[] = {bl_format(job->pool, "%s/%s", table.path, sides[0]),
                           bl_format(job->pool, "%s/%s", table.path, sides[1])};
    for (int side = 0; ctx->rank == 0 && bl_ok(ctx) && side < BL_COUNT(sides); side++)
        bl_check_path(ctx, exists ? paths[side] : table.path, table.force, NULL);
    if (!bl_broadcast(ctx, &exists, sizeof exists, 0))
        return false;
    const char *workspace = bl_workspace_create(job->pool, exists ? paths[1] : table.path);
    const char *built = workspace ? bl_format(job->pool, "%s/pair", workspace) : NULL;
    if (build_pair(job, request, table, built) && ctx->rank == 0) {
        if (exists)
            publish_sides(job, workspace, built, paths, table.force);
        else
            bl_publish(ctx, built, table.path, false);
    }
    return bl_workspace_remove(ctx, workspace);
}

static bool run(bl_file_run *job)
{
    bl_example_request request;
    job->options->settings = job->result->settings;
    if (!bl_read_example(job->options, job->result, &request))
        return false;
    return request.example->shifted
               ? bl_job_describe_output(job) && write_pair(job, &request)
               : bl_job_open_output(job) && write_table(job, &request, *job->destination);
}

const bl_file_job bl_generate_files = {
    BL_JOB_ON_FILES("generate", bl_generate_job, &shards_option, BL_OUTPUT_OPTIONS), run};
