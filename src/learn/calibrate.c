#include "learn/calibrate.h"

#include <math.h>
#include <string.h>

#include "learn/lbfgs.h"
#include "learn/task.h"
#include "stats/sum.h"

enum { MOST_PASSES = 100, FEW_ROWS = 5000 };

/* The search stops within this share of a standard error; with few rows, where passes cost
 * nothing, it goes on as far as float32 allows. */
static const double PRECISION = 0.01, FINEST_TOLERANCE = 1e-7;

/* A learner is never this much too timid: more would follow a few rows, or negative weights. */
static const double LARGEST_COEFFICIENT = 4;

/* Logits are pulled in to this many times their root mean square, but never below the second. */
static const double LOGIT_REACH = 4, TAME_LOGIT = 6;

/* The parameters are the coefficients and then the biases: start + unit * point. */
typedef struct blending {
    bl_context *ctx;
    const bl_task *task;
    bl_blend *blend;
    int outputs, size;
    double weight;
    double *start, *unit;
    double limit[BL_MAX_BLENDED]; /* of each model's logits */
    float *tile;
    bl_sum *sums; /* the gradient, and then the loss */
    double *totals;
} blending;

static void set_parameters(const blending *b, const double *point)
{
    bl_blend *blend = b->blend;
    for (int i = 0; i < b->size; i++) {
        double value = b->start[i] + b->unit[i] * point[i];
        if (i < blend->count)
            blend->coefficient[i] = value;
        else
            blend->bias[i - blend->count] = value;
    }
}

/* One output of one model for a block. */
static void tame_logits(const blending *b, int k, int part, int64_t row, int64_t output, int count,
                        double *tame)
{
    const double *logits = b->blend->logits[k][part] + row * b->outputs + output,
                 limit = b->limit[k];
    for (int64_t i = 0; i < count; i++)
        tame[i] = BL_MIN(BL_MAX(logits[i * b->outputs], -limit), limit);
}

static void blend_block(const blending *b, int part, int64_t row, int count)
{
    const bl_blend *blend = b->blend;
    const int64_t outputs = b->outputs;
    for (int64_t o = 0; o < outputs; o++) {
        double sum[BL_BLOCK_ROWS];
        for (int i = 0; i < BL_BLOCK_ROWS; i++)
            sum[i] = blend->bias[o];
        for (int k = 0; k < blend->count; k++) {
            double logits[BL_BLOCK_ROWS];
            tame_logits(b, k, part, row, o, count, logits);
            for (int64_t i = 0; i < count; i++)
                sum[i] += blend->coefficient[k] * logits[i];
        }
        for (int i = 0; i < BL_BLOCK_ROWS; i++)
            b->tile[o * BL_BLOCK_ROWS + i] = (float)sum[i];
    }
}

/* Four running sums hide the latency of addition. A step of 0 repeats one factor. */
static double weighted_sum(const float *values, const double *factors, int64_t step, int count)
{
    double sum[4] = {0};
    int64_t i = 0;
    for (; i + 4 <= count; i += 4)
        for (int lane = 0; lane < 4; lane++)
            sum[lane] += values[i + lane] * factors[(i + lane) * step];
    for (; i < count; i++)
        sum[0] += values[i] * factors[i * step];
    return sum[0] + sum[1] + sum[2] + sum[3];
}

static void add_block(const blending *b, int part, int64_t row)
{
    const bl_blend *blend = b->blend;
    const int64_t outputs = b->outputs;
    const double one = 1;
    bl_tile_targets targets = {0};
    const int count = bl_block_targets(&b->task->part[part], row, &targets);
    blend_block(b, part, row, count);
    bl_sum_add(&b->sums[b->size], bl_block_loss(b->ctx, b->task, b->tile, &targets, -1));
    double along[BL_MAX_BLENDED] = {0};
    for (int64_t o = 0; o < outputs; o++) {
        const float *slopes = b->tile + o * BL_BLOCK_ROWS;
        bl_sum_add(&b->sums[blend->count + o], weighted_sum(slopes, &one, 0, count));
        for (int k = 0; k < blend->count; k++) {
            double logits[BL_BLOCK_ROWS];
            tame_logits(b, k, part, row, o, count, logits);
            along[k] += weighted_sum(slopes, logits, 1, count);
        }
    }
    bl_sum_add_each(b->sums, along, blend->count);
}

