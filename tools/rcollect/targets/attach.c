#include "rcollect/targets/attach.h"

#include "capture/records/host.h"
#include "rcollect/events/perf_event_open.h"
#include "rcollect/targets/cgroup.h"
#include "rcollect/targets/process_name.h"
#include "support/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_COMMAND_BYTES = 8 << 20, MAX_STAT_BYTES = 8 << 20, MAX_PIDS_DESCRIBED = 16 };

/* Columns of the lines of CPUs in /proc/stat. */
enum { ALL_USER, ALL_NICE, ALL_SYSTEM, ALL_IRQ = 5, ALL_SOFTIRQ, ALL_COLUMNS };

#define ATTACH_PATIENCE_NS (500 * NS_PER_MS)

/* ---- Finding ---- */

static res_status read_command(attach_target *target, const process_stat *process, res_error *err)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/cmdline", res_host_live_thread(process->pid));
    res_bytes *text = &target->command_text;
    if (system_read_whole(path, MAX_COMMAND_BYTES, text, NULL) != RES_OK || !text->count) {
        text->count = 0;
        RES_TRY(res_vec_append(text, process->name, strlen(process->name) + 1, err));
    }
    /* A server that sets its title pads it with NULs. */
    while (text->count > 1 && !text->items[text->count - 1])
        text->count--;
    for (size_t at = 0; at < text->count; at += strlen((char *)text->items + at) + 1)
        RES_TRY(res_vec_push(&target->command, (char *)text->items + at, err));
    return RES_OK;
}

/* A thread's number stands for its process. */
static res_status add_process(attach_target *target, pid_t pid, res_error *err)
{
    system_text process_of_thread;
    if (system_read_field(&process_of_thread, "Tgid", "/proc/%d/status", pid))
        pid = (pid_t)strtol(process_of_thread.text, NULL, 10);
    process_stat process;
    if (!process_read(pid, &process) || process.has_ended)
        return res_fail(err, RES_E_INVALID, "there is no process %d", pid);
    if (!target->processes.count)
        RES_TRY(read_command(target, &process, err));
    if (!process_table_find(&target->processes, pid))
        RES_TRY(res_vec_push(&target->processes, process, err));
    process_table_sort(&target->processes);
    return RES_OK;
}

static void describe_processes(attach_target *target)
{
    const process_list *list = &target->processes;
    char *end = stpcpy(target->description.text, list->count > 1 ? "processes" : "process");
    for (size_t i = 0; i < list->count && i < MAX_PIDS_DESCRIBED; i++)
        end += sprintf(end, "%s %d", i ? "," : "", list->items[i].pid);
    if (list->count > MAX_PIDS_DESCRIBED)
        end += sprintf(end, " and %zu more", list->count - MAX_PIDS_DESCRIBED);
    if (target->options->takes_children)
        sprintf(end, ", with %s descendants", list->count > 1 ? "their" : "its");
}

static res_status open_processes(attach_target *target, res_error *err)
{
    const collect_options *options = target->options;
    if (options->process_name) {
        res_listener listener = options->is_quiet ? (res_listener){0} : cli_listener();
        pid_t pid;
        RES_TRY(process_find_by_name(options->process_name, options->takes_children, &pid,
                                     &listener, err));
        RES_TRY(add_process(target, pid, err));
    }
    for (size_t i = 0; i < options->pids.count; i++)
        RES_TRY(add_process(target, (pid_t)options->pids.items[i], err));
    describe_processes(target);
    target->exit_fd = (int)syscall(SYS_pidfd_open, target->processes.items[0].pid, 0);
    return RES_OK;
}

static res_status choose_cpus(attach_target *target, res_error *err)
{
    const char *list = target->options->cpu_list;
    RES_AUTO_VEC res_ids named = {0};
    RES_AUTO_VEC res_ids online = {0};
    if (system_parse_ranges(list, &named, NULL) != RES_OK)
        return res_fail(err, RES_E_INVALID, "--cpu takes a list such as 0,2-5, not '%s'", list);
    RES_TRY(system_online_cpus(&online, err));
    for (size_t i = 0; i < named.count; i++) {
        if (!system_list_has(&online, named.items[i]))
            return res_fail(err, RES_E_INVALID,
                            "--cpu: this machine has no CPU %u online; the last is %u",
                            named.items[i], online.items[online.count - 1]);
    }
    system_list_sort(&named);
    for (size_t i = 0; i < online.count; i++) {
        if (system_list_has(&named, online.items[i]))
            RES_TRY(res_vec_push(&target->part.cpus, online.items[i], err));
    }
    return RES_OK;
}

