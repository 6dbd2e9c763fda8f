/* Linked into every test program, so that none writes into the user's own cache. */
#include <stdlib.h>

static __attribute__((constructor)) void turn_cache_off(void)
{
    setenv("RESULT_NO_CACHE", "1", 1);
}
