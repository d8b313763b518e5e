/* The list of jobs on files, and the public function that runs them. */
#include <sys/stat.h>

#include "ballast/io.h"
#include "comm/collective.h"
#include "io/checkpoint/checkpoints.h"
#include "io/jobs/job.h"

// clang-format off
#define JOBS(X) \
    X(bl_inspect_files) \
    X(bl_diagnose_files) \
    X(bl_weigh_covariate_files) \
    X(bl_weigh_label_files) \
    X(bl_weigh_class_files) \
    X(bl_weigh_volume_files) \
    X(bl_weigh_margins_files) \
    X(bl_weigh_rare_files) \
    X(bl_compare_files) \
    X(bl_resample_files) \
    X(bl_train_files) \
    X(bl_predict_files) \
    X(bl_evaluate_files) \
    X(bl_sample_files) \
    X(bl_neighbors_files) \
    X(bl_report_files) \
    X(bl_import_files) \
    X(bl_generate_files) \
    X(bl_verify_files)
// clang-format on

BL_METHOD_LIST(bl_file_jobs, bl_file_job, JOBS);

const ballast_method *const *ballast_file_jobs(void)
{
    return bl_file_jobs;
}

static bool is_output(const bl_file_run *job, const char *folder)
{
    struct stat a, b;
    const char *output = bl_job_text(job, &bl_output_option);
    return output && stat(folder, &a) == 0 && stat(output, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static bool open_checkpoints(bl_file_run *job)
{
    bl_context *ctx = job->ctx;
    const char *folder = bl_job_text(job, &bl_checkpoint_option);
    if (!folder && bl_job_has(job, &bl_checkpoint_every_option))
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "{checkpoint-every} has no folder to save in; add {checkpoint=DIR}");
    /* A dry run would count as finished, and clear the folder. */
    if (!folder || bl_job_has(job, &bl_dry_run_option))
        return true;
    if (!bl_checkpoints_open(ctx, job->pool, folder,
                             bl_option_real(job->given, &bl_checkpoint_every_option),
                             job->result->settings))
        return false;
    if (ctx->rank == 0 && is_output(job, folder))
        bl_record_failure(
            ctx, BALLAST_ERR_INPUT,
            "{checkpoint} and {output} both name %s; give the checkpoint a folder of its own",
            folder);
    return bl_agree(ctx);
}

static bool check_launch(const bl_file_run *job)
{
    for (const ballast_option *const *each = BL_OPTIONS(BL_LAUNCH_OPTIONS); *each; each++)
        if (bl_job_has(job, *each) && !bl_job_has(job, &bl_dry_run_option))
            return bl_fail(job->ctx, BALLAST_ERR_INPUT,
                           "{%s} only describes a launch to {dry-run}; add that, or leave it out "
                           "and choose the ranks with mpirun -n or srun -n",
                           (*each)->name);
    return true;
}

ballast_status ballast_run_on_files(ballast_context *context, const char *job,
                                    const char *const *options, ballast_result **result)
{
    BL_SCRATCH(scratch, context);
    bl_result *made = bl_call_begin(context, result);
    if (!context)
        return BALLAST_ERR_INPUT;
    /* A job that is stopped at once must still find its folder, and say that it can resume. */
    ballast_stop_fn *should_stop = context->should_stop;
    context->should_stop = NULL;
    const bl_file_job *found = made ? bl_call_find_job(context, bl_file_jobs, job) : NULL;
    bl_options *given = found ? bl_call_options(scratch, &found->about, options) : NULL;
    bl_file_run run;
    bl_take_turns(context, true);
    if (given && bl_job_start(given, made, &run) && check_launch(&run) && open_checkpoints(&run)) {
        context->should_stop = run.should_stop = should_stop;
        found->run(&run);
        context->should_stop = NULL;
        made->aligned_with = NULL;
        if (context->store && bl_agree(context))
            bl_result_set(made, "checkpoint", bl_checkpoints_tally(context));
    }
    bl_take_turns(context, false);
    const ballast_status status = bl_call_end(context, made, result);
    bl_checkpoints_close(context);
    context->should_stop = should_stop;
    return status;
}
