/* The estimators whose points set out from the data. */
#include <math.h>
#include <string.h>

#include "base/normals.h"
#include "energy/contrast.h"
#include "kernel/elementary.h"

enum { ROWS = BL_CONTRAST_ROWS, CHOICES = BL_CONDITIONAL_CHOICES };
enum { NOISE_STREAM, CHOICE_STREAM };

static const float first_chain_step = 0.3F;
static const float squared_width_per_nearest = 6; /* of the Stein kernel */
static const float longest_flow = 2;

void bl_contrast_chains(const bl_context *ctx, const bl_contrast *c)
{
    bl_chains *chains = c->chains;
    bl_move move = {.share = 1,
                    .step = *c->walkers.step > 0 ? *c->walkers.step : first_chain_step,
                    .leaps = c->moves.leaps};
    bl_chains_settle(ctx, chains);
    for (int i = 0; i < c->moves.count; i++)
        move.step = bl_chains_move(ctx, chains, move, bl_substream(c->stream, i));
    bl_leave_frames(ctx, &chains->field->frames, chains->now.points, chains->frame, ROWS,
                    c->walkers.points, chains->field->dimensions);
    *c->walkers.step = move.step;
    bl_contrast_add_mean(ctx, c, c->data, c->frame, -1);
    bl_contrast_add_mean(ctx, c, c->walkers.points, NULL, 1);
}

void bl_contrast_divergence(const bl_context *ctx, const bl_contrast *c)
{
    bl_chains_start(c->chains, c->data, c->frame);
    bl_contrast_chains(ctx, c);
}

/* Between steps a chain draws its frame anew, so that it can wander through all of them. */
void bl_contrast_persistent(const bl_context *ctx, const bl_contrast *c)
{
    bl_chains *chains = c->chains;
    const bool first = *c->walkers.step == 0;
    bl_chains_start(chains, first ? c->data : c->walkers.points, c->frame);
    if (!first)
        bl_enter_frames(ctx, &chains->field->frames, bl_substream(c->stream, c->moves.count),
                        chains->now.points, ROWS, chains->frame);
    bl_contrast_chains(ctx, c);
}

/* The gradient is BL_SCORE_STEP^2 / 2 times that of mean(|grad f|^2 / 2 + Laplacian f). Taking each
 * momentum with both signs cancels the noise of first order. */
void bl_contrast_score(const bl_context *ctx, const bl_contrast *c)
{
    const bl_chains *chains = c->chains;
    const int size = ROWS * chains->field->dimensions;
    float *force = chains->now.force;
    bl_field_energy(ctx, chains->field, c->data, c->frame, ROWS, chains->now.energy, force);
    bl_fill_normals(ctx, c->stream, chains->momentum, size);
    bl_contrast_add_mean(ctx, c, c->data, c->frame, -1);
    for (int sign = -1; sign <= 1; sign += 2) {
        for (int at = 0; at < size; at++)
            c->rivals[at] = c->data[at] + BL_SCORE_STEP * (BL_SCORE_STEP / 2 * force[at] +
                                                           (float)sign * chains->momentum[at]);
        bl_contrast_add_mean(ctx, c, c->rivals, c->frame, 0.5F);
    }
}

/* One Gibbs step. A row competes with copies in which one coordinate is drawn anew from the
 * Gaussian, so their tilts are the logs of their shares in the conditional density. */
void bl_contrast_pseudo(const bl_context *ctx, const bl_contrast *c)
{
    bl_energy_field *field = c->chains->field;
    const int d = field->dimensions;
    const bl_stream coordinates = bl_substream(c->stream, CHOICE_STREAM);
    float drawn[ROWS * CHOICES], share[BL_BLOCK_ROWS];
    uint8_t frame[ROWS * CHOICES];
    bl_fill_normals(ctx, bl_substream(c->stream, NOISE_STREAM), drawn, ROWS * CHOICES);
    for (int i = 0; i < ROWS; i++) {
        const int64_t changed = bl_random_below(coordinates, i, 0, d);
        for (int k = 0, at = i * CHOICES; k < CHOICES; k++, at++) {
            memcpy(c->rivals + at * d, c->data + i * d, (size_t)d * sizeof(float));
            frame[at] = c->frame[i];
            if (k > 0)
                c->rivals[at * d + changed] = drawn[at];
        }
    }
    for (int first = 0; first < ROWS * CHOICES; first += BL_BLOCK_ROWS) {
        bl_field_tilt(ctx, field, c->rivals + first * d, frame + first, BL_BLOCK_ROWS, share, NULL);
        for (int at = 0; at < BL_BLOCK_ROWS; at += CHOICES) {
            bl_shares_of_logs(ctx, share + at, CHOICES);
            for (int k = 0; k < CHOICES; k++)
                share[at + k] = (share[at + k] - (float)(k == 0)) / ROWS;
        }
        bl_field_add_gradient(ctx, field, share, BL_BLOCK_ROWS, c->gradient);
    }
}

