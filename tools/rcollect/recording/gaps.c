#include "rcollect/recording/gaps.h"

#include "rcollect/agent/absence.h"
#include "support/hash.h"
#include "support/text.h"

#include <stdio.h>
#include <sys/stat.h>

/* Reading /proc takes its time on a large machine, so the looks are spaced by their cost. */
#define LOOK_INTERVAL_NS (20 * NS_PER_MS)
enum { LOOK_COST_FACTOR = 200, MAX_PROGRAMS_SHOWN = 8 };

void gaps_deinit(gap_watch *gaps)
{
    descendants_deinit(&gaps->descendants);
    res_map_deinit(&gaps->settled);
    res_pool_deinit(&gaps->remarks);
}

void gaps_rotate(gap_watch *gaps, gap_watch *past)
{
    past->remarks = gaps->remarks;
    gaps->remarks = (res_pool){0};
    res_map_deinit(&gaps->settled);
}

static res_status add_program(gap_watch *gaps, const char *name, const char *cause,
                              const char *detail, res_error *err)
{
    char line[256];
    const char *text = line;
    snprintf(line, sizeof line, "%s was not sampled: %s%s", name, cause, detail);
    return res_pool_intern_text(&gaps->remarks, &text, err);
}

/* It changes with an exec, and when the pid is used again. */
static uint32_t hash_program(const process_stat *process)
{
    char path[32];
    struct stat program = {0};
    snprintf(path, sizeof path, "/proc/%d/exe", process->pid);
    stat(path, &program);
    return (uint32_t)res_hash_bytes(process->name, strlen(process->name),
                                    process->start_ns + program.st_ino);
}

static res_status judge(gap_watch *gaps, const process_stat *process, res_error *err)
{
    uint32_t hash = hash_program(process);
    uint32_t earlier;
    if (res_map_get(&gaps->settled, (uint32_t)process->pid, &earlier) && earlier == hash)
        return RES_OK;
    bool has_entered;
    const char *obstacle = agent_explain_absence(process->pid, &has_entered);
    /* After an exec meanwhile, the name would be that of the program before. */
    process_stat now;
    if ((!obstacle && !has_entered) || !process_read(process->pid, &now) ||
        hash_program(&now) != hash)
        return RES_OK;
    if (obstacle)
        RES_TRY(
            add_program(gaps, process->name, "user-mode sampling cannot enter ", obstacle, err));
    return res_map_put(&gaps->settled, (uint32_t)process->pid, hash, err);
}

res_status gaps_watch_timers(gap_watch *gaps, pid_t command, res_error *err)
{
    uint64_t now_ns = system_now_ns(CLOCK_MONOTONIC);
    if (!command || now_ns < gaps->next_look_ns)
        return RES_OK;
    uint64_t used_ns = system_now_ns(CLOCK_THREAD_CPUTIME_ID);
    uint32_t pid = (uint32_t)command;
    RES_TRY(descendants_search(&gaps->descendants, &(res_ids){.items = &pid, .count = 1}, err));
    for (size_t i = 0; i < gaps->descendants.found.count; i++)
        RES_TRY(judge(gaps, &gaps->descendants.found.items[i], err));
    uint64_t pause_ns = LOOK_COST_FACTOR * (system_now_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns);
    gaps->next_look_ns = now_ns + (pause_ns > LOOK_INTERVAL_NS ? pause_ns : LOOK_INTERVAL_NS);
    return RES_OK;
}

res_status gaps_add_dropped(gap_watch *gaps, const res_pipeline_survey *survey, res_error *err)
{
    for (size_t i = 0; i < survey->unmapped_programs.count; i++)
        RES_TRY(add_program(gaps, survey->unmapped_programs.items[i],
                            "the kernel stops recording a process that starts a program which is ",
                            "set-user-ID, set-group-ID, unreadable or has capabilities; -a sees it",
                            err));
    return RES_OK;
}

void gaps_remark_on_programs(const gap_watch *gaps, const res_listener *notes)
{
    size_t count = gaps->remarks.entries.count;
    for (size_t i = 0; i < count && i < MAX_PROGRAMS_SHOWN; i++)
        res_remark(notes, "%s", (const char *)gaps->remarks.entries.items[i]);
    if (count > MAX_PROGRAMS_SHOWN)
        res_remark(notes, "further programs that could not be sampled: %zu",
                   count - MAX_PROGRAMS_SHOWN);
}

res_status gaps_remark_on_daemons(gap_watch *gaps, const res_ids *known, bool names_pids,
                                  const res_listener *notes, res_error *err)
{
    RES_TRY(descendants_search(&gaps->descendants, known, err));
    const process_list *left = &gaps->descendants.found;
    if (left->count)
        res_remark(notes,
                   "the recording ended with the program, which left %zu process%s still running "
                   "in the background: %s; -p attaches to a daemon",
                   left->count, left->count > 1 ? "es" : "",
                   names_pids ? process_list_describe(left).text : left->items[0].name);
    return RES_OK;
}
