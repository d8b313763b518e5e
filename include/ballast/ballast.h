/* ballast: importance weights and rebalanced rows for tables spread over ranks, which are MPI
 * processes or threads. ballast/io.h adds files.
 *
 * Functions that take a context are collective unless marked local: every rank calls them with
 * the same options and gets the same status. Nothing here prints, exits or aborts.
 * Options are a NULL-terminated list of "name=value" strings, or NULL for the defaults. A switch is
 * its bare name. The catalogue, at the end of this file, lists them. */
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

/** Local. The instruction set in use: "avx512", "avx2", "neon" or "portable". */
const char *ballast_context_kernels(const ballast_context *context);

/** Local. This rank's number, from 0, and how many ranks there are. */
int ballast_context_rank(const ballast_context *context);
int ballast_context_ranks(const ballast_context *context);

/** Local. Reports a failure of the caller's own, on this rank alone if need be. The call under way,
 * or else the next one, gives that status and message on all ranks, so that none is left waiting.
 */
void ballast_context_fail(ballast_context *context, ballast_status status, const char *message);

/** Does nothing but pass such a failure on. */
ballast_status ballast_context_agree(ballast_context *context);

/** What the calls so far have cost, in the result's summary: seconds per phase, work, peak memory,
 * bytes, collectives and messages, each as the largest of any rank. */
ballast_status ballast_context_measure(ballast_context *context, ballast_result **result);

/** Local. notify is called on this rank with remarks that are no part of a result, such as that a
 * job resumes from a checkpoint. */
typedef void ballast_notice_fn(void *user, const char *text);
void ballast_context_set_notice(ballast_context *context, ballast_notice_fn *notify, void *user);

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

/** Local. Writes text as one word of a shell command, and gives its length, as snprintf would. */
size_t ballast_shell_word(const char *text, char *word, size_t room);

/* ---- Tables ---- */

/** Copy this rank's rows, which are row-major, into a new table. Ranks may pass any number of rows,
 * 0 included; row ids count through the ranks in order. If the type is an integer one, new rows
 * hold whole numbers in its range. */
ballast_status ballast_table_create(ballast_context *context, const void *values, ballast_type type,
                                    int64_t local_rows, int columns, ballast_table **table);

/** The same, but values must stay as they are until the table is destroyed. They are used in place
 * if they are uint8, or aligned float32 or float64, and this rank passes the rows that
 * ballast_share gives it, as a single rank always does. Otherwise it holds a copy of its share. */
ballast_status ballast_table_borrow(ballast_context *context, const void *values, ballast_type type,
                                    int64_t local_rows, int columns, ballast_table **table);

/** Local. How many of a table's total_rows this rank works on, and the id of the first of them. */
int64_t ballast_share(const ballast_context *context, int64_t total_rows, int64_t *first);

void ballast_table_destroy(ballast_table *table);

/** Each copies one value for every row that this rank passed to the table. */
ballast_status ballast_table_set_labels(ballast_context *context, ballast_table *table,
                                        const int64_t *labels);
/** Labels that are text: each is a position among the names, which all ranks pass alike. Options
 * and summaries then use the names, and arrays the positions. */
ballast_status ballast_table_set_named_labels(ballast_context *context, ballast_table *table,
                                              const int64_t *labels, const char *const *names,
                                              int name_count);
/** Labels that are quantities, whole or not, in place of classes. They must be finite. */
ballast_status ballast_table_set_continuous_labels(ballast_context *context, ballast_table *table,
                                                   const double *labels);
ballast_status ballast_table_set_weights(ballast_context *context, ballast_table *table,
                                         const double *weights);
/** Rows with equal keys are one group, and are held out together. */
ballast_status ballast_table_set_fold_keys(ballast_context *context, ballast_table *table,
                                           const int64_t *keys);
/** train and compare then hold out later rows than they fit on. */
ballast_status ballast_table_set_times(ballast_context *context, ballast_table *table,
                                       const double *times);
