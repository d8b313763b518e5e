#include "learn/descent.h"

#include <math.h>
#include <string.h>

#include "comm/collective.h"
#include "learn/adam.h"
#include "learn/task.h"
#include "table/checkpoint.h"

typedef struct trainer {
    const bl_shuffled_rows *shuffled;
    int outputs;
    bool regresses;
    bl_holdout holdout;
    int32_t *block_start; /* per block of this rank, and one more: offsets into holdout.train */
    bl_schedule plan;
    int64_t batches; /* in a pass over the rows */
    bl_stream order;
    float weight_factor; /* makes the weights of a batch sum to about 1 */
    bl_trainee trainee;
    bl_adam adam;
    float *gradient;

    bl_adam_settings settings;
    int round, rising;
    double last_loss;
    bl_stopping watched;
    float *best; /* the parameters, which are the first ones until a round does better */
} trainer;

static float *output_of(const trainer *t, int64_t i)
{
    return t->trainee.output + i * t->trainee.output_stride;
}

/* Leaves the probabilities, or the predictions, of the listed shuffled rows as the output. */
static void predict_rows(const bl_context *ctx, trainer *t, bl_row_list list)
{
    if (t->watched.started)
        t->trainee.forward(ctx, t->trainee.network, t->shuffled, list);
    else /* for the loss before training */
        memset(t->trainee.output, 0, (size_t)list.count * t->trainee.output_stride * sizeof(float));
    /* The prior is kept apart, so that weight decay shrinks towards it. */
    for (int64_t i = 0; i < list.count; i++) {
        for (int k = 0; k < t->outputs; k++)
            output_of(t, i)[k] += t->holdout.prior[k];
    }
    if (!t->regresses)
        bl_softmax32(ctx, t->trainee.output, list.count, t->outputs, t->trainee.output_stride);
}

