/* What a resampled output takes from its input; see bl_choose_cargo. */
#ifndef BL_IO_WRITE_CARGO_H
#define BL_IO_WRITE_CARGO_H

#include "core/texts.h"
#include "io/read/schema.h"
#include "io/write/rows.h"

typedef struct bl_carried {
    const bl_dataset *dataset;
    bool *wanted; /* per field; all the fields of one member of a compound go together */
} bl_carried;

struct bl_cargo {
    const bl_input *input;
    bl_carried *carried;
    int count;
    bl_texts legends;  /* datasets that name columns or codes, and are copied as they are */
    bl_texts left_out; /* datasets, and fields as PATH:FIELD */
};

/** Local. Whether path is a group or lies below it. */
bool bl_path_within(const char *path, const char *group);

/** Local. The position, in a compound type, of the member that holds the byte at offset. */
unsigned bl_member_at(hid_t type, size_t offset);

/** Local. Give an output file the legends, groups and attributes of the input. */
bool bl_copy_metadata(bl_context *ctx, const bl_cargo *cargo, hid_t file);

#endif
