#include "agent/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

agent_board *shared_board;
AGENT_THREAD_LOCAL agent_thread *current_thread;

static AGENT_THREAD_LOCAL bool has_tried;
static pthread_key_t end_key;
static char memory_path[64];
static unsigned long long memory_inode;

/* No descriptor is kept: it would take a number from the program, which may close it. */
static void *map_part(int64_t offset, size_t size)
{
    struct stat status;
    if (stat(memory_path, &status) != 0 || status.st_ino != memory_inode ||
        status.st_size != agent_slot_offset(AGENT_SLOTS))
        return NULL;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int fd = open(memory_path, O_RDWR | O_CLOEXEC);
    void *part = MAP_FAILED;
    if (fd >= 0) {
        part = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
        close(fd);
    }
    pthread_setcancelstate(cancel_state, NULL);
    if (part == MAP_FAILED)
        return NULL;
    madvise(part, size, MADV_DONTDUMP);
    return part;
}

static void forget_thread(void)
{
    agent_thread *thread = current_thread;
    current_thread = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    if (thread) {
        munmap(thread->slot, sizeof *thread->slot);
        munmap(thread, sizeof *thread);
    }
    has_tried = false;
}

static void end_thread(void *unused)
{
    (void)unused;
    agent_thread *thread = current_thread;
    if (!thread)
        return;
    if (thread->at_end)
        thread->at_end(thread);
    thread->is_busy = true;
    pthread_mutex_unlock(&thread->slot->life.mutex);
    AGENT_POST(thread->slot->end_ns, agent_clock_ns(CLOCK_MONOTONIC));
    forget_thread();
}

static void attach_once(void)
{
    const char *setting = secure_getenv(AGENT_MEMORY_VARIABLE);
    char *rest = NULL;
    memory_inode = setting ? strtoull(setting, &rest, 10) : 0;
    if (!rest || *rest != ':')
        return;
    snprintf(memory_path, sizeof memory_path, "%s", rest + 1);
    agent_board *board = map_part(0, sizeof *board);
    if (!board)
        return;
    /* A child of fork must leave its parent's slot alone. */
    if (board->magic == AGENT_MAGIC && pthread_key_create(&end_key, end_thread) == 0 &&
        pthread_atfork(NULL, NULL, forget_thread) == 0)
        shared_board = board;
    else
        munmap(board, sizeof *board);
}

bool board_attach(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int old_errno = errno;
    pthread_once(&once, attach_once);
    errno = old_errno;
    return shared_board;
}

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
    prctl(PR_GET_NAME, slot->comm);
}

static agent_slot *claim_slot(void)
{
    for (size_t i = 0; i < AGENT_SLOTS; i++) {
        _Atomic uint8_t *state = &shared_board->slot_states[i];
        uint8_t expected = AGENT_SLOT_FREE;
        if (AGENT_PEEK(*state) != expected ||
            !atomic_compare_exchange_strong(state, &expected, AGENT_SLOT_CLAIMED))
            continue;
        agent_slot *slot = map_part(agent_slot_offset(i), sizeof *slot);
        if (slot)
            introduce(slot);
        AGENT_POST(*state, slot ? AGENT_SLOT_READY : AGENT_SLOT_FREE);
        return slot;
    }
    return NULL;
}

agent_thread *thread_open(void)
{
    if (has_tried)
        return NULL;
    has_tried = true;
    if (!board_attach())
        return NULL;
    int old_errno = errno;
    agent_thread *thread =
        mmap(NULL, sizeof *thread, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (thread != MAP_FAILED && (thread->slot = claim_slot())) {
        pthread_setspecific(end_key, thread);
        current_thread = thread;
    } else {
        board_count(AGENT_NO_SLOT);
        if (thread != MAP_FAILED)
            munmap(thread, sizeof *thread);
    }
    errno = old_errno;
    return current_thread;
}
