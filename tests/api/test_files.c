/* The functions of ballast/io.h. The library must take the threads' turns at HDF5 by itself. */
#include <ftw.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/caller.h"
#include "ballast/io.h"
#include "comm/collective.h"
#include "model/trained.h"

enum { ROWS = 600 };

static char folder[] = "/tmp/ballast-files-XXXXXX";

static void write_text(const char *path, const char *head, const char *const *lines, int count)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(head, file);
    for (int row = 0; row < ROWS; row++)
        fprintf(file, lines[row % count], row);
    assert_int_equal(fclose(file), 0);
}

static void enter_folder(void **state)
{
    (void)state;
    assert_true(!is_first_process() || mkdtemp(folder));
    MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, MPI_COMM_WORLD);
    assert_int_equal(chdir(folder), 0);
    if (!is_first_process())
        return;
    write_text("old.csv", "size,colour,kind\n", OPTIONS("%d,green,cat\n", "%d,red,dog\n"), 2);
    write_text("new.csv", "colour,size,kind\n", OPTIONS("red,%d,dog\n", "blue,%d,dog\n"), 2);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void **state)
{
    (void)state;
    assert_true(!is_first_process() || nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
}

static uint64_t digest_file(bl_context *ctx, const char *path)
{
    uint64_t digest = 0;
    FILE *file = ctx->rank == 0 ? fopen(path, "r") : NULL;
    char bytes[4096];
    for (size_t count = sizeof bytes; file && count == sizeof bytes;) {
        count = fread(bytes, 1, sizeof bytes, file);
        digest = 31 * digest + digest_bytes(bytes, count);
    }
    assert_true(ctx->rank > 0 || (file && fclose(file) == 0));
    assert_ok(ctx, bl_broadcast(ctx, &digest, sizeof digest, 0));
    return digest;
}

static void run_on_files(bl_context *ctx, const char *job, const char *const *options)
{
    ballast_result *result = NULL;
    assert_done(ctx, ballast_run_on_files(ctx, job, options, &result));
    ballast_result_destroy(result);
}

#define SIDES "input=pair/source", "target=pair/target", "folds=2"

/* Each is a job, its output, and its other options. */
static const char *const calls[][10] = {
    {"generate", "pair", "example=mean", "rows=600", "cols=3", "shards=2"},
    {"generate", "rare", "example=clustered", "rows=900", "cols=3", "shards=2"},
    {"import", "old.h5", "files=old.csv", "label=kind"},
    {"import", "new.h5", "files=new.csv", "label=kind"},
    {"inspect", NULL, "input=rare"},
    {"diagnose", "d.h5", SIDES, "learner=logistic"},
    {"weigh covariate", "w.h5", SIDES, "method=logistic", "save-model=ratio.h5"},
    {"weigh label", "l.h5", "input=rare", "target=rare", "folds=2"},
    {"weigh class", "c", "input=rare", "per-shard", "missing=drop"},
    {"weigh margins", "g.h5", "input=pair/source", "target=pair/target"},
    {"weigh volume", "v.h5", "input=pair/source", "input=rare"},
    {"weigh rare", "r.h5", "input=rare", "label=/X:0"},
    {"compare", "k.h5", "input=rare", "remedies=none,under", "learner=logistic", "folds=2"},
    {"resample", "r.h5", "methods=smote:k=2", "input=rare", "compress"},
    {"resample", "parts", "methods=over", "input=rare", "shards=2"},
    {"train", "m.h5", "input=r.h5", "learner=boost", "trees=2", "checkpoint=saved",
     "checkpoint-every=0"},
    {"train", "e.h5", "input=rare", "learner=energy", "estimator=score", "iterations=2"},
    {"predict", "p.h5", "model=m.h5", "input=rare"},
    {"predict", "q.h5", "model=ratio.h5", "input=rare"},
    {"evaluate", "a.h5", "model=m.h5", "input=rare"},
    {"sample", "s.h5", "model=e.h5", "rows=300", "refine=0"},
    {"neighbors", "n.h5", "input=rare"},
    {"report", "w.html", "file=w.h5"},
    {"verify", NULL, "files=r.h5", "files=parts", "files=c", "rerun"}};

static uint64_t run_call(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const char *const *call = argument, *options[12] = {0};
    int count = 0;
    for (; call[count + 2]; count++)
        options[count] = call[count + 2];
    if (call[1]) {
        options[count] = bl_format(pool, "output=%s", call[1]);
        options[count + 1] = "force";
    }
    ballast_result *result = NULL;
    assert_done(ctx, ballast_run_on_files(ctx, call[0], options, &result));
    assert_false(json_is_false(json_object_get(result->summary, "verified")));
    assert_non_null(ballast_result_report(ctx, result));
    const uint64_t model = result->model ? digest_model(&result->model->fitted) : 0;
    return model ^ digest_and_destroy(ctx, result) ^
           (call[1] && strchr(call[1], '.') ? digest_file(ctx, call[1]) : 0);
}

static void every_job_on_files_on_threads(void **state)
{
    (void)state;
    for (const ballast_method *const *job = ballast_file_jobs(); *job; job++) {
        int i = 0;
        while (i < BL_COUNT(calls) && strcmp(calls[i][0], (*job)->name) != 0)
            i++;
        if (i == BL_COUNT(calls))
            fail_msg("add a call of %s", (*job)->name);
    }
    for (int i = 0; i < BL_COUNT(calls); i++) {
        print_message("%s\n", calls[i][0]);
        if (SANITIZED)
            on_threads(2, run_call, calls[i]);
        else
            on_both_transports(run_call, calls[i]);
    }
}

static uint64_t written_rows_are_read_back(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    ballast_table *table = uneven_table(pool, ROWS, 0);
    ballast_result *result = NULL;
    assert_done(ctx, ballast_table_contents(ctx, table, &result));
    assert_done(ctx, ballast_result_write(ctx, result, OPTIONS("output=rows.h5", "force")));
    assert_done(ctx, ballast_result_write(ctx, result,
                                          OPTIONS("output=rows", "force", "shards=2", "compress")));
    assert_refused(ctx, ballast_result_write(ctx, result, OPTIONS("output=rows.h5")), "exists");
    assert_refused(ctx, ballast_model_write(ctx, result, OPTIONS("output=no.h5")), "no model");
    ballast_result_destroy(result);
    assert_done(ctx, ballast_weigh_class(ctx, table, NULL, &result));
    assert_done(ctx, ballast_result_write(ctx, result, OPTIONS("output=weights.h5", "force")));
    ballast_result_destroy(result);
    ballast_table_destroy(table);

    assert_refused(ctx, ballast_table_read(ctx, NULL, OPTIONS("input=rows"), &table), "/X");
    assert_done(ctx, ballast_table_read(ctx, NULL,
                                        OPTIONS("input=rows", "features=/features", "label=/label",
                                                "weight=weights.h5:/weight"),
                                        &table));
    assert_done(ctx, ballast_table_contents(ctx, table, &result));
    bl_layout rows = {ROWS};
    rows.count = ballast_share(ctx, ROWS, &rows.first);
    float *values = BL_NEW(pool, float, COLUMNS *rows.count);
    int64_t *labels = BL_NEW(pool, int64_t, rows.count);
    make_rows(rows, 0, values, labels);
    assert_memory_equal(ballast_result_array(result, "features", NULL, NULL, NULL), values,
                        (size_t)rows.count * COLUMNS * sizeof *values);
    assert_memory_equal(ballast_result_array(result, "label", NULL, NULL, NULL), labels,
                        (size_t)rows.count * sizeof *labels);
    const double *weight = ballast_result_array(result, "weight", NULL, NULL, NULL);
    for (int64_t i = 0; i < rows.count; i++)
        assert_near(weight[i], labels[i] ? 1.5 : 0.75, 1e-12);
    ballast_result_destroy(result);
    ballast_table_destroy(table);

    assert_done(ctx, ballast_run_on_files(
                         ctx, "verify", OPTIONS("files=rows", "files=rows.h5", "files=weights.h5"),
                         &result));
    assert_true(json_is_true(json_object_get(result->summary, "verified")));
    ballast_result_destroy(result);
    run_on_files(ctx, "report", OPTIONS("file=weights.h5", "output=weights.html", "force"));
    return digest_file(ctx, "rows.h5") ^ digest_file(ctx, "weights.h5");
}

static uint64_t check_new_rows(bl_context *ctx, ballast_table *table)
{
    ballast_result *result = NULL;
    assert_done(ctx, ballast_table_contents(ctx, table, &result));
    assert_non_null(strstr(ballast_result_summary(result),
                           "[\"size\", \"colour\"], \"classes\": [\"cat\", \"dog\"]"));
    assert_string_equal(table->column[1].categories.names[1], "red");
    int64_t first = 0;
    const int64_t count = ballast_share(ctx, ROWS, &first);
    /* Green and red keep their codes, and blue follows them. */
    for (int64_t i = 0; i < count; i++)
        assert_true(bl_value(table, i, 0) == (double)(first + i) &&
                    bl_value(table, i, 1) == (double)(1 + (first + i) % 2));
    const uint64_t digest = digest_and_destroy(ctx, result);
    ballast_table_destroy(table);
    return digest;
}

static uint64_t rows_are_read_like_others(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)pool, (void)argument;
    ballast_table *old = NULL, *like_table = NULL, *like_model = NULL;
    ballast_result *trained = NULL;
    assert_done(ctx, ballast_table_read(ctx, NULL, OPTIONS("input=old.h5"), &old));
    assert_done(ctx, ballast_train(ctx, old, OPTIONS("learner=logistic"), &trained));
    assert_done(
        ctx, ballast_table_read(ctx, &(ballast_inputs){old}, OPTIONS("input=new.h5"), &like_table));
    assert_done(ctx,
                ballast_table_read(ctx, &(ballast_inputs){.model = ballast_result_model(trained)},
                                   OPTIONS("input=new.h5"), &like_model));
    ballast_table_destroy(old);
    ballast_result_destroy(trained);
    return check_new_rows(ctx, like_table) + check_new_rows(ctx, like_model);
}

