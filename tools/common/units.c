#include "common/units.h"

#include "support/error.h"
#include "support/text.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

typedef struct display_unit {
    const char *name; /* NULL ends a list */
    double size;
} display_unit;

static const display_unit time_units[] = {{"s", 1e9}, {"ms", 1e6}, {"us", 1e3}, {"ns", 1}, {0}};
static const display_unit byte_units[] = {{"TiB", 0x1p40}, {"GiB", 0x1p30}, {"MiB", 0x1p20},
                                          {"KiB", 0x1p10}, {"B", 1},        {0}};

static units_text grouped(double number, int decimals, const char *unit)
{
    char plain[48];
    snprintf(plain, sizeof plain, "%.*f", decimals, fabs(number));
    units_text out = {""};
    char *end = out.text;
    if (number < 0 && plain[strspn(plain, "0.")])
        *end++ = '-';
    size_t digits = strcspn(plain, ".");
    for (size_t i = 0; i < digits; i++) {
        if (i > 0 && (digits - i) % 3 == 0)
            *end++ = ',';
        *end++ = plain[i];
    }
    snprintf(end, sizeof out.text - (size_t)(end - out.text), "%s%s%s", plain + digits,
             *unit ? " " : "", unit);
    return out;
}

/* Enough decimals for four digits of `largest`. */
static int decimals_for(double largest)
{
    largest = fabs(largest);
    return largest >= 1000 ? 0 : largest >= 100 ? 1 : largest >= 10 ? 2 : 3;
}

/* The smallest unit has decimals only for what is measured in fractions of it. */
static units_text in_best_unit(const display_unit *units, double value, double largest,
                               bool has_fractions)
{
    while (units[1].name && fabs(largest) < units->size)
        units++;
    int decimals =
        units[1].name || (has_fractions && largest != 0) ? decimals_for(largest / units->size) : 0;
    return grouped(value / units->size, decimals, units->name);
}

units_text units_value_like(const res_event *event, double value, double largest)
{
    double step_size = pow(10, -(double)event->scale);
    int64_t unit_size;
    res_dimension dimension = res_unit_dimension(event->unit, &unit_size);
    value *= step_size * (double)unit_size;
    largest *= step_size * (double)unit_size;
    if (dimension != RES_DIMENSION_OTHER)
        return in_best_unit(dimension == RES_DIMENSION_TIME ? time_units : byte_units, value,
                            largest, step_size * (double)unit_size < 0.5);
    bool is_whole = event->scale == 0 && event->run_count <= 1 && value == rint(value);
    bool is_count = res_text_equals(event->unit, "count");
    return grouped(value, is_whole ? 0 : decimals_for(largest * 10), is_count ? "" : event->unit);
}

units_text units_value(const res_event *event, double value)
{
    return units_value_like(event, value, value);
}

units_text units_duration(double ns)
{
    return in_best_unit(time_units, ns, ns, false);
}

units_text units_bytes(double bytes)
{
    return in_best_unit(byte_units, bytes, bytes, false);
}

units_text units_count(double count)
{
    return grouped(count, count == rint(count) || fabs(count) >= 100 ? 0 : 1, "");
}

static units_text instant(int64_t unix_ns, bool is_exact)
{
    enum { SECOND_NS = 1000000000 };
    units_text out = {""};
    long fraction_ns = (unix_ns % SECOND_NS + SECOND_NS) % SECOND_NS;
    time_t seconds = unix_ns / SECOND_NS - (unix_ns % SECOND_NS < 0);
    struct tm fields;
    if (!gmtime_r(&seconds, &fields))
        return out;
    size_t used = strftime(out.text, sizeof out.text, is_exact ? "%FT%T" : "%F %T", &fields);
    if (is_exact)
        snprintf(out.text + used, sizeof out.text - used, ".%09ldZ", fraction_ns);
    return out;
}

units_text units_date(int64_t unix_ns)
{
    return instant(unix_ns, false);
}

units_text units_timestamp(int64_t unix_ns)
{
    return instant(unix_ns, true);
}

units_text units_share(double part, double whole)
{
    units_text out = {""};
    if (whole != 0)
        snprintf(out.text, sizeof out.text, "%.1f%%", 100 * part / whole + 0.0);
    return out;
}