static res_status open_machine(attach_target *target, res_error *err)
{
    const collect_options *options = target->options;
    system_text path = {""};
    if (options->cgroup)
        RES_TRY(cgroup_open(options->cgroup, &target->part.cgroup_fd, &path, err));
    if (options->cpu_list)
        RES_TRY(choose_cpus(target, err));
    const char *on = target->part.cpus.count > 1 ? " on CPUs " : " on CPU ";
    snprintf(target->description.text, sizeof target->description.text, "%s%.2000s%s%.2000s",
             options->cgroup ? "cgroup " : "all processes", path.text, options->cpu_list ? on : "",
             options->cpu_list ? options->cpu_list : "");
    return RES_OK;
}

res_status target_open(attach_target *target, const collect_options *options, res_error *err)
{
    *target = (attach_target){.options = options, .exit_fd = -1, .part.cgroup_fd = -1};
    if (options->scope == SCOPE_SYSTEM)
        RES_TRY(open_machine(target, err));
    if (options->scope == SCOPE_PROCESS)
        RES_TRY(open_processes(target, err));
    return res_vec_push(&target->command, NULL, err);
}

void target_close(attach_target *target)
{
    if (!target->options)
        return;
    system_close(&target->exit_fd);
    system_close(&target->part.cgroup_fd);
    res_vec_deinit(&target->part.cpus);
    res_vec_deinit(&target->processes);
    res_vec_deinit(&target->running);
    res_vec_deinit(&target->command_text);
    res_vec_deinit(&target->command);
}

/* ---- Following ---- */

bool target_is_part_of_machine(const attach_target *target)
{
    return target->part.cgroup_fd >= 0 || target->part.cpus.count;
}

static void add_cpu_line(char *rest, cpu_times *times)
{
    uint64_t ticks[ALL_COLUMNS];
    for (size_t column = 0; column < ALL_COLUMNS; column++)
        ticks[column] = strtoull(rest, &rest, 10);
    times->user_ns += process_ticks_to_ns(ticks[ALL_USER] + ticks[ALL_NICE]);
    times->system_ns +=
        process_ticks_to_ns(ticks[ALL_SYSTEM] + ticks[ALL_IRQ] + ticks[ALL_SOFTIRQ]);
}

/* The line "cpu" has the sum of the lines "cpu0" and so on, which follow it. */
static bool read_machine_times(const res_ids *cpus, cpu_times *times)
{
    RES_AUTO_VEC res_bytes text = {0};
    if (system_read_whole("/proc/stat", MAX_STAT_BYTES, &text, NULL) != RES_OK)
        return false;
    *times = (cpu_times){0};
    for (char *next = (char *)text.items, *line;
         (line = strsep(&next, "\n")) && res_text_starts_with(line, "cpu");) {
        char *rest = line + strlen("cpu");
        if (*rest == ' ' ? !cpus->count : system_list_has(cpus, (uint32_t)strtoul(rest, &rest, 10)))
            add_cpu_line(rest, times);
    }
    return true;
}

/* A cgroup's times are not kept by CPU. Those of one that is gone stay as they were last read. */
static bool update_machine(attach_target *target)
{
    const machine_part *part = &target->part;
    if (part->cgroup_fd < 0) {
        target->has_times = read_machine_times(&part->cpus, &target->used);
        return true;
    }
    target->has_times |= !part->cpus.count && cgroup_read_times(part->cgroup_fd, &target->used);
    return cgroup_exists(part->cgroup_fd);
}

/* The recording ends with the last process, so it is enough to watch one at a time. The
 * descriptor keeps its number, as the run polls it. */
static void watch_process(attach_target *target, size_t index)
{
    target->watched = index;
    RES_SCOPED(system_close) int fd =
        (int)syscall(SYS_pidfd_open, target->processes.items[index].pid, 0);
    if (fd >= 0 && target->exit_fd >= 0)
        dup3(fd, target->exit_fd, O_CLOEXEC);
}

