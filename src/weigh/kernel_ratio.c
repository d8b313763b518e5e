#include "weigh/kernel_ratio.h"

#include <math.h>
#include <string.h>

#include "core/checkpoint.h"
#include "core/elementary.h"
#include "kernel/elementary.h"
#include "weigh/reach.h"
#include "weigh/weights.h"

enum {
    FIRST_CENTRES = 100,
    MORE_CENTRES = 400, /* tried unless the user gives a number */
    TARGET_ROWS_PER_EXTRA_CENTRE = 10,
    MAX_CENTRES = 20000,
    SCOUT_ROWS = 16384, /* a side, for the search over all widths */
    WIDTHS = 9,
    MAX_RIDGES = 8,
    NEAR_RIDGES = 3, /* tried on a basis so large that each solve counts */
    EXPECTED_TRIALS = 11
};

static const double WIDEST = 2; /* times the median distance; every second width halves it */
static const double LEAST_RATIO = 1e-6, LEAST_REACHED = 0.1;
/* A candidate must lead by more than rounding, so that the input's units cannot decide a tie. */
static const double LEAD = 1e-7;

const void *bl_kernel_options(bl_pool *pool, bl_options *options)
{
    int centres = 0;
    if (bl_option_given(options, "centres"))
        centres = (int)bl_option_integer(options, "centres", FIRST_CENTRES, 1, MAX_CENTRES);
    return bl_copy(pool, &centres, 1, sizeof centres);
}

typedef struct sides {
    bl_table source, target;
} sides;

typedef struct candidate {
    int bumps;
    int width; /* steps from the widest */
    int ridge;
    double gain, error;         /* the held-out score's lead over r = 1, and its standard error */
    const double *coefficients; /* a vector per fold; NULL before any trial */
    int64_t size;
} candidate;

typedef struct search {
    bl_pool *pool;
    const bl_kernel_method *method;
    const bl_shift *shift;
    bl_centres centres;
    double median;
    const uint8_t *unreached; /* per target row */
    double reached_share;     /* of the target; models are of the ratio to that part */
    int trials, lowest_ridge;
} search;

static double width_of(const search *s, int steps)
{
    return WIDEST * s->median * sqrt(ldexp(1, -steps));
}

/* ---- Held-out scores ---- */

typedef struct scoring {
    const bl_kernel_fit *fit;
    bool by_likelihood, is_target;
} scoring;

/* For each ridge, with f the row's term of the score: the sums of a f, a^2 f and a^2 f^2. */
static void add_scores(const void *user, const bl_basis_block *block)
{
    const scoring *how = user;
    const bl_kernel_fit *fit = how->fit;
    double term[BL_BLOCK_ROWS] = {0};
    for (int64_t ridge = 0; ridge < fit->ridge_count; ridge++) {
        for (int64_t i = 0; i < block->rows; i++) {
            int64_t model = ridge * fit->folds + block->table->label[block->first + i];
            double ratio = block->fitted[i * block->fitted_stride + model];
            ratio = BL_MIN(BL_MAX(ratio, LEAST_RATIO), fit->clip);
            term[i] = how->is_target || how->by_likelihood ? ratio : ratio * ratio / 2;
        }
        if (how->is_target && how->by_likelihood)
            fit->basis->ctx->kernels->elementary->log64(term, block->rows, term);
        double *sums = block->scalars + 3 * ridge;
        for (int i = 0; i < block->rows; i++) {
            double weight = bl_row_weight(block->table, block->first + i);
            sums[0] += weight * term[i];
            sums[1] += weight * weight * term[i];
            sums[2] += weight * weight * term[i] * term[i];
        }
    }
}

typedef struct mean_term {
    double mean, variance; /* the latter of that mean */
} mean_term;

static bool score_side(const search *s, const bl_kernel_fit *fit, bool is_target, mean_term *terms)
{
    const bl_table *table = is_target ? fit->target : fit->source;
    scoring how = {fit, s->method->by_likelihood, is_target};
    bl_basis_pass pass = {.models = fit->ridge_count * fit->folds,
                          .coefficients = fit->coefficients,
                          .scalars = 3 * fit->ridge_count,
                          .visit = add_scores,
                          .user = &how};
    double sums[MAX_RIDGES][3];
    bl_weight_sums weights;
    if (!bl_basis_run(fit->basis, table, &pass, (double *)sums) ||
        !bl_weight_sums_of(s->pool->ctx, table, NULL, &weights))
        return false;
    for (int ridge = 0; ridge < fit->ridge_count; ridge++) {
        double mean = sums[ridge][0] / weights.prior;
        double scatter = sums[ridge][2] - 2 * mean * sums[ridge][1] + mean * mean * weights.squares;
        terms[ridge] = (mean_term){mean, fmax(scatter, 0) / (weights.prior * weights.prior)};
    }
    return true;
}

