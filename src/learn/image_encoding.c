#include "learn/image_encoding.h"

#include <math.h>
#include <string.h>

#include "comm/collective.h"
#include "learn/encoding.h"
#include "stats/moments.h"
#include "table/picture.h"

enum { LAYOUT_ENTRIES = 6 };

/* For a missing pixel. It stands out as a bright one would, and so is found as soon. */
enum { MARK = 4 };

bl_dimensions bl_encoded_shape(const bl_image_encoding *encoding)
{
    const bl_picture picture = bl_picture_of(encoding->axes);
    return (bl_dimensions){(int32_t)bl_divide_up(picture.height, encoding->box[0]),
                           (int32_t)bl_divide_up(picture.width, encoding->box[1]),
                           picture.planes * picture.channels + encoding->marks};
}

/* Boxes are square until a side of the image is down to one pixel. */
bl_image_encoding bl_image_layout(const int axes[3], int64_t pixels)
{
    bl_image_encoding encoding = {{axes[0], axes[1], axes[2]}, {1, 1}};
    for (;;) {
        const bl_dimensions shape = bl_encoded_shape(&encoding);
        if ((int64_t)shape.height * shape.width <= pixels)
            return encoding;
        encoding.box[0] += shape.height > 1;
        encoding.box[1] += shape.width > 1;
    }
}

bool bl_task_has_images(const bl_task *task)
{
    const int *axes = task->part[0].table->image;
    return axes[0] > 0 && bl_suits_images(axes, task->part[task->parts - 1].table);
}

/* The pixels of a channel that vary are pooled. Where few images light a pixel, its range sets the
 * scale, so that the limit of the inputs does not flatten them. */
static void measure_channel(const bl_moments *moments, int64_t first, int64_t step, int64_t pixels,
                            double *centre, double *scale)
{
    const int64_t end = first + pixels * step;
    double varying = 0, sum = 0, range = 0, squares = 0;
    for (int64_t j = first; j < end; j += step) {
        if (moments->min[j] == moments->max[j])
            continue;
        varying++;
        sum += moments->mean[j];
        range += moments->max[j] - moments->min[j];
    }
    if (varying == 0 || !isfinite(sum))
        return;
    *centre = sum / varying;
    range /= varying;
    for (int64_t j = first; j < end; j += step) {
        const double within = moments->sd[j] / range, apart = (moments->mean[j] - *centre) / range;
        squares += moments->min[j] == moments->max[j] ? 0 : within * within + apart * apart;
    }
    const double inverse = 1 / (range * fmax(sqrt(squares / varying), 1.0 / BL_INPUT_LIMIT));
    *scale = isfinite(inverse) ? inverse : 0;
}

static bool has_missing_values(bl_pool *pool, const bl_task *task)
{
    int64_t broken = 0;
    for (int p = 0; p < task->parts; p++) {
        uint8_t *whole = BL_NEW(pool, uint8_t, task->part[p].table->rows.count);
        broken += whole ? bl_mark_whole_rows(pool->ctx, task->part[p].table, whole) : 0;
    }
    return bl_total_of(pool->ctx, broken) > 0;
}

bool bl_image_encoding_fit(bl_context *ctx, bl_pool *pool, const bl_task *task, int64_t pixels,
                           bl_image_encoding *encoding)
{
    BL_SCRATCH(scratch, ctx);
    const bl_table *table = task->part[0].table;
    const bl_table *other = task->parts > 1 ? task->part[1].table : NULL;
    if (table->image[0] == 0)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "conv needs images: one whole dataset of rows x height x width, or rows x "
                       "height x width x channels; for other data use mlp");
    if (other && !bl_check_images(ctx, "the source's", table->image, "the target's", other))
        return false;
    const bl_picture picture = bl_picture_of(table->image);
    const int64_t channels = (int64_t)picture.planes * picture.channels;
    const int64_t area = (int64_t)picture.height * picture.width;
    double *centre = BL_NEW(pool, double, 2 * channels);
    bl_moments moments;
    if (!centre || !bl_moments_of(ctx, scratch, table, other, &moments))
        return false;
    for (int64_t c = 0; c < channels; c++)
        measure_channel(&moments, picture.planes > 1 ? c * area : c, picture.channels, area,
                        &centre[c], &centre[channels + c]);
    *encoding = bl_image_layout(table->image, pixels);
    encoding->marks = has_missing_values(scratch, task);
    encoding->centre = centre;
    encoding->scale = centre + channels;
    return bl_ok(ctx);
}

