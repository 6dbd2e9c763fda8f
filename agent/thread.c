#include "agent/thread.h"

#include "agent/system_call.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define FRONT_BYTES offsetof(agent_slot, tallies)

/* Under a limit on the address space, the agent's threads together take one such part at most. */
enum { PARTS_OF_LIMIT = 32 };

agent_shared_header *shared_board;
AGENT_THREAD_LOCAL agent_thread *current_thread;

static AGENT_THREAD_LOCAL bool has_tried_front;
static AGENT_THREAD_LOCAL bool has_tried_slot;
static pthread_key_t end_key;
static char memory_path[64];
static unsigned long long memory_inode;
static atomic_bool has_withdrawn;
static atomic_int threads_inside;
static AGENT_THREAD_LOCAL int own_entries;
static atomic_size_t mapped_bytes;

/* ---- Staying out of the program's way ---- */

void agent_once(atomic_int *state, void (*start)(void))
{
    enum { NOT_BEGUN, BEGUN, DONE };
    int expected = NOT_BEGUN;
    if (*state != DONE && atomic_compare_exchange_strong(state, &expected, BEGUN)) {
        int old_errno = errno;
        start();
        errno = old_errno;
        *state = DONE;
    }
    while (*state != DONE)
        sched_yield();
}

bool agent_enter(void)
{
    own_entries++;
    threads_inside++;
    if (!has_withdrawn)
        return true;
    agent_leave();
    return false;
}

void agent_leave(void)
{
    threads_inside--;
    own_entries--;
}

bool agent_withdraw(void)
{
    enum { PATIENCE_NS = 1000000000 }; /* a thread may have left by a longjmp */
    if (atomic_exchange(&has_withdrawn, true))
        return false;
    uint64_t end_ns = agent_clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
    while (threads_inside > own_entries && agent_clock_ns(CLOCK_MONOTONIC) < end_ns)
        sched_yield();
    return true;
}

static size_t share_of_limit(void)
{
    struct rlimit space = {RLIM_INFINITY};
    struct rlimit data = {RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    return (space.rlim_cur < data.rlim_cur ? space.rlim_cur : data.rlim_cur) / PARTS_OF_LIMIT;
}

void *agent_map(size_t size, int fd, int64_t offset, agent_problem problem)
{
    bool fits = atomic_fetch_add(&mapped_bytes, size) + size <= share_of_limit();
    int flags = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK : MAP_SHARED;
    void *mapping = fits ? mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, offset) : MAP_FAILED;
    if (mapping != MAP_FAILED)
        return mapping;
    mapped_bytes -= size;
    board_count(fits ? problem : AGENT_MEMORY_LIMIT);
    return NULL;
}

void agent_unmap(void *mapping, size_t size)
{
    if (mapping && munmap(mapping, size) == 0)
        mapped_bytes -= size;
}

/* ---- The shared memory ---- */

/* No descriptor is kept: it would take a number from the program, which may close it. */
static int open_memory(void)
{
    struct stat status;
    if (stat(memory_path, &status) != 0 || status.st_ino != memory_inode ||
        status.st_size != agent_slot_offset(AGENT_SLOTS))
        return -1;
    return (int)SYSTEM_CALL(SYS_openat, AT_FDCWD, memory_path, O_RDWR | O_CLOEXEC);
}

static agent_slot *map_slot(size_t index, size_t size)
{
    int fd = open_memory();
    if (fd < 0) {
        board_count(AGENT_NO_SLOT);
        return NULL;
    }
    agent_slot *slot = agent_map(size, fd, agent_slot_offset(index), AGENT_NO_SLOT);
    SYSTEM_CALL(SYS_close, fd);
    if (slot)
        madvise(slot, size, MADV_DONTDUMP);
    return slot;
}

static void forget_thread(void)
{
    agent_thread *thread = current_thread;
    current_thread = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    if (thread && agent_enter()) {
        agent_unmap(thread->front, FRONT_BYTES);
        agent_unmap(thread->slot, sizeof *thread->slot);
        agent_unmap(thread, sizeof *thread);
        agent_leave();
    }
    has_tried_front = has_tried_slot = false;
}

