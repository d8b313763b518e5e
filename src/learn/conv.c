/* A small convolutional network on images: stages of a convolution and a pooling, one hidden layer
 * and the logits. Besides the encoding, its model has two arrays:
 *
 *   widths      each stage's channels, or 0 if it only pools; then the hidden units and outputs
 *   parameters  one row per member, laid out as convnet.h describes */
#include <math.h>
#include <string.h>

#include "kernel/matrix.h"
#include "learn/convnet_pass.h"
#include "learn/descent.h"
#include "learn/image_encoding.h"
#include "learn/members.h"
#include "stats/moments.h"

enum { FEWEST_STAGES = 2, MOST_STAGES = 15, LAST_PIXELS = 16 };
enum { NARROW = 16, WIDE = 32, WIDEST_FIRST = 256, WIDEST = 4 * WIDEST_FIRST };

enum {
    BLOCK_ROWS = 32,
    FEWEST_BLOCKS = 2,   /* in a batch */
    MOST_BATCHES = 1024, /* in a pass over the rows; more rows make batches larger */
    FEWEST_ROUND_STEPS = 20,
    MOST_ROUND_STEPS = 500,
    USUAL_EPOCHS = 6,
    MOST_EPOCHS = 60,   /* few rows get up to so many, */
    AMPLE_STEPS = 1000, /* to make so many steps */
    QUICK_PARTS = 3,    /* a quick fit takes one of so many parts of them */
    WARM_STEPS = 50,
    PATIENCE = 4
};

/* Twice the ranks add as much talk to a fit as so many images do work. */
enum { DOUBLING_ROWS = 1 << 12 };

static const double decay_of_one_row = 40;

static const ballast_option width_option =
    BL_INTEGER_OPTION("width", NULL, 1, WIDEST_FIRST,
                      "channels of the first convolution, rounded up to a multiple of 16; default "
                      "32, or 16 to tell a source from a target");
static const ballast_option epochs_option = BL_INTEGER_OPTION(
    "epochs", NULL, 1, 10000, "the most passes over the images; default 6, or more for few images");
static const ballast_option pixels_option = BL_INTEGER_OPTION(
    "pixels", "4096", 1, BL_MAX_COLUMNS, "larger images are shrunk to at most so many pixels");
static const ballast_option rate_option =
    BL_REAL_OPTION("rate", "0.003", 1e-6, 1, "the highest learning rate");
static const ballast_option penalty_option = BL_REAL_OPTION(
    "penalty", "1", 0, 100, "a factor on the weight decay, which falls as the rows grow");

typedef struct widths {
    int count;
    int32_t of[MOST_STAGES + 2];
} widths;

/* Where the labels are sides, their noise limits what is learned. A narrow network then does as
 * well, and one that pools down to a single pixel finds a local pattern far sooner, since it need
 * not learn it again for each place. */
static widths widths_for(bl_dimensions shape, int classes, bl_options *tuning, bool of_sides,
                         bool quick)
{
    const int asked = bl_matrix_padded((int)bl_option_integer(tuning, &width_option));
    const int first = asked ? asked : of_sides || quick ? NARROW : WIDE;
    widths w = {0};
    for (; w.count < MOST_STAGES; w.count++) {
        const int64_t pixels = (int64_t)shape.height * shape.width;
        if (w.count < FEWEST_STAGES || pixels > LAST_PIXELS)
            w.of[w.count] = w.count == 0 ? first : 2 * first;
        else if (!of_sides || pixels == 1)
            break;
        shape = (bl_dimensions){(shape.height + 1) / 2, (shape.width + 1) / 2};
    }
    w.of[w.count++] = 4 * first;
    w.of[w.count++] = bl_outputs(classes);
    return w;
}

static bl_convnet network_of(bl_dimensions shape, const int32_t *width, int count)
{
    bl_layer layers[BL_CONVNET_MAX_LAYERS];
    int made = 0;
    for (int i = 0; i < count; i++) {
        const bool stage = i + 2 < count;
        if (width[i] > 0)
            layers[made++] =
                (bl_layer){stage ? BL_CONVOLUTION : BL_DENSE, {1, 1, width[i]}, i + 1 < count};
        if (stage)
            layers[made++] = (bl_layer){BL_MAX_POOLING};
    }
    return bl_convnet_of(shape, layers, made);
}

static const bl_convnet_step *last_layer(const bl_convnet *net)
{
    return bl_convnet_layer(net, net->layers - 1);
}

