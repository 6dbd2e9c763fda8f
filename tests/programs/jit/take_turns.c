/* A JIT that puts one function after another at one address, and tells of them in a perf map or a
 * jitdump. `second` runs twice as long as the others, half of that in a child. It prints its pids.
 */
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Counts its argument down to zero. */
#ifdef __aarch64__
static const char CODE[] = "\x00\x04\x00\xf1\xe1\xff\xff\x54\xc0\x03\x5f\xd6";
#else
static const char CODE[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
#endif

enum { PAGE = 4096, TURN_NS = 150000000 };

static void must(int is_done)
{
    if (!is_done)
        err(1, NULL);
}

static uint64_t now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static FILE *open_list(int is_dump)
{
    char path[64];
    snprintf(path, sizeof path, is_dump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    FILE *list = fopen(path, "w+");
    must(list != NULL);
    if (is_dump) {
        const uint32_t header[10] = {0x4A695444, 1, sizeof header};
        fwrite(header, sizeof header, 1, list);
        must(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(list), 0) != MAP_FAILED);
    }
    return list;
}

static void announce(FILE *list, int is_dump, uint64_t start, const char *name)
{
    if (!is_dump) {
        fprintf(list, "%lx %zx %s\n", start, sizeof CODE, name);
        fflush(list);
        return;
    }
    uint64_t load[] = {0, now_ns(CLOCK_MONOTONIC), 0, start, start, sizeof CODE, 0};
    load[0] = (sizeof load + strlen(name) + 1 + sizeof CODE) << 32;
    fwrite(load, sizeof load, 1, list);
    fwrite(name, strlen(name) + 1, 1, list);
    fwrite(CODE, sizeof CODE, 1, list);
}

static void take_turn(void *code)
{
    void (*count_down)(long);
    memcpy(&count_down, &code, sizeof code);
    uint64_t end_ns = now_ns(CLOCK_PROCESS_CPUTIME_ID) + TURN_NS;
    while (now_ns(CLOCK_PROCESS_CPUTIME_ID) < end_ns)
        count_down(1000000);
}

int main(int argc, char **argv)
{
    int is_dump = argc > 1 && strcmp(argv[1], "dump") == 0;
    char *code =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    must(code != MAP_FAILED);
    memcpy(code, CODE, sizeof CODE);
    __builtin___clear_cache(code, code + sizeof CODE);
    FILE *list = open_list(is_dump);
    announce(list, is_dump, (uintptr_t)code, "first");
    /* A full buffer is written out in the middle of a record. */
    for (int i = 0; i < 64; i++)
        announce(list, is_dump, (uintptr_t)code + PAGE / 2, "idle");
    take_turn(code);
    announce(list, is_dump, (uintptr_t)code, "second");
    take_turn(code);
    pid_t child = fork();
    if (child == 0) {
        take_turn(code);
        list = open_list(is_dump);
        announce(list, is_dump, (uintptr_t)code, "childs_own");
        take_turn(code);
        fflush(list);
        _exit(0);
    }
    must(waitpid(child, NULL, 0) == child);
    return fclose(list);
}
