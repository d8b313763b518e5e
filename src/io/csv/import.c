#include "io/csv/import.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "io/csv/files.h"
#include "io/read/digest.h"
#include "io/write/convention.h"
#include "io/write/object.h"
#include "io/write/output.h"
#include "io/write/sink.h"
#include "table/band.h"

enum { FEATURES, LABELS };

static void warn_of_titles(const bl_csv_share *share)
{
    for (int f = 0; f < share->file_count; f++) {
        if (share->files[f].title_lines > 0) {
            bl_warn(share->ctx,
                    "title rows above the table were passed over (%" PRId64
                    " in %s); {skip-rows} sets their number",
                    share->files[f].title_lines, share->files[f].name);
            return;
        }
    }
}

/* A file's last row holds its totals if it alone is called so. They end the file from then on. */
static bool drop_totals(bl_pool *pool, bl_csv_file *files, bl_csv_table *table)
{
    const bl_csv_profile *profile = &table->profile;
    const char *dropped = NULL, *kept = NULL;
    for (int f = table->share.file_count - 1; f >= 0 && !profile->hints->keep_totals; f--) {
        if (profile->total_rows[f] == 1 && profile->last_total[f] > 0) {
            files[f].size = profile->last_total[f];
            dropped = files[f].name;
        } else if (profile->total_rows[f] > 0) {
            kept = files[f].name;
        }
    }
    if (kept)
        bl_warn(pool->ctx,
                "rows within %s start with a word such as Total, and were kept; if they hold sums, "
                "remove them",
                kept);
    if (!dropped)
        return true;
    bl_warn(pool->ctx, "a last row of totals was passed over, as in %s; {keep-totals} keeps it",
            dropped);
    return bl_csv_divide(&table->share) &&
           bl_csv_profile_columns(pool, &table->share, profile->hints, &table->profile);
}

bool bl_csv_study(bl_pool *pool, const bl_csv_request *request, bl_csv_table *table)
{
    bl_csv_file *files = bl_csv_list_files(pool, request->names, request->count, request->encoding,
                                           request->workspace);
    if (!files ||
        !bl_csv_share_files(pool, &request->hints, files, request->count, &table->share) ||
        !bl_csv_profile_columns(pool, &table->share, &request->hints, &table->profile) ||
        !drop_totals(pool, files, table))
        return false;
    if (table->profile.rows.total == 0)
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                       "%s has a header but no rows; if that line is a row, add {no-header}",
                       files[0].name);
    warn_of_titles(&table->share);
    return bl_csv_decide(pool, &table->profile, &request->choices, &table->columns) &&
           bl_csv_find_categories(pool, &table->profile, &table->columns);
}

static double value_of(const bl_csv_table *table, int c, const char *text)
{
    const bl_csv_column *column = &table->columns.all[c];
    if (column->kind == BL_CSV_TEXT) {
        int code = bl_dictionary_position(&column->texts, bl_hash_bytes(text, strlen(text)));
        return code < 0 ? (double)NAN : (double)code;
    }
    if (column->missing > 0 && bl_spelling_of(text, table->profile.hints->marks) >= BL_SPELT_BLANK)
        return NAN;
    if (column->kind == BL_CSV_DATE) {
        bl_date date;
        bool read =
            bl_csv_date(text, column->date_order, &date) || bl_csv_date(text, BL_ANY_ORDER, &date);
        return read ? date.seconds : (double)NAN;
    }
    return bl_csv_real(text, table->columns.decimal);
}

size_t bl_csv_label_bytes(const bl_csv_table *table)
{
    int c = table->columns.label;
    if (c < 0)
        return 0;
    return table->columns.all[c].kind == BL_CSV_TEXT ? (size_t)table->profile.longest[c] : 8;
}

void bl_csv_convert_row(const bl_csv_table *table, const bl_csv_record *row, double *features,
                        void *label)
{
    const bl_csv_columns *columns = &table->columns;
    for (int j = 0; j < columns->feature_count; j++)
        features[j] =
            value_of(table, columns->features[j], bl_record_field(row, columns->features[j]));
    if (columns->label < 0)
        return;
    const char *text = bl_record_field(row, columns->label);
    bl_csv_kind kind = columns->all[columns->label].kind;
    if (kind == BL_CSV_TEXT)
        strncpy(label, bl_csv_text_is_missing(&table->profile, text) ? "" : text,
                bl_csv_label_bytes(table));
    else if (kind == BL_CSV_WHOLE)
        *(int64_t *)label = bl_csv_whole(text, columns->decimal);
    else
        *(double *)label = value_of(table, columns->label, text);
}

typedef struct conversion {
    const bl_csv_table *table;
    bl_sink *sinks[2];
    double *features;
    char *labels;
    int64_t held, room, done;
} conversion;

static bool put_held(conversion *rows)
{
    int64_t held = rows->held;
    rows->held = 0;
    return bl_sink_put(rows->sinks[FEATURES], rows->features, held) &&
           (rows->table->columns.label < 0 || bl_sink_put(rows->sinks[LABELS], rows->labels, held));
}

static bool convert_row(const bl_csv_file *file, const bl_csv_record *row, void *user)
{
    (void)file;
    conversion *rows = user;
    const bl_csv_table *table = rows->table;
    if (++rows->done > table->profile.rows.count)
        return false;
    bl_csv_convert_row(table, row, rows->features + rows->held * table->columns.feature_count,
                       rows->labels + (size_t)rows->held * bl_csv_label_bytes(table));
    return ++rows->held < rows->room || put_held(rows);
}

