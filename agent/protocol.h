/* The memory that the agent shares with rcollect: a board for the run, and after it a slot for each
 * thread. It is a sparse file, so only what is written takes memory.
 *
 * A slot has one writer, its thread. The program can overwrite any of it, so rcollect believes
 * nothing that it reads here. Times are those of CLOCK_MONOTONIC; "observed" times are of a clock
 * that stands still during pauses. */
#ifndef AGENT_PROTOCOL_H
#define AGENT_PROTOCOL_H

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* "INODE:PATH" of the file. The inode tells it from whatever takes the path after rcollect. */
#define AGENT_MEMORY_VARIABLE "RESULT_AGENT_MEMORY"
#define AGENT_MAGIC UINT64_C(0x3130746e65676172)

#define AGENT_PEEK(field) atomic_load_explicit(&(field), memory_order_acquire)
#define AGENT_POST(field, value) atomic_store_explicit(&(field), value, memory_order_release)

enum {
    AGENT_SLOTS = 4096,
    AGENT_CHANGES = 1 << 16,
    AGENT_TALLIES = 1024,
    AGENT_SPANS = 1 << 14,
    AGENT_TRAIL = 1 << 19,
    AGENT_TRAIL_TASK_BITS = 11,
    AGENT_MESSAGE_BYTES = 2 << 20,
    AGENT_DEPTH = 256,
    AGENT_DOMAIN_BYTES = 128,
    AGENT_NAME_BYTES = 256,
    AGENT_COMM_BYTES = 16,
    AGENT_BUCKETS = 384,
    AGENT_ALIGNMENT = 1 << 16 /* the largest page */
};

/* ---- The board ---- */

/* Reasons for not recording. */
enum { AGENT_PAUSED = 1, AGENT_DETACHED = 2, AGENT_HELD = 4 /* by --delay or -d */ };

typedef struct agent_change {
    uint64_t time_ns;
    uint64_t observed_ns;
    uint64_t reasons;
} agent_change;

enum { AGENT_SLOT_FREE, AGENT_SLOT_CLAIMED, AGENT_SLOT_READY };

typedef enum agent_problem {
    AGENT_NO_SLOT,
    AGENT_STRAY_END,
    AGENT_TOO_DEEP,
    AGENT_TOO_MANY_NAMES,
    AGENT_TOO_MANY_INTERVALS,
    AGENT_FOREIGN_CLOCK,
    AGENT_NO_TIMER,
    AGENT_INTERRUPTED,
    AGENT_OWN_FILTER,
    AGENT_INHERITED_FILTER,
    AGENT_MEMORY_LIMIT,
    AGENT_UNKNOWN_EVENT,
    AGENT_IGNORED_CALL,
    AGENT_MISHAPS
} agent_problem;

typedef struct agent_shared_header {
    uint64_t magic;
    uint64_t origin_ns;
    uint64_t period_ns; /* of the timers; 0 unless the agent takes the samples */
    uint32_t stack_bytes;
    uint32_t wants_trail;
    uint32_t first_filters;            /* of seccomp, which rcollect itself runs under */
    _Atomic uint32_t harmless_filters; /* that programs have added, and that allow our calls */
    _Atomic uint64_t last_change;
    _Atomic uint32_t change_lock;
    _Atomic uint64_t problems[AGENT_MISHAPS];
    _Atomic int64_t open_intervals;
    _Atomic uint64_t lost_samples;
    _Atomic uint8_t slot_states[AGENT_SLOTS];
    agent_change changes[AGENT_CHANGES];
} agent_shared_header;

/* ---- Slots ---- */

/* All finished instances of one task. Their number is the sum of the buckets. */
typedef struct agent_tally {
    char domain[AGENT_DOMAIN_BYTES];
    char name[AGENT_NAME_BYTES];
    uint64_t total_ns;
    uint64_t max_ns;
    uint64_t buckets[AGENT_BUCKETS];
} agent_tally;

typedef struct agent_span {
    uint64_t time_ns;
    uint64_t duration_ns;
    uint32_t task; /* the index of a tally, plus 1 */
    uint32_t depth;
} agent_span;

typedef struct agent_slot {
    /* The thread holds this robust mutex, so the kernel marks it at _exit, exec or a crash. */
    union {
        pthread_mutex_t mutex;
        _Atomic uint32_t futex;
    } life;
    int32_t pid;
    int32_t tid;
    uint64_t first_ns;
    _Atomic uint64_t end_ns;  /* 0 unless it ended in good order */
    _Atomic uint64_t maps_ns; /* when it last listed its process's maps */
    char comm[AGENT_COMM_BYTES];
    char given_name[AGENT_NAME_BYTES];
    _Atomic uint64_t named_ns;
    _Atomic uint64_t last_task_ns;
    _Atomic uint32_t tally_count;
    _Atomic uint32_t open_count;
    _Atomic uint64_t trail_head;
    _Atomic uint64_t span_head;
    _Atomic uint64_t message_head;
    _Atomic uint64_t span_tail; /* rcollect moves the tails */
    _Atomic uint64_t message_tail;
    uint8_t messages[AGENT_MESSAGE_BYTES];
    /* A sampled thread maps the rest only when it marks a task. */
    agent_tally tallies[AGENT_TALLIES];
    agent_span spans[AGENT_SPANS];
    /* Each change of the innermost task: the time since the origin, and the task in the low bits.
     * The oldest are overwritten. rcollect looks the times of the kernel's samples up here. */
    _Atomic uint64_t trail[AGENT_TRAIL];
} agent_slot;

