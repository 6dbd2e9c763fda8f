/* Closes a file descriptor when its scope ends, through RES_SCOPED. A negative one is none. */
#ifndef SUPPORT_DESCRIPTOR_H
#define SUPPORT_DESCRIPTOR_H

#include <unistd.h>

static inline void res_close_descriptor(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

#endif
