/* The hierarchy of cgroups that perf events follow: finding one of them, and naming them all. */
#ifndef RCOLLECT_TARGETS_CGROUP_H
#define RCOLLECT_TARGETS_CGROUP_H

#include "rcollect/targets/process_table.h"

/* Opens the folder of the cgroup that the user named, and gives its path within the hierarchy.
 * `name` is that path, the folder's own, or the last part of one, such as nginx.service. */
RES_MUST_USE res_status cgroup_open(const char *name, int *fd, system_text *path, res_error *err);

bool cgroup_exists(int fd);

/* With those of the cgroups below it. False if it is gone, or of version 1, which has no times. */
bool cgroup_read_times(int fd, cpu_times *times);

/* Appends the processes in it, and in the cgroups below it. */
RES_MUST_USE res_status cgroup_list_processes(int fd, res_ids *pids, res_error *err);

/* The same for their threads. */
RES_MUST_USE res_status cgroup_list_threads(int fd, res_ids *tids, res_error *err);

/* The path of the cgroup that a thread is in. False if the thread is gone. */
bool cgroup_of_thread(int32_t tid, system_text *path);

typedef res_status cgroup_visitor(void *context, uint64_t id, const char *path, res_error *err);

/* Visits each cgroup that this user can see. Where no hierarchy is mounted, there are none. */
RES_MUST_USE res_status cgroup_visit_all(cgroup_visitor *visit, void *context, res_error *err);

#endif
