#include "cli/summary.h"

static void print(const bl_invocation *job, FILE *out)
{
    const bool alike = json_is_true(json_object_get(job->summary, "classes_alike"));
    bl_print_group_weights(job,
                           &(bl_group_listing){"class", "classes", "source_prior", "target_prior",
                                               "class_weight",
                                               alike ? "target_prior_interval" : NULL},
                           out);
    if (!alike)
        fputs("Next: ballast diagnose says what has changed; weigh covariate may mend it.\n", out);
    else if (json_is_true(json_object_get(job->summary, "shifted")))
        bl_print_weights_step(job, out);
    else
        fputs("Next: train without weights, or weigh again with more target rows.\n", out);
}

const bl_command bl_weigh_label_command = {
    .name = "weigh label",
    .usage = "-i SPEC --target SPEC -o PATH [FLAGS]",
    .notes = "For when the classes look the same in the target and only their shares differ. The "
             "target needs no labels.",
    .examples =
        "mpirun ballast weigh label -i train/ --target live/ -o weights.h5\n"
        "ballast weigh label -i valid.h5 --target live.h5 --predictions /probability -o weights.h5",
    .print = print};
