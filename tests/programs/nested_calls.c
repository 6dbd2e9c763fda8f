/* Spends its time two calls deep, and in the kernel. */
#include <sys/random.h>

static volatile unsigned long sink;

__attribute__((noinline)) static void inner(void)
{
    static char bytes[1 << 16];
    for (unsigned long i = 0; i < 200000; i++)
        sink += i;
    sink += (unsigned long)getrandom(bytes, sizeof bytes, 0);
}

__attribute__((noinline)) static void outer(void)
{
    for (int i = 0; i < 300; i++)
        inner();
    sink++;
}

int main(void)
{
    outer();
    return 0;
}
