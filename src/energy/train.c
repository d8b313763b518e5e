#include "energy/train.h"

#include <math.h>
#include <string.h>

#include "comm/collective.h"
#include "energy/anneal.h"
#include "energy/data.h"
#include "energy/frames_fit.h"
#include "energy/schedule.h"
#include "table/checkpoint.h"

enum { ROWS = BL_CONTRAST_ROWS, WATCH_BLOCKS = 2, WATCH_LEVELS = 64 };
enum { DATA_STREAM, START_STREAM, STEP_STREAM, WATCH_STREAM, BASE_STREAM };
enum { BATCH_STREAM, PROPOSAL_STREAM, CONTRAST_STREAM };

static const double sampler_rate = 0.01;

typedef struct trainer {
    const bl_energy_settings *settings;
    bl_stream stream;
    bl_energy_data data;
    bl_adam energy, sampler;
    bl_walkers walkers; /* of one lane after another */

    bl_base_mixture base;
    uint8_t frame[ROWS]; /* of the batch */
    bl_energy_field field;
    bl_proposal proposal;
    bl_chains chains;
    float *batch, *rivals, *gradient, *sampler_gradient;
} trainer;

static bool allocate(bl_pool *pool, trainer *t)
{
    const bl_energy_data *data = &t->data;
    const int d = data->space.columns;
    const bl_network network = bl_tilt_network(d);
    const bl_dynamics dynamics = t->settings->dynamics;
    const int64_t sampler_size = bl_proposal_layout_of(d, dynamics).size;
    t->batch = BL_NEW(pool, float, ROWS *d);
    t->gradient = BL_NEW(pool, float, bl_network_size(&network));
    t->rivals = BL_NEW(pool, float, BL_CONDITIONAL_CHOICES *ROWS *d);
    t->sampler_gradient = BL_NEW(pool, float, sampler_size);
    t->walkers = (bl_walkers){BL_NEW(pool, float, data->lanes.own *ROWS *d),
                              BL_NEW(pool, float, data->lanes.own)};
    return bl_adam_for(pool, bl_network_size(&network), data->lanes.count, &t->energy) &&
           bl_adam_for(pool, sampler_size, data->lanes.count, &t->sampler) &&
           bl_field_for(pool, d, t->base, NULL, &t->field) &&
           bl_proposal_for(pool, &t->field, dynamics, ROWS, &t->proposal) &&
           bl_chains_for(pool, &t->field, ROWS, &t->chains);
}

static void take_batch(const bl_context *ctx, trainer *t, const bl_lane *lane, bl_stream stream)
{
    bl_take_batch(ctx, lane, stream, ROWS, t->batch);
    bl_enter_frames(ctx, &t->field.frames, bl_substream(stream, 1), t->batch, ROWS, t->frame);
}

static bool initialize(bl_context *ctx, trainer *t)
{
    const int d = t->field.dimensions;
    const bl_stream stream = bl_substream(t->stream, START_STREAM);
    if (ctx->rank == 0)
        take_batch(ctx, t, &t->data.lanes.lane[0], stream);
    if (!bl_broadcast(ctx, t->batch, (int64_t)sizeof(float) * ROWS * d, 0))
        return false;
    bl_proposal_initialize(d, t->proposal.dynamics, t->batch, ROWS, bl_substream(stream, 1),
                           t->sampler.arrays.parameters);
    bl_tilt_initialize(d, stream, t->energy.arrays.parameters);
    bl_adam_start_average(&t->energy);
    bl_adam_start_average(&t->sampler);
    return true;
}

static void add_lane(const bl_context *ctx, trainer *t, int64_t lane, bl_stream stream)
{
    take_batch(ctx, t, &t->data.lanes.lane[lane], bl_substream(stream, BATCH_STREAM));
    const bl_contrast contrast = {
        .data = t->batch,
        .frame = t->frame,
        .stream = bl_substream(stream, CONTRAST_STREAM),
        .moves = t->settings->moves,
        .proposal = &t->proposal,
        .proposed =
            bl_proposal_draw(ctx, &t->proposal, bl_substream(stream, PROPOSAL_STREAM), true),
        .chains = &t->chains,
        .walkers = {t->walkers.points + lane * ROWS * t->field.dimensions, t->walkers.step + lane},
        .rivals = t->rivals,
        .gradient = memset(t->gradient, 0, (size_t)t->energy.size * sizeof(float))};
    t->settings->estimator->contrast(ctx, &contrast);
    bl_adam_add(ctx, &t->energy, t->gradient);
    bl_proposal_gradient(ctx, &t->proposal, t->sampler_gradient);
    /* The sampler's own loss lets it drop whole modes; having to fit the data as well does not. */
    bl_gaussians_add_misfit(ctx, &t->proposal.mixture, t->batch, ROWS, t->sampler_gradient);
    bl_adam_add(ctx, &t->sampler, t->sampler_gradient);
}

