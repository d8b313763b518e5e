#include "io/hdf5/format.h"

#include <string.h>

#include "base/texts.h"
#include "stats/sort.h"

static const double max_row_bytes = 0x1p40;

static bool is_half(hid_t type)
{
    size_t sign = 0, exponent_at = 0, exponent_bits = 0, fraction_at = 0, fraction_bits = 0;
    H5Tget_fields(type, &sign, &exponent_at, &exponent_bits, &fraction_at, &fraction_bits);
    return H5Tget_size(type) == 2 && sign == 15 && exponent_at == 10 && exponent_bits == 5 &&
           fraction_bits == 10 && H5Tget_ebias(type) == 15;
}

/* False for numbers that only HDF5 can convert. */
static bool is_addressable(hid_t type)
{
    size_t size = H5Tget_size(type);
    if (H5Tget_class(type) == H5T_FLOAT)
        return H5Tequal(type, H5T_IEEE_F32LE) > 0 || H5Tequal(type, H5T_IEEE_F64LE) > 0 ||
               H5Tequal(type, H5T_IEEE_F32BE) > 0 || H5Tequal(type, H5T_IEEE_F64BE) > 0 ||
               is_half(type);
    /* PyTables 3.12 declares only the lowest bit of a boolean's byte. */
    if (H5Tget_class(type) == H5T_BITFIELD && size == 1)
        return H5Tget_offset(type) == 0;
    return size <= 8 && (size & (size - 1)) == 0 && H5Tget_precision(type) == 8 * size;
}

static bl_kind kind_of(hid_t type)
{
    switch (H5Tget_class(type)) {
    case H5T_INTEGER:
        return H5Tget_sign(type) == H5T_SGN_NONE ? BL_KIND_UNSIGNED : BL_KIND_SIGNED;
    case H5T_ENUM:
        if (!is_addressable(type))
            return BL_KIND_OTHER;
        return H5Tget_sign(type) == H5T_SGN_NONE ? BL_KIND_UNSIGNED : BL_KIND_SIGNED;
    case H5T_BITFIELD: /* PyTables' booleans */
        return is_addressable(type) ? BL_KIND_UNSIGNED : BL_KIND_OTHER;
    case H5T_FLOAT:
        return BL_KIND_FLOAT;
    case H5T_STRING:
        return H5Tis_variable_str(type) > 0 ? BL_KIND_VARIABLE_TEXT : BL_KIND_FIXED_TEXT;
    default:
        return BL_KIND_OTHER;
    }
}

static hid_t element_type(hid_t type)
{
    return H5Tget_class(type) == H5T_ARRAY ? H5Tget_super(type) : H5Tcopy(type);
}

static bool read_members(bl_pool *pool, hid_t type, bl_field *field)
{
    int count = H5Tget_nmembers(type);
    bl_keyed *order = BL_NEW(pool, bl_keyed, count);
    const char **names = BL_NEW(pool, const char *, count);
    int64_t *codes = BL_NEW(pool, int64_t, count);
    if (!order || !names || !codes)
        return false;
    const uint64_t sign_bit = UINT64_C(1) << 63;
    for (int i = 0; i < count; i++) {
        uint64_t stored = 0;
        H5Tget_member_value(type, (unsigned)i, &stored);
        order[i] = (bl_keyed){(uint64_t)bl_element_integer(field, &stored) ^ sign_bit, i};
    }
    if (!bl_sort_local(pool->ctx, order, count))
        return false;
    for (int i = 0; i < count; i++) {
        char *name = H5Tget_member_name(type, (unsigned)order[i].id);
        names[i] = bl_format(pool, "%s", name ? name : "");
        codes[i] = (int64_t)(order[i].key ^ sign_bit);
        H5free_memory(name);
    }
    if (!bl_ok(pool->ctx))
        return false;
    field->boolean = count == 2 && !strcmp(names[0], "FALSE") && !strcmp(names[1], "TRUE");
    if (!field->boolean)
        field->members = (bl_classes){.count = count, .names = names, .codes = codes};
    return true;
}

typedef struct field_walk {
    bl_pool *pool;
    bl_row_format *format;
    int64_t capacity;
    bool unaddressable;
} field_walk;

