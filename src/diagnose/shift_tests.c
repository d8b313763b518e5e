#include "diagnose/shift_tests.h"

#include <math.h>

#include "base/elementary.h"
#include "diagnose/loss_split.h"

/* Chance exceeds three errors about once in 700 times, in the one direction that counts. */
static const double SIGNIFICANT_ERRORS = 3;
/* That of a normal mean which moves by 0.07 sd, for a domain AUC of 0.52. */
static const double LEAST_DIVERGENCE = 0.005;
/* Some class exceeds the bar for shares by chance less than once in so many times. */
static const double SHARE_ODDS = 200;
static const double LEAST_LOG_ODDS = 0.1;
/* For a continuous label: in its sds, and in those of its noise. */
static const double LEAST_MOVE = 0.07, LEAST_NOISE = 0.05, WIDEST_GAP = 4;

typedef struct tester {
    bl_context *ctx;
    const bl_shift_sides *sides;
    const bl_shift_models *models;
    int classes;
    double least; /* the divergence that matters in a test about classes */
    double noise; /* the sd of a continuous label about the models' predictions */
    double *score[BL_SIDES], *factor[BL_SIDES];
} tester;

static const double *probability_at(const tester *e, int model, int side, int64_t row)
{
    return e->models->probability[model][side] + row * e->classes;
}

static bl_shift_test judge(bl_score_gap gap, double least)
{
    return (bl_shift_test){gap.figure,
                           bl_gap_exceeds(gap, SIGNIFICANT_ERRORS) && gap.figure.value > least};
}

static bool compare_scores(const tester *e, bl_shift_test *test)
{
    *test = judge(bl_compare_scores(e->ctx, e->sides->labelled, e->factor, e->score), e->least);
    return bl_ok(e->ctx);
}

/* Keeps the class with the strongest evidence, and one that differs before any that does not. */
static void test_shares(const tester *e, bl_shift_tests *tests)
{
    const double bar = sqrt(2 * bl_log(SHARE_ODDS * e->classes));
    const bl_figure *source = e->sides->shares[BL_SOURCE], *target = e->models->target_shares;
    double strongest = -1;
    /* Two classes tie, and then the second is the one that people speak of. */
    for (int k = e->classes == 2; k < e->classes; k++) {
        const bl_figure gap = bl_independent_difference(target[k], source[k]);
        const double size = fabs(gap.value), middle = (source[k].value + target[k].value) / 2;
        const double errors = size > 0 ? size / gap.se : 0;
        const bool differs = errors > bar && size > LEAST_LOG_ODDS * middle * (1 - middle);
        if (differs != tests->shares.differs ? differs : errors > strongest) {
            tests->shares = (bl_shift_test){gap, differs};
            tests->moved_class = k;
            strongest = errors;
        }
    }
    const bl_figure unseen = e->sides->unseen;
    tests->shares.differs |= unseen.value > bar * unseen.se;
}

/* How far the ratio of the features is from the one that the class shares alone would give. */
static double unexplained_ratio(const tester *e, int side, int64_t row)
{
    const double *probability = probability_at(e, BL_SOURCE, side, row);
    double implied = 0;
    for (int k = 0; k < e->classes; k++)
        implied += e->models->class_weight[k] * probability[k];
    return bl_bounded_log_ratio(e->models->ratio[side][row], implied);
}

/* p(x | y) / q(x | y), by Bayes's rule. */
static double ratio_within_class(const tester *e, int side, int64_t row)
{
    const int k = e->sides->labelled[side].label[row];
    return bl_bounded_log_ratio(
        e->models->ratio[side][row] * probability_at(e, BL_TARGET, side, row)[k],
        e->models->class_weight[k] * probability_at(e, BL_SOURCE, side, row)[k]);
}

/* Gives both sides the same class shares, and takes each class's mean score out: what differs
 * between classes is then neither signal nor noise. */
static bool align_classes(const tester *e)
{
    BL_SCRATCH(scratch, e->ctx);
    const bl_table *tables = e->sides->labelled;
    const bl_figure *share[BL_SIDES];
    const double *mean[BL_SIDES];
    for (int side = 0; side < BL_SIDES; side++) {
        share[side] = bl_class_shares(e->ctx, scratch, &tables[side]);
        mean[side] = bl_class_means(e->ctx, scratch, &tables[side], e->score[side]);
        if (!share[side] || !mean[side])
            return false;
    }
    for (int side = 0; side < BL_SIDES; side++)
        for (int64_t row = 0; row < tables[side].rows.count; row++) {
            const int k = tables[side].label[row];
            const bl_figure own = share[side][k], other = share[!side][k];
            const bool shared = own.value > 0 && other.value > 0;
            const double mine = own.value * own.rows, theirs = other.value * other.rows;
            e->factor[side][row] = shared ? other.value / (own.value + other.value) : 0;
            if (shared)
                e->score[side][row] -=
                    (mine * mean[side][k] + theirs * mean[!side][k]) / (mine + theirs);
        }
    return true;
}

static bool test_within_by(const tester *e, double (*score)(const tester *, int, int64_t),
                           bl_shift_test *test)
{
    const bl_table *tables = e->sides->labelled;
    for (int side = 0; side < BL_SIDES; side++)
        for (int64_t row = 0; row < tables[side].rows.count; row++) {
            e->score[side][row] = score(e, side, row);
            e->factor[side][row] =
                side == BL_SOURCE ? e->models->class_weight[tables[side].label[row]] : 1;
        }
    return (!tables[BL_TARGET].label || align_classes(e)) && compare_scores(e, test);
}

