#include "learn/mlp_train.h"

#include <math.h>
#include <string.h>

#include "comm/collective.h"
#include "learn/adam.h"
#include "learn/task.h"
#include "table/checkpoint.h"

enum {
    MOST_BATCHES = 512, /* in a pass over the rows; more rows make batches larger */
    FEWEST_STEPS = 50,  /* in a round, which is one pass if it can be */
    MOST_STEPS = 250,
    WARM_ROUNDS = 6,  /* decay grows over these, or it would erase a signal not yet found */
    FREE_ROUNDS = 10, /* never count as idle: the loss may rest before a pattern is found */
    PATIENCE = 4,
    MOST_ROUNDS = 60
};

/* A network on more inputs soon learns noise, and once its watched loss has risen for some rounds
 * in a row it does not come back. */
enum { MOST_NARROW_INPUTS = 64, RISING_ROUNDS = 3 };

const ballast_option bl_mlp_rate_option =
    BL_REAL_OPTION("rate", "0.005", 1e-6, 1, "the first learning rate");
const ballast_option bl_mlp_penalty_option = BL_REAL_OPTION(
    "penalty", "1", 0, 100, "a factor on the weight decay, which falls as the rows grow");

/* Noise in the gradient of the whole loss falls with the root of the rows, and so does decay. */
static const double decay_of_one_row = 20;

/* For a wide network whose batches were doubled: it takes half the steps, and has more noise. */
static const double decay_of_doubled = 4;

/* A round is a run of steps, after which the averaged parameters meet the watched rows. */
typedef struct schedule {
    int64_t batch_blocks, batches; /* a pass over the rows takes so many batches */
    int round_steps, most_rounds;
    bool wide, doubled;
    double full_decay;
    bl_adam_settings adam;
} schedule;

typedef struct trainer {
    const bl_shuffled_rows *shuffled;
    int outputs;
    bool regresses;
    bl_holdout holdout;
    int32_t *block_start; /* per block of this rank, and one more: offsets into holdout.train */
    schedule plan;
    bl_stream order;
    float weight_factor; /* makes the weights of a batch sum to about 1 */
    bl_pass pass;
    bl_adam adam;
    float *gradient;

    int round, rising;
    double last_loss;
    bl_stopping watched;
    float *best; /* the parameters, which are the first ones until a round does better */
} trainer;

/* A step of a wide network moves so many parameters that one block does not repay it. */
static schedule batches_of(int64_t blocks, int inputs)
{
    schedule plan = {.batch_blocks = 1,
                     .wide = inputs > MOST_NARROW_INPUTS && blocks >= FEWEST_STEPS};
    plan.doubled = plan.wide && blocks <= MOST_BATCHES;
    while (plan.batch_blocks * MOST_BATCHES < blocks)
        plan.batch_blocks *= 2;
    plan.batch_blocks += plan.doubled;
    plan.batches = bl_divide_up(blocks, plan.batch_blocks);
    plan.round_steps = (int)BL_MIN(BL_MAX(plan.batches, FEWEST_STEPS), MOST_STEPS);
    return plan;
}

static schedule schedule_for(const bl_task *task, const bl_shuffled_rows *shuffled,
                             const bl_holdout *holdout)
{
    schedule plan = batches_of(shuffled->blocks, shuffled->inputs);
    plan.most_rounds = task->quick || !holdout->watching ? WARM_ROUNDS : MOST_ROUNDS;
    plan.full_decay = bl_option_real(task->tuning, &bl_mlp_penalty_option) * decay_of_one_row /
                      sqrt(holdout->effective_rows) * (plan.doubled ? decay_of_doubled : 1);
    plan.adam = (bl_adam_settings){.rate = bl_option_real(task->tuning, &bl_mlp_rate_option),
                                   .average_span = plan.round_steps};
    return plan;
}

