/* The processes that /proc lists, and who descends from whom. */
#ifndef RCOLLECT_TARGETS_PROCESS_TABLE_H
#define RCOLLECT_TARGETS_PROCESS_TABLE_H

#include "rcollect/system.h"

#include <sys/types.h>

typedef struct cpu_times {
    uint64_t user_ns;
    uint64_t system_ns;
} cpu_times;

/* What /proc/PID/stat says. */
typedef struct process_stat {
    pid_t pid;
    pid_t parent;
    char name[64];
    bool has_ended;
    bool is_kernel_thread;
    uint64_t start_ns; /* on CLOCK_BOOTTIME; tells it from a later process with its number */
    cpu_times own;
} process_stat;

typedef RES_VEC(process_stat) process_list;

bool process_read(pid_t pid, process_stat *out);

/* Reads it again. If it is gone, it keeps what was known and is marked as ended. */
void process_refresh(process_stat *process);

/* Replaces `table` with every process that has not ended, except our own, by rising pid. */
RES_MUST_USE res_status process_table_read(process_list *table, res_error *err);

/* In a list by rising pid; NULL if it is not there. */
const process_stat *process_table_find(const process_list *table, pid_t pid);

void process_table_sort(process_list *table);

/* Whether one of the process's ancestors in `table` is in `roots`. Both are by rising pid. */
bool process_descends_from(const process_list *table, const process_stat *process,
                           const process_list *roots);

/* The first few, as "12 (nginx), 13 (nginx) and 5 more". */
system_text process_list_describe(const process_list *list);

/* /proc counts CPU time in these. */
uint64_t process_ticks_to_ns(uint64_t ticks);

#endif