static bool take_step(bl_context *ctx, trainer *t)
{
    const int64_t step = t->energy.steps;
    const bl_stream stream = bl_substream(bl_substream(t->stream, STEP_STREAM), step);
    bl_pass_use(&t->field.pass, t->energy.arrays.parameters);
    bl_proposal_use(ctx, &t->proposal, t->sampler.arrays.parameters);
    for (int64_t lane = 0; lane < t->data.lanes.own; lane++)
        add_lane(ctx, t, lane, bl_substream(stream, t->data.lanes.lane[lane].index));

    const int steps = t->settings->iterations;
    const double decay = bl_weight_decay(t->field.dimensions, t->data.train_rows);
    if (!bl_adam_update(ctx, &t->energy, bl_scheduled(step, steps, t->settings->rate, decay)) ||
        !bl_adam_update(ctx, &t->sampler, bl_scheduled(step, steps, sampler_rate, 0)))
        return false;
    bl_proposal_confine(t->field.dimensions, t->proposal.dynamics, t->sampler.arrays.parameters);
    return true;
}

/* The averaged parameters after a round. */
typedef struct evaluation {
    double watched, trained; /* log-likelihoods of the two kinds of rows */
    bl_normalizer normalizer;
} evaluation;

/* The objective is no guide: it makes the likelihood look best when the sampler is worst. */
static bool judge(bl_context *ctx, trainer *t, evaluation *v)
{
    const bl_density density = {.space = t->data.space,
                                .base = t->base,
                                .network = t->energy.arrays.average,
                                .sampler = t->sampler.arrays.average};
    const bl_annealing annealing = {WATCH_BLOCKS, (int)BL_MIN(t->energy.steps + 1, WATCH_LEVELS),
                                    bl_substream(t->stream, WATCH_STREAM)};
    if (!bl_anneal(ctx, &density, annealing, &v->normalizer))
        return false;
    v->watched = bl_density_mean_score(ctx, &density, &t->data.watched).value - v->normalizer.log_z;
    v->trained = bl_density_mean_score(ctx, &density, &t->data.sample).value - v->normalizer.log_z;
    return bl_ok(ctx);
}

/* How the rounds have gone. Log-likelihoods are an evaluation's. */
typedef struct history {
    double start_trained, best_watched;
    int worse; /* rounds in a row */
    bool has_learned, has_ended;
} history;

typedef struct rounds {
    trainer *t;
    history so_far;
    float *network, *sampler; /* of the round that is kept */
    bl_energy_fit *fit;
} rounds;

static void describe(bl_state *state, void *user)
{
    rounds *r = user;
    trainer *t = r->t;
    bl_adam_describe(state, &t->energy);
    bl_adam_describe(state, &t->sampler);
    bl_state_rows(state, t->walkers.points, t->data.lanes.own,
                  sizeof(float) * ROWS * (size_t)t->field.dimensions);
    bl_state_rows(state, t->walkers.step, t->data.lanes.own, sizeof(float));
    BL_STATE(state, r->so_far);
    bl_state_shared(state, r->network, t->energy.size, sizeof(float));
    bl_state_shared(state, r->sampler, t->sampler.size, sizeof(float));
    BL_STATE(state, r->fit->density.step);
    BL_STATE(state, r->fit->kept_iteration);
    BL_STATE(state, r->fit->last_iteration);
    BL_STATE(state, r->fit->log_likelihood);
    BL_STATE(state, r->fit->log_z);
}