static bool evaluate(void *user, const double *point, double *value, double *gradient)
{
    const blending *b = user;
    set_parameters(b, point);
    memset(b->sums, 0, (size_t)(b->size + 1) * sizeof *b->sums);
    for (int p = 0; p < b->task->parts; p++)
        for (int64_t row = 0; row < b->task->part[p].table->rows.count; row += BL_BLOCK_ROWS)
            add_block(b, p, row);
    if (!bl_sum_reduce(b->ctx, b->sums, b->size + 1, b->totals))
        return false;
    for (int i = 0; i < b->size; i++)
        gradient[i] = b->totals[i] * b->unit[i] / b->weight;
    *value = b->totals[b->size] / b->weight;
    b->blend->first_loss = isnan(b->blend->first_loss) ? *value : b->blend->first_loss;
    b->blend->loss = BL_MIN(*value, b->blend->loss);
    return true;
}

/* How fast a row's loss would bend with the coefficient if all classes were equally likely. */
static double spread_of(const double *logits, int outputs)
{
    if (outputs == 1)
        return logits[0] * logits[0] / 4;
    double sum = 0, squares = 0;
    for (int o = 0; o < outputs; o++) {
        double gap = logits[o] - logits[0];
        sum += gap;
        squares += gap * gap;
    }
    return (squares - sum * sum / outputs) / outputs;
}

/* Sets a model's limit, and the unit of its coefficient. */
static bool measure_logits(blending *b, int k)
{
    bl_sum sums[2] = {0};
    for (int p = 0; p < b->task->parts; p++) {
        const int64_t rows = b->task->part[p].table->rows.count;
        const double *logits = b->blend->logits[k][p];
        for (int64_t first = 0; logits && first < rows; first += BL_BLOCK_ROWS) {
            const int64_t end = BL_MIN(first + BL_BLOCK_ROWS, rows);
            double block[2] = {0};
            for (int64_t row = first; row < end; row++)
                block[0] += spread_of(logits + row * b->outputs, b->outputs);
            for (int64_t at = first * b->outputs; at < end * b->outputs; at++)
                block[1] += logits[at] * logits[at];
            bl_sum_add_each(sums, block, 2);
        }
    }
    double total[2];
    if (!bl_sum_reduce(b->ctx, sums, 2, total))
        return false;
    b->unit[k] = total[0] > 0 ? sqrt(b->weight / total[0]) : 0;
    b->limit[k] = fmax(LOGIT_REACH * sqrt(total[1] / b->weight / b->outputs), TAME_LOGIT);
    return true;
}

/* Where negative weights happen to prevail, the loss falls without end as a logit grows. */
static double signed_limit(const blending *b, const bl_class_balance *balance)
{
    double usual = 0;
    for (int o = 0; o < b->outputs; o++)
        usual = fmax(usual, fabs(balance->logit[o]));
    return balance->magnitude > b->weight * (1 + 1e-9) ? usual + TAME_LOGIT : INFINITY;
}

/* Fits, pins the coefficient that is farthest out of bounds, and repeats until none is. */
static bool fit_within_bounds(blending *b, double *point)
{
    const int64_t rows = bl_task_rows(b->task);
    const bl_minimization problem = {
        .size = b->size,
        .tolerance = rows <= FEW_ROWS || bl_regresses(b->task)
                         ? FINEST_TOLERANCE
                         : BL_MAX(PRECISION / sqrt((double)rows), FINEST_TOLERANCE),
        .max_evaluations = MOST_PASSES};
    const double *coefficient = b->blend->coefficient;
    for (;;) {
        b->blend->loss = INFINITY;
        memset(point, 0, (size_t)b->size * sizeof *point);
        if (!bl_minimize(b->ctx, &problem, evaluate, b, point))
            return false;
        set_parameters(b, point);
        const double highest = b->blend->foreign ? INFINITY : LARGEST_COEFFICIENT;
        int worst = -1;
        double excess = 0;
        for (int k = 0; k < b->blend->count; k++) {
            const double own = fmax(-coefficient[k], coefficient[k] - highest);
            worst = own > excess ? k : worst;
            excess = fmax(own, excess);
        }
        if (worst < 0)
            return true;
        b->start[worst] = coefficient[worst] < 0 ? 0 : highest;
        b->unit[worst] = 0;
    }
}

