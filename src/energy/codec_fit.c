#include "energy/codec_fit.h"

#include <math.h>
#include <string.h>

#include "energy/schedule.h"
#include "energy/space.h"
#include "stats/figure.h"
#include "stats/moments.h"
#include "stats/sum.h"
#include "table/checkpoint.h"

enum { USUAL_CODE = 32, MOST_PLAIN_PIXELS = 128, SHORTEST_SIDE = 8 };
enum { START_STREAM, STEP_STREAM };

static const double rate = 0.002;

/* Shares of the variance that a codec explains. */
static const double least_useful = 0.5, least_smooth = 2.0 / 3;

/* Not every dataset with three axes holds pictures: 40 x 4 is more likely a list of particles. */
static bool has_pictures(const bl_codec *codec)
{
    const bl_dimensions shape = bl_codec_shape(codec);
    return BL_MIN(shape.height, shape.width) >= SHORTEST_SIDE;
}

bl_codec bl_codec_for(int columns, const int image[3], int code)
{
    bl_codec codec = {0, columns, {image[0], image[1], image[2]}};
    if (code <= 0)
        code = columns > (has_pictures(&codec) ? MOST_PLAIN_PIXELS : BL_MAX_CODE) ? USUAL_CODE
                                                                                  : columns;
    codec.code = code < columns ? code : 0;
    return codec;
}

/* The pixels of a channel share their scale, so that a pattern looks the same wherever it lies. */
static bl_coded_column *measure_columns(bl_pool *pool, const bl_table *table, const bl_codec *codec)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    const int channels = bl_codec_shape(codec).channels;
    bl_coded_column *column = BL_NEW(pool, bl_coded_column, table->columns);
    const int64_t *fractions = bl_count_fractions(ctx, scratch, table);
    bl_moments moments;
    if (!column || !fractions || !bl_moments_of(ctx, scratch, table, NULL, &moments))
        return NULL;
    for (int c = 0; c < channels; c++) {
        double scale = 0;
        for (int at = c; at < table->columns; at += channels)
            scale += moments.sd[bl_codec_column(codec, at)] * channels / table->columns;
        for (int at = c; at < table->columns; at += channels) {
            const int j = bl_codec_column(codec, at);
            column[j] = (bl_coded_column){moments.mean[j], scale > 0 ? scale : 1, moments.min[j],
                                          moments.max[j], fractions[j] == 0};
        }
    }
    return column;
}

/* Means over the watched rows. The bound lacks a constant. */
typedef struct verdict {
    double bound, log_ratio;
} verdict;

typedef struct fitter {
    bl_codec codec;
    bl_stream stream;
    bl_lanes lanes;
    bl_table watched;
    bl_coder coder;
    float *gradient;

    bl_adam adam;
    float *best; /* the running average, after the round that did best */
    verdict of_best;
    int judged_at, worse;
} fitter;

static void describe(bl_state *state, void *user)
{
    fitter *f = user;
    bl_adam_describe(state, &f->adam);
    bl_state_shared(state, f->best, f->adam.size, sizeof(float));
    BL_STATE(state, f->of_best);
    BL_STATE(state, f->judged_at);
    BL_STATE(state, f->worse);
}

static void add_lanes(const bl_context *ctx, fitter *f)
{
    bl_adam *adam = &f->adam;
    bl_coder_use(&f->coder, adam->arrays.parameters);
    for (const bl_lane *lane = f->lanes.lane; lane < f->lanes.lane + f->lanes.own; lane++) {
        const bl_stream stream = bl_substream(bl_substream(f->stream, adam->steps), lane->index);
        for (int i = 0; i < f->coder.batch; i++)
            bl_coder_take(&f->coder, i, &lane->table, bl_random_below(stream, i, 0, f->lanes.rows));
        bl_coder_gradient(ctx, &f->coder, bl_substream(stream, 0), f->gradient);
        bl_adam_add(ctx, adam, f->gradient);
    }
}

static verdict judge(bl_context *ctx, fitter *f)
{
    BL_SCRATCH(scratch, ctx);
    double *bound = BL_NEW(scratch, double, f->watched.rows.count);
    bl_table codes;
    f->codec.parameters = f->adam.arrays.average;
    if (!bound || !bl_codec_encode(scratch, &f->codec, &f->watched, &codes, bound))
        return (verdict){NAN, NAN};
    const double log_ratio = bl_weighted_mean(ctx, &f->watched, NULL, bound).value;
    for (int64_t row = 0; row < codes.rows.count; row++) {
        for (int j = 0; j < codes.columns; j++)
            bound[row] -= bl_value(&codes, row, j) * bl_value(&codes, row, j) / 2;
    }
    return (verdict){bl_weighted_mean(ctx, &f->watched, NULL, bound).value, log_ratio};
}