/** resample then works on the rows where inside is not 0, and passes the others through. */
ballast_status ballast_table_set_split(ballast_context *context, ballast_table *table,
                                       const uint8_t *inside);

typedef enum ballast_column_kind {
    BALLAST_NUMBERS = 0,
    BALLAST_WHOLE_NUMBERS = 1, /* new values are rounded */
    BALLAST_CATEGORIES = 2     /* the values are codes */
} ballast_column_kind;

/* All zero bits is a column of numbers without a name. */
typedef struct ballast_column {
    const char *name, *unit;
    ballast_column_kind kind;
    int category_count;
    const char *const *categories; /* the names of the codes 0, 1 and so on; may be NULL */
} ballast_column;

/** Copies one description for every column; all ranks pass the same. A job refuses two tables, or a
 * model and a table, whose columns have different names, units or categories. */
ballast_status ballast_table_set_columns(ballast_context *context, ballast_table *table,
                                         const ballast_column *columns);
/** Treat one column's values as category codes. */
ballast_status ballast_table_set_categorical(ballast_context *context, ballast_table *table,
                                             int column);
/** Each row is an image, stored by line, then by pixel, then by channel. */
ballast_status ballast_table_set_image(ballast_context *context, ballast_table *table, int height,
                                       int width, int channels);

/** What a table holds, for the rows that this rank passed or read: arrays "features" and, if it has
 * them, "label" and "weight", with "rows", "column_names" and "classes" in the summary. Features
 * are float32 or float64. The result borrows from the table. */
ballast_status ballast_table_contents(ballast_context *context, const ballast_table *table,
                                      ballast_result **result);

/* ---- Jobs ----
 * Tables are borrowed for the call. *result is the caller's to destroy, and NULL on failure.
 * Arrays with one row per input row come back on the ranks that passed those rows. */

/* What a job works on; those that it does not need are NULL. */
typedef struct ballast_inputs {
    const ballast_table *table;
    const ballast_table *target;            /* for neighbors, the queries */
    const ballast_table *groups, *quantity; /* see ballast_diagnose */
    const ballast_model *model;
} ballast_inputs;

/** Runs the job of that name in ballast_jobs, such as "weigh covariate". The functions that follow
 * are this call for each job, and say what it gives. */
ballast_status ballast_run(ballast_context *context, const char *job, const ballast_inputs *inputs,
                           const char *const *options, ballast_result **result);

/** Estimates that call's memory and time without making it, in the summary. Besides the job's own
 * options it takes "ranks", "node-cores" and "node-memory", which describe another launch. The
 * job must be one that reads a table. */
ballast_status ballast_estimate(ballast_context *context, const char *job,
                                const ballast_inputs *inputs, const char *const *options,
                                ballast_result **result);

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

/** Array "weight". The table needs a continuous label. */
ballast_status ballast_weigh_rare(ballast_context *context, const ballast_table *table,
                                  const char *const *options, ballast_result **result);

/** Array "weight". The table's labels name the source of each row. */
ballast_status ballast_weigh_volume(ballast_context *context, const ballast_table *table,
                                    const char *const *options, ballast_result **result);

/** Array "weight". The margins are the target's means and category shares. If target is NULL they
 * are in an option such as margins=[["sex", "f", 0.51], ["age", null, 47.5]]. */
ballast_status ballast_weigh_margins(ballast_context *context, const ballast_table *table,
                                     const ballast_table *target, const char *const *options,
                                     ballast_result **result);

/** methods, which ballast_run takes as an option, is a name or a chain such as "smote:k=5,tomek".
 * Arrays "origin", "parent", "partner", "step" and "restore_weight" describe the output rows, which
 * are dealt evenly to the ranks; "features" and "label" hold the rows themselves unless the option
 * "plan-only" is given. */
ballast_status ballast_resample(ballast_context *context, const ballast_table *table,
                                const char *methods, const char *const *options,
                                ballast_result **result);

