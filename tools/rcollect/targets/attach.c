#include "rcollect/targets/attach.h"

#include "rcollect/events/perf_event_open.h"
#include "rcollect/system.h"
#include "support/text.h"

#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { COMM_LENGTH = 15, MAX_CANDIDATES_SHOWN = 8, MAX_COMMAND_BYTES = 8 << 20 };

/* Columns of /proc/PID/stat, counted from 1 as proc(5) does. */
enum {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_USER = 14,
    STAT_SYSTEM = 15,
    STAT_THREADS = 20,
    STAT_START = 22
};

/* Columns of the first line of /proc/stat. */
enum { ALL_USER, ALL_NICE, ALL_SYSTEM, ALL_IRQ = 5, ALL_SOFTIRQ, ALL_COLUMNS };

#define FLAG_KERNEL_THREAD 0x200000U /* PF_KTHREAD */
#define ATTACH_PATIENCE_NS (500 * NS_PER_MS)

typedef struct process_stat {
    char name[64];
    bool has_ended;
    uint64_t columns[STAT_START + 1];
} process_stat;

static uint64_t ticks_to_ns(uint64_t ticks)
{
    return ticks * (NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

static bool read_stat(pid_t pid, process_stat *out)
{
    system_text line;
    system_read(&line, "/proc/%d/stat", pid);
    const char *name = strchr(line.text, '(');
    char *rest = strrchr(line.text, ')');
    if (!name || !rest || strlen(rest) < sizeof ") S")
        return false;
    snprintf(out->name, sizeof out->name, "%.*s", (int)(rest - name - 1), name + 1);
    char state = rest[2];
    rest += strlen(") S");
    for (size_t column = STAT_PARENT; column <= STAT_START; column++)
        out->columns[column] = strtoull(rest, &rest, 10);
    /* A process lives on after its first thread, for as long as it has others. */
    out->has_ended = (state == 'Z' || state == 'X') && out->columns[STAT_THREADS] <= 1;
    return true;
}

/* ---- Finding a process by name ---- */

typedef struct candidate {
    pid_t pid;
    process_stat stat;
} candidate;

typedef RES_VEC(candidate) candidate_list;

/* The kernel cuts a process's name short, so a long one is looked for in its first argument. */
static bool has_name(const candidate *process, const char *program, const char *name)
{
    if (!*program && strlen(name) > COMM_LENGTH)
        return strncmp(process->stat.name, name, COMM_LENGTH) == 0;
    return res_text_equals(process->stat.name, name) || res_text_equals(program, name) ||
           res_text_equals(res_base_name(program), name);
}

static res_status list_candidates(const char *name, candidate_list *exact, candidate_list *similar,
                                  res_error *err)
{
    RES_AUTO_VEC res_ids pids = {0};
    RES_TRY(system_list_numbers("/proc", &pids, err));
    for (size_t i = 0; i < pids.count; i++) {
        candidate process = {.pid = (pid_t)pids.items[i]};
        if (process.pid == getpid() || !read_stat(process.pid, &process.stat) ||
            process.stat.has_ended)
            continue;
        system_text program;
        system_read(&program, "/proc/%d/cmdline", process.pid);
        if (has_name(&process, program.text, name))
            RES_TRY(res_vec_push(exact, process, err));
        else if (strcasestr(process.stat.name, name) ||
                 strcasestr(res_base_name(program.text), name))
            RES_TRY(res_vec_push(similar, process, err));
    }
    return RES_OK;
}

static system_text describe_candidates(const candidate_list *list)
{
    system_text out = {""};
    char *end = out.text;
    for (size_t i = 0; i < list->count && i < MAX_CANDIDATES_SHOWN; i++)
        end +=
            sprintf(end, "%s%d (%s)", i ? ", " : "", list->items[i].pid, list->items[i].stat.name);
    if (list->count > MAX_CANDIDATES_SHOWN)
        sprintf(end, " and %zu more", list->count - MAX_CANDIDATES_SHOWN);
    return out;
}

static int compare_by_cpu_time(const void *a, const void *b)
{
    const uint64_t *first = ((const candidate *)a)->stat.columns;
    const uint64_t *second = ((const candidate *)b)->stat.columns;
    return RES_COMPARE(second[STAT_USER] + second[STAT_SYSTEM],
                       first[STAT_USER] + first[STAT_SYSTEM]);
}

/* They have run since the machine started, and would crowd the user's programs out. */
static void drop_kernel_threads(candidate_list *list)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (!(list->items[i].stat.columns[STAT_FLAGS] & FLAG_KERNEL_THREAD))
            list->items[kept++] = list->items[i];
    }
    list->count = kept;
}

/* A part of a name will do if only one process has it: "testpmd" finds dpdk-testpmd. */
static res_status find_by_name(const char *name, pid_t *pid, const res_listener *listener,
                               res_error *err)
{
    RES_AUTO_VEC candidate_list exact = {0};
    RES_AUTO_VEC candidate_list similar = {0};
    RES_TRY(list_candidates(name, &exact, &similar, err));
    const candidate_list *matches = exact.count ? &exact : &similar;
    if (matches->count > 1)
        return res_fail(err, RES_E_INVALID, "%zu processes match '%s'; choose one with -p: %s",
                        matches->count, name, describe_candidates(matches).text);
    if (matches->count == 1) {
        if (!exact.count)
            res_remark(listener, "'%s' matches %s", name, describe_candidates(matches).text);
        *pid = matches->items[0].pid;
        return RES_OK;
    }
    RES_TRY(list_candidates("", &similar, &similar, err));
    drop_kernel_threads(&similar);
    res_vec_sort(&similar, compare_by_cpu_time);
    return res_fail(err, RES_E_INVALID, "no process is named '%s'; those with most CPU time: %s",
                    name, describe_candidates(&similar).text);
}

