#include "format_support/text/table_header.h"

#include "format_support/text/number.h"

const char *res_column_unit(const char *name)
{
    static const struct {
        const char *words;
        const char *unit;
    } units[] = {
        {"ns|nsec|nsecs|nanos|nanoseconds", "nanoseconds"},
        {"us|\xc2\xb5s|\xce\xbcs|usec|usecs|micros|microseconds", "microseconds"},
        {"ms|msec|msecs|millis|milliseconds", "milliseconds"},
        {"s|sec|secs|seconds", "seconds"},
        {"bytes", "bytes"},
        {"kb", "kB"},
        {"kib", "KiB"},
        {"mb", "MB"},
        {"mib", "MiB"},
        {"gb", "GB"},
        {"gib", "GiB"},
    };
    for (size_t i = 0; i < RES_COUNT_OF(units); i++) {
        if (res_name_has(name, units[i].words))
            return units[i].unit;
    }
    return NULL;
}

static res_header_match judge_header(const res_text_record *record)
{
    bool has_place = false;
    bool has_vague_place = false;
    bool has_event = false;
    bool has_values = false;
    bool has_number = false;
    size_t filled = 0;
    for (size_t i = 0; i < record->cells.count; i++) {
        const char *cell = record->cells.items[i];
        filled += *cell != '\0';
        has_place |= res_name_is(cell, RES_FUNCTION_NAMES "|" RES_STACK_NAMES);
        has_vague_place |=
            res_name_is(cell, RES_VAGUE_FUNCTION_NAMES "|" RES_MODULE_NAMES "|thread|process");
        has_event |= res_name_is(cell, "event|unit");
        has_values |= res_column_unit(cell) ||
                      (res_name_has(cell, RES_VALUE_WORDS) &&
                       (has_event || !res_name_is(cell, "value|time|count|cost|weight")));
        has_number |= res_is_number(cell);
    }
    if (filled < 2 || (!has_place && has_number))
        return RES_UNLIKE;
    bool is_long = has_event && record->cells.count > 2;
    if (has_values && !has_number && (has_place || has_vague_place || is_long))
        return RES_CERTAIN;
    return has_place ? RES_POSSIBLE : RES_UNLIKE;
}

bool res_table_header_find(const res_input *input, res_text_header *out)
{
    return res_text_header_find(input, RES_USUAL_SEPARATORS, judge_header, out);
}
