#include "io/csv/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "table/table.h"

enum { PIECE_BYTES = 4096, STREAM_BYTES = 1 << 16 };

static bool fail_reading(const bl_csv_reader *reader)
{
    return bl_fail(reader->pool.ctx, BALLAST_ERR_INPUT, "cannot read %s: %s", reader->file->name,
                   strerror(errno));
}

bool bl_csv_open(bl_csv_reader *reader, const bl_csv_file *file, int64_t offset, int64_t line)
{
    reader->file = file;
    reader->offset = offset;
    reader->line = line;
    csv_init(&reader->parser, CSV_REPALL_NL | CSV_APPEND_NULL |
                                  (reader->tolerant ? 0 : CSV_STRICT | CSV_STRICT_FINI));
    csv_set_delim(&reader->parser, (unsigned char)file->delimiter);
    csv_set_blk_size(&reader->parser, PIECE_BYTES);
    char *buffer = BL_NEW(&reader->pool, char, STREAM_BYTES);
    if (!buffer)
        return false;
    reader->stream = fopen(file->path, "rbe");
    return (reader->stream && setvbuf(reader->stream, buffer, _IOFBF, STREAM_BYTES) == 0 &&
            fseeko(reader->stream, offset, SEEK_SET) == 0) ||
           fail_reading(reader);
}

void bl_csv_close(bl_csv_reader *reader)
{
    if (reader->stream)
        (void)fclose(reader->stream);
    if (reader->file)
        csv_free(&reader->parser);
    bl_pool_clear(&reader->pool);
}

/* The next bytes, up to the end of a line, which always comes as one '\n'. */
static size_t read_piece(bl_csv_reader *reader, char *piece)
{
    size_t size = 0;
    for (int c; size < PIECE_BYTES && (c = getc_unlocked(reader->stream)) != EOF;) {
        piece[size++] = (char)c;
        if (c != '\n' && c != '\r')
            continue;
        int next = c == '\r' ? getc_unlocked(reader->stream) : EOF;
        if (next == '\n')
            reader->offset++;
        else if (next != EOF)
            (void)ungetc(next, reader->stream);
        piece[size - 1] = '\n';
        reader->line++;
        break;
    }
    reader->offset += (int64_t)size;
    if (size == 0 && ferror(reader->stream))
        fail_reading(reader);
    return size;
}

bool bl_csv_skip_line(bl_csv_reader *reader)
{
    char piece[PIECE_BYTES];
    int64_t line = reader->line;
    while (reader->line == line)
        if (read_piece(reader, piece) == 0)
            return false;
    return true;
}

/* No-break and thin spaces look like any other. */
static utf8proc_int32_t plain_space(utf8proc_int32_t character, void *unused)
{
    (void)unused;
    return character == 0xa0 || character == 0x202f || character == 0x2009 ? ' ' : character;
}

char *bl_csv_map_text(bl_pool *pool, const char *text, utf8proc_option_t options)
{
    utf8proc_uint8_t *mapped = NULL;
    utf8proc_ssize_t size =
        utf8proc_map_custom((const utf8proc_uint8_t *)text, 0, &mapped,
                            options | UTF8PROC_NULLTERM | UTF8PROC_STABLE, plain_space, NULL);
    if (size == UTF8PROC_ERROR_NOMEM)
        bl_record_failure(pool->ctx, BALLAST_ERR_MEMORY, "no memory left to read a text");
    const char *result = size < 0 ? text : (const char *)mapped;
    char *copy = bl_copy(pool, result, (int64_t)strlen(result) + 1, 1);
    free(mapped);
    return copy;
}

static bool is_ascii(const char *text, size_t size)
{
    bool ascii = true;
    for (size_t i = 0; i < size; i++)
        ascii &= (signed char)text[i] > 0;
    return ascii;
}

bool bl_csv_check_text(bl_context *ctx, const bl_csv_file *file, int64_t line, const char *text,
                       size_t size)
{
    bool ascii = is_ascii(text, size);
    json_auto_t *decoded = ascii || memchr(text, '\0', size) ? NULL : json_stringn(text, size);
    return ascii || decoded ||
           bl_fail(ctx, BALLAST_ERR_INPUT,
                   "line %" PRId64 " of %s is not UTF-8 text, or holds a zero byte; name its "
                   "encoding with {encoding}, such as UTF-16 or WINDOWS-1252. A "
                   "workbook or an archive must be saved as CSV first",
                   line, file->name);
}

static const char *trim(const char *text, size_t *size)
{
    size_t blanks = strspn(text, " \t");
    text += blanks;
    *size -= blanks;
    while (*size > 0 && (text[*size - 1] == ' ' || text[*size - 1] == '\t'))
        --*size;
    if (*size < 2 || text[0] != '\'' || text[*size - 1] != '\'')
        return text;
    *size -= 2;
    return text + 1;
}