static void add_block_gradient(const bl_context *ctx, trainer *t, int64_t block)
{
    const bl_row_list list = {t->holdout.train.rows + t->block_start[block],
                              t->block_start[block + 1] - t->block_start[block]};
    predict_rows(ctx, t, list);
    for (int64_t i = 0; i < list.count; i++) {
        bl_training_row example = t->shuffled->examples[list.rows[i]];
        float *derivative = output_of(t, i);
        if (t->regresses) {
            *derivative =
                bl_counted_error(*derivative, bl_shuffled_response(t->shuffled, list.rows[i]),
                                 example.weight) *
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
        for (int k = t->outputs; t->outputs > 1 && k < t->trainee.output_stride; k++)
            derivative[k] = 0;
    }
    t->trainee.backward(ctx, t->trainee.network, list.count, t->gradient);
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
    const int64_t blocks = t->shuffled->blocks, epoch = t->adam.steps / t->batches;
    bl_stream order = bl_substream(t->order, epoch);
    int64_t batch = bl_random_permute(order, t->adam.steps % t->batches, t->batches);
    return (bl_random_below(t->order, epoch, 0, blocks) + batch * t->plan.batch_blocks) % blocks;
}

static void add_batch(const bl_context *ctx, trainer *t, int64_t first)
{
    const int64_t blocks = t->shuffled->blocks, end = first + t->plan.batch_blocks;
    t->trainee.use(t->trainee.network, t->adam.arrays.parameters);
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

static bl_adam_settings next_settings(const trainer *t)
{
    bl_adam_settings settings = t->settings;
    const double done = (double)t->adam.steps;
    const double all = (double)t->plan.most_rounds * t->plan.round_steps;
    if (t->plan.warm_steps > 0)
        settings.rate *= fmin((done + 1) / t->plan.warm_steps, 1 - done / all);
    return settings;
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
        bl_adam_update_holder(ctx, &t->adam, &workers, next_settings(t));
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
        if (!bl_adam_update(ctx, &t->adam, next_settings(t)))
            return false;
    }
    return true;
}

static double watched_loss(bl_context *ctx, trainer *t, const float *parameters)
{
    const bl_row_list watch = t->holdout.watch;
    bl_sum sum = {0};
    t->trainee.use(t->trainee.network, parameters);
    for (int32_t first = 0; first < watch.count; first += t->shuffled->block_rows) {
        bl_row_list list = {watch.rows + first,
                            BL_MIN(watch.count - first, t->shuffled->block_rows)};
        bl_training_row examples[BL_BLOCK_ROWS];
        int32_t positions[BL_BLOCK_ROWS];
        for (int i = 0; i < list.count; i++) {
            examples[i] = t->shuffled->examples[list.rows[i]];
            positions[i] = i;
        }
        predict_rows(ctx, t, list);
        for (int64_t i = 0; t->regresses && i < list.count; i++)
            bl_add_squared_error(&t->holdout, *output_of(t, i),
                                 bl_shuffled_response(t->shuffled, list.rows[i]),
                                 examples[i].weight, &sum);
        if (!t->regresses)
            bl_add_log_loss(ctx, &t->holdout, examples, (bl_row_list){positions, list.count},
                            t->trainee.output, t->outputs, t->trainee.output_stride, &sum);
    }
    const double loss = bl_sum_total(ctx, sum);
    return t->regresses ? bl_normal_nats(loss, t->holdout.negative) : loss;
}

static bool train_round(bl_context *ctx, trainer *t)
{
    const bl_schedule *plan = &t->plan;
    t->settings.decay = plan->decay * fmin((t->round + 1.0) / plan->decay_rounds, 1);
    if (!take_steps(ctx, t))
        return false;
    const double loss = watched_loss(ctx, t, t->adam.arrays.average);
    if (!t->holdout.watching || bl_note_loss(&t->watched, loss))
        memcpy(t->best, t->adam.arrays.average, (size_t)t->adam.size * sizeof *t->best);
    t->rising = plan->rising_rounds && loss > t->last_loss + t->watched.margin ? t->rising + 1 : 0;
    t->last_loss = loss;
    if (t->round++ < plan->free_rounds)
        t->watched.idle = 0;
    if (plan->warm_steps == 0 && t->watched.idle >= plan->patience / 2)
        t->settings.rate /= 2;
    return bl_ok(ctx);
}

static void describe(bl_state *state, void *user)
{
    trainer *t = user;
    BL_STATE(state, t->round);
    BL_STATE(state, t->rising);
    BL_STATE(state, t->last_loss);
    BL_STATE(state, t->watched);
    BL_STATE(state, t->settings);
    bl_adam_describe(state, &t->adam);
    bl_state_shared(state, t->best, t->adam.size, sizeof *t->best);
}

static bool train_rounds(bl_context *ctx, trainer *t)
{
    BL_LOOP(loop);
    const int most = t->plan.most_rounds;
    t->last_loss = watched_loss(ctx, t, t->best);
    bl_note_loss(&t->watched, t->last_loss);
    if (!bl_loop_open(ctx, &loop, t->trainee.name, describe, t))
        return false;
    while (t->round < most && t->watched.idle < t->plan.patience &&
           t->rising < BL_MAX(t->plan.rising_rounds, 1)) {
        if (!train_round(ctx, t) || !bl_progress(ctx, t->round, most) || !bl_loop_pause(&loop))
            return false;
    }
    return bl_loop_finish(&loop);
}

static bool prepare(bl_pool *pool, const bl_task *task, trainer *t)
{
    const int32_t block_rows = t->shuffled->block_rows, blocks = t->shuffled->count / block_rows;
    t->plan = t->trainee.schedule(task, t->shuffled, &t->holdout);
    t->settings = (bl_adam_settings){.rate = t->plan.rate, .average_span = t->plan.round_steps};
    t->batches = bl_divide_up(t->shuffled->blocks, t->plan.batch_blocks);
    t->weight_factor = (float)((double)t->batches / t->holdout.magnitude);
    t->block_start = BL_NEW(pool, int32_t, blocks + 1);
    t->gradient = BL_NEW(pool, float, t->trainee.size);
    if (!t->block_start || !t->gradient ||
        !bl_adam_for(pool, t->trainee.size, t->plan.batch_blocks, &t->adam))
        return false;
    for (int32_t i = 0; i < t->holdout.train.count; i++)
        t->block_start[t->holdout.train.rows[i] / block_rows + 1]++;
    for (int32_t block = 0; block < blocks; block++)
        t->block_start[block + 1] += t->block_start[block];
    memcpy(t->adam.arrays.parameters, t->best, (size_t)t->adam.size * sizeof *t->best);
    return true;
}

bool bl_descend(bl_context *ctx, const bl_task *task, const bl_shuffled_rows *shuffled,
                const bl_trainee *trainee, int member, float *parameters)
{
    BL_SCRATCH(scratch, ctx);
    const char *purpose = bl_format(scratch, "%s.batches", trainee->name);
    if (!purpose)
        return false;
    trainer t = {.shuffled = shuffled,
                 .trainee = *trainee,
                 .best = parameters,
                 .outputs = bl_outputs(task->classes),
                 .regresses = bl_regresses(task),
                 .order = bl_substream(bl_stream_for(task->seed, purpose), member)};
    if (!bl_holdout_of(ctx, scratch, task, shuffled->examples, shuffled->count, member, true,
                       &t.holdout))
        return false;
    if (t.holdout.rare_rows > 0 && !(prepare(scratch, task, &t) && train_rounds(ctx, &t)))
        return false;
    for (int k = 0; k < t.outputs; k++)
        parameters[trainee->last_bias + k] += t.holdout.prior[k] + t.holdout.correction[k];
    return true;
}

void bl_rescale_layer(float *parameters, int64_t count, float *biases, int outputs, double slope,
                      const double *bias)
{
    for (int64_t i = 0; i < count; i++)
        parameters[i] = (float)(slope * parameters[i]);
    for (int k = 0; k < outputs; k++)
        biases[k] += (float)bias[k];
}
