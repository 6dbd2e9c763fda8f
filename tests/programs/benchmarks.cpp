// A suite of Google Benchmark with what makes its JSON hard to read.
#include <benchmark/benchmark.h>

static void sum(benchmark::State &state)
{
    for (auto step : state) {
        for (int64_t i = 0; i < state.range(0); i++)
            benchmark::DoNotOptimize(i);
    }
    state.counters["nothing"] = 0; // whose coefficient of variation is NaN
    state.SetComplexityN(state.range(0));
}

static void broken(benchmark::State &state)
{
    state.SkipWithError("no device");
}

BENCHMARK(sum)->Arg(10)->Arg(1000)->Repetitions(3)->Complexity();
BENCHMARK(sum)->Arg(100)->Repetitions(5)->Unit(benchmark::kMicrosecond);
BENCHMARK(broken);

BENCHMARK_MAIN();
