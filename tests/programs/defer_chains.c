/* Preloaded into a perf that is too old to ask for deferred call chains, it asks for them. */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>

enum { ARGUMENT_COUNT = 6, DEFER_CALLCHAIN_BIT = 38, DEFER_OUTPUT_BIT = 39 };

long syscall(long number, ...);

long syscall(long number, ...)
{
    void *words[ARGUMENT_COUNT];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < ARGUMENT_COUNT; i++)
        words[i] = va_arg(arguments, void *);
    va_end(arguments);
    struct perf_event_attr *attr = words[0];
    if (number == SYS_perf_event_open && attr && attr->sample_type & PERF_SAMPLE_CALLCHAIN) {
        __u64 *flags = (__u64 *)((char *)&attr->read_format + sizeof attr->read_format);
        *flags |= 1ULL << DEFER_CALLCHAIN_BIT | 1ULL << DEFER_OUTPUT_BIT;
    }
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
