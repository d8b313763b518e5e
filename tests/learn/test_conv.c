#include <math.h>
#include <string.h>

#include "base/options.h"
#include "comm/collective.h"
#include "learn/image_encoding.h"
#include "learn/tasks.h"
#include "support/harness.h"

enum { HEIGHT = 6, WIDTH = 5, AREA = HEIGHT * WIDTH };

typedef struct style {
    int channels;
    bool planes; /* the channels come first */
    double unit, zero;
    bool holes; /* the bar is missing, and not bright */
} style;

static const style grey = {1, .unit = 1};

/* In the last channel, a bar of three pixels lies anywhere. It is upright in class 1. */
static int make_bar(int64_t id, int columns, double *values, const void *argument)
{
    const style *s = argument;
    const int upright = uniform(id, columns) < 0.5;
    const int top = (int)(uniform(id, columns + 1) * (HEIGHT - 2 * upright));
    const int left = (int)(uniform(id, columns + 2) * (WIDTH - 2 * !upright));
    for (int i = 0; i < columns; i++) {
        const int pixel = i / s->channels, c = i % s->channels;
        const int down = pixel / WIDTH - top, across = pixel % WIDTH - left;
        const bool on = c + 1 == s->channels && down >= 0 && across >= 0 && down <= 2 * upright &&
                        across <= 2 * !upright;
        values[s->planes ? c * AREA + pixel : i] =
            on && s->holes ? NAN : s->zero + s->unit * (floor(50 * uniform(id, i)) + 200 * on);
    }
    return upright;
}

static bl_table bars(bl_pool *pool, int64_t rows, const style *s)
{
    bl_table table = make_table(pool, rows, AREA * s->channels, 2, BALLAST_FLOAT64, make_bar, s);
    memcpy(table.image,
           s->planes ? (int[]){s->channels, HEIGHT, WIDTH} : (int[]){HEIGHT, WIDTH, s->channels},
           sizeof table.image);
    return table;
}

static bl_fit fitted(bl_pool *pool, const bl_table *table, int folds, const char *epochs)
{
    const char *const given[] = {"width=16", epochs, "rate=0.01", NULL};
    bl_task task = task_of(pool, table, folds, false);
    task.tuning = bl_options_open(pool, &bl_conv_learner.about, given);
    bl_fit fit;
    assert_ok(pool->ctx, bl_fit_task(pool->ctx, pool, &bl_conv_learner, &task, &fit));
    return fit;
}

static uint64_t digest_fit(bl_context *ctx, const bl_table *table, const bl_fit *fit)
{
    return digest_rows(ctx, table->rows, fit->held_out[0], sizeof(double));
}

static uint64_t fit_briefly(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const bl_table table = bars(pool, 100, argument);
    const bl_fit fit = fitted(pool, &table, 2, "epochs=2");
    return digest_fit(ctx, &table, &fit);
}

static void bits_do_not_depend_on_ranks_kernels_or_the_order_of_axes(void **state)
{
    (void)state;
    const style last = {3, .unit = 1}, first = {3, .planes = true, .unit = 1};
    on_every_rank_count(fit_briefly, &last);
    on_every_kernel_set(fit_briefly, &grey);
    assert_true(on_threads(1, fit_briefly, &last) == on_threads(1, fit_briefly, &first));
}

static uint64_t tell_bars_apart(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const bl_table table = bars(pool, 600, argument);
    const bl_fit fit = fitted(pool, &table, 2, "epochs=12");
    int64_t right = 0;
    for (int64_t row = 0; row < table.rows.count; row++)
        right += (fit.held_out[0][row] > 0) == table.label[row];
    assert_true(bl_total_of(ctx, right) > 570);
    return 0;
}

static void it_finds_a_pattern_anywhere_in_any_units_or_among_missing_values(void **state)
{
    (void)state;
    on_two_ranks(tell_bars_apart, &(style){2, .unit = 1e-9, .zero = 290});
    on_two_ranks(tell_bars_apart, &(style){1, .unit = 1, .holes = true});
}

