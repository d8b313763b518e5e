#include "io/write/file.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "io/hdf5/plain_file.h"
#include "io/read/file_list.h"
#include "io/write/chunk.h"
#include "io/write/object.h"
#include "io/write/record.h"
#include "io/write/sink.h"

/* The 1.8 format takes attributes of any size, and the index needs 1.10. A workspace has a single
 * writer, so locks, which some cluster file systems refuse, would guard nothing. */
static hid_t open_file(const bl_output *output, const char *path, bool create)
{
    if (!path)
        return H5I_INVALID_HID;
    BL_HANDLE creation = bl_timeless_properties(H5P_FILE_CREATE);
    BL_HANDLE access = H5Pcreate(H5P_FILE_ACCESS);
    hid_t file = H5I_INVALID_HID;
    if (H5Pset_fapl_sec2(access) >= 0 && H5Pset_file_locking(access, false, true) >= 0 &&
        H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V110) >= 0)
        file = create ? H5Fcreate(path, H5F_ACC_EXCL, creation, access)
                      : H5Fopen(path, H5F_ACC_RDWR, access);
    if (file < 0)
        bl_fail_storing(output->ctx, output->destination->path);
    return file;
}

/* After a failure HDF5 cannot safely close the file, nor write another in this process. Closing the
 * descriptor lets the workspace be removed on any file system. */
static bool close_file(const bl_output *output, hid_t file)
{
    bl_context *ctx = output->ctx;
    if (bl_ok(ctx) && H5Fflush(file, H5F_SCOPE_LOCAL) >= 0)
        return H5Fclose(file) >= 0 || bl_fail_storing(ctx, output->destination->path);
    bl_fail_storing(ctx, output->destination->path);
    void *descriptor = NULL;
    if (H5Fget_vfd_handle(file, H5P_DEFAULT, &descriptor) >= 0)
        close(*(int *)descriptor);
    return false;
}

static bool has_bytes(const bl_output *output, int dataset, int part)
{
    return bl_part_rows(output, dataset, part) > 0 &&
           output->contents->datasets[dataset].form.row_bytes > 0;
}

static bool set_storage(const bl_output *output, int dataset, int part, hid_t properties)
{
    const bl_output_dataset *description = &output->contents->datasets[dataset];
    if (!has_bytes(output, dataset, part))
        return true;
    if (!bl_is_staged(output, dataset))
        return H5Pset_alloc_time(properties, H5D_ALLOC_TIME_EARLY) >= 0 &&
               H5Pset_fill_time(properties, H5D_FILL_TIME_NEVER) >= 0;
    if (!output->destination->compress)
        return true;
    hsize_t chunk[H5S_MAX_RANK];
    memcpy(chunk, description->dims, sizeof chunk);
    chunk[0] = (hsize_t)bl_chunk_rows(output, dataset, part);
    return H5Pset_chunk(properties, description->rank, chunk) >= 0 &&
           (description->form.slot_count > 0 || H5Pset_shuffle(properties) >= 0) &&
           H5Pset_deflate(properties, BL_GZIP_LEVEL) >= 0;
}

static bool lay_out_dataset(const bl_output *output, hid_t file, int dataset, int part,
                            int64_t *staged_bytes)
{
    const bl_output_dataset *description = &output->contents->datasets[dataset];
    BL_HANDLE properties = bl_timeless_properties(H5P_DATASET_CREATE);
    BL_HANDLE space =
        bl_space_of_rows(description->rank, description->dims, bl_part_rows(output, dataset, part));
    if (!set_storage(output, dataset, part, properties))
        return bl_fail_storing(output->ctx, description->path);
    BL_HANDLE handle = bl_create_dataset(output->ctx, file, description->path, description->type,
                                         space, properties);
    if (handle < 0)
        return false;
    int64_t *offset = &output->offsets[(int64_t)part * output->contents->count + dataset];
    if (bl_is_staged(output, dataset)) {
        *offset = *staged_bytes;
        *staged_bytes += bl_staged_bytes(output, dataset, part);
    } else if (has_bytes(output, dataset, part)) {
        haddr_t address = H5Dget_offset(handle);
        if (address == HADDR_UNDEF)
            return bl_fail_storing(output->ctx, description->path);
        *offset = (int64_t)address;
    }
    return bl_close_dataset(output->ctx, &handle, description->path);
}

