/* Lists of texts: ordering, matching, sharing, and naming them in messages. */
#ifndef BL_BASE_TEXTS_H
#define BL_BASE_TEXTS_H

#include "base/pool.h"

/* All zero bits is an empty list. Once items is set, it is NULL-terminated. */
typedef struct bl_texts {
    const char **items;
    int64_t count, capacity;
} bl_texts;

/** Local. text is borrowed; NULL, from a failed allocation, gives false. */
bool bl_texts_add(bl_pool *pool, bl_texts *list, const char *text);

/** Local. A NULL text equals the empty one. */
bool bl_same_text(const char *a, const char *b);

/** Local. Runs of digits compare as numbers, so part2 comes before part10. */
void bl_sort_naturally(const char **texts, int64_t count);

/** Local. For each wanted text its position in `among`, or -1, in pool; NULL on failure. Repeats
 * pair up in order, and a NULL text equals the empty one. */
int64_t *bl_match_texts(bl_pool *pool, const char *const *wanted, int64_t wanted_count,
                        const char *const *among, int64_t among_count);

/** Local, in pool and never NULL. "a, b, c": the few candidates that are most like name. */
const char *bl_nearest_texts(bl_pool *pool, const char *name, const bl_texts *candidates);

/** Local, in pool; NULL on failure. The text as one word of a shell command. */
const char *bl_shell_word(bl_pool *pool, const char *text);

/** Local. The edit distance between two names, ignoring case, for "did you mean". */
int bl_name_distance(const char *a, const char *b);

#endif
