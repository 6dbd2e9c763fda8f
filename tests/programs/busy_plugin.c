/* The library that busy.c loads. */
#include <stdint.h>

static volatile int calls;

void in_plugin(void (*work)(int64_t), int64_t ns);
void in_plugin(void (*work)(int64_t), int64_t ns)
{
    work(ns);
    calls++;
}
