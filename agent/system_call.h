/* System calls and copying that pass by libc. A sanitizer stands in front of libc's functions: it
 * takes a copy of the stack for an overflow, and is not ready to be entered from our handler. */
#ifndef AGENT_SYSTEM_CALL_H
#define AGENT_SYSTEM_CALL_H

#include <errno.h>
#include <stddef.h>
#include <sys/syscall.h>

/* Takes up to six arguments, and gives the result or minus the error's number. */
#define SYSTEM_CALL(...) SYSTEM_CALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYSTEM_CALL_PADDED(number, a, b, c, d, e, f, ...)                                          \
    system_call(number,                                                                            \
                (const long[]){(long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)})

static inline long system_call(long number, const long arguments[6])
{
#if defined(__x86_64__)
    register long r10 __asm__("r10") = arguments[3];
    register long r8 __asm__("r8") = arguments[4];
    register long r9 __asm__("r9") = arguments[5];
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(r10), "r"(r8),
                       "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#elif defined(__aarch64__)
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = arguments[0];
    register long x1 __asm__("x1") = arguments[1];
    register long x2 __asm__("x2") = arguments[2];
    register long x3 __asm__("x3") = arguments[3];
    register long x4 __asm__("x4") = arguments[4];
    register long x5 __asm__("x5") = arguments[5];
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
#else
    (void)number;
    (void)arguments;
    return -ENOSYS;
#endif
}

/* What libc would make of a system call's result. */
static inline long with_errno(long result)
{
    enum { HIGHEST_ERROR = 4095 };
    if (result >= 0 || result < -HIGHEST_ERROR)
        return result;
    errno = (int)-result;
    return -1;
}

static inline void copy_bytes(void *to, const void *from, size_t size)
{
    typedef struct __attribute__((packed, may_alias)) {
        unsigned long bits;
    } word;
    size_t at = 0;
    /* Without volatile, the compiler would turn these loops into calls of memcpy. */
    for (; size - at >= sizeof(word); at += sizeof(word))
        ((volatile word *)((char *)to + at))->bits =
            ((const word *)((const char *)from + at))->bits;
    for (; at < size; at++)
        ((volatile char *)to)[at] = ((const char *)from)[at];
}

#endif
