#include "rreport/html_packed.h"

enum { DIGIT_BITS = 5, GOES_ON = 1 << DIGIT_BITS, MOST_DIGITS = 13 };

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void html_packed_deinit(html_packed *list)
{
    res_vec_deinit(&list->digits);
}

void html_pack(html_packed *list, uint64_t number)
{
    res_bytes *digits = &list->digits;
    if (res_vec_reserve(digits, MOST_DIGITS, NULL) != RES_OK) {
        list->lacked_memory = true;
        return;
    }
    for (; number >= GOES_ON; number >>= DIGIT_BITS)
        digits->items[digits->count++] = (uint8_t)alphabet[GOES_ON | number % GOES_ON];
    digits->items[digits->count++] = (uint8_t)alphabet[number];
}

size_t html_packed_size(uint64_t number)
{
    size_t size = 1;
    for (; number >= GOES_ON; number >>= DIGIT_BITS)
        size++;
    return size;
}

/* The lowest bit is the sign: 0, -1, 1, -2 and so on. */
void html_pack_signed(html_packed *list, int64_t number)
{
    html_pack(list, number < 0 ? ~((uint64_t)number << 1) : (uint64_t)number << 1);
}

void html_add_packed(page *p, const char *key, const html_packed *list)
{
    p->json.lacked_memory |= list->lacked_memory;
    res_json_literal(&p->json, key, "\"");
    if (list->digits.count)
        fwrite(list->digits.items, 1, list->digits.count, p->json.out);
    putc('"', p->json.out);
}
