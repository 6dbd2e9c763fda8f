/* Preloaded, it makes perf_event_open refuse what Linux 5.10 does not have. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <sys/syscall.h>

static bool is_too_new(const struct perf_event_attr *attr)
{
    return attr->build_id || attr->read_format >= 1U << 4 ||
           (attr->inherit && (attr->sample_type & PERF_SAMPLE_READ));
}

long syscall(long number, ...);
long syscall(long number, ...)
{
    void *words[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(arguments, void *);
    va_end(arguments);
    if (number == SYS_perf_event_open && words[0] && is_too_new(words[0])) {
        errno = EINVAL;
        return -1;
    }
    long (*real)(long, ...);
    *(void **)&real = dlsym(RTLD_NEXT, "syscall");
    return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