/* Leaves the probabilities, or the predictions, of the listed shuffled rows in pass.output. */
static void predict_rows(const bl_context *ctx, trainer *t, bl_row_list list)
{
    const int64_t inputs = t->shuffled->inputs, width = t->shuffled->width;
    bl_pass *pass = &t->pass;
    for (int64_t i = 0; i < list.count; i++)
        memcpy(pass->input + i * pass->input_stride, t->shuffled->values + list.rows[i] * width,
               (size_t)inputs * sizeof(float));
    bl_forward(ctx, pass, list.count);
    /* The prior is kept apart, so that weight decay shrinks towards it. */
    for (int64_t i = 0; i < list.count; i++) {
        for (int k = 0; k < t->outputs; k++)
            pass->output[i * pass->output_stride + k] += t->holdout.prior[k];
    }
    if (!t->regresses)
        bl_softmax32(ctx, pass->output, list.count, t->outputs, pass->output_stride);
}

static float response_of(const trainer *t, int64_t row)
{
    return t->shuffled->values[row * t->shuffled->width + t->shuffled->inputs];
}

static void add_block_gradient(const bl_context *ctx, trainer *t, int64_t block)
{
    const bl_row_list list = {t->holdout.train.rows + t->block_start[block],
                              t->block_start[block + 1] - t->block_start[block]};
    predict_rows(ctx, t, list);
    for (int64_t i = 0; i < list.count; i++) {
        bl_training_row example = t->shuffled->examples[list.rows[i]];
        float *derivative = t->pass.output + i * t->pass.output_stride;
        if (t->regresses) {
            *derivative =
                bl_counted_error(*derivative, response_of(t, list.rows[i]), example.weight) *
                (example.weight * t->weight_factor);
            continue;
        }
        if (example.weight < 0 && bl_own_probability(derivative, t->outputs, example.label) <
                                      t->holdout.floor[example.label])
            example.weight = 0;
        for (int k = 0; k < t->outputs; k++) {
            float truth = (float)(example.label == bl_class_of_output(k, t->outputs));
            derivative[k] = (derivative[k] - truth) * (example.weight * t->weight_factor);
        }
        for (int k = t->outputs; t->outputs > 1 && k < t->pass.output_stride; k++)
            derivative[k] = 0;
    }
    bl_backward(ctx, &t->pass, list.count, t->gradient, NULL);
    bl_adam_add(ctx, &t->adam, t->gradient);
}

/* This rank's share of the shuffled blocks from first up to end. */
static void add_own_blocks(const bl_context *ctx, trainer *t, int64_t first, int64_t end)
{
    for (int64_t block = bl_divide_up(first - ctx->rank, ctx->ranks);
         block * ctx->ranks + ctx->rank < end; block++)
        add_block_gradient(ctx, t, block);
}

/* A batch is a run of blocks, which may wrap. Each pass cuts the rows elsewhere, and takes the
 * batches in another order. */
static int64_t next_batch(const trainer *t)
{
    const schedule *plan = &t->plan;
    const int64_t blocks = t->shuffled->blocks, epoch = t->adam.steps / plan->batches;
    bl_stream order = bl_substream(t->order, epoch);
    int64_t batch = bl_random_permute(order, t->adam.steps % plan->batches, plan->batches);
    return (bl_random_below(t->order, epoch, 0, blocks) + batch * plan->batch_blocks) % blocks;
}

static void add_batch(const bl_context *ctx, trainer *t, int64_t first)
{
    const int64_t blocks = t->shuffled->blocks, end = first + t->plan.batch_blocks;
    bl_pass_use(&t->pass, t->adam.arrays.parameters);
    add_own_blocks(ctx, t, first, BL_MIN(end, blocks));
    add_own_blocks(ctx, t, 0, end - blocks);
}

static bl_workers workers_of(const bl_context *ctx, const trainer *t, int64_t first)
{
    bl_workers workers = {0};
    for (int64_t block = first; block < first + t->plan.batch_blocks; block++) {
        const int rank = (int)(block % t->shuffled->blocks % ctx->ranks);
        int known = 0;
        while (known < workers.count && workers.rank[known] != rank)
            known++;
        if (known == workers.count)
            workers.rank[workers.count++] = rank;
    }
    return workers;
}

