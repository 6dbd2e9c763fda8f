#include "rcollect/agent/memory.h"

#include "agent/include/result/task.h"
#include "rcollect/system.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void *map_shared(int fd, int64_t offset, size_t size)
{
    void *part = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
    return part == MAP_FAILED ? NULL : part;
}

res_status agent_memory_open(agent_memory *memory, uint64_t reasons, res_error *err)
{
    RES_SCOPED(system_close) int fd =
        memfd_create(AGENT_MEMORY_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    /* Were the program to shorten it, our next read would be fatal. */
    if (fd < 0 || ftruncate(fd, agent_slot_offset(AGENT_SLOTS)) != 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0 ||
        !(memory->board = map_shared(fd, 0, sizeof *memory->board)))
        return res_fail_errno(err, "cannot make the agent's shared memory%s",
                              errno == EFBIG ? " under ulimit -f" : "");
    memory->fd = fd;
    fd = -1;
    memory->board->magic = AGENT_MAGIC;
    memory->board->origin_ns = memory->origin_ns = system_now_ns(CLOCK_MONOTONIC);
    memory->board->changes[0] = (agent_change){memory->origin_ns, 0, reasons};
    return RES_OK;
}

void agent_memory_close(agent_memory *memory)
{
    if (!memory->board)
        return;
    munmap(RES_TAKE(memory->board), sizeof *memory->board);
    close(memory->fd);
}

agent_slot *agent_memory_map_slot(const agent_memory *memory, size_t index)
{
    return map_shared(memory->fd, agent_slot_offset(index), sizeof(agent_slot));
}

void agent_memory_free_slot(const agent_memory *memory, size_t index, agent_slot *slot)
{
    munmap(slot, sizeof *slot);
    int64_t start = agent_slot_offset(index);
    bool is_empty = fallocate(memory->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, start,
                              agent_slot_offset(index + 1) - start) == 0;
    AGENT_POST(memory->board->slot_states[index], is_empty ? AGENT_SLOT_FREE : AGENT_SLOT_CLAIMED);
}

bool agent_memory_change_at(const agent_memory *memory, uint64_t time_ns, agent_change *change)
{
    const agent_change *changes = memory->board->changes;
    uint64_t high = AGENT_PEEK(memory->board->last_change);
    uint64_t low = agent_gap(AGENT_CHANGES - 2, high);
    while (low < high) {
        uint64_t middle = high - (high - low) / 2;
        if (changes[middle % AGENT_CHANGES].time_ns <= time_ns)
            low = middle;
        else
            high = middle - 1;
    }
    *change = changes[low % AGENT_CHANGES];
    return low == 0 || change->time_ns <= time_ns;
}

uint64_t agent_memory_observed_at(const agent_memory *memory, uint64_t time_ns)
{
    agent_change change;
    agent_memory_change_at(memory, time_ns, &change);
    return agent_observe(&change, time_ns);
}

/* ---- The command's environment ---- */

/* libittnotify fails silently on a wrong path, and frees what the program goes on to use. */
static res_status find_agent(char path[PATH_MAX], res_error *err)
{
    static const char *const folders[] = {INSTALLED_AGENT_FOLDER, "../lib", "."};
    char own[PATH_MAX];
    if (!realpath("/proc/self/exe", own))
        return res_fail_errno(err, "cannot find " AGENT_FILE ": /proc/self/exe");
    *strrchr(own, '/') = '\0';
    for (size_t i = 0; i < RES_COUNT_OF(folders); i++) {
        char candidate[PATH_MAX];
        snprintf(candidate, sizeof candidate, "%s/%s/" AGENT_FILE, own, folders[i]);
        if (realpath(candidate, path) && access(path, R_OK) == 0)
            return RES_OK;
    }
    return res_fail(err, RES_E_IO, "%s/%s/" AGENT_FILE " is missing", own, folders[0]);
}

/* Sets a variable to two parts with a colon between them. Either may be NULL. */
static res_status set(agent_variables *variables, const char *name, const char *first,
                      const char *second, res_error *err)
{
    char *text = res_arena_printf(&variables->texts, "%s=%s%s%s", name, first ? first : "",
                                  first && second ? ":" : "", second ? second : "");
    if (!text)
        return res_fail_memory(err);
    return res_vec_push(&variables->list, text, err);
}

static res_status set_preload(agent_variables *variables, const char *agent, res_error *err)
{
    if (strpbrk(agent, " :"))
        return res_fail(err, RES_E_UNSUPPORTED,
                        "%s: LD_PRELOAD cannot name a path with a space or a colon", agent);
    RES_TRY(set(variables, "LD_PRELOAD", getenv("LD_PRELOAD"), agent, err));
    /* A program built with AddressSanitizer would refuse to start behind a preloaded library. */
    return set(variables, "ASAN_OPTIONS", "verify_asan_link_order=0", getenv("ASAN_OPTIONS"), err);
}

res_status agent_variables_init(agent_variables *variables, const agent_memory *memory,
                                bool preloads, res_error *err)
{
    char agent[PATH_MAX];
    RES_TRY(find_agent(agent, err));
    struct stat status;
    if (fstat(memory->fd, &status) != 0)
        return res_fail_errno(err, "cannot use the agent's shared memory");
    char place[96];
    snprintf(place, sizeof place, "%ju:/proc/%d/fd/%d", (uintmax_t)status.st_ino, getpid(),
             memory->fd);
    RES_TRY(set(variables, AGENT_MEMORY_VARIABLE, place, NULL, err));
    RES_TRY(set(variables, RES_TASK_AGENT_VARIABLE, agent, NULL, err));
    RES_TRY(set(variables, "INTEL_LIBITTNOTIFY64", agent, NULL, err));
    if (preloads)
        RES_TRY(set_preload(variables, agent, err));
    return res_vec_push(&variables->list, NULL, err);
}

void agent_variables_deinit(agent_variables *variables)
{
    res_vec_deinit(&variables->list);
    res_arena_deinit(&variables->texts);
}
