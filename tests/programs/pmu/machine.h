/* A stand-in for a machine with hardware counters. Preloaded, it shows a program the /sys and /proc
 * files of the folder that STAND_IN_MACHINE names, admits and multiplexes hardware events by the
 * rules of that machine's kernel, and opens a CPU clock in the place of each. An event counts at a
 * fixed rate for each nanosecond. tests/e2e/machines.py describes the machines. */
#ifndef PMU_MACHINE_H
#define PMU_MACHINE_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

enum { MAX_PMUS = 8, MAX_FACTS = 64, MAX_EVENTS = 4096, MAX_MEMBERS = 64, FORMAT_LOST = 1 << 4 };

typedef enum driver { INTEL, AMD, IBS, ARM, APPLE, UNCORE, DRIVER_COUNT } driver;

typedef struct fact {
    uint64_t key;
    double value;
} fact;

typedef struct fact_table {
    fact items[MAX_FACTS];
    size_t count;
} fact_table;

typedef struct pmu {
    uint32_t type;
    driver driver;
    int first_cpu;
    int last_cpu;
    int counters;        /* those that can count any event */
    int precision;       /* the highest precise_ip */
    int needs_aux;       /* for samples of load latency */
    fact_table generics; /* from type << 32 | config to the event's code */
    fact_table masks;    /* from a code to the counters that can count it, a bit for each */
    fact_table rates;    /* from a code to its count for each nanosecond */
} pmu;

typedef struct machine {
    const char *folder;
    int version; /* 601 for Linux 6.1 */
    int has_watchdog;
    int paranoid;            /* for a user without capabilities; -1 leaves it to the real kernel */
    double own_instructions; /* if set, what a process that counts itself is taken to have run */
    int is_hybrid;
    pmu pmus[MAX_PMUS];
    size_t pmu_count;
} machine;

typedef struct event {
    bool is_open;
    struct perf_event_attr attr; /* as it was asked for */
    int pid;
    int cpu;
    struct event *leader;
    const pmu *pmu; /* NULL if the real kernel counts it */
    uint64_t code;
    uint64_t id;
    double due; /* the part of a sample that multiplexing has let through */
} event;

extern machine stand_in;
extern event events[MAX_EVENTS]; /* by descriptor */
extern int event_limit;          /* above the highest descriptor so far */

double fact_find(const fact_table *table, uint64_t key, double otherwise);

/* Sets the event's PMU and code. Gives 0, or the kernel's errno. */
int admit(event *e);

/* Lists the hardware events of a group, and gives their number. */
size_t list_members(const event *leader, const event **members);

/* Whether the events of one PMU can have counters all at once. */
bool fit_together(const event *const *members, size_t count);

/* The part of the time for which the event's group has its counters. */
double running_share(const event *e);

/* Turns what a CPU clock's read_format holds into the hardware's figures. Gives its words. */
size_t translate_reading(const event *e, uint64_t *words);

/* Gives a ring that holds the records of `real`, translated. */
void *rings_shadow(void *real, size_t bytes);

/* Forgets a shadow ring, and gives its real one. NULL if it is none. */
void *rings_forget(void *shadow);

/* Moves records to the shadow rings. */
void rings_pump(void);

#pragma GCC visibility pop

#endif
