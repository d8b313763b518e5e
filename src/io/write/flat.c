#include "io/write/flat.h"

#include <string.h>

static bool is_simple(hid_t type, size_t offset, void *user)
{
    (void)offset, (void)user;
    if (H5Tget_class(type) != H5T_VLEN)
        return H5Tget_class(type) == H5T_STRING;
    BL_HANDLE element = H5Tget_super(type);
    return !bl_has_pointers(element);
}

bool bl_can_flatten(hid_t type)
{
    return bl_visit_pointers(type, 0, is_simple, NULL);
}

typedef struct slot_list {
    bl_pool *pool;
    bl_flat_form *form;
    int64_t capacity;
} slot_list;

static bool add_slot(hid_t type, size_t offset, void *user)
{
    slot_list *list = user;
    bl_flat_form *form = list->form;
    BL_HANDLE element = H5Tget_class(type) == H5T_VLEN ? H5Tget_super(type) : H5I_INVALID_HID;
    const bl_slot slot = {offset, element >= 0 ? H5Tget_size(element) : 0};
    return BL_APPEND(list->pool, form->slots, form->slot_count, list->capacity, slot);
}

bool bl_flat_form_of(bl_pool *pool, hid_t type, const bl_row_format *format, bl_flat_form *form)
{
    *form = (bl_flat_form){format->row_bytes, format->row_bytes, NULL, 0, format};
    slot_list list = {pool, form, 0};
    for (int64_t cell = 0; format->variable && cell < format->cells; cell++)
        if (!bl_visit_pointers(type, (size_t)cell * format->cell_bytes, add_slot, &list))
            return false;
    return true;
}

static size_t pointer_bytes(const bl_slot *slot)
{
    return slot->element ? sizeof(hvl_t) : sizeof(char *);
}

/* The value behind a slot's pointer, and its size without any terminator. */
static const void *follow(const bl_slot *slot, const char *row, size_t *size)
{
    if (slot->element) {
        hvl_t list;
        memcpy(&list, row + slot->offset, sizeof list);
        *size = list.len * slot->element;
        return list.p;
    }
    const char *text;
    memcpy((void *)&text, row + slot->offset, sizeof text);
    *size = text ? strlen(text) : 0;
    return text;
}

static void store(const bl_slot *slot, char *row, const void *value, size_t size)
{
    if (size > 0)
        memcpy(row + slot->store, value, size);
    row[slot->store + size] = '\0';
    memset(row + slot->offset, 0, pointer_bytes(slot));
    memcpy(row + slot->offset, &size, sizeof size);
}

static size_t stored_size(const bl_slot *slot, const char *row)
{
    size_t size;
    memcpy(&size, row + slot->offset, sizeof size);
    return size;
}

void bl_flat_measure(const bl_flat_form *form, const char *row, int64_t *longest)
{
    for (int64_t s = 0; s < form->slot_count; s++) {
        size_t size;
        follow(&form->slots[s], row, &size);
        longest[s] = BL_MAX(longest[s], (int64_t)size);
    }
}

void bl_flat_make_room(bl_flat_form *form, const int64_t *longest)
{
    form->row_bytes = form->fixed_bytes;
    for (int64_t s = 0; s < form->slot_count; s++) {
        form->slots[s].store = form->row_bytes;
        form->row_bytes += (size_t)longest[s] + 1;
    }
}

void bl_flatten(const bl_flat_form *form, char *row)
{
    for (int64_t s = 0; s < form->slot_count; s++) {
        size_t size;
        const void *value = follow(&form->slots[s], row, &size);
        size_t end = s + 1 < form->slot_count ? form->slots[s + 1].store : form->row_bytes;
        /* Only a file that changed since it was measured has a longer value. */
        store(&form->slots[s], row, value, BL_MIN(size, end - form->slots[s].store - 1));
    }
}

void bl_unflatten(const bl_flat_form *form, char *flat, int64_t count, char *rows)
{
    for (int64_t i = 0; i < count; i++, flat += form->row_bytes, rows += form->fixed_bytes) {
        memcpy(rows, flat, form->fixed_bytes);
        for (int64_t s = 0; s < form->slot_count; s++) {
            const bl_slot *slot = &form->slots[s];
            char *value = flat + slot->store;
            if (slot->element) {
                hvl_t list = {stored_size(slot, flat) / slot->element, value};
                memcpy(rows + slot->offset, &list, sizeof list);
            } else {
                memcpy(rows + slot->offset, (const void *)&value, sizeof value);
            }
        }
    }
}

void bl_flat_set_text(const bl_flat_form *form, char *row, size_t offset, const char *text)
{
    for (int64_t s = 0; s < form->slot_count; s++)
        if (form->slots[s].offset == offset)
            store(&form->slots[s], row, text, strlen(text));
}

bool bl_flat_digest(bl_context *ctx, const bl_flat_form *form, int64_t first, const char *rows,
                    int64_t count, bl_digest *digest)
{
    if (form->slot_count == 0 && form->format)
        return bl_digest_add_rows(ctx, digest, (uint64_t)first, form->format, rows, count);
    if (form->slot_count == 0) {
        bl_digest_add(digest, (uint64_t)first, rows, count, form->row_bytes);
        return true;
    }
    BL_SCRATCH(scratch, ctx);
    char *flat = bl_copy(scratch, rows, count, form->row_bytes);
    char *with_pointers = bl_alloc(scratch, count, form->fixed_bytes);
    if (!flat || !with_pointers)
        return false;
    bl_unflatten(form, flat, count, with_pointers);
    return bl_digest_add_rows(ctx, digest, (uint64_t)first, form->format, with_pointers, count);
}
