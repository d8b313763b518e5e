/* Taking columns out of datasets, in one pass over each that also yields its digests. */
#ifndef BL_IO_READ_SCAN_H
#define BL_IO_READ_SCAN_H

#include "io/read/dictionary.h"
#include "io/read/rows.h"

typedef enum bl_extractor_kind {
    BL_EXTRACT_UINT8, /* for fields of that type, with no rule for missing values and no scale */
    BL_EXTRACT_FLOAT32,
    BL_EXTRACT_FLOAT64,
    BL_EXTRACT_INTEGER, /* int64, exactly; for integer fields that are not scaled */
    BL_EXTRACT_TEXT,    /* uint64: the text's hash */
    /* int64, shared by the extractors of one label: 0 until a 1 is seen, then `mark`; -1 after a
     * second 1, or any value but 0 and 1 */
    BL_EXTRACT_ONE_HOT
} bl_extractor_kind;

/* What the extractors of integers and of texts give for a missing value. */
#define BL_MISSING_KEY INT64_MIN

/* Where neighbouring elements of one field go. */
typedef struct bl_extractor {
    const bl_source *source; /* the first of them */
    int width;               /* above 1 only for the first three kinds */
    bl_extractor_kind kind;
    void *out;                 /* for the first row read; NULL where texts are only learned */
    int64_t stride;            /* values from one row of out to the next */
    bl_dictionary *dictionary; /* learns the texts; may be NULL */
    int64_t mark;
    uint8_t *rounded; /* per element: set once a float64 had to round it; may be NULL */
} bl_extractor;

/** Collective. Read this rank's rows of dataset, feed those of the extractors that belong to it,
 * and set dataset->digests. */
bool bl_scan_dataset(bl_schema *schema, bl_dataset *dataset, const bl_extractor *extractors,
                     int64_t extractor_count);

/** Local. Feed some rows to those of the extractors that belong to the reader's dataset. */
bool bl_feed_extractors(bl_row_reader *reader, bl_layout rows, const bl_extractor *extractors,
                        int64_t extractor_count);

/** Collective. The digests that dataset would have if its rows were cut into these shards, added to
 * digests. It is read only if they are not known yet. */
bool bl_add_digests_as_cut(bl_schema *schema, bl_dataset *dataset, const bl_shard *cut, int count,
                           bl_digest *digests);

#endif
