#include "weigh/label_shift.h"

#include <inttypes.h>
#include <math.h>

#include "base/elementary.h"
#include "learn/calibrate.h"
#include "learn/crossfit.h"
#include "linalg/vector.h"
#include "stats/figure.h"
#include "stats/frequency.h"
#include "table/classes.h"
#include "weigh/weights.h"

#define METHODS(X) X(bl_em_method) X(bl_bbse_method) X(bl_rlls_method)

BL_METHOD_LIST(bl_label_methods, bl_label_method, METHODS);

static const double SINGULAR = 1e-8;
static const double NO_WEIGHT = 1e-6;
/* A class weight with this error might as well be 0 or 2. */
static const double VAGUE_WEIGHT = 0.4;
/* Two estimates of a share conflict if they are this many standard errors apart, and then still
 * differ by this much in the class's weight. */
static const double CONFLICT_ERRORS = 4, CONFLICT_WEIGHT = 0.05;

bool bl_classes_for_shift(bl_context *ctx, bl_pool *pool, const bl_table *source, bl_table *out)
{
    const int64_t *rows = bl_class_counts(ctx, pool, source);
    const double *weight = rows ? bl_class_weights(ctx, pool, source) : NULL;
    int declared = source->classes.count, k = 0;
    const char **names = BL_NEW(pool, const char *, declared);
    int32_t *position = BL_NEW(pool, int32_t, declared);
    bool *empty = BL_NEW(pool, bool, declared);
    if (!weight || !bl_ok(ctx))
        return false;
    for (int j = 0; j < declared; j++) {
        empty[j] = rows[j] == 0;
        if (empty[j])
            continue;
        if (!(weight[j] > 0))
            return bl_fail(ctx, BALLAST_ERR_INPUT,
                           "the prior weights of class %s add up to %g, so it has no share to "
                           "correct; remove its rows, or give them a positive sum",
                           source->classes.names[j], weight[j]);
        position[j] = k;
        names[k++] = source->classes.names[j];
    }
    if (k < 2)
        return bl_fail(
            ctx, BALLAST_ERR_INPUT,
            "the source has only one class (%s), and label shift needs two or more; check {label}",
            names[0]);
    if (k > BL_MAX_SHIFT_CLASSES)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "the source has %d classes, and label shift takes at most %d; check "
                       "{label}, or merge rare classes",
                       k, BL_MAX_SHIFT_CLASSES);
    *out = *source;
    if (k == declared)
        return true;

    bl_warn(ctx,
            "the source has no rows of %s: no share or weight is estimated for it, and the target "
            "is taken to have none either",
            bl_name_classes(pool, &source->classes, empty));
    int32_t *label = BL_NEW(pool, int32_t, source->rows.count);
    for (int64_t row = 0; label && row < source->rows.count; row++)
        label[row] = position[source->label[row]];
    out->label = label;
    out->classes = (bl_classes){.count = k, .names = names, .numeric = source->classes.numeric};
    return bl_ok(ctx);
}

static bool calibrate(bl_context *ctx, const bl_predictions *source, const bl_predictions *target,
                      double *fitted)
{
    BL_SCRATCH(scratch, ctx);
    int k = source->table->classes.count;
    bl_temperature temperature = {.classes = k, .inverse = 1, .bias = BL_NEW(scratch, double, k)};
    if (!temperature.bias ||
        !bl_calibrate_temperature(ctx, source->table, source->scores, &temperature))
        return false;
    bl_apply_temperature(&temperature, source->scores, source->table->rows.count);
    bl_apply_temperature(&temperature, target->scores, target->table->rows.count);
    *fitted = 1 / temperature.inverse;
    return true;
}

static bool turn_into_probabilities(bl_pool *pool, bl_predictions *side, int k)
{
    if (side->choice)
        return true;
    int64_t rows = side->table->rows.count;
    double *probability = bl_outputs(k) == k ? side->scores : BL_NEW(pool, double, rows *k);
    if (!probability)
        return false;
    bl_probabilities(pool->ctx, side->scores, rows, k, probability);
    side->scores = probability;
    return true;
}

static const char *name_confused(bl_pool *pool, const bl_table *source,
                                 const bl_confusion *confusion)
{
    bool *confused = BL_NEW(pool, bool, confusion->classes);
    if (!confused)
        return "";
    for (int j = 0; j < confusion->classes; j++)
        confused[j] = fabs(confusion->inverse.weakest[j]) > 0.1;
    return bl_name_classes(pool, &source->classes, confused);
}

