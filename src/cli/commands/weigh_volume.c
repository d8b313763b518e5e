#include "cli/group_weights.h"
#include "cli/parse.h"
#include "cli/summary.h"

static const bl_flag flags[] = {
    {"group", "COL", "the source of each row; without it, each -i is one source", BL_FLAG_SETTING},
    {"shares", "equal|A,B,...",
     "the sources' shares, default equal: a number for each in order, or SOURCE=SHARE pairs",
     BL_FLAG_OPTION},
    {"temperature", "T",
     "shares in proportion to size^(1/T): 1 changes nothing, 2 is usual, and more nears equal",
     BL_FLAG_OPTION},
    {0}};

static bool run(bl_job *job)
{
    bl_read_request request = bl_job_featureless_request(job);
    request.label = bl_job_text(job, "group", NULL);
    request.label_option = "group";
    if (!request.label && !request.features) {
        /* Their length is all that is needed of them. */
        request.features = bl_job_text(job, "features", "/X");
        request.describe_only = true;
    }
    if (!request.label)
        bl_store_input_groups(job);
    bl_destination destination;
    bl_input input;
    if (!bl_job_destination(job, &destination) || !bl_job_read(job, &request, &destination, &input))
        return false;
    bl_table table = input.table;
    return (request.label || bl_label_by_input_flag(job, &input, &table)) &&
           ballast_weigh_volume(job->ctx, &table, job->options, &job->result) == BALLAST_OK &&
           bl_job_write(job, &destination, &input, NULL);
}

static void print(const bl_job *job, FILE *out)
{
    bl_print_group_weights(
        job,
        &(bl_group_listing){"source", "groups", "shares_before", "shares_after", "group_weight"},
        out);
    bl_print_weights_step(job, out);
}

const bl_command bl_weigh_volume_command = {
    .name = "weigh volume",
    .order = 13,
    .purpose = "weights that keep a large source from drowning out small ones",
    .usage = "-i SPEC [-i SPEC...] -o PATH [FLAGS]",
    .examples = "ballast weigh volume -i simulated/ -i measured/ -o weights.h5\n"
                "ballast weigh volume -i web/ -i books/ -i forum/ --shares 5,3,2 -o weights.h5\n"
                "mpirun ballast weigh volume -i train/ --group /site --temperature 2 -o weights.h5",
    .flags = {bl_input_flags, flags, bl_label_flags, bl_output_flags, bl_per_shard_flags,
              bl_feature_flags, bl_seed_flags},
    .run = run,
    .print = print};
