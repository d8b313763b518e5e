/* Going backward, a level's values are replaced by the derivatives by them. Pooling and copying
 * keep signs, so the activation's slope is applied by the next step that has weights. */
#include "learn/convnet_pass.h"

#include <string.h>

#include "comm/layout.h"
#include "kernel/convolution.h"
#include "kernel/matrix.h"

enum {
    GROUP_FLOATS = 1 << 16, /* in the largest level of a group of images */
    PANEL_ROWS = 100,       /* of a product's right side, to stay in the first cache */
    BAND_ROWS = 288         /* of a dense product's left side, to stay in the second */
};

typedef struct bl_convnet_values {
    bl_convnet_level at;
    float *values;           /* from the first pixel on */
    bool passing;            /* the way back does not need it, so it holds one group only */
    int64_t *pixels, *lines; /* with a border: the offsets of those of a group */
} level;

/* A convolution joins a wide level, whose channels are the columns of its weights, and a thin one,
 * whose windows are their rows. Unless it is reversed, the thin one is its input. */
typedef struct bl_convnet_space {
    float *transposed; /* the weights */
    bool transposed_ready;
    float *choices;     /* of a pooling */
    float *derivatives; /* by a dense layer's activated input */
    level *thin, *wide;
    int64_t *window;  /* the offset in thin of each row of weights */
    level shares;     /* if thin's channels fill no vectors: each pixel's terms for its window */
    float *line_sums; /* of the derivatives by a convolution's output */
} space;

/* Some images of a pass. */
typedef struct batch {
    const bl_convolution_kernels *kernels;
    const bl_convnet_pass *pass;
    int64_t first, count;
} batch;

static void prepare_level(bl_pool *pool, int64_t images, int64_t group, level *l)
{
    const bl_convnet_level at = l->at;
    float *values = BL_NEW(pool, float, (l->passing ? group : images) * at.image + at.origin);
    l->values = values ? values + at.origin : NULL;
    if (at.origin == 0)
        return;
    const int64_t height = at.shape.height, width = at.shape.width;
    l->lines = BL_NEW(pool, int64_t, group * height);
    l->pixels = BL_NEW(pool, int64_t, group * height * width);
    for (int64_t y = 0; l->lines && l->pixels && y < group * height; y++) {
        l->lines[y] = y / height * at.image + y % height * at.line;
        for (int64_t x = 0; x < width; x++)
            l->pixels[y * width + x] = l->lines[y] + x * at.pixel;
    }
}

static void prepare_convolution(bl_pool *pool, bl_convnet_pass *pass, int s)
{
    const bl_convnet_step *step = &pass->net.step[s];
    space *own = &pass->steps[s];
    own->thin = &pass->levels[s + step->reversed];
    own->wide = &pass->levels[s + !step->reversed];
    own->line_sums = BL_NEW(pool, float, pass->levels[s + 1].at.line);
    own->window = BL_NEW(pool, int64_t, step->rows);
    const bl_convnet_level thin = own->thin->at;
    for (int64_t i = 0; own->window && i < step->rows; i++)
        own->window[i] = i / (3 * thin.pixel) * thin.line + i % (3 * thin.pixel) - thin.origin;
    if (thin.pixel % BL_MATRIX_LANES == 0)
        return;
    const int64_t pixel = bl_matrix_padded((int)step->rows);
    own->shares = (level){{thin.shape, pixel, thin.line / thin.pixel * pixel,
                           thin.image / thin.pixel * pixel, thin.origin / thin.pixel * pixel},
                          .passing = true};
    prepare_level(pool, 0, pass->group, &own->shares);
}

bool bl_convnet_pass_for(bl_pool *pool, const bl_convnet *net, int images, bl_convnet_pass *pass)
{
    int64_t largest = 1;
    for (int s = 0; s <= net->steps; s++)
        largest = BL_MAX(largest, net->level[s].image);
    *pass = (bl_convnet_pass){*net, .group = (int)BL_MAX(BL_MIN(GROUP_FLOATS / largest, images), 1),
                              .levels = BL_NEW(pool, level, net->steps + 1),
                              .steps = BL_NEW(pool, space, net->steps)};
    if (!pass->levels || !pass->steps)
        return false;
    for (int s = 0; s <= net->steps; s++) {
        pass->levels[s] =
            (level){net->level[s], .passing = s > 0 && s < net->steps && net->step[s].rows == 0 &&
                                              net->step[s - 1].kind != BL_DENSE};
        prepare_level(pool, images, pass->group, &pass->levels[s]);
    }
    for (int s = 0; s < net->steps; s++) {
        const bl_convnet_step *step = &net->step[s];
        space *own = &pass->steps[s];
        own->transposed = BL_NEW(pool, float, bl_matrix_padded((int)step->rows) * step->columns);
        if (step->kind == BL_CONVOLUTION)
            prepare_convolution(pool, pass, s);
        else if (step->kind == BL_MAX_POOLING)
            own->choices = BL_NEW(pool, float, images * net->level[s + 1].image);
        else if (step->kind == BL_DENSE && net->level[s].activated)
            own->derivatives = BL_NEW(pool, float, images * net->level[s].image);
    }
    pass->input = pass->levels[0].values;
    pass->output = pass->levels[net->steps].values;
    return bl_ok(pool->ctx);
}

