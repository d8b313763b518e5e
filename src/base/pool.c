#include "base/pool.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/spill.h"

enum { HEADER_BYTES = 64 };

/* Large arrays are mapped: they come zeroed, go back to the system at once, and huge pages spare
 * most page faults. AddressSanitizer watches the heap only. */
#ifdef BL_SANITIZE
#define MAP_FROM_BYTES SIZE_MAX
#else
#define MAP_FROM_BYTES ((size_t)2 << 20)
#endif

typedef struct bl_allocation {
    struct bl_allocation *older, *newer;
    size_t bytes;
    bl_ledger *ledger;
    bool spilled;
} bl_allocation;

bl_ledger *bl_open_ledger(void)
{
    bl_ledger *ledger = malloc(sizeof *ledger);
    if (ledger)
        *ledger = (bl_ledger){1, 0};
    return ledger;
}

static void enter_in(bl_ledger *ledger, int64_t bytes)
{
    if (!ledger)
        return;
    const int64_t held = atomic_fetch_add(&ledger->held, bytes) + bytes;
    if (held == 0) {
        bl_spill_destroy(ledger->spill);
        free(ledger);
    } else if (bytes > 0) {
        ledger->most_held = BL_MAX(ledger->most_held, held);
    }
}

void bl_close_ledger(bl_ledger *ledger)
{
    enter_in(ledger, -1);
}

static bl_allocation *allocation_of(const void *memory)
{
    return (bl_allocation *)((const char *)memory - HEADER_BYTES);
}

static void attach(bl_pool *pool, bl_allocation *allocation)
{
    allocation->older = pool->newest;
    allocation->newer = NULL;
    if (pool->newest)
        pool->newest->newer = allocation;
    pool->newest = allocation;
}

static void detach(bl_pool *pool, const bl_allocation *allocation)
{
    if (allocation->older)
        allocation->older->newer = allocation->newer;
    if (allocation->newer)
        allocation->newer->older = allocation->older;
    else
        pool->newest = allocation->older;
}

static bl_allocation *obtain(bl_context *ctx, size_t bytes)
{
    bool failed = false;
    void *memory = ctx->ledger
                       ? bl_spill_array(ctx, ctx->ledger->spill, ctx->ledger->held, bytes, &failed)
                       : NULL;
    if (memory)
        ((bl_allocation *)memory)->spilled = true;
    if (memory || failed)
        return memory;
    if (bytes < MAP_FROM_BYTES)
        return posix_memalign(&memory, HEADER_BYTES, bytes) == 0 ? memset(memory, 0, bytes) : NULL;
    memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

static void give_back(bl_allocation *allocation)
{
    const bl_allocation gone = *allocation;
    if (gone.spilled)
        bl_spill_release(gone.ledger->spill, allocation, gone.bytes);
    else if (gone.bytes < MAP_FROM_BYTES)
        free(allocation);
    else
        munmap(allocation, gone.bytes);
    enter_in(gone.ledger, -(int64_t)gone.bytes);
}

void *bl_alloc(bl_pool *pool, int64_t count, size_t size)
{
    size_t bytes = 0;
    bool fits = !__builtin_mul_overflow(count, size, &bytes) && bytes < SIZE_MAX / 2;
    bl_allocation *allocation = fits ? obtain(pool->ctx, bytes + HEADER_BYTES) : NULL;
    if (!allocation) {
        bl_record_failure(pool->ctx, BALLAST_ERR_MEMORY,
                          "rank %d could not get %.1f MiB more memory; use more nodes, or ask for "
                          "more memory per task",
                          pool->ctx->ranks_before + pool->ctx->rank,
                          (double)count * (double)size / 0x1p20);
        return NULL;
    }
    allocation->bytes = bytes + HEADER_BYTES;
    allocation->ledger = pool->ctx->ledger;
    enter_in(allocation->ledger, (int64_t)allocation->bytes);
    attach(pool, allocation);
    return (char *)allocation + HEADER_BYTES;
}

void bl_release(bl_pool *pool, const void *memory)
{
    if (!memory)
        return;
    detach(pool, allocation_of(memory));
    give_back(allocation_of(memory));
}

void bl_adopt(bl_pool *to, bl_pool *from, const void *memory)
{
    if (!memory)
        return;
    detach(from, allocation_of(memory));
    attach(to, allocation_of(memory));
}

void bl_pool_clear(bl_pool *pool)
{
    while (pool->newest) {
        bl_allocation *allocation = pool->newest;
        pool->newest = allocation->older;
        give_back(allocation);
    }
}

void *bl_copy(bl_pool *pool, const void *items, int64_t count, size_t size)
{
    void *copy = bl_alloc(pool, count, size);
    if (copy && count > 0 && size > 0)
        memcpy(copy, items, (size_t)count * size);
    return copy;
}

void *bl_grow(bl_pool *pool, void *items, int64_t *capacity, int64_t needed, size_t size)
{
    if (items && needed <= *capacity)
        return items;
    int64_t larger = BL_MAX(needed, 2 * *capacity);
    void *grown = bl_alloc(pool, larger, size);
    if (!grown)
        return NULL;
    if (items)
        memcpy(grown, items, (size_t)*capacity * size);
    bl_release(pool, items);
    *capacity = larger;
    return grown;
}

char *bl_format(bl_pool *pool, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int64_t length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = BL_NEW(pool, char, length + 1);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
    return text;
}

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t end = strlen(text); end > 0 && isspace((unsigned char)text[end - 1]); end--)
        text[end - 1] = '\0';
    return text;
}

const char *bl_phrase(bl_pool *pool, const char *format, ...)
{
    char text[BL_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    bl_compose(pool->ctx, text, format, arguments);
    va_end(arguments);
    const char *kept = bl_format(pool, "%s", text);
    return kept ? kept : "";
}

char **bl_split(bl_pool *pool, const char *text, char separator, int *count)
{
    int pieces = 1;
    for (const char *c = text; *c; c++)
        pieces += *c == separator;
    char *rest = bl_format(pool, "%s", text);
    char **list = BL_NEW(pool, char *, pieces + 1);
    if (!rest || !list)
        return NULL;
    const char separators[] = {separator, '\0'};
    for (int i = 0; i < pieces; i++)
        list[i] = trim(strsep(&rest, separators));
    if (count)
        *count = pieces;
    return list;
}

const char *bl_take_input_fault(bl_pool *pool)
{
    bl_context *ctx = pool->ctx;
    if (ctx->status != BALLAST_ERR_INPUT)
        return NULL;
    char message[BL_MESSAGE_BYTES];
    memcpy(message, ctx->message, sizeof message);
    bl_recover(ctx);
    return bl_format(pool, "%s", message);
}
