/* Calls through the PLT. It needs no libc, so it builds for any target. */
int first(int n);
int second(int n);
int calls(int n);

static int implementation(int n)
{
    return n + 1;
}

static __attribute__((used)) int (*choose(void))(int)
{
    return implementation;
}

__attribute__((visibility("hidden"), ifunc("choose"))) int chosen(int n);

int (*volatile taken)(int);

int calls(int n)
{
    taken = second;
    return first(n) + second(n) + chosen(n);
}
