#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "comm/collective.h"
#include "io/read/digest.h"
#include "io/read/read.h"
#include "io/read/rows.h"
#include "support/harness.h"

enum { COLUMNS = 3, SHARDS = 4, PATH_BYTES = 256 };

static const char *const animals[] = {"emu", "ant", "yak"};
static const int class_of_animal[] = {1, 0, 2};

static double value_of(int64_t id, int column)
{
    return (double)((id * 7 + column) % 251);
}

/* Yaks occur only at the very end, so most ranks never see one. */
static int animal_of(int64_t id, int64_t total)
{
    return id == total - 1 ? 2 : id % 3 == 0;
}

static void write_dataset(hid_t file, const char *path, hid_t stored, hid_t given, int rank,
                          const hsize_t *dims, const void *values)
{
    BL_HANDLE space = H5Screate_simple(rank, dims, NULL);
    BL_HANDLE properties = H5Pcreate(H5P_DATASET_CREATE);
    if (rank == 2 && dims[0] > 1) {
        H5Pset_chunk(properties, 2, (hsize_t[]){dims[0] / 2, 2});
        H5Pset_shuffle(properties);
        H5Pset_deflate(properties, 1);
    }
    BL_HANDLE dataset = H5Dcreate2(file, path, stored, space, H5P_DEFAULT, properties, H5P_DEFAULT);
    assert_true(H5Dwrite(dataset, given, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
}

static void write_shard(bl_pool *pool, const char *path, bl_layout rows, hid_t type)
{
    double *values = BL_NEW(pool, double, COLUMNS *rows.count);
    const char **labels = BL_NEW(pool, const char *, rows.count);
    for (int64_t row = 0; row < rows.count; row++) {
        for (int column = 0; column < COLUMNS; column++)
            values[row * COLUMNS + column] = value_of(rows.first + row, column);
        labels[row] = animals[animal_of(rows.first + row, rows.total)];
    }
    BL_HANDLE file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    BL_HANDLE text = H5Tcopy(H5T_C_S1);
    H5Tset_size(text, H5T_VARIABLE);
    const hsize_t dims[] = {(hsize_t)rows.count, COLUMNS};
    write_dataset(file, "X", type, H5T_NATIVE_DOUBLE, 2, dims, values);
    write_dataset(file, "y", text, text, 1, dims, (const void *)labels);
}

static void check_table(const bl_table *table, int64_t total)
{
    assert_int_equal(table->rows.total, total);
    assert_int_equal(table->type, BALLAST_FLOAT32);
    assert_int_equal(table->classes.count, 3);
    assert_string_equal(table->classes.names[2], "yak");
    for (int64_t row = 0; row < table->rows.count; row++) {
        int64_t id = table->rows.first + row;
        assert_true(bl_value(table, row, 0) == value_of(id, 2));
        assert_true(bl_value(table, row, 1) == value_of(id, 0));
        assert_true(table->weight[row] == value_of(id, 1));
        assert_int_equal(table->label[row], class_of_animal[animal_of(id, total)]);
    }
}

static void check_raw_rows(bl_context *ctx, bl_pool *pool, const bl_source *source, int64_t total)
{
    const size_t row_bytes = source->dataset->format.row_bytes;
    char *rows = bl_alloc(pool, total, row_bytes);
    BL_ROW_READER(reader, ctx, source->dataset);
    assert_ok(ctx, bl_read_rows(&reader, 0, total, rows));
    for (int64_t id = 0; id < total; id++)
        assert_true(bl_element_real(bl_source_field(source),
                                    rows + (size_t)id * row_bytes + bl_source_offset(source)) ==
                    value_of(id, 2));
}

static uint64_t read_mixed_shards(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const int64_t total = *(const int64_t *)argument;
    const int64_t cuts[SHARDS + 1] = {0, 0, total / 3, total / 3 + 1, total};
    const hid_t types[SHARDS] = {H5T_IEEE_F64LE, H5T_STD_I16BE, H5T_STD_U8LE, H5T_IEEE_F32LE};
    char folder[PATH_BYTES] = P_tmpdir "/ballast-read-XXXXXX";
    const char *paths[SHARDS] = {0};
    if (ctx->rank == 0)
        assert_non_null(mkdtemp(folder));
    for (int i = 0; ctx->rank == 0 && i < SHARDS; i++) {
        paths[i] = bl_format(pool, "%s/part%d.h5", folder, 4 * i);
        write_shard(pool, paths[i], (bl_layout){total, cuts[i], cuts[i + 1] - cuts[i]}, types[i]);
    }
    assert_ok(ctx, bl_broadcast(ctx, folder, sizeof folder, 0));

    const bl_read_request request = {.specs = (const char *[]){folder, NULL},
                                     .features = "/X:2,0",
                                     .label = "/y",
                                     .weight = "/X:1"};
    bl_input input;
    assert_ok(ctx, bl_read_input(ctx, pool, &request, &input));
    check_table(&input.table, total);
    check_raw_rows(ctx, pool, input.schema->features, total);

    assert_ok(ctx, bl_agree(ctx));
    for (int i = 0; i < SHARDS; i++)
        assert_true(!paths[i] || unlink(paths[i]) == 0);
    assert_true(ctx->rank > 0 || rmdir(folder) == 0);
    return digest_bytes(input.digests, SHARDS * sizeof *input.digests);
}

static void shards_give_one_table_and_one_digest_on_any_rank_count(void **state)
{
    (void)state;
    on_every_rank_count(read_mixed_shards, &(int64_t){10500});
    on_every_rank_count(read_mixed_shards, &(int64_t){9});
}

static void a_digest_notices_rows_that_swap_places(void **state)
{
    (void)state;
    static const char rows[3][300] = {"first", "second", "first"};
    const size_t sizes[] = {sizeof rows[0], sizeof rows[0] / 2};
    for (int i = 0; i < BL_COUNT(sizes); i++) {
        bl_digest forwards = {0}, swapped = {0};
        bl_digest_add(&forwards, 0, rows[0], (int64_t)(2 * sizeof rows[0] / sizes[i]), sizes[i]);
        bl_digest_add(&swapped, 0, rows[1], (int64_t)(2 * sizeof rows[0] / sizes[i]), sizes[i]);
        assert_true(forwards.low != swapped.low && forwards.high != swapped.high);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shards_give_one_table_and_one_digest_on_any_rank_count),
        cmocka_unit_test(a_digest_notices_rows_that_swap_places),
    };
    cases_call_hdf5();
    return run_distributed_tests(tests, BL_COUNT(tests));
}
