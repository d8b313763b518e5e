/* Jobs that are stopped, and resumed on other rank counts. Stops are placed by work counted. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "comm/collective.h"
#include "io/checkpoint/checkpoints.h"
#include "model/trained.h"
#include "support/harness.h"

typedef enum job_kind { TRAIN, WEIGH, RESAMPLE, OWN_NEIGHBORS, QUERY_NEIGHBORS } job_kind;
typedef enum shape { BLOBS, NOISE, COPIES, IMAGES /* of 2 x 2 */ } shape;

typedef struct job {
    job_kind kind;
    shape shape;
    int64_t rows;
    int columns;
    const char *methods;
    const char *options[5];
    double setup; /* the share of its work that comes before anything can be saved */
    double
        pairs; /* the least share of all pairs that it compares, to be sure that none is pruned */
} job;

/* A rank's work: pairs of rows compared in a job that searches, and else reports of progress. */
typedef struct meter {
    const bl_context *ctx;
    bool by_pairs;
    int64_t reports, limit;
} meter;

typedef struct outcome {
    bool finished;
    uint64_t digest;
    int64_t work, pairs, loaded;
} outcome;

#define FOLDER "/tmp/ballast-resume-XXXXXX"
static char folder[sizeof FOLDER];

/* Rank 0 takes part in every run, and remembers them. */
static outcome undisturbed;
static int64_t work_before_stop;

static int make_row(int64_t id, int columns, double *values, const void *argument)
{
    const shape kind = *(const shape *)argument;
    const bl_stream stream = bl_stream_for(0, "test");
    const int label = id % 8 < 2 ? (int)(id % 8) + 1 : 0;
    const int64_t source = kind == COPIES && id % 3 == 0 ? id % 50 : id;
    for (int c = 0; c < columns; c++)
        values[c] = bl_random_normal(stream, source, c) +
                    ((kind == BLOBS || kind == IMAGES) && label == c + 1);
    return label;
}

static int make_target_row(int64_t id, int columns, double *values, const void *argument)
{
    int label = make_row(id + (1 << 20), columns, values, argument);
    values[0] = 0.8 * values[0] + 0.5;
    return label;
}

static void count_report(void *user, const char *phase, double fraction)
{
    (void)phase;
    (void)fraction;
    ((meter *)user)->reports++;
}

static int64_t work_of(const meter *gauge)
{
    return gauge->by_pairs ? gauge->ctx->pairs_compared : gauge->reports;
}

static int has_worked_enough(void *user)
{
    const meter *gauge = user;
    /* Outside a unit there is nothing to save, and the next leg would get no further. */
    const bl_context *ctx = gauge->ctx;
    const bool can_save = gauge->by_pairs || !ctx->store || ctx->stop_patience > 0;
    return can_save && work_of(gauge) >= gauge->limit;
}

static ballast_status call(bl_context *ctx, bl_pool *pool, const job *work, ballast_result **result)
{
    bl_table table =
        make_table(pool, work->rows, work->columns, 3, BALLAST_FLOAT32, make_row, &work->shape);
    bl_table other =
        make_table(pool, work->kind == WEIGH || work->kind == QUERY_NEIGHBORS ? work->rows : 0,
                   work->columns, 0, BALLAST_FLOAT32, make_target_row, &work->shape);
    if (work->shape == IMAGES)
        memcpy(table.image, (int[]){2, 2, 1}, sizeof table.image);
    if (work->kind == TRAIN)
        return ballast_train(ctx, &table, work->options, result);
    if (work->kind == WEIGH)
        return ballast_weigh_covariate(ctx, &table, &other, work->options, result);
    if (work->kind == RESAMPLE)
        return ballast_resample(ctx, &table, work->methods, work->options, result);
    return ballast_neighbors(ctx, &table, work->kind == OWN_NEIGHBORS ? NULL : &other,
                             work->options, result);
}

static uint64_t digest_of(bl_context *ctx, const ballast_result *result)
{
    return digest_result(ctx, result) + (result->model ? digest_model(&result->model->fitted) : 0);
}

