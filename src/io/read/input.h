/* What a job asks of its files, and what it gets. */
#ifndef BL_IO_READ_INPUT_H
#define BL_IO_READ_INPUT_H

#include "table/table.h"

#define BL_PARENTS "/ballast/parent"
#define BL_ORIGINS "/ballast/origin"

/* What a label that is stored as plain numbers is read as. Others are always classes. */
typedef enum bl_label_kind {
    BL_LABEL_CLASSES,
    BL_LABEL_EITHER,    /* continuous if some row has a fraction */
    BL_LABEL_UNUSED,    /* continuous, which has no limit on distinct values */
    BL_LABEL_CONTINUOUS /* the same, and others are refused */
} bl_label_kind;

/* The text of the command-line flags; NULL where there is nothing to read. */
typedef struct bl_read_request {
    const char *const *specs; /* files, folders and globs; NULL-terminated */
    bool is_target;           /* messages then name --target-features and the like */
    const char *features_option, *label_option; /* other flags for messages to name; may be NULL */
    const char *features, *exclude, *categorical;
    const char *label, *weight, *fold_by, *time, *split;
    bl_label_kind label_kind;
    bool parents;        /* read those two as well, if the files have them */
    bool label_optional; /* no label is no error */
    bool describe_only;  /* resolve the features, but leave their values in the files */
    bool streamed;       /* the same, but the table gets a feed that reads them by bands */
    bool as_floats;      /* widen bytes as they are read, since the job would hold a widened copy */
    /* Only what it takes to size a job: no features and no digests, and the other columns of a
     * sample of rows if there are very many. table.rows.count is then that of the sample. */
    bool outline;
    /* The job writes integers from the stored ones, so the table may round those beyond 2^53 where
     * they lie far apart. */
    bool copies_integers;
    const bl_table *match; /* take this table's columns, by name where both have names */
    /** Collective; may be NULL. Sees the table's shape before any value is read, and may fail. */
    bool (*admit)(void *user, const bl_table *shape);
    void *user;
} bl_read_request;

typedef struct bl_digest {
    uint64_t low, high;
} bl_digest;

typedef struct bl_input {
    bl_table table;
    const bl_digest *digests; /* one per table.shards */
    const int *shard_spec;    /* for each shard, the position of the spec that named it */
    /* This rank's share of the files that were read, side files and virtual sources included;
     * NULL-terminated. */
    const char *const *files;
    struct bl_schema *schema; /* where each column came from */
} bl_input;

#endif