static bool identify(bl_context *ctx, bl_pool *pool, const bl_predictions *source,
                     const bl_predictions *target, bl_confusion *confusion)
{
    if (!bl_confusion_of(ctx, pool, source, target, confusion))
        return false;
    if (confusion->inverse.smallest >= SINGULAR * confusion->inverse.largest)
        return true;
    return bl_fail(ctx, BALLAST_ERR_UNCORRECTABLE,
                   "the confusion matrix is singular: different shares of %s give the same "
                   "predictions; %s, or merge classes",
                   name_confused(pool, source->table, confusion),
                   source->choice ? "use probabilities rather than predicted classes"
                                  : "use a better classifier or more telling features");
}

static bool warn_if_fragile(bl_context *ctx, const bl_table *source, const bl_confusion *confusion)
{
    BL_SCRATCH(scratch, ctx);
    const int64_t *rows = bl_class_counts(ctx, scratch, source);
    if (!rows)
        return false;
    int64_t fewest = INT64_MAX;
    for (int j = 0; j < confusion->classes; j++)
        fewest = BL_MIN(fewest, rows[j]);
    if (confusion->inverse.smallest < 2 / sqrt((double)fewest))
        bl_warn(ctx,
                "the confusion matrix is ill-conditioned for a smallest class of %" PRId64
                " rows (least singular value %.3g): the shares of %s are uncertain; more labelled "
                "rows or a better classifier would help",
                fewest, confusion->inverse.smallest, name_confused(scratch, source, confusion));
    return true;
}

/* Move probabilities from the source's class shares to halfway to the target's. */
static void move_probabilities(const bl_predictions *side, const bl_label_shift *shift)
{
    int k = shift->confusion.classes;
    for (int64_t row = 0; row < side->table->rows.count; row++) {
        double *probability = side->scores + row * k;
        for (int j = 0; j < k; j++)
            probability[j] *= 1 + shift->class_weight[j];
        bl_scale_to_sum_one(probability, k);
    }
}

static bool warn_of_conflicts(bl_context *ctx, const bl_label_method *method,
                              const bl_classes *classes, const bl_label_shift *shift,
                              const double *unbiased)
{
    BL_SCRATCH(scratch, ctx);
    int k = classes->count;
    bool *impossible = BL_NEW(scratch, bool, k);
    bool *disputed = BL_NEW(scratch, bool, k);
    if (!bl_ok(ctx))
        return false;
    for (int j = 0; j < k; j++) {
        double margin =
            CONFLICT_ERRORS * shift->error[j] + CONFLICT_WEIGHT * shift->source_prior[j];
        impossible[j] = unbiased[j] < -margin;
        disputed[j] = fabs(unbiased[j] - shift->target_prior[j]) > margin;
    }
    const char *named = bl_name_classes(scratch, classes, impossible);
    if (*named)
        bl_warn(ctx,
                "no mix of the source's classes gives the target's predictions (it would take a "
                "negative share of %s), so more than the class shares has changed; try weigh "
                "covariate",
                named);
    else if (!method->shrinks && *(named = bl_name_classes(scratch, classes, disputed)))
        bl_warn(ctx,
                "%s and the confusion matrix disagree on the share of %s: the probabilities are "
                "poorly calibrated, or more than the class shares has changed; compare with "
                "{method=bbse} or another learner",
                method->about.name, named);
    return true;
}

/* The threshold is what the largest of k normal errors exceeds about 1 time in 100. */
static void find_moved_classes(bl_label_shift *shift, const double *unbiased)
{
    int k = shift->confusion.classes;
    double threshold = sqrt(2 * bl_log(15.0 * k));
    for (int j = 0; j < k; j++) {
        shift->moved[j] = fabs(unbiased[j] - shift->source_prior[j]) >
                          threshold * shift->change_error[j] + NO_WEIGHT;
        shift->shifted |= shift->moved[j];
    }
}

/* Intervals lie around the confusion matrix's own solution, which needs no calibration to be
 * unbiased and has a known variance, and are stretched to take in the method's estimate. */
static bool add_intervals(bl_context *ctx, const bl_label_method *method,
                          const bl_predictions *source, const bl_predictions *target,
                          bl_label_shift *shift)
{
    BL_SCRATCH(scratch, ctx);
    bl_confusion confusion = shift->confusion;
    if (method->calibrates) {
        move_probabilities(source, shift);
        move_probabilities(target, shift);
        if (!identify(ctx, scratch, source, target, &confusion))
            return false;
    }
    double *unbiased = BL_NEW(scratch, double, confusion.classes);
    if (!unbiased)
        return false;
    bl_apply(confusion.inverse.matrix, confusion.classes, confusion.predicted, unbiased);
    if (!bl_confusion_errors(ctx, source, target, &confusion, unbiased, shift->error,
                             shift->change_error))
        return false;

    /* A class that is never seen in m rows may still have a share of 3 / m. */
    double unseen = fmin(3 / bl_effective_size(bl_weight_sums_of(ctx, target->table, NULL)), 1);
    for (int64_t j = 0; j < confusion.classes; j++) {
        double centre = fmin(fmax(unbiased[j], 0), 1), half = BL_NORMAL_975 * shift->error[j];
        double lower = fmin(fmin(centre - half, 1 - unseen), shift->target_prior[j]);
        double upper = fmax(fmax(centre + half, unseen), shift->target_prior[j]);
        shift->interval[2 * j] = fmax(lower, 0);
        shift->interval[2 * j + 1] = fmin(upper, 1);
    }
    find_moved_classes(shift, unbiased);
    return warn_of_conflicts(ctx, method, &source->table->classes, shift, unbiased);
}

