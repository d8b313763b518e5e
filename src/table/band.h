/* Working through distributed rows in bounded memory: in each round, a band of each rank's rows. */
#ifndef BL_TABLE_BAND_H
#define BL_TABLE_BAND_H

#include "table/table.h"

typedef struct bl_bands {
    bl_layout rows;
    int64_t length; /* rows in a full band */
    int64_t rounds; /* the same on every rank; a rank's last bands may be empty */
} bl_bands;

typedef struct bl_band {
    int64_t row, count; /* row is a position on this rank */
} bl_band;

/** Local. Bands of `length` rows of the standard layout. */
bl_bands bl_bands_of(const bl_context *ctx, int64_t total, int64_t length);

/** Local. A band length at which rows of this size stay in the CPU's cache between steps. */
int64_t bl_band_length(size_t row_bytes);

bl_band bl_band_at(bl_bands bands, int64_t round);

/** Sees the features of this rank's rows from position `row` on, as a table without labels. */
typedef bool bl_table_visitor(void *user, const bl_table *band, int64_t row);

/* Where the features of a streamed table come from. */
typedef struct bl_feed {
    bool (*visit)(const struct bl_feed *feed, bl_band range, int64_t length,
                  bl_table_visitor *visit, void *user);
} bl_feed;

/** Local. Show visit a range of this rank's rows in order, at most `length` at a time, whether the
 * table holds its values or streams them. Stops, with false, when visit gives false. */
bool bl_visit_table(const bl_table *table, bl_band range, int64_t length, bl_table_visitor *visit,
                    void *user);

/** Local. The table that a visitor sees of a band, whose features are at values. */
bl_table bl_table_of_band(const bl_table *table, bl_band band, const void *values);

/** Collective. Pointers to the records with these ids, or to copies of them. Pointers and copies
 * are one array in pool; NULL on failure. A negative id gives NULL. */
const char **bl_locate(bl_context *ctx, bl_pool *pool, bl_layout layout, const void *records,
                       size_t size, const int64_t *ids, int64_t count);

#endif
