#include "io/csv/sniff.h"

#include <inttypes.h>
#include <string.h>

#include "io/csv/value.h"

enum { SAMPLE_RECORDS = 500, LEAST_RECORDS = 16, SAMPLE_BYTES = 1 << 20 };

/* The first records that are not empty, as one delimiter cuts them. */
typedef struct sample {
    const bl_csv_hints *hints;
    bl_csv_file file;
    bl_csv_record *records;
    bl_csv_shape shape; /* that of most records */
    int count;
    int fitting;     /* records of that shape */
    int64_t numbers; /* fields in them that look like numbers */
} sample;

static bl_spelling spelling_at(const sample *rows, int record, int column)
{
    return bl_spelling_of(bl_record_field(&rows->records[record], column), rows->hints->marks);
}

static bool keep_record(bl_pool *pool, const bl_csv_reader *reader, sample *rows)
{
    bl_csv_record record = reader->record;
    const char *last = record.fields[record.count - 1];
    const char *text =
        bl_copy(pool, record.fields[0], last - record.fields[0] + strlen(last) + 1, 1);
    const char **fields = BL_NEW(pool, const char *, record.count);
    if (!text || !fields)
        return false;
    for (int i = 0; i < record.count; i++)
        fields[i] = text + (record.fields[i] - record.fields[0]);
    record.fields = fields;
    rows->records[rows->count++] = record;
    return true;
}

static void measure(sample *rows)
{
    int most = 0;
    for (int r = 0; r < rows->count; r++) {
        int alike = 0;
        for (int other = 0; other < rows->count; other++)
            alike += rows->records[other].count == rows->records[r].count;
        if (alike > most || (alike == most && rows->records[r].count > rows->shape.columns)) {
            most = alike;
            rows->shape.columns = rows->records[r].count;
        }
    }
    for (int r = 0; r < rows->count; r++)
        if (rows->records[r].count == rows->shape.columns)
            rows->shape.least_fields = BL_MAX(rows->shape.least_fields, rows->records[r].filled);
    for (int r = 0; r < rows->count; r++) {
        if (!bl_record_fits(&rows->records[r], &rows->shape))
            continue;
        rows->fitting++;
        for (int c = 0; c < rows->shape.columns; c++)
            rows->numbers += bl_looks_numeric(spelling_at(rows, r, c));
    }
}

static bool take_sample(bl_pool *pool, const bl_csv_hints *hints, bl_csv_file file, sample *rows)
{
    *rows = (sample){hints, file, BL_NEW(pool, bl_csv_record, SAMPLE_RECORDS)};
    BL_CSV_READER(reader, pool->ctx, true);
    if (!rows->records || !bl_csv_open(&reader, &file, file.start, file.start_line))
        return false;
    while (rows->count < SAMPLE_RECORDS &&
           (rows->count < LEAST_RECORDS || reader.offset < file.start + SAMPLE_BYTES) &&
           bl_csv_next(&reader))
        if (reader.record.filled > 0 && !keep_record(pool, &reader, rows))
            return false;
    measure(rows);
    return bl_ok(pool->ctx);
}