static bool add_field(field_walk *walk, hid_t type, const char *name, size_t offset)
{
    bl_row_format *format = walk->format;
    format->fields = bl_grow(walk->pool, format->fields, &walk->capacity, format->field_count + 1,
                             sizeof(bl_field));
    if (!format->fields)
        return false;
    BL_HANDLE element = element_type(type);
    bl_field *field = &format->fields[format->field_count++];
    *field = (bl_field){.name = name, .kind = kind_of(element), .offset = offset};
    field->size = BL_MAX(H5Tget_size(element), 1);
    field->length = (int64_t)(H5Tget_size(type) / field->size);
    if (H5Tget_class(element) == H5T_VLEN) {
        BL_HANDLE item = H5Tget_super(element);
        field->ragged_size = kind_of(item) <= BL_KIND_FLOAT ? H5Tget_size(item) : 0;
    }
    if (!bl_field_is_number(field)) {
        field->pointers = bl_has_pointers(element);
        format->variable |= field->kind == BL_KIND_VARIABLE_TEXT ||
                            (field->kind == BL_KIND_OTHER && H5Tget_class(element) != H5T_OPAQUE);
        return true;
    }
    field->big_endian = H5Tget_order(element) == H5T_ORDER_BE;
    if (!is_addressable(element)) {
        walk->unaddressable = true;
        field->size = 8;
    }
    return H5Tget_class(element) != H5T_ENUM || read_members(walk->pool, element, field);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the type is nested */
static bool add_fields(field_walk *walk, hid_t type, const char *name, size_t offset)
{
    if (H5Tget_class(type) != H5T_COMPOUND)
        return add_field(walk, type, name, offset);
    for (int i = 0; i < H5Tget_nmembers(type); i++) {
        BL_HANDLE member = H5Tget_member_type(type, (unsigned)i);
        char *own = H5Tget_member_name(type, (unsigned)i);
        const char *full =
            bl_format(walk->pool, "%s%s%s", name ? name : "", name ? "." : "", own ? own : "");
        H5free_memory(own);
        if (!full ||
            !add_fields(walk, member, full, offset + H5Tget_member_offset(type, (unsigned)i)))
            return false;
    }
    return true;
}

static bool set_type(bl_pool *pool, hid_t type, bl_row_format *format, bool *unaddressable)
{
    field_walk walk = {.pool = pool, .format = format};
    format->fields = NULL;
    format->field_count = 0;
    format->variable = false;
    format->compound = H5Tget_class(type) == H5T_COMPOUND;
    format->cell_bytes = H5Tget_size(type);
    format->row_bytes = format->cell_bytes * (size_t)format->cells;
    format->encoded_bytes = 0;
    if (H5Tencode(type, NULL, &format->encoded_bytes) < 0)
        return bl_h5_fail(pool->ctx, BALLAST_ERR_INPUT, "cannot read a dataset's type");
    void *encoded = bl_alloc(pool, 1, format->encoded_bytes);
    if (!encoded || !add_fields(&walk, type, NULL, 0))
        return false;
    H5Tencode(type, encoded, &format->encoded_bytes);
    format->encoded_type = encoded;
    *unaddressable = walk.unaddressable;
    return true;
}

static hid_t enum_of(hid_t integer, const bl_classes *members)
{
    hid_t type = H5Tenum_create(integer);
    for (int i = 0; i < members->count; i++)
        H5Tenum_insert(type, members->names[i], &members->codes[i]);
    return type;
}

static hid_t widened_element(hid_t element, const bl_field *wanted)
{
    bool fits = kind_of(element) == wanted->kind && H5Tget_size(element) == wanted->size &&
                (!wanted->members.count || H5Tget_nmembers(element) == wanted->members.count);
    if (fits && (!bl_field_is_number(wanted) || is_addressable(element)))
        return H5Tcopy(element);
    if (wanted->kind == BL_KIND_FLOAT)
        return H5Tcopy(wanted->size == 4 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE);
    if (bl_field_is_text(wanted)) {
        hid_t text = H5Tcopy(H5T_C_S1);
        H5Tset_cset(text, H5Tget_cset(element));
        H5Tset_strpad(text, H5T_STR_NULLPAD);
        H5Tset_size(text, wanted->kind == BL_KIND_FIXED_TEXT ? wanted->size : H5T_VARIABLE);
        return text;
    }
    BL_HANDLE integer =
        H5Tcopy(wanted->kind == BL_KIND_SIGNED ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64);
    H5Tset_size(integer, wanted->size);
    return wanted->members.count ? enum_of(integer, &wanted->members) : H5Tcopy(integer);
}

/* A copy without padding, whose fields follow those from *wanted on. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the type is nested */
static hid_t widened_type(hid_t type, const bl_field **wanted)
{
    if (H5Tget_class(type) == H5T_ARRAY) {
        hsize_t dims[H5S_MAX_RANK];
        int rank = H5Tget_array_dims2(type, dims);
        BL_HANDLE element = H5Tget_super(type);
        BL_HANDLE widened = widened_element(element, (*wanted)++);
        return H5Tarray_create2(widened, (unsigned)rank, dims);
    }
    if (H5Tget_class(type) != H5T_COMPOUND)
        return widened_element(type, (*wanted)++);
    hid_t compound = H5Tcreate(H5T_COMPOUND, 1);
    size_t size = 0;
    for (int i = 0; i < H5Tget_nmembers(type); i++) {
        BL_HANDLE member = H5Tget_member_type(type, (unsigned)i);
        BL_HANDLE widened = widened_type(member, wanted);
        char *name = H5Tget_member_name(type, (unsigned)i);
        H5Tset_size(compound, size + H5Tget_size(widened));
        H5Tinsert(compound, name, size, widened);
        H5free_memory(name);
        size += H5Tget_size(widened);
    }
    return compound;
}

bool bl_format_widen(bl_pool *pool, bl_row_format *format, const bl_field *wanted)
{
    const bl_field *next = wanted;
    BL_HANDLE type = bl_format_type(format);
    BL_HANDLE widened = widened_type(type, &next);
    bool unaddressable = false;
    if (!set_type(pool, widened, format, &unaddressable))
        return false;
    for (int i = 0; i < format->field_count; i++) {
        format->fields[i].packing = wanted[i].packing;
        format->fields[i].aside = wanted[i].aside;
    }
    return true;
}

bool bl_format_set_type(bl_pool *pool, bl_row_format *format, hid_t type)
{
    bool unaddressable = false;
    if (!set_type(pool, type, format, &unaddressable))
        return false;
    /* Rows that HDF5 converts would have unset bytes as their padding. */
    if (unaddressable || (format->variable && format->compound))
        return bl_format_widen(pool, format, format->fields);
    return true;
}

bool bl_format_of(bl_pool *pool, hid_t dataset, bl_row_format *format)
{
    *format = (bl_row_format){.cells = 1};
    BL_HANDLE space = H5Dget_space(dataset);
    BL_HANDLE type = space < 0 ? H5I_INVALID_HID : H5Dget_type(dataset);
    if (type < 0)
        return bl_h5_fail(pool->ctx, BALLAST_ERR_INPUT, "cannot read a dataset's shape and type");
    format->rank = BL_MAX(H5Sget_simple_extent_dims(space, format->dims, NULL), 0);
    double bytes = (double)H5Tget_size(type);
    for (int axis = 1; axis < format->rank; axis++) {
        bytes *= (double)format->dims[axis];
        if (bytes > max_row_bytes)
            return bl_fail(pool->ctx, BALLAST_ERR_INPUT, "a dataset has rows of over a terabyte");
        format->cells *= (int64_t)format->dims[axis];
    }
    return bl_format_set_type(pool, format, type);
}

hid_t bl_format_type(const bl_row_format *format)
{
#if H5_VERSION_GE(2, 0, 0)
    return H5Tdecode2(format->encoded_type, format->encoded_bytes);
#else
    return H5Tdecode(format->encoded_type);
#endif
}

static bool packings_equal(const bl_packing *a, const bl_packing *b)
{
    bool equal = a->scaled == b->scaled && a->scale == b->scale && a->offset == b->offset &&
                 a->bounded == b->bounded && a->lowest == b->lowest && a->highest == b->highest &&
                 a->fill_count == b->fill_count && bl_same_text(a->missing_text, b->missing_text);
    for (int i = 0; equal && i < a->fill_count; i++)
        equal = a->fills[i] == b->fills[i];
    return equal;
}

bool bl_formats_equal(const bl_row_format *a, const bl_row_format *b)
{
    if (a->row_bytes != b->row_bytes || a->field_count != b->field_count)
        return false;
    for (int i = 0; i < a->field_count; i++) {
        const bl_field *x = &a->fields[i], *y = &b->fields[i];
        if (x->kind != y->kind || x->size != y->size || x->offset != y->offset ||
            x->big_endian != y->big_endian || !packings_equal(&x->packing, &y->packing) ||
            !bl_same_text(x->name, y->name))
            return false;
    }
    return true;
}

int bl_format_find(const bl_row_format *format, const char *name)
{
    if (!name || !format->compound)
        return !name && !format->compound ? 0 : -1;
    for (int i = 0; i < format->field_count; i++)
        if (strcmp(format->fields[i].name, name) == 0)
            return i;
    return -1;
}

void bl_rows_reclaim(const bl_row_format *format, void *rows, int64_t count)
{
    hsize_t cells = (hsize_t)count * (hsize_t)format->cells;
    if (!format->variable || cells == 0)
        return;
    BL_HANDLE type = bl_format_type(format);
    BL_HANDLE space = H5Screate_simple(1, &cells, NULL);
    H5Dvlen_reclaim(type, space, H5P_DEFAULT, rows);
}