/* Fills the squared distances between rows. Returns the square of the kernel's width, which follows
 * the distance to the nearest row, so that the kernel resolves what a batch can. */
static float measure_pairs(const float *points, int d, float square[ROWS][ROWS])
{
    float total = 0;
    for (int i = 0; i < ROWS; i++) {
        for (int k = 0; k < i; k++) {
            float sum = 0;
            for (int j = 0; j < d; j++)
                sum += (points[i * d + j] - points[k * d + j]) *
                       (points[i * d + j] - points[k * d + j]);
            square[i][k] = square[k][i] = sum;
        }
    }
    for (int i = 0; i < ROWS; i++) {
        float nearest = INFINITY;
        for (int k = 0; k < ROWS; k++)
            nearest = k == i ? nearest : BL_MIN(nearest, square[i][k]);
        total += nearest;
    }
    return squared_width_per_nearest * total / ROWS;
}

/* The direction of Stein variational descent at each row, from the other rows, under the kernel
 * (1 + distance^2 / width^2)^-2. It is 0 on average if the energy is the data's. */
static void find_stein_directions(const bl_contrast *c, const float *force, float *direction)
{
    const int d = c->chains->field->dimensions;
    float square[ROWS][ROWS];
    const float squared_width = measure_pairs(c->data, d, square);
    memset(direction, 0, (size_t)ROWS * (size_t)d * sizeof *direction);
    for (int i = 0; i < ROWS; i++) {
        for (int k = 0; k < ROWS; k++) {
            const float root = k == i ? 0 : 1 / (1 + square[i][k] / squared_width);
            const float pull = root * root / (ROWS - 1), push = 4 * root * pull / squared_width;
            for (int j = 0; j < d; j++)
                direction[i * d + j] +=
                    pull * force[k * d + j] + push * (c->data[i * d + j] - c->data[k * d + j]);
        }
    }
}

/* A short step along those directions, against one back, gives the gradient of half the squared
 * kernel Stein discrepancy. */
void bl_contrast_stein(const bl_context *ctx, const bl_contrast *c)
{
    const float step = 0.002F;
    const bl_chains *chains = c->chains;
    const int d = chains->field->dimensions;
    float *direction = chains->momentum, factors[ROWS];
    bl_field_energy(ctx, chains->field, c->data, c->frame, ROWS, chains->now.energy,
                    chains->now.force);
    find_stein_directions(c, chains->now.force, direction);
    for (int sign = -1; sign <= 1; sign += 2) {
        for (int i = 0; i < ROWS; i++) {
            const float length = sqrtf(2 * bl_half_square(direction + i * d, d) + 1e-20F);
            const float reach = (float)sign * step / length;
            factors[i] = 1 / (2 * reach * ROWS);
            for (int at = i * d; at < (i + 1) * d; at++)
                c->rivals[at] = c->data[at] + reach * direction[at];
        }
        bl_contrast_add(ctx, c, c->rivals, c->frame, factors);
    }
}

/* The loss is the mean of exp((f(x') - f(x)) / 2), the flow from a row x to a neighbour x'. Each
 * row has two opposite ones, at one of several distances: short for detail, and long for the shares
 * of modes. */
void bl_contrast_flow(const bl_context *ctx, const bl_contrast *c)
{
    enum { DISTANCES = 4 };
    const float most_log_flow = 4; /* or one row could outweigh all others */
    bl_energy_field *field = c->chains->field;
    const int d = field->dimensions;
    float *noise = c->chains->momentum, own[ROWS], flow[ROWS], outflow[ROWS] = {0};
    bl_fill_normals(ctx, c->stream, noise, ROWS * d);
    bl_field_energy(ctx, field, c->data, c->frame, ROWS, own, NULL);
    for (int side = 0; side < 2; side++) {
        float *neighbor = c->rivals + side * ROWS * d;
        for (int i = 0; i < ROWS; i++) {
            const float reach =
                (side ? 1 : -1) * longest_flow / (sqrtf((float)d) * (float)(1 << i % DISTANCES));
            for (int at = i * d; at < (i + 1) * d; at++)
                neighbor[at] = c->data[at] + reach * noise[at];
        }
        bl_field_energy(ctx, field, neighbor, c->frame, ROWS, flow, NULL);
        for (int i = 0; i < ROWS; i++)
            flow[i] = BL_MAX(BL_MIN((flow[i] - own[i]) / 2, most_log_flow), -20);
        ctx->kernels->elementary->exp32(flow, ROWS, flow);
        for (int i = 0; i < ROWS; i++) {
            flow[i] /= 4 * ROWS;
            outflow[i] -= flow[i];
        }
        bl_field_add_gradient(ctx, field, flow, ROWS, c->gradient);
    }
    bl_contrast_add(ctx, c, c->data, c->frame, outflow);
}
