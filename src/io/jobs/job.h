/* Jobs on files, and the steps that they share: read, run a job in memory, write. list.c lists
 * them. Functions are collective unless marked. */
#ifndef BL_IO_JOBS_JOB_H
#define BL_IO_JOBS_JOB_H

#include "api/call.h"
#include "io/jobs/options.h"
#include "io/write/rows.h"
#include "io/write/write.h"

typedef struct bl_file_run {
    bl_context *ctx;
    bl_pool *pool; /* lives until the job ends */
    bl_options *given;
    bl_options *options; /* those of them that go to the job in memory */
    bl_result *result;
    json_t *summary;                   /* the result's */
    const bl_destination *destination; /* NULL until it is opened, and if there is none */

    bl_estimate estimate;
    int sized_inputs;
    bool holds_features; /* of the input being read */
    ballast_stop_fn *should_stop;
} bl_file_run;

typedef struct bl_file_job {
    ballast_method about;
    /** Fills the summary, with "rows" at least. A dry run ends with false, and no failure. */
    bool (*run)(bl_file_run *job);
} bl_file_job;

/* The descriptor of a job that runs this one in memory, and goes by its name. */
#define BL_JOB_ON_FILES(name, job, ...)                                                            \
    {                                                                                              \
        name, .options = BL_OPTIONS(__VA_ARGS__), .base = &(job).about                             \
    }

extern const ballast_method *const bl_file_jobs[];

/** Local. Readies a run with options that have been checked. */
bool bl_job_start(bl_options *given, bl_result *result, bl_file_run *job);

/** Local. The value of an option, or its default. */
static inline const char *bl_job_text(const bl_file_run *job, const ballast_option *option)
{
    return bl_option_value(job->given, option);
}

static inline bool bl_job_has(const bl_file_run *job, const ballast_option *option)
{
    return option->type == BALLAST_SWITCH ? bl_option_switch(job->given, option)
                                          : bl_option_given(job->given, option);
}

/** Local. Publishing an output turns requests to stop off; this is for a job that goes on. */
static inline void bl_job_heed_stops(const bl_file_run *job)
{
    job->ctx->should_stop = job->should_stop;
}

/** Local. Stores the options given, and the setting "words": a command line that repeats the job.
 * With `grouped` that tells input=a, input+=b from input=a, input=b. */
void bl_job_store_words(bl_file_run *job, bool grouped);

/** Local. Sets job->destination. */
bool bl_job_describe_output(bl_file_run *job);

/** The same, and fails at once if writing there would. */
bool bl_job_open_output(bl_file_run *job);

/** The same if an output was named. */
bool bl_job_open_optional_output(bl_file_run *job);

typedef enum bl_label_need { BL_LABEL_OPTIONAL, BL_LABEL_REQUIRED } bl_label_need;

/** Local. The request that the options make; a job may adjust it before bl_job_read. */
bl_read_request bl_job_source_request(const bl_file_run *job, bl_label_need need);

/** Local. The same for rows of which some will be held out, and for their target. */
bl_read_request bl_job_learning_request(const bl_file_run *job, bl_label_need need);
bl_read_request bl_job_target_request(const bl_file_run *job, const bl_table *source);

/** Local. For rows that a model is to be judged on, which have its kind of label. */
void bl_request_label_of(const ballast_model *model, bl_read_request *request);

/** Reads, and refuses a destination that would replace what was read, or a job that cannot fit. A
 * dry run ends here: its last input gives false without a failure. */
bool bl_job_read(bl_file_run *job, bl_read_request request, bl_input *input);

/** The same for a job that writes rows, with the datasets that `carry` chooses; NULL for false. */
const bl_carried *bl_job_read_carried(bl_file_run *job, bl_read_request request, const char *carry,
                                      bl_input *input);

/** Rows that ballast resampled remember the class shares that they came from. */
bool bl_recall_original_shares(bl_pool *pool, bl_table *table);

/** Runs the job in memory. */
bool bl_job_compute(bl_file_run *job, ballast_inputs inputs);

/** Local. The record of the job so far. */
bl_record bl_job_record(const bl_file_run *job, const bl_input *source, const bl_input *target);

/** Writes the result's arrays with that record, if there is a destination. */
bool bl_job_write(const bl_file_run *job, const bl_input *source, const bl_input *target);

/** Local. Adds a call to the summary's "suggested", and gives it: a list of the job's name and
 * then its options. */
json_t *bl_job_suggest(const bl_file_run *job, const char *name);

/** Local. Adds name=value to such a call, unless value is NULL. */
void bl_suggest_option(const bl_file_run *job, json_t *call, const char *name, const char *value);

/** Local. Adds those of the options in names, written "input,label", that the job was given. Each
 * may be followed by ":" and the name to pass it as. */
void bl_suggest_same(const bl_file_run *job, json_t *call, const char *names);

#endif
