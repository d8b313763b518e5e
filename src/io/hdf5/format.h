/* One row of a dataset as bytes in memory, and the values in it. All local.
 *
 * Rows keep their stored type, byte order and padding, so reading and copying convert nothing.
 * Only numbers that C cannot address, such as 24-bit integers, are widened by HDF5. */
#ifndef BL_IO_HDF5_FORMAT_H
#define BL_IO_HDF5_FORMAT_H

#include "io/hdf5/h5.h"
#include "table/table.h"

typedef enum bl_kind {
    BL_KIND_SIGNED, /* enums and booleans count as the integers beneath them */
    BL_KIND_UNSIGNED,
    BL_KIND_FLOAT,
    BL_KIND_FIXED_TEXT,
    BL_KIND_VARIABLE_TEXT, /* a char *, perhaps NULL */
    BL_KIND_OTHER          /* ragged arrays, references, opaque bytes */
} bl_kind;

/* What stored values stand for: stored * scale + offset, unless they are missing. */
typedef struct bl_packing {
    bool scaled;
    double scale, offset;

    bool filled;              /* one of the rules below is in force */
    const long double *fills; /* wide enough for any integer; the first is the one to write */
    int fill_count;
    bool bounded; /* stored values outside these bounds are missing */
    double lowest, highest;
    bool masked; /* an element is missing if the byte after it is set */
    const char *missing_text;
} bl_packing;

/* A member of a compound type, or all of any other type. */
typedef struct bl_field {
    const char *name; /* "pos.x" if nested; NULL outside compounds */
    bl_kind kind;
    bool big_endian, boolean;
    bool aside;         /* an index or a mask: it goes with the rows, but is no column of theirs */
    bool pointers;      /* the element holds some, or references */
    size_t size;        /* of one element */
    size_t offset;      /* within a cell */
    int64_t length;     /* elements in a cell: 1 unless the type is an array */
    size_t ragged_size; /* of the numbers in an hvl_t; 0 if the element is anything else */
    bl_packing packing;
    bl_classes members; /* of an enum that is not a boolean, in the order of their codes */
} bl_field;

/* How a file holds the rows. The last three are groups, whose datasets are named in `members`. */
typedef enum bl_arrangement {
    BL_BY_ROWS,
    BL_BY_CHARACTERS, /* a row is one text, with a byte in each column */
    BL_BY_COLUMNS,    /* the dimensions are stored in reverse */
    BL_MASKED,        /* values and mask, which are the two fields of a row */
    BL_SPARSE_ROWS,   /* CSR: values, indices and pointers */
    BL_SPARSE_COLUMNS /* CSC */
} bl_arrangement;

enum { BL_VALUES, BL_INDICES, BL_POINTERS, BL_MAX_MEMBERS };

/* A row is `cells` values of the dataset's type, one for each position in dims[1...]. */
typedef struct bl_row_format {
    int rank;
    hsize_t dims[H5S_MAX_RANK]; /* dims[0] counts the rows of one file */
    int64_t cells;
    size_t cell_bytes, row_bytes;
    bool compound;
    bool variable; /* rows hold pointers: see bl_rows_reclaim */
    int field_count;
    bl_field *fields;
    const void *encoded_type;
    size_t encoded_bytes;

    bl_arrangement arrangement;
    const char *members[BL_MAX_MEMBERS];
    double sparse_row_bytes; /* what a row of a sparse matrix takes in the file, on average */
    uint64_t dimension;      /* if not 0, the datasets of the file with this one are equally long */
    int64_t absent_rows; /* the last rows, which the dataset is too short to hold, are missing */
    bool gaps_allowed;   /* chunks may be left unwritten */
} bl_row_format;

/** Make a dataset that ends before its dimension does as long as that. */
static inline void bl_format_lengthen(bl_row_format *format, int64_t rows)
{
    if (format->dimension && rows > (int64_t)format->dims[0]) {
        format->absent_rows += rows - (int64_t)format->dims[0];
        format->dims[0] = (hsize_t)rows;
    }
}

