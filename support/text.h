/* Small helpers for NUL-terminated text. */
#ifndef SUPPORT_TEXT_H
#define SUPPORT_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static inline bool res_text_equals(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool res_text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool res_text_starts_with_any_case(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool res_text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && res_text_equals(text + length - suffix_length, suffix);
}

static inline bool res_text_ends_with_any_case(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcasecmp(text + length - suffix_length, suffix) == 0;
}

static inline const char *res_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

/* Cuts the spaces off both ends, in place. */
static inline char *res_text_trim(char *text)
{
    text += strspn(text, " ");
    for (size_t length = strlen(text); length && text[length - 1] == ' ';)
        text[--length] = '\0';
    return text;
}

/* Decodes the first `room` bytes at most. False unless all of the text is bytes in hex. */
static inline bool res_text_decode_hex(const char *text, uint8_t *bytes, uint8_t room,
                                       uint8_t *count)
{
    size_t length = strlen(text);
    if (length % 2 || strspn(text, "0123456789abcdefABCDEF") != length)
        return false;
    for (*count = 0; *text && *count < room; text += 2)
        bytes[(*count)++] = (uint8_t)strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
    return true;
}

/* The ending of an English plural. */
static inline const char *res_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* `list` ends with NULL. */
static inline bool res_text_is_among(const char *text, const char *const *list)
{
    while (*list && !res_text_equals(text, *list))
        list++;
    return *list != NULL;
}

#endif
