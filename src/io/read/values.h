/* The values of the features, on their way from the files to the table. */
#ifndef BL_IO_READ_VALUES_H
#define BL_IO_READ_VALUES_H

#include "io/read/scan.h"

/* What turns stored features into a table's values. It lives in the schema's pool. */
typedef struct bl_decoder bl_decoder;

/** Local. For a table whose columns are described; NULL on failure. For the last, see
 * bl_read_request. */
bl_decoder *bl_decoder_of(const bl_schema *schema, const bl_table *table, bool copies_integers);

/** Local. Write at most one extractor for each feature, to fill table->values; without values, the
 * extractors only learn the texts. What only the extractors need is in scratch. Returns their
 * count, or -1. */
int64_t bl_feature_extractors(bl_decoder *decoder, bl_pool *scratch, const bl_table *table,
                              bl_extractor *extractors);

/** Collective, once the extractors were fed. Turn texts into codes, and give columns the codes and
 * units that they have in match, which may be NULL. A table without values gets a feed. */
bool bl_finish_features(bl_decoder *decoder, const bl_extractor *extractors,
                        int64_t extractor_count, const bl_table *match, bl_table *table);

#endif