static void rate(const search *s, mean_term source, mean_term target, candidate *tried)
{
    if (s->method->by_likelihood) {
        tried->gain = target.mean - bl_log(source.mean);
        source.variance /= source.mean * source.mean;
    } else {
        tried->gain = target.mean - source.mean - 0.5;
    }
    tried->error = sqrt(source.variance + target.variance);
}

static bool beats_no_shift(const candidate *tried)
{
    return tried->gain > 2 * tried->error + LEAD;
}

/* With heavy tails the highest score may be all noise, and must not crowd out a sure one. */
static bool is_better(const candidate *tried, const candidate *best)
{
    if (beats_no_shift(tried) != beats_no_shift(best))
        return beats_no_shift(tried);
    return tried->gain > best->gain + LEAD;
}

/* ---- The search ---- */

static bool fit_models(const search *s, bl_pool *pool, bl_kernel_fit *fit)
{
    const bl_basis *basis = fit->basis;
    int64_t models = (int64_t)fit->ridge_count * fit->folds;
    fit->coefficients = BL_NEW(pool, double, models * basis->stride);
    if (!fit->coefficients)
        return false;
    for (int64_t model = 0; model < models; model++)
        fit->coefficients[model * basis->stride + basis->bumps] = 1;
    fit->source_mean =
        bl_basis_training_means(pool, basis, fit->source, fit->folds, fit->source_total);
    if (fit->source_mean)
        fit->target_mean =
            bl_basis_training_means(pool, basis, fit->target, fit->folds, fit->target_total);
    return fit->target_mean && s->method->fit(fit);
}

/* Fit on the basis that `tried` names, and fill in the rest of it for the best ridge. A large
 * basis tries only the ridges from tried's own up, as narrower bumps want more. */
static bool try_basis(search *s, const sides *data, candidate *tried)
{
    bl_context *ctx = s->pool->ctx;
    BL_SCRATCH(scratch, ctx);
    bl_basis basis;
    bl_kernel_fit fit = {.basis = &basis,
                         .source = &data->source,
                         .target = &data->target,
                         .folds = s->shift->folds,
                         .clip = s->shift->clip / s->reached_share,
                         .ridge_count = BL_MAX(s->method->ridge_count, 1)};
    int first = 0;
    if (tried->bumps > MORE_CENTRES && fit.ridge_count > NEAR_RIDGES) {
        first = BL_MIN(tried->ridge, fit.ridge_count - NEAR_RIDGES);
        fit.ridge_count = NEAR_RIDGES;
    }
    fit.ridges = s->method->ridges ? s->method->ridges + first : NULL;
    mean_term source[MAX_RIDGES] = {0}, target[MAX_RIDGES] = {0};
    if (!bl_basis_create(scratch, &s->centres, tried->bumps, width_of(s, tried->width), &basis) ||
        !fit_models(s, scratch, &fit) || !score_side(s, &fit, false, source) ||
        !score_side(s, &fit, true, target))
        return false;

    tried->gain = -INFINITY;
    tried->ridge = first;
    for (int ridge = 0; ridge < fit.ridge_count; ridge++) {
        candidate next = {.bumps = tried->bumps, .width = tried->width, .ridge = first + ridge};
        rate(s, source[ridge], target[ridge], &next);
        if (is_better(&next, tried))
            *tried = next;
    }
    int64_t size = (int64_t)fit.folds * basis.stride;
    tried->coefficients =
        bl_copy(s->pool, fit.coefficients + (tried->ridge - first) * size, size, sizeof(double));
    tried->size = size;
    return tried->coefficients != NULL;
}

typedef struct trial {
    bl_pool *pool;
    candidate *tried;
} trial;

static void describe_trial(bl_state *state, void *user)
{
    const trial *work = user;
    candidate *tried = work->tried;
    BL_STATE(state, tried->ridge);
    BL_STATE(state, tried->gain);
    BL_STATE(state, tried->error);
    BL_STATE(state, tried->size);
    tried->coefficients =
        bl_state_copy(state, work->pool, tried->coefficients, tried->size, sizeof(double));
}

