#include "rcollect/targets/process_table.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MAX_SHOWN = 8 };

/* Columns of /proc/PID/stat, counted from 1 as proc(5) does. */
enum {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_USER = 14,
    STAT_SYSTEM = 15,
    STAT_THREADS = 20,
    STAT_START = 22
};

#define FLAG_KERNEL_THREAD 0x200000U /* PF_KTHREAD */

uint64_t process_ticks_to_ns(uint64_t ticks)
{
    return ticks * (NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

bool process_read(pid_t pid, process_stat *out)
{
    system_text line;
    system_read(&line, "/proc/%d/stat", pid);
    const char *name = strchr(line.text, '(');
    char *rest = strrchr(line.text, ')');
    if (!name || !rest || strlen(rest) < sizeof ") S")
        return false;
    int name_length = (int)(rest - name - 1);
    char state = rest[2];
    rest += strlen(") S");
    uint64_t columns[STAT_START + 1];
    for (size_t column = STAT_PARENT; column <= STAT_START; column++)
        columns[column] = strtoull(rest, &rest, 10);
    *out = (process_stat){
        .pid = pid,
        .parent = (pid_t)columns[STAT_PARENT],
        /* A process lives on after its first thread, for as long as it has others. */
        .has_ended = (state == 'Z' || state == 'X') && columns[STAT_THREADS] <= 1,
        .is_kernel_thread = columns[STAT_FLAGS] & FLAG_KERNEL_THREAD,
        .start_ns = process_ticks_to_ns(columns[STAT_START]),
        .own = {process_ticks_to_ns(columns[STAT_USER]),
                process_ticks_to_ns(columns[STAT_SYSTEM])}};
    snprintf(out->name, sizeof out->name, "%.*s", name_length, name + 1);
    return true;
}

void process_refresh(process_stat *process)
{
    process_stat now;
    if (!process->has_ended && process_read(process->pid, &now) &&
        now.start_ns == process->start_ns)
        *process = now;
    else
        process->has_ended = true;
}

res_status process_table_read(process_list *table, res_error *err)
{
    RES_AUTO_VEC res_ids pids = {0};
    RES_TRY(system_list_numbers("/proc", &pids, err));
    table->count = 0;
    for (size_t i = 0; i < pids.count; i++) {
        process_stat process;
        if ((pid_t)pids.items[i] != getpid() && process_read((pid_t)pids.items[i], &process) &&
            !process.has_ended)
            RES_TRY(res_vec_push(table, process, err));
    }
    return RES_OK;
}

static int compare_pids(const void *a, const void *b)
{
    return RES_COMPARE(((const process_stat *)a)->pid, ((const process_stat *)b)->pid);
}

const process_stat *process_table_find(const process_list *table, pid_t pid)
{
    const process_stat key = {.pid = pid};
    return table->count ? bsearch(&key, table->items, table->count, sizeof key, compare_pids)
                        : NULL;
}

void process_table_sort(process_list *table)
{
    res_vec_sort(table, compare_pids);
}

bool process_descends_from(const process_list *table, const process_stat *process,
                           const process_list *roots)
{
    /* The table is not read in one instant, so a reused pid could close a circle. */
    for (size_t steps = 0; process && steps < table->count; steps++) {
        if (process_table_find(roots, process->parent))
            return true;
        process = process_table_find(table, process->parent);
    }
    return false;
}

system_text process_list_describe(const process_list *list)
{
    system_text out = {""};
    char *end = out.text;
    for (size_t i = 0; i < list->count && i < MAX_SHOWN; i++)
        end += sprintf(end, "%s%d (%s)", i ? ", " : "", list->items[i].pid, list->items[i].name);
    if (list->count > MAX_SHOWN)
        sprintf(end, " and %zu more", list->count - MAX_SHOWN);
    return out;
}
