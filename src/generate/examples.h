/* Example data with a known answer. A row is a function of the seed and its id alone. */
#ifndef BL_GENERATE_EXAMPLES_H
#define BL_GENERATE_EXAMPLES_H

#include "base/random.h"
#include "table/job.h"

struct bl_example_row;

typedef struct bl_example {
    ballast_method about;
    bool shifted; /* it has a source and a target */
    /** The centres, bases or shares that all rows have in common, in pool; may be NULL. */
    double *(*prepare)(bl_pool *pool, bl_stream stream, int columns);
    void (*draw)(struct bl_example_row *row);
} bl_example;

extern const ballast_method *const bl_examples[];

typedef struct bl_example_request {
    const bl_example *example;
    int64_t rows;
    int columns;
    uint64_t seed;
    bool target;
} bl_example_request;

/** Local. From the options of `generate`; also fills the result's summary. */
bool bl_read_example(bl_options *options, bl_result *result, bl_example_request *request);

/** Local. This rank's rows as "X" and "y", and for a source "true_weight", the exact p/q. */
bool bl_generate_example(bl_context *ctx, const bl_example_request *request, bl_result *result);

#endif
