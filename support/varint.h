/* The quick way through a list of protobuf's numbers, most of which take one or two bytes. */
#ifndef SUPPORT_VARINT_H
#define SUPPORT_VARINT_H

#include <stdbool.h>
#include <stdint.h>

/* False, with *at where it was, for a longer number and at the last byte. It does not branch
 * between one byte and two, since no processor could predict that. */
static inline bool res_take_short_varint(const uint8_t **at, const uint8_t *end, uint64_t *out)
{
    const uint8_t *bytes = *at;
    if (end - bytes < 2 || bytes[0] & bytes[1] & 0x80)
        return false;
    uint64_t is_long = bytes[0] >> 7;
    *out = (bytes[0] & 0x7fU) | ((uint64_t)bytes[1] << 7 & -is_long);
    *at += 1 + is_long;
    return true;
}

#endif
