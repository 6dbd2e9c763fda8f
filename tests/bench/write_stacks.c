/* write_stacks PATH FUNCTIONS STACKS [REPEATS]: writes a large profile, with one sample of each
 * stack, or REPEATS of them, on a time line of eight threads. A stack is one of 2,000 chains of
 * callers and then six more calls. All functions occur, and a few of them often. */
#include "../programs/must.h"

enum { CHAINS = 2000, OWN_FRAMES = 6, THREADS = 8, MODULES = 20, FUNCTIONS_IN_A_FILE = 50 };

#define PERIOD_NS 1000000

typedef struct generator {
    res_writer *writer;
    uint32_t *locations; /* one in each function */
    uint32_t function_count;
    uint64_t random_state;
} generator;

static uint32_t random_below(generator *g, uint32_t limit)
{
    g->random_state = g->random_state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((g->random_state >> 32) * limit >> 32);
}

static void add_functions(generator *g)
{
    for (uint32_t i = 0; i < g->function_count; i++) {
        char name[64];
        char file[64];
        char path[64];
        snprintf(name, sizeof name, "app::Table%u::method%u(int)", i / FUNCTIONS_IN_A_FILE, i);
        snprintf(file, sizeof file, "/src/app/table%u.cpp", i / FUNCTIONS_IN_A_FILE);
        snprintf(path, sizeof path, "/usr/lib/libpart%c.so", 'a' + i % MODULES);
        res_function function = {RES_SIZE(res_function), .name = name, .file = file};
        res_module module = {RES_SIZE(res_module), .path = path};
        res_frame frame = {file, .line = 1 + 20 * (i % FUNCTIONS_IN_A_FILE)};
        res_location location = {.file_offset = 256 * (uint64_t)i};
        must(res_writer_add_module(g->writer, &module, &location.module, &err));
        must(res_writer_add_function(g->writer, &function, &frame.function, &err));
        must(res_writer_add_location(g->writer, &location, &frame, 1, &g->locations[i], &err));
    }
}

static uint32_t add_call(generator *g, uint32_t stack, uint32_t function)
{
    uint32_t location = g->locations[function % g->function_count];
    must(res_writer_add_stack(g->writer, stack, location, &stack, &err));
    return stack;
}

/* The chains fork slowly, as a program's outer calls do. */
static uint32_t add_chain(generator *g)
{
    uint32_t stack = 0;
    for (uint32_t depth = 0, end = 6 + random_below(g, 8); depth < end; depth++)
        stack = add_call(g, stack, 100 + 10 * depth + random_below(g, 1 + depth / 2));
    return stack;
}

static uint32_t add_own_frames(generator *g, uint32_t stack)
{
    for (int i = 1; i < OWN_FRAMES; i++)
        stack = add_call(g, stack, random_below(g, g->function_count));
    bool is_hot = random_below(g, 4) == 0;
    return add_call(g, stack,
                    random_below(g, is_hot ? 1 + random_below(g, 40) : g->function_count));
}

int main(int argc, char **argv)
{
    if (argc != 4 && argc != 5)
        return 2;
    generator g = {.function_count = (uint32_t)strtoul(argv[2], NULL, 10)};
    uint64_t stack_count = strtoull(argv[3], NULL, 10);
    uint64_t repeats = argc == 5 ? strtoull(argv[4], NULL, 10) : 1;
    g.locations = g.function_count ? calloc(g.function_count, sizeof *g.locations) : NULL;
    if (!g.locations)
        return 2;
    res_run_info info = {RES_SIZE(res_run_info), .cpu_count = THREADS};
    res_event clock = {RES_SIZE(res_event), .name = "cpu-clock", .unit = "nanoseconds",
                       .period = PERIOD_NS};
    res_sample sample = {.value = PERIOD_NS};
    uint32_t run;
    uint32_t threads[THREADS];
    uint32_t chains[CHAINS];
    must(res_writer_create(argv[1], NULL, &g.writer, &err));
    must(res_writer_begin_run(g.writer, &info, &run, &err));
    must(res_writer_add_event(g.writer, run, &clock, &sample.event, &err));
    for (int i = 0; i < THREADS; i++) {
        res_thread thread = {100, 100 + i, "worker", "app"};
        must(res_writer_add_thread(g.writer, run, &thread, &threads[i], &err));
    }
    add_functions(&g);
    for (int i = 0; i < CHAINS; i++)
        chains[i] = add_chain(&g);
    for (uint64_t i = 0; i < stack_count * repeats; i++) {
        sample.time_ns = PERIOD_NS + i * PERIOD_NS / THREADS;
        sample.thread = threads[i % THREADS];
        if (i % repeats == 0)
            sample.stack = add_own_frames(&g, chains[random_below(&g, CHAINS)]);
        must(res_writer_add_sample(g.writer, run, &sample, &err));
    }
    must(res_writer_end_run(g.writer, run, NULL, &err));
    must(res_writer_finish(g.writer, &err));
    res_writer_destroy(g.writer);
    free(g.locations);
    return 0;
}
