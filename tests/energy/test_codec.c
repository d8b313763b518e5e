/* The autoencoder: its gradient, and models that use it. */
#include <math.h>
#include <string.h>

#include "base/normals.h"
#include "comm/collective.h"
#include "energy/codec_fit.h"
#include "energy/fields.h"
#include "energy/plots.h"

/* A bright spot on a dark ground, somewhere along the row. */
static int spot_row(int64_t id, int columns, double *values, const void *argument)
{
    (void)argument;
    const double place = columns * bl_random_uniform(bl_stream_for(0, "test.spots"), id, 0);
    for (int j = 0; j < columns; j++)
        values[j] = rint(200 * exp(-(j - place) * (j - place) / 200));
    return 0;
}

static bl_table spots(bl_pool *pool, int64_t rows, const int image[3])
{
    bl_table table =
        make_table(pool, rows, image[0] * image[1] * image[2], 0, BALLAST_FLOAT32, spot_row, NULL);
    memcpy(table.image, image, sizeof table.image);
    return table;
}

/* Minus the evidence lower bound of one value, from its definition. */
static double loss_of(bl_context *ctx, bl_coder *coder, const float *parameters)
{
    const bl_codec *codec = coder->codec;
    const int d = codec->code, channels = bl_codec_shape(codec).channels;
    const int values = coder->batch * codec->columns;
    double sum = 0;
    bl_coder_use(coder, parameters);
    bl_convnet_forward(ctx, &coder->encoder, coder->batch);
    for (int at = 0; at < coder->batch * d; at++) {
        const float *output = coder->encoder.output + at / d * 2 * d + at % d;
        const double mean = output[0], sd = 1 / (1 + exp(-(double)output[d]));
        coder->decoder.input[at] = (float)(mean + sd * coder->noise[at]);
        sum += (mean * mean + sd * sd) / 2 - log(sd);
    }
    bl_convnet_forward(ctx, &coder->decoder, coder->batch);
    for (int at = 0; at < values; at++) {
        const double error = coder->decoder.output[at] - coder->values[at];
        const double variance = coder->variance[at % channels];
        sum += (error * error / variance + log(variance)) / 2;
    }
    return sum / values;
}

static uint64_t check_gradient(bl_context *ctx, bl_pool *pool, const void *argument)
{
    bl_codec codec = *(const bl_codec *)argument;
    const int64_t size = bl_codec_size(&codec);
    bl_coded_column *column = BL_NEW(pool, bl_coded_column, codec.columns);
    float *parameters = BL_NEW(pool, float, size), *gradient = BL_NEW(pool, float, size);
    for (int j = 0; j < codec.columns; j++)
        column[j] = (bl_coded_column){0.5, 2, -1e3, 1e3};
    bl_codec_initialize(&codec, (bl_stream){1}, parameters);
    codec.column = column;
    codec.parameters = parameters;
    bl_coder coder;
    assert_ok(ctx, bl_coder_for(pool, &codec, &coder));
    const bl_table rows = {.columns = codec.columns,
                           .type = BALLAST_FLOAT32,
                           .values = normal_values(pool, coder.batch * codec.columns, 2)};
    for (int i = 0; i < coder.batch; i++)
        bl_coder_take(&coder, i, &rows, i);
    bl_coder_gradient(ctx, &coder, (bl_stream){3}, gradient);

    /* Along each part's own gradient, the loss must rise by that gradient's length. */
    const int64_t encoder = coder.encoder.net.size;
    const int64_t cuts[] = {0, encoder, encoder + coder.decoder.net.size, size};
    for (int part = 0; part < 3; part++) {
        const double step = 0.004;
        double length = 0, loss[2];
        for (int64_t at = cuts[part]; at < cuts[part + 1]; at++)
            length = hypot(length, gradient[at]);
        for (int side = 0; side < 2; side++) {
            float *moved = bl_copy(pool, parameters, size, sizeof *parameters);
            for (int64_t at = cuts[part]; at < cuts[part + 1]; at++)
                moved[at] += (float)((side ? step : -step) * gradient[at] / length);
            loss[side] = loss_of(ctx, &coder, moved);
        }
        assert_near((loss[1] - loss[0]) / (2 * step * length), 1, 0.01);
    }
    return 0;
}

