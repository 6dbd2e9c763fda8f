/* Converts as a server would: the profile arrives in a buffer, and leaves through a callback. */
#include <errno.h>
#include <result/convert.h>
#include <stdio.h>

static int send_bytes(void *stream, const void *bytes, size_t size)
{
    return fwrite(bytes, 1, size, stream) == size && fflush(stream) == 0 ? 0 : errno;
}

int main(int argc, char **argv)
{
    static const char upload[] = "main;parse 75\nmain 25\n";
    res_result *result = NULL;
    res_error err = {.message = "usage: convert_in_memory FORMAT"};
    bool failed =
        argc != 2 ||
        res_import_open_memory("upload", upload, sizeof upload - 1, NULL, &result, &err) ||
        res_export_to_callback(result, argv[1], send_bytes, stdout, NULL, &err);
    if (failed)
        fprintf(stderr, "%s\n", err.message);
    res_result_close(result);
    return failed;
}
