/* What the names of events stand for: the kernel's generic ones, and those that sysfs describes. */
#ifndef RCOLLECT_EVENT_NAMES_H
#define RCOLLECT_EVENT_NAMES_H

#include "rcollect/events.h"
#include "rcollect/system.h"

typedef RES_VEC(const char *) name_list;

/* Sets type and config for a generic hardware, software or cache event, or for a raw one. */
bool event_find_generic(const char *name, struct perf_event_attr *attr);

/* Reads "r1a0". */
bool event_parse_raw(const char *name, uint64_t *config);

/* These append names, whose text `texts` holds. */
RES_MUST_USE res_status event_list_generic(res_arena *texts, name_list *names, res_error *err);

/* As "PMU/ALIAS/". The pattern is a shell's, here and below. */
RES_MUST_USE res_status event_list_aliases(const char *sysfs, const char *pattern, res_arena *texts,
                                           name_list *names, res_error *err);

/* As "SYSTEM:NAME". RES_E_IO: tracefs cannot be read. */
RES_MUST_USE res_status event_list_tracepoints(const char *sysfs, const char *system_pattern,
                                               const char *name_pattern, res_arena *texts,
                                               name_list *names, res_error *err);

/* Sets type and config for "SYSTEM:NAME". */
RES_MUST_USE res_status event_find_tracepoint(const char *sysfs, const char *name,
                                              struct perf_event_attr *attr, res_error *err);

/* Reads the file FOLDER/NAME of a PMU. `folder` may be ".". */
bool event_read_pmu(system_text *out, const char *sysfs, const char *pmu, const char *folder,
                    const char *name);

#endif
