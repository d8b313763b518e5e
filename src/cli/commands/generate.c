#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/texts.h"
#include "cli/files.h"
#include "cli/stopping.h"
#include "comm/collective.h"
#include "generate/examples.h"
#include "io/hdf5/plain_file.h"
#include "io/write/atomic.h"

enum { DEFAULT_ROWS = 100000, DEFAULT_COLUMNS = 16, MAX_COLUMNS = 65536, DEFAULT_SHARDS = 4 };

static const bl_flag flags[] = {
    {"output", "DIR", "the folder to write", BL_FLAG_UNSTORED, 'o'},
    {"rows", "N", "rows, on each side of a shifted pair; default 100000", BL_FLAG_SETTING},
    {"cols", "D", "columns, at least 3; default 16", BL_FLAG_SETTING},
    {"shards", "N", "files per table, default 4", BL_FLAG_SETTING},
    {"seed", "N", "the seed of every random draw, default 0", BL_FLAG_SETTING},
    {0}};

static void describe(FILE *out)
{
    fputs(
        "Tables have /X and /y. A shifted pair goes to DIR/source and DIR/target, and its source\n"
        "also has /true_weight, the exact ratio.\n\nNames:\n",
        out);
    for (int i = 0; bl_example_at(i); i++)
        fprintf(out, "  %-10s %s\n", bl_example_at(i)->name, bl_example_at(i)->description);
}

static const bl_example *chosen_example(const bl_job *job)
{
    const char *names = "";
    for (int i = 0; names && bl_example_at(i); i++) {
        if (job->operand_count == 1 && strcmp(job->operands[0], bl_example_at(i)->name) == 0)
            return bl_example_at(i);
        names = bl_format(job->pool, "%s%s%s", names, i ? ", " : "", bl_example_at(i)->name);
    }
    if (names)
        bl_record_failure(job->ctx, BALLAST_ERR_INPUT, "generate takes one of these names: %s",
                          names);
    return NULL;
}

static bool write_table(bl_job *job, const bl_example_request *request, bl_destination destination)
{
    if (!bl_option_given(&job->flags, "shards"))
        destination.shards = (int)BL_MIN(DEFAULT_SHARDS, request->rows);
    ballast_result_destroy(job->result);
    job->result = bl_result_create(job->ctx);
    bl_phase(job->ctx, "generate");
    return job->result && bl_generate_example(job->ctx, request, job->result) &&
           bl_job_write(job, &destination, NULL, NULL);
}

static const char *const sides[] = {"source", "target"};

static bool build_pair(bl_job *job, bl_example_request *request, bl_destination table,
                       const char *built)
{
    if (built && job->ctx->rank == 0 && mkdir(built, 0777) != 0)
        return bl_fail_writing(job->ctx, table.path);
    for (int side = 0; built && side < BL_COUNT(sides); side++) {
        bl_heed_signals(job->ctx);
        request->target = side;
        table.path = bl_format(job->pool, "%s/%s", built, sides[side]);
        if (!table.path || !write_table(job, request, table))
            return false;
    }
    return bl_agree(job->ctx);
}

static bool publish_side(bl_job *job, const char *built, int side, const char *path, bool force)
{
    const char *from = bl_format(job->pool, "%s/%s", built, sides[side]);
    return from && bl_publish(job->ctx, from, path, force);
}

/* Two names cannot change at once. So the old target goes first and the new one comes last, and in
 * between there is no pair that could be taken for a whole one. */
static bool publish_sides(bl_job *job, const char *workspace, const char *built,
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
static bool write_pair(bl_job *job, bl_example_request *request)
{
    bl_context *ctx = job->ctx;
    bl_destination table;
    if (!bl_job_describe_destination(job, &table))
        return false;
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

static bool run(bl_job *job)
{
    job->flags.settings = job->settings;
    bl_example_request request = {
        .example = chosen_example(job),
        .rows = bl_option_integer(&job->flags, "rows", DEFAULT_ROWS, 1, (int64_t)1 << 40),
        .columns = (int)bl_option_integer(&job->flags, "cols", DEFAULT_COLUMNS,
                                          BL_FEWEST_EXAMPLE_COLUMNS, MAX_COLUMNS),
        .seed = bl_option_seed(&job->flags)};
    job->flags.settings = NULL;
    if (!request.example || !bl_ok(job->ctx))
        return false;
    json_object_set_new(job->summary, "rows", json_integer(request.rows));
    json_object_set_new(job->summary, "columns", json_integer(request.columns));
    json_object_set_new(job->summary, "shifted", json_boolean(request.example->shifted));
    bl_destination destination;
    return request.example->shifted
               ? write_pair(job, &request)
               : bl_job_destination(job, &destination) && write_table(job, &request, destination);
}

static void print(const bl_job *job, FILE *out)
{
    const char *folder = bl_job_text(job, "output", "");
    bool shifted = json_is_true(json_object_get(job->summary, "shifted"));
    fprintf(out, "Wrote %.0f rows of %.0f columns to %s%s.\n", bl_job_number(job, "rows"),
            bl_job_number(job, "columns"), shifted ? "each of source and target in " : "", folder);
    const char *word = bl_shell_word(job->pool, folder);
    if (!word)
        return;
    if (shifted)
        fprintf(out, "Next: ballast weigh %s -i %s/source --target %s/target -o weights.h5\n",
                strcmp(job->operands[0], "prior") == 0 ? "label" : "covariate", word, word);
    else
        fprintf(out, "Next: ballast resample smote -i %s -o balanced.h5\n", word);
}

const bl_command bl_generate_command = {
    .name = "generate",
    .order = 90,
    .operands = "NAME",
    .purpose = "write example data with a known answer",
    .usage = "-o DIR [FLAGS]",
    .examples = "ballast generate mean -o shifted --rows 100000 --cols 16\n"
                "mpirun ballast generate clustered -o imbalanced --rows 1e7 --shards 64",
    .flags = {flags, bl_output_flags},
    .describe = describe,
    .run = run,
    .print = print};
