#include "weigh/kernel_search.h"

#include <math.h>

#include "table/checkpoint.h"
#include "weigh/domain.h"

enum {
    COARSE_ROWS = 16384, /* a side, for the search over all widths */
    WIDTHS = 9,
    NEAR_RIDGES = 3, /* tried on a basis so large that each solve counts */
    EXPECTED_TRIALS = 11
};

static const double WIDEST = 2; /* times the median distance; every second width halves it */
/* A candidate must lead by more than rounding, so that the input's units cannot decide a tie. */
static const double LEAD = 1e-7;

double bl_kernel_width(const bl_kernel_search *s, int steps)
{
    return WIDEST * s->median * sqrt(ldexp(1, -steps));
}

bool bl_beats_no_shift(const bl_kernel_candidate *tried)
{
    return tried->score.gain > 2 * tried->score.error + LEAD;
}

/* With heavy tails the highest score may be all noise, and must not crowd out a sure one. */
static bool is_better(const bl_kernel_candidate *tried, const bl_kernel_candidate *best)
{
    if (bl_beats_no_shift(tried) != bl_beats_no_shift(best))
        return bl_beats_no_shift(tried);
    return tried->score.gain > best->score.gain + LEAD;
}

static bool fit_models(const bl_kernel_search *s, bl_pool *pool, bl_kernel_fit *fit)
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
static bool try_basis(bl_kernel_search *s, const bl_table *sides, bl_kernel_candidate *tried)
{
    bl_context *ctx = s->pool->ctx;
    BL_SCRATCH(scratch, ctx);
    bl_basis basis;
    bl_kernel_fit fit = {.basis = &basis,
                         .source = &sides[BL_SOURCE],
                         .target = &sides[BL_TARGET],
                         .folds = s->shift->folds,
                         .clip = s->shift->clip / s->reached_share,
                         .ridge_count = BL_MAX(s->method->ridge_count, 1)};
    int first = 0;
    if (tried->bumps > BL_MORE_CENTRES && fit.ridge_count > NEAR_RIDGES) {
        first = BL_MIN(tried->ridge, fit.ridge_count - NEAR_RIDGES);
        fit.ridge_count = NEAR_RIDGES;
    }
    fit.ridges = s->method->ridges ? s->method->ridges + first : NULL;
    bl_kernel_score scores[BL_MAX_RIDGES];
    if (!bl_basis_create(scratch, &s->centres, tried->bumps, bl_kernel_width(s, tried->width),
                         &basis) ||
        !fit_models(s, scratch, &fit) ||
        !bl_score_kernel_fit(&fit, s->method->by_likelihood, scores))
        return false;

    tried->score.gain = -INFINITY;
    tried->ridge = first;
    for (int ridge = 0; ridge < fit.ridge_count; ridge++) {
        scores[ridge].error *= s->shift->dependence;
        bl_kernel_candidate next = {tried->bumps, tried->width, first + ridge, scores[ridge]};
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
    bl_kernel_candidate *tried;
} trial;

static void describe_trial(bl_state *state, void *user)
{
    const trial *work = user;
    bl_kernel_candidate *tried = work->tried;
    BL_STATE(state, tried->ridge);
    BL_STATE(state, tried->score);
    BL_STATE(state, tried->size);
    tried->coefficients =
        bl_state_copy(state, work->pool, tried->coefficients, tried->size, sizeof(double));
}

static bool try_or_recall(bl_kernel_search *s, const bl_table *sides, bl_kernel_candidate *tried)
{
    bl_context *ctx = s->pool->ctx;
    BL_LOOP(loop);
    trial work = {s->pool, tried};
    s->trials++;
    return bl_loop_open(ctx, &loop, "basis", describe_trial, &work) &&
           (tried->coefficients || (try_basis(s, sides, tried) && bl_loop_finish(&loop))) &&
           bl_progress(ctx, BL_MIN(s->trials, EXPECTED_TRIALS - 1), EXPECTED_TRIALS);
}

/* *best becomes the candidate of this size and width, if there is one and it is better. */
static bool try_candidate(bl_kernel_search *s, const bl_table *sides, int bumps, int width,
                          bl_kernel_candidate *best)
{
    if (width < 0 || width >= WIDTHS)
        return true;
    bl_kernel_candidate tried = {.bumps = bumps, .width = width, .ridge = s->lowest_ridge};
    if (!try_or_recall(s, sides, &tried))
        return false;
    if (!best->coefficients || is_better(&tried, best))
        *best = tried;
    return true;
}

/* Every second width on a small basis, then those beside the best, then perhaps a larger basis. */
static bool search_coarsely(bl_kernel_search *s, const bl_table *sides, bool may_grow,
                            bl_kernel_candidate *best)
{
    int bumps = BL_MIN(s->centres.count, BL_FIRST_CENTRES);
    for (int width = 0; width < WIDTHS; width += 2)
        if (!try_candidate(s, sides, bumps, width, best))
            return false;
    int coarse = best->width;
    if (!bl_beats_no_shift(best))
        return true;
    return try_candidate(s, sides, bumps, coarse + 1, best) &&
           (best->width != coarse || try_candidate(s, sides, bumps, coarse - 1, best)) &&
           (!may_grow || bumps == s->centres.count ||
            try_candidate(s, sides, s->centres.count, best->width, best));
}

/* More rows or more centres than the coarse search had can bear narrower bumps. */
static bool refit(bl_kernel_search *s, const bl_table *sides, int bumps, bl_kernel_candidate *best)
{
    int width = best->width;
    /* Ridges are a factor of 10 apart, and 10 times the bumps want 10 times the ridge. */
    s->lowest_ridge = best->ridge + (bumps >= 10 * best->bumps);
    best->coefficients = NULL;
    do {
        if (!try_candidate(s, sides, bumps, width, best))
            return false;
        s->lowest_ridge = best->ridge;
    } while (best->width == width++);
    return true;
}

bool bl_choose_kernel_model(bl_kernel_search *s, const bl_table all[BL_SIDES], bool centres_given,
                            bl_kernel_candidate *best)
{
    bl_context *ctx = s->pool->ctx;
    BL_SCRATCH(scratch, ctx);
    bl_table sample[BL_SIDES];
    bool sampled = BL_MAX(all[BL_SOURCE].rows.total, all[BL_TARGET].rows.total) > COARSE_ROWS;
    if (!bl_sample_sides(ctx, scratch, s->shift->seed, COARSE_ROWS, all, sample) ||
        !search_coarsely(s, sample, !centres_given, best))
        return false;
    int bumps = centres_given ? s->centres.count : best->bumps;
    return (!sampled && bumps == best->bumps) || refit(s, all, bumps, best);
}