/* The second score can see any change, but the first is less noisy and needs no target labels. */
static bool test_within(const tester *e, bl_shift_test *test)
{
    return test_within_by(e, unexplained_ratio, test) &&
           (test->differs || !e->sides->labelled[BL_TARGET].label ||
            test_within_by(e, ratio_within_class, test));
}

static double trust_in_target(const tester *e, int side, int64_t row)
{
    const bl_table *tables = e->sides->labelled;
    const double nearby = (double)tables[BL_TARGET].rows.total * e->models->ratio[side][row];
    return nearby / (nearby + (double)tables[BL_SOURCE].rows.total);
}

/* How much more the row's class favours the target's model than was to be expected at its x. The
 * expectation trusts each model by the rows that it had there. */
static double surprise(const tester *e, int side, int64_t row)
{
    const bl_table *tables = e->sides->labelled;
    const double *source = probability_at(e, BL_SOURCE, side, row);
    const double *target = probability_at(e, BL_TARGET, side, row);
    const double trust = trust_in_target(e, side, row);
    double sum = 0;
    for (int k = 0; k < e->classes; k++) {
        const double expected = source[k] + trust * (target[k] - source[k]);
        sum += ((tables[side].label[row] == k) - expected) *
               bl_bounded_log_ratio(target[k], source[k]);
    }
    return sum;
}

/* The same for a continuous label, as if its noise were normal. */
static double response_surprise(const tester *e, int side, int64_t row)
{
    const double source = e->models->predicted[BL_SOURCE][side][row];
    const double gap = e->models->predicted[BL_TARGET][side][row] - source;
    const double expected = source + trust_in_target(e, side, row) * gap;
    /* Bounded as log ratios are, so that one wild prediction cannot hide a shift. */
    return (e->sides->labelled[side].response[row] - expected) / e->noise *
           fmin(fmax(gap / e->noise, -WIDEST_GAP), WIDEST_GAP);
}

/* Doubly robust: a covariate shift biases it only by the error of the ratios times that of the
 * probabilities. */
static bool test_rule(const tester *e, bl_shift_test *test)
{
    BL_SCRATCH(scratch, e->ctx);
    tester shared = *e;
    for (int side = 0; side < BL_SIDES; side++) {
        const int64_t rows = e->sides->labelled[side].rows.count;
        shared.factor[side] = bl_shared_factors(scratch, side, e->models->ratio[side], rows);
        for (int64_t row = 0; row < rows; row++)
            e->score[side][row] =
                (e->sides->labelled[side].response ? response_surprise : surprise)(e, side, row);
    }
    return bl_ok(e->ctx) && compare_scores(&shared, test);
}

/* A change in a rare class is small on average over the rows, and matters all the same. */
static double least_divergence_for(const bl_figure *shares, int classes)
{
    double entropy = 0;
    for (int k = 0; k < classes; k++)
        entropy -= shares[k].value * bl_log(shares[k].value);
    return LEAST_DIVERGENCE * BL_MIN(entropy / M_LN2, 1);
}

static bool test_response(tester *e, bl_shift_tests *tests)
{
    bl_mean label[BL_SIDES];
    double noise = 0;
    for (int side = 0; side < BL_SIDES; side++) {
        const bl_table *whole = &e->sides->whole[side], *table = &e->sides->labelled[side];
        label[side] = bl_mean_of(e->ctx, whole, NULL, whole->response);
        tests->label_mean[side] = label[side].value;
        for (int64_t row = 0; row < table->rows.count; row++)
            e->score[side][row] = table->response[row] - e->models->predicted[side][side][row];
        noise += bl_mean_of(e->ctx, table, NULL, e->score[side]).variance / BL_SIDES;
    }
    const double spread = sqrt(label[BL_SOURCE].variance);
    const bl_figure move = bl_tested_difference(&label[BL_TARGET], &label[BL_SOURCE]);
    tests->shares = (bl_shift_test){
        move, fabs(move.value) > fmax(SIGNIFICANT_ERRORS * move.se, LEAST_MOVE * spread)};
    /* Where the label is nearly exact, two fits differ by more than its noise for no reason. */
    e->noise = fmax(sqrt(noise), LEAST_NOISE * spread);
    e->least = LEAST_DIVERGENCE;
    return test_rule(e, &tests->rule);
}

bool bl_test_shift(bl_context *ctx, const bl_shift_sides *sides, const bl_shift_models *models,
                   bl_shift_tests *tests)
{
    BL_SCRATCH(scratch, ctx);
    const bl_shift_test unasked = {{NAN, NAN}};
    tester e = {ctx, sides, models, sides->labelled[BL_SOURCE].classes.count};
    *tests =
        (bl_shift_tests){judge(models->domain.gap, LEAST_DIVERGENCE), unasked, unasked, unasked};
    for (int side = 0; side < BL_SIDES; side++) {
        e.score[side] = BL_NEW(scratch, double, sides->sample[side].rows.count);
        e.factor[side] = BL_NEW(scratch, double, sides->sample[side].rows.count);
    }
    if (!bl_ok(ctx))
        return false;
    if (sides->labelled[BL_TARGET].response)
        return test_response(&e, tests);
    if (!models->target_shares)
        return true;
    e.least = least_divergence_for(sides->shares[BL_SOURCE], e.classes);
    test_shares(&e, tests);
    return test_within(&e, &tests->within) &&
           (!sides->labelled[BL_TARGET].label || test_rule(&e, &tests->rule));
}
