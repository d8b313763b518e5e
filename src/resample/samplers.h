/* The table of resampling methods. To add one, write its file and give it a row in samplers.c. */
#ifndef BL_RESAMPLE_SAMPLERS_H
#define BL_RESAMPLE_SAMPLERS_H

#include <stdbool.h>

typedef enum bl_family {
    BL_FAMILY_ADD,   /* raises classes to a count */
    BL_FAMILY_DROP,  /* cuts classes to a count */
    BL_FAMILY_CLEAN, /* removes the rows that a rule finds */
    BL_FAMILY_FOLLOW /* follows the row weights, and needs no classes */
} bl_family;

typedef struct bl_step bl_step;

/** Collective. Does the step's work, for one class if the method's row says so. */
typedef bool bl_step_fn(bl_step *step);
typedef bool bl_class_fn(bl_step *step, int label);

typedef struct bl_sampler {
    const char *name;
    bl_family family;
    bool ignores_features;
    const char *summary;
    const char *settings; /* all that it takes besides the strategy, with their defaults */
    const char *kinds;    /* the choices of the setting "kind" */
    /* Either may be NULL. `run` comes first, then `each_class` for every targeted class whose count
     * is to change. */
    bl_step_fn *run;
    bl_class_fn *each_class;
} bl_sampler;

/** Local. NULL past the table's end, or for an unknown name. */
const bl_sampler *bl_sampler_at(int index);
const bl_sampler *bl_sampler_named(const char *name);

bl_class_fn bl_sample_over, bl_sample_smote, bl_sample_borderline, bl_sample_adasyn,
    bl_sample_svm_smote, bl_sample_noise, bl_sample_augment, bl_sample_energy, bl_sample_under,
    bl_sample_nearmiss, bl_sample_centroids, bl_sample_cnn;
bl_step_fn bl_sample_kmeans_smote, bl_sample_iht, bl_sample_hard_negatives, bl_sample_tomek,
    bl_sample_enn, bl_sample_renn, bl_sample_allknn, bl_sample_ncr, bl_sample_oss,
    bl_sample_weighted;

#endif
