/* Decimal numbers as people and programs spell them, read exactly and whatever the locale. */
#ifndef FORMAT_SUPPORT_TEXT_NUMBER_H
#define FORMAT_SUPPORT_TEXT_NUMBER_H

#include "support/error.h"

/* Stands for digits * 10^exponent. `digits` ends in 0 only if it is 0. */
typedef struct res_number {
    int64_t digits;
    int32_t exponent;
    bool is_abridged;   /* like 1.23E+11, whose last digits are not spelled out */
    bool is_cut;        /* it had more digits than 64 bits hold */
    const char *suffix; /* the unit or % behind it, within the text; "" if none */
} res_number;

/* Reads a number whose decimal mark is `mark`, '.' or ','. The other of the two, a space or an
 * apostrophe may group thousands. */
bool res_number_parse(const char *text, char mark, res_number *out);

/* Reads a number with either mark. Where both fit, as in 1.234, `is_whole` decides. */
bool res_number_parse_any(const char *text, bool is_whole, res_number *out);

/* Reads a whole number without a suffix. */
bool res_integer_parse(const char *text, int64_t *out);

/* Whether the text is a number with either mark, and has no suffix. */
bool res_is_number(const char *text);

/* Converts a number with a suffix to `unit`. False unless they differ by a power of ten. */
bool res_number_convert(res_number *number, const char *unit);

/* Finds the decimals that hold a series of numbers. A zeroed one has seen none. */
typedef struct res_scale {
    uint32_t decimals;
    uint64_t magnitude; /* the sum of the whole parts, without signs */
} res_scale;

void res_scale_include(res_scale *scale, const res_number *number);

/* All decimals seen, unless so many, as in 0.30000000000000004, that sums would overflow. */
uint32_t res_scale_decimals(const res_scale *scale);

/* Gives number * 10^decimals, and adds 1 to *rounded if that is not exact. False on overflow. */
bool res_number_to_value(const res_number *number, uint32_t decimals, int64_t *value,
                         uint64_t *rounded);

/* Tells the listener of rounded values, if there were any. */
void res_remark_rounded(const res_listener *listener, const char *name, uint64_t rounded);

#endif
