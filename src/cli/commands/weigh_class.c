#include "cli/group_weights.h"
#include "cli/summary.h"

static const bl_flag flags[] = {
    {"scheme", "balanced|effective",
     "balanced, the default, gives all classes equal shares; effective stops short of that, as "
     "rows of a large class tell less and less",
     BL_FLAG_OPTION},
    {"beta", "B", "of the effective scheme, from 0 (no weighting) to 1 (balanced); default 0.999",
     BL_FLAG_OPTION},
    {"cost", "CLASS=COST,...",
     "what a mistake on a row of each class costs, 1 if not listed; multiplies any --scheme or "
     "--class-shares",
     BL_FLAG_OPTION},
    {"class-shares", "CLASS=SHARE,...",
     "the classes' known shares in the target; those not listed split the rest", BL_FLAG_OPTION},
    {0}};

static bool run(bl_job *job)
{
    bl_read_request request = bl_job_featureless_request(job);
    bl_destination destination;
    bl_input input;
    return bl_job_destination(job, &destination) &&
           bl_job_read(job, &request, &destination, &input) &&
           ballast_weigh_class(job->ctx, &input.table, job->options, &job->result) == BALLAST_OK &&
           bl_job_write(job, &destination, &input, NULL);
}

static void print(const bl_job *job, FILE *out)
{
    bl_print_group_weights(
        job,
        &(bl_group_listing){"class", "classes", "shares_before", "shares_after", "class_weight"},
        out);
    bl_print_weights_step(job, out);
}

const bl_command bl_weigh_class_command = {
    .name = "weigh class",
    .order = 12,
    .purpose = "weights that balance the classes, or follow their costs or known shares",
    .usage = "-i SPEC -o PATH [FLAGS]",
    .examples =
        "ballast weigh class -i train/ -o weights.h5\n"
        "ballast weigh class -i train/ --cost fraud=20 -o weights.h5\n"
        "mpirun ballast weigh class -i train/ --class-shares flu=0.05 --per-shard -o weights",
    .flags = {bl_input_flags, flags, bl_label_flags, bl_output_flags, bl_per_shard_flags,
              bl_feature_flags, bl_seed_flags},
    .run = run,
    .print = print};
