#include "io/csv/files.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "comm/collective.h"
#include "io/hdf5/plain_file.h"
#include "io/read/digest.h"

enum { BLOCK_BYTES = 1 << 20 };

static bool fail_reading(bl_context *ctx, const char *name)
{
    return bl_fail(ctx, BALLAST_ERR_INPUT, "cannot read %s: %s", name, strerror(errno));
}

static bool measure(bl_context *ctx, const char *path, int64_t *size)
{
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return fail_reading(ctx, path);
    if (!bl_refuse_convertible(ctx, path))
        return false;
    if (!S_ISREG(status.st_mode))
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "%s is not a plain file, and import reads its input more than once; name "
                       "the CSV files themselves",
                       path);
    *size = status.st_size;
    return true;
}

static void close_descriptor(const int *file)
{
    if (*file >= 0)
        close(*file);
}

#define DESCRIPTOR __attribute__((cleanup(close_descriptor))) const int

/* Updates file->size to that of the converted text. */
static bool convert_blocks(bl_context *ctx, iconv_t converter, const char *encoding,
                           bl_csv_file *file)
{
    BL_SCRATCH(scratch, ctx);
    DESCRIPTOR from = open(file->name, O_RDONLY | O_CLOEXEC);
    DESCRIPTOR to = open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    char *block = BL_NEW(scratch, char, 2 * BLOCK_BYTES);
    int64_t written = 0;
    for (int64_t done = 0; block && done < file->size;) {
        size_t size = (size_t)BL_MIN(BLOCK_BYTES, file->size - done);
        if (!bl_read_at(from, block, (int64_t)size, done))
            return fail_reading(ctx, file->name);
        char *in = block;
        char *out = block + BLOCK_BYTES;
        size_t room = BLOCK_BYTES;
        /* It stops at a full buffer or a split character too, but then it has made headway. */
        iconv(converter, &in, &size, &out, &room);
        if (in == block)
            return bl_fail(ctx, BALLAST_ERR_INPUT,
                           "byte %" PRId64 " of %s is not %s text; check {encoding}", done,
                           file->name, encoding);
        if (!bl_write_at(to, block + BLOCK_BYTES, (int64_t)(BLOCK_BYTES - room), written))
            return bl_fail_writing(ctx, file->path);
        done += in - block;
        written += (int64_t)(BLOCK_BYTES - room);
    }
    file->size = written;
    return bl_ok(ctx) && (fsync(to) == 0 || bl_fail_writing(ctx, file->path));
}

static bool convert(bl_context *ctx, const char *encoding, bl_csv_file *file)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "{encoding=%s} is unknown; `iconv -l` lists the names, such as UTF-16, "
                       "WINDOWS-1252 and LATIN1",
                       encoding);
    bool converted = convert_blocks(ctx, converter, encoding, file);
    iconv_close(converter);
    return converted;
}

bl_csv_file *bl_csv_list_files(bl_pool *pool, const char *const *names, int count,
                               const char *encoding, const char *workspace)
{
    bl_context *ctx = pool->ctx;
    bl_csv_file *files = BL_NEW(pool, bl_csv_file, count);
    int64_t *sizes = BL_NEW(pool, int64_t, count);
    for (int f = 0; f < count && bl_ok(ctx); f++) {
        const char *path = encoding ? bl_format(pool, "%s/%d.csv", workspace, f) : names[f];
        files[f] = (bl_csv_file){names[f], path};
        if (path && f % ctx->ranks == ctx->rank && measure(ctx, names[f], &files[f].size) &&
            (!encoding || convert(ctx, encoding, &files[f])))
            sizes[f] = files[f].size;
    }
    if (!bl_total(ctx, sizes, count))
        return NULL;
    for (int f = 0; f < count; f++)
        files[f].size = sizes[f];
    return files;
}

