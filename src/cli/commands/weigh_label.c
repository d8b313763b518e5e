#include "cli/group_weights.h"
#include "cli/predictions.h"
#include "cli/summary.h"
#include "weigh/label_shift.h"

static const bl_flag flags[] = {
    {"method", "NAME", "see below; default em, or bbse on predicted classes", BL_FLAG_OPTION},
    {"learner", "NAME", "the built-in classifier: logistic (default), mlp, boost or auto",
     BL_FLAG_OPTION},
    {"predictions", "COL",
     "your own model's held-out output on the source: classes, a probability per class, or the "
     "probability of the last of two",
     BL_FLAG_SETTING},
    {"target-predictions", "COL", "the same model's output on the target; default as the source's",
     BL_FLAG_SETTING},
    {"hard", NULL, "for bbse and rlls: count each row's likeliest class, not its probabilities",
     BL_FLAG_OPTION},
    {0}};

static void describe(FILE *out)
{
    fputs("For when the classes look the same in the target and only their shares differ. The\n"
          "target needs no labels.\n\nMethods:\n",
          out);
    for (int i = 0; bl_label_method_at(i); i++)
        fprintf(out, "  %-5s %s\n", bl_label_method_at(i)->name, bl_label_method_at(i)->summary);
}

static bool run(bl_job *job)
{
    const char *given = bl_job_text(job, "predictions", NULL);
    const char *target_given = bl_job_text(job, "target-predictions", given);
    if (target_given && !given)
        return bl_fail(job->ctx, BALLAST_ERR_INPUT,
                       "--target-predictions needs the same model's held-out predictions on the "
                       "source; add --predictions COL");
    bl_destination destination;
    bl_input source, target;
    bl_read_request request = bl_job_learning_request(job, BL_LABEL_REQUIRED);
    if (given)
        bl_read_as_predictions(&request, given);
    if (!bl_job_destination(job, &destination) ||
        !bl_job_read(job, &request, &destination, &source))
        return false;
    request = bl_job_target_request(job, &source.table);
    request.label = NULL;
    if (given)
        bl_read_as_predictions(&request, target_given);
    if (!bl_job_read(job, &request, &destination, &target))
        return false;

    bl_table from = source.table, to = target.table;
    bool hard;
    if (given && !(bl_job_add_option(job, "predictions") &&
                   bl_predicted_positions(job, &from.classes, "source", &from, &hard) &&
                   bl_predicted_positions(job, &from.classes, "target", &to, &hard)))
        return false;
    if (ballast_weigh_label(job->ctx, &from, &to, job->options, &job->result) != BALLAST_OK)
        return false;
    /* The flag's column is what gets stored, rather than the library's switch of that name. */
    json_object_del(job->result->settings, "predictions");
    return bl_job_write(job, &destination, &source, &target);
}

static void print(const bl_job *job, FILE *out)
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
    .order = 11,
    .purpose = "weights that move the source to the target's class shares",
    .usage = "-i SPEC --target SPEC -o PATH [FLAGS]",
    .examples =
        "mpirun ballast weigh label -i train/ --target live/ -o weights.h5\n"
        "ballast weigh label -i valid.h5 --target live.h5 --predictions /probability -o weights.h5",
    .flags = {bl_input_flags, bl_target_flags, flags, bl_feature_flags, bl_label_flags,
              bl_fold_flags, bl_fold_by_flags, bl_seed_flags, bl_output_flags, bl_per_shard_flags},
    .describe = describe,
    .run = run,
    .print = print};
