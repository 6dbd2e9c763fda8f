/* Imports a profile into a .res file. Ctrl-C stops the job, and leaves the output as it was. */
#include <result/convert.h>
#include <signal.h>
#include <stdio.h>

static volatile sig_atomic_t interrupted;

static void interrupt(int number)
{
    interrupted = number;
}

static bool is_interrupted(void *context)
{
    (void)context;
    return interrupted;
}

int main(int argc, char **argv)
{
    res_writer *writer = NULL;
    res_error err = {.message = "usage: cancel_import INPUT OUTPUT"};
    const res_import_opts opts = {RES_SIZE(res_import_opts), .cancel = {is_interrupted, NULL}};
    signal(SIGINT, interrupt);
    bool failed = argc != 3 || res_writer_create(argv[2], NULL, &writer, &err) ||
                  res_import_into(writer, argv[1], &opts, &err) || res_writer_finish(writer, &err);
    if (failed)
        fprintf(stderr, "%s\n", err.message);
    res_writer_destroy(writer);
    return err.status == RES_E_CANCELLED ? 128 + SIGINT : failed;
}