static uint64_t models_pass_between_files_and_memory(bl_context *ctx, bl_pool *pool,
                                                     const void *argument)
{
    (void)pool, (void)argument;
    ballast_table *table = NULL, *stored = NULL;
    ballast_result *trained = NULL, *loaded = NULL, *predicted = NULL;
    /* Its rows remember their parents and their classes' first shares. */
    assert_done(ctx, ballast_table_read(ctx, NULL, OPTIONS("input=r.h5"), &table));
    assert_done(ctx, ballast_train(ctx, table, OPTIONS("learner=boost", "trees=2"), &trained));
    assert_done(ctx, ballast_model_write(ctx, trained, OPTIONS("output=own.h5", "force")));
    ballast_table_destroy(table);
    assert_refused(ctx, ballast_model_read(ctx, "r.h5", &loaded), "model");
    assert_done(ctx, ballast_model_read(ctx, "m.h5", &loaded));
    assert_int_equal(digest_model(&loaded->model->fitted), digest_model(&trained->model->fitted));
    assert_true(trained->model->original_shares[1] < trained->model->trained_shares[1] / 2);
    assert_memory_equal(loaded->model->original_shares, trained->model->original_shares, 16);
    assert_string_equal(ballast_result_verdict(loaded), ballast_result_verdict(trained));
    ballast_result_destroy(trained);

    run_on_files(ctx, "predict", OPTIONS("model=own.h5", "input=rare", "output=p.h5", "force"));
    assert_done(ctx, ballast_table_read(ctx, NULL, OPTIONS("input=p.h5", "features=/probability"),
                                        &stored));
    assert_done(ctx, ballast_table_read(ctx, NULL, OPTIONS("input=rare"), &table));
    assert_done(ctx, ballast_predict(ctx, ballast_result_model(loaded), table, NULL, &predicted));
    assert_memory_equal(ballast_result_array(predicted, "probability", NULL, NULL, NULL),
                        stored->values, (size_t)stored->rows.count * bl_row_bytes(stored));
    assert_done(ctx, ballast_model_write(ctx, loaded, OPTIONS("output=copy.h5", "force")));
    run_on_files(ctx, "report", OPTIONS("file=copy.h5", "output=copy.html", "force"));
    ballast_result_destroy(loaded);
    ballast_table_destroy(stored);
    ballast_table_destroy(table);
    return digest_and_destroy(ctx, predicted) ^ digest_file(ctx, "own.h5");
}