/* Collective. For batches that lie on a few of the ranks. */
static bool take_steps_in_turns(bl_context *ctx, trainer *t)
{
    if (!bl_agree(ctx))
        return false;
    for (int step = 0; step < t->plan.round_steps; step++) {
        const int64_t first = next_batch(t);
        const bl_workers workers = workers_of(ctx, t, first);
        bl_adam_hand_over(ctx, &t->adam, &workers);
        add_batch(ctx, t, first);
        bl_adam_update_holder(ctx, &t->adam, &workers, t->plan.adam);
    }
    return bl_adam_share(ctx, &t->adam);
}

/* Collective. */
static bool take_steps(bl_context *ctx, trainer *t)
{
    if (t->plan.batch_blocks <= BL_MIN(BL_MAX_WORKERS, ctx->ranks / 2) &&
        t->adam.size <= BL_MAX_HANDED_SIZE)
        return take_steps_in_turns(ctx, t);
    for (int step = 0; step < t->plan.round_steps; step++) {
        add_batch(ctx, t, next_batch(t));
        if (!bl_adam_update(ctx, &t->adam, t->plan.adam))
            return false;
    }
    return true;
}

static double watched_loss(bl_context *ctx, trainer *t, const float *parameters)
{
    const bl_row_list watch = t->holdout.watch;
    bl_sum sum = {0};
    bl_pass_use(&t->pass, parameters);
    for (int32_t first = 0; first < watch.count; first += BL_BLOCK_ROWS) {
        bl_row_list list = {watch.rows + first, BL_MIN(watch.count - first, BL_BLOCK_ROWS)};
        bl_training_row examples[BL_BLOCK_ROWS];
        int32_t positions[BL_BLOCK_ROWS];
        for (int i = 0; i < list.count; i++) {
            examples[i] = t->shuffled->examples[list.rows[i]];
            positions[i] = i;
        }
        predict_rows(ctx, t, list);
        for (int64_t i = 0; t->regresses && i < list.count; i++)
            bl_add_squared_error(&t->holdout, t->pass.output[i * t->pass.output_stride],
                                 response_of(t, list.rows[i]), examples[i].weight, &sum);
        if (!t->regresses)
            bl_add_log_loss(ctx, &t->holdout, examples, (bl_row_list){positions, list.count},
                            t->pass.output, t->outputs, t->pass.output_stride, &sum);
    }
    const double loss = bl_sum_total(ctx, sum);
    return t->regresses ? bl_normal_nats(loss, t->holdout.negative) : loss;
}

static bool train_round(bl_context *ctx, trainer *t)
{
    schedule *plan = &t->plan;
    plan->adam.decay = plan->full_decay * fmin((t->round + 1.0) / WARM_ROUNDS, 1);
    if (!take_steps(ctx, t))
        return false;
    const double loss = watched_loss(ctx, t, t->adam.arrays.average);
    if (!t->holdout.watching || bl_note_loss(&t->watched, loss))
        memcpy(t->best, t->adam.arrays.average, (size_t)t->adam.size * sizeof *t->best);
    t->rising = plan->wide && loss > t->last_loss + t->watched.margin ? t->rising + 1 : 0;
    t->last_loss = loss;
    if (t->round++ < FREE_ROUNDS)
        t->watched.idle = 0;
    if (t->watched.idle >= PATIENCE / 2)
        plan->adam.rate /= 2;
    return bl_ok(ctx);
}

static void describe(bl_state *state, void *user)
{
    trainer *t = user;
    BL_STATE(state, t->round);
    BL_STATE(state, t->rising);
    BL_STATE(state, t->last_loss);
    BL_STATE(state, t->watched);
    BL_STATE(state, t->plan.adam);
    bl_adam_describe(state, &t->adam);
    bl_state_shared(state, t->best, t->adam.size, sizeof *t->best);
}

