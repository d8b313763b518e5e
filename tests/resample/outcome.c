#include "resample/outcome.h"

#include "comm/collective.h"

static const char *const *option_list(bl_pool *pool, const char *options)
{
    return *options ? (const char *const *)bl_split(pool, options, ' ', NULL) : NULL;
}

static const void *gathered(bl_pool *pool, const bl_result *result, const char *name)
{
    const bl_array *array = bl_result_find(result, name);
    assert_non_null(array);
    int64_t total = 0;
    const void *all =
        bl_allgather(pool->ctx, pool, array->values, array->rows.count,
                     bl_type_size(array->type) * (size_t)BL_MAX(1, array->columns), &total);
    assert_ok(pool->ctx, all);
    assert_int_equal(total, array->rows.total);
    return all;
}

outcome resample(bl_context *ctx, bl_pool *pool, const bl_table *table, const char *methods,
                 const char *options)
{
    ballast_result *result = NULL;
    assert_ok(ctx, ballast_resample(ctx, table, methods, option_list(pool, options), &result) ==
                       BALLAST_OK);
    outcome out = {.rows = (int64_t)ballast_result_number(result, "output_rows"), .table = *table};
    out.origin = gathered(pool, result, "origin");
    out.parent = gathered(pool, result, "parent");
    out.partner = gathered(pool, result, "partner");
    out.label = gathered(pool, result, "label");
    out.step = gathered(pool, result, "step");
    out.restore_weight = gathered(pool, result, "restore_weight");
    out.table.values = gathered(pool, result, "features");
    out.summary = bl_format(pool, "%s", ballast_result_summary(result));
    out.digest = digest_result(ctx, result);
    for (int64_t i = 0; i < out.rows; i++)
        out.count[out.label[i]]++;
    ballast_result_destroy(result);
    return out;
}

void assert_refused(bl_context *ctx, bl_pool *pool, const bl_table *table, const char *methods,
                    const char *options, const char *words)
{
    ballast_result *result = NULL;
    assert_int_equal(ballast_resample(ctx, table, methods, option_list(pool, options), &result),
                     BALLAST_ERR_INPUT);
    assert_null(result);
    assert_failure(ctx, BALLAST_ERR_INPUT, words);
}

typedef struct listed_rows {
    const double *x;
    const int *y;
} listed_rows;

static int listed_row(int64_t id, int columns, double *values, const void *argument)
{
    const listed_rows *list = argument;
    values[columns - 1] = list->x[id];
    return list->y[id];
}

bl_table table_of(bl_pool *pool, int64_t rows, const double *x, const int *y)
{
    int classes = 0;
    for (int64_t i = 0; i < rows; i++)
        classes = BL_MAX(classes, y[i] + 1);
    return make_table(pool, rows, 1, classes, BALLAST_FLOAT64, listed_row, &(listed_rows){x, y});
}
