#include "learn/mlp_train.h"

#include <math.h>
#include <string.h>

#include "learn/descent.h"

enum {
    MOST_BATCHES = 512, /* in a pass over the rows; more rows make batches larger */
    FEWEST_STEPS = 50,  /* in a round, which is one pass if it can be */
    MOST_STEPS = 250,
    WARM_ROUNDS = 6,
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

/* A step of a wide network moves so many parameters that one block does not repay it. */
static bl_schedule batches_of(int64_t blocks, int64_t inputs)
{
    const bool wide = inputs > MOST_NARROW_INPUTS && blocks >= FEWEST_STEPS;
    const bool doubled = wide && blocks <= MOST_BATCHES;
    bl_schedule plan = {.batch_blocks = 1,
                        .decay = doubled ? decay_of_doubled : 1,
                        .decay_rounds = WARM_ROUNDS,
                        .patience = PATIENCE,
                        .free_rounds = FREE_ROUNDS,
                        .rising_rounds = wide ? RISING_ROUNDS : 0};
    while (plan.batch_blocks * MOST_BATCHES < blocks)
        plan.batch_blocks *= 2;
    plan.batch_blocks += doubled;
    const int64_t batches = bl_divide_up(blocks, plan.batch_blocks);
    plan.round_steps = (int)BL_MIN(BL_MAX(batches, FEWEST_STEPS), MOST_STEPS);
    return plan;
}

static bl_schedule schedule_for(const bl_task *task, const bl_shuffled_rows *shuffled,
                                const bl_holdout *holdout)
{
    bl_schedule plan = batches_of(shuffled->blocks, (int64_t)(shuffled->bytes / sizeof(float)));
    plan.most_rounds = task->quick || !holdout->watching ? WARM_ROUNDS : MOST_ROUNDS;
    plan.decay *= bl_option_real(task->tuning, &bl_mlp_penalty_option) * decay_of_one_row /
                  sqrt(holdout->effective_rows);
    plan.rate = bl_option_real(task->tuning, &bl_mlp_rate_option);
    return plan;
}

static void use(void *pass, const float *parameters)
{
    bl_pass_use(pass, parameters);
}

static void forward(const bl_context *ctx, void *network, const bl_shuffled_rows *shuffled,
                    bl_row_list list)
{
    bl_pass *pass = network;
    for (int64_t i = 0; i < list.count; i++)
        memcpy(pass->input + i * pass->input_stride, bl_shuffled_row(shuffled, list.rows[i]),
               shuffled->bytes);
    bl_forward(ctx, pass, list.count);
}

static void backward(const bl_context *ctx, void *pass, int rows, float *gradient)
{
    bl_backward(ctx, pass, rows, gradient, NULL);
}

bool bl_mlp_train(bl_context *ctx, const bl_task *task, const bl_shuffled_rows *shuffled,
                  const bl_network *network, int member, float *parameters)
{
    BL_SCRATCH(scratch, ctx);
    bl_pass pass;
    if (!bl_pass_for(scratch, network, &pass))
        return false;
    bl_network_initialize(network, bl_substream(bl_stream_for(task->seed, "mlp.start"), member),
                          parameters);
    const bl_trainee trainee = {.name = "mlp",
                                .network = &pass,
                                .size = bl_network_size(network),
                                .last_bias =
                                    bl_network_output_bias(network, parameters) - parameters,
                                .output = pass.output,
                                .output_stride = pass.output_stride,
                                .schedule = schedule_for,
                                .use = use,
                                .forward = forward,
                                .backward = backward};
    return bl_descend(ctx, task, shuffled, &trainee, member, parameters);
}

/* A block takes a time for its rows and one for each parameter, and no rank has less than a block
 * of a batch. Fits of classes take about 25 rounds, and those of sides 17; wide ones half. */
bl_need bl_need_to_train_mlp(bl_fit_size size, const bl_network *network)
{
    const bl_schedule plan =
        batches_of(bl_divide_up((int64_t)size.table.rows, BL_BLOCK_ROWS), network->width[0]);
    const double parameters = (double)bl_network_size(network);
    const double blocks = (double)bl_divide_up(plan.batch_blocks, size.table.ranks);
    const double step = blocks * (40e-6 + 20e-9 * parameters) +
                        bl_seconds_to_total(8 * parameters, size.table.ranks);
    const double rounds =
        size.quick ? WARM_ROUNDS : (size.of_sides ? 17 : 25) * (plan.rising_rounds ? 0.5 : 1);
    return bl_need_beside(
        40 * parameters, 1,
        bl_need_time(rounds * plan.round_steps * step, size.quick ? 1 : MOST_ROUNDS / rounds));
}
