/* Any text is either refused with a message, or parsed to specs that survive being written out. */
#include <stdlib.h>
#include <string.h>

#include "fuzz/fuzz.h"
#include "io/read/column_spec.h"
#include "table/column_list.h"

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static void check_round_trip(bl_pool *pool, const bl_column_spec *spec)
{
    require(spec->path[0] == '/' && !strstr(spec->path, "//"));
    require(!spec->file || spec->file[0]);
    require(!spec->part || spec->part[0]);
    const char *text = bl_spell_columns(pool, spec, 1);
    int count = 0;
    const bl_column_spec *again = bl_parse_columns(pool, "features", text, &count);
    require(again && count == 1 && same_text(again->file, spec->file) &&
            same_text(again->path, spec->path) && same_text(again->part, spec->part));
}

static void check_verdict(bl_context *ctx, bool parsed)
{
    require(parsed ? bl_ok(ctx) : ctx->status == BALLAST_ERR_INPUT && ctx->message[0]);
    bl_recover(ctx);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bl_context ctx = {.ranks = 1};
    BL_SCRATCH(pool, &ctx);
    char *text = BL_NEW(pool, char, (int64_t)size + 1);
    if (size > 0)
        memcpy(text, data, size);

    int count = 0;
    const bl_column_spec *specs = bl_parse_columns(pool, "features", text, &count);
    check_verdict(&ctx, specs != NULL);
    for (int i = 0; specs && i < count; i++)
        check_round_trip(pool, &specs[i]);

    bl_texts names = {0};
    check_verdict(&ctx, bl_parse_names(pool, "exclude", text, &names));
    const char *column = NULL, *value = NULL;
    check_verdict(&ctx, bl_parse_condition(pool, "split", text, &column, &value));
    int64_t first = 0, last = 0;
    require(!bl_parse_range(text, &first, &last) || (first >= 0 && last >= 0));
    return 0;
}
