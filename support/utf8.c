#include "support/utf8.h"

#include <iconv.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *res_utf8_repair(const char *text)
{
    size_t left = strlen(text);
    size_t room = 4 * left + 1;
    char *repaired = malloc(room);
    iconv_t checker = iconv_open("UTF-8", "UTF-8");
    if (!repaired || (intptr_t)checker == -1) {
        free(repaired);
        repaired = NULL;
    } else {
        char *in = (char *)text;
        char *end = repaired;
        for (; iconv(checker, &in, &left, &end, &room) == (size_t)-1; left--, room -= 4)
            end += sprintf(end, "\\x%02x", (unsigned char)*in++);
        *end = '\0';
    }
    if ((intptr_t)checker != -1)
        iconv_close(checker);
    return repaired;
}