void bl_convnet_use(bl_convnet_pass *pass, const float *parameters)
{
    pass->parameters = parameters;
    for (int s = 0; s < pass->net.steps; s++)
        pass->steps[s].transposed_ready = false;
}

static float *values_of(batch b, const level *l)
{
    return l->values + (l->passing ? 0 : b.first * l->at.image);
}

static int64_t pixels_of(batch b, const level *l)
{
    return b.count * l->at.shape.height * l->at.shape.width;
}

/* For a convolution without shares, the weights of the one that goes the other way. */
static const float *transposed_weights(batch b, int s)
{
    const bl_convnet_step *step = &b.pass->net.step[s];
    space *own = &b.pass->steps[s];
    const int64_t parts = step->kind == BL_CONVOLUTION && !own->shares.values ? BL_WINDOW : 1;
    const int64_t rows = step->rows / parts, size = rows * step->columns;
    for (int64_t part = 0; !own->transposed_ready && part < parts; part++)
        b.kernels->transpose(b.pass->parameters + step->weights + part * size, rows, step->columns,
                             step->columns, own->transposed + (parts - 1 - part) * size,
                             bl_matrix_padded((int)rows));
    own->transposed_ready = true;
    return own->transposed;
}

/* The three pixels of a window's line lie side by side, and make one run. */
static void convolve(batch b, const level *from, const level *to, const float *weights,
                     const float *biases, bl_ending ending)
{
    const int64_t length = 3 * from->at.pixel, columns = to->at.pixel;
    b.kernels->multiply(&(bl_window_product){.rows = pixels_of(b, to),
                                             .runs = 3,
                                             .length = length,
                                             .columns = columns,
                                             .left = values_of(b, from) - from->at.origin,
                                             .left_rows = {from->pixels},
                                             .left_runs = {.step = from->at.line},
                                             .left_step = 1,
                                             .right = weights,
                                             .right_runs = {.step = length * columns},
                                             .right_step = columns,
                                             .out = values_of(b, to),
                                             .out_rows = {to->pixels},
                                             .start = biases,
                                             .ending = ending});
}

static void add_shares(batch b, const space *own, const float *biases, bl_ending ending)
{
    const bl_convnet_level shares = own->shares.at;
    const int64_t channels = own->thin->at.pixel;
    int64_t places[BL_WINDOW];
    for (int k = 0; k < BL_WINDOW; k++)
        places[k] = (1 - k / 3) * shares.line + (1 - k % 3) * shares.pixel + k * channels;
    float *thin = values_of(b, own->thin);
    for (int64_t i = 0, pixels = pixels_of(b, own->thin); i < pixels; i++) {
        const float *terms = own->shares.values + own->shares.pixels[i];
        float *out = thin + own->thin->pixels[i];
        for (int64_t c = 0; c < channels; c++) {
            float sum = biases ? biases[c] : 0;
            for (int k = 0; k < BL_WINDOW; k++)
                sum += terms[places[k] + c];
            out[c] = bl_ended(ending, sum, out[c]);
        }
    }
}

static void cross(batch b, int s, bool to_wide, const float *biases, bl_ending ending)
{
    const space *own = &b.pass->steps[s];
    if (to_wide) {
        convolve(b, own->thin, own->wide, b.pass->parameters + b.pass->net.step[s].weights, biases,
                 ending);
    } else if (!own->shares.values) {
        convolve(b, own->wide, own->thin, transposed_weights(b, s), biases, ending);
    } else {
        b.kernels->multiply(&(bl_window_product){.rows = pixels_of(b, own->wide),
                                                 .runs = 1,
                                                 .length = own->wide->at.pixel,
                                                 .columns = own->shares.at.pixel,
                                                 .left = values_of(b, own->wide),
                                                 .left_rows = {own->wide->pixels},
                                                 .left_step = 1,
                                                 .right = transposed_weights(b, s),
                                                 .right_step = own->shares.at.pixel,
                                                 .out = own->shares.values,
                                                 .out_rows = {own->shares.pixels}});
        add_shares(b, own, biases, ending);
    }
}

