/* write_phases PATH [no-switches] [embed]: writes a made-up run on 4 CPUs, whose figures are known.
 *
 *     0 to 100 ms   thread main of app in serial()                       label phase=setup
 *   100 to 200 ms   nothing
 *   200 to 400 ms   three workers of app in solve(): two in helper(), which is inlined there,
 *                   and one in leaf(), which it calls                    label phase=solve
 *   300 to 400 ms   the process aide in assist() as well */
#include "must.h"

#include <string.h>

#define SOURCE "/build/project/src/app.c"
#define ORIGIN_NS UINT64_C(5000000000)
#define MS UINT64_C(1000000)

enum { PERIOD_NS = 10000, ACTORS = 5 }; /* so many samples that they take several blocks */

typedef struct actor {
    res_thread thread;
    uint64_t from_ms;
    uint64_t to_ms;
    uint32_t stack;
    uint32_t labels;
    uint32_t id;
} actor;

static res_writer *writer;
static uint32_t run;

static res_frame frame(const char *name, const char *file, uint32_t start_line, uint32_t line)
{
    res_function function = {RES_SIZE(res_function), .name = name, .file = file,
                             .start_line = start_line};
    res_frame made = {file, 0, line};
    must(res_writer_add_function(writer, &function, &made.function, &err));
    return made;
}

static uint32_t call(uint32_t parent, const char *path, const res_frame *frames, size_t count)
{
    static uint64_t offset;
    res_module module = {RES_SIZE(res_module), .path = path};
    res_location location = {.file_offset = offset += 16};
    uint32_t id;
    must(res_writer_add_module(writer, &module, &location.module, &err));
    must(res_writer_add_location(writer, &location, frames, count, &id, &err));
    must(res_writer_add_stack(writer, parent, id, &id, &err));
    return id;
}

static uint32_t phase(const char *name)
{
    uint32_t id;
    must(res_writer_add_labels(writer, &(res_label){"phase", name}, 1, &id, &err));
    return id;
}

static void cast(actor actors[ACTORS])
{
    uint32_t in_main = call(0, "/bin/app", (res_frame[]){frame("main", SOURCE, 20, 22)}, 1);
    uint32_t serial = call(in_main, "/bin/app", (res_frame[]){frame("serial", SOURCE, 1, 3)}, 1);
    uint32_t work = call(0, "/bin/app", (res_frame[]){frame("work", SOURCE, 15, 17)}, 1);
    res_frame inlined[] = {frame("helper", "/build/project/helper.h", 1, 2),
                           frame("solve", SOURCE, 6, 9)};
    uint32_t helper = call(work, "/bin/app", inlined, 2);
    uint32_t solve = call(work, "/bin/app", (res_frame[]){frame("solve", SOURCE, 6, 11)}, 1);
    uint32_t leaf = call(solve, "/lib/libm.so", (res_frame[]){frame("leaf", "", 0, 0)}, 1);
    uint32_t assist = call(0, "/bin/aide", (res_frame[]){frame("assist", "", 0, 0)}, 1);
    actors[0] = (actor){{10, 10, "main", "app"}, 0, 100, serial, phase("setup")};
    for (int i = 1; i <= 3; i++)
        actors[i] =
            (actor){{10, 10 + i, "worker", "app"}, 200, 400, i < 3 ? helper : leaf, phase("solve")};
    actors[4] = (actor){{20, 20, "aide", "aide"}, 300, 400, assist};
    for (int i = 0; i < ACTORS; i++)
        must(res_writer_add_thread(writer, run, &actors[i].thread, &actors[i].id, &err));
}

static void play(const actor actors[ACTORS], bool has_switches)
{
    for (uint64_t ns = 0; ns <= 400 * MS; ns += PERIOD_NS) {
        for (const actor *a = actors; has_switches && a < actors + ACTORS; a++) {
            res_switch change = {ORIGIN_NS + ns, a->id, RES_NO_ID,
                                 ns == a->from_ms * MS ? RES_SWITCH_IN : RES_SWITCH_OUT};
            if (ns == a->from_ms * MS || ns == a->to_ms * MS)
                must(res_writer_add_switch(writer, run, &change, &err));
        }
        for (const actor *a = actors; a < actors + ACTORS; a++) {
            res_sample sample = {ORIGIN_NS + ns + PERIOD_NS - 1,
                                 PERIOD_NS,
                                 0,
                                 a->id,
                                 a->stack,
                                 a->labels,
                                 RES_NO_ID};
            if (ns >= a->from_ms * MS && ns < a->to_ms * MS)
                must(res_writer_add_sample(writer, run, &sample, &err));
        }
    }
}

int main(int argc, char **argv)
{
    static const char text[] = "1\n2\n3\n4\n5\nembedded solve\n7\n8\nembedded hot\n10\n11\n}\n";
    bool has_switches = true;
    must(res_writer_create(argv[1], NULL, &writer, &err));
    for (int i = 2; i < argc; i++) {
        res_attachment source = {RES_SIZE(res_attachment), RES_ATTACHMENT_SOURCE, SOURCE, text,
                                 strlen(text)};
        has_switches &= strcmp(argv[i], "no-switches") != 0;
        if (strcmp(argv[i], "embed") == 0)
            must(res_writer_add_attachment(writer, &source, &err));
    }
    res_run_info info = {RES_SIZE(res_run_info), .cpu_count = 4, .origin_ns = ORIGIN_NS,
                         .start_unix_ns = INT64_C(1700000000000000000), .host = "alpha"};
    res_event clock = {RES_SIZE(res_event), RES_EVENT_PERF | RES_EVENT_NO_KERNEL, "cpu-clock:u",
                       "nanoseconds", .period = PERIOD_NS};
    uint32_t event;
    actor actors[ACTORS];
    must(res_writer_begin_run(writer, &info, &run, &err));
    must(res_writer_add_event(writer, run, &clock, &event, &err));
    must(res_writer_add_property(writer, run, RES_PROPERTY_NOTE, "made up", &err));
    cast(actors);
    play(actors, has_switches);
    res_run_outcome outcome = {
        RES_SIZE(res_run_outcome), RES_RUN_CPU_TIMES | (has_switches ? RES_RUN_SWITCHES : 0),
        .elapsed_ns = 400 * MS,    .user_ns = 800 * MS,
        .system_ns = 200 * MS,     .thread_count = ACTORS,
        .lost_samples = 7,         .throttles = 2,
        .cut_stacks = 800};
    must(res_writer_end_run(writer, run, &outcome, &err));
    must(res_writer_finish(writer, &err));
    res_writer_destroy(writer);
    return 0;
}
