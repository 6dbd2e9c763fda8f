/* Copies a result, and adds its first attachment cut at every length and with every bit flipped. */
#include "must.h"

#include <result/result.h>
#include <string.h>

int main(int argc, char **argv)
{
    res_result *result;
    res_writer *writer;
    if (argc != 3)
        return 2;
    must(res_result_open(argv[1], NULL, &result, &err));
    must(res_writer_create(argv[2], NULL, &writer, &err));
    must(res_writer_copy(writer, result, NULL, &err));
    const res_attachment *whole = res_result_attachment(result, 0);
    static uint8_t bytes[4096];
    if (!whole || whole->content_bytes > sizeof bytes)
        return 1;
    for (uint64_t bit = 0; bit < 8 * whole->content_bytes; bit++) {
        res_attachment garbled = *whole;
        garbled.content = memcpy(bytes, whole->content, whole->content_bytes);
        bytes[bit / 8] ^= (uint8_t)(1U << bit % 8);
        must(res_writer_add_attachment(writer, &garbled, &err));
        garbled.content_bytes = bit / 8;
        must(res_writer_add_attachment(writer, &garbled, &err));
    }
    must(res_writer_finish(writer, &err));
    res_writer_destroy(writer);
    res_result_close(result);
    return 0;
}