static void add_convolution_gradient(batch b, int s, float *gradient)
{
    const bl_convnet_step *step = &b.pass->net.step[s];
    const space *own = &b.pass->steps[s];
    const level *out = &b.pass->levels[s + 1];
    const int64_t width = out->at.shape.width, lines = b.count * out->at.shape.height;
    const int64_t panel = bl_divide_up(lines, bl_divide_up(lines * width, PANEL_ROWS));
    for (int64_t y = 0; y < lines; y += panel)
        b.kernels->multiply(&(bl_window_product){.rows = step->rows,
                                                 .runs = BL_MIN(panel, lines - y),
                                                 .length = width,
                                                 .columns = step->columns,
                                                 .left = values_of(b, own->thin),
                                                 .left_rows = {own->window},
                                                 .left_runs = {own->thin->lines + y},
                                                 .left_step = own->thin->at.pixel,
                                                 .right = values_of(b, own->wide),
                                                 .right_runs = {own->wide->lines + y},
                                                 .right_step = step->columns,
                                                 .out = gradient + step->weights,
                                                 .out_rows = {.step = step->columns},
                                                 .continues = true});
    memset(own->line_sums, 0, (size_t)out->at.line * sizeof *own->line_sums);
    b.kernels->add_rows(values_of(b, out), lines + b.count - 1, out->at.line, width * out->at.pixel,
                        own->line_sums);
    b.kernels->add_rows(own->line_sums, width, out->at.pixel, out->at.pixel,
                        gradient + step->biases);
}

/* A product of one run and no tables, in pieces that fit the caches. */
static void multiply_dense(batch b, bl_window_product whole)
{
    const int64_t panel = bl_divide_up(whole.length, bl_divide_up(whole.length, PANEL_ROWS));
    for (int64_t row = 0; row < whole.rows; row += BAND_ROWS) {
        for (int64_t k = 0; k < whole.length; k += panel) {
            bl_window_product piece = whole;
            piece.rows = BL_MIN(BAND_ROWS, whole.rows - row);
            piece.runs = 1;
            piece.length = BL_MIN(panel, whole.length - k);
            piece.left += row * whole.left_rows.step + k * whole.left_step;
            piece.right += k * whole.right_step;
            piece.out += row * whole.out_rows.step;
            piece.continues = k > 0;
            piece.ending = k + panel < whole.length ? BL_AS_IT_IS : whole.ending;
            b.kernels->multiply(&piece);
        }
    }
}

/* The caller says where the sums start and how they end. */
static bl_window_product dense_product(batch b, const level *from, int64_t inputs,
                                       const float *weights, int64_t columns, const level *to)
{
    return (bl_window_product){.rows = b.count,
                               .length = inputs,
                               .columns = columns,
                               .left = from->values,
                               .left_rows = {.step = from->at.image},
                               .left_step = 1,
                               .right = weights,
                               .right_step = columns,
                               .out = to->values,
                               .out_rows = {.step = to->at.image}};
}

static void dense_backward(batch b, int s, float *gradient, bool onward)
{
    const bl_convnet_step *step = &b.pass->net.step[s];
    const level *in = &b.pass->levels[s], *out = in + 1;
    if (gradient) {
        multiply_dense(b, (bl_window_product){.rows = step->rows,
                                              .length = b.count,
                                              .columns = step->columns,
                                              .left = in->values,
                                              .left_rows = {.step = 1},
                                              .left_step = in->at.image,
                                              .right = out->values,
                                              .right_step = out->at.image,
                                              .out = gradient + step->weights,
                                              .out_rows = {.step = step->columns}});
        b.kernels->add_rows(out->values, b.count, out->at.image, step->columns,
                            gradient + step->biases);
    }
    if (!onward)
        return;
    bl_window_product product =
        dense_product(b, out, bl_volume(out->at.shape), transposed_weights(b, s),
                      bl_matrix_padded((int)step->rows), in);
    if (in->at.activated)
        product.out = b.pass->steps[s].derivatives;
    multiply_dense(b, product);
    if (in->at.activated)
        b.kernels->times_slope(in->values, product.out, b.count * in->at.image);
}

static bl_pixels plane_of(batch b, const level *l, int64_t image)
{
    return (bl_pixels){values_of(b, l) + image * l->at.image, l->at.shape.height, l->at.shape.width,
                       l->at.line, l->at.pixel};
}

