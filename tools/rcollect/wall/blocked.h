/* Reads where a blocked thread is, from outside. The thread is not stopped, woken or signalled. */
#ifndef RCOLLECT_WALL_BLOCKED_H
#define RCOLLECT_WALL_BLOCKED_H

#include "rcollect/wall/records.h"

enum { BLOCKED_KERNEL_BYTES = 2048, BLOCKED_CALL_NAME_BYTES = 32 };

typedef enum blocked_answer {
    BLOCKED_SEEN,
    BLOCKED_RUNNABLE,
    BLOCKED_GONE,
    BLOCKED_DENIED
} blocked_answer;

/* Fails, naming the cause, unless we may look at this process. */
RES_MUST_USE res_status blocked_check_access(int32_t pid, res_error *err);

/* Why a look was denied, and what would allow it. */
const char *blocked_explain_denial(void);

/* Whether we may read the kernel's frames, which takes CAP_SYS_ADMIN. */
bool blocked_shows_kernel_frames(void);

/* Fills in the look at the thread that `look->start` names. Its content has room for `stack_bytes`
 * and BLOCKED_KERNEL_BYTES. If the thread wakes meanwhile, the stack may be of no one moment. */
blocked_answer blocked_look(wall_look *look, uint16_t stack_bytes, bool wants_kernel_frames);

/* What the thread waits in. The answer may be `text`. */
const char *blocked_name_call(const wall_look *look, char text[BLOCKED_CALL_NAME_BYTES]);

/* NULL for a system call that is newer than the headers of the build. */
const char *blocked_find_call_name(int number);

#endif
