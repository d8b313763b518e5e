/* What the parts of an audit share. */
#ifndef BL_IO_VERIFY_AUDIT_CLAIMS_H
#define BL_IO_VERIFY_AUDIT_CLAIMS_H

#include "io/verify/audit.h"

/* What a record says of the rows of some datasets in one file. */
typedef struct bl_claim {
    const char *file;
    const char *subject;    /* "/X in out.h5", for messages */
    const json_t *datasets; /* a list of paths */
    int64_t first_row, rows;
    const char *digest; /* the sum of the datasets' */
} bl_claim;

/** Collective. Stream the rows, an equal share of the bytes on each rank, and check each claim. */
bool bl_check_claims(bl_audit *audit, const bl_claim *claims, int64_t count);

/** Local. If this rank failed through the fault of a file, move the message to `found`, after the
 * subject unless that is NULL, and carry on. False after any other failure. */
bool bl_note_fault(bl_pool *pool, const char *subject, bl_texts *found);

/** Local. Add a finding, given as for printf, to a list of texts. */
#define BL_NOTE(pool, list, ...) bl_texts_add(pool, list, bl_format(pool, __VA_ARGS__))

#endif
