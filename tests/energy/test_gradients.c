/* Every gradient against central differences of its loss, with the noise held fixed. */
#include <math.h>
#include <string.h>

#include "energy/estimators.h"
#include "energy/fields.h"

enum { D = 3, ROWS = BL_CONTRAST_ROWS, SIZE = ROWS * D };

typedef struct problem {
    bl_context *ctx;
    float *network, *sampler, *data, *slope;
    uint8_t frame[ROWS];
    float first[2][ROWS]; /* log weights of the paths and of the data, less their tilts */
    bl_energy_field *field;
    bl_proposal proposal;
    bl_chains chains;
    bl_contrast contrast;
    float step; /* of the differences */
} problem;

typedef double loss_fn(problem *p);

static const bl_stream noise = {11};

static problem *problem_for(bl_pool *pool, bl_dynamics dynamics)
{
    problem *p = BL_NEW(pool, problem, 1);
    p->ctx = pool->ctx;
    p->step = 0.01F;
    p->network = bumpy_tilt(pool, D, 1, 0.3);
    p->field = field_of(pool, D, oblique_gaussians(pool, D), p->network);
    bl_draw_frames(&p->field->frames, noise, true, ROWS, p->frame);
    p->data = normal_values(pool, SIZE, 2);
    p->slope = BL_NEW(pool, float, SIZE);
    const bl_proposal_layout layout = bl_proposal_layout_of(D, dynamics);
    p->sampler = normal_values(pool, layout.size, 3);
    for (int64_t at = BL_LEARNED_COMPONENTS * D; at < layout.size; at++)
        p->sampler[at] = 0.2F * p->sampler[at] + (at < layout.lean   ? -0.8F
                                                  : at < layout.kick ? 0.5F
                                                                     : 0);
    assert_ok(p->ctx, bl_proposal_for(pool, p->field, dynamics, ROWS, &p->proposal) &&
                          bl_chains_for(pool, p->field, ROWS, &p->chains));
    bl_proposal_use(p->ctx, &p->proposal, p->sampler);
    return p;
}

/* Of fourth order, so that the step can be long enough for float32. If the value is stored as an
 * exponential, the derivative is by its logarithm. */
static double difference(problem *p, loss_fn *loss, float *value, bool exponential)
{
    static const float stencil[][2] = {{-2, 1}, {-1, -8}, {1, 8}, {2, -1}};
    const float kept = *value;
    double sum = 0;
    for (int i = 0; i < BL_COUNT(stencil); i++) {
        const float change = p->step * stencil[i][0];
        *value = exponential ? kept * expf(change) : kept + change;
        bl_pass_use(&p->field->pass, p->network);
        sum += stencil[i][1] * loss(p);
    }
    *value = kept;
    bl_pass_use(&p->field->pass, p->network);
    return sum / (12 * p->step);
}

/* Over all entries together, since float32 leaves the small ones noisy. */
typedef struct agreement {
    double error, size;
} agreement;

static void compare(agreement *a, double analytic, double numeric)
{
    a->error += (analytic - numeric) * (analytic - numeric);
    a->size += numeric * numeric;
}

static void assert_agrees(agreement a, double tolerance)
{
    assert_true(a.size > 0);
    assert_near(sqrt(a.error / a.size), 0, tolerance);
}

static double summed_tilt(problem *p, const float *points, const uint8_t *frame)
{
    float tilt[ROWS];
    double sum = 0;
    bl_field_tilt(p->ctx, p->field, points, frame, ROWS, tilt, NULL);
    for (int i = 0; i < ROWS; i++)
        sum += (double)tilt[i];
    return sum;
}

static double total_tilt(problem *p)
{
    return summed_tilt(p, p->data, p->frame);
}

static void find_force(problem *p, float *force)
{
    float energy[ROWS];
    bl_field_energy(p->ctx, p->field, p->data, p->frame, ROWS, energy, force);
}

/* The sum over rows of direction . grad f, whose gradient is the curvature along direction. */
static double force_along(problem *p)
{
    float force[SIZE];
    double sum = 0;
    find_force(p, force);
    for (int at = 0; at < SIZE; at++)
        sum += (double)p->chains.momentum[at] * (double)force[at];
    return sum;
}