static void end_field(void *field, size_t size, void *user)
{
    bl_csv_reader *reader = user;
    bl_context *ctx = reader->pool.ctx;
    bl_csv_record *record = &reader->record;
    reader->overflowed |= size > BL_MAX_FIELD_BYTES || record->count == BL_MAX_COLUMNS;
    if (reader->overflowed || !bl_ok(ctx))
        return;
    const char *text = size > 0 ? field : "";
    if (!is_ascii(text, size)) {
        if (!reader->tolerant && !bl_csv_check_text(ctx, reader->file, record->line, text, size))
            return;
        bl_release(&reader->pool, reader->composed);
        text = reader->composed = bl_csv_map_text(&reader->pool, text, UTF8PROC_COMPOSE);
        if (!text)
            return;
        size = strlen(text);
    }
    text = trim(text, &size);
    reader->text = bl_grow(&reader->pool, reader->text, &reader->text_capacity,
                           reader->text_used + (int64_t)size + 1, 1);
    if (!reader->text)
        return;
    memcpy(reader->text + reader->text_used, text, size);
    reader->text_used += (int64_t)size;
    reader->text[reader->text_used++] = '\0';
    record->count++;
    if (size > 0)
        record->filled = record->count;
}

static void end_record(int terminator, void *user)
{
    (void)terminator;
    ((bl_csv_reader *)user)->complete = true;
}

static bool fail_quotes(const bl_csv_reader *reader, const char *fault)
{
    return bl_fail(reader->pool.ctx, BALLAST_ERR_INPUT,
                   "field %d of the row on line %" PRId64 " of %s %s; close the quote, and double "
                   "any quote within the field",
                   reader->record.count + 1, reader->record.line, reader->file->name, fault);
}

static bool parse(bl_csv_reader *reader, const char *piece, size_t size)
{
    struct csv_parser *parser = &reader->parser;
    for (size_t done = 0; done < size;) {
        done += csv_parse(parser, piece + done, size - done, end_field, end_record, reader);
        if (done == size)
            break;
        if (csv_error(parser) != CSV_EPARSE)
            return bl_fail(reader->pool.ctx, BALLAST_ERR_MEMORY, "no memory left to read %s",
                           reader->file->name);
        if (piece[done] != '"')
            return fail_quotes(reader, "has text after its closing quote");
        /* Within a field that is not quoted, as in 5'11", a quote can only be itself. */
        int options = csv_get_opts(parser);
        csv_set_opts(parser, (unsigned char)(options & ~CSV_STRICT));
        csv_parse(parser, piece + done++, 1, end_field, end_record, reader);
        csv_set_opts(parser, (unsigned char)options);
    }
    return bl_ok(reader->pool.ctx);
}

static bool check_limits(bl_csv_reader *reader)
{
    const bl_csv_record *record = &reader->record;
    if (!reader->overflowed &&
        csv_get_buffer_size(&reader->parser) <= BL_MAX_FIELD_BYTES + PIECE_BYTES &&
        reader->offset - record->offset <= BL_MAX_RECORD_BYTES)
        return true;
    return !reader->tolerant &&
           bl_fail(reader->pool.ctx, BALLAST_ERR_INPUT,
                   "the row on line %" PRId64 " of %s passes the limit of 1 MiB in a field, 64 MiB "
                   "in a row or %d columns; look for a quote that is never closed",
                   record->line, reader->file->name, BL_MAX_COLUMNS);
}

static bool point_at_fields(bl_csv_reader *reader)
{
    bl_csv_record *record = &reader->record;
    record->fields = (const char **)bl_grow(&reader->pool, (void *)record->fields,
                                            &reader->field_capacity, record->count, sizeof(char *));
    const char *text = reader->text;
    for (int i = 0; record->fields && i < record->count; i++) {
        record->fields[i] = text;
        text += strlen(text) + 1;
    }
    return record->fields != NULL;
}

bool bl_csv_next(bl_csv_reader *reader)
{
    reader->record = (bl_csv_record){reader->offset, reader->line, .fields = reader->record.fields};
    reader->text_used = 0;
    reader->complete = false;
    while (!reader->complete) {
        char piece[PIECE_BYTES];
        size_t size = read_piece(reader, piece);
        if (size == 0 && csv_fini(&reader->parser, end_field, end_record, reader) != 0)
            return fail_quotes(reader, "opens a quote that is never closed");
        if (!parse(reader, piece, size) || !check_limits(reader))
            return false;
        if (size == 0)
            break;
    }
    return reader->complete && bl_ok(reader->pool.ctx) && point_at_fields(reader);
}
