/* The version, status codes, errors, callbacks and limits. */
#ifndef RESULT_BASE_H
#define RESULT_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The release that these headers belong to. res_version gives that of the library in use. */
#define RES_VERSION_MAJOR 1
#define RES_VERSION_MINOR 1
#define RES_VERSION_PATCH 0

#ifdef __cplusplus
#define RES_LINKAGE extern "C"
#else
#define RES_LINKAGE extern
#endif

#ifdef __GNUC__
#define RES_API RES_LINKAGE __attribute__((visibility("default")))
#define RES_MUST_USE __attribute__((warn_unused_result))
#else
#define RES_API RES_LINKAGE
#define RES_MUST_USE
#endif

/* Starts the initialiser of a struct that carries its size:
 *     res_event event = {RES_SIZE(res_event), .name = "cycles"};
 * C++ has such initialisers from C++20 on. Before that, assign the size:
 *     res_event event = {};
 *     event.struct_size = sizeof event; */
#define RES_SIZE(type) .struct_size = sizeof(type)

/* What this release takes; more gives RES_E_LIMIT. A later one may take and hand out more, so size
 * no buffer by them. */
#define RES_MAX_TEXT_BYTES (1U << 20)       /* one name, path, label or property */
#define RES_MAX_ATTACHMENT_BYTES (8U << 20) /* one attachment */
#define RES_MAX_CHUNK_BYTES (16U << 20)     /* one inflated chunk of a file */
#define RES_MAX_TABLE_ROWS (1U << 28)       /* rows of one table */
#define RES_MAX_INLINE_DEPTH 1024U          /* frames of one location */
#define RES_MAX_SET_LABELS 1024U            /* labels of one sample */
#define RES_MAX_EVENTS 4096U                /* events of one run */
#define RES_MAX_SCALE 18U                   /* decimals of an event's values */

typedef enum res_status {
    RES_OK = 0,
    RES_E_INVALID = 1,      /* the caller broke a rule of the call */
    RES_E_NO_MEMORY = 2,    /* an allocation failed */
    RES_E_IO = 3,           /* the system refused; see res_error.system_errno */
    RES_E_FORMAT = 4,       /* the input is empty or of another format */
    RES_E_CORRUPT = 5,      /* the input is of this format, but malformed */
    RES_E_TOO_NEW = 6,      /* the input or an option needs a later release */
    RES_E_LIMIT = 7,        /* the input is past a stated limit */
    RES_E_OVERFLOW = 8,     /* a sum does not fit in 64 bits */
    RES_E_MISMATCH = 9,     /* the inputs do not belong together */
    RES_E_UNSUPPORTED = 10, /* the result or the machine lacks what the call needs */
    RES_E_CANCELLED = 11    /* the caller asked for it, through a res_cancel. Since 1.1 */
} res_status;

/* Messages and remarks quote names as inputs have them: escape them for a terminal or a page. */
typedef struct res_error {
    int32_t status;       /* a res_status */
    int32_t system_errno; /* 0 unless the system reported the failure */
    char message[1016];   /* one line: the file, the place in it and the cause */
} res_error;

/* Receives what is worth telling a user but is no failure. Either function may be NULL.
 * They are called only during calls of the library, on the thread that made the call. A remark is
 * one line without its end, and lives until the function returns. Progress is in any unit. */
typedef struct res_listener {
    void (*remark)(void *context, const char *text);
    void (*progress)(void *context, uint64_t done, uint64_t total);
    void *context;
} res_listener;

/* Lets the caller stop a long call. The library asks `is_requested` again and again as it works,
 * on the thread that made the call, so it should be quick. Once it returns true, the call fails
 * with RES_E_CANCELLED, and leaves no more behind than any other failure. NULL never cancels.
 * `context` must outlive the call or handle that is given it. Threads that share a catalog may all
 * ask at once. Neither this nor a write callback may call the library on the handle at work.
 * Since 1.1. */
typedef struct res_cancel {
    bool (*is_requested)(void *context);
    void *context;
} res_cancel;

/* Takes the bytes of an output, in order and in pieces of any size. It returns 0 once it has taken
 * all of a piece, or else an errno value: the call that wrote then gives RES_E_IO with that value,
 * and no more pieces come. It is called only during calls of the library, on the thread that made
 * the call, and `bytes` lives until it returns. Since 1.1. */
typedef int res_write_callback(void *context, const void *bytes, size_t size);

/* The release of the library in use, as "MAJOR.MINOR.PATCH". */
RES_API const char *res_version(void);

#define RES_DECIMAL_SIZE 64

/* Writes value / 10^scale / divisor as a plain decimal and returns `text`. The text is exact when
 * `divisor` is 1, and otherwise rounded to six decimals, or to `scale` if that is more.
 * An event's mean is its sum with the event's scale and the number of runs. */
RES_API const char *res_decimal_format(int64_t value, uint32_t scale, uint64_t divisor,
                                       char text[RES_DECIMAL_SIZE]);

#endif