/* ---- Following ---- */

static res_status read_command(attach_target *target, const char *name, res_error *err)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/cmdline", target->pid);
    res_bytes *text = &target->command_text;
    if (system_read_whole(path, MAX_COMMAND_BYTES, text, NULL) != RES_OK || !text->count) {
        text->count = 0;
        RES_TRY(res_vec_append(text, name, strlen(name) + 1, err));
    }
    /* A server that sets its title pads it with NULs. */
    while (text->count > 1 && !text->items[text->count - 1])
        text->count--;
    for (size_t at = 0; at < text->count; at += strlen((char *)text->items + at) + 1)
        RES_TRY(res_vec_push(&target->command, (char *)text->items + at, err));
    return RES_OK;
}

static res_status open_process(attach_target *target, const collect_options *options,
                               res_error *err)
{
    target->pid = (pid_t)options->pid;
    res_listener listener = options->is_quiet ? (res_listener){0} : cli_listener();
    if (options->process_name)
        RES_TRY(find_by_name(options->process_name, &target->pid, &listener, err));
    system_text process_of_thread;
    if (system_read_field(&process_of_thread, "Tgid", "/proc/%d/status", target->pid))
        target->pid = (pid_t)strtol(process_of_thread.text, NULL, 10);
    process_stat stat;
    if (!read_stat(target->pid, &stat) || stat.has_ended)
        return res_fail(err, RES_E_INVALID, "there is no process %d", target->pid);
    target->start_tick = stat.columns[STAT_START];
    target->exit_fd = (int)syscall(SYS_pidfd_open, target->pid, 0);
    return read_command(target, stat.name, err);
}

res_status target_open(attach_target *target, const collect_options *options, res_error *err)
{
    *target = (attach_target){.pid = KERNEL_ANY, .exit_fd = -1};
    if (options->scope == SCOPE_PROCESS)
        RES_TRY(open_process(target, options, err));
    return res_vec_push(&target->command, NULL, err);
}

void target_close(attach_target *target)
{
    system_close(&target->exit_fd);
    res_vec_deinit(&target->command_text);
    res_vec_deinit(&target->command);
}

static cpu_times machine_times(void)
{
    system_text line;
    system_read(&line, "/proc/stat");
    char *rest = line.text + strcspn(line.text, " ");
    uint64_t ticks[ALL_COLUMNS];
    for (size_t column = 0; column < ALL_COLUMNS; column++)
        ticks[column] = strtoull(rest, &rest, 10);
    return (cpu_times){ticks_to_ns(ticks[ALL_USER] + ticks[ALL_NICE]),
                       ticks_to_ns(ticks[ALL_SYSTEM] + ticks[ALL_IRQ] + ticks[ALL_SOFTIRQ])};
}

bool target_update(attach_target *target)
{
    if (target->pid == KERNEL_ANY) {
        target->used = machine_times();
        return true;
    }
    process_stat stat;
    if (!read_stat(target->pid, &stat) || stat.columns[STAT_START] != target->start_tick)
        return false;
    target->used =
        (cpu_times){ticks_to_ns(stat.columns[STAT_USER]), ticks_to_ns(stat.columns[STAT_SYSTEM])};
    return !stat.has_ended;
}

/* ---- Attaching ---- */

/* Opens the events for the threads that there are, and counts those that started meanwhile. */
static res_status attach_once(pid_t pid, counter_set *counters, size_t *newcomers, res_error *err)
{
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%d/task", pid);
    RES_AUTO_VEC res_ids before = {0};
    RES_AUTO_VEC res_ids after = {0};
    RES_TRY(system_list_numbers(folder, &before, err));
    for (size_t i = 0; i < before.count; i++)
        RES_TRY(counters_open(counters, (pid_t)before.items[i], err));
    RES_TRY(system_list_numbers(folder, &after, err));
    *newcomers = 0;
    for (size_t i = 0; i < after.count; i++)
        *newcomers += !system_list_has(&before, after.items[i]);
    return RES_OK;
}

/* A thread that starts meanwhile inherits all, some or none of its creator's events, and the
 * kernel does not say which. Opening them for it could count it twice, so we start afresh. */
res_status target_attach(const attach_target *target, counter_set *counters,
                         const res_listener *listener, res_error *err)
{
    if (target->pid == KERNEL_ANY)
        return counters_open(counters, KERNEL_ANY, err);
    uint64_t deadline_ns = system_now_ns(CLOCK_MONOTONIC) + ATTACH_PATIENCE_NS;
    size_t newcomers;
    do {
        counters_close(counters);
        RES_TRY(attach_once(target->pid, counters, &newcomers, err));
    } while (newcomers && system_now_ns(CLOCK_MONOTONIC) < deadline_ns);
    if (newcomers)
        res_remark(listener, "%zu thread%s started while attaching, and may be missing", newcomers,
                   res_plural(newcomers));
    return RES_OK;
}
