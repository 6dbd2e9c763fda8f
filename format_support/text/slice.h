/* Pieces of a mapped input's text, which end in no NUL, and the words and digits in them. */
#ifndef FORMAT_SUPPORT_TEXT_SLICE_H
#define FORMAT_SUPPORT_TEXT_SLICE_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A zeroed one is empty. */
typedef struct res_slice {
    const char *start;
    const char *end;
} res_slice;

static inline size_t res_slice_size(res_slice text)
{
    return (size_t)((uintptr_t)text.end - (uintptr_t)text.start);
}

static inline bool res_slice_is_empty(res_slice text)
{
    return text.start == text.end;
}

static inline bool res_slice_starts_with(res_slice text, const char *prefix)
{
    return text.start && res_slice_size(text) >= strlen(prefix) &&
           memcmp(text.start, prefix, strlen(prefix)) == 0;
}

static inline bool res_slice_ends_with(res_slice text, const char *suffix)
{
    return text.start && res_slice_size(text) >= strlen(suffix) &&
           memcmp(text.end - strlen(suffix), suffix, strlen(suffix)) == 0;
}

static inline bool res_slice_equals(res_slice text, const char *other)
{
    return res_slice_size(text) == strlen(other) && res_slice_starts_with(text, other);
}

/* NULL if it is not there. */
static inline const char *res_slice_find(res_slice text, const char *part)
{
    return text.start ? memmem(text.start, res_slice_size(text), part, strlen(part)) : NULL;
}

/* Moves past `prefix`, if the text begins with it. */
static inline bool res_slice_skip(res_slice *text, const char *prefix)
{
    if (!res_slice_starts_with(*text, prefix))
        return false;
    text->start += strlen(prefix);
    return true;
}

/* Ends the text in front of the first `part`, if there is one. */
static inline bool res_slice_cut_at(res_slice *text, const char *part)
{
    const char *found = res_slice_find(*text, part);
    if (found)
        text->end = found;
    return found != NULL;
}

static inline bool res_is_blank(char letter)
{
    return letter == ' ' || letter == '\t';
}

static inline res_slice res_slice_trim(res_slice text)
{
    while (text.start != text.end && res_is_blank(*text.start))
        text.start++;
    while (text.start != text.end && res_is_blank(text.end[-1]))
        text.end--;
    return text;
}

/* These two take a word off one end. It is empty if only blanks are left. */
static inline res_slice res_slice_take_word(res_slice *text)
{
    while (text->start != text->end && res_is_blank(*text->start))
        text->start++;
    const char *start = text->start;
    while (text->start != text->end && !res_is_blank(*text->start))
        text->start++;
    return (res_slice){start, text->start};
}

static inline res_slice res_slice_take_last_word(res_slice *text)
{
    while (text->start != text->end && res_is_blank(text->end[-1]))
        text->end--;
    const char *end = text->end;
    while (text->start != text->end && !res_is_blank(text->end[-1]))
        text->end--;
    return (res_slice){text->end, end};
}

/* Reads a text that is all digits, of base 10 or 16. False also if it does not fit. */
static inline bool res_slice_to_number(res_slice text, unsigned base, uint64_t *out)
{
    uint64_t number = 0;
    for (const char *at = text.start; at != text.end; at++) {
        unsigned digit = (unsigned)(*at - '0');
        if (digit > 9)
            digit = (*at | ' ') >= 'a' ? (unsigned)((*at | ' ') - 'a') + 10 : base;
        if (digit >= base || __builtin_mul_overflow(number, base, &number) ||
            __builtin_add_overflow(number, digit, &number))
            return false;
    }
    *out = number;
    return !res_slice_is_empty(text);
}

/* Whether the text is not empty, and has only bytes of `allowed`. */
static inline bool res_slice_consists_of(res_slice text, const char *allowed)
{
    for (const char *at = text.start; at != text.end; at++) {
        if (!*at || !strchr(allowed, *at))
            return false;
    }
    return !res_slice_is_empty(text);
}

#endif
