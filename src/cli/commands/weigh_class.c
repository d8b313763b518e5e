#include "cli/summary.h"

static void print(const bl_invocation *job, FILE *out)
{
    bl_print_group_weights(
        job,
        &(bl_group_listing){"class", "classes", "shares_before", "shares_after", "class_weight"},
        out);
    bl_print_weights_step(job, out);
}

const bl_command bl_weigh_class_command = {
    .name = "weigh class",
    .usage = "-i SPEC -o PATH [FLAGS]",
    .examples =
        "ballast weigh class -i train/ -o weights.h5\n"
        "ballast weigh class -i train/ --cost fraud=20 -o weights.h5\n"
        "mpirun ballast weigh class -i train/ --class-shares flu=0.05 --per-shard -o weights",
    .print = print};