/* A step without weights, in either direction. */
static void resize(batch b, int s, bool forward)
{
    const bl_layer_kind kind = b.pass->net.step[s].kind;
    const level *in = &b.pass->levels[s], *out = in + 1;
    const int64_t channels = BL_MIN(in->at.pixel, out->at.pixel);
    for (int64_t i = 0; i < b.count; i++) {
        const bl_pixels before = plane_of(b, in, i), after = plane_of(b, out, i);
        if (kind != BL_MAX_POOLING) {
            (forward ? b.kernels->repeat : b.kernels->collect)(after, before, channels,
                                                               kind == BL_UPSAMPLING);
            continue;
        }
        float *choices = b.pass->steps[s].choices + (b.first + i) * out->at.image;
        if (forward)
            b.kernels->pool(before, after, channels, choices);
        else
            b.kernels->unpool(before, after, channels, choices);
    }
}

static void step_forward(batch b, int s)
{
    const bl_convnet_step *step = &b.pass->net.step[s];
    const level *in = &b.pass->levels[s], *out = in + 1;
    const float *parameters = b.pass->parameters;
    const bl_ending ending = out->at.activated ? BL_ACTIVATED : BL_AS_IT_IS;
    if (step->kind == BL_CONVOLUTION) {
        cross(b, s, !step->reversed, parameters + step->biases, ending);
    } else if (step->kind == BL_DENSE) {
        bl_window_product product =
            dense_product(b, in, step->rows, parameters + step->weights, step->columns, out);
        product.start = parameters + step->biases;
        product.ending = ending;
        multiply_dense(b, product);
    } else {
        resize(b, s, true);
    }
}

static void step_backward(batch b, int s, float *gradient, bool onward)
{
    const bl_convnet_step *step = &b.pass->net.step[s];
    if (step->kind == BL_CONVOLUTION) {
        if (gradient)
            add_convolution_gradient(b, s, gradient);
        if (onward)
            cross(b, s, step->reversed, NULL,
                  b.pass->net.level[s].activated ? BL_TIMES_SLOPE : BL_AS_IT_IS);
    } else if (step->kind == BL_DENSE) {
        dense_backward(b, s, gradient, onward);
    } else {
        resize(b, s, false);
    }
}

/* A dense step takes all images at once. The steps between those take them group by group. Gives
 * the last step of the run that goes from s in this direction. */
static int end_of_run(const bl_convnet *net, int s, int direction)
{
    while (net->step[s].kind != BL_DENSE && s + direction >= 0 && s + direction < net->steps &&
           net->step[s + direction].kind != BL_DENSE)
        s += direction;
    return s;
}

void bl_convnet_forward(const bl_context *ctx, bl_convnet_pass *pass, int images)
{
    for (int from = 0, to; from < pass->net.steps; from = to + 1) {
        const int group = pass->net.step[from].kind == BL_DENSE ? images : pass->group;
        to = end_of_run(&pass->net, from, 1);
        for (int first = 0; first < images; first += group) {
            const batch b = {ctx->kernels->convolution, pass, first, BL_MIN(group, images - first)};
            for (int s = from; s <= to; s++)
                step_forward(b, s);
        }
    }
}

void bl_convnet_backward(const bl_context *ctx, bl_convnet_pass *pass, int images,
                         const float *by_output, float *gradient, float *by_input)
{
    const bl_convnet *net = &pass->net;
    const int64_t outputs = images * bl_volume(net->output);
    if (net->level[net->steps].activated)
        ctx->kernels->convolution->times_slope(pass->output, by_output, outputs);
    else if (by_output != pass->output)
        memcpy(pass->output, by_output, (size_t)outputs * sizeof *by_output);

    for (const bl_convnet_step *step = net->step; gradient && step < net->step + net->steps;
         step++) {
        const int64_t first = step->kind == BL_DENSE && images > 0 ? step->biases : step->weights;
        memset(gradient + first, 0, (size_t)(step->end - first) * sizeof *gradient);
    }
    int lowest = 0;
    while (!by_input && lowest < net->steps && net->step[lowest].rows == 0)
        lowest++;
    pass->levels[0].values = by_input;
    for (int from = net->steps - 1, to; from >= lowest; from = to - 1) {
        const int group = net->step[from].kind == BL_DENSE ? images : pass->group;
        to = BL_MAX(end_of_run(net, from, -1), lowest);
        for (int first = 0; first < images; first += group) {
            const batch b = {ctx->kernels->convolution, pass, first, BL_MIN(group, images - first)};
            for (int s = from; s >= to; s--)
                step_backward(b, s, gradient, by_input || s > lowest);
        }
    }
    pass->levels[0].values = pass->input;
}
