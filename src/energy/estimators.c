#include "energy/estimators.h"

#include <string.h>

#include "base/normals.h"
#include "kernel/elementary.h"

enum { ROWS = BL_CONTRAST_ROWS, HAMILTONIAN_LEAPS = 3 };

static const float first_chain_step = 0.3F;

/* Adds the gradient of scale times the weighted tilts that the field has just found. */
static void add_found(const bl_context *ctx, const bl_contrast *c, const float *weight, float scale)
{
    bl_energy_field *field = c->chains->field;
    bl_field_gradient(ctx, field, weight, ROWS, c->spare);
    for (int64_t i = 0; i < bl_network_size(&field->pass.network); i++)
        c->gradient[i] += scale * c->spare[i];
}

/* The same for the mean tilt of these points. */
static void add_tilts(const bl_context *ctx, const bl_contrast *c, const float *points, float scale)
{
    float weight[ROWS];
    for (int i = 0; i < ROWS; i++)
        weight[i] = 1.0F / ROWS;
    bl_field_tilt(ctx, c->chains->field, points, ROWS, NULL, NULL);
    add_found(ctx, c, weight, scale);
}

static void clear_gradient(const bl_contrast *c)
{
    const int64_t size = bl_network_size(&c->chains->field->pass.network);
    memset(c->gradient, 0, (size_t)size * sizeof *c->gradient);
}

static void raise_data(const bl_context *ctx, const bl_contrast *c)
{
    clear_gradient(c);
    add_tilts(ctx, c, c->data, -1);
}

/* Importance weights make up for what the sampler has yet to learn. */
static void adversarial(const bl_context *ctx, const bl_contrast *c)
{
    float share[ROWS];
    memcpy(share, c->proposal->log_weight, sizeof share);
    bl_shares_of_logs(ctx, share, ROWS);
    raise_data(ctx, c);
    bl_field_tilt(ctx, c->chains->field, c->proposed, ROWS, NULL, NULL);
    add_found(ctx, c, share, 1);
}

static size_t batch_bytes(const bl_contrast *c)
{
    return (size_t)ROWS * (size_t)c->chains->field->dimensions * sizeof(float);
}

/* Contrasts the data with chains that start at these points, and end at walkers.points. */
static void walk_from(const bl_context *ctx, const bl_contrast *c, const float *points)
{
    bl_move move = {.share = 1,
                    .step = *c->walkers.step > 0 ? *c->walkers.step : first_chain_step,
                    .leaps = c->dynamics.hamiltonian ? HAMILTONIAN_LEAPS : 1};
    memcpy(c->chains->now.points, points, batch_bytes(c));
    bl_chains_settle(ctx, c->chains);
    for (int layer = 0; layer < c->dynamics.layers; layer++)
        move.step = bl_chains_move(ctx, c->chains, move, bl_substream(c->stream, layer));
    memcpy(c->walkers.points, c->chains->now.points, batch_bytes(c));
    *c->walkers.step = move.step;
    raise_data(ctx, c);
    add_tilts(ctx, c, c->walkers.points, 1);
}

static void contrastive(const bl_context *ctx, const bl_contrast *c)
{
    walk_from(ctx, c, c->data);
}

static void persistent(const bl_context *ctx, const bl_contrast *c)
{
    walk_from(ctx, c, *c->walkers.step > 0 ? c->walkers.points : c->data);
}

/* The gradient is BL_SCORE_STEP^2 / 2 times that of mean(|grad f|^2 / 2 + Laplacian f). Taking each
 * momentum with both signs cancels the noise of first order. */
static void score_matching(const bl_context *ctx, const bl_contrast *c)
{
    const bl_chains *chains = c->chains;
    const int size = ROWS * chains->field->dimensions;
    float *force = chains->now.force, *moved = chains->now.points;
    bl_field_energy(ctx, chains->field, c->data, ROWS, chains->now.energy, force);
    bl_fill_normals(ctx, c->stream, chains->momentum, size);
    raise_data(ctx, c);
    for (int sign = -1; sign <= 1; sign += 2) {
        for (int at = 0; at < size; at++)
            moved[at] = c->data[at] + BL_SCORE_STEP * (BL_SCORE_STEP / 2 * force[at] +
                                                       (float)sign * chains->momentum[at]);
        add_tilts(ctx, c, moved, 0.5F);
    }
}

/* Adds the gradient of the log loss of calling these points data (sign -1) or noise (sign 1). */
static void add_log_loss(const bl_context *ctx, const bl_contrast *c, const float *points,
                         float sign)
{
    float odds[ROWS];
    bl_field_tilt(ctx, c->chains->field, points, ROWS, odds, NULL);
    for (int i = 0; i < ROWS; i++)
        odds[i] = BL_MIN(-sign * odds[i], 40);
    ctx->kernels->elementary->exp32(odds, ROWS, odds);
    for (int i = 0; i < ROWS; i++)
        odds[i] = 1.0F / ROWS / (1 + odds[i]);
    add_found(ctx, c, odds, sign);
}

/* The noise is the Gaussian, so the logit is the tilt, whose bias stands in for log Z. */
static void noise_contrastive(const bl_context *ctx, const bl_contrast *c)
{
    float *noise = c->chains->now.points;
    bl_fill_normals(ctx, c->stream, noise, ROWS * c->chains->field->dimensions);
    clear_gradient(c);
    add_log_loss(ctx, c, c->data, -1);
    add_log_loss(ctx, c, noise, 1);
}

static const ballast_option sampler_option =
    BL_CHOICE_OPTION("sampler", "langevin", "hmc|langevin", "the kind of the sampler's layers");
static const ballast_option layers_option =
    BL_INTEGER_OPTION("steps", "3", 0, BL_MAX_DYNAMICS_LAYERS,
                      "how many such layers; 0 leaves them out, and is quicker");
static const ballast_option moves_option = BL_INTEGER_OPTION(
    "steps", "3", 1, BL_MAX_DYNAMICS_LAYERS, "the moves of a chain in each training step");

bl_dynamics bl_option_dynamics(bl_options *options, const bl_estimator *estimator)
{
    const ballast_option *steps = bl_own_option(&estimator->about, "steps");
    return (bl_dynamics){.hamiltonian = steps && bl_option_choice(options, &sampler_option) == 0,
                         .layers = steps ? (int)bl_option_integer(options, steps) : 0};
}

static const bl_estimator ade = {{"ade", BALLAST_ENERGY_ESTIMATOR,
                                  "adversarial dynamics embedding, which learns the sampler too",
                                  .options = BL_OPTIONS(&sampler_option, &layers_option)},
                                 .learns_dynamics = true,
                                 .contrast = adversarial};
static const bl_estimator cd = {{"cd", BALLAST_ENERGY_ESTIMATOR,
                                 "contrastive divergence: chains start at the data",
                                 .options = BL_OPTIONS(&sampler_option, &moves_option)},
                                .contrast = contrastive};
static const bl_estimator pcd = {{"pcd", BALLAST_ENERGY_ESTIMATOR,
                                  "the same with chains that persist",
                                  .options = BL_OPTIONS(&sampler_option, &moves_option)},
                                 .contrast = persistent};
static const bl_estimator score = {{"score", BALLAST_ENERGY_ESTIMATOR, "score matching"},
                                   .contrast = score_matching};
static const bl_estimator nce = {{"nce", BALLAST_ENERGY_ESTIMATOR, "noise-contrastive estimation"},
                                 .contrast = noise_contrastive};

const ballast_method *const bl_estimators[] = {&ade.about,   &cd.about,  &pcd.about,
                                               &score.about, &nce.about, NULL};