/** Makes this rank's rows of a resampling with "plan-only", straight into the caller's memory: as
 * many rows as it has of the result's arrays. They are float32 if the table is, or holds integers
 * of up to 16 bits, and otherwise float64. labels may be NULL; they are int64, or float64 if
 * they are continuous. */
ballast_status ballast_resampled_rows(ballast_context *context, const ballast_table *table,
                                      const ballast_result *result, void *features, void *labels);

/** Arrays "index" and "distance", k per query. With query NULL the table is searched for its own
 * rows, each left out of its own list. */
ballast_status ballast_neighbors(ballast_context *context, const ballast_table *table,
                                 const ballast_table *query, const char *const *options,
                                 ballast_result **result);

/** The model comes from ballast_result_model. */
ballast_status ballast_train(ballast_context *context, const ballast_table *table,
                             const char *const *options, ballast_result **result);

/** Arrays "probability" and "prediction" (the label) from a classifier, "prediction" (float64) from
 * a regression, "score" from an outlier model, "log_density" from an energy model, and "weight"
 * from a covariate model. */
ballast_status ballast_predict(ballast_context *context, const ballast_model *model,
                               const ballast_table *table, const char *const *options,
                               ballast_result **result);

/** Metrics against the table's labels, in the summary. With model NULL the table's columns are
 * the predictions: one probability per class, one score for the last class, or, with the option
 * "hard", class positions; for a continuous label, its predicted values. */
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

/** The name of each array in turn; NULL past the last. */
const char *ballast_result_array_name(const ballast_result *result, int index);

/** What the job came to, in a plain sentence or two; empty if the result is no job's. */
const char *ballast_result_verdict(const ballast_result *result);

/** Local. The job's report, as one HTML page; NULL on failure. */
const char *ballast_result_report(ballast_context *context, ballast_result *result);

/** The figures and warnings that `ballast --json` prints, as JSON text. */
const char *ballast_result_summary(const ballast_result *result);

/** One top-level number of the summary, such as "ess"; NaN if there is none. */
double ballast_result_number(const ballast_result *result, const char *key);

/** The model of ballast_train, or of ballast_weigh_covariate with the option "keep-model"; else
 * NULL. */
const ballast_model *ballast_result_model(const ballast_result *result);

/** A model as bytes, for programs without HDF5: its description as JSON and its checksum, each
 * ended by a zero byte, and then its arrays as the description lists them. Gives their number, or 0
 * for lack of memory, and writes them only if there is room. */
size_t ballast_model_pack(const ballast_model *model, void *bytes, size_t room);

/** Collective. The inverse, as a result that has the model. */
ballast_status ballast_model_unpack(ballast_context *context, const void *bytes, size_t size,
                                    ballast_result **result);

/** The columns that a model takes. */
int ballast_model_features(const ballast_model *model);

void ballast_result_destroy(ballast_result *result);

/* ---- The catalogue: all local and constant ----
 * Every job and method describes itself. The descriptions form a tree: a job has options, an
 * option may choose among methods, and those have options of their own. */

typedef enum ballast_option_type {
    BALLAST_SWITCH,
    BALLAST_INTEGER,
    BALLAST_REAL,
    BALLAST_CHOICE, /* one of its words */
    BALLAST_METHOD, /* the name of one of its methods */
    BALLAST_CHAIN,  /* several of those, each with its options: "smote:k=3,enn" */
    BALLAST_TEXT,
    BALLAST_LIST, /* texts, parted by commas */
    BALLAST_PATH,
    /* Files, folders or globs. Each "name=path" starts a source, and "name+=path" adds to it. */
    BALLAST_PATHS,
    BALLAST_COLUMNS,  /* "[FILE:]/path[:PART]", parted by commas */
    BALLAST_CONDITION /* "COLUMN=VALUE" */
} ballast_option_type;

enum ballast_option_flag {
    BALLAST_SAME_RESULT = 1, /* it cannot change the result, so outputs do not record it */
    BALLAST_OPERAND = 2,     /* what the job acts on, and so may go without its name */
    BALLAST_IN_MEMORY = 4    /* jobs on files do not take it */
};

