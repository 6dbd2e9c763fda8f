/* Allocates and writes known numbers of bytes, from two functions to two descriptors. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static void write_block(int fd, size_t size)
{
    void *block = malloc(size);
    if (write(fd, block, size) != (ssize_t)size)
        exit(1);
    free(block);
}

static __attribute__((noinline)) void few_large(void)
{
    for (int i = 0; i < 3; i++)
        write_block(10, 5000);
}

static __attribute__((noinline)) void many_small(void)
{
    for (size_t size = 1; size < 100; size++)
        write_block(11, size);
}

int main(void)
{
    int null = open("/dev/null", O_WRONLY);
    if (null < 0 || dup2(null, 10) < 0 || dup2(null, 11) < 0)
        return 1;
    few_large();
    many_small();
    return 0;
}