static bl_schedule steps_for(int64_t blocks, bl_options *tuning, bool quick)
{
    bl_schedule plan = {.batch_blocks = FEWEST_BLOCKS, .decay_rounds = 1, .patience = PATIENCE};
    while (plan.batch_blocks * MOST_BATCHES < blocks)
        plan.batch_blocks *= 2;
    const int64_t batches = bl_divide_up(blocks, plan.batch_blocks);
    const int64_t asked = bl_option_integer(tuning, &epochs_option) * batches;
    const int64_t usual =
        BL_MAX(USUAL_EPOCHS * batches, BL_MIN(MOST_EPOCHS * batches, AMPLE_STEPS)) /
        (quick ? QUICK_PARTS : 1);
    const int64_t steps = asked > 0 ? asked : usual;
    plan.most_rounds =
        (int)bl_divide_up(steps, BL_MIN(BL_MAX(batches / 2, FEWEST_ROUND_STEPS), MOST_ROUND_STEPS));
    plan.round_steps = (int)bl_divide_up(steps, plan.most_rounds);
    plan.warm_steps = (int)BL_MIN(WARM_STEPS, bl_divide_up(steps, 4));
    plan.free_rounds = plan.most_rounds / 2; /* the loss may rest before a pattern is found */
    return plan;
}

static bl_schedule schedule_for(const bl_task *task, const bl_shuffled_rows *shuffled,
                                const bl_holdout *holdout)
{
    bl_schedule plan = steps_for(shuffled->blocks, task->tuning, task->quick || !holdout->watching);
    plan.rate = bl_option_real(task->tuning, &rate_option);
    plan.decay = bl_option_real(task->tuning, &penalty_option) * decay_of_one_row /
                 sqrt(holdout->effective_rows);
    return plan;
}

typedef struct fitting {
    bl_context *ctx;
    bl_image_encoding encoding;
    bool keeps_bytes; /* the shuffled rows are as in the tables, and are encoded at each use */
    widths widths;
    bl_convnet net;
    float *parameters;

    const bl_task *task;
    bl_shuffled_rows shuffled;
    bl_convnet_pass pass;
} fitting;

static size_t kept_bytes(const bl_image_encoding *encoding, bool bytes, bool *keeps_bytes)
{
    const size_t encoded = (size_t)bl_volume(bl_encoded_shape(encoding)) * sizeof(float);
    const size_t values = (size_t)encoding->axes[0] * encoding->axes[1] * encoding->axes[2];
    *keeps_bytes = bytes && values < encoded;
    return *keeps_bytes ? values : encoded;
}

static size_t row_bytes_of(fitting *f, const bl_task *task)
{
    return kept_bytes(&f->encoding,
                      bl_holds_bytes(task->part[0].table) &&
                          bl_holds_bytes(task->part[task->parts - 1].table),
                      &f->keeps_bytes);
}

static void keep_rows(const bl_context *ctx, const void *user, const bl_table *table, int64_t row,
                      int64_t count, void *out, size_t step)
{
    (void)ctx;
    const fitting *f = user;
    for (int64_t i = 0; i < count; i++) {
        void *place = (char *)out + (size_t)i * step;
        if (f->keeps_bytes)
            memcpy(place, (const uint8_t *)table->values + (row + i) * table->columns,
                   (size_t)table->columns);
        else
            bl_encode_image(&f->encoding, table, row + i, place);
    }
}

static bool shuffle(void *user, bl_pool *pool, const bl_task *task)
{
    fitting *f = user;
    f->task = task;
    return bl_convnet_pass_for(pool, &f->net, BLOCK_ROWS, &f->pass) &&
           bl_shuffle_rows(pool->ctx, pool, task,
                           (bl_row_encoder){row_bytes_of(f, task), f, keep_rows}, BLOCK_ROWS,
                           &f->shuffled);
}

static void use(void *user, const float *parameters)
{
    bl_convnet_use(&((fitting *)user)->pass, parameters);
}

static void forward(const bl_context *ctx, void *user, const bl_shuffled_rows *shuffled,
                    bl_row_list list)
{
    fitting *f = user;
    for (int64_t i = 0; i < list.count; i++) {
        const void *row = bl_shuffled_row(shuffled, list.rows[i]);
        float *input = f->pass.input + i * bl_volume(f->net.input);
        if (f->keeps_bytes)
            bl_encode_image(&f->encoding, &(bl_table){.type = BALLAST_UINT8, .values = row}, 0,
                            input);
        else
            memcpy(input, row, shuffled->bytes);
    }
    bl_convnet_forward(ctx, &f->pass, list.count);
}

static void backward(const bl_context *ctx, void *user, int rows, float *gradient)
{
    bl_convnet_pass *pass = &((fitting *)user)->pass;
    bl_convnet_backward(ctx, pass, rows, pass->output, gradient, NULL);
}

