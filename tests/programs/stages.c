/* Three stages that spend known amounts of CPU time in their own code. -DTARGET_MS=N sets that of
 * the middle one. The CPU clock measures the work, so load does not change it. */
#include <stdint.h>
#include <time.h>

#ifndef TARGET_MS
#define TARGET_MS 100
#endif

static volatile uint64_t state = 3;

static double used_ms(void)
{
    return 1000.0 * (double)clock() / CLOCKS_PER_SEC;
}

#define STAGE(name, ms)                                                                            \
    static __attribute__((noinline)) void name(void)                                               \
    {                                                                                              \
        double end = used_ms() + (ms);                                                             \
        while (used_ms() < end) {                                                                  \
            for (int i = 0; i < 100000; i++)                                                       \
                state = state * __LINE__ + 1;                                                      \
        }                                                                                          \
    }

STAGE(prepare, 130)
STAGE(target, TARGET_MS)
STAGE(finish, 50)

int main(void)
{
    prepare();
    target();
    finish();
    return 0;
}
