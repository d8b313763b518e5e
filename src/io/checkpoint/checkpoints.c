#include "io/checkpoint/checkpoints.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "comm/collective.h"
#include "io/checkpoint/state_file.h"
#include "io/hdf5/plain_file.h"

/* The start of every name in the folder that is ours. */
#define PREFIX "ballast-checkpoint"

/* Slurm kills a job 30 s after TERM, and saving needs most of that. */
static const double patience_seconds = 3;

typedef struct keeper {
    bl_store store; /* first, so that ctx->store leads here */
    const char *folder, *manifest_path;
    uint64_t job; /* a hash of the settings, and of the inputs so far */
    int inputs;
    int64_t loaded, saved, torn;

    /* On rank 0. The manifest is written late, so a job that fails at once does not claim the
     * folder. */
    json_t *manifest;
    bool manifest_written;
} keeper;

static keeper *keeper_of(const bl_context *ctx)
{
    return (keeper *)ctx->store;
}

static const char *state_path(bl_pool *pool, uint64_t key, const char *age)
{
    return bl_format(pool, "%s/" PREFIX "-%016" PRIx64 ".%s", keeper_of(pool->ctx)->folder, key,
                     age);
}

static bool write_manifest(bl_context *ctx)
{
    BL_SCRATCH(scratch, ctx);
    keeper *self = keeper_of(ctx);
    if (!self->manifest || self->manifest_written)
        return true;
    const char *fresh = bl_format(scratch, "%s.new", self->manifest_path);
    self->manifest_written = fresh && json_dump_file(self->manifest, fresh, JSON_INDENT(2)) == 0 &&
                             bl_flush_path(fresh) && rename(fresh, self->manifest_path) == 0;
    return self->manifest_written || bl_fail_writing(ctx, self->manifest_path);
}

static bool save(bl_context *ctx, uint64_t key, const bl_snapshot *snapshot)
{
    BL_SCRATCH(scratch, ctx);
    keeper *self = keeper_of(ctx);
    key = bl_hash_more(self->job, &key, sizeof key);
    const char *fresh = state_path(scratch, key, "new"), *last = state_path(scratch, key, "last");
    const char *before = state_path(scratch, key, "before");
    if (!fresh || !last || !before || !write_manifest(ctx))
        return false;
    bool written = bl_write_state_file(ctx, fresh, key, snapshot);
    if (ctx->rank == 0 && !written)
        unlink(fresh);
    else if (ctx->rank == 0 && ((rename(last, before) != 0 && errno != ENOENT) ||
                                rename(fresh, last) != 0 || !bl_flush_path(self->folder)))
        bl_fail_writing(ctx, last);
    self->saved++;
    return bl_agree(ctx);
}

static bool load(bl_context *ctx, bl_pool *pool, uint64_t key, bl_snapshot *snapshot)
{
    static const char *const ages[] = {"last", "before"};
    keeper *self = keeper_of(ctx);
    key = bl_hash_more(self->job, &key, sizeof key);
    bl_state_file found = BL_STATE_ABSENT;
    for (int i = 0; i < BL_COUNT(ages) && found != BL_STATE_WHOLE; i++) {
        const char *path = state_path(pool, key, ages[i]);
        if (!path || !bl_read_state_file(ctx, pool, path, key, snapshot, &found))
            return false;
        if (found != BL_STATE_TORN)
            continue;
        self->torn++;
        bl_notice(ctx, "%s is damaged, so the work goes on from an earlier point", path);
        /* The next save would otherwise put it in place of the one that is whole. */
        if (ctx->rank == 0)
            unlink(path);
    }
    if (found == BL_STATE_WHOLE && self->loaded++ == 0)
        bl_notice(ctx, "resuming from %s", self->folder);
    return true;
}

/* Counts become the largest of any group. */
static bool pool_tallies(bl_context *ctx)
{
    keeper *self = keeper_of(ctx);
    int64_t most[] = {self->loaded, self->saved, self->torn};
    if (!bl_allreduce(ctx, most, BL_COUNT(most), BL_MAX_INT64))
        return false;
    if (most[2] > self->torn)
        bl_notice(ctx, "a file in %s is damaged, so the work went on from an earlier point",
                  self->folder);
    if (most[0] > 0 && self->loaded == 0)
        bl_notice(ctx, "resuming from %s", self->folder);
    self->loaded = most[0];
    self->saved = most[1];
    self->torn = most[2];
    return most[1] == 0 || write_manifest(ctx);
}

static bool refuse_other(bl_context *ctx, const char *difference)
{
    return bl_fail(ctx, BALLAST_ERR_INPUT,
                   "the checkpoint in %s belongs to a job with %s; repeat that job, name another "
                   "folder, or remove this one to start again",
                   keeper_of(ctx)->folder, difference);
}

static bool refuse_settings(bl_context *ctx, const json_t *settings)
{
    BL_SCRATCH(scratch, ctx);
    const json_t *words = json_object_get(settings, "words");
    const char *text = "other settings (ballast";
    for (size_t i = 0; text && json_is_string(json_array_get(words, i)); i++)
        text = bl_format(scratch, "%s %s", text, json_string_value(json_array_get(words, i)));
    text = text ? bl_format(scratch, "%.300s)", text) : NULL;
    return text && refuse_other(ctx, text);
}

/* A damaged manifest is passed over, and so is this job's from another version. No state can be
 * misread, since their names depend on the job and the version. */
