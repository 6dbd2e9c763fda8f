#include "rcollect/targets/turns.h"

#include "rcollect/system.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Longer slices share less of the noise, and shorter ones cost more in caches. Their length is
 * random, so that they keep step with nothing. */
#define MEAN_SLICE_NS (5 * NS_PER_MS)

/* Listing /proc takes its time on a large machine, so the searches are spaced by their cost. */
#define SEARCH_INTERVAL_NS (20 * NS_PER_MS)
enum { SEARCH_COST_FACTOR = 50 };

static sigset_t only_terminal_stop(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTSTP);
    return set;
}

void turns_init(turn_taker *turns)
{
    uint64_t seed = system_now_ns(CLOCK_MONOTONIC);
    *turns = (turn_taker){.running = 1};
    memcpy(turns->random, &seed, sizeof turns->random);
    sigset_t stop = only_terminal_stop();
    pthread_sigmask(SIG_BLOCK, &stop, &turns->old_mask);
}

void turns_deinit(turn_taker *turns)
{
    turns_leave(turns, 0);
    turns_leave(turns, 1);
    res_vec_deinit(&turns->strangers);
    pthread_sigmask(SIG_SETMASK, &turns->old_mask, NULL);
}

/* ---- Process groups ---- */

static void close_group(process_group *group)
{
    system_close(&group->pipe[0]);
    system_close(&group->pipe[1]);
}

/* Closing one end of a pipe signals the owner of the other. That needs no process of ours to
 * survive, so it holds after SIGKILL too. Either end may be closed first. */
static bool continue_on_close(process_group *group)
{
    if (pipe2(group->pipe, O_CLOEXEC) != 0)
        return false;
    for (size_t i = 0; i < RES_COUNT_OF(group->pipe); i++) {
        if (fcntl(group->pipe[i], F_SETSIG, SIGCONT) != 0 ||
            fcntl(group->pipe[i], F_SETOWN, -group->id) != 0 ||
            fcntl(group->pipe[i], F_SETFL, O_ASYNC) != 0)
            return false;
    }
    return true;
}

static res_status add_group(turn_side *side, pid_t id, res_error *err)
{
    for (size_t i = 0; i < side->groups.count; i++) {
        if (side->groups.items[i].id == id)
            return RES_OK;
    }
    RES_TRY(res_vec_reserve(&side->groups, 1, err));
    process_group group = {id, {-1, -1}};
    if (continue_on_close(&group)) {
        side->groups.items[side->groups.count++] = group;
        return RES_OK;
    }
    res_status status =
        errno == ESRCH ? RES_OK : res_fail_errno(err, "cannot make sure that a command goes on");
    close_group(&group);
    return status;
}

/* A group that has ended is forgotten at once, before its number can be used again. */
static void signal_side(turn_side *side, int number)
{
    size_t kept = 0;
    for (size_t i = 0; i < side->groups.count; i++) {
        process_group *group = &side->groups.items[i];
        int failure = kill(-group->id, number) == 0 ? 0 : errno;
        side->was_refused |= failure == EPERM;
        if (failure == ESRCH)
            close_group(group);
        else
            side->groups.items[kept++] = *group;
    }
    side->groups.count = kept;
}

void turns_signal(turn_taker *turns, int number)
{
    for (size_t i = 0; i < RES_COUNT_OF(turns->sides); i++)
        signal_side(&turns->sides[i], number);
}

/* ---- Children that leave their group, as those of timeout, ninja or setsid do ---- */

static pid_t parent_of(pid_t pid)
{
    system_text parent;
    system_read_field(&parent, "PPid", "/proc/%d/status", pid);
    return (pid_t)strtol(parent.text, NULL, 10);
}

/* The list for a process: that of its side, or after those the strangers'. */
static size_t classify(const turn_taker *turns, const res_ids *found, uint32_t pid)
{
    const size_t side_count = RES_COUNT_OF(turns->sides);
    if (system_list_has(&turns->strangers, pid))
        return side_count;
    pid_t session = getsid((pid_t)pid);
    for (size_t i = 0; i < side_count; i++) {
        const turn_side *side = &turns->sides[i];
        if (side->session && (session == side->session || system_list_has(&side->processes, pid)))
            return i;
    }
    uint32_t parent = (uint32_t)parent_of((pid_t)pid);
    size_t i = 0;
    while (i < side_count && !system_list_has(&found[i], parent) &&
           !system_list_has(&turns->sides[i].processes, parent))
        i++;
    return i;
}

