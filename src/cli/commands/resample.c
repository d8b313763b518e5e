#include <string.h>

#include "cli/summary.h"

enum { MAX_CLASSES_SHOWN = 12 };

static void print_classes(const bl_invocation *job, FILE *out)
{
    const json_t *classes = json_object_get(job->summary, "classes");
    const json_t *before = json_object_get(job->summary, "counts_before");
    const json_t *after = json_object_get(job->summary, "counts_after");
    size_t count = json_array_size(classes);
    if (count > 0)
        fprintf(out, "  %-16s %14s %14s\n", "class", "before", "after");
    for (size_t c = 0; c < BL_MIN(count, MAX_CLASSES_SHOWN); c++) {
        fprintf(out, "  %-16s", bl_name_at(job, "classes", c));
        fprintf(out, " %14.0f %14.0f\n", json_number_value(json_array_get(before, c)),
                json_number_value(json_array_get(after, c)));
    }
    if (count > MAX_CLASSES_SHOWN)
        fprintf(out, "  and %zu more; --json lists them all\n", count - MAX_CLASSES_SHOWN);
}

static void print(const bl_invocation *job, FILE *out)
{
    bl_print_verdict(job, out);
    print_classes(job, out);
    bl_print_report_hint(job, out);
    if (strstr(bl_given(job, "methods"), "weighted"))
        fputs("Next: train on it without weights, since the draw has already applied them.\n", out);
    else if (json_object_get(job->summary, "duplicates") ||
             json_object_get(job->summary, "selection"))
        fputs("Next: /ballast/parent has each kept row's position in the input.\n", out);
    else if (json_array_size(json_object_get(job->summary, "classes")) == 0)
        fputs("Next: train on it, and test on rows that were not resampled.\n", out);
    else
        fputs("Next: train on it, and test on rows that were not resampled. Training with the\n"
              "weights /ballast/restore_weight restores the input's class shares.\n",
              out);
}

const bl_command bl_resample_command = {
    .name = "resample",
    .usage = "-i SPEC -o PATH [FLAGS]",
    .notes = "The flags of methods go to the first step, and any step takes its own settings, as "
             "in smote:k=5,enn:k=3:kind=mode.",
    .examples = "ballast resample under -i train.h5 -o balanced.h5\n"
                "mpirun ballast resample smote,tomek -i train/ -o balanced --shards 16\n"
                "ballast resample smote -k 3 --strategy 0.5 --split /fold=0 -i all.h5 -o out.h5\n"
                "ballast resample under:strategy=0.2,smote,enn:kind=mode -i train/ -o out.h5\n"
                "ballast resample match --on pt,eta --reference b -i jets/ -o matched.h5\n"
                "ballast resample dedup --radius 0.3 --scale none -i pool/ -o unique.h5\n"
                "ballast resample select --rows 2000 -i pool/ --target wanted.h5 -o chosen.h5\n"
                "ballast resample weighted --weight weights.h5:/weight -i train/ -o drawn.h5",
    .print = print};
