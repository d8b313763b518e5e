/* An output while it is written: its datasets, and the parts that they are cut into. All local. */
#ifndef BL_IO_WRITE_PARTS_H
#define BL_IO_WRITE_PARTS_H

#include "io/hdf5/plain_file.h"
#include "io/write/destination.h"
#include "io/write/flat.h"
#include "io/write/pages.h"

enum { BL_INDEX_PART = -1 };

typedef struct bl_output bl_output;

/** Local. Add attributes and the like to a file whose datasets exist. */
typedef bool bl_decorator(bl_context *ctx, hid_t file, const void *user);

typedef struct bl_output_dataset {
    const char *path; /* from the root, with its first slash */
    hid_t type;       /* borrowed */
    int rank;
    hsize_t dims[H5S_MAX_RANK]; /* dims[0] counts the rows of all parts */
    bl_flat_form form;
    const int64_t *cuts;   /* where each part begins; NULL if they are cut as the rows are */
    const char *view_path; /* in index.h5, if that is not `path` */
} bl_output_dataset;

typedef struct bl_contents {
    const bl_output_dataset *datasets;
    int count;
    /** Collective. Put every row of every dataset into a sink, on one rank or another. */
    bool (*fill)(bl_output *output, void *user);
    void *user;
    bl_decorator *decorate; /* may be NULL */
    const void *decoration; /* its user */
    /** Collective; may be NULL. Settle the datasets' lengths and cuts, with the workspace at hand.
     */
    bool (*measure)(bl_output *output, void *user);
    const char *record_home; /* see bl_record_home; may be NULL */
} bl_contents;

/* The digest of the rows that one rank wrote to one dataset of one part. */
typedef struct bl_written {
    int part, dataset;
    bl_digest digest;
} bl_written;

struct bl_output {
    bl_context *ctx;
    bl_pool *pool;
    const bl_destination *destination;
    const bl_record *record;
    const bl_contents *contents;
    const char *workspace; /* a folder for scratch files */
    const char *built;     /* the output, under its temporary name */
    int parts;
    bl_digest lists;  /* see bl_digest_long_lists */
    int64_t *offsets; /* parts x datasets: where the rows go, in the part or its staging file */
    bl_edges part_edges, stage_edges;
    bl_written *written;
    int64_t written_count, written_capacity;
};

/** Record that writing the output failed for the reason in errno. Returns false. */
static inline bool bl_fail_output(const bl_output *output)
{
    return bl_fail_writing(output->ctx, output->destination->path);
}

/** Describe a dataset of plain numbers; columns is 0 for a vector. */
bl_output_dataset bl_plain_dataset(const char *path, ballast_type type, int64_t rows,
                                   int64_t columns);

/** The id of the first row of a dataset in a part; its row count for part == output->parts. */
int64_t bl_part_first(const bl_output *output, int dataset, int part);
int64_t bl_part_rows(const bl_output *output, int dataset, int part);

/** The path of a dataset in a part, or in the index. */
const char *bl_dataset_path(const bl_output *output, int dataset, int part);

/** A part's name in a folder, its path, and the path of its staging file, in pool. */
const char *bl_part_name(bl_pool *pool, const bl_output *output, int part);
const char *bl_part_path(bl_pool *pool, const bl_output *output, int part);
const char *bl_stage_path(bl_pool *pool, const bl_output *output, int part);

#endif
