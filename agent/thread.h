/* The agent's hold on the shared memory, for the process and for each thread. */
#ifndef AGENT_THREAD_H
#define AGENT_THREAD_H

#include "agent/protocol.h"

#include <signal.h>

#define AGENT_EXPORT __attribute__((visibility("default")))
/* The other models may allocate on first use, which a signal handler must not. */
#define AGENT_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

enum { GUESS_BITS = 11 };

typedef struct task_moment {
    uint64_t time_ns;
    uint64_t observed_ns;
    uint64_t change;
    bool is_recording;
} task_moment;

typedef struct open_task {
    task_moment begin;
    const char *scope;
    uint32_t task;
} open_task;

/* What a thread keeps to itself, where no other process can spoil it. */
typedef struct agent_thread {
    agent_slot *front; /* its slot, up to the tallies */
    agent_slot *slot;  /* all of it, in a second mapping; NULL until it marks a task */
    size_t slot_index;
    void (*at_end)(struct agent_thread *thread);
    volatile sig_atomic_t is_busy; /* so calls from a signal handler are passed over */
    volatile uint32_t innermost;   /* task; 0 for none */
    uint32_t depth;                /* may exceed AGENT_DEPTH */
    uint32_t tally_count;
    uint64_t span_debt_ns;
    uint16_t guesses[1 << GUESS_BITS]; /* tasks, by the addresses of their texts */
    uint32_t text_hashes[AGENT_TALLIES];
    open_task open[AGENT_DEPTH];
} agent_thread;

extern agent_shared_header *shared_board; /* set by board_attach */
extern AGENT_THREAD_LOCAL agent_thread *current_thread;

/* False if no rcollect is recording this process. */
bool board_attach(void);

static inline void board_count(agent_problem problem)
{
    atomic_fetch_add(&shared_board->problems[problem], 1);
}

/* Runs `start` once. pthread_once would make a system call, which a filter may forbid. */
void agent_once(atomic_int *state, void (*start)(void));

/* The agent makes system calls only between these two. False once it has withdrawn. */
bool agent_enter(void);
void agent_leave(void);

/* Ends the agent's system calls in this process and its forks, and waits for those under way. False
 * if it had withdrawn before. */
bool agent_withdraw(void);

/* Maps memory, shared if `fd` is not -1, within the agent's share of a limit on the address space.
 * On failure it counts `problem`, or the limit as the cause, and gives NULL. */
void *agent_map(size_t size, int fd, int64_t offset, agent_problem problem);
void agent_unmap(void *mapping, size_t size);

/* Gives the calling thread its slot's front. NULL if there is none to be had. */
agent_thread *thread_open_front(void);

agent_thread *thread_open(void);

/* The calling thread, which gets its slot on first use; NULL if there is none to be had. */
static inline agent_thread *thread_get(void)
{
    return current_thread && current_thread->slot ? current_thread : thread_open();
}

#endif