static void run_case(void **state)
{
    on_every_rank_count(*(distributed_case **)*state, NULL);
}

typedef struct attempt {
    int seed; /* of the rows */
    const char *folder;
    int stop_after; /* reports of progress; 0 for never */
    ballast_status expected;
    int reports, notices;
} attempt;

static void count_report(void *user, const char *phase, double fraction)
{
    (void)phase, (void)fraction;
    ((attempt *)user)->reports++;
}

static void count_notice(void *user, const char *text)
{
    ((attempt *)user)->notices += strstr(text, "resuming") != NULL;
}

static int should_stop(void *user)
{
    const attempt *self = user;
    return self->stop_after > 0 && self->reports >= self->stop_after;
}

static uint64_t train_with_checkpoints(bl_context *ctx, bl_pool *pool, const void *argument)
{
    attempt self = *(const attempt *)argument;
    ballast_table *table = uneven_table(pool, ROWS, self.seed);
    ballast_result *result = NULL;
    assert_refused(ctx, ballast_context_set_checkpoint(ctx, "kept", -1), "cannot be -1");
    assert_done(ctx, ballast_context_set_checkpoint(ctx, self.folder, 1e6));
    ballast_context_set_progress(ctx, count_report, &self);
    ballast_context_set_notice(ctx, count_notice, &self);
    ballast_context_set_stop(ctx, ctx->rank == ctx->ranks - 1 ? should_stop : NULL, &self);
    const ballast_status status =
        ballast_train(ctx, table, OPTIONS("learner=boost", "trees=12"), &result);
    assert_ok(ctx, status == self.expected);
    assert_true(status != BALLAST_ERR_INPUT ||
                strstr(ballast_context_message(ctx), "other inputs"));
    assert_true(status != BALLAST_OK || self.notices == (self.folder != NULL));
    ballast_context_set_stop(ctx, NULL, NULL);
    assert_done(ctx, ballast_context_agree(ctx));
    ballast_table_destroy(table);
    if (!result)
        return 0;
    const uint64_t model = digest_model(&result->model->fitted);
    return model ^ digest_and_destroy(ctx, result);
}