static bool try_or_recall(search *s, const sides *data, candidate *tried)
{
    bl_context *ctx = s->pool->ctx;
    BL_UNIT(unit);
    trial work = {s->pool, tried};
    s->trials++;
    return bl_unit_open(ctx, &unit, "basis", describe_trial, &work) &&
           (tried->coefficients || (try_basis(s, data, tried) && bl_unit_finish(&unit))) &&
           bl_progress(ctx, BL_MIN(s->trials, EXPECTED_TRIALS - 1), EXPECTED_TRIALS);
}

/* *best becomes the candidate of this size and width, if there is one and it is better. */
static bool challenge(search *s, const sides *data, int bumps, int width, candidate *best)
{
    if (width < 0 || width >= WIDTHS)
        return true;
    candidate tried = {.bumps = bumps, .width = width, .ridge = s->lowest_ridge};
    if (!try_or_recall(s, data, &tried))
        return false;
    if (!best->coefficients || is_better(&tried, best))
        *best = tried;
    return true;
}

/* Every second width on a small basis, then those beside the best, then perhaps a larger basis. */
static bool scout(search *s, const sides *data, bool may_grow, candidate *best)
{
    int bumps = BL_MIN(s->centres.count, FIRST_CENTRES);
    for (int width = 0; width < WIDTHS; width += 2)
        if (!challenge(s, data, bumps, width, best))
            return false;
    int coarse = best->width;
    if (!beats_no_shift(best))
        return true;
    return challenge(s, data, bumps, coarse + 1, best) &&
           (best->width != coarse || challenge(s, data, bumps, coarse - 1, best)) &&
           (!may_grow || bumps == s->centres.count ||
            challenge(s, data, s->centres.count, best->width, best));
}

/* More rows or more centres than the scout had can bear narrower bumps. */
static bool refit(search *s, const sides *data, int bumps, candidate *best)
{
    int width = best->width;
    /* Ridges are a factor of 10 apart, and 10 times the bumps want 10 times the ridge. */
    s->lowest_ridge = best->ridge + (bumps >= 10 * best->bumps);
    best->coefficients = NULL;
    do {
        if (!challenge(s, data, bumps, width, best))
            return false;
        s->lowest_ridge = best->ridge;
    } while (best->width == width++);
    return true;
}

static bool choose(search *s, const sides *all, bool centres_given, candidate *best)
{
    bl_context *ctx = s->pool->ctx;
    BL_SCRATCH(scratch, ctx);
    sides sample = *all;
    bool sampled = BL_MAX(all->source.rows.total, all->target.rows.total) > SCOUT_ROWS;
    uint64_t seed = s->shift->seed;
    if (sampled &&
        !(bl_table_sample(ctx, scratch, &all->source, seed, SCOUT_ROWS, &sample.source) &&
          bl_table_sample(ctx, scratch, &all->target, seed, SCOUT_ROWS, &sample.target)))
        return false;
    if (!scout(s, &sample, !centres_given, best))
        return false;
    int bumps = centres_given ? s->centres.count : best->bumps;
    return (!sampled && bumps == best->bumps) || refit(s, all, bumps, best);
}

/* ---- Before and after ---- */

static bool label_with_folds(bl_pool *pool, const bl_table *table, const uint8_t *fold, int folds,
                             bl_table *out)
{
    int32_t *label = BL_NEW(pool, int32_t, table->rows.count);
    for (int64_t row = 0; label && row < table->rows.count; row++)
        label[row] = fold[row];
    *out = *table;
    out->classes = (bl_classes){.count = folds};
    out->label = label;
    return label != NULL;
}

/* Take the weight from the target's unreached rows, unless that leaves too little to fit on, and
 * from the centres: each lies at the top of its own bump, and would make narrow ones look good. */
static bool leave_out_rows(search *s, sides *all)
{
    bl_context *ctx = s->pool->ctx;
    BL_SCRATCH(scratch, ctx);
    bl_table *target = &all->target;
    bl_basis cells;
    double *weight = BL_NEW(s->pool, double, target->rows.count);
    if (!weight ||
        !bl_basis_create(scratch, &s->centres, BL_MIN(s->centres.count, FIRST_CENTRES),
                         width_of(s, 0), &cells) ||
        !(s->unreached = bl_find_unreached(s->pool, &cells, &all->source, target)))
        return false;
    for (int64_t row = 0; row < target->rows.count; row++)
        weight[row] = !s->unreached[row];
    bl_weight_sums sums;
    if (!bl_weight_sums_of(ctx, target, weight, &sums))
        return false;
    bool enough = sums.final > LEAST_REACHED * sums.prior;
    s->reached_share = enough ? sums.final / sums.prior : 1;
    for (int64_t row = 0; row < target->rows.count; row++)
        weight[row] = enough && s->unreached[row] ? 0 : bl_row_weight(target, row);
    for (int i = 0; i < s->centres.count; i++)
        if (bl_layout_holds(target->rows, s->centres.ids[i]))
            weight[s->centres.ids[i] - target->rows.first] = 0;
    target->weight = weight;
    return true;
}

