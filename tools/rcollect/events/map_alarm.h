/* Wakes the collector when code is mapped. A short program may be deleted before the next round is
 * due, and its file must be opened first. The rings themselves wake nobody until they fill. */
#ifndef RCOLLECT_EVENTS_MAP_ALARM_H
#define RCOLLECT_EVENTS_MAP_ALARM_H

#include "support/vec.h"

#include <sys/types.h>

typedef struct map_alarm {
    int fd; /* readable once after each map; -1 if there is no alarm */
    RES_VEC(struct map_alarm_event) events;
} map_alarm;

#define MAP_ALARM_INIT ((map_alarm){.fd = -1})

/* Watches a thread and all that it starts, or KERNEL_ANY. A recording can do without the alarm, so
 * where descriptors or locked memory run out, there is none. */
void map_alarm_open(map_alarm *alarm, pid_t tid, const res_ids *cpus);

void map_alarm_close(map_alarm *alarm);

/* Whether it has gone off since it was last polled. */
bool map_alarm_take(const map_alarm *alarm);

#endif
