/* Checking an output against its record. Functions are collective unless stated. They return false
 * only if the check itself failed: what they find goes into the audit's differences. */
#ifndef BL_IO_VERIFY_AUDIT_H
#define BL_IO_VERIFY_AUDIT_H

#include "base/texts.h"

/* Where the files that a job named are now. */
typedef struct bl_moves {
    bl_texts before, after; /* files or folders, in pairs */
    const char *from;       /* what other relative names start from; NULL for this folder */
} bl_moves;

typedef struct bl_audit {
    bl_pool *pool;
    bl_moves moves;
    bl_texts differences;        /* the same on all ranks, and on any number of them */
    int64_t files, rows, inputs; /* that were checked */
} bl_audit;

/* An output as found on disk. The same on every rank. */
typedef struct bl_found_output {
    const char *path;
    bool folder;
    bl_texts files;
    /* Per file, null if its record is unfit for use: its "part" of "parts" (0 outside a folder),
     * its "version", its "digests", a "job" text that the files of one output share, under
     * --per-shard its "source", and if it leaves the job's long lists to another file, "abridged".
     */
    json_t *descriptions;
    int64_t lead; /* the file whose record speaks for all; -1 if there is none */
    /* Set by bl_find_whole_record: a file that has all the settings and inputs, and its settings.
     */
    const char *whole;
    json_t *settings;
} bl_found_output;

/** Local. */
void bl_found_output_release(bl_found_output *output);

#define BL_FOUND_OUTPUT(name)                                                                      \
    __attribute__((cleanup(bl_found_output_release))) bl_found_output name = {0}

/** Local. Add path to outputs or, if it is a generated pair, its source and target. */
bool bl_add_outputs_at(bl_pool *pool, const char *path, bl_texts *outputs);

/** Read the records of a file or folder. Checks that a folder has each of its parts and nothing
 * else, and all that the files hold besides rows. */
bool bl_audit_records(bl_audit *audit, const char *path, bl_found_output *output);

/** Check the rows of an output. */
bool bl_audit_rows(bl_audit *audit, const bl_found_output *output);

/** For an output with a lead. If no file has the whole record, that is among the differences. */
bool bl_find_whole_record(bl_audit *audit, bl_found_output *output);

/** Check the inputs, side files and model that an output with a whole record was made from. */
bool bl_audit_inputs(bl_audit *audit, const bl_found_output *output);

/** Compare an output with what a rerun of its job wrote at path. */
bool bl_audit_rerun(bl_audit *audit, const bl_found_output *output, const char *path);

/** Local. Where the file, folder or glob that a job knew by this name is now; NULL on failure. */
const char *bl_moved(bl_pool *pool, const bl_moves *moves, const char *name);

#endif