/* A child of fork must leave its parent's slot alone. */
static void begin_child(void)
{
    threads_inside = own_entries;
    forget_thread();
}

/* Once the agent has withdrawn, the kernel's mark on the mutex tells of the end. */
static void end_thread(void *unused)
{
    (void)unused;
    agent_thread *thread = current_thread;
    if (!thread || !agent_enter())
        return;
    if (thread->at_end)
        thread->at_end(thread);
    thread->is_busy = true;
    pthread_mutex_unlock(&thread->front->life.mutex);
    AGENT_POST(thread->front->end_ns, agent_clock_ns(CLOCK_MONOTONIC));
    forget_thread();
    agent_leave();
}

static void attach_once(void)
{
    const char *setting = secure_getenv(AGENT_MEMORY_VARIABLE);
    char *rest = NULL;
    memory_inode = setting ? strtoull(setting, &rest, 10) : 0;
    if (!rest || *rest != ':')
        return;
    snprintf(memory_path, sizeof memory_path, "%s", rest + 1);
    int fd = open_memory();
    if (fd < 0)
        return;
    agent_shared_header *board =
        mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    SYSTEM_CALL(SYS_close, fd);
    if (board == MAP_FAILED)
        return;
    if (board->magic == AGENT_MAGIC && pthread_key_create(&end_key, end_thread) == 0 &&
        pthread_atfork(NULL, NULL, begin_child) == 0)
        shared_board = board;
    else
        munmap(board, sizeof *board);
}

bool board_attach(void)
{
    static atomic_int once;
    agent_once(&once, attach_once);
    return shared_board;
}

/* ---- Threads ---- */

static void introduce(agent_slot *slot)
{
    pthread_mutexattr_t robust;
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    if (pthread_mutex_init(&slot->life.mutex, &robust) == 0)
        pthread_mutex_lock(&slot->life.mutex);
    slot->pid = getpid();
    slot->tid = gettid();
    slot->first_ns = agent_clock_ns(CLOCK_MONOTONIC);
    SYSTEM_CALL(SYS_prctl, PR_GET_NAME, slot->comm);
}

static bool claim_slot(agent_thread *thread)
{
    for (size_t i = 0; i < AGENT_SLOTS; i++) {
        _Atomic uint8_t *state = &shared_board->slot_states[i];
        uint8_t expected = AGENT_SLOT_FREE;
        if (AGENT_PEEK(*state) != expected ||
            !atomic_compare_exchange_strong(state, &expected, AGENT_SLOT_CLAIMED))
            continue;
        thread->slot_index = i;
        thread->front = map_slot(i, FRONT_BYTES);
        if (thread->front)
            introduce(thread->front);
        AGENT_POST(*state, thread->front ? AGENT_SLOT_READY : AGENT_SLOT_FREE);
        return thread->front;
    }
    board_count(AGENT_NO_SLOT);
    return false;
}

agent_thread *thread_open_front(void)
{
    if (has_tried_front)
        return current_thread;
    has_tried_front = true;
    if (!board_attach() || !agent_enter())
        return NULL;
    int old_errno = errno;
    agent_thread *thread = agent_map(sizeof *thread, -1, 0, AGENT_NO_SLOT);
    if (thread && claim_slot(thread)) {
        pthread_setspecific(end_key, thread);
        current_thread = thread;
    } else {
        agent_unmap(thread, sizeof *thread);
    }
    errno = old_errno;
    agent_leave();
    return current_thread;
}

agent_thread *thread_open(void)
{
    if (has_tried_slot)
        return NULL;
    has_tried_slot = true;
    agent_thread *thread = thread_open_front();
    if (!thread || !agent_enter())
        return NULL;
    int old_errno = errno;
    thread->slot = map_slot(thread->slot_index, sizeof *thread->slot);
    errno = old_errno;
    agent_leave();
    return thread->slot ? thread : NULL;
}
