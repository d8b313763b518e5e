#include "cli/files.h"
#include "cli/summary.h"

static const bl_flag flags[] = {
    {"query", "SPEC",
     "the rows to find neighbours for, given as for -i and read with the same flags; by default "
     "the input's own rows, each left out of its own list",
     BL_FLAG_SETTING, 0, true},
    {"k", "N", "neighbours per row, default 5", BL_FLAG_OPTION, 'k'},
    {0}};

static bool run(bl_job *job)
{
    bl_read_request request = bl_job_source_request(job, BL_LABEL_OPTIONAL);
    request.label = NULL;
    bl_destination destination;
    bl_input input, queries;
    if (!bl_job_destination(job, &destination) || !bl_job_read(job, &request, &destination, &input))
        return false;
    request.specs = bl_job_list(job, "query");
    request.match = &input.table;
    const bl_input *query = request.specs ? &queries : NULL;
    return (!query || bl_job_read(job, &request, &destination, &queries)) &&
           ballast_neighbors(job->ctx, &input.table, query ? &query->table : NULL, job->options,
                             &job->result) == BALLAST_OK &&
           bl_job_write(job, &destination, &input, query);
}

static void print(const bl_job *job, FILE *out)
{
    double k = bl_job_number(job, "k");
    bl_print_verdict(job, out);
    fprintf(out, "  mean distance to the nearest  %.6g\n",
            bl_job_number(job, "mean_nearest_distance"));
    if (k > 1)
        fprintf(out, "  and to the last of the list   %.6g\n",
                bl_job_number(job, "mean_kth_distance"));
    fprintf(out, "  rows with an exact match      %.0f\n", bl_job_number(job, "exact_matches"));
    fputs("Next: read the neighbours' row ids from /index, nearest first, and how far each is from "
          "/distance.\n",
          out);
}

const bl_command bl_neighbors_command = {
    .name = "neighbors",
    .order = 50,
    .purpose = "the exact nearest rows of each row, or of each query",
    .usage = "-i SPEC [--query SPEC] [-k N] -o PATH [FLAGS]",
    .examples = "mpirun ballast neighbors -i train/ -k 10 -o neighbors.h5\n"
                "ballast neighbors -i train/ --query test.h5 -k 1 --scale none -o nearest.h5",
    .flags = {bl_input_flags, flags, bl_output_flags, bl_feature_flags, bl_method_flags},
    .run = run,
    .print = print};
