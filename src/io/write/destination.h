/* Where an output goes, and what its record says. */
#ifndef BL_IO_WRITE_DESTINATION_H
#define BL_IO_WRITE_DESTINATION_H

#include "base/json.h"
#include "io/read/input.h"

typedef struct bl_destination {
    const char *path;
    bool force;
    bool compress;
    bool per_shard; /* a folder with one file per source shard */
    int shards;     /* a folder of this many parts; 0 for one file */
} bl_destination;

/* What goes under /ballast. Either input may be NULL. */
typedef struct bl_record {
    const json_t *settings, *summary;
    const bl_input *source, *target;
} bl_record;

static inline bool bl_is_folder(const bl_destination *destination)
{
    return destination->per_shard || destination->shards > 0;
}

/** Collective. Fail now if writing would be refused later: the path exists without force, its
 * folder is missing or read-only, or it is or holds one of inputs (NULL, or a NULL-terminated list
 * of paths). */
bool bl_check_destination(bl_context *ctx, const bl_destination *destination,
                          const char *const *inputs);

/** Collective. Only the last of those checks, and each rank gives a list of its own. */
bool bl_check_inputs_spared(bl_context *ctx, const bl_destination *destination,
                            const char *const *own_inputs);

/** Local. Fail if --per-shard would give the outputs for two of source's files the same name. */
bool bl_check_shard_names(bl_context *ctx, const bl_table *source);

#endif
