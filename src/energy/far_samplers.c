/* The estimators whose points may lie anywhere. */
#include <string.h>

#include "base/normals.h"
#include "energy/contrast.h"
#include "kernel/elementary.h"

enum { ROWS = BL_CONTRAST_ROWS };

/* Each row competes with all the paths, by importance weight. Writes the paths' shares among
 * themselves, and the chance that each row loses. The field is left on the data. */
static void hold_contest(const bl_context *ctx, const bl_contrast *c, float *share, float *beaten)
{
    const int d = c->chains->field->dimensions;
    float mixture[ROWS];
    memcpy(share, c->proposal->log_weight, ROWS * sizeof *share);
    const float paths = bl_shares_of_logs(ctx, share, ROWS);
    bl_gaussians_density(ctx, &c->proposal->mixture, c->data, ROWS, mixture, NULL);
    bl_field_tilt(ctx, c->chains->field, c->data, c->frame, ROWS, beaten, NULL);
    for (int i = 0; i < ROWS; i++)
        beaten[i] = paths - (beaten[i] - bl_half_square(c->data + i * d, d) - mixture[i]);
    ctx->kernels->elementary->sigmoid32(beaten, ROWS, beaten);
}

/* The winners stand for the model, so a row counts only as far as it loses. Where the sampler never
 * goes, a peak would otherwise grow without end. For paths without layers, this is the gradient of
 * the log loss of picking out the row, which the true energy minimises however poor the paths. */
void bl_contrast_nonlocal(const bl_context *ctx, const bl_contrast *c)
{
    float share[ROWS], beaten[ROWS], mean_beaten = 0;
    hold_contest(ctx, c, share, beaten);
    for (int i = 0; i < ROWS; i++) {
        mean_beaten += beaten[i] / ROWS;
        beaten[i] /= -ROWS;
    }
    bl_field_add_gradient(ctx, c->chains->field, beaten, ROWS, c->gradient);
    for (int i = 0; i < ROWS; i++)
        share[i] *= mean_beaten;
    bl_contrast_add(ctx, c, c->proposed, c->proposal->frame, share);
}

/* Each row's chain starts at the winner of its contest. The paths that win are spread evenly by
 * their shares. */
static void start_at_winners(const bl_context *ctx, const bl_contrast *c)
{
    const int d = c->chains->field->dimensions;
    float share[ROWS], beaten[ROWS];
    int losers[ROWS], count = 0;
    hold_contest(ctx, c, share, beaten);
    for (int i = 0; i < ROWS; i++) {
        if (bl_random_uniform(c->stream, i, 0) < (double)beaten[i])
            losers[count++] = i;
    }
    bl_chains_start(c->chains, c->data, c->frame);
    const float offset = (float)bl_random_uniform(c->stream, ROWS, 0);
    float reached = share[0];
    for (int k = 0, path = 0; k < count; k++) {
        while (reached < ((float)k + offset) / (float)count && path + 1 < ROWS)
            reached += share[++path];
        memcpy(c->chains->now.points + losers[k] * d, c->proposed + path * d,
               (size_t)d * sizeof(float));
        c->chains->frame[losers[k]] = c->proposal->frame[path];
    }
}

/* The contest, and then Metropolis moves, make up for what the sampler has yet to learn. */
void bl_contrast_adversarial(const bl_context *ctx, const bl_contrast *c)
{
    if (c->moves.count == 0) {
        bl_contrast_nonlocal(ctx, c);
        return;
    }
    start_at_winners(ctx, c);
    bl_contrast_chains(ctx, c);
}

/* Adds the gradient of the log loss of calling these points data (sign -1) or noise (sign 1). */
static void add_log_loss(const bl_context *ctx, const bl_contrast *c, const float *points,
                         const uint8_t *frame, float sign)
{
    float wrong[ROWS];
    bl_field_tilt(ctx, c->chains->field, points, frame, ROWS, wrong, NULL);
    for (int i = 0; i < ROWS; i++)
        wrong[i] *= sign;
    ctx->kernels->elementary->sigmoid32(wrong, ROWS, wrong);
    for (int i = 0; i < ROWS; i++)
        wrong[i] *= sign / ROWS;
    bl_field_add_gradient(ctx, c->chains->field, wrong, ROWS, c->gradient);
}

/* The noise is the base mixture, so the logit is the tilt, whose bias stands in for log Z. */
void bl_contrast_noise(const bl_context *ctx, const bl_contrast *c)
{
    bl_fill_normals(ctx, c->stream, c->rivals, ROWS * c->chains->field->dimensions);
    bl_draw_frames(&c->chains->field->frames, bl_substream(c->stream, 0), true, ROWS,
                   c->chains->frame);
    add_log_loss(ctx, c, c->data, c->frame, -1);
    add_log_loss(ctx, c, c->rivals, c->chains->frame, 1);
}
