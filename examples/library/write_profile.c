/* Writes a result as a profiler would: 100 samples of a millisecond, three in four inside parse. */
#include <result/result.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    const res_call calls[] = {{"parse", "demo", "parse.c", 40}, {"main", "demo", "main.c", 12}};
    const res_run_info info = {RES_SIZE(res_run_info), .tool = "write_profile"};
    const res_event cpu = {RES_SIZE(res_event), .name = "cpu-clock", .unit = "nanoseconds"};
    const res_thread thread = {.pid = 42, .tid = 42, .name = "main", .process_name = "demo"};
    const res_run_outcome outcome = {RES_SIZE(res_run_outcome), .elapsed_ns = 100000000};
    res_sample sample = {.value = 1000000, .cpu = RES_NO_ID};
    res_writer *writer = NULL;
    uint32_t run = 0;
    res_error err = {.message = "usage: write_profile OUTPUT"};

    bool failed = argc != 2 || res_writer_create(argv[1], NULL, &writer, &err) ||
                  res_writer_begin_run(writer, &info, &run, &err) ||
                  res_writer_add_event(writer, run, &cpu, &sample.event, &err) ||
                  res_writer_add_thread(writer, run, &thread, &sample.thread, &err);
    for (int i = 0; !failed && i < 100; i++, sample.time_ns += 1000000) {
        size_t leaf = i % 4 == 0;
        failed = res_writer_add_named_stack(writer, calls + leaf, 2 - leaf, &sample.stack, &err) ||
                 res_writer_add_sample(writer, run, &sample, &err);
    }
    failed = failed || res_writer_end_run(writer, run, &outcome, &err) ||
             res_writer_finish(writer, &err);
    if (failed)
        fprintf(stderr, "%s\n", err.message);
    res_writer_destroy(writer);
    return failed;
}
