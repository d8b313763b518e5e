/* ballast: importance weights and rebalanced rows for tables spread over MPI ranks.
 *
 * Functions that take a context are collective unless marked local: every rank calls them with
 * the same options and gets the same status. Nothing here prints, exits or aborts.
 * Options are a NULL-terminated list of "name=value" strings, or NULL for the defaults. Their
 * names are those of the command-line flags, and a switch is its bare name. */
#ifndef BALLAST_BALLAST_H
#define BALLAST_BALLAST_H

#include "ballast/config.h"

#if BALLAST_HAS_MPI
#include <mpi.h>
#endif
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum ballast_status {
    BALLAST_OK = 0,
    BALLAST_ERR_INPUT = 1,         /* bad options or bad data */
    BALLAST_ERR_UNCORRECTABLE = 2, /* the data cannot support the correction asked for */
    BALLAST_ERR_MEMORY = 3,
    BALLAST_ERR_IO = 4,
    BALLAST_ERR_MPI = 5,
    BALLAST_STOPPED = 6 /* see ballast_context_set_stop */
} ballast_status;

typedef enum ballast_type {
    BALLAST_FLOAT32 = 0,
    BALLAST_FLOAT64 = 1,
    BALLAST_INT8 = 2,
    BALLAST_INT16 = 3,
    BALLAST_INT32 = 4,
    BALLAST_INT64 = 5,
    BALLAST_UINT8 = 6,
    BALLAST_UINT16 = 7,
    BALLAST_UINT32 = 8,
    BALLAST_UINT64 = 9
} ballast_type;

typedef struct ballast_context ballast_context;
typedef struct ballast_table ballast_table;
typedef struct ballast_result ballast_result;
typedef struct ballast_model ballast_model;

/** Local. The library's version, as "MAJOR.MINOR.PATCH". */
const char *ballast_version(void);

/* ---- Context ---- */

#if BALLAST_HAS_MPI
/** Ranks are the processes of comm, of which a duplicate is used. Unless memory or MPI failed,
 * *context is set even on failure, so that the message can be read. Destroy it before
 * MPI_Finalize. */
ballast_status ballast_context_create(MPI_Comm comm, ballast_context **context);

/** The same for a Fortran communicator: an integer, or the MPI_VAL of a type(MPI_Comm). */
ballast_status ballast_context_create_fortran(MPI_Fint comm, ballast_context **context);
#endif

/** Local. Ranks are threads of this process, and MPI is never called. Sets one context for each
 * rank; give each to a thread of its own, which makes that rank's calls and destroys it. A single
 * rank needs no further thread. Contexts are set on failure as by ballast_context_create. */
ballast_status ballast_context_create_threads(int ranks, ballast_context **contexts);

/** Local. Starts that many threads, calls work on each with its context, and waits for them. Gives
 * the first status that is not BALLAST_OK, in the order of the ranks. */
typedef ballast_status ballast_rank_fn(ballast_context *context, void *user);
ballast_status ballast_run_on_threads(int ranks, ballast_rank_fn *work, void *user);

void ballast_context_destroy(ballast_context *context);

/** Local. Cause and remedy of the last failure, borrowed until the next call on the context. */
const char *ballast_context_message(const ballast_context *context);

/** Local. report is called on this rank as long phases advance; fraction runs from 0 to 1. */
typedef void ballast_progress_fn(void *user, const char *phase, double fraction);
void ballast_context_set_progress(ballast_context *context, ballast_progress_fn *report,
                                  void *user);

/** Local. should_stop is asked often on this rank, and must be quick. Once it gives non-zero on any
 * rank, the call under way soon returns BALLAST_STOPPED on all. NULL asks no more. */
typedef int ballast_stop_fn(void *user);
void ballast_context_set_stop(ballast_context *context, ballast_stop_fn *should_stop, void *user);

/** Local. How messages and warnings name an option: spell writes it into text, as snprintf would.
 * value is NULL for the name alone. By default it is written as it is passed, as in "k=2". */
typedef void ballast_spell_fn(void *user, const char *name, const char *value, char *text,
                              size_t room);
void ballast_context_set_spelling(ballast_context *context, ballast_spell_fn *spell, void *user);

/* ---- Tables ---- */

/** Copy this rank's rows (row-major, float32 or float64) into a new table. Ranks may pass any
 * number of rows, 0 included; row ids count through the ranks in order. */
ballast_status ballast_table_create(ballast_context *context, const void *values, ballast_type type,
                                    int64_t local_rows, int columns, ballast_table **table);
void ballast_table_destroy(ballast_table *table);

/** Each copies one value for every row that this rank passed to ballast_table_create. */
ballast_status ballast_table_set_labels(ballast_context *context, ballast_table *table,
                                        const int64_t *labels);