/* Only rank 0 is asked to stop: once it has done this share of an even part of the whole job. */
static outcome run(bl_context *ctx, bl_pool *pool, const job *work, double share)
{
    meter gauge = {ctx, work->kind >= OWN_NEIGHBORS};
    const int parts = gauge.by_pairs ? ctx->ranks : 1;
    gauge.limit = (int64_t)fmin(ceil(share * (double)undisturbed.work / parts), 1e18);
    ballast_context_set_progress(ctx, count_report, &gauge);
    if (ctx->rank == 0 && share < 1)
        ballast_context_set_stop(ctx, has_worked_enough, &gauge);
    ballast_result *result = NULL;
    outcome end = {.finished = call(ctx, pool, work, &result) == BALLAST_OK};
    ballast_context_set_stop(ctx, NULL, NULL);
    ballast_context_set_progress(ctx, NULL, NULL);
    if (ctx->store) {
        json_auto_t *tally = bl_checkpoints_tally(ctx);
        end.loaded = json_integer_value(json_object_get(tally, "loaded"));
    }
    if (end.finished)
        end.digest = digest_of(ctx, result);
    else
        assert_failure(ctx, BALLAST_STOPPED, "stopped");
    ballast_result_destroy(result);
    end.work = gauge.by_pairs || ctx->rank == 0 ? work_of(&gauge) : 0;
    end.pairs = ctx->pairs_compared;
    assert_ok(ctx, bl_total(ctx, &end.work, 1) && bl_total(ctx, &end.pairs, 1));
    return end;
}

static void open_store(bl_context *ctx, bl_pool *pool, double interval)
{
    json_auto_t *settings = json_object();
    assert_ok(ctx, bl_checkpoints_open(ctx, pool, folder, interval, settings));
    /* A busy machine must not turn a stop into one that saves nothing. */
    ctx->store->patience = INFINITY;
}

/* As after a stop, so that the files stay. */
static void leave_store(bl_context *ctx)
{
    bl_stop(ctx);
    bl_checkpoints_close(ctx);
    bl_recover(ctx);
}

static uint64_t run_undisturbed(bl_context *ctx, bl_pool *pool, const void *work)
{
    undisturbed = run(ctx, pool, work, 1);
    const job *asked = work;
    assert_true((double)undisturbed.pairs >= asked->pairs * (double)(asked->rows * asked->rows));
    return 0;
}

static uint64_t run_a_leg(bl_context *ctx, bl_pool *pool, const void *work)
{
    open_store(ctx, pool, 0);
    outcome leg = run(ctx, pool, work, 0.14 + ((const job *)work)->setup);
    if (leg.finished && ctx->rank == 0)
        assert_int_equal(leg.digest, undisturbed.digest);
    leave_store(ctx);
    return 0;
}

static uint64_t run_last_leg(bl_context *ctx, bl_pool *pool, const void *work)
{
    open_store(ctx, pool, INFINITY);
    outcome leg = run(ctx, pool, work, 1);
    bl_checkpoints_close(ctx);
    assert_int_equal(leg.digest, undisturbed.digest);
    assert_true(leg.loaded > 0);
    /* A search that can save reports more often, so there the pairs tell. */
    assert_true(leg.work < undisturbed.work || leg.pairs < undisturbed.pairs);
    return 0;
}

/* One job, handed on from each rank count to the next. */
static void relay(job work)
{
    on_two_ranks(run_undisturbed, &work);
    on_every_rank_count(run_a_leg, &work);
    on_two_ranks(run_last_leg, &work);
}

static void learners_and_folds_resume(void **state)
{
    (void)state;
    relay((job){TRAIN, BLOBS, 10000, 4, .options = {"learner=squares"}});
    relay((job){TRAIN, BLOBS, 2000, 3, .options = {"learner=mlp"}});
    relay((job){TRAIN, IMAGES, 600, 4, .options = {"learner=conv", "width=16", "epochs=6"}});
    relay((job){WEIGH, BLOBS, 2000, 3, .options = {"method=boost", "folds=2"}});
    relay((job){WEIGH, BLOBS, 600, 2, .options = {"method=auto", "folds=2"}});
    relay((job){WEIGH, BLOBS, 2000, 2, .options = {"method=ulsif", "centres=20", "folds=2"}});
}

static void ensembles_resume(void **state)
{
    (void)state;
    relay((job){TRAIN, BLOBS, 4000, 3,
                .options = {"ensemble=easy", "learner=logistic", "members=3"}});
    relay((job){TRAIN, BLOBS, 4000, 3, .options = {"ensemble=cascade", "learner=logistic"}});
    relay((job){TRAIN, BLOBS, 4000, 3, .options = {"ensemble=hard-negatives", "learner=logistic"}});
    relay((job){TRAIN, BLOBS, 4000, 3, .options = {"ensemble=rusboost", "members=8"}});
}

