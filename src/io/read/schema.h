/* Where a table's columns lie in its files. A schema is the same on every rank, holds no open
 * handles, and lives in the pool that was given to bl_read_input. */
#ifndef BL_IO_READ_SCHEMA_H
#define BL_IO_READ_SCHEMA_H

#include "base/texts.h"
#include "io/hdf5/excerpts.h"
#include "io/hdf5/format.h"
#include "io/hdf5/storage.h"
#include "io/read/input.h"

/* The dimension of one file that was measured last, since that opens all its datasets. */
typedef struct bl_dimension {
    uint64_t id;
    int64_t rows;
} bl_dimension;

/* The files of -i, or of one FILE: prefix. Every set has the same total of rows. */
typedef struct bl_file_set {
    const char *spec; /* the FILE: text; NULL for the input itself */
    bl_shard *shards;
    int count;
    int reference;        /* the first file with rows, which supplies names and attributes */
    bl_excerpts excerpts; /* see reference.h */
    /* The datasets that were read, NULL-terminated, and for each file a digest of them. */
    const char **digested;
    bl_digest *digests;
    /* Kept by the reader as it goes. */
    const int *shard_spec;
    uint64_t identity;
    bl_dimension dimension; /* of the reference file */
    bool has_reference, counted, checked;
} bl_file_set;

static inline const char *bl_reference_file(const bl_file_set *files)
{
    return files->shards[files->reference].name;
}

/* One path in every file of a set. */
typedef struct bl_dataset {
    bl_file_set *files;
    const char *path;
    /* That of the reference file if `uniform`; else widened to hold the values of every file. */
    bl_row_format format;
    bool uniform;
    bool as_stored; /* `format` is that of its one file, and no convention is asked again */
    /* Kept by the reader as it goes. */
    bool joined;
    bool packed;     /* some file has a rule for missing values, or a scale */
    bool repacked;   /* the files have different scales, so `format` has none */
    bool translated; /* the files have different codes or units; `columns` has the common ones */
    uint8_t *least_bits; /* per field: its narrowest float if that is not its width in `format`,
                            else 0; NULL if `uniform` */
    bl_access access;
    struct bl_source *columns; /* all of them, once they were asked for */
    int column_count;
    bl_digest *digests; /* per file, once it was read */
} bl_dataset;

/* Where one column lies, and what its file says that it means. Its type, and what is missing, are
 * its field's. */
typedef struct bl_source {
    bl_dataset *dataset; /* NULL if there is no such column */
    int index;           /* a position in dataset->columns */
    int field;           /* a position in dataset->format.fields */
    int64_t element;     /* see bl_element_offset */

    const char *name; /* NULL if it has none */
    const char *unit; /* likewise; times are spelt as CF does, "seconds since 1970-01-01" */
    bool whole;       /* its numbers are integers */
    bool categorical;
    bl_classes names;   /* of its integer codes, if the file has them */
    const char *legend; /* the dataset or group that lists those; NULL if none does */

    bool new_names, new_unit; /* other files have changed what the reference file says */
    bool implied;             /* came with a whole dataset or group, rather than by name or index */
} bl_source;

typedef struct bl_schema {
    bl_pool *pool;
    int64_t rows;
    bl_file_set **file_sets; /* the first is the input itself */
    int64_t file_set_count;
    bl_dataset **datasets; /* every one that was named, each once */
    int64_t dataset_count;

    /* One per column of the table. A text feature's value in the table is a position in its
     * bl_column.categories. */
    bl_source *features;
    int feature_count;
    bl_source label; /* the first column, if labels are one-hot */
    bl_source weight, fold_by, time, split;

    /* Kept by the reader as it goes. */
    bl_dataset **known; /* those too that were looked at but not chosen */
    int64_t known_count, known_capacity, file_set_capacity, dataset_capacity;
    bl_texts files; /* see bl_input; these alone differ between ranks */
    bool outline;   /* see bl_read_request */
} bl_schema;

static inline const bl_field *bl_source_field(const bl_source *source)
{
    return &source->dataset->format.fields[source->field];
}

/** The width of the narrowest float that holds the column in any file, if others hold it wider;
 * else 0. */
static inline int bl_source_least_bits(const bl_source *source)
{
    return source->dataset->least_bits ? source->dataset->least_bits[source->field] : 0;
}

/** Where the column lies in a row from bl_read_rows. */
static inline size_t bl_source_offset(const bl_source *source)
{
    return bl_element_offset(&source->dataset->format, bl_source_field(source), source->element);
}

/** Local, in pool and never NULL. "/table:energy", as a user would name the column. */
const char *bl_describe_source(bl_pool *pool, const bl_source *source);

#endif
