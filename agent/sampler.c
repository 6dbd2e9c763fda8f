#include "agent/sampler.h"

#include "agent/seccomp.h"
#include "agent/system_call.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    GUARD_BYTES = AGENT_ALIGNMENT,
    ALTSTACK_BYTES = 256 << 10, /* the program's SA_ONSTACK handlers may come to run there too */
    HANDLER_BYTES = 2048,
    STACK_MARGIN = 8192, /* a thread's descriptor takes part of its stack's size */
    USUAL_STACK_BYTES = 8 << 20
};

/* It lies above a guard and the thread's alternate stack, in one mapping. */
struct sampled_thread {
    void *(*start)(void *);
    void *argument;
    uint64_t parent;
    uintptr_t stack_top;
    size_t stack_bytes;
    uint64_t cpu_ns; /* that samples have accounted for */
    volatile sig_atomic_t is_sending;
    uint64_t name[AGENT_COMM_BYTES / sizeof(uint64_t)];
    char lines[2 * PATH_MAX];
};

/* As the system call takes it: glibc's sigaction refuses our signal. */
typedef struct kernel_action {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
} kernel_action;

#define MAPPING_BYTES (GUARD_BYTES + ALTSTACK_BYTES + sizeof(sampled_thread))

static AGENT_THREAD_LOCAL sampled_thread *self;
static void (*_Atomic glibc_handler)(int, siginfo_t *, void *);
static atomic_bool avoids_altstacks;
static atomic_bool has_samples;
static atomic_bool is_on;
static atomic_int timers[AGENT_SLOTS]; /* by slot, the id plus 1 */

/* ---- Messages ---- */

static void put(agent_slot *slot, uint64_t at, const void *bytes, size_t size)
{
    size_t start = at % AGENT_MESSAGE_BYTES;
    size_t first = size < AGENT_MESSAGE_BYTES - start ? size : AGENT_MESSAGE_BYTES - start;
    copy_bytes(slot->messages + start, bytes, first);
    copy_bytes(slot->messages, (const char *)bytes + first, size - first);
}

/* Gives the place of a new message's content, or 0 if there is no room. */
static uint64_t reserve(agent_slot *slot, size_t size)
{
    uint64_t content = AGENT_PEEK(slot->message_head) + sizeof(agent_message);
    if (content + size - AGENT_PEEK(slot->message_tail) <= AGENT_MESSAGE_BYTES)
        return content;
    atomic_fetch_add(&shared_board->lost_samples, 1);
    return 0;
}

static void publish(agent_slot *slot, uint64_t content, agent_message message)
{
    put(slot, content - sizeof message, &message, sizeof message);
    AGENT_POST(slot->message_head, content + message.size);
}

static void send_text(agent_message_kind kind, uint64_t time_ns, uint64_t value, const char *text,
                      size_t length)
{
    agent_slot *slot = current_thread->front;
    uint64_t content = reserve(slot, length);
    if (!content)
        return;
    put(slot, content, text, length);
    publish(slot, content, (agent_message){kind, (uint32_t)length, time_ns, value});
}

static void send_name(agent_message_kind kind, uint64_t time_ns)
{
    const uint64_t old[] = {self->name[0], self->name[1]};
    SYSTEM_CALL(SYS_prctl, PR_GET_NAME, self->name);
    if (kind != AGENT_RENAME || old[0] != self->name[0] || old[1] != self->name[1])
        send_text(kind, time_ns, self->parent, (const char *)self->name, AGENT_COMM_BYTES - 1);
}

/* Sends the whole lines that map code, and returns the length of the unfinished rest. */
static size_t send_map_lines(char *text, size_t length, uint64_t time_ns)
{
    char *line = text;
    for (char *end; (end = memchr(line, '\n', length - (size_t)(line - text))); line = end + 1) {
        const char *access = memchr(line, ' ', (size_t)(end - line));
        if (access && end - access > 3 && access[3] == 'x')
            send_text(AGENT_MAP, time_ns, 0, line, (size_t)(end - line));
    }
    size_t rest = length - (size_t)(line - text);
    memmove(text, line, rest);
    return rest;
}

void sampler_list_maps(void)
{
    if (!self || !current_thread || self->is_sending || !agent_enter())
        return;
    self->is_sending = true;
    int old_errno = errno;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    uint64_t now_ns = agent_clock_ns(CLOCK_MONOTONIC);
    AGENT_POST(current_thread->front->maps_ns, now_ns);
    int fd = open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        size_t kept = 0;
        for (ssize_t got; (got = read(fd, self->lines + kept, sizeof self->lines - kept)) > 0;)
            kept = send_map_lines(self->lines, kept + (size_t)got, now_ns);
        close(fd);
    }
    pthread_setcancelstate(cancel_state, NULL);
    errno = old_errno;
    self->is_sending = false;
    agent_leave();
}