static bool check_same_columns(bl_context *ctx, const bl_csv_file *first, const bl_csv_shape *model,
                               const bl_csv_file *file, const bl_csv_shape *shape)
{
    if (shape->columns != model->columns)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "%s has %d columns but %s has %d; import them separately", file->name,
                       shape->columns, first->name, model->columns);
    for (int c = 0; shape->names && model->names && c < shape->columns; c++)
        if (strcmp(shape->names[c], model->names[c]) != 0)
            return bl_fail(ctx, BALLAST_ERR_INPUT,
                           "column %d is \"%.200s\" in %s but \"%.200s\" in %s; give the files the "
                           "same columns in the same order, or import them separately",
                           c, shape->names[c], file->name, model->names[c], first->name);
    return true;
}

/* What sniffing adds to a file, in a form that adds up over ranks. */
enum { DELIMITER, START, START_LINE, TITLE_LINES, FINDINGS };

bool bl_csv_share_files(bl_pool *pool, const bl_csv_hints *hints, bl_csv_file *files, int count,
                        bl_csv_share *share)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    *share = (bl_csv_share){ctx, files, count};
    int64_t(*found)[FINDINGS] = bl_alloc(scratch, count, sizeof *found);
    if (!found || !bl_csv_sniff(pool, hints, &files[0], &share->shape))
        return false;
    for (int f = 1 + ctx->rank; f < count; f += ctx->ranks) {
        bl_csv_shape shape;
        if (!bl_csv_sniff(scratch, hints, &files[f], &shape) ||
            !check_same_columns(ctx, &files[0], &share->shape, &files[f], &shape))
            return false;
        found[f][DELIMITER] = (unsigned char)files[f].delimiter;
        found[f][START] = files[f].start;
        found[f][START_LINE] = files[f].start_line;
        found[f][TITLE_LINES] = files[f].title_lines;
    }
    if (!bl_total(ctx, *found, (int64_t)count * FINDINGS))
        return false;
    for (int f = 1; f < count; f++) {
        files[f].delimiter = (char)found[f][DELIMITER];
        files[f].start = found[f][START];
        files[f].start_line = found[f][START_LINE];
        files[f].title_lines = found[f][TITLE_LINES];
    }
    return bl_csv_divide(share);
}

/* The blocks of a file are its rows. Ranks take turns, starting anew at each file. */
static bool add_blocks(bl_context *ctx, const char *name, int64_t size, int64_t first_block,
                       char *block, bl_digest *digest)
{
    DESCRIPTOR file = open(name, O_RDONLY | O_CLOEXEC);
    for (int64_t b = first_block; b * BLOCK_BYTES < size; b += ctx->ranks) {
        int64_t bytes = BL_MIN(BLOCK_BYTES, size - b * BLOCK_BYTES);
        if (file < 0 || !bl_read_at(file, block, bytes, b * BLOCK_BYTES))
            return fail_reading(ctx, name);
        bl_digest_add(digest, (uint64_t)b, block, 1, (size_t)bytes);
    }
    return true;
}

bl_digest *bl_csv_digests(bl_pool *pool, const bl_csv_share *share)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    int count = share->file_count;
    bl_digest *digests = BL_NEW(pool, bl_digest, count);
    int64_t *sizes = BL_NEW(scratch, int64_t, count);
    char *block = BL_NEW(scratch, char, BLOCK_BYTES);
    for (int f = ctx->rank; f < count && bl_ok(ctx); f += ctx->ranks)
        measure(ctx, share->files[f].name, &sizes[f]);
    if (!bl_total(ctx, sizes, count))
        return NULL;
    for (int f = 0; f < count && bl_ok(ctx); f++) {
        int64_t first_block = (ctx->rank + f) % ctx->ranks;
        if (first_block * BLOCK_BYTES < sizes[f])
            add_blocks(ctx, share->files[f].name, sizes[f], first_block, block, &digests[f]);
    }
    return bl_ok(ctx) && bl_digest_total(ctx, digests, count) ? digests : NULL;
}
