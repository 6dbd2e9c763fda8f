/* Prints scaled integers and their means as exact decimals. */
#include <result/base.h>

#include <string.h>

enum { MEAN_DECIMALS = 6 };

const char *res_decimal_format(int64_t value, uint32_t scale, uint64_t divisor,
                               char text[RES_DECIMAL_SIZE])
{
    uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
    unsigned __int128 digits = magnitude;
    uint32_t decimals = scale < RES_MAX_SCALE ? scale : RES_MAX_SCALE;
    if (divisor > 1) {
        for (; decimals < MEAN_DECIMALS; decimals++)
            digits *= 10;
        digits = (digits + divisor / 2) / divisor;
    }
    for (; decimals > 0 && digits % 10 == 0; decimals--)
        digits /= 10;

    bool is_negative = value < 0 && digits > 0;
    char *start = text + RES_DECIMAL_SIZE - 1;
    *start = '\0';
    for (uint32_t place = 0; digits > 0 || place <= decimals; place++, digits /= 10) {
        if (place > 0 && place == decimals)
            *--start = '.';
        *--start = (char)('0' + digits % 10);
    }
    if (is_negative)
        *--start = '-';
    return memmove(text, start, strlen(start) + 1);
}
