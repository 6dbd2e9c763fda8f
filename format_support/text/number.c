#include "format_support/text/number.h"

#include "support/text.h"

#include <inttypes.h>
#include <result/model.h>
#include <strings.h>

enum { MAX_NUMBER_BYTES = 400, MAX_EXPONENT_DIGITS = 3, SURE_DECIMALS = 6 };

/* Totals below this leave room to merge a thousand runs. */
#define ROOMY_TOTAL UINT64_C(9000000000000000)

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static size_t count_digits(const char *text)
{
    return strspn(text, "0123456789");
}

/* The length of a thousands separator at `text`, or 0. */
static size_t group_mark_at(const char *text, char mark)
{
    /* No-break, narrow no-break and thin spaces, and the typographic apostrophe. */
    static const char *const wide[] = {"\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x89", "\xe2\x80\x99"};
    if (*text && *text != mark && strchr(".,' _\xa0", *text))
        return 1;
    for (size_t i = 0; (*text & 0x80) && i < RES_COUNT_OF(wide); i++) {
        if (res_text_starts_with(text, wide[i]))
            return strlen(wide[i]);
    }
    return 0;
}

static const char *take_digits(const char *at, res_number *number)
{
    for (; is_digit(*at); at++) {
        int64_t longer;
        if (number->is_cut || __builtin_mul_overflow(number->digits, 10, &longer) ||
            __builtin_sub_overflow(longer, *at - '0', &longer)) {
            number->exponent++;
            number->is_cut |= *at != '0';
        } else {
            number->digits = longer; /* gathered below zero, which reaches INT64_MIN */
        }
    }
    return at;
}

/* Groups have three digits; all but the last may have two, as in India. NULL if they do not. */
static const char *take_whole_part(const char *at, char mark, res_number *number)
{
    bool may_group = *at != '0' && count_digits(at) >= 1 && count_digits(at) <= 3;
    size_t last_group = 3;
    at = take_digits(at, number);
    char first_mark = *at;
    for (size_t skip; (skip = group_mark_at(at, mark)) && is_digit(at[skip]);) {
        last_group = count_digits(at + skip);
        if (!may_group || *at != first_mark || last_group < 2 || last_group > 3)
            return NULL;
        at = take_digits(at + skip, number);
    }
    return last_group == 3 ? at : NULL;
}

static const char *take_exponent(const char *at, res_number *number)
{
    if (*at != 'e' && *at != 'E')
        return at;
    const char *digits = at + 1 + (at[1] == '+' || at[1] == '-');
    size_t count = count_digits(digits);
    if (count == 0 || count > MAX_EXPONENT_DIGITS)
        return at;
    number->exponent += (int32_t)strtol(at + 1, NULL, 10);
    number->is_abridged = number->exponent > 0 && number->digits != 0;
    return digits + count;
}

static bool is_suffix(const char *text)
{
    int64_t size;
    return !*text || res_text_equals(text, "%") ||
           res_unit_dimension(text, &size) != RES_DIMENSION_OTHER;
}

bool res_number_parse(const char *text, char mark, res_number *out)
{
    if (strnlen(text, MAX_NUMBER_BYTES) == MAX_NUMBER_BYTES)
        return false;
    res_number number = {0};
    const char *at = text + strspn(text, " '");
    bool has_minus_sign = res_text_starts_with(at, "\xe2\x88\x92");
    bool is_negative = has_minus_sign || *at == '-';
    at += has_minus_sign ? 3 : *at == '-' || *at == '+';
    if (!is_digit(at[*at == mark]))
        return false;
    at = take_whole_part(at, mark, &number);
    if (!at)
        return false;
    if (*at == mark) {
        number.exponent -= (int32_t)count_digits(at + 1);
        at = take_digits(at + 1, &number);
    }
    at = take_exponent(at, &number);
    if (res_text_starts_with(at, "\xc2\xa0"))
        at += 2;
    number.suffix = at + strspn(at, " ");

    if (!is_negative && number.digits == INT64_MIN) {
        number = (res_number){INT64_MIN / 10, number.exponent + 1, false, true, number.suffix};
    }
    if (!is_negative)
        number.digits = -number.digits;
    /* Whole digits were cut, so it must overflow, also where the rest would just fit. */
    if (number.is_cut && number.exponent > 0)
        number.exponent++;
    for (; number.digits && number.digits % 10 == 0; number.digits /= 10)
        number.exponent++;
    if (!number.digits)
        number.exponent = 0;
    *out = number;
    return is_suffix(number.suffix);
}

bool res_number_parse_any(const char *text, bool is_whole, res_number *out)
{
    res_number other;
    if (!res_number_parse(text, '.', out))
        return res_number_parse(text, ',', out);
    if (res_number_parse(text, ',', &other) && (other.exponent > out->exponent) == is_whole)
        *out = other;
    return true;
}

bool res_integer_parse(const char *text, int64_t *out)
{
    res_number number;
    uint64_t rounded = 0;
    return res_number_parse_any(text, true, &number) && !*number.suffix && !number.is_abridged &&
           res_number_to_value(&number, 0, out, &rounded) && !rounded;
}

bool res_is_number(const char *text)
{
    res_number number;
    return res_number_parse_any(text, false, &number) && !*number.suffix;
}

bool res_number_convert(res_number *number, const char *unit)
{
    if (!*number->suffix || strcasecmp(number->suffix, unit) == 0)
        return true;
    int64_t from;
    int64_t to;
    res_dimension dimension = res_unit_dimension(number->suffix, &from);
    if (dimension == RES_DIMENSION_OTHER || dimension != res_unit_dimension(unit, &to))
        return false;
    int32_t shift = 0;
    for (; from % 10 == 0; from /= 10)
        shift++;
    for (; to % 10 == 0; to /= 10)
        shift--;
    if (number->digits)
        number->exponent += shift;
    return from == to;
}

void res_scale_include(res_scale *scale, const res_number *number)
{
    if (number->exponent < 0 && (uint32_t)-number->exponent > scale->decimals)
        scale->decimals = (uint32_t)-number->exponent;
    int64_t whole;
    uint64_t rounded = 0;
    if (!res_number_to_value(number, 0, &whole, &rounded) ||
        __builtin_add_overflow(scale->magnitude, whole < 0 ? -(uint64_t)whole : (uint64_t)whole,
                               &scale->magnitude))
        scale->magnitude = UINT64_MAX;
}

uint32_t res_scale_decimals(const res_scale *scale)
{
    uint32_t fitting = 0;
    for (uint64_t room = ROOMY_TOTAL / 10; room > scale->magnitude; room /= 10)
        fitting++;
    if (fitting < SURE_DECIMALS)
        fitting = SURE_DECIMALS;
    return scale->decimals < fitting ? scale->decimals : fitting;
}

bool res_number_to_value(const res_number *number, uint32_t decimals, int64_t *value,
                         uint64_t *rounded)
{
    int64_t scaled = number->digits;
    int32_t shift = number->exponent + (int32_t)decimals;
    *rounded += number->is_cut || shift < 0;
    for (; shift > 0; shift--) {
        if (__builtin_mul_overflow(scaled, 10, &scaled))
            return false;
    }
    for (; shift < 0 && scaled; shift++)
        scaled = scaled / 10 + (shift == -1 ? scaled % 10 / 5 : 0);
    *value = scaled;
    return true;
}

void res_remark_rounded(const res_listener *listener, const char *name, uint64_t rounded)
{
    if (rounded)
        res_remark(listener, "%s: rounded %" PRIu64 " value%s with more decimals than 64 bits hold",
                   name, rounded, res_plural(rounded));
}
