/* Times a function that is over long before the next sample. One call in fifty is slow.
 * Usage: short_function [CALLS [WORK]] */
#include <result/task.h>

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { DEFAULT_CALLS = 20000, DEFAULT_WORK = 4000, SLOW_EVERY = 50, SLOW_FACTOR = 20 };

static __attribute__((noinline)) uint64_t look_up(uint64_t key, unsigned long work)
{
    volatile uint64_t hash = key;
    for (unsigned long i = 0; i < (key % SLOW_EVERY ? work : SLOW_FACTOR * work); i++)
        hash = hash * 31 + i;
    return hash;
}

int main(int argc, char **argv)
{
    unsigned long calls = argc > 1 ? strtoul(argv[1], NULL, 10) : DEFAULT_CALLS;
    unsigned long work = argc > 2 ? strtoul(argv[2], NULL, 10) : DEFAULT_WORK;
    uint64_t sum = 0;
    for (uint64_t key = 0; key < calls; key++) {
        res_task_begin("cache", "look up");
        sum += look_up(key, work);
        res_task_end();
    }
    printf("%lu calls, checksum %x\n", calls, (unsigned)sum);
    return 0;
}