typedef struct ballast_option {
    const char *name;
    ballast_option_type type;
    const char *fallback; /* the default; NULL if there is none, or if help says what it is */
    const char *help;
    double least, most;      /* of a number */
    const char *words;       /* to choose from, as "all|mode"; or one in place of a number */
    const char *placeholder; /* stands for a value in help, as "CLASS=COST,..."; may be NULL */
    const struct ballast_method *const *const *methods; /* see ballast_method_at */
    unsigned flags;
} ballast_option;

typedef enum ballast_kind {
    BALLAST_JOB,
    BALLAST_CLASSIFIER,
    BALLAST_SCORER, /* a learner that needs no labels */
    BALLAST_ENSEMBLE,
    BALLAST_RATIO_METHOD, /* estimates a ratio of densities without a classifier */
    BALLAST_SHARE_METHOD, /* estimates a target's class shares */
    BALLAST_ENERGY_ESTIMATOR,
    BALLAST_OVER_SAMPLER,     /* raises classes to a count */
    BALLAST_UNDER_SAMPLER,    /* cuts classes to a count */
    BALLAST_CLEANER,          /* removes the rows that a rule finds */
    BALLAST_WEIGHTED_SAMPLER, /* follows the rows' weights */
    BALLAST_EXAMPLE,
    BALLAST_MATCHING_SAMPLER /* chooses rows so that they follow a distribution */
} ballast_kind;

enum ballast_trait {
    BALLAST_NEEDS_TABLE = 1 << 0,
    BALLAST_NEEDS_TARGET = 1 << 1,
    BALLAST_NEEDS_MODEL = 1 << 2,
    BALLAST_NEEDS_LABELS = 1 << 3,
    BALLAST_NEEDS_WEIGHTS = 1 << 4,
    BALLAST_NEEDS_COMPLETE_ROWS = 1 << 5, /* it works on features, and none may be missing */
    BALLAST_NEEDS_IMAGES = 1 << 6,
    /* These it uses if they are there. */
    BALLAST_TAKES_TARGET = 1 << 7,
    BALLAST_TAKES_MODEL = 1 << 8,
    BALLAST_TAKES_GROUPS = 1 << 9, /* and a quantity */
    BALLAST_TAKES_TIMES = 1 << 10,
    BALLAST_TAKES_SPLIT = 1 << 11,
    BALLAST_TAKES_LABELS = 1 << 12,
    BALLAST_TAKES_WEIGHTS = 1 << 13,
    BALLAST_TAKES_FOLD_KEYS = 1 << 14,
    BALLAST_TAKES_NO_FEATURES = 1 << 15, /* but to drop rows with missing values */
    /* Labels are classes unless it has one of these. */
    BALLAST_TAKES_CONTINUOUS_LABELS = 1 << 16,
    BALLAST_NEEDS_CONTINUOUS_LABELS = 1 << 17
};

typedef struct ballast_method {
    const char *name;
    ballast_kind kind;
    const char *summary; /* NULL if base has it */
    unsigned traits;
    const ballast_option *const *options; /* NULL, or NULL-terminated */
    /* For a job on files: the job in memory that it runs, and whose options it takes too. */
    const struct ballast_method *base;
} ballast_method;

/** The jobs of ballast_run; NULL-terminated. */
const ballast_method *const *ballast_jobs(void);

/** Each method that an option chooses among in turn; NULL past the last. */
const ballast_method *ballast_method_at(const ballast_option *option, int index);

/** Each option of a job's or method's whole tree in turn, its own first; NULL past the last. A name
 * comes once for each that declares it, which is stored in *owner unless owner is NULL. */
const ballast_option *ballast_option_at(const ballast_method *method, int index,
                                        const ballast_method **owner);

/** The first of those that has this name; NULL if there is none. */
const ballast_option *ballast_find_option(const ballast_method *method, const char *name);

#ifdef __cplusplus
}
#endif

#endif
