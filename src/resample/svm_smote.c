/* SVM-SMOTE (Nguyen et al. 2011) on a linear SVM with the squared hinge loss. The class's rows on
 * or inside the margin are the seeds: those in danger interpolate, and safe ones extrapolate. */
#include <math.h>
#include <string.h>

#include "learn/lbfgs.h"
#include "resample/interpolate.h"
#include "stats/moments.h"
#include "stats/sort.h"
#include "stats/sum.h"

enum { BETA_SHAPE = 10, MAX_EVALUATIONS = 200 };

/* The parameters are one weight per column, and then the offset. */
typedef struct svm {
    const bl_step *step;
    int label;
    const bl_moments *moments;
    double *inputs;      /* of one row, with a final 1 */
    double *block_terms; /* the gradient over one block, and then the loss */
    bl_sum *sums;
} svm;

/* How far the row lies on its own side; leaves its inputs in the model. */
static double margin(const svm *model, const double *point, int64_t row)
{
    const bl_table *table = model->step->table;
    const bl_moments *moments = model->moments;
    bl_table_rows(table, row, 1, model->inputs);
    double score = point[table->columns];
    for (int j = 0; j < table->columns; j++) {
        /* A gross outlier counts as the mean, or its squared slack alone would set the margin. */
        const double value = model->inputs[j];
        const double offset = bl_is_gross(moments, j, value) ? 0 : value - moments->mean[j];
        model->inputs[j] = offset * moments->inverse_sd[j];
        score += point[j] * model->inputs[j];
    }
    return table->label[row] == model->label ? score : -score;
}

static void add_block(const svm *model, const double *point, int64_t first, int64_t end)
{
    const bl_table *table = model->step->table;
    int size = table->columns + 1;
    memset(model->block_terms, 0, (size_t)(size + 1) * sizeof(double));
    for (int64_t row = first; row < end; row++) {
        double slack = 1 - margin(model, point, row);
        if (slack <= 0)
            continue;
        double slope = table->label[row] == model->label ? -2 * slack : 2 * slack;
        for (int j = 0; j < size; j++)
            model->block_terms[j] += slope * model->inputs[j];
        model->block_terms[size] += slack * slack;
    }
    bl_sum_add_each(model->sums, model->block_terms, size + 1);
}

/* |w|^2 / 2 plus the squared slacks, divided by the rows so that the curvature is near 1. */
static bool objective(void *user, const double *point, double *value, double *gradient)
{
    const svm *model = user;
    const bl_table *table = model->step->table;
    int size = table->columns + 1;
    memset(model->sums, 0, (size_t)(size + 1) * sizeof(bl_sum));
    for (int64_t row = 0; row < table->rows.count; row += BL_BLOCK_ROWS)
        add_block(model, point, row, BL_MIN(row + BL_BLOCK_ROWS, table->rows.count));
    double *totals = model->block_terms;
    if (!bl_sum_reduce(model->step->ctx, model->sums, size + 1, totals))
        return false;
    for (int j = 0; j < table->columns; j++) {
        totals[j] += point[j];
        totals[size] += point[j] * point[j] / 2;
    }
    for (int j = 0; j < size; j++)
        gradient[j] = totals[j] / (double)table->rows.total;
    *value = totals[size] / (double)table->rows.total;
    return true;
}

static bool find_support(const bl_step *step, bl_pool *pool, int label, bl_points *support)
{
    const bl_table *table = step->table;
    bl_points members = bl_step_class(step, label);
    int size = table->columns + 1;
    bl_moments moments;
    if (!bl_moments_of(step->ctx, pool, table, NULL, &moments))
        return false;
    svm model = {.step = step,
                 .label = label,
                 .moments = &moments,
                 .inputs = BL_NEW(pool, double, size),
                 .block_terms = BL_NEW(pool, double, size + 1),
                 .sums = BL_NEW(pool, bl_sum, size + 1)};
    double *point = BL_NEW(pool, double, size);
    uint8_t *inside = BL_NEW(pool, uint8_t, members.count);
    if (!bl_ok(step->ctx))
        return false;
    model.inputs[table->columns] = 1;
    for (int j = 0; j < table->columns; j++)
        if (table->column[j].categorical)
            moments.inverse_sd[j] = 0;

    /* The loss and its gradient shrink with the class's share of the rows. */
    double share = (double)step->count[label] / (double)table->rows.total;
    bl_minimization problem = {size, 1e-5 * fmin(share, 1 - share), MAX_EVALUATIONS,
                               .resumable = true};
    if (!bl_minimize(step->ctx, &problem, objective, &model, point))
        return false;
    for (int64_t i = 0; i < members.count; i++)
        inside[i] = margin(&model, point, members.rows[i]) <= 1 &&
                    !bl_has_gross_value(&moments, table, members.rows[i]);
    *support = bl_points_where(pool, members, inside);
    return true;
}

/* Beta(a, a) is the law of the median of 2a - 1 uniform numbers. */
static double draw_beta(bl_stream stream)
{
    double sorted[2 * BETA_SHAPE - 1];
    for (int i = 0; i < BL_COUNT(sorted); i++)
        sorted[i] = bl_random_uniform(stream, 0, i);
    bl_sort_doubles(sorted, BL_COUNT(sorted));
    return sorted[BETA_SHAPE - 1];
}

static bool sample(bl_step *step, int label)
{
    BL_SCRATCH(scratch, step->ctx);
    bl_points support;
    bl_grades grades;
    if (!bl_check_k_in_class(step, label) || !find_support(step, scratch, label, &support) ||
        !bl_grade_rows(step, scratch, support, &grades))
        return false;
    if (grades.danger_total + grades.safe_total == 0)
        return bl_interpolate_without_border(step, label);

    int64_t growth = bl_step_growth(step, label);
    int64_t from_danger = grades.safe_total == 0 ? growth : 0;
    if (grades.danger_total > 0 && grades.safe_total > 0)
        from_danger = (int64_t)rint(draw_beta(bl_step_stream(step, "svm-smote.share", label)) *
                                    (double)growth);
    bl_interpolation inward = bl_interpolation_in_class(step, label);
    bl_interpolation outward = inward;
    inward.seeds = grades.danger;
    outward.seeds = grades.safe;
    outward.reach = -bl_step_setting(step->settings, "out-step");
    return bl_interpolate_uniformly(step, &inward, from_danger) &&
           bl_interpolate_uniformly(step, &outward, growth - from_danger);
}

const bl_sampler bl_svm_smote_sampler = {
    {"svm-smote", BALLAST_OVER_SAMPLER, "smote from the rows on a linear SVM's margin",
     BL_FEATURES_AND_LABELS,
     BL_OPTIONS(BL_NEIGHBORS("5"), &bl_danger_k_option,
                BL_OWN(BL_REAL_OPTION("out-step", "0.5", 0, 1e3,
                                      "how far safe rows move away from a neighbour")))},
    .each_class = sample,
    .cost = {BL_ALL_ROWS, BL_TARGETED_ROWS, 2, 16}};
