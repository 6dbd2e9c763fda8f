#include "common/start_range.h"

#include "support/error.h"

#include <ctype.h>
#include <result/merge.h>
#include <string.h>
#include <time.h>

#define BILLION INT64_C(1000000000)
#define NS_PER_DAY (86400 * BILLION)

typedef struct moment {
    int64_t ns; /* since 1970 if it has a date, and otherwise since midnight UTC */
    bool is_given;
    bool has_date;
} moment;

/* Moves past the pattern if the text begins with it. */
static bool take(char **text, const char *pattern, struct tm *parts)
{
    struct tm tried = *parts;
    char *rest = strptime(*text, pattern, &tried);
    if (!rest)
        return false;
    *text = rest;
    *parts = tried;
    return true;
}

/* A day such as 30 February would pass into the next month. */
static bool is_real_day(struct tm parts)
{
    enum { LAST_YEAR = 2261 - 1900 };
    int day = parts.tm_mday;
    return parts.tm_year >= 70 && parts.tm_year <= LAST_YEAR && timegm(&parts) >= 0 &&
           parts.tm_mday == day;
}

static bool read_moment(char *text, moment *out)
{
    struct tm parts = {.tm_year = 70, .tm_mday = 1};
    text += strspn(text, " ");
    *out = (moment){.is_given = *text};
    out->has_date = take(&text, "%Y-%m-%d", &parts);
    if (!is_real_day(parts))
        return false;
    text += out->has_date && toupper((unsigned char)*text) == 'T';
    bool has_time = take(&text, "%H:%M", &parts);
    if (!has_time && (has_time = take(&text, " 24:00", &parts)))
        parts.tm_hour = 24;
    if (has_time && take(&text, ":%S", &parts) && *text == '.') {
        text++;
        for (int64_t place = BILLION / 10; isdigit((unsigned char)*text); place /= 10)
            out->ns += (*text++ - '0') * place;
    }
    if (has_time && !take(&text, " UTC", &parts))
        take(&text, "%z", &parts);
    int64_t offset = parts.tm_gmtoff;
    out->ns += (timegm(&parts) - offset) * BILLION;
    if (!out->has_date)
        out->ns = (out->ns % NS_PER_DAY + NS_PER_DAY) % NS_PER_DAY;
    return !text[strspn(text, " ")];
}

const char *start_range_parse(char *text, void *target)
{
    res_filter *filter = target;
    RES_AUTO_FREE char *first = strdup(text);
    char *second = first ? strstr(first, "..") : NULL;
    moment from;
    moment to;
    if (second)
        *second = '\0';
    if (!second || !read_moment(first, &from) || !read_moment(second + 2, &to) ||
        (!from.is_given && !to.is_given))
        return "FROM..TO, such as 09:00..17:00 or 2026-03-01T14:00..2026-03-02";
    if (filter->started_from_ns || filter->started_to_ns)
        return "one range only";
    bool has_both = from.is_given && to.is_given;
    if (has_both && from.has_date != to.has_date)
        return "a date at both ends or at neither";
    if ((to.has_date && to.ns <= from.ns) || (has_both && to.ns == from.ns && to.ns))
        return "a range that ends after it starts";
    filter->flags |= from.has_date || to.has_date ? 0 : RES_FILTER_DAILY;
    filter->started_from_ns = from.ns;
    filter->started_to_ns = to.ns;
    return NULL;
}