static bool check_manifest(bl_context *ctx, keeper *self)
{
    json_auto_t *old = json_load_file(self->manifest_path, 0, NULL);
    json_t *now = json_object_get(self->manifest, "settings");
    json_t *then = json_object_get(old, "settings"), *inputs = json_object_get(old, "inputs");
    if (!json_is_object(then) || !json_is_array(inputs))
        return true;
    if (!json_equal(json_object_get(old, "version"), json_object_get(self->manifest, "version")) &&
        json_equal(json_object_get(then, "words"), json_object_get(now, "words"))) {
        bl_notice(ctx,
                  "the checkpoint in %s is of another version of ballast, so the job starts "
                  "again",
                  self->folder);
        return true;
    }
    if (!json_equal(then, now))
        return refuse_settings(ctx, then);
    json_object_set(self->manifest, "inputs", inputs);
    return true;
}

static bool prepare_folder(bl_context *ctx, const char *folder)
{
    struct stat status;
    if (mkdir(folder, 0777) != 0 && errno != EEXIST)
        return errno == ENOENT || errno == ENOTDIR
                   ? bl_fail(ctx, BALLAST_ERR_INPUT,
                             "the folder above {checkpoint=%s} does not exist; create it first",
                             folder)
                   : bl_fail_writing(ctx, folder);
    if (stat(folder, &status) != 0 || !S_ISDIR(status.st_mode))
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "{checkpoint=%s} is not a folder; name a new or an empty one", folder);
    return access(folder, R_OK | W_OK | X_OK) == 0 || bl_fail_writing(ctx, folder);
}

bool bl_checkpoints_open(bl_context *ctx, bl_pool *pool, const char *folder, double interval,
                         const json_t *settings)
{
    keeper *self = BL_NEW(pool, keeper, 1);
    size_t length = json_dumpb(settings, NULL, 0, JSON_SORT_KEYS);
    char *text = BL_NEW(pool, char, (int64_t)length);
    const char *manifest_path = bl_format(pool, "%s/" PREFIX ".json", folder);
    if (!self || !text || !manifest_path)
        return false;
    json_dumpb(settings, text, length, JSON_SORT_KEYS);
    uint64_t version = bl_hash_more(0, ballast_version(), strlen(ballast_version()));
    *self = (keeper){{save, load, pool_tallies, interval, patience_seconds},
                     folder,
                     manifest_path,
                     bl_hash_more(version, text, length)};
    ctx->store = &self->store;
    if (ctx->rank == 0 && prepare_folder(ctx, folder)) {
        self->manifest = json_pack("{s:s, s:o, s:[]}", "version", ballast_version(), "settings",
                                   json_deep_copy(settings), "inputs");
        check_manifest(ctx, self);
    }
    return bl_agree(ctx);
}

bool bl_checkpoints_note_hash(bl_context *ctx, uint64_t hash)
{
    keeper *self = keeper_of(ctx);
    self->job = bl_hash_more(self->job, &hash, sizeof hash);
    if (ctx->rank == 0) {
        json_auto_t *now = json_sprintf("%016" PRIx64, hash);
        json_t *inputs = json_object_get(self->manifest, "inputs");
        const json_t *then = json_array_get(inputs, (size_t)self->inputs++);
        if (then && !json_equal(then, now))
            refuse_other(ctx, "other inputs (their contents differ)");
        if (!then) {
            json_array_append(inputs, now);
            self->manifest_written = false;
        }
    }
    return bl_agree(ctx);
}

bool bl_checkpoints_note_input(bl_context *ctx, const bl_input *input)
{
    if (!ctx->store)
        return true;
    /* The files' digests leave out side files, and the table what stays on the disk. */
    uint64_t hash =
        bl_hash_more(0, input->digests, (size_t)input->table.shard_count * sizeof(bl_digest));
    hash = bl_hash_more(hash, input->shard_spec, (size_t)input->table.shard_count * sizeof(int));
    return bl_hash_table(ctx, &input->table, NULL, 0, &hash) && bl_checkpoints_note_hash(ctx, hash);
}

static const char *claim_path(bl_pool *pool, const char *path)
{
    return state_path(pool, bl_hash_more(0, path, strlen(path)), "claim");
}

bool bl_checkpoints_claim(bl_context *ctx, const char *path)
{
    BL_SCRATCH(scratch, ctx);
    const char *claim = ctx->store && ctx->rank == 0 ? claim_path(scratch, path) : NULL;
    if (claim && write_manifest(ctx) &&
        !(bl_create_sized(claim, 0) && bl_flush_path(keeper_of(ctx)->folder)))
        bl_fail_writing(ctx, claim);
    return bl_agree(ctx);
}

bool bl_checkpoints_claimed(bl_context *ctx, const char *path, bool *claimed)
{
    BL_SCRATCH(scratch, ctx);
    const char *claim = ctx->store && ctx->rank == 0 ? claim_path(scratch, path) : NULL;
    *claimed = claim && access(claim, F_OK) == 0;
    return bl_broadcast(ctx, claimed, sizeof *claimed, 0);
}

json_t *bl_checkpoints_tally(const bl_context *ctx)
{
    const keeper *self = keeper_of(ctx);
    return json_pack("{s:I, s:I, s:I}", "loaded", (json_int_t)self->loaded, "saved",
                     (json_int_t)self->saved, "torn", (json_int_t)self->torn);
}

static void remove_own_files(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder))
        if (fnmatch(PREFIX ".json", entry->d_name, 0) == 0 ||
            fnmatch(PREFIX ".json.new", entry->d_name, 0) == 0 ||
            fnmatch(PREFIX "-????????????????.*", entry->d_name, 0) == 0)
            unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
}

void bl_checkpoints_close(bl_context *ctx)
{
    keeper *self = keeper_of(ctx);
    if (!self)
        return;
    if (self->manifest) {
        if (ctx->status == BALLAST_STOPPED)
            write_manifest(ctx);
        else if (bl_ok(ctx))
            remove_own_files(self->folder);
        rmdir(self->folder);
    }
    json_decref(self->manifest);
    ctx->store = NULL;
}