static void close_round(bl_context *ctx, fitter *f)
{
    const verdict now = judge(ctx, f);
    f->judged_at = (int)f->adam.steps;
    f->worse = now.bound > f->of_best.bound ? 0 : f->worse + 1;
    if (f->worse > 0)
        return;
    f->of_best = now;
    memcpy(f->best, f->adam.arrays.average, (size_t)f->adam.size * sizeof(float));
}

static bool descend(bl_context *ctx, fitter *f, int steps, double decay)
{
    BL_LOOP(loop);
    if (!bl_loop_open(ctx, &loop, "energy.codec", describe, f))
        return false;
    while (f->adam.steps < steps && f->worse < BL_ENERGY_PATIENCE) {
        add_lanes(ctx, f);
        if (!bl_adam_update(ctx, &f->adam, bl_scheduled(f->adam.steps, steps, rate, decay)))
            return false;
        if (f->adam.steps == bl_end_of_round(f->judged_at, steps))
            close_round(ctx, f);
        bl_progress(ctx, f->adam.steps, steps);
        if (!bl_loop_pause(&loop))
            return false;
    }
    return bl_loop_finish(&loop);
}

static double explained_share(bl_context *ctx, bl_codec codec, const bl_table *watched)
{
    BL_SCRATCH(scratch, ctx);
    bl_table codes, back;
    bl_sum sums[2] = {{0}};
    double total[2];
    codec.smooth = true;
    if (!bl_codec_encode(scratch, &codec, watched, &codes, NULL) ||
        !bl_codec_decode(scratch, &codec, &codes, (bl_stream){0}, &back))
        return 0;
    for (int64_t row = 0; row < watched->rows.count; row++) {
        double squares[2] = {0};
        for (int j = 0; j < codec.columns; j++) {
            const double value = bl_value(watched, row, j), scale = codec.column[j].scale;
            const double lost = (value - bl_value(&back, row, j)) / scale;
            const double whole = (value - codec.column[j].centre) / scale;
            squares[0] += lost * lost;
            squares[1] += whole * whole;
        }
        bl_sum_add_each(sums, squares, 2);
    }
    return bl_sum_reduce(ctx, sums, 2, total) && total[0] < total[1] ? 1 - total[0] / total[1] : 0;
}

static bool train(bl_pool *pool, const bl_energy_rows *rows, int iterations, bl_stream stream,
                  bl_codec *codec, bl_codec_fit *fit)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    const int64_t size = bl_codec_size(codec);
    float *parameters = BL_NEW(pool, float, size);
    codec->column = measure_columns(pool, &rows->trained.table, codec);
    codec->parameters = parameters;
    fitter f = {*codec, bl_substream(stream, STEP_STREAM), .gradient = BL_NEW(scratch, float, size),
                .best = parameters};
    if (!bl_ok(ctx) || !bl_deal_lanes(scratch, &rows->trained, BL_CODEC_LANES, &f.lanes) ||
        !bl_take_places(scratch, &rows->watched, INT64_MAX, &f.watched) ||
        !bl_coder_for(scratch, &f.codec, &f.coder) ||
        !bl_adam_for(scratch, size, f.lanes.count, &f.adam))
        return false;
    bl_codec_initialize(codec, bl_substream(stream, START_STREAM), parameters);
    memcpy(f.adam.arrays.parameters, parameters, (size_t)size * sizeof *parameters);
    bl_adam_start_average(&f.adam);
    f.of_best = judge(ctx, &f);
    if (!descend(ctx, &f, BL_CODEC_STEPS_PER_ITERATION * iterations,
                 bl_weight_decay(codec->code, rows->trained.count)))
        return false;
    *fit = (bl_codec_fit){f.of_best.log_ratio, explained_share(ctx, *codec, &f.watched)};
    return bl_ok(ctx);
}

bool bl_fit_codec(bl_pool *pool, const bl_energy_rows *rows, const bl_energy_settings *settings,
                  bl_stream stream, bl_codec *codec, bl_codec_fit *fit)
{
    const bl_table *table = &rows->trained.table;
    *codec = bl_codec_for(table->columns, table->image, settings->code);
    *fit = (bl_codec_fit){0, 1};
    if (codec->code == 0)
        return true;
    if (!train(pool, rows, settings->iterations, stream, codec, fit))
        return false;
    codec->smooth = has_pictures(codec) && fit->explained >= least_smooth;
    if (fit->explained >= least_useful)
        return true;
    if (settings->code <= 0 && table->columns <= BL_MAX_CODE) {
        *codec = bl_codec_for(table->columns, table->image, table->columns);
        *fit = (bl_codec_fit){0, 1};
    } else {
        bl_warn(pool->ctx,
                "codes of %d numbers keep only %.0f%% of the rows' variance, and the model takes "
                "the rest for independent noise; a longer {code}, more {iterations} or more rows "
                "may help",
                codec->code, 100 * fit->explained);
    }
    return true;
}
