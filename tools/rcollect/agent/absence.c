#include "rcollect/agent/absence.h"

#include "rcollect/agent/memory.h"
#include "rcollect/system.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* 0 if it has none, as during an exec. */
static uint64_t auxiliary_value(const res_bytes *vector, uint64_t type)
{
    Elf64_auxv_t entry;
    for (size_t at = 0; at + sizeof entry <= vector->count; at += sizeof entry) {
        memcpy(&entry, vector->items + at, sizeof entry);
        if (entry.a_type == type)
            return entry.a_un.a_val;
    }
    return 0;
}

static const char *find_in_program(pid_t pid)
{
    system_text start;
    if (system_read(&start, "/proc/%d/exe", pid) && memcmp(start.text, ELFMAG, SELFMAG) == 0 &&
        start.text[EI_CLASS] == ELFCLASS32)
        return "a 32-bit program";
    RES_AUTO_VEC res_bytes vector = {0};
    if (!system_read_process_file(pid, "auxv", &vector) || !auxiliary_value(&vector, AT_ENTRY))
        return NULL;
    if (auxiliary_value(&vector, AT_SECURE))
        return "a set-user-ID or otherwise privileged program";
    return auxiliary_value(&vector, AT_BASE) ? NULL : "a static program";
}

/* Whether an entry of its folder in /proc leads to another file than ours does. */
static bool differs(pid_t pid, const char *name)
{
    char paths[2][64];
    struct stat its;
    struct stat ours;
    snprintf(paths[0], sizeof paths[0], "/proc/%d/%s", pid, name);
    snprintf(paths[1], sizeof paths[1], "/proc/self/%s", name);
    return stat(paths[0], &its) == 0 && stat(paths[1], &ours) == 0 &&
           (its.st_dev != ours.st_dev || its.st_ino != ours.st_ino);
}

static bool has_other_ids(pid_t pid, const char *key)
{
    system_text its;
    system_text ours;
    return system_read_field(&its, key, "/proc/%d/status", pid) &&
           system_read_field(&ours, key, "/proc/self/status") && strcmp(its.text, ours.text) != 0;
}

/* The agent reaches its memory through our folder in /proc. */
static const char *find_in_surroundings(pid_t pid)
{
    if (differs(pid, "ns/pid") && differs(pid, "root/proc"))
        return "another PID namespace";
    if (differs(pid, "ns/user"))
        return "another user namespace";
    if (has_other_ids(pid, "Uid") || has_other_ids(pid, "Gid"))
        return "a set-user-ID program, or a process of another user";
    return NULL;
}

const char *agent_explain_absence(pid_t pid, bool *has_entered)
{
    RES_AUTO_VEC res_bytes content = {0};
    const char *maps = system_read_process_file(pid, "maps", &content) ? (char *)content.items : "";
    *has_entered = strstr(maps, AGENT_MEMORY_IN_MAPS);
    if (*has_entered)
        return NULL;
    const char *obstacle = find_in_program(pid);
    if (obstacle || (obstacle = find_in_surroundings(pid)))
        return obstacle;
    if (strstr(maps, "/ld-musl-"))
        return "a program that is not built on glibc";
    /* Preloaded libraries are mapped before those that the program needs. */
    return strstr(maps, "/libc.so") && !strstr(maps, AGENT_FILE)
               ? "a program that has lost its LD_PRELOAD"
               : NULL;
}
