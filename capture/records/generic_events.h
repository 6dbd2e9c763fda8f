/* The kernel's generic events by the names that perf gives them, and any event as a run's. */
#ifndef CAPTURE_RECORDS_GENERIC_EVENTS_H
#define CAPTURE_RECORDS_GENERIC_EVENTS_H

#include <linux/perf_event.h>
#include <result/model.h>

/* PERF_FORMAT_LOST, which headers before Linux 6.0 lack. */
#define RES_PERF_FORMAT_LOST (1U << 4)

#define RES_PERF_NAME_CAPACITY 32

/* Sets type and config for a generic hardware, software or cache event, or for a raw one. */
bool res_perf_generic_find(const char *name, struct perf_event_attr *attr);

/* Reads "r1a0". */
bool res_perf_parse_raw(const char *name, uint64_t *config);

/* The usual spelling, without modifiers. False if the event is no generic one. */
bool res_perf_generic_name(const struct perf_event_attr *attr, char name[RES_PERF_NAME_CAPACITY]);

/* Whether it counts nanoseconds of CPU time. */
bool res_perf_is_clock(const struct perf_event_attr *attr);

res_event res_perf_describe(const struct perf_event_attr *attr, const char *name, uint32_t group);

#endif
