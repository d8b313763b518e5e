/* The distinct texts of a column, which travel as 64-bit hashes until they become classes. */
#ifndef BL_IO_READ_DICTIONARY_H
#define BL_IO_READ_DICTIONARY_H

#include "table/table.h"

/* Set pool and column, and perhaps the limit; zero the rest. */
typedef struct bl_dictionary {
    bl_pool *pool;
    const char *column;  /* for messages */
    int64_t most_bytes;  /* of all its texts together; 0 for no limit */
    const char *refusal; /* the message for too many texts; NULL for the usual one */
    struct bl_dictionary_entry *entries;
    int64_t count, bytes, slots;
} bl_dictionary;

/** Local. hash is the text's bl_hash_bytes. Stops learning just above BL_MAX_CLASSES texts, or the
 * limit. The refusal waits for bl_dictionary_settle, where it is the same on any number of ranks.
 */
bool bl_dictionary_learn(bl_dictionary *dictionary, uint64_t hash, const char *text, size_t length);

/** Local. */
bool bl_dictionary_has(const bl_dictionary *dictionary, uint64_t hash);

/** Collective. All ranks' texts in ascending order, in pool. Texts that are all integers ascend as
 * numbers. */
bool bl_dictionary_settle(bl_dictionary *dictionary, bl_pool *pool, bl_classes *classes);

/** Local. The position of a text in a settled dictionary; -1 if this rank never learned it. */
int bl_dictionary_position(const bl_dictionary *dictionary, uint64_t hash);

/** Local. Whether text is an integer as printf would write it. */
bool bl_is_plain_integer(const char *text, int64_t *value);

/** Local. The position of the name that a stored integer stands for, or -1. Where classes have no
 * codes, positions serve as such. */
int bl_position_of_code(const bl_classes *classes, int64_t code);

#endif
