#include "energy/coder.h"

#include <math.h>
#include <string.h>

#include "base/elementary.h"
#include "base/normals.h"
#include "kernel/elementary.h"
#include "table/state.h"

/* In standard deviations. */
static const float horizon = 12, least_spread = 0.05F;
static const double farthest = 1e6;

/* A spread has far to go beside a weight, so its parameter counts for more. */
static const float spread_gain = 8;

static float standardized(const bl_coded_column *column, double value)
{
    return (float)BL_MAX(BL_MIN((value - column->centre) / column->scale, farthest), -farthest);
}

bool bl_coder_for(bl_pool *pool, const bl_codec *codec, bl_coder *coder)
{
    const bl_convnet encoder = bl_codec_encoder(codec), decoder = bl_codec_decoder(codec);
    const int batch = bl_codec_batch(codec);
    *coder = (bl_coder){.codec = codec,
                        .batch = batch,
                        .column = BL_NEW(pool, int32_t, codec->columns),
                        .lowest = BL_NEW(pool, float, codec->columns),
                        .highest = BL_NEW(pool, float, codec->columns),
                        .variance = BL_NEW(pool, float, encoder.input.channels),
                        .values = BL_NEW(pool, float, batch * codec->columns),
                        .noise = BL_NEW(pool, float, batch * codec->code),
                        .sd = BL_NEW(pool, float, batch * codec->code),
                        .by_code = BL_NEW(pool, float, batch * codec->code)};
    if (!bl_convnet_pass_for(pool, &encoder, batch, &coder->encoder) ||
        !bl_convnet_pass_for(pool, &decoder, batch, &coder->decoder) || !bl_ok(pool->ctx))
        return false;
    for (int at = 0; at < codec->columns; at++) {
        coder->column[at] = bl_codec_column(codec, at);
        const bl_coded_column *column = &codec->column[coder->column[at]];
        coder->lowest[at] = standardized(column, column->lowest);
        coder->highest[at] = standardized(column, column->highest);
    }
    bl_coder_use(coder, codec->parameters);
    return true;
}

void bl_coder_use(bl_coder *coder, const float *parameters)
{
    const float *spread = parameters + coder->encoder.net.size + coder->decoder.net.size;
    bl_convnet_use(&coder->encoder, parameters);
    bl_convnet_use(&coder->decoder, parameters + coder->encoder.net.size);
    for (int c = 0; c < coder->encoder.net.input.channels; c++)
        coder->variance[c] =
            (float)bl_exp(2 * spread_gain * spread[c]) + least_spread * least_spread;
}

void bl_coder_take(bl_coder *coder, int place, const bl_table *table, int64_t row)
{
    const int columns = coder->codec->columns;
    float *values = coder->values + place * columns,
          *input = coder->encoder.input + place * columns;
    for (int at = 0; at < columns; at++) {
        const int j = coder->column[at];
        values[at] = standardized(&coder->codec->column[j], bl_value(table, row, j));
        input[at] = BL_MAX(BL_MIN(values[at], horizon), -horizon);
    }
}

/* Once the noise is set: the codes, as the decoder's input. */
static void draw_codes(const bl_context *ctx, bl_coder *coder, int count)
{
    const int d = coder->codec->code;
    bl_convnet_forward(ctx, &coder->encoder, count);
    for (int i = 0; i < count; i++) {
        const float *output = coder->encoder.output + 2 * i * d;
        ctx->kernels->elementary->sigmoid32(output + d, d, coder->sd + i * d);
        for (int j = 0, at = i * d; j < d; j++, at++)
            coder->decoder.input[at] = output[j] + coder->sd[at] * coder->noise[at];
    }
}

