/* The flags and steps of commands that read rows and write a file. Functions are collective. */
#ifndef BL_CLI_FILES_H
#define BL_CLI_FILES_H

#include "cli/command.h"
#include "io/read/read.h"
#include "io/write/rows.h"
#include "io/write/write.h"

extern const bl_flag bl_input_flags[];     /* -i, and those of --checkpoint and --dry-run */
extern const bl_flag bl_feature_flags[];   /* --features --exclude --categorical --missing */
extern const bl_flag bl_label_flags[];     /* --label --weight */
extern const bl_flag bl_target_flags[];    /* --target --target-features, -label and -weight */
extern const bl_flag bl_fold_flags[];      /* --folds */
extern const bl_flag bl_fold_by_flags[];   /* --fold-by */
extern const bl_flag bl_time_flags[];      /* --time */
extern const bl_flag bl_method_flags[];    /* --seed --scale */
extern const bl_flag bl_seed_flags[];      /* --seed alone */
extern const bl_flag bl_output_flags[];    /* -o --force --compress */
extern const bl_flag bl_per_shard_flags[]; /* --per-shard */

typedef enum bl_label_need { BL_LABEL_OPTIONAL, BL_LABEL_REQUIRED } bl_label_need;

/** Local. From -o, --force, --compress, --per-shard and --shards. */
bool bl_job_describe_destination(bl_job *job, bl_destination *destination);

/** The same, and fails at once if writing there would. */
bool bl_job_destination(bl_job *job, bl_destination *destination);

/** Local. The request that the flags make; a command may adjust it before bl_job_read. */
bl_read_request bl_job_source_request(bl_job *job, bl_label_need need);

/** Local. The same for rows of which some will be held out, and for their target. */
bl_read_request bl_job_learning_request(bl_job *job, bl_label_need need);
bl_read_request bl_job_target_request(bl_job *job, const bl_table *source);

/** Read, and refuse a destination (which may be NULL) that would replace what was read, or a job
 * that cannot fit. A dry run ends here: its last input gives false without a failure. */
bool bl_job_read(bl_job *job, const bl_read_request *request, const bl_destination *destination,
                 bl_input *input);

/** The same for a job that writes rows, with what --carry chooses; NULL in place of false. */
const bl_carried *bl_job_read_carried(bl_job *job, const bl_read_request *request,
                                      const bl_destination *destination, bl_input *input);

/** Local. The record of the job so far; see bl_job_collect. */
bl_record bl_job_record(bl_job *job, const bl_input *source, const bl_input *target);

/** Write the arrays of job->result with its record. */
bool bl_job_write(bl_job *job, const bl_destination *destination, const bl_input *source,
                  const bl_input *target);

#endif