typedef struct search_lists {
    res_ids all;
    res_ids found[3];
} search_lists;

static void search_lists_deinit(search_lists *lists)
{
    res_vec_deinit(&lists->all);
    for (size_t i = 0; i < RES_COUNT_OF(lists->found); i++)
        res_vec_deinit(&lists->found[i]);
}

static void replace_list(res_ids *list, res_ids *with)
{
    res_ids old = *list;
    *list = *with;
    *with = old;
}

static res_status search_groups(turn_taker *turns, res_error *err)
{
    RES_SCOPED(search_lists_deinit) search_lists lists = {0};
    RES_TRY(system_list_numbers("/proc", &lists.all, err));
    for (size_t i = 0; i < lists.all.count; i++) {
        uint32_t pid = lists.all.items[i];
        size_t owner = classify(turns, lists.found, pid);
        RES_TRY(res_vec_push(&lists.found[owner], pid, err));
        pid_t group = owner < RES_COUNT_OF(turns->sides) ? getpgid((pid_t)pid) : 0;
        if (group > 1 && group != getpgrp())
            RES_TRY(add_group(&turns->sides[owner], group, err));
    }
    replace_list(&turns->sides[0].processes, &lists.found[0]);
    replace_list(&turns->sides[1].processes, &lists.found[1]);
    replace_list(&turns->strangers, &lists.found[2]);
    return RES_OK;
}

/* ---- Turns ---- */

static bool takes_turns(const turn_taker *turns)
{
    return !turns->has_ended && turns->sides[0].session && turns->sides[1].session;
}

res_status turns_join(turn_taker *turns, size_t side, pid_t leader, res_error *err)
{
    turns->sides[side].session = leader;
    RES_TRY(add_group(&turns->sides[side], leader, err));
    signal_side(&turns->sides[side], SIGSTOP);
    return RES_OK;
}

void turns_end(turn_taker *turns)
{
    turns_signal(turns, SIGCONT);
    turns->has_ended = true;
}

void turns_leave(turn_taker *turns, size_t side)
{
    turn_side *leaving = &turns->sides[side];
    turns_end(turns);
    for (size_t i = 0; i < leaving->groups.count; i++)
        close_group(&leaving->groups.items[i]);
    res_vec_deinit(&leaving->groups);
    res_vec_deinit(&leaving->processes);
    leaving->session = 0;
}

/* The signal then does what it would have done: nothing if it is ignored, or no shell is there. */
void turns_obey_terminal_stop(turn_taker *turns)
{
    sigset_t pending;
    if (sigpending(&pending) != 0 || !sigismember(&pending, SIGTSTP) ||
        sigismember(&turns->old_mask, SIGTSTP))
        return;
    sigset_t stop = only_terminal_stop();
    turns_signal(turns, SIGSTOP);
    pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
    pthread_sigmask(SIG_BLOCK, &stop, NULL);
    turns->turn_end_ns = 0;
    if (!takes_turns(turns))
        turns_signal(turns, SIGCONT);
}

res_status turns_advance(turn_taker *turns, res_error *err)
{
    turns_obey_terminal_stop(turns);
    uint64_t now_ns = system_now_ns(CLOCK_MONOTONIC);
    if (takes_turns(turns) && now_ns >= turns->turn_end_ns) {
        signal_side(&turns->sides[turns->running], SIGSTOP);
        turns->running ^= 1;
        signal_side(&turns->sides[turns->running], SIGCONT);
        turns->turn_end_ns = now_ns + (uint64_t)((0.5 + erand48(turns->random)) * MEAN_SLICE_NS);
    }
    if (now_ns < turns->next_search_ns)
        return RES_OK;
    uint64_t cpu_ns = system_now_ns(CLOCK_THREAD_CPUTIME_ID);
    RES_TRY(search_groups(turns, err));
    cpu_ns = system_now_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    turns->next_search_ns = now_ns + SEARCH_INTERVAL_NS + SEARCH_COST_FACTOR * cpu_ns;
    return RES_OK;
}

uint64_t turns_wait_ns(const turn_taker *turns)
{
    uint64_t now_ns = system_now_ns(CLOCK_MONOTONIC);
    if (!takes_turns(turns))
        return UINT64_MAX;
    return turns->turn_end_ns > now_ns ? turns->turn_end_ns - now_ns : 0;
}
