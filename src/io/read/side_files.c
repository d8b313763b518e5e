#include "io/read/side_files.h"

#include <inttypes.h>
#include <string.h>

#include "comm/collective.h"
#include "io/hdf5/stored.h"
#include "io/read/digest.h"
#include "io/read/join.h"
#include "io/read/reference.h"
#include "io/read/resolve.h"
#include "io/read/scan.h"

enum { DIGEST_TEXT_BYTES = 33 };

/* What a side file records of one input of the job that wrote it. */
typedef struct claim {
    int64_t first, rows; /* where that input must lie among today's rows */
    int side_file;
    uint64_t datasets; /* a hash of the list of those that were digested */
    char digest[DIGEST_TEXT_BYTES];
} claim;

/* The paths that a source's digest covers; NULL for other entries. */
static const json_t *digested_by(const json_t *entry)
{
    const json_t *paths = json_object_get(entry, "datasets");
    return strcmp(bl_text_at(entry, "role"), "source") == 0 && json_array_size(paths) ? paths
                                                                                      : NULL;
}

static const char *path_at(const json_t *paths, size_t i)
{
    const char *path = json_string_value(json_array_get(paths, i));
    return path && path[0] == '/' ? path : "/";
}

static uint64_t hash_of_paths(const json_t *paths)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < json_array_size(paths); i++)
        hash += bl_hash_bytes(path_at(paths, i), strlen(path_at(paths, i)));
    return hash;
}

typedef struct claim_list {
    claim *items;
    int64_t count, capacity;
} claim_list;

static bool add_claims(bl_pool *pool, const bl_file_set *side, int position, claim_list *list)
{
    const bl_shard *shard = &side->shards[position];
    json_auto_t *inputs = bl_stored_json(pool->ctx, shard->name, "inputs");
    int64_t before = list->count, covered = 0;
    for (size_t i = 0; i < json_array_size(inputs) && covered <= shard->rows; i++) {
        const json_t *entry = json_array_get(inputs, i);
        int64_t rows = bl_integer_at(entry, "rows");
        if (!digested_by(entry) || rows <= 0)
            continue;
        claim next = {shard->first + covered, rows, position, hash_of_paths(digested_by(entry))};
        strncpy(next.digest, bl_text_at(entry, "digest"), DIGEST_TEXT_BYTES - 1);
        if (!BL_APPEND(pool, list->items, list->count, list->capacity, next))
            return false;
        covered += BL_MIN(rows, shard->rows + 1);
    }
    /* Rows that were not one for one with their input claim nothing. */
    if (covered != shard->rows)
        list->count = before;
    return bl_ok(pool->ctx);
}

static bool refuse(const bl_schema *schema, const char *side_file, const char *difference)
{
    return bl_fail(schema->pool->ctx, BALLAST_ERR_INPUT,
                   "%s was written from other inputs, or from these in another order, so its rows "
                   "do not line up: %s; give the same inputs in the same order, or write it again",
                   side_file, difference ? difference : "");
}

/* Joins a copy of the schema, so that what is read only for the check stays out of the output. */
static bool add_digests(const bl_schema *schema, bl_file_set *files, const char *path,
                        const char *side_file, const bl_shard *cut, int count, bl_digest *digests)
{
    bl_context *ctx = schema->pool->ctx;
    BL_SCRATCH(scratch, ctx);
    bl_schema probe = {scratch, schema->rows, &files, 1};
    bl_dataset *dataset = NULL;
    for (int64_t i = 0; i < schema->dataset_count; i++)
        if (schema->datasets[i]->files == files && strcmp(schema->datasets[i]->path, path) == 0)
            dataset = schema->datasets[i];
    if (!dataset) {
        dataset = bl_find_dataset(&probe, files, "", path);
        if (bl_agree(ctx) && !bl_join_datasets(&probe, &dataset, 1, BL_OPTIONAL))
            return false;
        if (ctx->status == BALLAST_ERR_INPUT)
            bl_recover(ctx);
    }
    if (!dataset || !dataset->joined)
        return refuse(schema, side_file, bl_format(scratch, "the input has no %s to match", path));
    return bl_add_digests_as_cut(&probe, dataset, cut, count, digests);
}

