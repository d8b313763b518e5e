#include "io/read/digest.h"

#include <inttypes.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "comm/collective.h"

/* XXH3 derives a whole new secret from the seed for anything longer. */
enum { MAX_SEEDED_BYTES = 240 };

void bl_digest_merge(bl_digest *digest, bl_digest other)
{
    digest->low += other.low;
    digest->high += other.high + (digest->low < other.low);
}

static inline void add_rows(bl_digest *digest, uint64_t first_id, const void *rows, int64_t count,
                            size_t row_bytes)
{
    bl_digest sum = *digest;
    const char *row = rows;
    for (int64_t i = 0; i < count; i++, row += row_bytes) {
        uint64_t id = first_id + (uint64_t)i;
        XXH128_hash_t hash;
        if (row_bytes <= MAX_SEEDED_BYTES) {
            hash = XXH3_128bits_withSeed(row, row_bytes, id);
        } else {
            XXH128_hash_t condensed = XXH3_128bits(row, row_bytes);
            hash = XXH3_128bits_withSeed(&condensed, sizeof condensed, id);
        }
        bl_digest_merge(&sum, (bl_digest){hash.low64, hash.high64});
    }
    *digest = sum;
}

/* Flattened, so that labels and provenance get a loop for their constant size. */
__attribute__((flatten)) void bl_digest_add(bl_digest *digest, uint64_t first_id, const void *rows,
                                            int64_t count, size_t row_bytes)
{
    if (row_bytes == 1)
        add_rows(digest, first_id, rows, count, 1);
    else if (row_bytes == 4)
        add_rows(digest, first_id, rows, count, 4);
    else if (row_bytes == 8)
        add_rows(digest, first_id, rows, count, 8);
    else
        add_rows(digest, first_id, rows, count, row_bytes);
}

uint64_t bl_hash_bytes(const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}

static void replace_pointers(const bl_row_format *format, const bl_field *field, char *row)
{
    for (int64_t element = 0; element < format->cells * field->length; element++) {
        char *at = row + bl_element_offset(format, field, element);
        size_t length = 0;
        const void *contents = "";
        if (field->ragged_size) {
            hvl_t ragged;
            memcpy(&ragged, at, sizeof ragged);
            length = ragged.len * field->ragged_size;
            contents = length ? ragged.p : "";
        } else if (field->kind == BL_KIND_VARIABLE_TEXT) {
            contents = bl_element_text(field, at, &length);
        }
        uint64_t hash = bl_hash_bytes(contents, length);
        memset(at, 0, field->size);
        memcpy(at, &hash, BL_MIN(sizeof hash, field->size));
    }
}

bool bl_digest_add_rows(bl_context *ctx, bl_digest *digest, uint64_t first_id,
                        const bl_row_format *format, const void *rows, int64_t count)
{
    BL_SCRATCH(scratch, ctx);
    if (format->variable) {
        char *copy = bl_copy(scratch, rows, count, format->row_bytes);
        if (!copy)
            return false;
        for (int f = 0; f < format->field_count; f++)
            for (int64_t i = 0; format->fields[f].kind >= BL_KIND_VARIABLE_TEXT && i < count; i++)
                replace_pointers(format, &format->fields[f], copy + (size_t)i * format->row_bytes);
        rows = copy;
    }
    bl_digest_add(digest, first_id, rows, count, format->row_bytes);
    return true;
}

bool bl_digest_total(bl_context *ctx, bl_digest *digests, int64_t count)
{
    /* The low half travels as two 32-bit digits, whose sums keep their carries. */
    BL_SCRATCH(scratch, ctx);
    uint64_t *digits = BL_NEW(scratch, uint64_t, 3 * count);
    if (!digits)
        return false;
    for (int64_t i = 0; i < count; i++) {
        digits[3 * i] = digests[i].low & UINT32_MAX;
        digits[3 * i + 1] = digests[i].low >> 32;
        digits[3 * i + 2] = digests[i].high;
    }
    if (!bl_allreduce(ctx, digits, 3 * count, BL_SUM_INT64))
        return false;
    for (int64_t i = 0; i < count; i++) {
        digests[i] = (bl_digest){digits[3 * i], digits[3 * i + 2]};
        bl_digest_merge(&digests[i], (bl_digest){digits[3 * i + 1] << 32, digits[3 * i + 1] >> 32});
    }
    return true;
}

const char *bl_digest_text(bl_pool *pool, bl_digest digest)
{
    return bl_format(pool, "%016" PRIx64 "%016" PRIx64, digest.high, digest.low);
}
