#include "energy/estimators.h"

enum { HAMILTONIAN_LEAPS = 3 };

/* Both list their words in the order of bl_dynamics_kind. */
static const ballast_option layer_kind_option = BL_CHOICE_OPTION(
    "sampler", "hmc", "langevin|hmc|generalized", "the kind of the sampler's layers");
static const ballast_option move_kind_option =
    BL_CHOICE_OPTION("sampler", "langevin", "langevin|hmc", "the kind of a chain's moves");

static const ballast_option layers_option =
    BL_INTEGER_OPTION("steps", "3", 0, BL_MAX_DYNAMICS_LAYERS,
                      "how many such layers; 0 leaves them out, and is quicker");
static const ballast_option moves_option = BL_INTEGER_OPTION(
    "steps", "3", 1, BL_MAX_DYNAMICS_LAYERS, "the moves of a chain in each training step");

static const ballast_option later_moves_option =
    BL_INTEGER_OPTION("moves", "auto", 0, BL_MAX_DYNAMICS_LAYERS,
                      "Metropolis moves after the layers; auto is one for each", .words = "auto");

static const bl_estimator ade = {
    {"ade", BALLAST_ENERGY_ESTIMATOR,
     "adversarial dynamics embedding, which learns the sampler too",
     .options = BL_OPTIONS(&layer_kind_option, &layers_option, &later_moves_option)},
    bl_contrast_adversarial};
static const bl_estimator cd = {{"cd", BALLAST_ENERGY_ESTIMATOR,
                                 "contrastive divergence: chains start at the data",
                                 .options = BL_OPTIONS(&move_kind_option, &moves_option)},
                                bl_contrast_divergence};
static const bl_estimator pcd = {{"pcd", BALLAST_ENERGY_ESTIMATOR,
                                  "the same with chains that persist",
                                  .options = BL_OPTIONS(&move_kind_option, &moves_option)},
                                 bl_contrast_persistent};
static const bl_estimator score = {{"score", BALLAST_ENERGY_ESTIMATOR, "score matching"},
                                   bl_contrast_score};
static const bl_estimator nce = {{"nce", BALLAST_ENERGY_ESTIMATOR, "noise-contrastive estimation"},
                                 bl_contrast_noise};
static const bl_estimator pseudo = {
    {"pseudo", BALLAST_ENERGY_ESTIMATOR, "pseudo-likelihood: one coordinate at a time"},
    bl_contrast_pseudo};
static const bl_estimator stein = {{"stein", BALLAST_ENERGY_ESTIMATOR, "minimum Stein discrepancy"},
                                   bl_contrast_stein,
                                   .noisy = true};
static const bl_estimator nonlocal = {
    {"nonlocal", BALLAST_ENERGY_ESTIMATOR, "non-local contrastive objectives"},
    bl_contrast_nonlocal};
static const bl_estimator flow = {{"flow", BALLAST_ENERGY_ESTIMATOR, "minimum probability flow"},
                                  bl_contrast_flow};

const ballast_method *const bl_estimators[] = {
    &ade.about,    &cd.about,    &pcd.about,      &score.about, &nce.about,
    &pseudo.about, &stein.about, &nonlocal.about, &flow.about,  NULL};

bl_dynamics bl_option_dynamics(bl_options *options, const bl_estimator *estimator)
{
    if (estimator != &ade)
        return (bl_dynamics){0};
    return (bl_dynamics){(int)bl_option_integer(options, &layers_option),
                         (bl_dynamics_kind)bl_option_choice(options, &layer_kind_option)};
}

bl_moves bl_option_moves(bl_options *options, const bl_estimator *estimator)
{
    const ballast_option *count = bl_own_option(&estimator->about, "steps");
    if (!count)
        return (bl_moves){0};
    if (estimator == &ade && bl_option_integer(options, &later_moves_option) >= 0)
        count = &later_moves_option;
    const int kind = bl_option_choice(options, bl_own_option(&estimator->about, "sampler"));
    return (bl_moves){(int)bl_option_integer(options, count),
                      kind == BL_LANGEVIN ? 1 : HAMILTONIAN_LEAPS};
}