bool bl_fit_blend(bl_context *ctx, const bl_task *task, bl_blend *blend)
{
    BL_SCRATCH(scratch, ctx);
    const int outputs = bl_outputs(task->classes), size = blend->count + outputs;
    blending b = {.ctx = ctx,
                  .task = task,
                  .blend = blend,
                  .outputs = outputs,
                  .size = size,
                  .weight = (double)bl_task_rows(task),
                  .start = BL_NEW(scratch, double, size),
                  .unit = BL_NEW(scratch, double, size),
                  .tile = BL_NEW(scratch, float, (int64_t)outputs *BL_BLOCK_ROWS),
                  .sums = BL_NEW(scratch, bl_sum, size + 1),
                  .totals = BL_NEW(scratch, double, size + 1)};
    double *point = BL_NEW(scratch, double, size);
    bl_class_balance balance;
    if (!bl_ok(ctx) || !bl_class_balance_of(ctx, scratch, task, &balance))
        return false;
    for (int k = 0; k < blend->count; k++) {
        b.start[k] = blend->coefficient[k];
        if (!measure_logits(&b, k))
            return false;
        b.limit[k] = bl_regresses(task) ? INFINITY : fmin(b.limit[k], signed_limit(&b, &balance));
        b.unit[k] = blend->bias_only ? 0 : b.unit[k];
    }
    memcpy(b.start + blend->count, blend->bias, (size_t)outputs * sizeof *b.start);
    memcpy(b.unit + blend->count, balance.step, (size_t)outputs * sizeof *b.unit);
    blend->first_loss = NAN;
    if (!fit_within_bounds(&b, point))
        return false;
    if (bl_regresses(task)) {
        const bool negative = isfinite(signed_limit(&b, &balance));
        blend->first_loss = bl_normal_nats(blend->first_loss, negative);
        blend->loss = bl_normal_nats(blend->loss, negative);
    }
    return true;
}

bool bl_calibrate_affine(bl_context *ctx, const bl_task *task, double *const logits[BL_MAX_PARTS],
                         bl_affine *affine)
{
    *affine = (bl_affine){.slope = 1};
    bl_blend blend = {.count = 1,
                      .logits = {{logits[0], logits[1]}},
                      .coefficient = {1},
                      .bias = &affine->offset};
    if (!bl_fit_blend(ctx, task, &blend))
        return false;
    affine->slope = blend.coefficient[0];
    affine->loss = blend.loss;
    return true;
}

bool bl_calibrate_temperature(bl_context *ctx, const bl_table *table, const double *logits,
                              bl_temperature *temperature)
{
    bl_task task = {.part = {{.table = table, .label = table->label}},
                    .parts = 1,
                    .classes = temperature->classes,
                    .folds = 1};
    bl_blend blend = {.count = 1,
                      .logits = {{logits}},
                      .coefficient = {temperature->inverse},
                      .bias = temperature->bias,
                      .foreign = true};
    const int outputs = bl_outputs(task.classes);
    const double first = blend.bias[0];
    if (!bl_scale_part(ctx, (double)table->rows.total, &task.part[0]) ||
        !bl_fit_blend(ctx, &task, &blend))
        return false;
    temperature->inverse = blend.coefficient[0];
    for (int o = outputs - 1; o >= 0 && outputs > 1; o--)
        blend.bias[o] = first + (blend.bias[o] - blend.bias[0]);
    return true;
}

void bl_apply_temperature(const bl_temperature *temperature, double *logits, int64_t rows)
{
    const int outputs = bl_outputs(temperature->classes);
    for (int64_t row = 0; row < rows; row++)
        for (int o = 0; o < outputs; o++)
            logits[row * outputs + o] =
                logits[row * outputs + o] * temperature->inverse + temperature->bias[o];
}