static bool train_rounds(bl_context *ctx, trainer *t)
{
    BL_LOOP(loop);
    const int most = t->plan.most_rounds;
    t->last_loss = watched_loss(ctx, t, t->best);
    bl_note_loss(&t->watched, t->last_loss);
    if (!bl_loop_open(ctx, &loop, "mlp", describe, t))
        return false;
    while (t->round < most && t->watched.idle < PATIENCE && t->rising < RISING_ROUNDS) {
        if (!train_round(ctx, t) || !bl_progress(ctx, t->round, most) || !bl_loop_pause(&loop))
            return false;
    }
    return bl_loop_finish(&loop);
}

static bool prepare(bl_pool *pool, const bl_task *task, const bl_network *network, trainer *t)
{
    const int32_t blocks = t->shuffled->count / BL_BLOCK_ROWS;
    t->plan = schedule_for(task, t->shuffled, &t->holdout);
    t->weight_factor = (float)((double)t->plan.batches / t->holdout.magnitude);
    t->block_start = BL_NEW(pool, int32_t, blocks + 1);
    t->gradient = BL_NEW(pool, float, bl_network_size(network));
    if (!t->block_start || !t->gradient || !bl_pass_for(pool, network, &t->pass) ||
        !bl_adam_for(pool, bl_network_size(network), t->plan.batch_blocks, &t->adam))
        return false;
    for (int32_t i = 0; i < t->holdout.train.count; i++)
        t->block_start[t->holdout.train.rows[i] / BL_BLOCK_ROWS + 1]++;
    for (int32_t block = 0; block < blocks; block++)
        t->block_start[block + 1] += t->block_start[block];
    return true;
}

bool bl_mlp_train(bl_context *ctx, const bl_task *task, const bl_shuffled_rows *shuffled,
                  const bl_network *network, int member, float *parameters)
{
    BL_SCRATCH(scratch, ctx);
    trainer t = {.shuffled = shuffled,
                 .best = parameters,
                 .outputs = bl_outputs(task->classes),
                 .regresses = bl_regresses(task),
                 .order = bl_substream(bl_stream_for(task->seed, "mlp.batches"), member)};
    if (!bl_holdout_of(ctx, scratch, task, shuffled->examples, shuffled->count, member, true,
                       &t.holdout))
        return false;
    bl_network_initialize(network, bl_substream(bl_stream_for(task->seed, "mlp.start"), member),
                          parameters);
    if (t.holdout.rare_rows > 0) {
        if (!prepare(scratch, task, network, &t))
            return false;
        memcpy(t.adam.arrays.parameters, parameters, (size_t)t.adam.size * sizeof *parameters);
        if (!train_rounds(ctx, &t))
            return false;
    }
    float *bias = bl_network_output_bias(network, parameters);
    for (int k = 0; k < t.outputs; k++)
        bias[k] += t.holdout.prior[k] + t.holdout.correction[k];
    return true;
}

/* A block takes a time for its rows and one for each parameter, and no rank has less than a block
 * of a batch. Fits of classes take about 25 rounds, and those of sides 17; wide ones half. */
bl_need bl_need_to_train_mlp(bl_fit_size size, const bl_network *network)
{
    const schedule plan =
        batches_of(bl_divide_up((int64_t)size.table.rows, BL_BLOCK_ROWS), network->width[0]);
    const double parameters = (double)bl_network_size(network);
    const double blocks = (double)bl_divide_up(plan.batch_blocks, size.table.ranks);
    const double step = blocks * (40e-6 + 20e-9 * parameters) +
                        bl_seconds_to_total(8 * parameters, size.table.ranks);
    const double rounds =
        size.quick ? WARM_ROUNDS : (size.of_sides ? 17 : 25) * (plan.wide ? 0.5 : 1);
    return bl_need_beside(
        40 * parameters, 1,
        bl_need_time(rounds * plan.round_steps * step, size.quick ? 1 : MOST_ROUNDS / rounds));
}