static void resamplers_resume(void **state)
{
    (void)state;
    relay((job){RESAMPLE, BLOBS, 4000, 3, "centroids:strategy=0=20"});
    relay((job){RESAMPLE, BLOBS, 4000, 3, "svm-smote,tomek"});
    relay((job){RESAMPLE, BLOBS, 4000, 3, "nearmiss:kind=2"});
}

static void searches_resume_among_copies(void **state)
{
    (void)state;
    relay((job){OWN_NEIGHBORS, COPIES, 10000, 3, .options = {"k=14"}});
    relay((job){QUERY_NEIGHBORS, COPIES, 10000, 3, .options = {"k=3"}});
    relay((job){OWN_NEIGHBORS, COPIES, 25000, 16, .options = {"k=3", "recall=0.97"}, .setup = 0.4});
    if (!SANITIZED)
        relay((job){OWN_NEIGHBORS, COPIES, 90000, 16, .options = {"k=3"}, .setup = 0.35,
                    .pairs = 0.22});
}

static uint64_t stop_at_70_percent(bl_context *ctx, bl_pool *pool, const void *work)
{
    open_store(ctx, pool, INFINITY);
    outcome first = run(ctx, pool, work, 0.7);
    leave_store(ctx);
    assert_false(first.finished);
    work_before_stop = first.work;
    return 0;
}

static bool save_nothing(bl_context *ctx, uint64_t key, const bl_snapshot *snapshot)
{
    (void)key;
    (void)snapshot;
    return bl_ok(ctx);
}

static uint64_t finish_the_search(bl_context *ctx, bl_pool *pool, const void *work)
{
    open_store(ctx, pool, INFINITY);
    ctx->store->save = save_nothing;
    outcome rest = run(ctx, pool, work, 1);
    leave_store(ctx);
    if (ctx->rank > 0)
        return 0;
    const double whole = (double)undisturbed.work;
    print_message("%.0f%% on 2 ranks, then %.0f%% on %d\n", 100 * (double)work_before_stop / whole,
                  100 * (double)rest.work / whole, ctx->ranks);
    assert_int_equal(rest.digest, undisturbed.digest);
    assert_true((double)work_before_stop < 0.85 * whole);
    assert_true((double)rest.work < (0.45 + ((const job *)work)->setup) * whole);
    return 0;
}

static void stopped_at_70_percent_a_search_redoes_little(void **state)
{
    (void)state;
    const job searches[] = {{OWN_NEIGHBORS, BLOBS, 30000, 5},
                            {QUERY_NEIGHBORS, BLOBS, 20000, 5},
                            {OWN_NEIGHBORS, NOISE, 70000, 16, .setup = 0.2, .pairs = 0.5}};
    for (int i = 0; i < BL_COUNT(searches) - SANITIZED; i++) {
        on_two_ranks(run_undisturbed, &searches[i]);
        on_two_ranks(stop_at_70_percent, &searches[i]);
        on_every_rank_count(finish_the_search, &searches[i]);
        on_two_ranks(run_last_leg, &searches[i]);
    }
}

static uint64_t stop_without_a_store(bl_context *ctx, bl_pool *pool, const void *work)
{
    assert_false(run(ctx, pool, work, 0.5).finished);
    const uint64_t digest = run(ctx, pool, work, 1).digest;
    assert_true(ctx->rank > 0 || digest == undisturbed.digest);
    return digest;
}

static void an_embedder_can_stop_a_call_and_make_another(void **state)
{
    (void)state;
    const job search = {OWN_NEIGHBORS, BLOBS, 10000, 3};
    on_two_ranks(run_undisturbed, &search);
    on_every_rank_count(stop_without_a_store, &search);
}

/* Each job's last leg removes the folder, and the next job makes it anew. */
static int name_folder(void **state)
{
    (void)state;
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    memcpy(folder, FOLDER, sizeof folder);
    assert_true(rank > 0 || mkdtemp(folder));
    return MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, MPI_COMM_WORLD);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(learners_and_folds_resume, name_folder),
        cmocka_unit_test_setup(ensembles_resume, name_folder),
        cmocka_unit_test_setup(resamplers_resume, name_folder),
        cmocka_unit_test_setup(searches_resume_among_copies, name_folder),
        cmocka_unit_test_setup(stopped_at_70_percent_a_search_redoes_little, name_folder),
        cmocka_unit_test(an_embedder_can_stop_a_call_and_make_another)};
    cases_call_hdf5();
    return run_distributed_tests(tests, BL_COUNT(tests));
}
