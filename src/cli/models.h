/* The flags and steps of commands that use or write a model file. Functions are collective. */
#ifndef BL_CLI_MODELS_H
#define BL_CLI_MODELS_H

#include "cli/files.h"
#include "model/trained.h"

extern const bl_flag bl_model_flags[];    /* -m */
extern const bl_flag bl_decision_flags[]; /* --class-shares --cost */

extern const bl_flag bl_save_model_flags[]; /* --save-model */

/** For --save-model beside another output: check its path, and ask the library to keep the model.
 * The path stays NULL if the flag was not given. */
bool bl_job_model_destination(bl_job *job, const bl_destination *output, bl_destination *model);

/** Write the model of job->result there, if anywhere. */
bool bl_job_save_model(bl_job *job, const bl_destination *destination, const bl_input *source,
                       const bl_input *target);

/** The model that -m names, in the job's pool; NULL on failure. Refuses a destination (which may be
 * NULL) that would replace it. */
const ballast_model *bl_job_load_model(bl_job *job, const bl_destination *destination);

/** Read the input's features as the model's columns: by name, where both have names. */
bool bl_job_read_for_model(bl_job *job, const ballast_model *model, bl_read_request request,
                           const bl_destination *destination, bl_input *input);

#endif