bool bl_lay_out_part(const bl_output *output, int part)
{
    BL_SCRATCH(scratch, output->ctx);
    hid_t file = open_file(output, bl_part_path(scratch, output, part), true);
    if (file < 0)
        return false;
    int64_t staged_bytes = 0;
    for (int d = 0; d < output->contents->count && bl_ok(output->ctx); d++)
        lay_out_dataset(output, file, d, part, &staged_bytes);
    const char *stage_path = bl_stage_path(scratch, output, part);
    return close_file(output, file) &&
           (staged_bytes == 0 || bl_create_sized(stage_path, staged_bytes) ||
            bl_fail_output(output));
}

static bool store_staged(const bl_output *output, hid_t file, int dataset, int part,
                         const char *stage_path)
{
    BL_SCRATCH(scratch, output->ctx);
    const char *path = output->contents->datasets[dataset].path;
    const bl_chunker *chunker = bl_chunker_of(scratch, output, dataset, part);
    BL_HANDLE handle = H5Dopen2(file, path, H5P_DEFAULT);
    if (!chunker || handle < 0)
        return bl_fail_storing(output->ctx, path);
    int stage = open(stage_path, O_RDONLY | O_CLOEXEC);
    if (stage < 0)
        return bl_fail_output(output);
    bool stored = bl_store_chunks(chunker, stage, handle, bl_part_rows(output, dataset, part));
    close(stage);
    return stored && bl_close_dataset(output->ctx, &handle, path);
}

static bool complete_file(const bl_output *output, hid_t file, const char *path, int part,
                          const bl_digest *digests)
{
    if (bl_ok(output->ctx))
        bl_put_record(output, file, part, digests);
    return close_file(output, file) && (bl_flush_path(path) || bl_fail_output(output));
}

bool bl_finish_part(const bl_output *output, int part, const bl_digest *digests)
{
    BL_SCRATCH(scratch, output->ctx);
    const char *path = bl_part_path(scratch, output, part);
    const char *stage_path = bl_stage_path(scratch, output, part);
    hid_t file = stage_path ? open_file(output, path, false) : H5I_INVALID_HID;
    if (file < 0)
        return false;
    for (int d = 0; d < output->contents->count && bl_ok(output->ctx); d++)
        if (bl_is_staged(output, d) && has_bytes(output, d, part))
            store_staged(output, file, d, part, stage_path);
    unlink(stage_path);
    return complete_file(output, file, path, part, digests);
}

/* In the name of a virtual dataset's source, '%' starts a pattern. */
static const char *escape_percent(bl_pool *pool, const char *name)
{
    char *escaped = BL_NEW(pool, char, 2 * (int64_t)strlen(name) + 1);
    for (char *to = escaped; to && *name; name++) {
        *to++ = *name;
        if (*name == '%')
            *to++ = '%';
    }
    return escaped;
}

static bool add_view(const bl_output *output, hid_t file, int dataset)
{
    BL_SCRATCH(scratch, output->ctx);
    const bl_output_dataset *description = &output->contents->datasets[dataset];
    const char *source = escape_percent(scratch, description->path);
    BL_HANDLE properties = bl_timeless_properties(H5P_DATASET_CREATE);
    BL_HANDLE space = H5Screate_simple(description->rank, description->dims, NULL);
    for (int part = 0; part < output->parts; part++) {
        if (!has_bytes(output, dataset, part))
            continue;
        int64_t rows = bl_part_rows(output, dataset, part);
        const char *name = bl_part_name(scratch, output, part);
        BL_HANDLE whole = bl_space_of_rows(description->rank, description->dims, rows);
        if (!source || !name ||
            !bl_select_rows(space, bl_part_first(output, dataset, part), rows) ||
            H5Pset_virtual(properties, space, name, source, whole) < 0)
            return bl_fail_storing(output->ctx, description->path);
    }
    if (H5Sselect_all(space) < 0)
        return bl_fail_storing(output->ctx, description->path);
    hid_t handle =
        bl_create_dataset(output->ctx, file, bl_dataset_path(output, dataset, BL_INDEX_PART),
                          description->type, space, properties);
    return handle >= 0 && bl_close_dataset(output->ctx, &handle, description->path);
}

bool bl_write_index(const bl_output *output, const bl_digest *digests)
{
    BL_SCRATCH(scratch, output->ctx);
    const char *path = bl_format(scratch, "%s/" BL_INDEX_NAME, output->built);
    hid_t file = open_file(output, path, true);
    if (file < 0)
        return false;
    for (int d = 0; d < output->contents->count && bl_ok(output->ctx); d++)
        add_view(output, file, d);
    return complete_file(output, file, path, BL_INDEX_PART, digests);
}
