/* write_fleet FOLDER COUNT: writes COUNT results of one run each, from seven hosts. Every run has
 * 40 of the stacks main;fN;gI, which weigh I + 1 milliseconds, and so 820 in all. */
#include "must.h"

enum { HOSTS = 7, CALLERS = 300, LEAVES = 40 };

static uint32_t add_stack(res_writer *writer, long caller, long leaf)
{
    char names[2][32];
    snprintf(names[0], sizeof names[0], "g%ld", leaf);
    snprintf(names[1], sizeof names[1], "f%ld", caller);
    const res_call calls[] = {{.function = names[0]}, {.function = names[1]}, {.function = "main"}};
    uint32_t id;
    must(res_writer_add_named_stack(writer, calls, 3, &id, &err));
    return id;
}

static void write_run(const char *path, long number)
{
    char host[32];
    snprintf(host, sizeof host, "host%ld", number % HOSTS);
    res_run_info info = {RES_SIZE(res_run_info), .host = host};
    res_event clock = {RES_SIZE(res_event), .name = "cpu", .unit = "milliseconds"};
    res_writer *writer;
    uint32_t run;
    uint32_t event;
    must(res_writer_create(path, NULL, &writer, &err));
    must(res_writer_begin_run(writer, &info, &run, &err));
    must(res_writer_add_event(writer, run, &clock, &event, &err));
    for (long i = 0; i < LEAVES; i++) {
        res_sum sum = {
            .value = i + 1, .count = 1, .stack = add_stack(writer, (number + i) % CALLERS, i)};
        must(res_writer_add_sum(writer, run, event, &sum, &err));
    }
    must(res_writer_end_run(writer, run, NULL, &err));
    must(res_writer_finish(writer, &err));
    res_writer_destroy(writer);
}

int main(int argc, char **argv)
{
    for (long number = 0; argc == 3 && number < strtol(argv[2], NULL, 10); number++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/%ld.res", argv[1], number);
        write_run(path, number);
    }
    return argc == 3 ? 0 : 2;
}
