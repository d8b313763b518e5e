#include "resample/samplers.h"

#include <string.h>

#include "base/context.h"

static const bl_sampler samplers[] = {
    {"over", BL_FAMILY_ADD, .summary = "repeat rows drawn at random", .ignores_features = true,
     .each_class = bl_sample_over},
    {"smote", BL_FAMILY_ADD, .summary = "interpolate between neighbours of one class",
     .settings = "k=5", .each_class = bl_sample_smote},
    {"borderline", BL_FAMILY_ADD, .summary = "smote from the rows near another class",
     .settings = "k=5:danger-k=10:kind=1", .kinds = "1|2", .each_class = bl_sample_borderline},
    {"adasyn", BL_FAMILY_ADD, .summary = "smote, the more where other classes are near",
     .settings = "k=5", .each_class = bl_sample_adasyn},
    {"svm-smote", BL_FAMILY_ADD, .summary = "smote from the rows on a linear SVM's margin",
     .settings = "k=5:danger-k=10:out-step=0.5", .each_class = bl_sample_svm_smote},
    {"kmeans-smote", BL_FAMILY_ADD, .summary = "smote inside the clusters that a class holds",
     .settings = "k=2:clusters=8:threshold=auto", .run = bl_sample_kmeans_smote},
    {"noise", BL_FAMILY_ADD, .summary = "repeat rows with Gaussian noise (ROSE)",
     .settings = "shrinkage=1", .each_class = bl_sample_noise},
    {"augment", BL_FAMILY_ADD, .summary = "repeat images with random changes",
     .settings = "transforms=flip,crop,rotate,light", .each_class = bl_sample_augment},
    {"energy", BL_FAMILY_ADD, .summary = "draw from a density learned for each class",
     .settings = "estimator=ade:iterations=1500", .each_class = bl_sample_energy},

    {"under", BL_FAMILY_DROP, .summary = "keep rows drawn at random", .settings = "replace=false",
     .ignores_features = true, .each_class = bl_sample_under},
    {"nearmiss", BL_FAMILY_DROP, .summary = "keep the rows nearest the minority",
     .settings = "k=3:pool-k=3:kind=1", .kinds = "1|2|3", .each_class = bl_sample_nearmiss},
    {"centroids", BL_FAMILY_DROP, .summary = "replace a class by its k-means centres",
     .settings = "voting=soft", .each_class = bl_sample_centroids},
    {"iht", BL_FAMILY_DROP, .summary = "keep the rows that a classifier finds easiest",
     .settings = "learner=boost:folds=5", .run = bl_sample_iht},
    {"hard-negatives", BL_FAMILY_DROP, .summary = "keep the rows that a classifier finds hardest",
     .settings = "learner=boost:folds=5", .run = bl_sample_hard_negatives},

    {"tomek", BL_FAMILY_CLEAN, .summary = "break up closest pairs of different classes",
     .run = bl_sample_tomek},
    {"enn", BL_FAMILY_CLEAN, .summary = "remove rows whose neighbours disagree with them",
     .settings = "k=3:kind=all", .kinds = "all|mode", .run = bl_sample_enn},
    {"renn", BL_FAMILY_CLEAN, .summary = "repeat enn until it removes nothing",
     .settings = "k=3:kind=all:passes=100", .kinds = "all|mode", .run = bl_sample_renn},
    {"allknn", BL_FAMILY_CLEAN, .summary = "enn with 1, 2, ... k neighbours in turn",
     .settings = "k=3:kind=all:allow-minority=false", .kinds = "all|mode", .run = bl_sample_allknn},
    {"ncr", BL_FAMILY_CLEAN, .summary = "enn, and clear around misclassified minority rows",
     .settings = "k=3:threshold=0.5", .run = bl_sample_ncr},
    {"oss", BL_FAMILY_CLEAN, .summary = "keep the rows taken for the minority, then tomek",
     .settings = "k=1:seed-rows=1", .run = bl_sample_oss},
    {"cnn", BL_FAMILY_CLEAN, .summary = "keep just enough rows to classify the rest",
     .settings = "k=1:seed-rows=1", .each_class = bl_sample_cnn},

    {"weighted", BL_FAMILY_FOLLOW, .summary = "draw rows in proportion to their weights",
     .settings = "rows=auto", .ignores_features = true, .run = bl_sample_weighted},
};

const bl_sampler *bl_sampler_at(int index)
{
    return index < BL_COUNT(samplers) ? &samplers[index] : NULL;
}

const bl_sampler *bl_sampler_named(const char *name)
{
    for (int i = 0; i < BL_COUNT(samplers); i++)
        if (strcmp(samplers[i].name, name) == 0)
            return &samplers[i];
    return NULL;
}
