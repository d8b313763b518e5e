#include "support/harness.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "comm/collective.h"
#include "io/read/digest.h"
#include "io/write/atomic.h"
#include "io/write/write.h"

enum { WIDTH = 16, LONG_TEXT = 200000 };

typedef struct job {
    int64_t rows;
    bl_destination destination;
} job;

static const char *make_folder(bl_pool *pool)
{
    const char *temporary = getenv("TMPDIR");
    const char *folder =
        bl_workspace_create(pool, bl_format(pool, "%s/test", temporary ? temporary : "/tmp"));
    assert_ok(pool->ctx, folder);
    return folder;
}

static int count_entries(const char *path)
{
    DIR *folder = opendir(path);
    int count = -2;
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

static uint64_t digest_file(bl_pool *pool, const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    char *bytes = BL_NEW(pool, char, status.st_size);
    FILE *file = fopen(path, "rb");
    assert_int_equal(fread(bytes, 1, (size_t)status.st_size, file), status.st_size);
    assert_int_equal(fclose(file), 0);
    return digest_bytes(bytes, (size_t)status.st_size);
}

static bool write_example(bl_pool *pool, const bl_destination *destination, int64_t total)
{
    bl_layout rows = bl_layout_of(pool->ctx, total);
    double *values = BL_NEW(pool, double, rows.count *WIDTH);
    int8_t *small = BL_NEW(pool, int8_t, rows.count);
    for (int64_t i = 0; i < rows.count * WIDTH; i++)
        values[i] = (double)(rows.first * WIDTH + i);
    for (int64_t i = 0; i < rows.count; i++)
        small[i] = (int8_t)((rows.first + i) % 100);
    const bl_array arrays[] = {{"model/layer0", BALLAST_FLOAT64, rows, WIDTH, values},
                               {"100%", BALLAST_INT8, rows, 0, small}};
    json_auto_t *summary = json_pack("{s:s}", "text", bl_format(pool, "%*s", LONG_TEXT, ""));
    return bl_write_arrays(pool->ctx, destination, &(bl_record){.summary = summary}, arrays, 2);
}

static json_t *read_json(bl_pool *pool, hid_t file, const char *path)
{
    int64_t count;
    const char **texts = bl_h5_texts(pool, file, path, NULL, &count);
    assert_int_equal(count, 1);
    return json_loads(texts[0], 0, NULL);
}

static void check_example(bl_pool *pool, const char *path, int64_t rows)
{
    BL_HANDLE file = bl_h5_open(pool->ctx, path);
    int64_t count;
    const double *small = bl_h5_reals(pool, file, "100%", NULL, &count);
    assert_int_equal(count, rows);
    for (int64_t i = 0; i < count; i++)
        assert_near(small[i], (double)(i % 100), 0);
    const double *values = bl_h5_reals(pool, file, "model/layer0", NULL, &count);
    assert_int_equal(count, rows * WIDTH);
    for (int64_t i = 0; i < count; i++)
        assert_near(values[i], (double)i, 0);

    bl_digest digest = {0, 0};
    bl_digest_add(&digest, 0, values, rows, WIDTH * sizeof *values);
    json_auto_t *digests = read_json(pool, file, "/ballast/digests");
    assert_string_equal(json_string_value(json_object_get(json_array_get(digests, 0), "digest")),
                        bl_digest_text(pool, digest));
    json_auto_t *summary = read_json(pool, file, "/ballast/summary");
    assert_int_equal(json_string_length(json_object_get(summary, "text")), LONG_TEXT);
}

static uint64_t write_and_read_back(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const job *given = argument;
    const char *folder = make_folder(pool);
    bl_destination destination = given->destination;
    destination.path = bl_format(pool, "%s/out", folder);
    assert_ok(ctx, write_example(pool, &destination, given->rows));
    uint64_t digest = 0;
    if (ctx->rank == 0) {
        const char *whole =
            bl_format(pool, "%s%s", destination.path, destination.shards ? "/index.h5" : "");
        check_example(pool, whole, given->rows);
        digest = digest_file(pool, whole);
        for (int part = 0; part < destination.shards; part++)
            digest += digest_file(pool, bl_format(pool, "%s/part-%05d.h5", destination.path, part));
        assert_int_equal(count_entries(folder), 1);
    }
    assert_ok(ctx, bl_broadcast(ctx, &digest, sizeof digest, 0));
    assert_ok(ctx, bl_workspace_remove(ctx, folder));
    return digest;
}

static void files_have_the_same_bytes_on_any_ranks(void **state)
{
    (void)state;
    static const job jobs[] = {{20000},
                               {20000, {.compress = true}},
                               {10001, {.shards = 3}},
                               {20001, {.shards = 2, .compress = true}},
                               {3, {.shards = 5}},
                               {0, {.compress = true}}};
    for (int i = 0; i < BL_COUNT(jobs); i++)
        on_every_rank_count(write_and_read_back, &jobs[i]);
}

/* The command-line tests fail the owner of a file, which must then end its process. */
static uint64_t fail_on_the_last_rank(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const char *folder = make_folder(pool);
    bl_destination destination = *(const bl_destination *)argument;
    destination.path = bl_format(pool, "%s/out", folder);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    (void)signal(SIGXFSZ, SIG_IGN);
    if (ctx->rank == ctx->ranks - 1)
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 18, usual.rlim_max});
    bool written = write_example(pool, &destination, 20000);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_false(written);
    assert_failure(ctx, BALLAST_ERR_IO, "File too large");
    if (ctx->rank == 0)
        assert_int_equal(count_entries(folder), 0);
    assert_ok(ctx, bl_workspace_remove(ctx, folder));
    return 0;
}

static void a_write_that_fails_on_one_rank_leaves_nothing(void **state)
{
    (void)state;
    /* Threads would all share the limit on file sizes. */
    const int counts[] = {3, 2, 4, 7};
    for (int i = 0; i < (SANITIZED ? 1 : BL_COUNT(counts)); i++) {
        on_processes(counts[i], fail_on_the_last_rank, &(bl_destination){0});
        on_processes(counts[i], fail_on_the_last_rank,
                     &(bl_destination){.compress = true, .shards = 1});
    }
}

static uint64_t lose_to_a_rival(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const char *folder = make_folder(pool);
    bl_destination destination = *(const bl_destination *)argument;
    destination.path = bl_format(pool, "%s/out", folder);
    assert_ok(ctx, bl_check_destination(ctx, &destination, NULL));
    assert_ok(ctx, write_example(pool, &(bl_destination){destination.path}, 7));
    assert_false(write_example(pool, &destination, 9));
    assert_failure(ctx, BALLAST_ERR_INPUT, "already exists");
    if (ctx->rank == 0) {
        check_example(pool, destination.path, 7);
        assert_int_equal(count_entries(folder), 1);
    }
    assert_ok(ctx, bl_workspace_remove(ctx, folder));
    return 0;
}

static void an_output_that_appears_during_the_job_is_kept(void **state)
{
    (void)state;
    on_both_transports(lose_to_a_rival, &(bl_destination){0});
    on_both_transports(lose_to_a_rival, &(bl_destination){.shards = 2});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_have_the_same_bytes_on_any_ranks),
        cmocka_unit_test(a_write_that_fails_on_one_rank_leaves_nothing),
        cmocka_unit_test(an_output_that_appears_during_the_job_is_kept)};
    cases_call_hdf5();
    return run_distributed_tests(tests, BL_COUNT(tests));
}
