#include "chain.h"

void other(int n);

static __attribute__((noinline)) void twin(int n)
{
    innermost(n + 3);
}

__attribute__((noinline)) void other(int n)
{
    twin(n);
    middle(n);
}
