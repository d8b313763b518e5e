/* ballast on HDF5 files. Link ballast_io as well as ballast. The conventions are those of
 * ballast.h: functions that take a context are collective unless marked local.
 *
 * HDF5 is not thread-safe. The threads of one job take turns at it, but two jobs in one process
 * must not use these functions at the same time. */
#ifndef BALLAST_IO_H
#define BALLAST_IO_H

#include "ballast/ballast.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Local, and optional. HDF5 can crash at exit, or in MPI_Finalize, if a write has failed, as on a
 * full disk. Calling this before MPI_Init and any use of HDF5 turns that clean-up off, so close
 * your own HDF5 files yourself. */
void ballast_skip_hdf5_clean_up(void);

/** Local. The jobs of ballast_run_on_files, which are the program's commands; NULL-terminated. */
const ballast_method *const *ballast_file_jobs(void);

/** Runs a whole job: reads its inputs, and writes its output with a record of how it was made. The
 * options are the program's flags, as in {"methods=smote", "input=train", "output=out.h5", NULL}.
 * The result has the summary, and any arrays or model that the job held in memory. A job that only
 * finds something out succeeds whatever it finds: see "verified" in the summary of verify. */
ballast_status ballast_run_on_files(ballast_context *context, const char *job,
                                    const char *const *options, ballast_result **result);

/** Reads a table, each rank its share. The options are "input", "features", "exclude",
 * "categorical", "label", "weight", "fold-by", "time" and "split". like may be NULL; if it has a
 * model or a table, the columns, categories and units are matched to those. */
ballast_status ballast_table_read(ballast_context *context, const ballast_inputs *like,
                                  const char *const *options, ballast_table **table);

/** Writes each of a result's arrays as a dataset, with its summary. The options are "output",
 * "force", "compress" and "shards". */
ballast_status ballast_result_write(ballast_context *context, const ballast_result *result,
                                    const char *const *options);

/** Writes a result's model as a file that the program reads. The options are "output", "force" and
 * "compress". */
ballast_status ballast_model_write(ballast_context *context, const ballast_result *result,
                                   const char *const *options);

/** Reads a model file, of any release, into a result: see ballast_result_model. */
ballast_status ballast_model_read(ballast_context *context, const char *path,
                                  ballast_result **result);

/** From now on, jobs in memory save their progress in folder after so many seconds and when they
 * are stopped. The same call on the same rows then resumes, on any number of ranks. A job that
 * finishes removes its files. NULL saves no more. Jobs on files have the option "checkpoint". */
ballast_status ballast_context_set_checkpoint(ballast_context *context, const char *folder,
                                              double seconds);

#ifdef __cplusplus
}
#endif

#endif
