/* Reads the machine's description, and takes the place of the C library's calls. */
#include "machine.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SHORTEST_PERIOD_NS = 10000 };

machine stand_in;
event events[MAX_EVENTS];
int event_limit;

#define REAL(name)                                                                                 \
    static __typeof__(name) *real;                                                                 \
    if (!real)                                                                                     \
    *(void **)&real = dlsym(RTLD_NEXT, #name)

/* ---- The description ---- */

static void read_facts(FILE *file, fact_table *table)
{
    if (fscanf(file, "%zu", &table->count) != 1 || table->count > MAX_FACTS)
        abort();
    for (fact *f = table->items; f < table->items + table->count; f++) {
        if (fscanf(file, "%" SCNu64 " %lf", &f->key, &f->value) != 2)
            abort();
    }
}

/* Numbers, in the order of the structs' fields. */
__attribute__((constructor)) static void read_description(void)
{
    const char *folder = getenv("STAND_IN_MACHINE");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/description", folder ? folder : "");
    FILE *file = folder ? fopen(path, "re") : NULL;
    if (!file)
        return;
    machine *m = &stand_in;
    if (fscanf(file, "%d %d %d %lf %zu", &m->version, &m->has_watchdog, &m->paranoid,
               &m->own_instructions, &m->pmu_count) != 5 ||
        m->pmu_count > MAX_PMUS)
        abort();
    for (pmu *p = m->pmus; p < m->pmus + m->pmu_count; p++) {
        if (fscanf(file, "%u %u %d %d %d %d %d", &p->type, (unsigned *)&p->driver, &p->first_cpu,
                   &p->last_cpu, &p->counters, &p->precision, &p->needs_aux) != 7)
            abort();
        read_facts(file, &p->generics);
        read_facts(file, &p->masks);
        read_facts(file, &p->rates);
        m->is_hybrid |= p->first_cpu > 0;
    }
    fclose(file);
    m->folder = strdup(folder);
}

/* ---- Files ---- */

static const char *redirect(const char *path, char own[PATH_MAX])
{
    static const char pmus[] = "/sys/bus/event_source";
    if (!stand_in.folder || (strncmp(path, "/sys/", 5) != 0 && strncmp(path, "/proc/", 6) != 0))
        return path;
    snprintf(own, PATH_MAX, "%s%s", stand_in.folder, path);
    struct stat status;
    bool is_ours = strncmp(path, pmus, strlen(pmus)) == 0 ||
                   (stat(own, &status) == 0 && S_ISREG(status.st_mode));
    return is_ours ? own : path;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

FILE *fopen64(const char *path, const char *mode)
{
    REAL(fopen64);
    char own[PATH_MAX];
    return real(redirect(path, own), mode);
}

int access(const char *path, int mode)
{
    REAL(access);
    char own[PATH_MAX];
    return real(redirect(path, own), mode);
}

int glob64(const char *pattern, int flags, int (*on_error)(const char *, int), glob64_t *found)
{
    REAL(glob64);
    char own[PATH_MAX];
    return real(redirect(pattern, own), flags, on_error, found);
}

/* ---- Events ---- */

static event *find_event(int fd)
{
    return fd >= 0 && fd < event_limit && events[fd].is_open ? &events[fd] : NULL;
}

static void turn_into_clock(struct perf_event_attr *attr, const event *e)
{
    double rate = fact_find(&e->pmu->rates, e->code, 1);
    attr->type = PERF_TYPE_SOFTWARE;
    attr->config = PERF_COUNT_SW_CPU_CLOCK;
    attr->config1 = attr->config2 = attr->precise_ip = 0;
    if (attr->sample_period && !attr->freq) {
        uint64_t period_ns = (uint64_t)((double)attr->sample_period / rate);
        attr->sample_period = period_ns < SHORTEST_PERIOD_NS ? SHORTEST_PERIOD_NS : period_ns;
    }
}

static long open_event(long (*real)(long, ...), struct perf_event_attr attr, int pid, int cpu,
                       int group_fd, unsigned long flags)
{
    event e = {true, attr, flags & PERF_FLAG_PID_CGROUP ? -1 : pid, cpu, find_event(group_fd)};
    e.leader = e.leader ? e.leader : &e;
    int refusal = admit(&e);
    if (refusal) {
        errno = refusal;
        return -1;
    }
    if (e.pmu)
        turn_into_clock(&attr, &e);
    /* It counts only on its own kind of core. The first CPU of that kind stands for all. */
    if (e.pmu && cpu < 0 && stand_in.is_hybrid)
        cpu = e.pmu->first_cpu;
    long fd = real(SYS_perf_event_open, &attr, pid, cpu, group_fd, flags);
    if (fd < 0)
        return fd;
    if (fd >= MAX_EVENTS || ioctl((int)fd, PERF_EVENT_IOC_ID, &e.id) != 0)
        abort();
    e.leader = e.leader == &e ? &events[fd] : e.leader;
    events[fd] = e;
    event_limit = fd < event_limit ? event_limit : (int)fd + 1;
    return fd;
}

long syscall(long number, ...)
{
    REAL(syscall);
    va_list arguments;
    va_start(arguments, number);
    const struct perf_event_attr *first = va_arg(arguments, void *);
    long rest[5];
    for (int i = 0; i < 5; i++)
        rest[i] = va_arg(arguments, long);
    va_end(arguments);
    if (number == SYS_perf_event_open && first && stand_in.folder)
        return open_event(real, *first, (int)rest[0], (int)rest[1], (int)rest[2],
                          (unsigned long)rest[3]);
    return real(number, first, rest[0], rest[1], rest[2], rest[3], rest[4]);
}

ssize_t read(int fd, void *buffer, size_t size)
{
    REAL(read);
    const event *e = find_event(fd);
    /* __perf_read, kernel/events/core.c: a pinned event without a counter is at its end. */
    if (e && e->attr.pinned && running_share(e) == 0)
        return 0;
    ssize_t filled = real(fd, buffer, size);
    if (e && filled > 0)
        translate_reading(e, buffer);
    return filled;
}

int close(int fd)
{
    REAL(close);
    if (find_event(fd))
        events[fd].is_open = false;
    return real(fd);
}

void *mmap64(void *address, size_t bytes, int protection, int flags, int fd, off64_t offset)
{
    REAL(mmap64);
    void *mapping = real(address, bytes, protection, flags, fd, offset);
    return mapping != MAP_FAILED && find_event(fd) && (protection & PROT_WRITE)
               ? rings_shadow(mapping, bytes)
               : mapping;
}

int munmap(void *address, size_t bytes)
{
    REAL(munmap);
    void *behind = rings_forget(address);
    if (behind)
        real(behind, bytes);
    return real(address, bytes);
}

/* A reader that has seen a time expects the records up to it in its rings. */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    REAL(clock_gettime);
    int result = real(clock, now);
    rings_pump();
    return result;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
