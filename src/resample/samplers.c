#include "resample/sampler.h"

// clang-format off
#define SAMPLERS(X) \
    X(bl_over_sampler) \
    X(bl_smote_sampler) \
    X(bl_borderline_sampler) \
    X(bl_adasyn_sampler) \
    X(bl_svm_smote_sampler) \
    X(bl_kmeans_smote_sampler) \
    X(bl_smogn_sampler) \
    X(bl_noise_sampler) \
    X(bl_augment_sampler) \
    X(bl_energy_sampler) \
    X(bl_under_sampler) \
    X(bl_nearmiss_sampler) \
    X(bl_centroids_sampler) \
    X(bl_iht_sampler) \
    X(bl_hard_negatives_sampler) \
    X(bl_tomek_sampler) \
    X(bl_enn_sampler) \
    X(bl_renn_sampler) \
    X(bl_allknn_sampler) \
    X(bl_ncr_sampler) \
    X(bl_oss_sampler) \
    X(bl_cnn_sampler) \
    X(bl_dedup_sampler) \
    X(bl_match_sampler) \
    X(bl_select_sampler) \
    X(bl_weighted_sampler)
// clang-format on

BL_METHOD_LIST(bl_samplers, bl_sampler, SAMPLERS);

bool bl_always(bl_options *options)
{
    (void)options;
    return true;
}
