/* Figures in the units that people read. */
#ifndef TOOLS_UNITS_H
#define TOOLS_UNITS_H

#include <result/model.h>

typedef struct units_text {
    char text[96];
} units_text;

/* A value of an event, as it is stored: "1.234 s", "56.7 MiB", "12,345". */
units_text units_value(const res_event *event, double value);

/* The same in the unit that suits `largest`, so that a column of figures lines up. */
units_text units_value_like(const res_event *event, double value, double largest);

units_text units_duration(double ns);
units_text units_bytes(double bytes);
units_text units_count(double count);

/* An instant in UTC: "2024-05-01 12:30:00" for people, RFC 3339 with nanoseconds for programs. */
units_text units_date(int64_t unix_ns);
units_text units_timestamp(int64_t unix_ns);

/* "12.3%"; empty if `whole` is 0. */
units_text units_share(double part, double whole);

#endif