static void the_gradient_is_that_of_the_bound(void **state)
{
    (void)state;
    on_two_ranks(check_gradient, &(bl_codec){4, 40});
    on_two_ranks(check_gradient, &(bl_codec){4, 9 * 11 * 3, {9, 11, 3}});
}

enum { SIDE = 12 };

/* Independent pixels, of which one in 20 is lit. */
static int speckled_row(int64_t id, int columns, double *values, const void *argument)
{
    (void)argument;
    for (int j = 0; j < columns; j++)
        values[j] = bl_random_uniform(bl_stream_for(0, "test.speckles"), id, j) < 0.05;
    return 0;
}

static uint64_t check_speckles(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    bl_table table = make_table(pool, 300, SIDE * SIDE, 0, BALLAST_FLOAT32, speckled_row, NULL);
    memcpy(table.image, (int[]){SIDE, SIDE, 1}, sizeof table.image);
    bl_energy_fit fit;
    assert_ok(ctx, train_energy(pool, &table, "iterations=2 steps=0", &fit));
    assert_int_equal(fit.density.codec.code, 0);
    assert_int_equal(json_array_size(ctx->warnings), 0);

    bl_table drawn;
    assert_ok(ctx, train_energy(pool, &table, "iterations=2 steps=0 code=4", &fit) &&
                       bl_density_sample(ctx, pool, &fit.density, 256, 0, (bl_stream){1}, &drawn));
    assert_int_equal(json_array_size(ctx->warnings), 1);
    int64_t lit = 0;
    for (int64_t at = 0; at < drawn.rows.count * drawn.columns; at++)
        lit += (int64_t)bl_cell(&drawn, drawn.values, at);
    assert_near((double)bl_total_of(ctx, lit) / (256 * SIDE * SIDE), 0.05, 0.01);
    return 0;
}

static void what_codes_cannot_keep_is_not_lost(void **state)
{
    (void)state;
    on_two_ranks(check_speckles, NULL);
}

static uint64_t digest_images(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const int *image = argument;
    const bl_table table = spots(pool, 300, image);
    bl_energy_fit fit = {0};
    bl_model model = {"energy", table.columns};
    bl_density loaded = {0};
    bl_table drawn;
    double *scores = BL_NEW(pool, double, table.rows.count);
    bl_result *result = bl_result_create(ctx);
    assert_ok(ctx, train_energy(pool, &table, "iterations=1 steps=0 code=4", &fit) &&
                       bl_density_store(pool, &fit.density, &model) &&
                       bl_density_load(pool, &model, &loaded) &&
                       bl_density_score(ctx, &loaded, &table, scores) &&
                       bl_density_sample(ctx, pool, &loaded, 260, 0, (bl_stream){2}, &drawn) &&
                       bl_energy_plots(ctx, &fit, &table, 0, result->summary));
    assert_true(bl_holds_bytes(&drawn));
    const uint64_t digest = digest_rows(ctx, drawn.rows, drawn.values, bl_row_bytes(&drawn)) +
                            digest_rows(ctx, table.rows, scores, sizeof *scores) +
                            digest_model(&model) + digest_result(ctx, result);
    ballast_result_destroy(result);
    return digest;
}

static void same_bits_for_images(void **state)
{
    (void)state;
    on_every_rank_count(digest_images, (const int[]){3, 5, 9});
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_gradient_is_that_of_the_bound),
                                       cmocka_unit_test(what_codes_cannot_keep_is_not_lost),
                                       cmocka_unit_test(same_bits_for_images)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
