/* Rows without pointers, so that variable-length values can travel like any other. All local.
 *
 * A flat row is the row as HDF5 has it in memory, with each pointer replaced by the size of its
 * value, followed by room for the longest value of each slot. */
#ifndef BL_IO_WRITE_FLAT_H
#define BL_IO_WRITE_FLAT_H

#include "io/hdf5/h5.h"
#include "io/read/digest.h"

typedef struct bl_slot {
    size_t offset;  /* of a char * or an hvl_t in the row */
    size_t element; /* bytes in each element of an hvl_t; 0 for a text */
    size_t store;   /* where the value lies in a flat row */
} bl_slot;

typedef struct bl_flat_form {
    size_t fixed_bytes, row_bytes; /* equal if there are no slots */
    bl_slot *slots;
    int64_t slot_count;
    const bl_row_format *format; /* of the fixed part; may be NULL for plain numbers and texts */
} bl_flat_form;

/** False for references, and for variable-length values that hold pointers themselves. */
bool bl_can_flatten(hid_t type);

/** The form of rows of this type and format, in pool, as yet with no room for the slots. */
bool bl_flat_form_of(bl_pool *pool, hid_t type, const bl_row_format *format, bl_flat_form *form);

/** Raise longest[slot] to the bytes that each value of a row, pointers and all, needs. */
void bl_flat_measure(const bl_flat_form *form, const char *row, int64_t *longest);
void bl_flat_make_room(bl_flat_form *form, const int64_t *longest);

/** In place, in a flat row whose fixed part still has pointers. */
void bl_flatten(const bl_flat_form *form, char *row);

/** Rows of fixed_bytes each, whose pointers lead into the flat rows. */
void bl_unflatten(const bl_flat_form *form, char *flat, int64_t count, char *rows);

/** The text of the slot at `offset` of a flat row, which must have room for it. */
void bl_flat_set_text(const bl_flat_form *form, char *row, size_t offset, const char *text);

/** Add flat rows to a digest, as bl_digest_add_rows will when they are read back. */
bool bl_flat_digest(bl_context *ctx, const bl_flat_form *form, int64_t first, const char *rows,
                    int64_t count, bl_digest *digest);

#endif
