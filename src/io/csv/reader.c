#include "io/csv/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "core/table.h"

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
    csv_init(&reader->parser,
             CSV_REPALL_NL | (reader->tolerant ? 0 : CSV_STRICT | CSV_STRICT_FINI));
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

bool bl_csv_check_text(bl_context *ctx, const bl_csv_file *file, int64_t line, const char *text,
                       size_t size)
{
    bool ascii = true;
    for (size_t i = 0; i < size; i++)
        ascii &= (signed char)text[i] > 0;
    json_auto_t *decoded = ascii || memchr(text, '\0', size) ? NULL : json_stringn(text, size);
    return ascii || decoded ||
           bl_fail(ctx, BALLAST_ERR_INPUT,
                   "line %" PRId64 " of %s is not UTF-8 text; name its encoding with --encoding, "
                   "such as UTF-16 or WINDOWS-1252. A workbook or an archive must be saved as CSV "
                   "first",
                   line, file->name);
}

/* The length of a blank at the start or the end of size bytes: a space, a tab, a no-break space. */
static size_t blank_at(const char *text, size_t size, bool at_end)
{
    if (size == 0)
        return 0;
    char c = text[at_end ? size - 1 : 0];
    if (c == ' ' || c == '\t')
        return 1;
    return size >= 2 && memcmp(text + (at_end ? size - 2 : 0), "\u00a0", 2) == 0 ? 2 : 0;
}

static const char *trim(const char *text, size_t *size)
{
    for (size_t blank; (blank = blank_at(text, *size, false)) > 0; text += blank)
        *size -= blank;
    for (size_t blank; (blank = blank_at(text, *size, true)) > 0;)
        *size -= blank;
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
    while (size > 0 && ((const char *)field)[size - 1] == '\0') /* as fixed-width exports pad */
        size--;
    if (reader->overflowed || !bl_ok(ctx) ||
        (!reader->tolerant && !bl_csv_check_text(ctx, reader->file, record->line, field, size)))
        return;
    const char *text = trim(field ? field : "", &size);
    size = strnlen(text, size);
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
        if (parser->quoted)
            return fail_quotes(reader, "has text after its closing quote");
        /* Within a field that is not quoted, as in 5'11", a quote can only be itself. */
        int options = csv_get_opts(parser);
        csv_set_opts(parser, CSV_REPALL_NL);
        csv_parse(parser, piece + done++, 1, end_field, end_record, reader);
        csv_set_opts(parser, (unsigned char)options);
    }
    return bl_ok(reader->pool.ctx);
}

static bool check_limits(const bl_csv_reader *reader)
{
    const bl_csv_record *record = &reader->record;
    if (!reader->overflowed && reader->parser.entry_pos <= BL_MAX_FIELD_BYTES &&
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
