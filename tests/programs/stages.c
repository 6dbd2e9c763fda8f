/* Three stages that spend known amounts of CPU time in their own code. -DTARGET_MS=N sets that of
 * the middle one. */
#include "spin.h"

#ifndef TARGET_MS
#define TARGET_MS 100
#endif

#define STAGE(name, ms)                                                                            \
    static __attribute__((noinline)) void name(void)                                               \
    {                                                                                              \
        SPIN((ms)*MS);                                                                             \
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
