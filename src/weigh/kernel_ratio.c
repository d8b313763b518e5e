#include "weigh/kernel_ratio.h"

#include <math.h>

#include "weigh/basis.h"
#include "weigh/kernel_search.h"
#include "weigh/weights.h"

enum { TARGET_ROWS_PER_EXTRA_CENTRE = 10 };

static const double LEAST_REACHED = 0.1;

const ballast_option bl_centres_option = BL_INTEGER_OPTION(
    "centres", NULL, 1, 100000, "kernel centres; default 100, or 400 if that is better");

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
static bool leave_out_rows(bl_kernel_search *s, bl_table all[BL_SIDES])
{
    bl_context *ctx = s->pool->ctx;
    BL_SCRATCH(scratch, ctx);
    bl_table *target = &all[BL_TARGET];
    bl_basis cells;
    double *weight = BL_NEW(s->pool, double, target->rows.count);
    if (!weight ||
        !bl_basis_create(scratch, &s->centres, BL_MIN(s->centres.count, BL_FIRST_CENTRES),
                         bl_kernel_width(s, 0), &cells) ||
        !(s->unreached = bl_find_unreached(s->pool, &cells, &all[BL_SOURCE], target)))
        return false;
    for (int64_t row = 0; row < target->rows.count; row++)
        weight[row] = !s->unreached[row];
    const bl_weight_sums sums = bl_weight_sums_of(ctx, target, weight);
    bool enough = sums.final > LEAST_REACHED * sums.prior;
    s->reached_share = enough ? sums.final / sums.prior : 1;
    for (int64_t row = 0; row < target->rows.count; row++)
        weight[row] = enough && s->unreached[row] ? 0 : bl_row_weight(target, row);
    for (int i = 0; i < s->centres.count; i++)
        if (bl_layout_holds(target->rows, s->centres.ids[i]))
            weight[s->centres.ids[i] - target->rows.first] = 0;
    target->weight = weight;
    return bl_ok(ctx);
}

static bool place_centres(bl_kernel_search *s, int asked)
{
    const bl_table *target = s->shift->target;
    int64_t wanted = asked;
    if (!asked)
        wanted = target->rows.total >= (int64_t)BL_MORE_CENTRES * TARGET_ROWS_PER_EXTRA_CENTRE
                     ? BL_MORE_CENTRES
                     : BL_FIRST_CENTRES;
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
static double *predict(const bl_kernel_search *s, bl_pool *pool, const bl_kernel_candidate *chosen,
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
    bool done = bl_basis_create(scratch, &s->centres, chosen->bumps,
                                bl_kernel_width(s, chosen->width), &basis) &&
                bl_basis_run(&basis, table, &pass, NULL);
    return done ? out.ratios : NULL;
}

static void report(const bl_kernel_search *s, const bl_kernel_candidate *best, bool kept,
                   json_t *fit)
{
    json_object_set_new(fit, "centres", json_integer(best->bumps));
    json_object_set_new(fit, "width", bl_json_real(bl_kernel_width(s, best->width)));
    if (s->method->ridges)
        json_object_set_new(fit, "ridge", bl_json_real(s->method->ridges[best->ridge]));
    json_object_set_new(fit, "gain", bl_json_real(best->score.gain));
    json_object_set_new(fit, "gain_se", bl_json_real(best->score.error));
    json_object_set_new(fit, "reached", bl_json_real(s->reached_share));
    json_object_set_new(fit, "kept", json_boolean(kept));
}

bool bl_kernel_ratios(bl_context *ctx, bl_pool *pool, const bl_kernel_method *method,
                      const bl_shift *shift, bl_ratios *ratios)
{
    BL_SCRATCH(scratch, ctx);
    int asked = (int)bl_option_integer(shift->options, &bl_centres_option);
    bl_kernel_search s = {.pool = scratch, .method = method, .shift = shift};
    bl_table all[BL_SIDES];
    bl_kernel_candidate best = {0};
    if (!place_centres(&s, asked) ||
        !label_with_folds(scratch, shift->source, shift->source_fold, shift->folds,
                          &all[BL_SOURCE]) ||
        !label_with_folds(scratch, shift->target, shift->target_fold, shift->folds,
                          &all[BL_TARGET]) ||
        !leave_out_rows(&s, all) || !bl_choose_kernel_model(&s, all, asked > 0, &best))
        return false;

    bool kept = bl_beats_no_shift(&best);
    report(&s, &best, kept, ratios->fit);
    ratios->source = predict(&s, pool, kept ? &best : NULL, &all[BL_SOURCE]);
    ratios->target =
        ratios->source ? predict(&s, pool, kept ? &best : NULL, &all[BL_TARGET]) : NULL;
    for (int64_t row = 0; ratios->target && row < all[BL_TARGET].rows.count; row++)
        if (s.unreached[row])
            ratios->target[row] = BL_UNREACHED_RATIO;
    return ratios->target != NULL;
}
