/* Every estimator on its own, in the field's coordinates: no whitening does its work for it. */
#include <math.h>
#include <string.h>

#include "base/normals.h"
#include "energy/estimators.h"
#include "energy/fields.h"
#include "energy/schedule.h"

enum { ROWS = BL_CONTRAST_ROWS, STEPS = 300 };

static const double mean[] = {0.5, -0.3}, factor[] = {0.6, 0.3, 0.7};

static void draw_gaussian(const bl_context *ctx, bl_stream stream, float (*rows)[2])
{
    bl_fill_normals(ctx, stream, rows[0], 2 * ROWS);
    for (int i = 0; i < ROWS; i++) {
        rows[i][1] = (float)(mean[1] + factor[1] * rows[i][0] + factor[2] * rows[i][1]);
        rows[i][0] = (float)(mean[0] + factor[0] * rows[i][0]);
    }
}

static uint64_t recover_gaussian(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const bl_estimator *estimator = argument;
    const bl_dynamics dynamics = {estimator->contrast == bl_contrast_adversarial, BL_HAMILTONIAN};
    bl_energy_field *field = field_of(pool, 2, (bl_base_mixture){0}, NULL);
    const bl_network *network = &field->pass.network;
    float data[ROWS][2], *sampler = BL_NEW(pool, float, bl_proposal_layout_of(2, dynamics).size);
    bl_proposal proposal;
    bl_chains chains;
    bl_adam adam;
    assert_ok(ctx, bl_proposal_for(pool, field, dynamics, ROWS, &proposal) &&
                       bl_chains_for(pool, field, ROWS, &chains) &&
                       bl_adam_for(pool, bl_network_size(network), 1, &adam));
    bl_network_initialize(network, (bl_stream){1}, adam.arrays.parameters);
    bl_proposal_initialize(2, dynamics, normal_values(pool, 2 * ROWS, 3), ROWS, (bl_stream){2},
                           sampler);
    bl_proposal_use(ctx, &proposal, sampler);
    bl_contrast contrast = contrast_for(pool, data[0], (bl_moves){1, 3}, &proposal, &chains);
    for (int step = 0; step < STEPS; step++) {
        const bl_stream stream = bl_substream((bl_stream){3}, step);
        bl_pass_use(&field->pass, adam.arrays.parameters);
        if (ctx->rank == 0) {
            draw_gaussian(ctx, bl_substream(stream, 0), data);
            contrast.stream = bl_substream(stream, 1);
            contrast.proposed = bl_proposal_draw(ctx, &proposal, bl_substream(stream, 2), true);
            memset(contrast.gradient, 0, (size_t)adam.size * sizeof(float));
            estimator->contrast(ctx, &contrast);
            bl_adam_add(ctx, &adam, contrast.gradient);
        }
        assert_ok(ctx, bl_adam_update(ctx, &adam, bl_scheduled(step, STEPS, 0.005, 0.1)));
    }
    bl_pass_use(&field->pass, adam.arrays.average);
    const integrals found = integrate_plane(ctx, field, (bl_base_mixture){0});
    for (int j = 0; j < 2; j++)
        assert_near(found.mean[j], mean[j], 0.08);
    assert_near(found.covariance[0], factor[0] * factor[0], 0.06);
    assert_near(found.covariance[1], factor[0] * factor[1], 0.05);
    assert_near(found.covariance[2], factor[1] * factor[1] + factor[2] * factor[2], 0.08);
    return 0;
}

static void every_estimator_recovers_a_gaussian(void **state)
{
    (void)state;
    for (int i = 0; bl_estimators[i]; i++)
        on_two_ranks(recover_gaussian, bl_estimators[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_estimator_recovers_a_gaussian)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