/* Leaves the decoder's output within the columns' ranges. */
static void decode(const bl_context *ctx, bl_coder *coder, int count)
{
    const int columns = coder->codec->columns;
    bl_convnet_forward(ctx, &coder->decoder, count);
    for (int i = 0; i < count; i++) {
        float *output = coder->decoder.output + i * columns;
        for (int at = 0; at < columns; at++)
            output[at] = BL_MAX(BL_MIN(output[at], coder->highest[at]), coder->lowest[at]);
    }
}

/* The derivatives pass through the limits of the range as if they were not there, or an output that
 * strays beyond them could never come back. */
void bl_coder_gradient(const bl_context *ctx, bl_coder *coder, bl_stream stream, float *gradient)
{
    const int d = coder->codec->code, count = coder->batch;
    const int channels = coder->encoder.net.input.channels;
    const int values = count * coder->codec->columns;
    const float share = 1 / (float)values;
    float *by_decoder = gradient + coder->encoder.net.size;
    float *by_spread = by_decoder + coder->decoder.net.size, *output = coder->decoder.output;
    bl_fill_normals(ctx, stream, coder->noise, count * d);
    draw_codes(ctx, coder, count);
    decode(ctx, coder, count);
    memset(by_spread, 0, (size_t)channels * sizeof *by_spread);
    for (int at = 0; at < values; at += channels) {
        for (int c = 0; c < channels; c++) {
            const float error = output[at + c] - coder->values[at + c];
            const float pull = error / coder->variance[c];
            by_spread[c] += 1 - error * pull;
            output[at + c] = share * pull;
        }
    }
    for (int c = 0; c < channels; c++)
        by_spread[c] *=
            share * spread_gain * (1 - least_spread * least_spread / coder->variance[c]);
    bl_convnet_backward(ctx, &coder->decoder, count, output, by_decoder, coder->by_code);
    for (int i = 0; i < count; i++) {
        float *moments = coder->encoder.output + 2 * i * d;
        for (int j = 0, at = i * d; j < d; j++, at++) {
            const float sd = coder->sd[at];
            moments[j] = coder->by_code[at] + share * moments[j];
            moments[d + j] =
                (1 - sd) * (coder->by_code[at] * coder->noise[at] * sd + share * (sd * sd - 1));
        }
    }
    bl_convnet_backward(ctx, &coder->encoder, count, coder->encoder.output, gradient, NULL);
}

/* The part of log p(row | code) - log q(code | row) that is the same for all rows. */
static double log_ratio_constant(const bl_coder *coder)
{
    const bl_codec *codec = coder->codec;
    const int channels = coder->encoder.net.input.channels;
    double sum = (codec->code - codec->columns) * bl_log(2 * M_PI) / 2;
    for (int at = 0; at < codec->columns; at++)
        sum -= bl_log(codec->column[coder->column[at]].scale) +
               bl_log((double)coder->variance[at % channels]) / 2;
    return sum;
}

static double log_ratio_at(const bl_coder *coder, int place)
{
    const int d = coder->codec->code, columns = coder->codec->columns;
    const int channels = coder->encoder.net.input.channels;
    double sum = 0;
    for (int at = place * d; at < (place + 1) * d; at++)
        sum += bl_log((double)coder->sd[at]) + (double)(coder->noise[at] * coder->noise[at]) / 2;
    for (int at = place * columns; at < (place + 1) * columns; at += channels) {
        for (int c = 0; c < channels; c++) {
            const float error = coder->decoder.output[at + c] - coder->values[at + c];
            sum -= (double)(error * error / coder->variance[c]) / 2;
        }
    }
    return sum;
}

