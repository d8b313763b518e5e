#include <string.h>

#include "cli/summary.h"

static void print_density(const json_t *fit, const char *path, FILE *out)
{
    const double kept = json_number_value(json_object_get(fit, "log_likelihood"));
    const double start = json_number_value(json_object_get(fit, "start_log_likelihood"));
    const char *start_name = bl_member_number(fit, "gaussians") > 1 ? "mixture" : "Gaussian";
    if (bl_member_number(fit, "code") > 0)
        fprintf(out,
                "Each row is compressed to %.0f numbers, which keep %.0f%% of the variance. "
                "Likelihoods are lower bounds.\n",
                bl_member_number(fit, "code"), 100 * bl_member_number(fit, "explained"));
    if (bl_member_number(fit, "kept_iteration") == 0)
        fprintf(out,
                "The model is the %s that training starts from, since nothing later fitted "
                "the held-out rows better: about %.2f nats a row.\n",
                start_name, kept);
    else
        fprintf(out,
                "Held-out rows have a log-likelihood of about %.2f nats, against %.2f under the "
                "%s that training starts from.\n",
                kept, start, start_name);
    fprintf(out, "Draw new rows with ballast sample -m %s --rows N -o OUT\n", path);
}

static void print(const bl_invocation *job, FILE *out)
{
    const char *path = bl_word(job, bl_given(job, "output"));
    bl_print_verdict(job, out);
    fprintf(out, "  features  %d\n", ballast_model_features(ballast_result_model(job->result)));
    if (strcmp(bl_member_text(job->summary, "learner"), "energy") == 0) {
        print_density(json_object_get(job->summary, "fit"), path, out);
        bl_print_report_hint(job, out);
    }
    if (!json_equal(json_object_get(job->summary, "trained_shares"),
                    json_object_get(job->summary, "original_shares")) &&
        json_object_get(job->summary, "classes"))
        fputs("Its probabilities are for the rebalanced classes; add --class-shares original to "
              "move them back.\n",
              out);
    fprintf(out,
            "Next: ballast evaluate -m %s -i HELD_OUT, or ballast predict -m %s -i NEW -o OUT\n",
            path, path);
}

const bl_command bl_train_command = {
    .name = "train",
    .usage = "-i SPEC -o MODEL [FLAGS]",
    .examples =
        "mpirun ballast train -i train/ --weight weights.h5:/weight --learner boost -o model.h5\n"
        "ballast train -i train.h5 --ensemble easy -o model.h5\n"
        "ballast train -i train.h5 --learner isolation --class 0 -o model.h5",
    .print = print};