static void jobs_in_memory_resume(void **state)
{
    (void)state;
    distributed_case *train = train_with_checkpoints;
    const uint64_t undisturbed = on_processes(1, train, &(attempt){0});
    on_threads(3, train, &(attempt){0, "kept", 8, BALLAST_STOPPED});
    on_processes(2, train, &(attempt){1, "kept", 0, BALLAST_ERR_INPUT});
    on_processes(2, train, &(attempt){0, "kept", 8, BALLAST_STOPPED});
    assert_int_equal(on_processes(SANITIZED ? 3 : 7, train, &(attempt){0, "kept"}), undisturbed);
    assert_int_equal(access("kept", F_OK), -1);
}

int main(void)
{
    /* Freed memory is then overwritten, which shows a table that borrowed from another. */
    mallopt(M_PERTURB, 0x5a);
    ballast_skip_hdf5_clean_up();
    const struct CMUnitTest tests[] = {cmocka_unit_test(enter_folder),
                                       cmocka_unit_test(every_job_on_files_on_threads),
                                       CASE(written_rows_are_read_back),
                                       CASE(rows_are_read_like_others),
                                       CASE(models_pass_between_files_and_memory),
                                       cmocka_unit_test(jobs_in_memory_resume),
                                       cmocka_unit_test(remove_folder)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
