/* The features within one output dataset: putting what a realizer makes into the stored types. */
#ifndef BL_IO_WRITE_FEATURES_H
#define BL_IO_WRITE_FEATURES_H

#include "io/write/transfer.h"
#include "resample/realize.h"
#include "table/band.h"

typedef struct bl_stored_features {
    const bl_transfer *transfer;
    const bl_plan *plan;
    const bl_table *table;
    int count;
    struct bl_stored_feature *stored; /* in the order of their bytes */
    const bl_realizer *realizer;      /* NULL if the table has no values for this dataset */
    bool whole;   /* the table holds everything that the rows do, so the input need not be read */
    bool wide;    /* some are integers beyond 2^53, which need the partners' stored rows */
    bool unmasks; /* the dataset is the mask of a feature, which new rows have imputed */
    const bl_source *label; /* if the dataset holds a continuous one */
    const double *labels;   /* then, one for each row of the plan */
} bl_stored_features;

/** Collective. Arrays are in pool; the rest is borrowed. */
bool bl_stored_features_of(bl_pool *pool, const bl_input *input, const bl_transfer *transfer,
                           const bl_plan *plan, bl_stored_features *features);

/** Local. Room for one row, as bl_make_features and bl_patch_features work on it. */
size_t bl_working_row_bytes(const bl_stored_features *features);

/** Collective, if `whole`. The rows of a band. */
bool bl_make_features(bl_context *ctx, const bl_stored_features *features, bl_band band,
                      char *rows);

/** Collective, otherwise. Turn the parents' flat rows into those of the band. partners is needed if
 * `wide`. */
bool bl_patch_features(bl_context *ctx, const bl_stored_features *features, bl_band band,
                       const char *const *partners, char *rows);

#endif
