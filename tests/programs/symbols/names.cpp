// Functions with internal linkage, for which gcc's DWARF has no symbols. Built with INLINE empty,
// each has a symbol; built with INLINE forcing them in line, each must still get the same name.
#define WORK(n) (sink = sink * n + 1)
volatile int sink;

typedef unsigned long length;
typedef struct {
    int x;
} point;
enum class colour { red, green };

namespace outer
{
template <typename T, int N> struct box {
    T items[N];
};

namespace
{
struct widget {
    INLINE widget(int)
    {
        WORK(3);
    }
    INLINE ~widget()
    {
        WORK(5);
    }
    INLINE void draw()
    {
        WORK(7);
    }
    INLINE void draw() const
    {
        WORK(9);
    }
    INLINE void operator<<(const widget &)
    {
        WORK(11);
    }
    INLINE static void reset(widget &&)
    {
        WORK(13);
    }
    int field;
};
} // namespace

INLINE static void overload(int)
{
    WORK(15);
}
INLINE static void overload(const char *const, length, long long)
{
    WORK(17);
}
INLINE static void overload(const box<box<short, 2>, 3> &)
{
    WORK(19);
}
INLINE static void overload(void (*)(int, ...), int (&)[4], int widget::*)
{
    WORK(21);
}
INLINE static void overload(point *, colour, volatile unsigned char **)
{
    WORK(23);
}
} // namespace outer

template <typename T, bool B, long N, colour C> INLINE static void constant()
{
    WORK(25);
}

template <typename F> struct caller {
    INLINE static void call(F function)
    {
        function(WORK(27));
    }
};

__attribute__((noinline)) void lambdas(double)
{
    auto first = [](int) INLINE { WORK(29); };
    auto second = [](int) INLINE { WORK(31); };
    caller<decltype(first)>::call(first);
    caller<decltype(second)>::call(second);
}

int main()
{
    using namespace outer;
    widget shown(1);
    shown.draw();
    static_cast<const widget &>(shown).draw();
    shown << shown;
    widget::reset(static_cast<widget &&>(shown));
    int four[4] = {};
    overload(1);
    overload("", 2, 3);
    overload(box<box<short, 2>, 3>());
    overload(nullptr, four, &widget::field);
    overload(nullptr, colour::red, nullptr);
    constant<const unsigned short *, true, -4, colour::green>();
    lambdas(1);
    [](char) INLINE { WORK(33); }('a');
}