static bool place_centres(search *s, int asked)
{
    const bl_table *target = s->shift->target;
    int64_t wanted = asked;
    if (!asked)
        wanted = target->rows.total >= (int64_t)MORE_CENTRES * TARGET_ROWS_PER_EXTRA_CENTRE
                     ? MORE_CENTRES
                     : FIRST_CENTRES;
    wanted = BL_MAX(1, BL_MIN(wanted, target->rows.total / 2));
    if (!bl_choose_centres(s->pool->ctx, s->pool, target, s->shift->seed, (int)wanted, &s->centres))
        return false;
    if (s->centres.count < asked)
        bl_warn(s->pool->ctx,
                "using %d centres rather than %d: they must be distinct rows, and at most half of "
                "the target",
                s->centres.count, asked);
    s->median = bl_median_distance(&s->centres);
    return true;
}

typedef struct prediction {
    double *ratios;
    double highest, factor;
} prediction;

static void write_ratios(const void *user, const bl_basis_block *block)
{
    const prediction *out = user;
    for (int64_t i = 0, row = block->first; i < block->rows; i++, row++) {
        double ratio = block->fitted[i * block->fitted_stride + block->table->label[row]];
        out->ratios[row] = BL_MIN(out->factor * BL_MAX(ratio, 0), out->highest);
    }
}

/* With chosen NULL, the ratio is constant. */
static double *predict(const search *s, bl_pool *pool, const candidate *chosen,
                       const bl_table *table)
{
    BL_SCRATCH(scratch, pool->ctx);
    prediction out = {BL_NEW(pool, double, table->rows.count),
                      s->method->bounded ? s->shift->clip : INFINITY, s->reached_share};
    for (int64_t row = 0; out.ratios && row < table->rows.count; row++)
        out.ratios[row] = out.factor;
    if (!chosen || !out.ratios)
        return out.ratios;
    bl_basis basis;
    bl_basis_pass pass = {.models = s->shift->folds,
                          .coefficients = chosen->coefficients,
                          .visit = write_ratios,
                          .user = &out};
    bool done =
        bl_basis_create(scratch, &s->centres, chosen->bumps, width_of(s, chosen->width), &basis) &&
        bl_basis_run(&basis, table, &pass, NULL);
    return done ? out.ratios : NULL;
}

static void report(const search *s, const candidate *best, bool kept, json_t *fit)
{
    json_object_set_new(fit, "centres", json_integer(best->bumps));
    json_object_set_new(fit, "width", bl_json_real(width_of(s, best->width)));
    if (s->method->ridges)
        json_object_set_new(fit, "ridge", bl_json_real(s->method->ridges[best->ridge]));
    json_object_set_new(fit, "gain", bl_json_real(best->gain));
    json_object_set_new(fit, "gain_se", bl_json_real(best->error));
    json_object_set_new(fit, "reached", bl_json_real(s->reached_share));
    json_object_set_new(fit, "kept", json_boolean(kept));
}

bool bl_kernel_ratios(bl_context *ctx, bl_pool *pool, const bl_kernel_method *method,
                      const bl_shift *shift, const void *settings, bl_ratios *ratios)
{
    BL_SCRATCH(scratch, ctx);
    int asked = *(const int *)settings;
    search s = {.pool = scratch, .method = method, .shift = shift};
    sides all;
    candidate best = {0};
    if (!place_centres(&s, asked) ||
        !label_with_folds(scratch, shift->source, shift->source_fold, shift->folds, &all.source) ||
        !label_with_folds(scratch, shift->target, shift->target_fold, shift->folds, &all.target) ||
        !leave_out_rows(&s, &all) || !choose(&s, &all, asked > 0, &best))
        return false;

    bool kept = beats_no_shift(&best);
    report(&s, &best, kept, ratios->fit);
    ratios->source = predict(&s, pool, kept ? &best : NULL, &all.source);
    ratios->target = ratios->source ? predict(&s, pool, kept ? &best : NULL, &all.target) : NULL;
    for (int64_t row = 0; ratios->target && row < all.target.rows.count; row++)
        if (s.unreached[row])
            ratios->target[row] = BL_UNREACHED_RATIO;
    return ratios->target != NULL;
}
