#include "resample/resample.h"
#include "io/jobs/job.h"
#include "io/read/cells.h"

extern const bl_job bl_resample_job;

static const ballast_option carry_option = BL_TEXT_OPTION(
    "carry", NULL, BALLAST_COLUMNS, "COL[,COL...]|none",
    "other per-row data to keep aligned, default all; a new row takes its parent's value");
static const ballast_option no_shuffle_option =
    BL_SWITCH_OPTION("no-shuffle", "kept rows come first, in input order, and new rows follow; the "
                                   "default unless there are shards");

#define TARGET_OPTIONS &bl_target_option, &bl_target_features_option, &bl_target_weight_option

static bool choose_order(bl_file_run *job)
{
    const bool keep_order = bl_job_has(job, &no_shuffle_option);
    if (keep_order && bl_job_has(job, &bl_shuffle_option))
        return bl_fail(job->ctx, BALLAST_ERR_INPUT,
                       "{shuffle} and {no-shuffle} contradict each other; leave one out");
    if (!keep_order && job->destination->shards > 0)
        bl_options_default(job->options, &bl_shuffle_option, "");
    return bl_ok(job->ctx);
}

static bool check_target(const bl_file_run *job, const bl_chain *chain)
{
    if (chain->needs_target)
        return bl_job_has(job, &bl_target_option) ||
               bl_fail(job->ctx, BALLAST_ERR_INPUT,
                       "select has no rows to look for; add {target=SPEC}");
    for (const ballast_option *const *each = BL_OPTIONS(TARGET_OPTIONS); *each; each++)
        if (bl_job_has(job, *each))
            return bl_fail(job->ctx, BALLAST_ERR_INPUT,
                           "only select uses {%s}; leave it out, or run weigh covariate and then "
                           "resample weighted",
                           (*each)->name);
    return true;
}

/* A label is read only to keep its column out of the features. */
static bool read_target(bl_file_run *job, const bl_table *source, bl_input *target)
{
    bl_read_request request = bl_job_target_request(job, source);
    request.parents = false;
    request.as_floats = true;
    request.split = request.fold_by = request.time = NULL;
    if (!bl_job_has(job, &bl_features_option) && !bl_job_has(job, &bl_label_option))
        request.label = NULL;
    return bl_job_read(job, request, target);
}

static bool read_cells(const void *input, bl_cell_list cells, double *values)
{
    return bl_read_cells(input, cells.ids, cells.rows, cells.features, cells.columns, values);
}

static bool run(bl_file_run *job)
{
    /* The chain says what must be read, and its mistakes are found before that. */
    bl_chain chain;
    bl_options *options = bl_options_copy(job->pool, job->options);
    if (!options || !bl_chain_parse(options, &chain) || !check_target(job, &chain) ||
        !bl_job_open_output(job) || !choose_order(job))
        return false;
    bl_read_request request = bl_job_source_request(
        job, chain.needs_labels || chain.needs_response ? BL_LABEL_REQUIRED : BL_LABEL_OPTIONAL);
    if (chain.needs_response)
        request.label_kind = BL_LABEL_CONTINUOUS;
    if (chain.needs_labels && request.label_kind == BL_LABEL_EITHER)
        request.label_kind = BL_LABEL_CLASSES;
    request.copies_integers = true;
    request.as_floats = chain.needs_floats;
    request.describe_only = chain.missing == BL_MISSING_KEEP;
    request.streamed = chain.columns_option || (!chain.reads_features &&
                                                chain.missing == BL_MISSING_DROP && !request.split);
    bl_input input, target;
    const bl_cell_source files = {read_cells, &input};
    const bl_carried *carried =
        bl_job_read_carried(job, request, bl_job_text(job, &carry_option), &input);
    if (!carried || (chain.needs_target && !read_target(job, &input.table, &target)) ||
        !bl_options_add(job->options, "plan-only", "") ||
        !bl_job_compute(
            job, (ballast_inputs){&input.table, chain.needs_target ? &target.table : NULL}) ||
        !bl_plot_resampling(job->ctx, &input.table, chain.seed,
                            request.describe_only || request.streamed ? &files : NULL, job->result))
        return false;
    const bl_record record = bl_job_record(job, &input, chain.needs_target ? &target : NULL);
    return bl_write_rows(job->ctx, job->destination, &record, carried, job->result);
}

const bl_file_job bl_resample_files = {
    BL_JOB_ON_FILES(
        "resample", bl_resample_job, BL_INPUT_OPTIONS, &bl_label_option, &bl_continuous_option,
        BL_OWN(BL_COLUMN_OPTION(
            "weight", NULL, "the weights that weighted follows; other methods only carry them")),
        BL_OWN(BL_COLUMN_OPTION("time", NULL,
                                "a column of times to carry for train; it is no feature")),
        &bl_fold_by_option, &bl_split_option, &carry_option, TARGET_OPTIONS, BL_OUTPUT_OPTIONS,
        &bl_shards_option, &no_shuffle_option, BL_RUNNING_OPTIONS),
    run};
