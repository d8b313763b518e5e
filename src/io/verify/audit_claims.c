#include "io/verify/audit_claims.h"

#include <inttypes.h>
#include <string.h>

#include "comm/collective.h"
#include "io/read/conventions.h"
#include "io/read/digest.h"
#include "io/read/rows.h"

/* What is known of one claim. Only int64, merged over ranks by the maximum. */
typedef struct claim_facts {
    int64_t refuted, unreadable;
    int64_t row_bytes; /* of all its datasets */
    bl_access access;
} claim_facts;

bool bl_note_fault(bl_pool *pool, const char *subject, bl_texts *found)
{
    const char *message = bl_take_input_fault(pool);
    if (!message)
        return bl_ok(pool->ctx);
    return BL_NOTE(pool, found, "%s%s%s", subject ? subject : "", subject ? ": " : "", message);
}

static const char *path_at(const bl_claim *claim, size_t d)
{
    const char *path = json_string_value(json_array_get(claim->datasets, d));
    return path ? path : "";
}

/* Rows were recorded as their convention has them, unless they were read or written before ballast
 * knew it. */
static bool find_format(bl_pool *pool, hid_t file, const bl_claim *claim, const char *path,
                        bl_row_format *format)
{
    if (!bl_format_at(pool, file, path, format))
        return false;
    bl_format_lengthen(format, claim->rows);
    BL_HANDLE dataset = H5Dopen2(file, path, H5P_DEFAULT);
    bl_row_format stored;
    if (dataset >= 0 && (int64_t)format->dims[0] != claim->rows &&
        bl_format_of(pool, dataset, &stored) && (int64_t)stored.dims[0] == claim->rows)
        *format = stored;
    /* The digest shows whether such rows have changed. */
    format->gaps_allowed = true;
    return bl_ok(pool->ctx);
}

static bool examine_dataset(bl_context *ctx, hid_t file, const bl_claim *claim, const char *path,
                            claim_facts *facts)
{
    BL_SCRATCH(scratch, ctx);
    bl_row_format format;
    if (!find_format(scratch, file, claim, path, &format))
        return claim->rows == 0 || bl_fail(ctx, BALLAST_ERR_INPUT, "%s is missing", path);
    int64_t rows = format.rank > 0 ? (int64_t)format.dims[0] : 0;
    if (rows != claim->rows)
        return bl_fail(ctx, BALLAST_ERR_INPUT, "%s has %" PRId64 " rows, but had %" PRId64, path,
                       rows, claim->rows);
    facts->row_bytes += (int64_t)format.row_bytes;
    return rows == 0 ||
           bl_check_storage(scratch, file, path, &format, path, &facts->access, &(bl_texts){0});
}

static bool examine_claims(bl_audit *audit, const bl_claim *claims, int64_t count,
                           claim_facts *facts)
{
    bl_context *ctx = audit->pool->ctx;
    BL_SCRATCH(scratch, ctx);
    bl_texts found = {0};
    const bl_layout own = bl_even_share(ctx, count);
    for (int64_t c = own.first; c < own.first + own.count; c++) {
        BL_HANDLE file = bl_h5_open(ctx, claims[c].file);
        for (size_t d = 0; bl_ok(ctx) && d < json_array_size(claims[c].datasets); d++)
            examine_dataset(ctx, file, &claims[c], path_at(&claims[c], d), &facts[c]);
        facts[c].refuted = !bl_ok(ctx);
        if (!bl_note_fault(scratch, claims[c].subject, &found))
            return false;
    }
    return bl_texts_gather(audit->pool, &found, &audit->differences);
}

typedef struct summing {
    bl_context *ctx;
    int64_t first_row;
    bl_digest *digest;
    int64_t done, share; /* bytes, of this rank */
} summing;

static bool add_band(void *user, const bl_row_format *format, const char *rows, int64_t first,
                     int64_t count)
{
    summing *sum = user;
    sum->done += count * (int64_t)format->row_bytes;
    bl_progress(sum->ctx, sum->done, sum->share);
    return bl_digest_add_rows(sum->ctx, sum->digest, (uint64_t)sum->first_row + (uint64_t)first,
                              format, rows, count);
}

