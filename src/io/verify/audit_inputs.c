/* The part of io/verify/audit.h that checks what a job read. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "comm/collective.h"
#include "io/csv/files.h"
#include "io/hdf5/stored.h"
#include "io/read/digest.h"
#include "io/verify/audit_claims.h"
#include "io/write/model_file.h"
#include "model/description.h"

static const char *without_dots(const char *path)
{
    while (strncmp(path, "./", 2) == 0)
        path += 1 + strspn(path + 1, "/");
    return path;
}

const char *bl_moved(bl_pool *pool, const bl_moves *moves, const char *name)
{
    const char *plain = without_dots(name), *after = NULL;
    size_t longest = 0;
    for (int64_t i = 0; i < moves->before.count; i++) {
        const char *before = without_dots(moves->before.items[i]);
        size_t length = strlen(before);
        while (length > 0 && before[length - 1] == '/')
            length--;
        if (length >= longest && strncmp(plain, before, length) == 0 &&
            (plain[length] == '/' || !plain[length])) {
            longest = length;
            after = moves->after.items[i];
        }
    }
    const char *rest = plain + longest;
    if (!after && (!moves->from || name[0] == '/'))
        return name;
    if (after && !*rest)
        return after;
    const char *folder = after ? after : moves->from;
    return bl_format(pool, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/",
                     rest + (*rest == '/'));
}

typedef struct input_list {
    bl_audit *audit;
    bl_claim *claims;
    int64_t count, capacity;
} input_list;

static bool add_input(input_list *list, const char *role, const char *name, const json_t *entry,
                      const char *digest)
{
    bl_pool *pool = list->audit->pool;
    const char *file = bl_moved(pool, &list->audit->moves, name);
    list->claims = bl_grow(pool, list->claims, &list->capacity, list->count + 1, sizeof(bl_claim));
    if (!file || !list->claims)
        return false;
    list->claims[list->count++] = (bl_claim){.file = file,
                                             .subject = bl_format(pool, "the %s %s", role, file),
                                             .datasets = json_object_get(entry, "datasets"),
                                             .rows = bl_integer_at(entry, "rows"),
                                             .digest = digest};
    list->audit->inputs++;
    return bl_ok(pool->ctx);
}

static bool add_entry(input_list *list, const json_t *entry)
{
    const char *role = bl_text_at(entry, "role");
    role = strcmp(role, "source") == 0 ? "input" : strcmp(role, "side") == 0 ? "side file" : role;
    return add_input(list, role, bl_text_at(entry, "name"), entry, bl_text_at(entry, "digest"));
}

/* Each file of a --per-shard folder lists its own source, and then what all of them list. */
static bool list_inputs(input_list *list, const bl_found_output *output, const json_t *inputs)
{
    bool per_shard = false;
    for (size_t i = 0; i < json_array_size(output->descriptions); i++) {
        const json_t *source = json_object_get(json_array_get(output->descriptions, i), "source");
        per_shard |= source != NULL;
        if (source && !add_entry(list, source))
            return false;
    }
    for (size_t i = per_shard; i < json_array_size(inputs); i++)
        if (!add_entry(list, json_array_get(inputs, i)))
            return false;
    return true;
}

/* Leaves the claims on files that are there. The remedy is given once, with the first. */
static bool drop_missing(input_list *list)
{
    bl_audit *audit = list->audit;
    bl_context *ctx = audit->pool->ctx;
    if (list->count == 0)
        return true;
    BL_SCRATCH(scratch, ctx);
    int64_t *missing = BL_NEW(scratch, int64_t, list->count), kept = 0;
    for (int64_t c = ctx->rank; missing && c < list->count; c += ctx->ranks)
        missing[c] = access(list->claims[c].file, F_OK) != 0 && errno != EACCES;
    if (!missing || !bl_total(ctx, missing, list->count))
        return false;
    for (int64_t c = 0; c < list->count; c++) {
        if (!missing[c])
            list->claims[kept++] = list->claims[c];
        else
            BL_NOTE(audit->pool, &audit->differences, "%s: it is missing%s",
                    list->claims[c].subject,
                    c > kept ? ""
                             : bl_phrase(audit->pool,
                                         "; give the folder that the job ran in with "
                                         "{from=DIR}, or a new place with {moved=OLD=NEW}"));
    }
    list->count = kept;
    return bl_ok(ctx);
}

/* After a collective step that yields the digest of a whole file, or fails. */
static bool judge(bl_audit *audit, const bl_claim *claim, const char *digest, const char *verdict)
{
    bl_pool *pool = audit->pool;
    if (!bl_agree(pool->ctx) || !digest)
        return bl_note_fault(pool, claim->subject, &audit->differences);
    return strcmp(digest, claim->digest) == 0 ||
           BL_NOTE(pool, &audit->differences, "%s: %s", claim->subject, verdict);
}

static bool check_text_file(bl_audit *audit, const bl_claim *claim)
{
    BL_SCRATCH(scratch, audit->pool->ctx);
    bl_csv_share share = {scratch->ctx, &(bl_csv_file){claim->file, claim->file}, 1};
    const bl_digest *digest = bl_csv_digests(scratch, &share);
    return judge(audit, claim, digest ? bl_digest_text(scratch, *digest) : NULL,
                 "its bytes have changed");
}

static bool check_model(bl_audit *audit, const json_t *settings)
{
    BL_SCRATCH(scratch, audit->pool->ctx);
    input_list list = {audit};
    const char *checksum = bl_text_at(settings, "model-checksum");
    if (*checksum && !(add_input(&list, "model", bl_text_at(settings, "model"), NULL, checksum) &&
                       drop_missing(&list)))
        return false;
    if (list.count == 0)
        return true;
    const ballast_model *model = bl_read_model(scratch->ctx, scratch, list.claims->file);
    return judge(audit, list.claims, model ? bl_model_checksum(scratch, NULL, model) : NULL,
                 "it is not the model that the job used");
}

bool bl_audit_inputs(bl_audit *audit, const bl_found_output *output)
{
    bl_context *ctx = audit->pool->ctx;
    json_auto_t *inputs = bl_shared_json(ctx, output->whole, "inputs");
    input_list list = {audit};
    if (!bl_ok(ctx) || !list_inputs(&list, output, inputs) || !drop_missing(&list))
        return false;
    int64_t tables = 0;
    for (int64_t c = 0; c < list.count; c++) {
        if (list.claims[c].datasets)
            list.claims[tables++] = list.claims[c];
        else if (!check_text_file(audit, &list.claims[c]))
            return false;
    }
    return bl_check_claims(audit, list.claims, tables) && check_model(audit, output->settings);
}
