/* write_staircase PATH DEPTH: writes a recursion that has one sample at each depth. */
#include "must.h"

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    res_function function = {RES_SIZE(res_function), .name = "descend"};
    res_event clock = {RES_SIZE(res_event), .name = "cpu", .unit = "milliseconds"};
    res_frame frame = {""};
    res_writer *writer;
    uint32_t run;
    uint32_t event;
    uint32_t location;
    must(res_writer_create(argv[1], NULL, &writer, &err));
    must(res_writer_begin_run(writer, &(res_run_info){RES_SIZE(res_run_info)}, &run, &err));
    must(res_writer_add_event(writer, run, &clock, &event, &err));
    must(res_writer_add_function(writer, &function, &frame.function, &err));
    must(res_writer_add_location(writer, &(res_location){0}, &frame, 1, &location, &err));
    res_sum sum = {.value = 1, .count = 1};
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
        must(res_writer_add_stack(writer, sum.stack, location, &sum.stack, &err));
        must(res_writer_add_sum(writer, run, event, &sum, &err));
    }
    must(res_writer_end_run(writer, run, NULL, &err));
    must(res_writer_finish(writer, &err));
    res_writer_destroy(writer);
    return 0;
}