bool bl_codec_encode(bl_pool *pool, const bl_codec *codec, const bl_table *table, bl_table *codes,
                     double *log_ratio)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    const int d = codec->code;
    float *values = BL_NEW(pool, float, table->rows.count *d);
    const bl_column *column = BL_NEW(pool, bl_column, d);
    bl_coder coder;
    if (!values || !column || !bl_coder_for(scratch, codec, &coder))
        return false;
    const double constant = log_ratio_constant(&coder);
    for (int64_t row = 0; row < table->rows.count; row += coder.batch) {
        const int count = (int)BL_MIN(table->rows.count - row, coder.batch);
        for (int i = 0; i < count; i++) {
            bl_coder_take(&coder, i, table, row + i);
            const bl_stream own = {bl_hash_more(0, coder.values + i * codec->columns,
                                                (size_t)codec->columns * sizeof(float))};
            bl_fill_normals(ctx, own, coder.noise + i * d, d);
        }
        draw_codes(ctx, &coder, count);
        memcpy(values + row * d, coder.decoder.input, (size_t)(count * d) * sizeof *values);
        if (log_ratio)
            decode(ctx, &coder, count);
        for (int i = 0; log_ratio && i < count; i++)
            log_ratio[row + i] = constant + log_ratio_at(&coder, i);
        if (!bl_go_on(ctx))
            return false;
    }
    *codes = *table;
    codes->columns = d;
    codes->type = BALLAST_FLOAT32;
    codes->values = values;
    codes->column = column;
    memset(codes->image, 0, sizeof codes->image);
    return true;
}

static bool fits_bytes(const bl_codec *codec)
{
    bool fits = codec->image[0] > 0;
    for (const bl_coded_column *c = codec->column; c < codec->column + codec->columns; c++)
        fits &= c->discrete != 0 && c->lowest >= 0 && c->highest <= UINT8_MAX;
    return fits;
}

/* The noise is cut off evenly, and whole numbers are rounded at random, so that a value near the
 * end of its range keeps its mean. */
static double with_spread(const bl_coded_column *column, double mean, double noise,
                          bl_stream stream, int position)
{
    const double room = fmax(fmin(mean - column->lowest, column->highest - mean), 0);
    const double value = mean + fmax(fmin(column->scale * noise, room), -room);
    return column->discrete != 0 ? floor(value + bl_random_uniform(stream, position, 1)) : value;
}

bool bl_codec_decode(bl_pool *pool, const bl_codec *codec, const bl_table *codes, bl_stream stream,
                     bl_table *rows)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    const int columns = codec->columns;
    *rows = (bl_table){.rows = codes->rows,
                       .columns = columns,
                       .type = fits_bytes(codec) ? BALLAST_UINT8 : BALLAST_FLOAT64,
                       .column = BL_NEW(pool, bl_column, columns),
                       .image = {codec->image[0], codec->image[1], codec->image[2]}};
    void *values = bl_alloc(pool, rows->rows.count, bl_row_bytes(rows));
    const int channels = bl_codec_shape(codec).channels;
    float *noise = BL_NEW(scratch, float, columns);
    bl_coder coder;
    if (!bl_coder_for(scratch, codec, &coder))
        return false;
    for (int64_t row = 0; row < rows->rows.count; row++) {
        const int place = (int)(row % coder.batch);
        if (place == 0) {
            const int count = (int)BL_MIN(rows->rows.count - row, coder.batch);
            bl_table_floats(codes, row, count, coder.decoder.input);
            decode(ctx, &coder, count);
        }
        const bl_stream own = bl_substream(stream, rows->rows.first + row);
        bl_fill_normals(ctx, own, noise, codec->smooth ? 0 : columns);
        for (int at = 0; at < columns; at++) {
            const bl_coded_column *column = &codec->column[coder.column[at]];
            double value =
                column->centre + column->scale * (double)coder.decoder.output[place * columns + at];
            if (!codec->smooth)
                value = with_spread(column, value,
                                    (double)(noise[at] * sqrtf(coder.variance[at % channels])), own,
                                    at);
            value = BL_MAX(BL_MIN(column->discrete != 0 ? rint(value) : value, column->highest),
                           column->lowest);
            bl_set_cell(rows, values, row * columns + coder.column[at], value + 0.0);
        }
    }
    rows->values = values;
    return true;
}