static bool add_dataset(summing *sum, const bl_claim *claim, const char *path, bl_access access,
                        bl_layout rows)
{
    BL_SCRATCH(scratch, sum->ctx);
    bl_file_set files = {.shards = &(bl_shard){claim->file, 0, claim->rows}, .count = 1};
    bl_dataset dataset = {
        .files = &files, .path = path, .uniform = true, .as_stored = true, .access = access};
    BL_HANDLE file = bl_h5_open(sum->ctx, claim->file);
    if (file < 0 || !find_format(scratch, file, claim, path, &dataset.format))
        return bl_fail(sum->ctx, BALLAST_ERR_INPUT, "cannot open %s", path);
    BL_ROW_READER(reader, sum->ctx, &dataset);
    return dataset.format.row_bytes == 0 ||
           bl_visit_rows(&reader, rows.first, rows.count, NULL, add_band, sum);
}

static int64_t bytes_of(const bl_claim *claim, const claim_facts *facts)
{
    return facts->refuted ? 0 : claim->rows * facts->row_bytes;
}

static bool sum_rows(bl_context *ctx, const bl_claim *claims, int64_t count, claim_facts *facts,
                     bl_digest *digests)
{
    int64_t total = 0;
    for (int64_t c = 0; c < count; c++)
        total += bytes_of(&claims[c], &facts[c]);
    const bl_layout own = bl_even_share(ctx, total);
    const int64_t from = own.first, to = from + own.count;
    summing sum = {ctx, .share = to - from};
    for (int64_t c = 0, start = 0, end = 0; c < count; c++, start = end) {
        const bl_claim *claim = &claims[c];
        end = start + bytes_of(claim, &facts[c]);
        if (BL_MAX(start, from) >= BL_MIN(end, to))
            continue;
        bl_layout rows = {claim->rows, (BL_MAX(start, from) - start) / facts[c].row_bytes};
        rows.count = (BL_MIN(end, to) - start) / facts[c].row_bytes - rows.first;
        sum.first_row = claim->first_row;
        sum.digest = &digests[c];
        for (size_t d = 0; bl_ok(ctx) && d < json_array_size(claim->datasets); d++)
            add_dataset(&sum, claim, path_at(claim, d), facts[c].access, rows);
        facts[c].unreadable = ctx->status == BALLAST_ERR_INPUT;
        if (facts[c].unreadable)
            bl_recover(ctx);
    }
    return bl_digest_total(ctx, digests, count);
}

static bool merge_facts(bl_context *ctx, claim_facts *facts, int64_t count)
{
    return bl_allreduce(ctx, facts, count * (int64_t)(sizeof *facts / sizeof(int64_t)),
                        BL_MAX_INT64);
}

bool bl_check_claims(bl_audit *audit, const bl_claim *claims, int64_t count)
{
    bl_context *ctx = audit->pool->ctx;
    BL_SCRATCH(scratch, ctx);
    claim_facts *facts = BL_NEW(scratch, claim_facts, count);
    bl_digest *digests = BL_NEW(scratch, bl_digest, count);
    if (!bl_ok(ctx) || !examine_claims(audit, claims, count, facts) ||
        !merge_facts(ctx, facts, count) || !sum_rows(ctx, claims, count, facts, digests) ||
        !merge_facts(ctx, facts, count))
        return false;
    for (int64_t c = 0; c < count && bl_ok(ctx); c++) {
        const char *digest = bl_digest_text(scratch, digests[c]);
        if (!digest || facts[c].refuted ||
            (!facts[c].unreadable && strcmp(digest, claims[c].digest) == 0))
            continue;
        BL_NOTE(audit->pool, &audit->differences, "%s: %s", claims[c].subject,
                facts[c].unreadable ? "some rows are damaged, and cannot be read"
                                    : "the values have changed");
    }
    return bl_ok(ctx);
}
