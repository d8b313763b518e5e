/* Where two files meet: as shards, as source and target, or as a model and its rows. Categories and
 * classes are matched by name, and units of time are converted. Any other difference in what a
 * number means is refused. All local; results are in pool. */
#ifndef BL_IO_READ_RECONCILE_H
#define BL_IO_READ_RECONCILE_H

#include "io/read/time_unit.h"
#include "table/table.h"

/* The unit of codes whose list of categories is lost. They can only be matched as codes. */
#define BL_BARE_CODES "codes of unlisted categories"

/* What the numbers of a column stand for. What a file leaves unsaid cannot differ. */
typedef struct bl_meaning {
    const char *unit;
    bool categorical;
    bl_classes names;  /* of the codes; without codes of their own if the column is text */
    const char *where; /* "in a.h5", for messages */
} bl_meaning;

/* From one meaning's numbers to another's. All zero bits changes nothing. */
typedef struct bl_translation {
    bool rescales;
    bl_unit_change change;

    int count; /* of the values that have a translation; 0 if all stay */
    const struct bl_value_pair *pairs;
    double unknown; /* for any other value */
} bl_translation;

/** Whether the table that rows are matched to stands for a model, which has columns but no rows. */
static inline bool bl_match_is_model(const bl_table *match)
{
    return match->rows.total == 0;
}

/** Whether the two say the same, to the letter. */
bool bl_same_meaning(const bl_meaning *a, const bl_meaning *b);

/** Refuse units that cannot be converted. column is for the message. */
bool bl_check_units(bl_context *ctx, const char *column, const bl_meaning *a, const bl_meaning *b);

/** Give *classes those of the names that it lacks, with the codes after its last. */
bool bl_add_names(bl_pool *pool, bl_classes *classes, const char *const *names, int count);

/** How own's numbers become those of *common, which gains the categories that it lacks. If `open`,
 * bare numbers that name no category become one more; otherwise they become missing. */
bool bl_reconcile(bl_pool *pool, const char *column, const bl_meaning *own, bl_meaning *common,
                  bool open, bl_translation *translation);

static inline bool bl_translates(const bl_translation *translation)
{
    return translation->rescales || translation->count > 0;
}

/** NaN stays. */
double bl_translate(const bl_translation *translation, double value);

/** For each of own's classes its position among `known`, or -1; NULL on failure. */
int64_t *bl_match_classes(bl_pool *pool, const bl_classes *own, const bl_classes *known);

#endif