static bool fit_member(void *user, int member)
{
    fitting *f = user;
    const bl_convnet_step *last = last_layer(&f->net);
    float *parameters = f->parameters + member * f->net.size;
    bl_convnet_initialize(&f->net, bl_substream(bl_stream_for(f->task->seed, "conv.start"), member),
                          parameters);
    memset(parameters + last->weights, 0, (size_t)(last->end - last->weights) * sizeof *parameters);
    const bl_trainee trainee = {.name = "conv",
                                .network = f,
                                .size = f->net.size,
                                .last_bias = last->biases,
                                .output = f->pass.output,
                                .output_stride = f->net.output.channels,
                                .schedule = schedule_for,
                                .use = use,
                                .forward = forward,
                                .backward = backward};
    return bl_descend(f->ctx, f->task, &f->shuffled, &trainee, member, parameters);
}

static void describe_member(bl_state *state, void *user, int member)
{
    const fitting *f = user;
    bl_state_shared(state, f->parameters + member * f->net.size, f->net.size, sizeof(float));
}

static bool store(void *user, bl_pool *pool, int first, bl_model *model)
{
    const fitting *f = user;
    const int32_t *width = bl_copy(pool, f->widths.of, f->widths.count, sizeof *width);
    return width && bl_image_encoding_store(pool, &f->encoding, model) &&
           BL_MODEL_ADD(pool, model, {"widths", BALLAST_INT32, f->widths.count, 1, width},
                        {"parameters", BALLAST_FLOAT32, model->members, f->net.size,
                         f->parameters + first * f->net.size});
}

static bool begin_conv(bl_pool *pool, bl_pool *scratch, const bl_task *task, bl_members *members)
{
    fitting *f = BL_NEW(scratch, fitting, 1);
    if (!f || !bl_image_encoding_fit(pool->ctx, pool, task,
                                     bl_option_integer(task->tuning, &pixels_option), &f->encoding))
        return false;
    const bl_dimensions shape = bl_encoded_shape(&f->encoding);
    f->ctx = pool->ctx;
    f->widths = widths_for(shape, task->classes, task->tuning, task->parts > 1, task->quick);
    f->net = network_of(shape, f->widths.of, f->widths.count);
    f->parameters = BL_NEW(pool, float, task->folds * f->net.size);
    *members = (bl_members){f,
                            shuffle,
                            fit_member,
                            describe_member,
                            store,
                            .row_bytes = 32 + (double)row_bytes_of(f, task),
                            .doubling_rows = DOUBLING_ROWS};
    return f->parameters != NULL;
}

static bool load_network(bl_context *ctx, const bl_model *model, bl_dimensions shape,
                         bl_convnet *net)
{
    const bl_model_array *array = bl_model_get(ctx, model, "widths", BALLAST_INT32, -1, 1);
    if (!array)
        return false;
    const int32_t *width = array->values;
    const int64_t count = array->rows;
    bool sound =
        count > 2 && count <= MOST_STAGES + 2 && width[count - 1] == bl_outputs(model->classes);
    for (int i = 0; sound && i + 1 < count; i++)
        sound = width[i] >= (i + 2 == count) && width[i] <= WIDEST;
    if (!sound)
        return bl_model_damaged(ctx, model, "widths");
    *net = network_of(shape, width, (int)count);
    return true;
}

/* Adds share times the logits of the listed rows. */
static bool score_rows(bl_context *ctx, const bl_image_encoding *encoding, bl_convnet_pass *pass,
                       const bl_table *table, const int64_t *rows, int count, double share,
                       double *logits)
{
    const int outputs = pass->net.output.channels;
    for (; count > 0 && bl_go_on(ctx); rows += BLOCK_ROWS, count -= BLOCK_ROWS) {
        const int images = BL_MIN(count, BLOCK_ROWS);
        for (int i = 0; i < images; i++)
            bl_encode_image(encoding, table, rows[i], pass->input + i * bl_volume(pass->net.input));
        bl_convnet_forward(ctx, pass, images);
        for (int i = 0; i < images * outputs; i++)
            logits[rows[i / outputs] * outputs + i % outputs] += share * (double)pass->output[i];
    }
    return bl_ok(ctx);
}