ballast_status ballast_table_set_weights(ballast_context *context, ballast_table *table,
                                         const double *weights);
/** Rows with equal keys share a cross-fitting fold. */
ballast_status ballast_table_set_fold_keys(ballast_context *context, ballast_table *table,
                                           const int64_t *keys);
/** Treat a column's values as category codes. */
ballast_status ballast_table_set_categorical(ballast_context *context, ballast_table *table,
                                             int column);

/* ---- Jobs ----
 * Tables are borrowed for the call. *result is the caller's to destroy, and NULL on failure.
 * Arrays with one row per input row come back on the ranks that passed those rows. */

/** What is wrong with the source, in the summary; there are no arrays. The other three tables may
 * be NULL. groups and quantity have a row for each source row: the labels of groups say where it
 * came from, and quantity has one column, whose mean over the target is estimated. */
ballast_status ballast_diagnose(ballast_context *context, const ballast_table *source,
                                const ballast_table *target, const ballast_table *groups,
                                const ballast_table *quantity, const char *const *options,
                                ballast_result **result);

/** Arrays "weight" and "log_ratio". */
ballast_status ballast_weigh_covariate(ballast_context *context, const ballast_table *source,
                                       const ballast_table *target, const char *const *options,
                                       ballast_result **result);

/** Array "weight". The source needs labels. With the option "predictions" the columns of both
 * tables are a model's output: one column of class positions, or one probability per class. */
ballast_status ballast_weigh_label(ballast_context *context, const ballast_table *source,
                                   const ballast_table *target, const char *const *options,
                                   ballast_result **result);

/** Array "weight". The table needs labels. */
ballast_status ballast_weigh_class(ballast_context *context, const ballast_table *table,
                                   const char *const *options, ballast_result **result);

/** Array "weight". The table's labels name the source of each row. */
ballast_status ballast_weigh_volume(ballast_context *context, const ballast_table *table,
                                    const char *const *options, ballast_result **result);

/** methods is a name or a chain, such as "smote:k=5,tomek". Arrays "origin", "parent", "partner",
 * "step" and "restore_weight" describe the output rows, which are dealt evenly to the ranks;
 * "features" and "label" hold the rows themselves unless the option "plan-only" is given. */
ballast_status ballast_resample(ballast_context *context, const ballast_table *table,
                                const char *methods, const char *const *options,
                                ballast_result **result);

/** Arrays "index" and "distance", k per query. With query NULL the table is searched for its own
 * rows, each left out of its own list. */
ballast_status ballast_neighbors(ballast_context *context, const ballast_table *table,
                                 const ballast_table *query, const char *const *options,
                                 ballast_result **result);

/** The model comes from ballast_result_model. */
ballast_status ballast_train(ballast_context *context, const ballast_table *table,
                             const char *const *options, ballast_result **result);

/** Arrays "probability" and "prediction" (the label) from a classifier, "score" from an outlier
 * model, "log_density" from an energy model, and "weight" from a covariate model. */
ballast_status ballast_predict(ballast_context *context, const ballast_model *model,
                               const ballast_table *table, const char *const *options,
                               ballast_result **result);

/** Metrics against the table's labels, in the summary. With model NULL the table's columns are
 * the predictions: one probability per class, one score for the last class, or, with the option
 * "hard", class positions. */
ballast_status ballast_evaluate(ballast_context *context, const ballast_model *model,
                                const ballast_table *table, const char *const *options,
                                ballast_result **result);

/** Cross-validates remedies for rare classes. The summary has "ranking", "advice" and, in "steps",
 * the arguments of the calls that apply the recommended one. */
ballast_status ballast_compare(ballast_context *context, const ballast_table *table,
                               const char *const *options, ballast_result **result);

/** Array "X", drawn from an energy model and dealt evenly to the ranks. */
ballast_status ballast_sample(ballast_context *context, const ballast_model *model,
                              const char *const *options, ballast_result **result);

/* ---- Results: all local; pointers are borrowed until the result is destroyed ---- */

/** This rank's part of a named array, row-major, or NULL if there is no such array. Any of the
 * three outputs may be NULL. */
const void *ballast_result_array(const ballast_result *result, const char *name, ballast_type *type,
                                 int64_t *local_rows, int64_t *columns);

/** The figures and warnings that `ballast --json` prints, as JSON text. */
const char *ballast_result_summary(const ballast_result *result);

/** One top-level number of the summary, such as "ess"; NaN if there is none. */
double ballast_result_number(const ballast_result *result, const char *key);

/** The model of ballast_train, or of ballast_weigh_covariate with the option "keep-model"; else
 * NULL. */
const ballast_model *ballast_result_model(const ballast_result *result);

void ballast_result_destroy(ballast_result *result);

#ifdef __cplusplus
}
#endif

#endif
