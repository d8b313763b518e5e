#include "cli/summary.h"

static void print(const bl_invocation *job, FILE *out)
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
    .usage = "-i SPEC [--query SPEC] [-k N] -o PATH [FLAGS]",
    .examples = "mpirun ballast neighbors -i train/ -k 10 -o neighbors.h5\n"
                "ballast neighbors -i train/ --query test.h5 -k 1 --scale none -o nearest.h5",
    .print = print};