static bool predict_conv(bl_context *ctx, const bl_model *model, const bl_table *table,
                         const uint8_t *member, double *logits)
{
    BL_SCRATCH(scratch, ctx);
    bl_image_encoding encoding;
    bl_convnet net = {0};
    if (!bl_image_encoding_load(ctx, model, table, &encoding) ||
        !load_network(ctx, model, bl_encoded_shape(&encoding), &net))
        return false;
    const float *parameters =
        bl_model_values(ctx, model, "parameters", BALLAST_FLOAT32, model->members, net.size);
    bl_convnet_pass pass;
    if (!parameters || !bl_convnet_pass_for(scratch, &net, BLOCK_ROWS, &pass))
        return false;

    memset(logits, 0, (size_t)(table->rows.count * net.output.channels) * sizeof *logits);
    const double share = member ? 1 : 1.0 / model->members;
    for (int k = 0; k < model->members; k++) {
        bl_convnet_use(&pass, parameters + k * net.size);
        for (int64_t cursor = 0; cursor < table->rows.count;) {
            int64_t rows[BL_BLOCK_ROWS];
            const int count = bl_next_scored_rows(table, member, k, &cursor, rows);
            if (!score_rows(ctx, &encoding, &pass, table, rows, count, share, logits))
                return false;
        }
        bl_progress(ctx, k + 1, model->members);
    }
    return true;
}

/* The last layer ends the parameters: a row for each hidden unit, and one of biases. */
static void rescale_conv(bl_model *model, double slope, const double *bias)
{
    const bl_model_array *width = bl_model_find(model, "widths");
    const bl_model_array *parameters = bl_model_find(model, "parameters");
    const int outputs = bl_outputs(model->classes), row = bl_matrix_padded(outputs);
    const int64_t count = (((const int32_t *)width->values)[width->rows - 2] + 1L) * row;
    for (int member = 0; member < model->members; member++) {
        float *end = (float *)parameters->values + (member + 1) * parameters->columns;
        bl_rescale_layer(end - count, count, end - row, outputs, slope, bias);
    }
}

/* Rows that are no images will be refused, and are priced as one line of pixels. */
static bl_image_encoding layout_of_size(bl_fit_size size)
{
    const int line[3] = {1, (int)fmax(size.table.columns, 1), 1};
    return bl_image_layout(size.table.image[0] > 0 ? size.table.image : line,
                           bl_option_integer(size.options, &pixels_option));
}

static bl_convnet network_of_size(bl_fit_size size)
{
    const bl_image_encoding layout = layout_of_size(size);
    const bl_dimensions shape = bl_encoded_shape(&layout);
    const widths w = widths_for(shape, (int)fmax(size.table.classes, 2), size.options,
                                size.of_sides, size.quick);
    return network_of(shape, w.of, w.count);
}

static double network_bytes(bl_fit_size size)
{
    return size.folds * (double)network_of_size(size).size * sizeof(float);
}

/* Of a block's rows, a member trains on those of its folds that it does not watch. */
static bl_need need_of_member(bl_fit_size size)
{
    const bl_convnet net = network_of_size(size);
    const bl_schedule plan = steps_for(bl_divide_up((int64_t)fmax(size.table.rows, 1), BLOCK_ROWS),
                                       size.options, size.quick);
    const double parameters = (double)net.size, forward = 20e-12 * bl_convnet_products(&net);
    const double seen = size.folds > 1 ? 1 - 1.0 / size.folds : 1;
    const double blocks = (double)bl_divide_up(plan.batch_blocks, size.table.ranks);
    const double step = blocks * 0.85 * seen * BLOCK_ROWS * 3 * forward + 4e-9 * parameters +
                        bl_seconds_to_total(8 * parameters, size.table.ranks);
    const double round =
        plan.round_steps * step + 0.15 * seen * bl_rows_per_rank(size.table) * forward;
    double values = 0;
    for (int s = 0; s <= net.steps; s++)
        values += (double)net.level[s].image;
    return bl_need_beside(44 * parameters + 2 * BLOCK_ROWS * values, 1,
                          bl_need_time(plan.most_rounds * round, 1));
}

static bl_need need_of_rounds(bl_fit_size size)
{
    const bl_image_encoding layout = layout_of_size(size);
    const double row_bytes =
        32 +
        (double)kept_bytes(&layout, size.table.row_bytes == size.table.columns, &(bool){false});
    return bl_need_then(
        (bl_need){BL_MOMENTS_COLUMN_BYTES * size.table.columns},
        bl_need_beside(network_bytes(size), 1,
                       bl_need_of_members(size, row_bytes, DOUBLING_ROWS, need_of_member)));
}

const bl_learner bl_conv_learner = {
    {"conv", BALLAST_CLASSIFIER, "a small convolutional network, for images",
     BALLAST_NEEDS_LABELS | BALLAST_NEEDS_IMAGES,
     BL_OPTIONS(&width_option, &epochs_option, &pixels_option, &rate_option, &penalty_option)},
    .cost = {.buffer_mb = 17,
             .row_us = 0.2,
             .cell_us = 0.01,
             .steps = need_of_rounds,
             .model_bytes = network_bytes},
    .stops_early = true,
    .fit = bl_fit_alone,
    .begin = begin_conv,
    .predict = predict_conv,
    .rescale = rescale_conv};