static inline bool bl_is_sparse(const bl_row_format *format)
{
    return format->arrangement >= BL_SPARSE_ROWS;
}

/** Whether the fields are columns with names of their own. */
static inline bool bl_has_records(const bl_row_format *format)
{
    return format->compound && format->arrangement != BL_MASKED;
}

/** The format of an open dataset as HDF5 alone sees it, in pool; see also bl_format_at. */
bool bl_format_of(bl_pool *pool, hid_t dataset, bl_row_format *format);

/** Give format another type of cell, and so other fields. */
bool bl_format_set_type(bl_pool *pool, bl_row_format *format, hid_t type);

/** Give each field of format the kind, size and meaning of the same entry of wanted. */
bool bl_format_widen(bl_pool *pool, bl_row_format *format, const bl_field *wanted);

/** A new handle to the type of one cell in memory. */
hid_t bl_format_type(const bl_row_format *format);

/** Whether rows of the two formats are laid out alike. */
bool bl_formats_equal(const bl_row_format *a, const bl_row_format *b);

/** The position of a field, or -1. NULL finds the only field of a plain type. */
int bl_format_find(const bl_row_format *format, const char *name);

/** Free what the pointers in count rows point to, if format->variable. */
void bl_rows_reclaim(const bl_row_format *format, void *rows, int64_t count);

static inline bool bl_field_is_number(const bl_field *field)
{
    return field->kind <= BL_KIND_FLOAT;
}

static inline bool bl_field_is_integer(const bl_field *field)
{
    return field->kind <= BL_KIND_UNSIGNED;
}

/** Whether the field holds integers that a float64 may round. */
static inline bool bl_field_is_long(const bl_field *field)
{
    return bl_field_is_integer(field) && field->size == 8 && !field->packing.scaled;
}

static inline bool bl_field_is_text(const bl_field *field)
{
    return field->kind == BL_KIND_FIXED_TEXT || field->kind == BL_KIND_VARIABLE_TEXT;
}

/** Where in a row an element of a field lies. A row has cells * length of them. */
static inline size_t bl_element_offset(const bl_row_format *format, const bl_field *field,
                                       int64_t element)
{
    return (size_t)(element / field->length) * format->cell_bytes + field->offset +
           (size_t)(element % field->length) * field->size;
}

/** Add a stored value that stands for a missing one. The list is in pool. */
bool bl_field_add_fill(bl_pool *pool, bl_field *field, long double fill);

/** For elements of any kind. */
bool bl_element_is_missing(const bl_field *field, const void *at);

/** A number as it is stored, without rounding. */
long double bl_element_stored(const bl_field *field, const void *at);

/** The value of a number, unpacked. `at` need not be aligned. */
double bl_element_real(const bl_field *field, const void *at);

/** bl_element_real for count numbers that lie stride bytes apart. */
void bl_elements_real(const bl_field *field, const void *at, size_t stride, int64_t count,
                      double *values);

/** The inverse: packs, rounds to the nearest value of the type, and clamps integers. */
void bl_element_set_real(const bl_field *field, void *at, double value);

/** The exact bits of an integer, sign-extended if it is signed. */
int64_t bl_element_integer(const bl_field *field, const void *at);

/** Store an integer that the field can hold. */
void bl_element_set_integer(const bl_field *field, void *at, int64_t value);

/** The range of an integer field. */
void bl_field_range(const bl_field *field, double *lowest, double *highest);

/** A text without its padding, borrowed from the row and not terminated. */
const char *bl_element_text(const bl_field *field, const void *at, size_t *length);

/** Store a text, cut to the size of a fixed field. A variable field gets a new allocation, for
 * bl_rows_reclaim to free; false if there is no memory for it. */
bool bl_element_set_text(const bl_field *field, void *at, const char *text, size_t length);

#endif