/* Straight from the definition, in float64. */
static double total_log_mixture(problem *p)
{
    const bl_gaussians *mixture = &p->proposal.mixture;
    double total = 0;
    for (int i = 0; i < ROWS; i++) {
        double density = 0;
        for (int k = 0; k < BL_COMPONENTS; k++) {
            double term = 1.0 / BL_COMPONENTS;
            for (int j = 0; j < D; j++) {
                double sd = mixture->sd[k * D + j];
                double z = ((double)p->data[i * D + j] - (double)mixture->mean[k * D + j]) / sd;
                term *= exp(-z * z / 2) / sd;
            }
            density += term;
        }
        total += log(density);
    }
    return total;
}

static void check_by_points(problem *p, loss_fn *loss, const float *gradient)
{
    agreement a = {0};
    for (int at = 0; at < 10 * D; at++)
        compare(&a, gradient[at], difference(p, loss, &p->data[at], false));
    assert_agrees(a, 0.003);
}

static uint64_t check_points(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    problem *p = problem_for(pool, (bl_dynamics){0});
    float gradient[SIZE] = {0}, force[SIZE], log_density[ROWS];
    p->chains.momentum = normal_values(pool, SIZE, 4);
    find_force(p, force);
    bl_field_add_curvature(ctx, p->field, p->data, p->frame, force, p->chains.momentum, ROWS,
                           gradient);
    check_by_points(p, force_along, gradient);

    bl_field_tilt(ctx, p->field, p->data, p->frame, ROWS, NULL, gradient);
    check_by_points(p, total_tilt, gradient);

    bl_gaussians_density(ctx, &p->proposal.mixture, p->data, ROWS, log_density, gradient);
    check_by_points(p, total_log_mixture, gradient);
    double total = 0;
    for (int i = 0; i < ROWS; i++)
        total += log_density[i];
    assert_near(total, total_log_mixture(p), 1e-3);
    return 0;
}

static uint64_t check_misfit(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    enum { LEARNED = BL_LEARNED_COMPONENTS * D };
    problem *p = problem_for(pool, (bl_dynamics){0});
    bl_gaussians *mixture = &p->proposal.mixture;
    float gradient[2 * LEARNED] = {0}, *values[] = {mixture->mean, mixture->sd};
    bl_gaussians_add_misfit(ctx, mixture, p->data, ROWS, gradient);
    for (int kind = 0; kind < 2; kind++) {
        agreement a = {0};
        for (int at = 0; at < LEARNED; at += 5)
            compare(&a, -ROWS * gradient[kind * LEARNED + at],
                    difference(p, total_log_mixture, &values[kind][at], kind > 0));
        assert_agrees(a, 0.001);
    }
    return 0;
}

static void slope_curvature_and_mixture(void **state)
{
    (void)state;
    on_two_ranks(check_misfit, NULL);
    on_two_ranks(check_points, NULL);
}

/* The first points' density stays that of the parameters as they were. */
static double sampler_loss(problem *p)
{
    const int paths = ROWS / BL_COMPONENTS * BL_LEARNED_COMPONENTS;
    const float *starts = p->proposal.level[0].point;
    float moved[ROWS], fixed[ROWS];
    double sum = 0;
    bl_proposal_use(p->ctx, &p->proposal, p->sampler);
    bl_proposal_draw(p->ctx, &p->proposal, noise, true);
    bl_gaussians_density(p->ctx, &p->proposal.mixture, starts, ROWS, moved, p->slope);
    bl_gaussians_density(p->ctx, p->chains.start, starts, ROWS, fixed, p->slope);
    for (int i = 0; i < paths; i++)
        sum -= p->proposal.log_weight[i] + moved[i] - fixed[i];
    return sum / paths;
}

static uint64_t check_sampler(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const bl_dynamics dynamics = *(const bl_dynamics *)argument;
    problem *p = problem_for(pool, dynamics);
    const bl_proposal_layout layout = p->proposal.layout;
    float *gradient = BL_NEW(pool, float, layout.size);
    p->chains.start = BL_NEW(pool, bl_gaussians, 1);
    assert_ok(ctx, bl_gaussians_for(pool, D, BL_COMPONENTS, p->chains.start));
    bl_gaussians_set(ctx, p->chains.start, p->sampler);
    bl_proposal_draw(ctx, &p->proposal, noise, true);
    bl_proposal_gradient(ctx, &p->proposal, gradient);
    const int64_t cuts[] = {0,
                            BL_LEARNED_COMPONENTS * D,
                            layout.log_step,
                            layout.lean,
                            layout.kick,
                            layout.drift,
                            layout.size};
    const int parts = dynamics.layers == 0 ? 2 : dynamics.kind == BL_GENERALIZED ? 6 : 4;
    p->step = 0.004F;
    for (int part = 0; part < parts; part++) {
        agreement a = {0};
        for (int64_t at = cuts[part]; at < cuts[part + 1];
             at += 1 + (cuts[part + 1] - cuts[part]) / 16)
            compare(&a, gradient[at], difference(p, sampler_loss, &p->sampler[at], false));
        assert_agrees(a, 0.01);
    }
    return 0;
}

