#include "cli/summary.h"

static void print(const bl_invocation *job, FILE *out)
{
    bl_print_group_weights(
        job,
        &(bl_group_listing){"source", "groups", "shares_before", "shares_after", "group_weight"},
        out);
    bl_print_weights_step(job, out);
}

const bl_command bl_weigh_volume_command = {
    .name = "weigh volume",
    .usage = "-i SPEC [-i SPEC...] -o PATH [FLAGS]",
    .examples = "ballast weigh volume -i simulated/ -i measured/ -o weights.h5\n"
                "ballast weigh volume -i web/ -i books/ -i forum/ --shares 5,3,2 -o weights.h5\n"
                "mpirun ballast weigh volume -i train/ --group /site --temperature 2 -o weights.h5",
    .print = print};