bool target_update(attach_target *target)
{
    if (target->options->scope == SCOPE_SYSTEM)
        return update_machine(target);
    target->has_times = true;
    process_list *list = &target->processes;
    target->used = (cpu_times){0};
    for (size_t i = 0; i < list->count; i++) {
        process_refresh(&list->items[i]);
        target->used.user_ns += list->items[i].own.user_ns;
        target->used.system_ns += list->items[i].own.system_ns;
    }
    size_t first = target->watched;
    while (first < list->count && list->items[first].has_ended)
        first++;
    if (first < list->count && first != target->watched)
        watch_process(target, first);
    return first < list->count;
}

bool target_follow(attach_target *target)
{
    enum { PAUSE_PER_COST = 400 };
    struct pollfd exit = {target->exit_fd, POLLIN};
    uint64_t now_ns = system_now_ns(CLOCK_MONOTONIC);
    if (now_ns < target->next_update_ns && exit.fd >= 0 && poll(&exit, 1, 0) == 0)
        return true;
    uint64_t before_ns = system_now_ns(CLOCK_THREAD_CPUTIME_ID);
    bool goes_on = target_update(target);
    uint64_t pause_ns = PAUSE_PER_COST * (system_now_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns);
    target->next_update_ns = now_ns + (pause_ns < NS_PER_SECOND ? pause_ns : NS_PER_SECOND);
    return goes_on;
}

/* ---- Attaching ---- */

/* The target's relatives at one moment. All lists are by rising pid. */
typedef struct process_tree {
    process_list all;
    process_list chosen;
    process_list left_out;  /* descendants, without --children */
    process_list forbidden; /* descendants that this user may not record */
} process_tree;

static void tree_deinit(process_tree *tree)
{
    res_vec_deinit(&tree->all);
    res_vec_deinit(&tree->chosen);
    res_vec_deinit(&tree->left_out);
    res_vec_deinit(&tree->forbidden);
}

static bool is_forbidden(pid_t pid)
{
    struct perf_event_attr dummy = kernel_dummy_event();
    RES_SCOPED(system_close) int fd = kernel_open_event(&dummy, pid, KERNEL_ANY, KERNEL_NO_GROUP);
    return fd < 0 && (errno == EACCES || errno == EPERM);
}

static res_status read_tree(const attach_target *target, process_tree *tree, res_error *err)
{
    tree_deinit(tree);
    RES_TRY(process_table_read(&tree->all, err));
    RES_AUTO_VEC process_list roots = {0};
    for (size_t i = 0; i < target->processes.count; i++) {
        process_stat process = target->processes.items[i];
        process_refresh(&process);
        if (!process.has_ended)
            RES_TRY(res_vec_push(&roots, process, err));
    }
    RES_TRY(res_vec_append(&tree->chosen, roots.items, roots.count, err));
    for (size_t i = 0; i < tree->all.count; i++) {
        const process_stat *process = &tree->all.items[i];
        if (process_table_find(&roots, process->pid) ||
            !process_descends_from(&tree->all, process, &roots))
            continue;
        process_list *list = !target->options->takes_children ? &tree->left_out
                             : is_forbidden(process->pid)     ? &tree->forbidden
                                                              : &tree->chosen;
        RES_TRY(res_vec_push(list, *process, err));
    }
    process_table_sort(&tree->chosen);
    return RES_OK;
}

/* Those that were started after the tree was read, by a process with our events. */
static res_status list_new_processes(const process_tree *tree, res_ids *pids, res_error *err)
{
    RES_AUTO_VEC res_ids now = {0};
    RES_AUTO_VEC process_list fresh = {0};
    RES_TRY(system_list_numbers("/proc", &now, err));
    for (size_t i = 0; i < now.count; i++) {
        process_stat process;
        pid_t pid = (pid_t)now.items[i];
        if (pid != getpid() && !process_table_find(&tree->all, pid) &&
            process_read(pid, &process) && !process.has_ended)
            RES_TRY(res_vec_push(&fresh, process, err));
    }
    for (size_t i = 0; i < fresh.count; i++) {
        if (process_descends_from(&fresh, &fresh.items[i], &tree->chosen))
            RES_TRY(res_vec_push(pids, (uint32_t)fresh.items[i].pid, err));
    }
    return RES_OK;
}