static void sampler_through_each_kind_of_layer(void **state)
{
    (void)state;
    static const bl_dynamics kinds[] = {{0}, {1}, {3}, {3, BL_HAMILTONIAN}, {2, BL_GENERALIZED}};
    for (int i = 0; i < BL_COUNT(kinds); i++)
        on_two_ranks(check_sampler, &kinds[i]);
}

/* The log loss of picking each row out from among the paths, which are held fixed. */
static double contest_loss(problem *p)
{
    float path[ROWS], row[ROWS];
    double paths = 0, sum = 0;
    bl_field_tilt(p->ctx, p->field, p->contrast.proposed, p->proposal.frame, ROWS, path, NULL);
    bl_field_tilt(p->ctx, p->field, p->data, p->frame, ROWS, row, NULL);
    for (int i = 0; i < ROWS; i++)
        paths += exp((double)p->first[0][i] + (double)path[i]);
    for (int i = 0; i < ROWS; i++)
        sum += log1p(paths / exp((double)p->first[1][i] + (double)row[i])) / ROWS;
    return sum;
}

static void note_first_weights(problem *p)
{
    bl_field_tilt(p->ctx, p->field, p->contrast.proposed, p->proposal.frame, ROWS, p->first[0],
                  NULL);
    bl_gaussians_density(p->ctx, &p->proposal.mixture, p->data, ROWS, p->first[1], p->slope);
    for (int i = 0; i < ROWS; i++) {
        p->first[0][i] = p->proposal.log_weight[i] - p->first[0][i];
        p->first[1][i] = -bl_half_square(p->data + i * D, D) - p->first[1][i];
    }
}

static double contrastive_loss(problem *p)
{
    return (summed_tilt(p, p->contrast.walkers.points, NULL) - total_tilt(p)) / ROWS;
}

/* Minus the log share of each row among its copies with one coordinate changed. */
static double pseudo_loss(problem *p)
{
    enum { CHOICES = BL_CONDITIONAL_CHOICES };
    double sum = 0;
    for (int i = 0; i < ROWS; i++) {
        const float *set = p->contrast.rivals + i * CHOICES * D;
        float tilt[CHOICES];
        uint8_t frame[CHOICES];
        double total = 0;
        assert_memory_equal(set, p->data + i * D, D * sizeof *set);
        bl_field_tilt(p->ctx, p->field, set, memset(frame, p->frame[i], CHOICES), CHOICES, tilt,
                      NULL);
        for (int k = 0; k < CHOICES; k++)
            total += exp((double)(tilt[k] - tilt[0]));
        sum += log(total) / ROWS;
    }
    return sum;
}

static double squared_distance(const problem *p, int i, int k)
{
    double sum = 0;
    for (int j = 0; j < D; j++)
        sum += pow((double)(p->data[i * D + j] - p->data[k * D + j]), 2);
    return sum;
}

/* Half the squared kernel Stein discrepancy, less the term without forces. */
static double stein_loss(problem *p)
{
    float force[SIZE];
    double width = 0, sum = 0;
    find_force(p, force);
    for (int i = 0; i < ROWS; i++) {
        double nearest = INFINITY;
        for (int k = 1; k < ROWS; k++)
            nearest = fmin(nearest, squared_distance(p, i, (i + k) % ROWS));
        width += 6 * nearest / ROWS;
    }
    for (int i = 0; i < ROWS; i++) {
        for (int k = 0; k < i; k++) {
            const double root = 1 / (1 + squared_distance(p, i, k) / width);
            for (int j = 0, a = i * D, b = k * D; j < D; j++, a++, b++)
                sum += root * root *
                       ((double)force[a] * force[b] +
                        4 * root / width * (p->data[a] - p->data[b]) * (force[a] - force[b]));
        }
    }
    return sum / (ROWS * (ROWS - 1));
}

