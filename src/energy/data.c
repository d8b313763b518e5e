#include "energy/data.h"

#include <math.h>

#include "base/normals.h"

enum { SAMPLE_ROWS = 8192 };
enum { NOISE_STREAM, CODEC_STREAM = -1 /* beside those of the split */ };

static bool deal_points(bl_pool *pool, const bl_places *trained, bl_energy_data *data)
{
    BL_SCRATCH(scratch, pool->ctx);
    bl_lanes *lanes = &data->lanes;
    if (!bl_deal_lanes(scratch, trained, BL_ENERGY_LANES, lanes))
        return false;
    bl_adopt(pool, scratch, lanes->lane);
    for (bl_lane *lane = lanes->lane; lane < lanes->lane + lanes->own; lane++) {
        float *points = BL_NEW(pool, float, lanes->rows * data->space.columns);
        if (!points ||
            !bl_space_encode(pool->ctx, &data->space, &lane->table, 0, lanes->rows, points, NULL))
            return false;
        lane->table.type = BALLAST_FLOAT32;
        lane->table.values = points;
    }
    return true;
}

static bool encode_sides(bl_pool *pool, const bl_codec *codec, bl_energy_rows *rows)
{
    if (!bl_codec_encode(pool, codec, &rows->trained.table, &rows->trained.table, NULL))
        return false;
    return bl_share_a_table(rows) ||
           bl_codec_encode(pool, codec, &rows->watched.table, &rows->watched.table, NULL);
}

bool bl_prepare_codec(bl_pool *pool, const bl_table *table, const bl_energy_settings *settings,
                      bl_stream stream, bl_codec *codec)
{
    BL_SCRATCH(scratch, pool->ctx);
    bl_energy_rows rows;
    *codec = bl_codec_for(table->columns, table->image, settings->code);
    return codec->code == 0 ||
           (bl_split_energy_rows(scratch, table, stream, &rows) &&
            bl_fit_codec(pool, &rows, settings, bl_substream(stream, CODEC_STREAM), codec,
                         &(bl_codec_fit){0}));
}

bool bl_prepare_energy_data(bl_pool *pool, bl_pool *model_pool, const bl_table *table,
                            const bl_energy_settings *settings, bl_stream stream,
                            bl_energy_data *data)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    bl_energy_rows rows;
    *data = (bl_energy_data){0};
    if (!bl_split_energy_rows(scratch, table, stream, &rows) ||
        !bl_fit_codec(model_pool, &rows, settings, bl_substream(stream, CODEC_STREAM), &data->codec,
                      &data->coded) ||
        (data->codec.code > 0 && !encode_sides(scratch, &data->codec, &rows)))
        return false;
    const bl_stream noise = bl_substream(stream, NOISE_STREAM);
    const bl_table raw = rows.trained.table;
    data->train_rows = rows.trained.count;
    /* The smoothed table lives in scratch, but its axes belong to the model. */
    bl_energy_axis *axis = bl_axes_of(ctx, scratch, &raw, noise, &rows.trained.table);
    if (!axis)
        return false;
    bl_adopt(model_pool, scratch, axis);
    if (bl_share_a_table(&rows))
        rows.watched.table = rows.trained.table;
    else if (!bl_dequantize(scratch, axis, bl_substream(noise, 0), &rows.watched.table))
        return false;
    return bl_take_places(pool, &rows.watched, INT64_MAX, &data->watched) &&
           bl_take_places(pool, &rows.trained, SAMPLE_ROWS, &data->sample) &&
           bl_space_fit(ctx, model_pool, &data->sample, axis, &data->space) &&
           deal_points(pool, &rows.trained, data);
}

/* Rows that share a value, or obey an equation, have no density: the model would grow a ridge on
 * them without end, too thin for any sampler to find. The blur gives the ridge a width, and it is
 * the harder to find the more dimensions it is thin in. */
void bl_take_run(const bl_context *ctx, const bl_lane *lane, int64_t first, bl_stream blur,
                 int count, float *batch)
{
    const float blur_per_dimension = 0.015F, most_blur = 0.12F;
    const int d = lane->table.columns;
    const int64_t rows = lane->table.rows.count;
    const float width = fminf(blur_per_dimension * (float)d, most_blur);
    bl_fill_normals(ctx, blur, batch, count * d);
    for (int i = 0; i < count; i++) {
        const int64_t row = (first + i) % rows;
        for (int j = 0; j < d; j++)
            batch[i * d + j] = (float)bl_value(&lane->table, row, j) + width * batch[i * d + j];
    }
}

void bl_take_batch(const bl_context *ctx, const bl_lane *lane, bl_stream stream, int count,
                   float *batch)
{
    bl_take_run(ctx, lane, bl_random_below(stream, 0, 0, lane->table.rows.count),
                bl_substream(stream, 0), count, batch);
}
