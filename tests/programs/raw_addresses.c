/* raw_addresses OUTPUT SYMFS KALLSYMS: hands the lines of standard input to an address resolver.
 * An empty argument is not set. The numbers are in hex, and each stack counts 1.
 *
 *   map PID START END OFFSET BUILD_ID PATH     a build id or path of "-" is empty
 *   stack PID FLAGS KERNEL_COUNT ADDRESS... */
#include "must.h"

#include <result/addresses.h>
#include <string.h>

enum { MAX_DEPTH = 64 };

static const char *next_word(void)
{
    const char *word = strtok(NULL, " \n");
    return word && strcmp(word, "-") != 0 ? word : "";
}

static uint64_t next_number(void)
{
    return strtoull(next_word(), NULL, 16);
}

static void add_mapping(res_address_resolver *resolver)
{
    res_code_mapping mapping = {RES_SIZE(res_code_mapping), .flags = RES_MAPPING_PROGRAM};
    mapping.pid = (int32_t)next_number();
    mapping.start = next_number();
    mapping.end = next_number();
    mapping.file_offset = next_number();
    mapping.build_id = next_word();
    mapping.path = next_word();
    must(res_address_resolver_add_mapping(resolver, &mapping, &err));
}

static uint32_t add_stack(res_address_resolver *resolver)
{
    uint64_t addresses[MAX_DEPTH];
    res_raw_stack stack = {RES_SIZE(res_raw_stack), .addresses = addresses};
    stack.pid = (int32_t)next_number();
    stack.flags = (uint32_t)next_number();
    stack.kernel_count = (uint32_t)next_number();
    for (const char *word; stack.address_count < MAX_DEPTH && *(word = next_word());)
        addresses[stack.address_count++] = strtoull(word, NULL, 16);
    uint32_t id;
    must(res_address_resolver_add_stack(resolver, &stack, &id, &err));
    return id;
}

static void print_remark(void *context, const char *text)
{
    fprintf(context, "%s\n", text);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    res_address_resolver_opts opts = {
        RES_SIZE(res_address_resolver_opts), .symfs = *argv[2] ? argv[2] : NULL,
        .kallsyms = *argv[3] ? argv[3] : NULL, .listener = {print_remark, .context = stderr}};
    res_run_info info = {RES_SIZE(res_run_info)};
    res_event samples = {RES_SIZE(res_event), .name = "samples", .unit = "count"};
    res_writer *writer;
    res_address_resolver *resolver;
    uint32_t run;
    uint32_t event;
    must(res_writer_create(argv[1], NULL, &writer, &err));
    must(res_writer_begin_run(writer, &info, &run, &err));
    must(res_writer_add_event(writer, run, &samples, &event, &err));
    must(res_address_resolver_create(writer, run, &opts, &resolver, &err));
    for (char line[8192]; fgets(line, sizeof line, stdin);) {
        if (strcmp(strtok(line, " "), "map") == 0) {
            add_mapping(resolver);
            continue;
        }
        res_sum sum = {.stack = add_stack(resolver), .count = 1, .value = 1};
        must(res_writer_add_sum(writer, run, event, &sum, &err));
    }
    must(res_address_resolver_finish(resolver, &err));
    res_address_resolver_destroy(resolver);
    must(res_writer_end_run(writer, run, NULL, &err));
    must(res_writer_finish(writer, &err));
    res_writer_destroy(writer);
    return 0;
}
