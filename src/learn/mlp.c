/* A small network on encoded rows. Besides the encoding, its model has two arrays:
 *
 *   widths      of the input and of each layer
 *   parameters  one row per member, laid out as network.h describes */
#include <math.h>
#include <string.h>

#include "learn/descent.h"
#include "learn/encoding.h"
#include "learn/members.h"
#include "learn/mlp_train.h"

enum { NARROW = 64, WIDE = 128, WIDEST = 1 << 16, ROWS_FOR_WIDE = 5000000 };

/* Totalling a step's gradient takes half as long as a block of rows, 512 times in a pass. */
enum { DOUBLING_ROWS = 1 << 16 };

static const ballast_option layers_option =
    BL_INTEGER_OPTION("layers", "2", 1, BL_MAX_LAYERS - 2, "hidden layers");
static const ballast_option width_option =
    BL_INTEGER_OPTION("width", NULL, 1, 1024,
                      "units in a hidden layer, rounded up to a multiple of 16; default 64, or 128 "
                      "for many rows or classes");

/* By default, the last hidden layer is halved before a single output. */
static bl_network network_for(const bl_task *task, int inputs)
{
    const int outputs = bl_outputs(task->classes);
    const int layers = (int)bl_option_integer(task->tuning, &layers_option);
    const int asked = bl_matrix_padded((int)bl_option_integer(task->tuning, &width_option));
    const int usual = outputs > NARROW / 2 || bl_task_rows(task) >= ROWS_FOR_WIDE ? WIDE : NARROW;
    const int hidden = asked ? asked : usual;
    int32_t widths[BL_MAX_LAYERS + 1] = {inputs, BL_MIN(bl_matrix_padded(inputs), hidden)};
    for (int l = 1; l <= layers; l++)
        widths[l + 1] = l == layers && outputs == 1 && !asked ? hidden / 2 : hidden;
    widths[layers + 2] = outputs;
    return bl_network_of(widths, layers + 2);
}

typedef struct fitting {
    bl_context *ctx;
    bl_encoding encoding;
    bl_network network;
    int64_t size;
    float *parameters;

    const bl_task *task;
    bl_shuffled_rows shuffled;
} fitting;

static void encode(const bl_context *ctx, const void *encoding, const bl_table *table, int64_t row,
                   int64_t count, void *out, size_t step)
{
    bl_encode_rows(ctx, encoding, table, row, count, out, (int64_t)(step / sizeof(float)));
}

static bool shuffle(void *user, bl_pool *pool, const bl_task *task)
{
    fitting *f = user;
    f->task = task;
    const bl_row_encoder encoder = {(size_t)f->encoding.inputs * sizeof(float), &f->encoding,
                                    encode};
    return bl_shuffle_rows(pool->ctx, pool, task, encoder, BL_BLOCK_ROWS, &f->shuffled);
}

static bool fit_member(void *user, int member)
{
    const fitting *f = user;
    return bl_mlp_train(f->ctx, f->task, &f->shuffled, &f->network, member,
                        f->parameters + member * f->size);
}

static void describe_member(bl_state *state, void *user, int member)
{
    const fitting *f = user;
    bl_state_shared(state, f->parameters + member * f->size, f->size, sizeof *f->parameters);
}

static bool store(void *user, bl_pool *pool, int first, bl_model *model)
{
    const fitting *f = user;
    const int count = f->network.layers + 1;
    const int32_t *widths = bl_copy(pool, f->network.width, count, sizeof *widths);
    return bl_encoding_store(pool, &f->encoding, model) &&
           BL_MODEL_ADD(pool, model, {"widths", BALLAST_INT32, count, 1, widths},
                        {"parameters", BALLAST_FLOAT32, model->members, f->size,
                         f->parameters + first * f->size});
}

static double row_bytes_of(double inputs)
{
    return 32 + 4 * inputs;
}

static bool begin_mlp(bl_pool *pool, bl_pool *scratch, const bl_task *task, bl_members *members)
{
    fitting *f = BL_NEW(scratch, fitting, 1);
    if (!f || !bl_encoding_fit(pool->ctx, pool, task, &f->encoding))
        return false;
    f->ctx = pool->ctx;
    f->network = network_for(task, f->encoding.inputs);
    f->size = bl_network_size(&f->network);
    f->parameters = BL_NEW(pool, float, task->folds * f->size);
    *members = (bl_members){f,
                            shuffle,
                            fit_member,
                            describe_member,
                            store,
                            .row_bytes = row_bytes_of(f->encoding.inputs),
                            .doubling_rows = DOUBLING_ROWS};
    return f->parameters != NULL;
}

