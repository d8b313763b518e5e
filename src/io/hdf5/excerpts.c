/* HDF5 reads excerpts through a file driver of ours. */
#include "io/hdf5/excerpts.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#if H5_VERSION_GE(1, 14, 0)
#include <H5FDdevelop.h>
#endif

#include "comm/collective.h"
#include "io/hdf5/plain_file.h"

enum { PAGE_BYTES = 4096, MOST_PAGES = 2048, PRIVATE_DRIVER_NUMBER = 398 };

typedef struct bl_excerpt {
    uint64_t file; /* a hash of its name */
    int64_t file_bytes, offset;
    char bytes[PAGE_BYTES];
} bl_excerpt;

typedef struct driver_settings {
    bl_excerpts *excerpts;
} driver_settings;

typedef struct open_file {
    H5FD_t common;
    bl_excerpts *excerpts;
    uint64_t file;
    int64_t file_bytes;
    int64_t latest; /* the page where a search begins, as readers repeat the rehearsal's order */
    haddr_t end;
    int descriptor; /* negative until the file itself is needed */
    char name[];
} open_file;

static uint64_t hash_of(const char *name)
{
    return XXH3_64bits(name, strlen(name));
}

static const bl_excerpt *find_page(const bl_excerpts *all, uint64_t file, int64_t offset,
                                   int64_t start)
{
    for (int64_t i = 0; i < all->count; i++) {
        const bl_excerpt *page = &all->pages[(start + i) % all->count];
        if (page->file == file && page->offset == offset)
            return page;
    }
    return NULL;
}

static bool reach_file(open_file *self)
{
    if (self->descriptor < 0)
        self->descriptor = open(self->name, O_RDONLY | O_CLOEXEC);
    return self->descriptor >= 0;
}

/* HDF5 takes what lies past the end for zeros. */
static bool read_file(open_file *self, char *bytes, int64_t size, int64_t offset)
{
    const int64_t stored = BL_MAX(0, BL_MIN(size, self->file_bytes - offset));
    memset(bytes + stored, 0, (size_t)(size - stored));
    return reach_file(self) && bl_read_at(self->descriptor, bytes, stored, offset);
}

/* NULL once there are enough, which cuts the rehearsal short. */
static const bl_excerpt *note_page(open_file *self, int64_t offset)
{
    bl_excerpts *all = self->excerpts;
    bl_excerpt page = {self->file, self->file_bytes, offset};
    if (all->count == MOST_PAGES || !bl_ok(all->noting->ctx) ||
        !read_file(self, page.bytes, PAGE_BYTES, offset))
        return NULL;
    if (BL_APPEND(all->noting, all->pages, all->count, all->capacity, page))
        return &all->pages[all->count - 1];
    all->count = 0;
    return NULL;
}

static herr_t read_bytes(H5FD_t *file, H5FD_mem_t kind, hid_t transfer, haddr_t address,
                         size_t size, void *buffer)
{
    (void)kind, (void)transfer;
    open_file *self = (open_file *)file;
    if (address > INT64_MAX / 2 || size > INT64_MAX / 2)
        return -1;
    char *out = buffer;
    for (int64_t at = (int64_t)address, end = at + (int64_t)size; at < end;) {
        const int64_t within = at % PAGE_BYTES, count = BL_MIN(end - at, PAGE_BYTES - within);
        const bl_excerpt *page = find_page(self->excerpts, self->file, at - within, self->latest);
        if (!page && !self->excerpts->noting)
            return read_file(self, out, end - at, at) ? 0 : -1;
        if (!page && !(page = note_page(self, at - within)))
            return -1;
        self->latest = page - self->excerpts->pages;
        out = mempcpy(out, page->bytes + within, (size_t)count);
        at += count;
    }
    return 0;
}

static herr_t refuse_writing(H5FD_t *file, H5FD_mem_t kind, hid_t transfer, haddr_t address,
                             size_t size, const void *buffer)
{
    (void)file, (void)kind, (void)transfer, (void)address, (void)size, (void)buffer;
    return -1;
}

static herr_t close_file(H5FD_t *file)
{
    const open_file *self = (open_file *)file;
    if (self->descriptor >= 0)
        close(self->descriptor);
    H5free_memory(file);
    return 0;
}

