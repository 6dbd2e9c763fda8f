/* Inlined calls, a function that other.c has too, and calls into libc. */
#include "chain.h"

#include <stdio.h>
#include <stdlib.h>

volatile int sink;
void other(int n);

static __attribute__((noinline)) void twin(int n)
{
    middle(n);
}

static __attribute__((noinline)) void single(int n)
{
    innermost(n);
    if (n == 77)
        abort();
    middle(n + sink);
}

int main(int count, char **words)
{
    twin(count);
    single(count);
    other(count);
    return puts(words[0]) < 0 || getchar() == 'x';
}
