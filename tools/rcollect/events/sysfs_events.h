/* The events that sysfs and tracefs describe. */
#ifndef RCOLLECT_EVENTS_SYSFS_EVENTS_H
#define RCOLLECT_EVENTS_SYSFS_EVENTS_H

#include "rcollect/events/event_spec.h"
#include "rcollect/system.h"

typedef RES_VEC(const char *) name_list;

/* These append names, whose text `texts` holds. Patterns are a shell's. */

/* As "PMU/ALIAS/". */
RES_MUST_USE res_status event_list_aliases(const char *sysfs, const char *pattern, res_arena *texts,
                                           name_list *names, res_error *err);

/* The PMUs that a name stands for: itself, or else as imc and uncore_imc do for uncore_imc_0. */
RES_MUST_USE res_status event_list_pmus(const char *sysfs, const char *pattern, res_arena *texts,
                                        name_list *names, res_error *err);

/* As "SYSTEM:NAME". RES_E_IO: tracefs cannot be read. */
RES_MUST_USE res_status event_list_tracepoints(const char *sysfs, const char *system_pattern,
                                               const char *name_pattern, res_arena *texts,
                                               name_list *names, res_error *err);

/* Sets type and config for "SYSTEM:NAME". */
RES_MUST_USE res_status event_find_tracepoint(const char *sysfs, const char *name,
                                              struct perf_event_attr *attr, res_error *err);

/* Reads the format of the tracepoint "SYSTEM:NAME", which ends with a NUL. */
RES_MUST_USE res_status event_read_format(const char *sysfs, const char *name, res_bytes *format,
                                          res_error *err);

/* Whether one of an Arm PMU's named events has this code. */
bool event_is_named_by_pmu(const char *sysfs, const char *pmu, uint64_t code);

/* Reads the file FOLDER/NAME of a PMU. `folder` may be ".". */
bool event_read_pmu(system_text *out, const char *sysfs, const char *pmu, const char *folder,
                    const char *name);

#endif
