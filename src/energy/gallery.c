#include "energy/gallery.h"

#include <math.h>
#include <stdio.h>

#include "comm/collective.h"

enum { LONGEST_SIDE = 48 };

static const char *digits_of(bl_pool *pool, const double *values, int64_t count)
{
    char *text = BL_NEW(pool, char, 2 * count + 1);
    double black = INFINITY, white = -INFINITY;
    for (int64_t at = 0; at < count; at++) {
        black = fmin(black, values[at]);
        white = fmax(white, values[at]);
    }
    for (int64_t at = 0; text && at < count; at++) {
        const double light = fmin(fmax((values[at] - black) / (white - black), 0), 1);
        snprintf(text + 2 * at, 3, "%02x", (unsigned)(uint8_t)rint(UINT8_MAX * light));
    }
    return text;
}

/* It keeps every so-many-th pixel, of the first channel or the first three. */
json_t *bl_gallery(bl_context *ctx, const bl_codec *codec, const bl_table *samples)
{
    BL_SCRATCH(scratch, ctx);
    const bl_dimensions full = bl_codec_shape(codec);
    const int stride = (int)bl_divide_up(BL_MAX(full.height, full.width), LONGEST_SIDE);
    const bl_dimensions shape = {(int32_t)bl_divide_up(full.height, stride),
                                 (int32_t)bl_divide_up(full.width, stride),
                                 full.channels < 3 ? 1 : 3};
    const int64_t rows = BL_MIN(samples->rows.count, BL_GALLERY_IMAGES - samples->rows.first);
    const int64_t size = bl_volume(shape);
    int64_t count = BL_MAX(rows, 0) * size;
    double *values = BL_NEW(scratch, double, count);
    if (!values)
        return NULL;
    for (int64_t at = 0; at < count; at++) {
        const int pixel = (int)(at % size) / shape.channels;
        const int place = (pixel / shape.width * full.width + pixel % shape.width) * stride;
        const int position = place * full.channels + (int)(at % shape.channels);
        values[at] = bl_value(samples, at / size, bl_codec_column(codec, position));
    }
    values = bl_allgather(ctx, scratch, values, count, sizeof *values, &count);
    return values
               ? json_pack("{sisisiss}", "height", shape.height, "width", shape.width, "channels",
                           shape.channels, "pixels", digits_of(scratch, values, count))
               : NULL;
}