/* The claims, and the gaps between them, as shards. place[i] is the shard of claim i. */
static int cut_by_claims(const claim *claims, int64_t count, int64_t rows, bl_shard *cut,
                         int *place)
{
    int shards = 0;
    int64_t next = 0;
    for (int64_t i = 0; i <= count; i++) {
        int64_t first = i < count ? claims[i].first : rows;
        if (first > next)
            cut[shards++] = (bl_shard){NULL, next, first - next};
        if (i == count)
            break;
        place[i] = shards;
        cut[shards++] = (bl_shard){NULL, first, claims[i].rows};
        next = first + claims[i].rows;
    }
    return shards;
}

/* Check the claims that cover the same datasets as claims[lead]. */
static bool check_claims(const bl_schema *schema, const bl_file_set *side, const claim *claims,
                         int64_t count, int64_t lead)
{
    bl_context *ctx = schema->pool->ctx;
    BL_SCRATCH(scratch, ctx);
    const char *side_file = side->shards[claims[lead].side_file].name;
    json_auto_t *inputs = bl_shared_json(ctx, side_file, "inputs");
    const json_t *paths = NULL;
    for (size_t i = 0; !paths && i < json_array_size(inputs); i++)
        paths = digested_by(json_array_get(inputs, i));
    bl_shard *cut = BL_NEW(scratch, bl_shard, 2 * count + 1);
    bl_digest *digests = BL_NEW(scratch, bl_digest, 2 * count + 1);
    int *place = BL_NEW(scratch, int, count);
    if (!cut || !digests || !place || !bl_ok(ctx))
        return false;
    int shards = cut_by_claims(claims, count, schema->rows, cut, place);
    for (size_t i = 0; i < json_array_size(paths); i++)
        if (!add_digests(schema, schema->file_sets[0], path_at(paths, i), side_file, cut, shards,
                         digests))
            return false;
    for (int64_t i = lead; i < count; i++) {
        const char *actual = bl_digest_text(scratch, digests[place[i]]);
        if (actual && claims[i].datasets == claims[lead].datasets &&
            strcmp(actual, claims[i].digest) != 0)
            return refuse(schema, side->shards[claims[i].side_file].name,
                          bl_format(scratch, "rows %" PRId64 " to %" PRId64 " differ",
                                    claims[i].first, claims[i].first + claims[i].rows - 1));
    }
    return bl_ok(ctx);
}

static bool check_recorded_inputs(const bl_schema *schema, const bl_file_set *side)
{
    bl_context *ctx = schema->pool->ctx;
    BL_SCRATCH(scratch, ctx);
    claim_list own = {0};
    const bl_layout share = bl_even_share(ctx, side->count);
    for (int64_t i = share.first; i < share.first + share.count; i++)
        if (!add_claims(scratch, side, (int)i, &own))
            return false;
    int64_t count = 0;
    const claim *claims = bl_allgather(ctx, scratch, own.items, own.count, sizeof(claim), &count);
    for (int64_t i = 0; claims && i < count; i++) {
        int64_t lead = 0;
        while (claims[lead].datasets != claims[i].datasets)
            lead++;
        if (lead == i && !check_claims(schema, side, claims, count, lead))
            return false;
    }
    return claims != NULL;
}

/* Resampled rows line up only with the same resampled rows, as parts and their index do. */
static bool check_parents(const bl_schema *schema, bl_file_set *side)
{
    const char *side_file = bl_reference_file(side);
    const bl_shard whole = {NULL, 0, schema->rows};
    bl_digest own = {0}, input = {0};
    if (!add_digests(schema, side, BL_PARENTS, side_file, &whole, 1, &own) ||
        !add_digests(schema, schema->file_sets[0], BL_PARENTS, side_file, &whole, 1, &input))
        return false;
    return (own.low == input.low && own.high == input.high) ||
           refuse(schema, side_file, "it holds another resampling");
}

bool bl_check_side_files(bl_schema *schema)
{
    for (int64_t i = 0; !schema->outline && i < schema->file_set_count; i++) {
        bl_file_set *side = schema->file_sets[i];
        if (side->checked || !side->counted)
            continue;
        side->checked = true;
        BL_HANDLE file = bl_open_reference(schema->pool->ctx, side);
        const char *parents = file < 0 ? NULL : bl_record_path(schema->pool, file, BL_PARENTS);
        if (!parents ||
            !(bl_h5_kind(file, parents) == H5I_DATASET ? check_parents(schema, side)
                                                       : check_recorded_inputs(schema, side)))
            return false;
    }
    return true;
}