bool bl_image_encoding_store(bl_pool *pool, const bl_image_encoding *encoding, bl_model *model)
{
    const int32_t *axes = encoding->axes, *box = encoding->box;
    const int32_t layout[] = {axes[0], axes[1], axes[2], box[0], box[1], encoding->marks};
    const int channels = bl_encoded_shape(encoding).channels - encoding->marks;
    const int32_t *kept = bl_copy(pool, layout, LAYOUT_ENTRIES, sizeof *layout);
    return kept && BL_MODEL_ADD(pool, model, {"image", BALLAST_INT32, LAYOUT_ENTRIES, 1, kept},
                                {"centre", BALLAST_FLOAT64, channels, 1, encoding->centre},
                                {"scale", BALLAST_FLOAT64, channels, 1, encoding->scale});
}

bool bl_image_encoding_load(bl_context *ctx, const bl_model *model, const bl_table *table,
                            bl_image_encoding *encoding)
{
    const int32_t *layout = bl_model_values(ctx, model, "image", BALLAST_INT32, LAYOUT_ENTRIES, 1);
    if (!layout)
        return false;
    *encoding =
        (bl_image_encoding){{layout[0], layout[1], layout[2]}, {layout[3], layout[4]}, layout[5]};
    bool sound = (double)layout[0] * layout[1] * layout[2] == model->columns &&
                 (encoding->marks == 0 || encoding->marks == 1);
    for (int i = 0; i + 1 < LAYOUT_ENTRIES; i++)
        sound &= layout[i] > 0 && layout[i] <= model->columns;
    if (!sound)
        return bl_model_damaged(ctx, model, "image");
    if (!bl_check_images(ctx, "the model's", encoding->axes, "these", table))
        return false;
    const int channels = bl_encoded_shape(encoding).channels - encoding->marks;
    encoding->centre = bl_model_values(ctx, model, "centre", BALLAST_FLOAT64, channels, 1);
    encoding->scale = bl_model_values(ctx, model, "scale", BALLAST_FLOAT64, channels, 1);
    return encoding->centre && encoding->scale;
}

void bl_encode_image(const bl_image_encoding *encoding, const bl_table *table, int64_t row,
                     float *out)
{
    const bl_picture picture = bl_picture_of(encoding->axes);
    const bl_dimensions shape = bl_encoded_shape(encoding);
    const int channels = shape.channels - encoding->marks;
    const int plane = picture.planes > 1 ? picture.height * picture.width : 1;
    const double share = 1 / ((double)encoding->box[0] * encoding->box[1]);
    const float missing_share = (float)(MARK * share / channels);
    memset(out, 0, (size_t)bl_volume(shape) * sizeof *out);
    for (int y = 0; y < picture.height; y++) {
        float *pixel = out + (int64_t)(y / encoding->box[0]) * shape.width * shape.channels;
        for (int x = 0, taken = 0; x < picture.width; x++) {
            const int column = (y * picture.width + x) * picture.channels;
            for (int c = 0; c < channels; c++) {
                const double value = bl_value(table, row, column + c * plane);
                const double input = (value - encoding->centre[c]) * encoding->scale[c];
                if (isfinite(value))
                    pixel[c] +=
                        (float)(share * BL_MIN(BL_MAX(input, -BL_INPUT_LIMIT), BL_INPUT_LIMIT));
                else if (encoding->marks)
                    pixel[channels] += missing_share;
            }
            if (++taken == encoding->box[1]) {
                pixel += shape.channels;
                taken = 0;
            }
        }
    }
}
