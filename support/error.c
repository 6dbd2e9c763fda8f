#include "support/error.h"

#include "support/formatting.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { MAX_STRUCT_BYTES = 4096 };

static void append_cause(res_error *err, const char *cause)
{
    size_t used = strlen(err->message);
    snprintf(err->message + used, sizeof err->message - used, ": %s", cause);
}

void res_error_set(res_error *err, res_status status, const char *format, ...)
{
    if (!err)
        return;
    err->status = (int32_t)status;
    err->system_errno = 0;
    RES_FORMAT_INTO(err->message, format);
}

void res_error_set_errno(res_error *err, const char *format, ...)
{
    if (!err)
        return;
    char cause[128];
    err->status = RES_E_IO;
    err->system_errno = errno;
    RES_FORMAT_INTO(err->message, format);
    append_cause(err, strerror_r(err->system_errno, cause, sizeof cause));
}

void res_error_prefix(res_error *err, const char *format, ...)
{
    if (!err)
        return;
    res_error cause = *err;
    RES_FORMAT_INTO(err->message, format);
    append_cause(err, cause.message);
}

void res_remark(const res_listener *listener, const char *format, ...)
{
    if (!listener || !listener->remark)
        return;
    char text[2048];
    RES_FORMAT_INTO(text, format);
    listener->remark(listener->context, text);
}

void res_progress(const res_listener *listener, uint64_t done, uint64_t total)
{
    if (listener && listener->progress)
        listener->progress(listener->context, done, total);
}

res_status res_struct_copy(void *ours, size_t our_size, const void *theirs, res_error *err)
{
    memset(ours, 0, our_size);
    if (theirs) {
        uint32_t their_size = *(const uint32_t *)theirs;
        /* Every release's size is a multiple of 8, so no size cuts a field in two. */
        if (their_size == 0 || their_size % 8 != 0 || their_size > MAX_STRUCT_BYTES)
            return res_fail(err, RES_E_INVALID, "struct_size is not set; use RES_SIZE");
        for (size_t i = our_size; i < their_size; i++) {
            if (((const uint8_t *)theirs)[i])
                return res_fail(err, RES_E_TOO_NEW, "a field that is set needs a later libresult");
        }
        memcpy(ours, theirs, their_size < our_size ? their_size : our_size);
    }
    *(uint32_t *)ours = (uint32_t)our_size;
    return RES_OK;
}

res_status res_flags_check(uint32_t flags, uint32_t known, res_error *err)
{
    if (flags & ~known)
        return res_fail(err, RES_E_TOO_NEW, "flag 0x%x needs a later libresult", flags & ~known);
    return RES_OK;
}
