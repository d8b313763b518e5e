/* log Z and samples, against a grid and against Gaussians. */
#include <math.h>

#include "energy/anneal.h"
#include "energy/density.h"
#include "energy/fields.h"
#include "stats/sum.h"

enum { SIDE = BL_BLOCK_ROWS };

/* A tilt with a sampler that has learned nothing. Only a plane has coordinates, its own. */
static bl_density untrained(bl_pool *pool, int d, const float *tilt, bl_dynamics dynamics)
{
    static const bl_energy_axis axes[] = {{.sd = 1}, {.sd = 1}};
    static const double identity[] = {1, 0, 0, 1};
    const bl_proposal_layout layout = bl_proposal_layout_of(d, dynamics);
    float *sampler = BL_NEW(pool, float, layout.size);
    const float *noise = normal_values(pool, layout.size, 4);
    bl_proposal_initialize(d, dynamics, normal_values(pool, d * BL_LEARNED_COMPONENTS, 3),
                           BL_LEARNED_COMPONENTS, (bl_stream){1}, sampler);
    for (int64_t at = layout.log_step; at < layout.lean; at++)
        sampler[at] = -1.2F;
    for (int64_t at = layout.kick; at < layout.size; at++)
        sampler[at] += 0.05F * noise[at];
    return (bl_density){{d, axes, identity}, tilt, dynamics, sampler, 0.5};
}

static bl_density bumpy_plane(bl_pool *pool, bool mixture, double height, bl_dynamics dynamics)
{
    bl_density density = untrained(pool, 2, bumpy_tilt(pool, 2, 1, height), dynamics);
    if (mixture)
        density.base = oblique_gaussians(pool, 2);
    return density;
}

static integrals integrate(bl_pool *pool, const bl_density *density)
{
    return integrate_plane(pool->ctx, field_of(pool, 2, density->base, density->network),
                           density->base);
}

static uint64_t anneal_against_grid(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const bl_density density = bumpy_plane(pool, *(const bool *)argument, 0.25, (bl_dynamics){0});
    const double log_z = integrate(pool, &density).log_z;
    bl_normalizer found;
    assert_ok(ctx, bl_anneal(ctx, &density, (bl_annealing){4, 32, {5}}, &found));
    assert_true(fabs(log_z) > 0.1 && found.error < 0.02);
    assert_near(found.log_z, log_z, 4 * found.error);
    return 0;
}

static uint64_t anneal_against_gaussian(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    enum { D = 8 };
    const float *shift = normal_values(pool, D, 7);
    const bl_density density = untrained(pool, D, linear_tilt(pool, D, shift), (bl_dynamics){0});
    bl_normalizer found;
    assert_ok(ctx, bl_anneal_until_settled(ctx, &density, (bl_stream){5}, &found));
    assert_true(found.error < 0.05);
    assert_near(found.log_z, bl_half_square(shift, D), 4 * found.error);
    assert_int_equal(json_array_size(ctx->warnings), 0);
    return 0;
}

static void annealing_finds_log_z(void **state)
{
    (void)state;
    on_two_ranks(anneal_against_grid, &(bool){false});
    on_two_ranks(anneal_against_grid, &(bool){true});
    on_two_ranks(anneal_against_gaussian, NULL);
}

static uint64_t weigh_paths(bl_context *ctx, bl_pool *pool, const void *argument)
{
    enum { DRAWS = 80 };
    const bl_dynamics dynamics = *(const bl_dynamics *)argument;
    const bl_density density = bumpy_plane(pool, dynamics.kind != BL_LANGEVIN, 0.5, dynamics);
    bl_energy_field *field = field_of(pool, 2, density.base, density.network);
    bl_proposal proposal;
    assert_ok(ctx, bl_proposal_for(pool, field, density.dynamics, SIDE, &proposal));
    bl_proposal_use(ctx, &proposal, density.sampler);
    double total = 0, moment = 0;
    for (uint64_t draw = 0; draw < DRAWS; draw++) {
        float ends[2 * SIDE];
        const float *in_frames = bl_proposal_draw(ctx, &proposal, (bl_stream){draw}, draw % 2);
        bl_leave_frames(ctx, &field->frames, in_frames, proposal.frame, SIDE, ends, 2);
        for (int i = 0; i < SIDE; i++) {
            total += expf(proposal.log_weight[i]);
            moment += expf(proposal.log_weight[i]) * ends[2 * i];
        }
    }
    const integrals truth = integrate(pool, &density);
    assert_near(log(total / (DRAWS * SIDE)), truth.log_z, 0.05);
    assert_near(moment / total, truth.mean[0], 0.05);
    return 0;
}

static void path_weights_are_importance_weights(void **state)
{
    (void)state;
    static const bl_dynamics kinds[] = {{0}, {3}, {3, BL_HAMILTONIAN}, {3, BL_GENERALIZED}};
    for (int i = 0; i < BL_COUNT(kinds); i++)
        on_two_ranks(weigh_paths, &kinds[i]);
}

static uint64_t refine_samples(bl_context *ctx, bl_pool *pool, const void *argument)
{
    enum { ROWS = 2048 };
    const bl_density density = bumpy_plane(pool, *(const bool *)argument, 0.5, (bl_dynamics){1});
    const integrals truth = integrate(pool, &density);
    for (int refinement = 0; refinement <= BL_DEFAULT_REFINEMENT;
         refinement += BL_DEFAULT_REFINEMENT) {
        bl_table drawn;
        bl_sum sums[2] = {{0}};
        double total[2];
        assert_ok(ctx,
                  bl_density_sample(ctx, pool, &density, ROWS, refinement, (bl_stream){1}, &drawn));
        for (int64_t row = 0; row < drawn.rows.count; row++)
            bl_sum_add_each(sums, (const double *)drawn.values + 2 * row, 2);
        assert_ok(ctx, bl_sum_reduce(ctx, sums, 2, total));
        double gap = hypot(total[0] / ROWS - truth.mean[0], total[1] / ROWS - truth.mean[1]);
        assert_true(refinement > 0 ? gap < 0.06 : gap > 0.2);
    }
    return 0;
}

static void refinement_corrects_a_poor_sampler(void **state)
{
    (void)state;
    on_two_ranks(refine_samples, &(bool){false});
    on_two_ranks(refine_samples, &(bool){true});
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(annealing_finds_log_z),
                                       cmocka_unit_test(path_weights_are_importance_weights),
                                       cmocka_unit_test(refinement_corrects_a_poor_sampler)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
