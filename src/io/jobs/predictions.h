/* Reading the output of a user's own model. */
#ifndef BL_IO_JOBS_PREDICTIONS_H
#define BL_IO_JOBS_PREDICTIONS_H

#include "io/jobs/job.h"

/** Local. Make a request read these columns in place of the features. */
void bl_read_as_predictions(bl_read_request *request, const char *predictions);

/** Collective. Files hold predicted classes as labels, and the library takes positions in classes.
 * If the table is one column of labels, set *hard and give it their positions, in the job's pool.
 * Columns named after the classes are put in their order. side names the table in messages. */
bool bl_predicted_positions(bl_file_run *job, const bl_classes *classes, const char *side,
                            bl_table *table, bool *hard);

/** Collective. A model may know classes that these rows lack. Add those that the predictions show
 * to the table's classes, in the job's pool. */
bool bl_add_predicted_classes(bl_file_run *job, bl_table *table);

#endif
