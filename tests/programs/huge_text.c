/* Moves its hot code to anonymous memory, as huge-page loaders do, and then runs it. With an
 * argument it says so, and runs until it is killed. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

static volatile long sink;

__attribute__((noipa, aligned(HUGE_PAGE), section("hot"))) static void hot_loop(void)
{
    for (long i = 0; i < 50000000; i++)
        sink = i;
}

__asm__(".pushsection hot, \"ax\"\n.subsection 1\n.balign 0x200000\n.skip 16\n.popsection");

int main(int argc, char **argv)
{
    static char copy[HUGE_PAGE];
    void *text = (void *)hot_loop;
    (void)argv;
    memcpy(copy, text, HUGE_PAGE);
    if (mmap(text, HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1,
             0) != text)
        return 1;
    memcpy(text, copy, HUGE_PAGE);
    if (mprotect(text, HUGE_PAGE, PROT_READ | PROT_EXEC) != 0)
        return 1;
    if (argc > 1 && (puts("moved") < 0 || fflush(stdout) != 0))
        return 1;
    for (;;) {
        hot_loop();
        if (argc == 1)
            return 0;
    }
}