static uint64_t choose(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const bl_table table = bars(pool, 200, argument);
    const bl_task task = task_of(pool, &table, 2, true);
    bl_fit fit;
    assert_ok(ctx, bl_fit_task(ctx, pool, &bl_auto_learner, &task, &fit));
    json_auto_t *found = json_object();
    assert_ok(ctx, bl_auto_learner.describe(ctx, &fit.model, found));
    assert_non_null(json_object_get(json_object_get(found, "blend"), "conv"));
    const double *again = bl_predict(ctx, pool, &fit.model, &table, task.part->fold);
    assert_ok(ctx, again);
    assert_true(digest_rows(ctx, table.rows, again, sizeof *again) ==
                digest_fit(ctx, &table, &fit));
    return 0;
}

static void auto_chooses_it_for_such_a_pattern(void **state)
{
    (void)state;
    on_two_ranks(choose, &grey);
}

static uint64_t shrink(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)ctx;
    (void)pool;
    (void)argument;
    const float values[] = {1, 3, 5, 7, NAN, 9, 1000, 1, 1};
    bl_image_encoding encoding = bl_image_layout((int[]){3, 3, 1}, 4);
    encoding.centre = (double[]){1};
    encoding.scale = (double[]){0.5};
    encoding.marks = 1;
    float inputs[8];
    bl_encode_image(&encoding, &(bl_table){.type = BALLAST_FLOAT32, .values = values}, 0, inputs);
    assert_memory_equal(inputs, ((float[]){1, 1, 1.5F, 0, 3, 0, 0, 0}), sizeof inputs);

    encoding = bl_image_layout((int[]){3, 480, 640}, 4096);
    const bl_dimensions shape = bl_encoded_shape(&encoding);
    assert_memory_equal(&shape, (&(bl_dimensions){54, 72, 3}), sizeof shape);
    return 0;
}

static void large_images_are_averaged_over_boxes(void **state)
{
    (void)state;
    on_threads(1, shrink, NULL);
}

static uint64_t misuse(bl_context *ctx, bl_pool *pool, const void *argument)
{
    bl_table table = bars(pool, 40, argument);
    const bl_fit fit = fitted(pool, &table, 1, "epochs=1");
    const struct {
        const char *name;
        int at, value;
    } faults[] = {{"image", 0, HEIGHT + 1}, {"image", 3, 0},   {"image", 5, 2},
                  {"widths", 0, -16},       {"widths", 1, 64}, {"widths", 3, 2}};
    for (int i = 0; i < BL_COUNT(faults); i++) {
        int32_t *entry =
            (int32_t *)bl_model_find(&fit.model, faults[i].name)->values + faults[i].at;
        const int32_t kept = *entry;
        *entry = faults[i].value;
        assert_null(bl_predict(ctx, pool, &fit.model, &table, NULL));
        assert_failure(ctx, BALLAST_ERR_INPUT, "damaged");
        *entry = kept;
    }

    memcpy(table.image, (int[]){WIDTH, HEIGHT, 1}, sizeof table.image);
    assert_null(bl_predict(ctx, pool, &fit.model, &table, NULL));
    assert_failure(ctx, BALLAST_ERR_INPUT, "are 6 x 5 x 1, but these are 5 x 6 x 1");

    memset(table.image, 0, sizeof table.image);
    const double *flat = bl_predict(ctx, pool, &fit.model, &table, NULL);
    assert_ok(ctx, flat);
    assert_true(digest_rows(ctx, table.rows, flat, sizeof *flat) == digest_fit(ctx, &table, &fit));
    const bl_task task = task_of(pool, &table, 1, false);
    assert_false(bl_fit_task(ctx, pool, &bl_conv_learner, &task, &(bl_fit){0}));
    assert_failure(ctx, BALLAST_ERR_INPUT, "conv needs images");
    return 0;
}

static void damaged_models_and_other_shapes_are_refused(void **state)
{
    (void)state;
    on_two_ranks(misuse, &grey);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bits_do_not_depend_on_ranks_kernels_or_the_order_of_axes),
        cmocka_unit_test(it_finds_a_pattern_anywhere_in_any_units_or_among_missing_values),
        cmocka_unit_test(auto_chooses_it_for_such_a_pattern),
        cmocka_unit_test(large_images_are_averaged_over_boxes),
        cmocka_unit_test(damaged_models_and_other_shapes_are_refused)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