static H5FD_t *open_by_name(const char *name, unsigned flags, hid_t access, haddr_t most)
{
    (void)flags, (void)most;
    const driver_settings *settings = H5Pget_driver_info(access);
    open_file *self = settings ? H5allocate_memory(sizeof *self + strlen(name) + 1, true) : NULL;
    if (!self)
        return NULL;
    *self = (open_file){.excerpts = settings->excerpts, .file = hash_of(name), .descriptor = -1};
    memcpy(self->name, name, strlen(name));
    const bl_excerpt *first = find_page(self->excerpts, self->file, 0, 0);
    struct stat status;
    if (!first && (stat(name, &status) != 0 || !S_ISREG(status.st_mode))) {
        close_file(&self->common);
        return NULL;
    }
    self->file_bytes = first ? first->file_bytes : status.st_size;
    return &self->common;
}

/* HDF5 opens the targets of external links with these. */
static void *settings_of(H5FD_t *file)
{
    driver_settings *settings = H5allocate_memory(sizeof *settings, false);
    if (settings)
        settings->excerpts = ((open_file *)file)->excerpts;
    return settings;
}

/* HDF5 then follows a symbolic link to the file, and looks for the file's own links there too. */
static herr_t offer_descriptor(const H5FD_t *file, unsigned long *features)
{
    (void)file;
    *features = H5FD_FEAT_POSIX_COMPAT_HANDLE;
    return 0;
}

static herr_t get_descriptor(H5FD_t *file, hid_t access, void **descriptor)
{
    (void)access;
    open_file *self = (open_file *)file;
    *descriptor = &self->descriptor;
    return reach_file(self) ? 0 : -1;
}

static haddr_t get_end(const H5FD_t *file, H5FD_mem_t kind)
{
    (void)kind;
    return ((const open_file *)file)->end;
}

static herr_t set_end(H5FD_t *file, H5FD_mem_t kind, haddr_t end)
{
    (void)kind;
    ((open_file *)file)->end = end;
    return 0;
}

static haddr_t get_size(const H5FD_t *file, H5FD_mem_t kind)
{
    (void)kind;
    return (haddr_t)((const open_file *)file)->file_bytes;
}

/* Part of HDF5's own state, and guarded with it. */
static hid_t registered = H5I_INVALID_HID;

static herr_t forget_driver(void)
{
    registered = H5I_INVALID_HID;
    return 0;
}

static hid_t driver(void)
{
    static const H5FD_class_t described = {
#if H5_VERSION_GE(1, 14, 0)
        .version = H5FD_CLASS_VERSION,
        .value = PRIVATE_DRIVER_NUMBER,
#endif
        .name = "ballast excerpts",
        .maxaddr = INT64_MAX,
        .fc_degree = H5F_CLOSE_WEAK,
        .terminate = forget_driver,
        .fapl_size = sizeof(driver_settings),
        .fapl_get = settings_of,
        .open = open_by_name,
        .close = close_file,
        .query = offer_descriptor,
        .get_handle = get_descriptor,
        .get_eoa = get_end,
        .set_eoa = set_end,
        .get_eof = get_size,
        .read = read_bytes,
        .write = refuse_writing,
        .fl_map = H5FD_FLMAP_DICHOTOMY
    };
    if (registered < 0)
        registered = H5FDregister(&described);
    return registered;
}

hid_t bl_open_excerpted(bl_context *ctx, const bl_excerpts *excerpts, const char *path)
{
    /* HDF5's own driver says what is wrong with a file, and if a writer has it locked. */
    if (!find_page(excerpts, hash_of(path), 0, 0)) {
        hid_t file = bl_h5_open(ctx, path);
        if (file < 0 || !excerpts->noting)
            return file;
        bl_h5_close(&file);
    }
    bl_h5_start();
    BL_HANDLE access = H5Pcreate(H5P_FILE_ACCESS);
    const driver_settings settings = {(bl_excerpts *)excerpts};
    const hid_t file = H5Pset_driver(access, driver(), &settings) >= 0
                           ? H5Fopen(path, H5F_ACC_RDONLY, access)
                           : H5I_INVALID_HID;
    return file >= 0 || excerpts->noting ? file : bl_h5_open(ctx, path);
}

bool bl_share_excerpts(bl_pool *pool, bl_rehearsal *rehearse, const void *user,
                       bl_excerpts *excerpts)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    *excerpts = (bl_excerpts){0};
    if (ctx->ranks == 1)
        return bl_ok(ctx);
    bl_excerpts noted = {.noting = scratch};
    if (ctx->rank == 0 && bl_ok(ctx)) {
        rehearse(scratch, &noted, user);
        if (ctx->status != BALLAST_ERR_MEMORY)
            bl_recover(ctx);
    }
    int64_t bytes = noted.count * (int64_t)sizeof(bl_excerpt);
    excerpts->pages = bl_broadcast_copy(pool, noted.pages, &bytes);
    excerpts->count = excerpts->pages ? bytes / (int64_t)sizeof(bl_excerpt) : 0;
    return excerpts->pages != NULL;
}