static bool find_shares(bl_context *ctx, const bl_label_method *method,
                        const bl_predictions *target, bl_label_shift *shift)
{
    const bl_confusion *confusion = &shift->confusion;
    int k = confusion->classes;
    for (int j = 0; j < k; j++)
        shift->source_prior[j] = confusion->class_total[j];
    bl_scale_to_sum_one(shift->source_prior, k);
    if (!method->estimate(ctx, target, shift))
        return false;
    bl_scale_to_sum_one(shift->target_prior, k);
    for (int64_t j = 0; j < k; j++) {
        shift->class_weight[j] = shift->target_prior[j] / shift->source_prior[j];
        double missed =
            bl_dot(confusion->matrix + j * k, shift->target_prior, k) - confusion->predicted[j];
        shift->residual += missed * missed;
    }
    shift->residual = sqrt(shift->residual);
    return true;
}

bool bl_estimate_class_weights(bl_context *ctx, bl_pool *pool, const bl_label_method *method,
                               bl_predictions *source, bl_predictions *target,
                               bl_label_shift *shift)
{
    if (method->calibrates && source->choice)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "{method=%s} needs probabilities, and these predictions are classes; use "
                       "{method=bbse} or rlls",
                       method->about.name);
    int k = source->table->classes.count;
    *shift = (bl_label_shift){0};
    shift->source_prior = BL_NEW(pool, double, k);
    shift->target_prior = BL_NEW(pool, double, k);
    shift->class_weight = BL_NEW(pool, double, k);
    shift->error = BL_NEW(pool, double, k);
    shift->change_error = BL_NEW(pool, double, k);
    shift->moved = BL_NEW(pool, bool, k);
    shift->interval = BL_NEW(pool, double, 2 * (int64_t)k);
    return bl_ok(ctx) &&
           (!method->calibrates || calibrate(ctx, source, target, &shift->temperature)) &&
           turn_into_probabilities(pool, source, k) && turn_into_probabilities(pool, target, k) &&
           identify(ctx, pool, source, target, &shift->confusion) &&
           warn_if_fragile(ctx, source->table, &shift->confusion) &&
           find_shares(ctx, method, target, shift);
}

bool bl_estimate_label_shift(bl_context *ctx, bl_pool *pool, const bl_label_method *method,
                             bl_predictions source, bl_predictions target, bl_label_shift *shift)
{
    const double *const logits[] = {source.scores, target.scores};
    const bool done = bl_estimate_class_weights(ctx, pool, method, &source, &target, shift) &&
                      add_intervals(ctx, method, &source, &target, shift);
    bl_release(pool, source.scores == logits[0] ? NULL : source.scores);
    bl_release(pool, target.scores == logits[1] ? NULL : target.scores);
    return done;
}

bool bl_spare_uncertain_classes(bl_context *ctx, const bl_classes *classes, bl_label_shift *shift)
{
    BL_SCRATCH(scratch, ctx);
    const int k = classes->count;
    bool *spared = BL_NEW(scratch, bool, k), *absent = BL_NEW(scratch, bool, k);
    if (!spared || !absent)
        return false;
    double before = 0, after = 0; /* the shares of the other classes */
    for (int j = 0; j < k; j++) {
        absent[j] = shift->class_weight[j] < NO_WEIGHT;
        spared[j] = !shift->moved[j] &&
                    (absent[j] || shift->change_error[j] > VAGUE_WEIGHT * shift->source_prior[j]);
        before += spared[j] ? 0 : shift->source_prior[j];
        after += spared[j] ? 0 : shift->target_prior[j];
    }
    const char *named = bl_name_classes(scratch, classes, absent);
    if (*named)
        bl_warn(ctx, "the target share of %s is at the boundary, 0", named);
    if (!*(named = bl_name_classes(scratch, classes, spared)))
        return bl_ok(ctx);
    bl_warn(ctx,
            "the rows say too little about the share of %s, so the weight stays 1 there; more "
            "labelled rows would help",
            named);
    for (int j = 0; j < k; j++)
        shift->class_weight[j] =
            spared[j] || !(after > 0) ? 1 : shift->class_weight[j] * before / after;
    return true;
}
