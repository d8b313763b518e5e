#include "cli/summary.h"

static void print(const bl_invocation *job, FILE *out)
{
    bl_print_verdict(job, out);
    bl_print_effective_rows(job, out);
    bl_print_report_hint(job, out);
    bl_print_weights_step(job, out);
}

const bl_command bl_weigh_rare_command = {
    .name = "weigh rare",
    .usage = "-i SPEC -o PATH [FLAGS]",
    .examples = "ballast weigh rare -i storms/ --label /rainfall -o weights.h5\n"
                "mpirun ballast weigh rare -i claims/ --label /cost --alpha 0.5 -o weights.h5",
    .print = print};
