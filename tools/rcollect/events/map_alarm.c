#include "rcollect/events/map_alarm.h"

#include "rcollect/events/perf_event_open.h"

#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct map_alarm_event {
    int fd;
    void *ring;
} map_alarm_event;

static size_t ring_bytes(void)
{
    return 2 * (size_t)sysconf(_SC_PAGESIZE);
}

/* The kernel overwrites a ring that is mapped for reading only, so it needs no draining. */
static bool add_event(map_alarm *alarm, pid_t tid, int cpu)
{
    struct perf_event_attr attr = kernel_dummy_event();
    attr.disabled = 0;
    attr.inherit = tid != KERNEL_ANY;
    attr.mmap = attr.watermark = 1;
    attr.wakeup_watermark = 1;
    if (res_vec_reserve(&alarm->events, 1, NULL) != RES_OK)
        return false;
    int fd = kernel_open_event(&attr, tid, cpu, KERNEL_NO_GROUP);
    if (fd < 0)
        return false;
    void *ring = mmap(NULL, ring_bytes(), PROT_READ, MAP_SHARED, fd, 0);
    alarm->events.items[alarm->events.count++] = (map_alarm_event){fd, ring};
    /* An event whose threads have all ended is readable for ever, but has only one edge. */
    struct epoll_event wanted = {.events = EPOLLIN | EPOLLET};
    return ring != MAP_FAILED && epoll_ctl(alarm->fd, EPOLL_CTL_ADD, fd, &wanted) == 0;
}

void map_alarm_open(map_alarm *alarm, pid_t tid, const res_ids *cpus)
{
    alarm->fd = epoll_create1(EPOLL_CLOEXEC);
    for (size_t i = 0; alarm->fd >= 0 && i < cpus->count; i++) {
        if (!add_event(alarm, tid, (int)cpus->items[i]))
            map_alarm_close(alarm);
    }
}

void map_alarm_close(map_alarm *alarm)
{
    for (size_t i = 0; i < alarm->events.count; i++) {
        if (alarm->events.items[i].ring != MAP_FAILED)
            munmap(alarm->events.items[i].ring, ring_bytes());
        close(alarm->events.items[i].fd);
    }
    res_vec_deinit(&alarm->events);
    if (alarm->fd >= 0)
        close(alarm->fd);
    alarm->fd = -1;
}

bool map_alarm_take(const map_alarm *alarm)
{
    struct epoll_event ready[64];
    return alarm->fd >= 0 && epoll_wait(alarm->fd, ready, RES_COUNT_OF(ready), 0) > 0;
}