/* The flow to a neighbour, which grows only as its logarithm beyond a limit. */
static double flow_loss(problem *p)
{
    float own[ROWS], other[ROWS];
    double sum = 0;
    bl_field_energy(p->ctx, p->field, p->data, p->frame, ROWS, own, NULL);
    for (int side = 0; side < 2; side++) {
        bl_field_energy(p->ctx, p->field, p->contrast.rivals + side * SIZE, p->frame, ROWS, other,
                        NULL);
        for (int i = 0; i < ROWS; i++) {
            const double log_flow = (double)(other[i] - own[i]) / 2;
            sum += exp(fmin(log_flow, 4)) * (1 + fmax(log_flow - 4, 0)) / (2 * ROWS);
        }
    }
    return sum;
}

/* Hyvarinen's objective, with the Laplacian probed along the estimator's own momenta. */
static double score_loss(problem *p)
{
    const float *probe = p->chains.momentum, reach = 0.02F;
    float force[SIZE], beside[2][SIZE];
    double sum = 0;
    find_force(p, force);
    for (int side = 0; side < 2; side++) {
        for (int at = 0; at < SIZE; at++)
            beside[side][at] = p->data[at] + (side ? reach : -reach) * probe[at];
        bl_field_tilt(p->ctx, p->field, beside[side], p->frame, ROWS, NULL, beside[side]);
    }
    for (int at = 0; at < SIZE; at++) {
        const double bend = (beside[1][at] - beside[0][at]) / (2 * reach) - probe[at];
        sum += ((double)force[at] * force[at] / 2 + probe[at] * bend) / ROWS;
    }
    return sum * BL_SCORE_STEP * BL_SCORE_STEP / 2;
}

static double logistic_loss(problem *p)
{
    float data[ROWS], drawn[ROWS];
    double sum = 0;
    bl_field_tilt(p->ctx, p->field, p->data, p->frame, ROWS, data, NULL);
    bl_field_tilt(p->ctx, p->field, p->contrast.rivals, p->chains.frame, ROWS, drawn, NULL);
    for (int i = 0; i < ROWS; i++)
        sum += (log1p(exp(-(double)data[i])) + log1p(exp((double)drawn[i]))) / ROWS;
    return sum;
}

static uint64_t check_estimator(bl_context *ctx, bl_pool *pool, const void *argument)
{
    static loss_fn *const losses[] = {contrastive_loss, contrastive_loss, contrastive_loss,
                                      score_loss,       logistic_loss,    pseudo_loss,
                                      stein_loss,       contest_loss,     flow_loss};
    const int index = *(const int *)argument;
    assert_in_range(index, 0, BL_COUNT(losses) - 1);
    problem *p = problem_for(pool, (bl_dynamics){0});
    const bl_network *network = &p->field->pass.network;
    /* Score matching is a limit, so its step must be short beside the tilt's bumps. */
    if (losses[index] == score_loss) {
        for (int64_t at = 0; at < network->offset[1]; at++)
            p->network[at] /= 5;
        bl_pass_use(&p->field->pass, p->network);
    }
    p->contrast = contrast_for(pool, p->data, (bl_moves){2, 1}, &p->proposal, &p->chains);
    p->contrast.frame = p->frame;
    p->contrast.stream = noise;
    p->contrast.proposed = bl_proposal_draw(ctx, &p->proposal, noise, true);
    note_first_weights(p);
    ((const bl_estimator *)bl_estimators[index])->contrast(ctx, &p->contrast);

    /* In each layer, weights from the first inputs and some biases. */
    for (int layer = 0; layer < network->layers; layer++) {
        const int stride = bl_matrix_padded(network->width[layer + 1]);
        agreement a = {0};
        for (int i = 0; i < 3 * (D + 1); i++) {
            const int row = i % (D + 1) < D ? i % (D + 1) : network->width[layer];
            const int64_t at =
                network->offset[layer] + row * stride + i % network->width[layer + 1];
            compare(&a, p->contrast.gradient[at],
                    difference(p, losses[index], &p->network[at], false));
        }
        assert_agrees(a, losses[index] == score_loss ? 0.03 : 0.005);
        if (losses[index] == score_loss)
            p->step *= 1.7F; /* its loss is noisy, but later layers bend it less */
    }
    return 0;
}

static void every_estimator(void **state)
{
    (void)state;
    for (int i = 0; bl_estimators[i]; i++)
        on_two_ranks(check_estimator, &i);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(slope_curvature_and_mixture),
                                       cmocka_unit_test(sampler_through_each_kind_of_layer),
                                       cmocka_unit_test(every_estimator)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
