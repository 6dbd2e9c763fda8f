/* Reads perf's fields in either byte order, at any alignment. A read past the end gives zeros and
 * marks the cursor, so that one check serves a whole record. */
#ifndef CAPTURE_RECORDS_CURSOR_H
#define CAPTURE_RECORDS_CURSOR_H

#include <byteswap.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct res_perf_cursor {
    const uint8_t *at;
    size_t left;
    bool is_swapped;
    bool is_overrun;
} res_perf_cursor;

/* Steps over `count` items and gives the first, or NULL if they are not all there. */
static inline const uint8_t *res_perf_take(res_perf_cursor *in, uint64_t count, size_t item_size)
{
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size) || size > in->left) {
        in->is_overrun = true;
        in->left = 0;
        return NULL;
    }
    const uint8_t *start = in->at;
    in->at += size;
    in->left -= size;
    return start;
}

/* Splits off the next `size` bytes. */
static inline res_perf_cursor res_perf_part(res_perf_cursor *in, uint64_t size)
{
    const uint8_t *start = res_perf_take(in, size, 1);
    return (res_perf_cursor){start ? start : in->at, start ? size : 0, in->is_swapped, !start};
}

#define RES_PERF_DEFINE_READ(bits)                                                                 \
    static inline uint##bits##_t res_perf_u##bits(res_perf_cursor *in)                             \
    {                                                                                              \
        uint##bits##_t value = 0;                                                                  \
        const uint8_t *bytes = res_perf_take(in, 1, sizeof value);                                 \
        if (bytes)                                                                                 \
            memcpy(&value, bytes, sizeof value);                                                   \
        return in->is_swapped ? bswap_##bits(value) : value;                                       \
    }

RES_PERF_DEFINE_READ(16)
RES_PERF_DEFINE_READ(32)
RES_PERF_DEFINE_READ(64)

/* Takes all that is left as text, which must end within it. */
static inline const char *res_perf_text(res_perf_cursor *in)
{
    if (in->left && memchr(in->at, 0, in->left))
        return (const char *)res_perf_take(in, in->left, 1);
    in->is_overrun = true;
    return "";
}

#endif
