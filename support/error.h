/* Reporting failures and remarks, and keeping the main path straight. */
#ifndef SUPPORT_ERROR_H
#define SUPPORT_ERROR_H

#include <result/base.h>
#include <stdio.h>
#include <stdlib.h>

#define RES_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define RES_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Returns from the caller unless `call` gives RES_OK. */
#define RES_TRY(call)                                                                              \
    do {                                                                                           \
        res_status tried_ = (call);                                                                \
        if (tried_ != RES_OK)                                                                      \
            return tried_;                                                                         \
    } while (0)

/* Calls deinit(&variable) when the variable's scope ends. */
#define RES_SCOPED(deinit) __attribute__((cleanup(deinit)))

/* Defines NAME_scoped, with which RES_SCOPED ends a handle by NAME(handle). */
#define RES_DEFINE_SCOPED(type, end)                                                               \
    static inline void end##_scoped(__typeof__(type) **handle)                                     \
    {                                                                                              \
        if (*handle)                                                                               \
            end(*handle);                                                                          \
    }

RES_DEFINE_SCOPED(FILE, fclose)

/* Frees a pointer when its scope ends. */
#define RES_AUTO_FREE RES_SCOPED(res_free_pointer)
static inline void res_free_pointer(void *pointer)
{
    free(*(void **)pointer);
}

/* Moves a pointer out of a scoped variable. */
#define RES_TAKE(pointer)                                                                          \
    ({                                                                                             \
        __typeof__(pointer) taken_ = (pointer);                                                    \
        (pointer) = NULL;                                                                          \
        taken_;                                                                                    \
    })

void res_error_set(res_error *err, res_status status, const char *format, ...) RES_PRINTF(3);
void res_error_set_errno(res_error *err, const char *format, ...) RES_PRINTF(2);

/* Puts "PLACE: " in front of the message. */
void res_error_prefix(res_error *err, const char *format, ...) RES_PRINTF(2);

/* These are macros so that compilers and analysers see which status comes back. */
#define res_fail(err, status, ...) (res_error_set(err, status, __VA_ARGS__), (res_status)(status))
#define res_fail_memory(err) res_fail(err, RES_E_NO_MEMORY, "out of memory")
/* Appends ": " and the text of errno. */
#define res_fail_errno(err, ...) (res_error_set_errno(err, __VA_ARGS__), (res_status)RES_E_IO)

void res_remark(const res_listener *listener, const char *format, ...) RES_PRINTF(2);
void res_progress(const res_listener *listener, uint64_t done, uint64_t total);

/* Copies a caller's struct that begins with its size into ours, which may be shorter or longer.
 * NULL gives the defaults. A field that is set but unknown to this build is refused. */
RES_MUST_USE res_status res_struct_copy(void *ours, size_t our_size, const void *theirs,
                                        res_error *err);

/* Refuses flags outside `known`. */
RES_MUST_USE res_status res_flags_check(uint32_t flags, uint32_t known, res_error *err);

/* Allocates `count` zeroed items for the pointer at `out`; a count of 0 is fine. */
#define res_allocate(out, count, err)                                                              \
    ((*(out) = calloc((size_t)(count) + ((count) == 0), sizeof **(out))) ? RES_OK                  \
                                                                         : res_fail_memory(err))

/* Adds to *sum, which stays as it was if the result would not fit. */
#define res_add_checked(sum, value, err)                                                           \
    ({                                                                                             \
        __typeof__(*(sum)) added_;                                                                 \
        __builtin_add_overflow(*(sum), value, &added_)                                             \
            ? res_fail(err, RES_E_OVERFLOW, "a sum does not fit in 64 bits")                       \
            : (*(sum) = added_, (res_status)RES_OK);                                               \
    })

#define res_multiply_checked(product, factor, err)                                                 \
    ({                                                                                             \
        __typeof__(*(product)) multiplied_;                                                        \
        __builtin_mul_overflow(*(product), factor, &multiplied_)                                   \
            ? res_fail(err, RES_E_OVERFLOW, "a value does not fit in 64 bits")                     \
            : (*(product) = multiplied_, (res_status)RES_OK);                                      \
    })

/* -1, 0 or 1, for sorting. */
#define RES_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
