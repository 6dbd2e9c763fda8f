#include "rcollect/targets/descendants.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MAX_ENVIRONMENT_BYTES = 8 << 20 };

res_status descendants_init(descendant_search *search, const char *marker, res_error *err)
{
    *search = (descendant_search){.marker = marker};
    /* A command can be recorded without /proc. */
    return access("/proc/self", F_OK) == 0 ? system_list_numbers("/proc", &search->strangers, err)
                                           : RES_OK;
}

void descendants_deinit(descendant_search *search)
{
    res_vec_deinit(&search->strangers);
    res_vec_deinit(&search->found);
}

static bool has_marker(pid_t pid, const char *marker)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/environ", pid);
    RES_AUTO_VEC res_bytes text = {0};
    return marker && system_read_whole(path, MAX_ENVIRONMENT_BYTES, &text, NULL) == RES_OK &&
           memmem(text.items, text.count, marker, strlen(marker) + 1);
}

/* A daemon's session bears the number of the process between its two forks. A server that sets its
 * title overwrites the marker, so no one sign is enough. */
static bool is_root(const descendant_search *search, const res_ids *known,
                    const process_stat *process)
{
    const process_stat *earlier = process_table_find(&search->found, process->pid);
    return (earlier && earlier->start_ns == process->start_ns) ||
           system_list_has(known, (uint32_t)process->pid) ||
           system_list_has(known, (uint32_t)getsid(process->pid)) ||
           has_marker(process->pid, search->marker);
}

res_status descendants_search(descendant_search *search, const res_ids *known, res_error *err)
{
    RES_AUTO_VEC res_ids pids = {0};
    RES_AUTO_VEC process_list fresh = {0};
    RES_AUTO_VEC process_list roots = {0};
    if (search->strangers.count)
        RES_TRY(system_list_numbers("/proc", &pids, err));
    for (size_t i = 0; i < pids.count; i++) {
        process_stat process;
        if (system_list_has(&search->strangers, pids.items[i]) ||
            !process_read((pid_t)pids.items[i], &process) || process.has_ended)
            continue;
        RES_TRY(res_vec_push(&fresh, process, err));
        if (is_root(search, known, &process))
            RES_TRY(res_vec_push(&roots, process, err));
    }
    search->found.count = 0;
    for (size_t i = 0; i < fresh.count; i++) {
        if (process_table_find(&roots, fresh.items[i].pid) ||
            process_descends_from(&fresh, &fresh.items[i], &roots))
            RES_TRY(res_vec_push(&search->found, fresh.items[i], err));
    }
    return RES_OK;
}
