/* Reads DWARF's numbers. Past the end it gives zeros and stays failed, so checks can come last. */
#ifndef CAPTURE_SYMBOLS_DWARF_CURSOR_H
#define CAPTURE_SYMBOLS_DWARF_CURSOR_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct res_dwarf_cursor {
    const uint8_t *at;
    const uint8_t *end;
    bool is_big_endian;
    bool has_failed;
} res_dwarf_cursor;

static inline size_t res_dwarf_left(const res_dwarf_cursor *in)
{
    return in->at < in->end ? (size_t)(in->end - in->at) : 0;
}

/* Steps over `size` bytes, and returns a cursor for them. */
static inline res_dwarf_cursor res_dwarf_take(res_dwarf_cursor *in, uint64_t size)
{
    if (size > res_dwarf_left(in)) {
        in->at = in->end;
        in->has_failed = true;
        return *in;
    }
    /* A section that is absent has null pointers, to which not even 0 may be added. */
    res_dwarf_cursor part = {in->at, size ? in->at + size : in->at, in->is_big_endian, false};
    in->at = part.end;
    return part;
}

static inline res_dwarf_cursor res_dwarf_from(res_dwarf_cursor bytes, uint64_t offset)
{
    res_dwarf_take(&bytes, offset);
    return bytes;
}

static inline uint64_t res_dwarf_fixed(res_dwarf_cursor *in, size_t size)
{
    if (size == 1 && in->at < in->end) /* nearly all of a line table */
        return *in->at++;
    res_dwarf_cursor bytes = res_dwarf_take(in, size);
    uint64_t value = 0;
    for (size_t i = 0; i < size && !bytes.has_failed; i++)
        value = value << 8 | bytes.at[in->is_big_endian ? i : size - 1 - i];
    return value;
}

/* One of a list of numbers that have `size` bytes each; 0 past its end. */
static inline uint64_t res_dwarf_item(res_dwarf_cursor list, uint64_t index, size_t size)
{
    res_dwarf_take(&list, index > res_dwarf_left(&list) ? UINT64_MAX : index * size);
    return res_dwarf_fixed(&list, size);
}

/* A signed number comes back in two's complement. */
static inline uint64_t res_dwarf_leb128(res_dwarf_cursor *in, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64;) {
        uint64_t byte = res_dwarf_fixed(in, 1);
        value |= (byte & 0x7f) << shift;
        shift += 7;
        if (!(byte & 0x80))
            return is_signed && (byte & 0x40) && shift < 64 ? value | UINT64_MAX << shift : value;
    }
    res_dwarf_take(in, UINT64_MAX);
    return 0;
}

static inline const char *res_dwarf_text(res_dwarf_cursor *in)
{
    const uint8_t *nul = in->at ? memchr(in->at, 0, res_dwarf_left(in)) : NULL;
    res_dwarf_cursor text = res_dwarf_take(in, nul ? (uint64_t)(nul - in->at) + 1 : UINT64_MAX);
    return text.has_failed ? "" : (const char *)text.at;
}

#endif