static bool fill(bl_output *output, void *user)
{
    const bl_csv_table *table = user;
    BL_SCRATCH(scratch, output->ctx);
    BL_SINK(features, output, FEATURES, table->profile.rows);
    BL_SINK(labels, output, LABELS, table->profile.rows);
    size_t row_bytes = (size_t)table->columns.feature_count * sizeof(double);
    conversion rows = {table, {&features, &labels}};
    rows.room = bl_band_length(row_bytes + bl_csv_label_bytes(table));
    rows.features = bl_alloc(scratch, rows.room, row_bytes);
    rows.labels = bl_alloc(scratch, rows.room, bl_csv_label_bytes(table));
    if (!rows.features || !rows.labels)
        return false;
    bl_csv_scan(&table->share, convert_row, &rows);
    if (rows.done != table->profile.rows.count)
        return bl_fail(output->ctx, BALLAST_ERR_INPUT,
                       "an input changed while it was read; run this again");
    return bl_ok(output->ctx) && put_held(&rows) && bl_sink_end(&features) && bl_sink_end(&labels);
}

static bool put_names(const bl_csv_table *table, hid_t file)
{
    bl_context *ctx = table->share.ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_csv_columns *columns = &table->columns;
    const char **header = table->share.shape.names;
    bl_texts names = {0};
    for (int j = 0; header && j < columns->feature_count; j++) {
        int c = columns->features[j];
        if (!bl_texts_add(scratch, &names,
                          *header[c] ? header[c] : bl_format(scratch, "column_%d", c)))
            return false;
    }
    return !header || (bl_put_texts(ctx, file, "/X", "feature_names", names.items, names.count) &&
                       (columns->label < 0 ||
                        bl_put_texts(ctx, file, "/y", "name", &header[columns->label], BL_SCALAR)));
}

static bool put_units(const bl_csv_table *table, hid_t file)
{
    BL_SCRATCH(scratch, table->share.ctx);
    const bl_csv_columns *columns = &table->columns;
    const char **units = BL_NEW(scratch, const char *, columns->feature_count);
    bool dated = false;
    for (int j = 0; units && j < columns->feature_count; j++) {
        units[j] = columns->all[columns->features[j]].kind == BL_CSV_DATE ? BL_DATE_UNIT : "";
        dated |= *units[j] != '\0';
    }
    return units && (!dated || bl_put_texts(scratch->ctx, file, "/X", "units", units,
                                            columns->feature_count));
}

static bool decorate(bl_context *ctx, hid_t file, const void *user)
{
    const bl_csv_table *table = user;
    BL_SCRATCH(scratch, ctx);
    int count = table->columns.feature_count;
    int64_t *categorical = BL_NEW(scratch, int64_t, count);
    int64_t *whole = BL_NEW(scratch, int64_t, count);
    int64_t categorical_count = 0;
    int64_t whole_count = 0;
    for (int j = 0; j < count && bl_ok(ctx); j++) {
        const bl_csv_column *column = &table->columns.all[table->columns.features[j]];
        if (column->kind == BL_CSV_TEXT || column->categorical)
            categorical[categorical_count++] = j;
        else if (column->kind == BL_CSV_WHOLE)
            whole[whole_count++] = j;
        if (column->kind == BL_CSV_TEXT)
            bl_put_categories(ctx, file, "/X", j, &column->categories);
    }
    return bl_ok(ctx) && put_names(table, file) && put_units(table, file) &&
           (categorical_count == 0 ||
            bl_put_integers(ctx, file, "/X", "categorical", categorical, categorical_count)) &&
           (whole_count == 0 ||
            bl_put_integers(ctx, file, "/X", "integer_columns", whole, whole_count));
}

static bool describe_source(bl_pool *pool, const bl_csv_table *table, bl_input *source)
{
    int count = table->share.file_count;
    bl_shard *shards = BL_NEW(pool, bl_shard, count);
    if (!shards)
        return false;
    for (int64_t f = 0, first = 0; f < count; first += shards[f++].rows)
        shards[f] = (bl_shard){table->share.files[f].name, first, table->profile.file_rows[f]};
    *source =
        (bl_input){.table = {.rows = table->profile.rows, .shards = shards, .shard_count = count},
                   .digests = bl_csv_digests(pool, &table->share)};
    return source->digests != NULL;
}

bool bl_csv_write(const bl_csv_table *table, const bl_destination *destination, bl_record record)
{
    bl_context *ctx = table->share.ctx;
    BL_SCRATCH(scratch, ctx);
    bl_input source;
    if (!describe_source(scratch, table, &source))
        return false;
    record.source = &source;
    const bl_csv_columns *columns = &table->columns;
    bl_csv_kind kind = columns->label < 0 ? BL_CSV_LEFT_OUT : columns->all[columns->label].kind;
    int64_t rows = table->profile.rows.total;
    bl_output_dataset datasets[] = {
        [FEATURES] = bl_plain_dataset("/X", BALLAST_FLOAT64, rows, columns->feature_count),
        [LABELS] = bl_plain_dataset("/y", kind == BL_CSV_WHOLE ? BALLAST_INT64 : BALLAST_FLOAT64,
                                    rows, 0)};
    size_t size = bl_csv_label_bytes(table);
    BL_HANDLE text = kind == BL_CSV_TEXT ? bl_text_type(size) : H5I_INVALID_HID;
    if (kind == BL_CSV_TEXT) {
        datasets[LABELS].type = text;
        datasets[LABELS].form = (bl_flat_form){size, size};
    }
    bl_contents contents = {datasets, columns->label < 0 ? 1 : 2, fill, (void *)table, decorate,
                            table};
    return bl_write_output(ctx, destination, &record, &contents);
}
