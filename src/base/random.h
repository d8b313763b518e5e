/* Counter-based random numbers (Philox): pure functions of seed, purpose, id and draw. Local. */
#ifndef BL_BASE_RANDOM_H
#define BL_BASE_RANDOM_H

#include <stdint.h>

typedef struct bl_stream {
    uint64_t key;
} bl_stream;

/** purpose names the use, such as "smote.partner". Renaming one changes published results. */
bl_stream bl_stream_for(uint64_t seed, const char *purpose);

/** An independent stream for one class, fold, round or tree. */
bl_stream bl_substream(bl_stream stream, int64_t index);

uint64_t bl_random_bits(bl_stream stream, int64_t id, int64_t draw);

/** In [0, 1). */
double bl_random_uniform(bl_stream stream, int64_t id, int64_t draw);

/** In [0, limit). */
int64_t bl_random_below(bl_stream stream, int64_t id, int64_t draw, int64_t limit);

double bl_random_normal(bl_stream stream, int64_t id, int64_t draw);

/** Where index goes in a seeded permutation of [0, count). The images of 0..m-1 are a sample
 * without replacement. */
int64_t bl_random_permute(bl_stream stream, int64_t index, int64_t count);

#endif