static void keep(rounds *r, const evaluation *v)
{
    const trainer *t = r->t;
    memcpy(r->network, t->energy.arrays.average, (size_t)t->energy.size * sizeof(float));
    memcpy(r->sampler, t->sampler.arrays.average, (size_t)t->sampler.size * sizeof(float));
    r->fit->density.step = v->normalizer.step;
    r->fit->kept_iteration = (int)t->energy.steps;
    r->fit->log_likelihood = v->watched;
    r->fit->log_z = v->normalizer.log_z;
}

static bool report_divergence(bl_context *ctx, const bl_energy_fit *fit, bool has_learned)
{
    if (!has_learned)
        return bl_fail(ctx, BALLAST_ERR_UNCORRECTABLE,
                       "training diverged: after %d iterations the energy fits its own rows far "
                       "worse than at the start; try a lower {rate} or another {estimator}",
                       fit->last_iteration);
    bl_warn(ctx,
            "training diverged by iteration %d, so the energy is that of iteration %d, which "
            "fitted the held-out rows best",
            fit->last_iteration, fit->kept_iteration);
    return true;
}

/* Overfitting lowers the likelihood of the watched rows alone, and divergence that of the others
 * too. A round that ties with the best, within the noise of log Z, replaces it. */
static bool close_round(bl_context *ctx, rounds *r)
{
    const double far = sqrt(r->t->field.dimensions), clearly = far / 20;
    history *s = &r->so_far;
    evaluation now;
    if (!judge(ctx, r->t, &now))
        return false;
    r->fit->last_iteration = (int)r->t->energy.steps;
    if (!isfinite(now.watched + now.trained) || now.trained < s->start_trained - far) {
        s->has_ended = true;
        return report_divergence(ctx, r->fit, s->has_learned);
    }
    s->has_learned |= now.trained > s->start_trained + clearly;
    if (now.watched + fmin(2 * now.normalizer.error, clearly) >= s->best_watched)
        keep(r, &now);
    s->worse = now.watched + clearly < s->best_watched ? s->worse + 1 : 0;
    s->best_watched = fmax(s->best_watched, now.watched);
    s->has_ended = s->worse == BL_ENERGY_PATIENCE;
    return true;
}

static bool train_rounds(bl_context *ctx, rounds *r)
{
    trainer *t = r->t;
    const int iterations = t->settings->iterations;
    evaluation start;
    if (!judge(ctx, t, &start))
        return false;
    keep(r, &start);
    r->fit->start_log_likelihood = r->so_far.best_watched = start.watched;
    r->so_far.start_trained = start.trained;

    BL_LOOP(loop);
    if (!bl_loop_open(ctx, &loop, "energy", describe, r))
        return false;
    while (t->energy.steps < iterations && !r->so_far.has_ended) {
        const int end = bl_end_of_round(r->fit->last_iteration, iterations);
        if (!take_step(ctx, t) || (t->energy.steps == end && !close_round(ctx, r)))
            return false;
        bl_progress(ctx, t->energy.steps, iterations);
        if (!bl_loop_pause(&loop))
            return false;
    }
    return bl_loop_finish(&loop);
}

bool bl_energy_train(bl_context *ctx, bl_pool *pool, const bl_table *table,
                     const bl_energy_settings *settings, bl_stream stream, bl_energy_fit *fit)
{
    BL_SCRATCH(scratch, ctx);
    trainer t = {.settings = settings, .stream = stream};
    if (!bl_prepare_energy_data(scratch, pool, table, settings, bl_substream(stream, DATA_STREAM),
                                &t.data) ||
        !bl_fit_frames(pool, &t.data, settings->gaussians, bl_substream(stream, BASE_STREAM),
                       &t.base) ||
        !allocate(scratch, &t) || !initialize(ctx, &t))
        return false;
    rounds r = {.t = &t,
                .network = BL_NEW(pool, float, t.energy.size),
                .sampler = BL_NEW(pool, float, t.sampler.size),
                .fit = fit};
    *fit = (bl_energy_fit){.density = {t.data.space, r.network, t.proposal.dynamics, r.sampler,
                                       .base = t.base, .codec = t.data.codec}};
    if (!r.network || !r.sampler || !train_rounds(ctx, &r))
        return false;
    fit->explained = t.data.coded.explained;
    fit->log_likelihood += t.data.coded.log_ratio;
    fit->start_log_likelihood += t.data.coded.log_ratio;
    return true;
}
