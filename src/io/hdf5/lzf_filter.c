#include "io/hdf5/lzf_filter.h"

#include <errno.h>
#include <hdf5.h>
#include <limits.h>
#include <lzf.h>

enum { LZF_FILTER_ID = 32000, CHUNK_SIZE_SETTING = 2 };

static size_t decompress(unsigned flags, size_t setting_count, const unsigned settings[],
                         size_t bytes, size_t *buffer_size, void **buffer)
{
    if (!(flags & H5Z_FLAG_REVERSE))
        return 0;
    /* The chunk size is only a hint: old files lack it, and variable types understate it. */
    size_t room = setting_count > CHUNK_SIZE_SETTING ? settings[CHUNK_SIZE_SETTING] : 0;
    for (room = room ? room : bytes; room > 0 && room <= UINT_MAX; room *= 2) {
        void *plain = H5allocate_memory(room, false);
        if (!plain)
            return 0;
        unsigned size = lzf_decompress(*buffer, (unsigned)bytes, plain, (unsigned)room);
        bool too_small = size == 0 && errno == E2BIG;
        if (size > 0) {
            H5free_memory(*buffer);
            *buffer = plain;
            *buffer_size = room;
            return size;
        }
        H5free_memory(plain);
        if (!too_small)
            break;
    }
    return 0;
}

void bl_lzf_register(void)
{
    static const H5Z_class2_t filter = {.version = H5Z_CLASS_T_VERS,
                                        .id = LZF_FILTER_ID,
                                        .decoder_present = 1,
                                        .name = "lzf",
                                        .filter = decompress};
    H5Zregister(&filter);
}