/* Move the start past a byte order mark, the lines to skip, and Excel's "sep=;". */
static bool pass_preamble(bl_context *ctx, const bl_csv_hints *hints, bl_csv_file *file)
{
    BL_CSV_READER(reader, ctx, true);
    if (!bl_csv_open(&reader, file, 0, 1))
        return false;
    static const char mark[] = "\ufeff";
    char head[16] = "";
    size_t size = fread(head, 1, sizeof head - 1, reader.stream);
    rewind(reader.stream);
    size_t start = strncmp(head, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
    if (memchr(head, '\0', size))
        return bl_csv_check_text(ctx, file, 1, head, size);
    const char *text = head + start;
    bool declares = strncmp(text, "sep=", 4) == 0 && text[4] && strchr("\r\n", text[5]);
    if (declares && !file->delimiter)
        file->delimiter = text[4];
    int64_t lines = BL_MAX(hints->skip_rows, declares);
    while (reader.line <= lines && bl_csv_skip_line(&reader))
        continue;
    file->start = BL_MAX(reader.offset, (int64_t)start);
    file->start_line = reader.line;
    return bl_ok(ctx);
}

/* The tolerant reader gives no reason when it finds nothing; the strict one may. */
static bool fail_without_table(bl_context *ctx, const bl_csv_file *file, const char *fault)
{
    BL_CSV_READER(reader, ctx, false);
    if (bl_csv_open(&reader, file, file->start, file->start_line))
        while (reader.offset < file->start + SAMPLE_BYTES && bl_csv_next(&reader))
            continue;
    return bl_fail(ctx, BALLAST_ERR_INPUT, "%s %s", file->name, fault);
}

static bool outdoes(const sample *a, const sample *b)
{
    return a->fitting >= b->fitting && a->numbers >= b->numbers &&
           (a->fitting > b->fitting || a->numbers > b->numbers);
}

/* The right delimiter gives both the most rows of one length and the most numbers. */
static bool choose_delimiter(bl_pool *pool, const bl_csv_hints *hints, bl_csv_file file,
                             sample *best)
{
    if (file.delimiter)
        return take_sample(pool, hints, file, best);
    static const char delimiters[] = {'|', '\t', ';', ','};
    sample samples[BL_COUNT(delimiters)];
    int count = 0;
    for (int d = 0; d < BL_COUNT(delimiters); d++) {
        file.delimiter = delimiters[d];
        if (!take_sample(pool, hints, file, best))
            return false;
        if (best->shape.columns >= 2)
            samples[count++] = *best;
    }
    if (best->count == 0 && count == 0)
        return true;
    if (count == 0)
        return fail_without_table(
            pool->ctx, &file,
            bl_phrase(pool, "has no comma, semicolon or tab in most of its rows; say what "
                            "separates the columns with {delimiter}"));
    for (int a = 0; a < count; a++) {
        int outdone = 0;
        for (int b = 0; b < count; b++)
            outdone += outdoes(&samples[a], &samples[b]);
        *best = samples[a];
        if (outdone == count - 1)
            return true;
    }
    return bl_fail(
        pool->ctx, BALLAST_ERR_INPUT,
        "the columns of %s could be separated by '%c' or by '%c'; say which with {delimiter}",
        file.name, samples[count - 1].file.delimiter, samples[count - 2].file.delimiter);
}

static int filled_fields(const bl_csv_record *record)
{
    int filled = 0;
    for (int c = 0; c < record->count; c++)
        filled += record->fields[c][0] != '\0';
    return filled;
}

/* A title starts with a word, and is either of another length than the rows or mostly empty. */
static bool is_title(const sample *rows, int r, int widest)
{
    const bl_csv_record *record = &rows->records[r];
    int first = 0;
    while (!record->fields[first][0])
        first++;
    return spelling_at(rows, r, first) == BL_SPELT_TEXT &&
           (!bl_record_fits(record, &rows->shape) || 2 * filled_fields(record) <= widest);
}

static int count_titles(const sample *rows)
{
    int widest = 0;
    for (int r = 0; r < rows->count; r++)
        if (bl_record_fits(&rows->records[r], &rows->shape))
            widest = BL_MAX(widest, filled_fields(&rows->records[r]));
    int titles = 0;
    while (rows->hints->skip_rows < 0 && titles < rows->count - 1 && is_title(rows, titles, widest))
        titles++;
    return titles;
}

/* How the fields of one record compare with the columns below them. */
typedef struct evidence {
    int words_over_numbers, numbers_over_numbers;
    int text_columns, recurring; /* of the text columns, those that have its value again */
    int counting;                /* of the numbers, those that are one more than the last */
    bool fractions_below;
    const char *word; /* one of the words over numbers */
} evidence;

static evidence weigh_first_row(const sample *rows, int first)
{
    evidence found = {0};
    int64_t last = INT64_MAX;
    for (int c = 0; c < rows->shape.columns; c++) {
        const char *top = bl_record_field(&rows->records[first], c);
        int numbers = 0, words = 0, repeats = 0;
        for (int r = first + 1; r < rows->count; r++) {
            bl_spelling spelling = spelling_at(rows, r, c);
            numbers += bl_looks_numeric(spelling);
            words += spelling == BL_SPELT_TEXT;
            repeats += strcmp(top, bl_record_field(&rows->records[r], c)) == 0;
            found.fractions_below |=
                bl_reading_of(spelling, '.') == BL_REAL || bl_reading_of(spelling, ',') == BL_REAL;
        }
        bl_spelling spelling = spelling_at(rows, first, c);
        if (numbers > 0 && numbers >= words) {
            found.words_over_numbers += spelling == BL_SPELT_TEXT;
            found.word = spelling == BL_SPELT_TEXT ? top : found.word;
            found.numbers_over_numbers += bl_looks_numeric(spelling);
        } else if (words > 0) {
            found.text_columns++;
            found.recurring += repeats > 0;
        }
        if (spelling == bl_spelling_of_readings(BL_WHOLE, BL_WHOLE)) {
            found.counting += bl_csv_whole(top, '.') - 1 == last;
            last = bl_csv_whole(top, '.');
        }
    }
    return found;
}

static bl_header guess_header(const sample *rows, int first)
{
    if (first + 1 == rows->count)
        return spelling_at(rows, first, 0) == BL_SPELT_TEXT ? BL_HEADER_PRESENT : BL_HEADER_ABSENT;
    evidence found = weigh_first_row(rows, first);
    if (found.words_over_numbers > 0)
        return found.words_over_numbers > found.numbers_over_numbers ? BL_HEADER_PRESENT
                                                                     : BL_HEADER_UNKNOWN;
    if (found.numbers_over_numbers > 0) {
        /* Columns may be numbered, or named after years. */
        bool counts = found.counting >= 2 && found.counting >= found.numbers_over_numbers - 1;
        bool stands_out = found.fractions_below || found.recurring < found.text_columns;
        return counts && stands_out ? BL_HEADER_UNKNOWN : BL_HEADER_ABSENT;
    }
    if (found.recurring == 0)
        return found.text_columns > 0 ? BL_HEADER_PRESENT : BL_HEADER_ABSENT;
    return 2 * found.recurring > found.text_columns ? BL_HEADER_ABSENT : BL_HEADER_UNKNOWN;
}

static bool refuse_first_row(bl_context *ctx, const sample *rows, int first)
{
    int64_t line = rows->records[first].line;
    const char *word = weigh_first_row(rows, first).word;
    if (word)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "line %" PRId64
                       " of %s has \"%.60s\" among numbers, so it could be a header or a damaged "
                       "row; mend it, or say which with {header} or {no-header}",
                       line, rows->file.name, word);
    return bl_fail(
        ctx, BALLAST_ERR_INPUT,
        "line %" PRId64
        " of %s could be a header or a row of data; say which with {header} or {no-header}",
        line, rows->file.name);
}

