/* Asks the processor for memory that is soon to be read. */
#ifndef SUPPORT_PREFETCH_H
#define SUPPORT_PREFETCH_H

static inline void res_prefetch(const void *address)
{
    __builtin_prefetch(address);
    /* GCC would find that a function which only prefetches has no effect, and drop its calls. */
    __asm__ volatile("");
}

#endif
