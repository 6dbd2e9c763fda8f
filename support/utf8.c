#include "support/utf8.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* PCRE2 checks a text before it matches, by RFC 3629. glibc's iconv would let code points above
 * U+10FFFF through. */
static size_t valid_length(const pcre2_code *nothing, pcre2_match_data *match, const char *text,
                           size_t size)
{
    int found = pcre2_match(nothing, (PCRE2_SPTR)text, size, 0, 0, match, NULL);
    bool is_invalid = found <= PCRE2_ERROR_UTF8_ERR1 && found >= PCRE2_ERROR_UTF8_ERR21;
    return is_invalid ? pcre2_get_startchar(match) : size;
}

char *res_utf8_repair(const char *text)
{
    int error;
    size_t offset, left = strlen(text);
    pcre2_code *nothing = pcre2_compile((PCRE2_SPTR) "", 0, PCRE2_UTF, &error, &offset, NULL);
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    char *repaired = nothing && match ? malloc(4 * left + 1) : NULL;
    for (char *end = repaired; end; left--) {
        size_t length = valid_length(nothing, match, text, left);
        end = mempcpy(end, text, length);
        *end = '\0';
        text += length;
        left -= length;
        if (!left)
            break;
        end += sprintf(end, "\\x%02x", (unsigned char)*text++);
    }
    pcre2_match_data_free(match);
    pcre2_code_free(nothing);
    return repaired;
}
