/* Copies of images under seeded flips, shifts, rotations and changes of light. */
#include "base/elementary.h"
#include "resample/step.h"
#include "table/picture.h"

static const double MAX_ANGLE = 0.2617993877991494; /* 15 degrees */
static const double MAX_GAIN_CHANGE = 0.2;
static const double MAX_OFFSET = 0.1; /* of the image's own range of values */
enum { SHIFT_DIVISOR = 8 };

static bl_picture picture_of(const bl_step *step)
{
    const int *axes = step->table->image;
    const bl_picture shape = bl_picture_of(axes);
    if (shape.channels != axes[2])
        bl_warn(step->ctx, "augment took the images, of %d x %d x %d, as channels x height x width",
                axes[0], axes[1], axes[2]);
    return shape;
}

/* Where each new pixel lies in the parent, and how its value changes. */
typedef struct warp {
    bool flip;
    double down, across;
    double sine, cosine;
    double gain, offset;
} warp;

static double draw_shift(bl_stream stream, int64_t id, int draw, int length)
{
    int most = length / SHIFT_DIVISOR;
    return (double)(bl_random_below(stream, id, draw, 2 * most + 1) - most);
}

static double draw_signed(bl_stream stream, int64_t id, int draw, double most)
{
    return most * (2 * bl_random_uniform(stream, id, draw) - 1);
}

enum { FLIP = 1, CROP = 2, ROTATE = 4, LIGHT = 8 };

static const ballast_option transforms_option =
    BL_TEXT_OPTION("transforms", "flip,crop,rotate,light", BALLAST_LIST, NULL,
                   "the changes that may be made", .words = "flip|crop|rotate|light");

static warp draw_warp(const bl_step *step, unsigned transforms, bl_picture shape, bl_stream stream,
                      int64_t id, const double *pixels)
{
    warp change = {.cosine = 1, .gain = 1};
    if (transforms & FLIP)
        change.flip = bl_random_below(stream, id, 0, 2);
    if (transforms & CROP) {
        change.down = draw_shift(stream, id, 1, shape.height);
        change.across = draw_shift(stream, id, 2, shape.width);
    }
    if (transforms & ROTATE) {
        double angle = draw_signed(stream, id, 3, MAX_ANGLE);
        change.sine = bl_sin(angle);
        change.cosine = bl_cos(angle);
    }
    if (transforms & LIGHT) {
        double darkest = pixels[0];
        double brightest = pixels[0];
        for (int j = 1; j < step->table->columns; j++) {
            darkest = BL_MIN(darkest, pixels[j]);
            brightest = BL_MAX(brightest, pixels[j]);
        }
        change.gain = 1 + draw_signed(stream, id, 4, MAX_GAIN_CHANGE);
        change.offset = draw_signed(stream, id, 5, MAX_OFFSET * (brightest - darkest));
    }
    return change;
}

/* The two pixels on either side of a coordinate, with the edges repeated. */
typedef struct between {
    int64_t low, high;
    double share; /* of high */
} between;

static between locate(double position, int length)
{
    position = BL_MIN(BL_MAX(position, 0), length - 1);
    int64_t low = (int64_t)position;
    return (between){low, BL_MIN(low + 1, length - 1), position - (double)low};
}

static double blend(double low, double high, double share)
{
    return low + share * (high - low);
}

static void warp_plane(bl_picture shape, const warp *change, const double *pixels, double *out)
{
    int channels = shape.channels;
    double middle_y = (shape.height - 1) / 2.0;
    double middle_x = (shape.width - 1) / 2.0;
    for (int y = 0; y < shape.height; y++)
        for (int x = 0; x < shape.width; x++) {
            double dy = y - middle_y;
            double dx = change->flip ? middle_x - x : x - middle_x;
            between row = locate(middle_y + change->cosine * dy + change->sine * dx + change->down,
                                 shape.height);
            between column = locate(
                middle_x + change->cosine * dx - change->sine * dy + change->across, shape.width);
            const double *above = pixels + row.low * shape.width * channels;
            const double *below = pixels + row.high * shape.width * channels;
            for (int c = 0; c < channels; c++) {
                int64_t left = column.low * channels + c;
                int64_t right = column.high * channels + c;
                double value = blend(blend(above[left], above[right], column.share),
                                     blend(below[left], below[right], column.share), row.share);
                *out++ = change->gain * value + change->offset;
            }
        }
}

static bool sample(bl_step *step, int label)
{
    BL_SCRATCH(scratch, step->ctx);
    const bl_table *table = step->table;
    if (table->image[0] == 0)
        return bl_fail(step->ctx, BALLAST_ERR_INPUT,
                       "augment needs images: one whole dataset of rows x height x width, or rows "
                       "x height x width x channels; for other data use noise or smote");
    const unsigned transforms = bl_option_set(step->settings->options, &transforms_option);
    double *pixels = BL_NEW(scratch, double, table->columns);
    bl_additions additions = {BL_ORIGIN_MADE, .value_count = table->columns};
    bl_new_rows made;
    if (!pixels || !bl_step_add_drawn(step, scratch, label, &additions, &made))
        return false;

    bl_stream stream = bl_step_stream(step, "augment.warp", label);
    bl_picture shape = picture_of(step);
    bl_table parent = *table;
    for (int64_t i = 0; i < made.rows.count; i++) {
        parent.values = made.note[i];
        bl_table_rows(&parent, 0, 1, pixels);
        warp change = draw_warp(step, transforms, shape, stream, made.rows.first + i, pixels);
        for (int at = 0; at < table->columns; at += table->columns / shape.planes)
            warp_plane(shape, &change, pixels + at, made.values + i * table->columns + at);
        bl_progress(step->ctx, i + 1, made.rows.count);
    }
    return true;
}

const bl_sampler bl_augment_sampler = {
    {"augment", BALLAST_OVER_SAMPLER, "repeat images with random changes",
     BL_FEATURES_AND_LABELS | BALLAST_NEEDS_IMAGES, BL_OPTIONS(&transforms_option)},
    .each_class = sample,
    .makes_values = bl_always,
    .takes_bytes = true};