#define AGENT_ROUND_UP(size, unit) (((size) + (unit)-1) / (unit) * (unit))

static inline int64_t agent_slot_offset(size_t index)
{
    return (int64_t)(AGENT_ROUND_UP(sizeof(agent_shared_header), AGENT_ALIGNMENT) +
                     index * AGENT_ROUND_UP(sizeof(agent_slot), AGENT_ALIGNMENT));
}

/* ---- The sampler's messages ---- */

typedef enum agent_message_kind {
    AGENT_EXEC,   /* the thread's name follows */
    AGENT_BIRTH,  /* the same; `value` has the parent's pid in its high half, and its tid */
    AGENT_RENAME, /* the same */
    AGENT_MAP,    /* a line of /proc/self/maps follows */
    AGENT_SAMPLE  /* registers and stack follow; `value` is the CPU time that it stands for */
} agent_message_kind;

typedef struct agent_message {
    uint32_t kind;
    uint32_t size; /* of what follows */
    uint64_t time_ns;
    uint64_t value;
    uint32_t task;
    int32_t cpu;
} agent_message;

/* The registers of a sample, as perf_event numbers and orders them. */
#if defined(__x86_64__)
#define AGENT_REGISTER_MASK UINT64_C(0xff01ff) /* ax to ip, and r8 to r15 */
enum { AGENT_REGISTERS = 17, AGENT_SP = 7, AGENT_PC = 8 };
#elif defined(__aarch64__)
#define AGENT_REGISTER_MASK UINT64_C(0x1ffffffff) /* x0 to x30, sp and pc */
enum { AGENT_REGISTERS = 33, AGENT_SP = 31, AGENT_PC = 32 };
#else
#define AGENT_REGISTER_MASK UINT64_C(0)
enum { AGENT_REGISTERS = 1, AGENT_SP = 0, AGENT_PC = 0 };
#endif

/* ---- What both sides compute ---- */

static inline uint64_t agent_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* The seccomp filters of a process, from its status in /proc. Before Linux 5.9, at most 1. */
static inline uint32_t agent_count_filters(const char *status)
{
    const char *count = strstr(status, "\nSeccomp_filters:");
    if (count)
        return (uint32_t)strtoul(strchr(count, ':') + 1, NULL, 10);
    return strstr(status, "\nSeccomp:\t2") != NULL;
}

/* 0 unless `to` is the later. */
static inline uint64_t agent_gap(uint64_t from, uint64_t to)
{
    return to > from ? to - from : 0;
}

/* The observed time at an instant at which `change` was the latest. */
static inline uint64_t agent_observe(const agent_change *change, uint64_t time_ns)
{
    return change->observed_ns + (change->reasons ? 0 : agent_gap(change->time_ns, time_ns));
}

/* Nobody waits for the lock for long: its holder may have been killed. */
static inline void agent_set_reason(agent_shared_header *board, uint64_t reason, bool holds)
{
    enum { PATIENCE = 100 };
    for (int i = 0; i < PATIENCE && atomic_exchange(&board->change_lock, 1); i++)
        sched_yield();
    uint64_t last = AGENT_PEEK(board->last_change);
    agent_change old = board->changes[last % AGENT_CHANGES];
    uint64_t reasons = holds ? old.reasons | reason : old.reasons & ~reason;
    if (reasons != old.reasons) {
        uint64_t now_ns = agent_clock_ns(CLOCK_MONOTONIC);
        board->changes[(last + 1) % AGENT_CHANGES] =
            (agent_change){now_ns, agent_observe(&old, now_ns), reasons};
        AGENT_POST(board->last_change, last + 1);
    }
    AGENT_POST(board->change_lock, 0);
}

/* Eight buckets to an octave. The last takes all from 12 days on. */
static inline unsigned agent_bucket_of(uint64_t ns)
{
    unsigned shift = ns < 16 ? 0 : 60 - (unsigned)__builtin_clzll(ns);
    unsigned bucket = 8 * shift + (unsigned)(ns >> shift);
    return bucket < AGENT_BUCKETS ? bucket : AGENT_BUCKETS - 1;
}

static inline uint64_t agent_bucket_limit(unsigned bucket)
{
    if (bucket == AGENT_BUCKETS - 1)
        return INT64_MAX;
    return bucket < 16 ? bucket : ((uint64_t)(bucket % 8 + 9) << (bucket / 8 - 1)) - 1;
}

#endif