static bool load_network(bl_context *ctx, const bl_model *model, int inputs, bl_network *network)
{
    const bl_model_array *array = bl_model_get(ctx, model, "widths", BALLAST_INT32, -1, 1);
    if (!array)
        return false;
    const int32_t *widths = array->values;
    const int64_t layers = array->rows - 1;
    bool sound = layers >= 1 && layers <= BL_MAX_LAYERS && widths[0] == inputs &&
                 widths[layers] == bl_outputs(model->classes);
    for (int l = 1; sound && l < layers; l++)
        sound = widths[l] > 0 && widths[l] <= WIDEST && widths[l] % BL_MATRIX_LANES == 0;
    if (!sound)
        return bl_model_damaged(ctx, model, "widths");
    *network = bl_network_of(widths, (int)layers);
    return true;
}

/* Adds share times the logits of the listed rows. */
static void score_rows(const bl_context *ctx, const bl_encoding *encoding, bl_pass *pass,
                       const bl_table *table, const int64_t *rows, int count, double share,
                       double *logits)
{
    const int outputs = pass->network.width[pass->network.layers];
    for (int64_t i = 0; i < count; i++)
        bl_encode_rows(ctx, encoding, table, rows[i], 1, pass->input + i * pass->input_stride,
                       pass->input_stride);
    bl_forward(ctx, pass, count);
    for (int64_t i = 0; i < count; i++) {
        for (int k = 0; k < outputs; k++)
            logits[rows[i] * outputs + k] +=
                share * (double)pass->output[i * pass->output_stride + k];
    }
}

static bool predict_mlp(bl_context *ctx, const bl_model *model, const bl_table *table,
                        const uint8_t *member, double *logits)
{
    BL_SCRATCH(scratch, ctx);
    bl_encoding encoding;
    bl_network network = {0};
    if (!bl_encoding_load(ctx, model, &encoding) ||
        !load_network(ctx, model, encoding.inputs, &network))
        return false;
    const int64_t size = bl_network_size(&network);
    const float *parameters =
        bl_model_values(ctx, model, "parameters", BALLAST_FLOAT32, model->members, size);
    bl_pass pass;
    if (!parameters || !bl_pass_for(scratch, &network, &pass))
        return false;

    memset(logits, 0, (size_t)(table->rows.count * bl_outputs(model->classes)) * sizeof *logits);
    double share = member ? 1 : 1.0 / model->members;
    for (int k = 0; k < model->members; k++) {
        bl_pass_use(&pass, parameters + k * size);
        for (int64_t cursor = 0; cursor < table->rows.count;) {
            int64_t rows[BL_BLOCK_ROWS];
            int count = bl_next_scored_rows(table, member, k, &cursor, rows);
            score_rows(ctx, &encoding, &pass, table, rows, count, share, logits);
            if (!bl_go_on(ctx))
                return false;
        }
        bl_progress(ctx, k + 1, model->members);
    }
    return true;
}

static void rescale_mlp(bl_model *model, double slope, const double *bias)
{
    const bl_model_array *widths = bl_model_find(model, "widths");
    const bl_network network = bl_network_of(widths->values, (int)widths->rows - 1);
    const int64_t size = bl_network_size(&network);
    float *parameters = (float *)bl_model_find(model, "parameters")->values;
    const int64_t last = network.offset[network.layers - 1];
    for (int member = 0; member < model->members; member++, parameters += size)
        bl_rescale_layer(parameters + last, size - last,
                         bl_network_output_bias(&network, parameters), bl_outputs(model->classes),
                         slope, bias);
}

static bl_network network_of_size(bl_fit_size size)
{
    const bl_table rows = {.rows.total = (int64_t)size.table.rows};
    const bl_task task = {{{&rows}}, 1, (int)fmax(size.table.classes, 2), .tuning = size.options};
    return network_for(&task, (int)fmax(size.table.columns, 1));
}

static double network_bytes(bl_fit_size size)
{
    const bl_network network = network_of_size(size);
    return size.folds * (double)bl_network_size(&network) * sizeof(float);
}

static bl_need need_of_member(bl_fit_size size)
{
    const bl_network network = network_of_size(size);
    return bl_need_to_train_mlp(size, &network);
}

static bl_need need_of_rounds(bl_fit_size size)
{
    return bl_need_beside(
        network_bytes(size), 1,
        bl_need_of_members(size, row_bytes_of(size.table.columns), DOUBLING_ROWS, need_of_member));
}

const bl_learner bl_mlp_learner = {
    {"mlp", BALLAST_CLASSIFIER, "a small neural network: smooth, curved differences",
     BALLAST_NEEDS_LABELS,
     BL_OPTIONS(&layers_option, &width_option, &bl_mlp_rate_option, &bl_mlp_penalty_option)},
    .cost = {.buffer_mb = 17,
             .row_us = 0.2,
             .cell_us = 0.01,
             .steps = need_of_rounds,
             .model_bytes = network_bytes},
    .stops_early = true,
    .fit = bl_fit_alone,
    .begin = begin_mlp,
    .predict = predict_mlp,
    .rescale = rescale_mlp};