static bool take_names(bl_pool *pool, const sample *rows, int first, bl_csv_shape *shape)
{
    const bl_csv_record *header = &rows->records[first];
    if (!bl_record_fits(header, shape))
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                       "the header on line %" PRId64
                       " of %s has %d fields, but the rows have %d; mend it, or pass over it with "
                       "{skip-rows=%" PRId64 "} {no-header}",
                       header->line, rows->file.name, header->count, shape->columns, header->line);
    shape->names = BL_NEW(pool, const char *, shape->columns);
    for (int c = 0; shape->names && c < shape->columns; c++) {
        const char *name = bl_record_field(header, c);
        if (c == 0 && strncmp(name, "# ", 2) == 0) /* numpy.savetxt */
            name += 2;
        if (!bl_csv_check_text(pool->ctx, &rows->file, header->line, name, strlen(name)))
            return false;
        shape->names[c] = bl_format(pool, "%s", name);
    }
    return bl_ok(pool->ctx);
}

/* Without a header below it, a last "title" that is nearly as wide as the table is its header, or a
 * damaged row. */
static bool check_last_title(bl_context *ctx, const sample *rows, int titles)
{
    const bl_csv_record *title = &rows->records[titles - 1];
    bool has_number = false;
    for (int c = 0; c < title->count; c++)
        has_number |= bl_looks_numeric(spelling_at(rows, titles - 1, c));
    bool is_wide = 2 * filled_fields(title) > rows->shape.columns;
    if (title->fields[0][0] == '#' || !(is_wide || has_number))
        return true;
    return bl_fail(ctx, BALLAST_ERR_INPUT,
                   "line %" PRId64
                   " of %s has %d values where the rows have %d, so it could be a title, a header "
                   "or a row; mend it, or say how many lines lie above the table with {skip-rows}",
                   title->line, rows->file.name, filled_fields(title), rows->shape.columns);
}

bool bl_csv_sniff(bl_pool *pool, const bl_csv_hints *hints, bl_csv_file *file, bl_csv_shape *shape)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    sample rows;
    file->delimiter = hints->delimiter;
    if (!pass_preamble(ctx, hints, file) || !choose_delimiter(scratch, hints, *file, &rows))
        return false;
    if (rows.count == 0)
        return fail_without_table(
            ctx, &rows.file, bl_phrase(scratch, "has no rows; leave it out, or check {skip-rows}"));
    int titles = count_titles(&rows);
    bl_header header = hints->header ? hints->header : guess_header(&rows, titles);
    if (header == BL_HEADER_UNKNOWN)
        return refuse_first_row(ctx, &rows, titles);
    *shape = rows.shape;
    bool named = header == BL_HEADER_PRESENT;
    if (named ? !take_names(pool, &rows, titles, shape)
              : titles > 0 && !check_last_title(ctx, &rows, titles))
        return false;
    file->delimiter = rows.file.delimiter;
    file->title_lines = titles;
    int first = titles + named;
    file->start = first < rows.count ? rows.records[first].offset : file->size;
    file->start_line = rows.records[BL_MIN(first, rows.count - 1)].line;
    return true;
}
