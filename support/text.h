/* Small questions about NUL-terminated text. */
#ifndef SUPPORT_TEXT_H
#define SUPPORT_TEXT_H

#include <stdbool.h>
#include <stdint.h>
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

/* The ending of an English plural. */
static inline const char *res_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

#endif