/* ---- The handler, which calls nothing of libc ---- */

static uint64_t read_clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    SYSTEM_CALL(SYS_clock_gettime, clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static bool is_on_own_stack(uintptr_t sp)
{
    return self->stack_top - sp <= self->stack_bytes;
}

/* Fails, where a plain read would fault. */
static size_t read_own_memory(const struct iovec *to, size_t count, uintptr_t from, size_t size)
{
    const struct iovec source = {(void *)from, size}; /* NOLINT(performance-no-int-to-ptr) */
    long copied = SYSTEM_CALL(SYS_process_vm_readv, SYSTEM_CALL(SYS_gettid), to, count, &source, 1);
    return copied > 0 ? (size_t)copied : 0;
}

#if defined(__x86_64__)
/* A signal of the program's that is due together with ours is delivered first, as after each wait
 * for a crowded CPU. We then interrupt code that has not run at all, and look behind it. */
static const mcontext_t *skip_fresh_handlers(const mcontext_t *machine)
{
    enum { KERNEL_CONTEXT_BYTES = 304 };
    for (;;) {
        const greg_t *now = machine->gregs;
        if (now[REG_RAX] || now[REG_RDX] != now[REG_RSP] + 8 ||
            now[REG_RSI] != now[REG_RDX] + KERNEL_CONTEXT_BYTES || now[REG_RDI] < 1 ||
            now[REG_RDI] >= NSIG)
            return machine;
        machine =
            &((ucontext_t *)now[REG_RDX])->uc_mcontext; /* NOLINT(performance-no-int-to-ptr) */
    }
}

/* Go's handler blocks our signal, and returns into a call of runtime.asyncPreempt that it has
 * forged. That function is known by its start: push %rbp; mov %rsp,%rbp; pushfq. */
static void skip_forged_call(uint64_t registers[AGENT_REGISTERS])
{
    uint64_t word = 0;
    const struct iovec to = {&word, sizeof word};
    if (!read_own_memory(&to, 1, registers[AGENT_PC], 5) || word != UINT64_C(0x9ce5894855) ||
        read_own_memory(&to, 1, registers[AGENT_SP], sizeof word) != sizeof word)
        return;
    registers[AGENT_PC] = word;
    registers[AGENT_SP] += sizeof word;
}
#endif

static void read_registers(const mcontext_t *machine, uint64_t registers[AGENT_REGISTERS])
{
#if defined(__x86_64__)
    static const int order[AGENT_REGISTERS] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI,
                                               REG_RBP, REG_RSP, REG_RIP, REG_R8,  REG_R9,  REG_R10,
                                               REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    machine = skip_fresh_handlers(machine);
    for (size_t i = 0; i < AGENT_REGISTERS; i++)
        registers[i] = (uint64_t)machine->gregs[order[i]];
    if (!is_on_own_stack(registers[AGENT_SP]))
        skip_forged_call(registers);
#elif defined(__aarch64__)
    copy_bytes(registers, machine->regs, sizeof machine->regs);
    registers[AGENT_SP] = machine->sp;
    registers[AGENT_PC] = machine->pc;
#else
    (void)machine;
    registers[0] = 0;
#endif
}

/* The end of any other stack, such as a coroutine's, is unknown: the kernel copies what it can. */
static size_t put_stack(agent_slot *slot, uint64_t at, uintptr_t sp, size_t size)
{
    if (is_on_own_stack(sp)) {
        size_t used = self->stack_top - sp;
        size = used < size ? used : size;
        put(slot, at, (void *)sp, size); /* NOLINT(performance-no-int-to-ptr) */
        return size;
    }
    size_t start = at % AGENT_MESSAGE_BYTES;
    const struct iovec to[] = {{slot->messages + start, AGENT_MESSAGE_BYTES - start},
                               {slot->messages, size}};
    return read_own_memory(to, 2, sp, size);
}

/* Timers fire only at the kernel's tick, so a sample weighs what the CPU clock has gained. */
static void take_sample(const ucontext_t *context)
{
    uint64_t cpu_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    agent_message message = {AGENT_SAMPLE, .time_ns = read_clock_ns(CLOCK_MONOTONIC),
                             .value = cpu_ns - self->cpu_ns, current_thread->innermost, -1};
    SYSTEM_CALL(SYS_getcpu, &message.cpu);
    self->cpu_ns = cpu_ns;
    if (shared_board->changes[AGENT_PEEK(shared_board->last_change) % AGENT_CHANGES].reasons)
        return;
    send_name(AGENT_RENAME, message.time_ns);
    agent_slot *slot = current_thread->front;
    uint64_t registers[AGENT_REGISTERS];
    size_t stack_bytes = shared_board->stack_bytes & UINT16_MAX;
    uint64_t content = reserve(slot, sizeof registers + stack_bytes);
    if (!content)
        return;
    read_registers(&context->uc_mcontext, registers);
    put(slot, content, registers, sizeof registers);
    stack_bytes = put_stack(slot, content + sizeof registers, registers[AGENT_SP], stack_bytes);
    message.size = (uint32_t)(sizeof registers + stack_bytes);
    publish(slot, content, message);
    has_samples = true;
}

static void handle_signal(int number, siginfo_t *info, void *context)
{
    if (info->si_code != SI_TIMER) {
        if (glibc_handler)
            glibc_handler(number, info, context);
    } else if (self && current_thread && !self->is_sending && agent_enter()) {
        take_sample(context);
        agent_leave();
    }
}

#if defined(__x86_64__)
/* The kernel wants a way back from a handler, and glibc does not export its own. */
enum { HAS_RESTORER = 0x04000000 };
void return_from_signal(void);
__asm__(".pushsection .text\n"
        "return_from_signal: movq $15, %rax\n" /* rt_sigreturn */
        "syscall\n"
        ".popsection");
#else
enum { HAS_RESTORER = 0 };
#define return_from_signal NULL
#endif

/* All signals are blocked meanwhile, so none of the program's handlers runs on top of ours. */
void sampler_claim_signal(void)
{
    unsigned long flags =
        SA_SIGINFO | SA_RESTART | HAS_RESTORER | (avoids_altstacks ? 0 : SA_ONSTACK);
    const kernel_action ours = {handle_signal, flags, return_from_signal, UINT64_MAX};
    kernel_action old = {0};
    SYSTEM_CALL(SYS_rt_sigaction, SAMPLER_SIGNAL, NULL, &old, sizeof old.mask);
    if (old.handler == handle_signal && old.flags == flags)
        return;
    if (old.handler != handle_signal && old.flags & SA_SIGINFO)
        glibc_handler = old.handler;
    SYSTEM_CALL(SYS_rt_sigaction, SAMPLER_SIGNAL, &ours, NULL, sizeof ours.mask);
}

/* ---- Alternate stacks. Ours spares small stacks the kernel's signal frame. ---- */

static stack_t own_altstack(sampled_thread *thread)
{
    return (stack_t){.ss_sp = (char *)thread - ALTSTACK_BYTES, .ss_size = ALTSTACK_BYTES};
}

static void offer_altstack(void)
{
    stack_t now = {0};
    stack_t ours = own_altstack(self);
    if (SYSTEM_CALL(SYS_sigaltstack, NULL, &now) == 0 && now.ss_flags & SS_DISABLE)
        SYSTEM_CALL(SYS_sigaltstack, &ours, NULL);
}

int sampler_swap_altstack(const stack_t *wanted, stack_t *old)
{
    bool takes_part = self && wanted && agent_enter();
    if (takes_part && !(wanted->ss_flags & SS_DISABLE) &&
        wanted->ss_size < getauxval(AT_MINSIGSTKSZ) + HANDLER_BYTES) {
        avoids_altstacks = true;
        sampler_claim_signal();
    }
    long result = SYSTEM_CALL(SYS_sigaltstack, wanted, old);
    if (result == 0 && self && old && old->ss_sp == own_altstack(self).ss_sp)
        *old = (stack_t){.ss_flags = SS_DISABLE};
    if (takes_part) {
        offer_altstack();
        agent_leave();
    }
    return (int)with_errno(result);
}

/* ---- Threads ---- */

static uint64_t own_ids(void)
{
    return (uint64_t)getpid() << 32 | (uint32_t)gettid();
}

static sampled_thread *allocate_thread(size_t stack_bytes)
{
    char *mapping = agent_map(MAPPING_BYTES, -1, 0, AGENT_NO_TIMER);
    if (!mapping)
        return NULL;
    mprotect(mapping, GUARD_BYTES, PROT_NONE);
    sampled_thread *thread = (void *)(mapping + GUARD_BYTES + ALTSTACK_BYTES);
    thread->stack_bytes = agent_gap(STACK_MARGIN, stack_bytes);
    thread->parent = own_ids();
    return thread;
}

sampled_thread *sampler_prepare_thread(const pthread_attr_t *attr, void *(*start)(void *),
                                       void *argument)
{
    pthread_attr_t usual;
    size_t stack_bytes = 0;
    pthread_attr_init(&usual);
    pthread_attr_getstacksize(attr ? attr : &usual, &stack_bytes);
    pthread_attr_destroy(&usual);
    sampled_thread *thread = allocate_thread(stack_bytes);
    if (thread) {
        thread->start = start;
        thread->argument = argument;
    }
    return thread;
}

void sampler_discard_thread(sampled_thread *thread)
{
    agent_unmap((char *)thread - ALTSTACK_BYTES - GUARD_BYTES, MAPPING_BYTES);
}

static void delete_timer(size_t slot_index)
{
    int timer = timers[slot_index] ? atomic_exchange(&timers[slot_index], 0) : 0;
    if (timer)
        SYSTEM_CALL(SYS_timer_delete, timer - 1);
}

static void stop_thread(agent_thread *ending)
{
    sampled_thread *thread = self;
    self = NULL;
    delete_timer(ending->slot_index);
    const stack_t none = {.ss_flags = SS_DISABLE};
    stack_t now = {0};
    SYSTEM_CALL(SYS_sigaltstack, NULL, &now);
    if (now.ss_sp != own_altstack(thread).ss_sp || SYSTEM_CALL(SYS_sigaltstack, &none, NULL) == 0)
        sampler_discard_thread(thread);
}

static void start_timer(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SAMPLER_SIGNAL};
    event._sigev_un._tid = gettid();
    const struct timespec period = {(time_t)(shared_board->period_ns / 1000000000),
                                    (long)(shared_board->period_ns % 1000000000)};
    const struct itimerspec setting = {period, period};
    int timer = -1;
    if (SYSTEM_CALL(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0 ||
        SYSTEM_CALL(SYS_timer_settime, timer, 0, &setting, NULL) != 0)
        board_count(AGENT_NO_TIMER);
    timers[current_thread->slot_index] = timer + 1;
}

static bool start_thread(sampled_thread *thread, agent_message_kind kind)
{
    self = thread_open_front() ? thread : NULL;
    if (!self)
        return false;
    int old_errno = errno;
    current_thread->at_end = stop_thread;
    send_name(kind, current_thread->front->first_ns);
    if (kind == AGENT_EXEC)
        sampler_list_maps();
    /* After exec the clock runs on from the program before. */
    self->cpu_ns = kind == AGENT_EXEC ? agent_clock_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
    sampler_claim_signal();
    offer_altstack();
    start_timer();
    errno = old_errno;
    return true;
}

void *sampler_run_thread(void *prepared)
{
    sampled_thread *thread = prepared;
    void *(*start)(void *) = thread->start;
    void *argument = thread->argument;
    thread->stack_top = (uintptr_t)pthread_self(); /* glibc puts it at the top of the stack */
    if (agent_enter()) {
        if (!start_thread(thread, AGENT_BIRTH))
            sampler_discard_thread(thread);
        agent_leave();
    }
    return start(argument);
}

/* ---- Processes ---- */

static void before_fork(void)
{
    if (self && agent_enter()) {
        self->parent = own_ids();
        agent_leave();
    }
}

/* A child has its parent's handler and alternate stack, but no timer. */
static void in_child(void)
{
    has_samples = false;
    for (size_t i = 0; i < AGENT_SLOTS; i++) {
        if (timers[i])
            timers[i] = 0;
    }
    if (self && agent_enter()) {
        start_thread(self, AGENT_BIRTH);
        agent_leave();
    }
}

static void start_process(void)
{
    if (!board_attach() || !shared_board->period_ns)
        return;
    if (seccomp_is_inherited()) {
        agent_withdraw();
        board_count(AGENT_INHERITED_FILTER);
        return;
    }
    struct rlimit stack;
    getrlimit(RLIMIT_STACK, &stack);
    /* The arguments and the environment, above our top, may take a quarter of the limit. */
    sampled_thread *thread = allocate_thread(
        (stack.rlim_cur < USUAL_STACK_BYTES ? stack.rlim_cur : USUAL_STACK_BYTES) / 4 * 3);
    if (!thread)
        return;
    thread->stack_top = getauxval(AT_RANDOM); /* these bytes lie above the first frame */
    pthread_atfork(before_fork, NULL, in_child);
    is_on = start_thread(thread, AGENT_EXEC);
    if (!is_on)
        sampler_discard_thread(thread);
}

bool sampler_is_on(void)
{
    static atomic_int once;
    agent_once(&once, start_process);
    return is_on;
}

void sampler_expect_filter(const struct sock_fprog *filter)
{
    if (!board_attach() || !shared_board->period_ns)
        return;
    if (filter && seccomp_allows_agent(filter)) {
        shared_board->harmless_filters++;
        return;
    }
    if (has_samples)
        sampler_list_maps();
    if (!agent_withdraw())
        return;
    for (size_t i = 0; i < AGENT_SLOTS; i++)
        delete_timer(i);
    board_count(AGENT_OWN_FILTER);
}

static __attribute__((constructor)) void at_load(void)
{
    sampler_is_on();
}

static __attribute__((destructor)) void at_exit(void)
{
    if (has_samples)
        sampler_list_maps();
}
