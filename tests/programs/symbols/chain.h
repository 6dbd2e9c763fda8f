extern volatile int sink;

static inline __attribute__((always_inline)) void innermost(int n)
{
    sink = sink * n + 1;
}

static inline __attribute__((always_inline)) void middle(int n)
{
    for (int i = 0; i < n; i++)
        innermost(i);
}