/* A process that has ended has none. */
static res_status list_threads(pid_t pid, res_ids *tids, res_error *err)
{
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%d/task", pid);
    res_status status = system_list_numbers(folder, tids, err);
    return status != RES_OK && access(folder, F_OK) != 0 ? RES_OK : status;
}

/* Opens the events for the threads that there are, and counts those that started meanwhile. */
static res_status attach_process(pid_t pid, counter_set *counters, size_t *newcomers,
                                 res_error *err)
{
    RES_AUTO_VEC res_ids before = {0};
    RES_AUTO_VEC res_ids after = {0};
    RES_TRY(list_threads(pid, &before, err));
    for (size_t i = 0; i < before.count; i++)
        RES_TRY(counters_open(counters, (pid_t)before.items[i], err));
    RES_TRY(list_threads(pid, &after, err));
    for (size_t i = 0; i < after.count; i++)
        *newcomers += !system_list_has(&before, after.items[i]);
    return RES_OK;
}

static res_status attach_tree(const process_tree *tree, counter_set *counters, size_t *newcomers,
                              res_error *err)
{
    *newcomers = 0;
    for (size_t i = 0; i < tree->chosen.count; i++)
        RES_TRY(attach_process(tree->chosen.items[i].pid, counters, newcomers, err));
    RES_AUTO_VEC res_ids children = {0};
    RES_TRY(list_new_processes(tree, &children, err));
    *newcomers += children.count;
    return RES_OK;
}

static void remark_on_tree(const process_tree *tree, size_t newcomers, const res_listener *listener)
{
    if (newcomers)
        res_remark(listener, "%zu thread%s started while attaching, and may be missing", newcomers,
                   res_plural(newcomers));
    if (tree->left_out.count)
        res_remark(listener,
                   "left out %zu descendant%s that already ran, which --children adds: %s",
                   tree->left_out.count, res_plural(tree->left_out.count),
                   process_list_describe(&tree->left_out).text);
    if (tree->forbidden.count)
        res_remark(listener, "left out %zu descendant%s that this user may not record: %s",
                   tree->forbidden.count, res_plural(tree->forbidden.count),
                   process_list_describe(&tree->forbidden).text);
}

/* A thread that starts meanwhile inherits all, some or none of its creator's events, and the
 * kernel does not say which. Opening them for it could count it twice, so we start afresh. */
static res_status attach_processes(attach_target *target, counter_set *counters,
                                   const res_listener *listener, res_error *err)
{
    RES_SCOPED(tree_deinit) process_tree tree = {0};
    uint64_t deadline_ns = system_now_ns(CLOCK_MONOTONIC) + ATTACH_PATIENCE_NS;
    size_t newcomers;
    do {
        counters_close(counters);
        RES_TRY(read_tree(target, &tree, err));
        RES_TRY(attach_tree(&tree, counters, &newcomers, err));
    } while (newcomers && system_now_ns(CLOCK_MONOTONIC) < deadline_ns);
    remark_on_tree(&tree, newcomers, listener);
    counters_switch_tracker(counters, true);

    target->running.count = target->processes.count = 0;
    for (size_t i = 0; i < tree.chosen.count; i++) {
        RES_TRY(res_vec_push(&target->processes, tree.chosen.items[i], err));
        RES_TRY(res_vec_push(&target->running, (uint32_t)tree.chosen.items[i].pid, err));
    }
    target->watched = 0;
    if (target->processes.count)
        watch_process(target, 0);
    return list_new_processes(&tree, &target->running, err);
}

res_status target_attach(attach_target *target, counter_set *counters, const res_listener *listener,
                         res_error *err)
{
    if (target->options->scope == SCOPE_PROCESS)
        return attach_processes(target, counters, listener, err);
    counters->part = &target->part;
    RES_TRY(counters_open(counters, KERNEL_ANY, err));
    counters_switch_tracker(counters, true);
    return system_list_numbers("/proc", &target->running, err);
}
