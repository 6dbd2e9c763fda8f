/* libFuzzer's entry points: fuzzer --target=NAME [LIBFUZZER OPTION...] FOLDER...
 *
 * Changing a protobuf message byte by byte mostly breaks its lengths, so such targets get a mutator
 * that changes one field and writes the lengths anew. */
#include "fuzz.h"

#include "support/hash.h"
#include "support/text.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t max_size);

enum { MAX_NESTING = 6, GROWTH_BYTES = 16 };

static const fuzz_target *target;

int LLVMFuzzerInitialize(int *argc, char ***argv) /* NOLINT(readability-non-const-parameter) */
{
    static const char option[] = "--target=";
    bool is_named = *argc > 1 && res_text_starts_with((*argv)[1], option);
    target = fuzz_target_find(is_named ? (*argv)[1] + strlen(option) : "");
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    target->run(bytes, size);
    return 0;
}

static uint64_t pick(uint64_t *state, uint64_t bound)
{
    return res_hash_pair(++*state, 0x5eed) % bound;
}

static void put_bytes(res_bytes *out, const uint8_t *bytes, size_t size)
{
    FUZZ_MUST(res_vec_append(out, bytes, size, &err));
}

static void put_varint(res_bytes *out, uint64_t value)
{
    for (; value > 0x7f; value >>= 7)
        put_bytes(out, &(uint8_t){(uint8_t)(value | 0x80)}, 1);
    put_bytes(out, &(uint8_t){(uint8_t)value}, 1);
}

static void put_field(res_bytes *out, fuzz_field field)
{
    put_varint(out, field.tag);
    if ((field.tag & 7) == FUZZ_VARINT)
        put_varint(out, field.number);
    if ((field.tag & 7) == FUZZ_DELIMITED)
        put_varint(out, field.content.left);
    put_bytes(out, field.content.at, field.content.left);
}

/* A neighbour, a small number, or one at the edge of some width. */
static uint64_t other_number(uint64_t number, uint64_t *state)
{
    static const unsigned widths[] = {8, 12, 16, 20, 28, 31, 32, 33, 53, 62, 63};
    uint64_t base[] = {number, 2, 0, UINT64_C(1) << widths[pick(state, RES_COUNT_OF(widths))]};
    return base[pick(state, RES_COUNT_OF(base))] + pick(state, 5) - 2;
}

static void mutate_column(res_bytes *out, fuzz_bytes in, uint64_t *state)
{
    const uint8_t *chosen = in.at + pick(state, in.left + 1);
    for (uint64_t number; in.left;) {
        const uint8_t *start = in.at;
        fuzz_take_varint(&in, &number);
        put_varint(out, start <= chosen && chosen < in.at ? other_number(number, state) : number);
    }
}

static void mutate_bytes(res_bytes *out, fuzz_bytes in)
{
    put_bytes(out, in.at, in.left);
    FUZZ_MUST(res_vec_reserve(out, GROWTH_BYTES, &err));
    out->count = LLVMFuzzerMutate(out->items, out->count, out->count + GROWTH_BYTES);
}

/* 0 unless the bytes are a whole message. */
static size_t count_fields(fuzz_bytes in)
{
    size_t count = 0;
    for (fuzz_field field; in.left; count++) {
        if (!fuzz_take_field(&in, &field))
            return 0;
    }
    return count;
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING bounds it. */
static void mutate(res_bytes *out, fuzz_bytes in, unsigned nesting, uint64_t *state)
{
    size_t count = nesting < MAX_NESTING ? count_fields(in) : 0;
    if (count == 0 || pick(state, 16) == 0) {
        if (nesting && pick(state, 2))
            mutate_column(out, in, state);
        else
            mutate_bytes(out, in);
        return;
    }
    size_t chosen = pick(state, count);
    fuzz_field field;
    for (size_t i = 0; fuzz_take_field(&in, &field); i++) {
        RES_AUTO_VEC res_bytes content = {0};
        uint64_t change = i == chosen ? pick(state, 16) : UINT64_MAX;
        if (change == 0)
            continue;
        if (change == 1) {
            put_field(out, field);
        } else if (change == 2) {
            put_field(out, (fuzz_field){(1 + pick(state, 20)) << 3, other_number(0, state)});
        } else if (i == chosen && (field.tag & 7) == FUZZ_DELIMITED) {
            mutate(&content, field.content, nesting + 1, state);
            field.content = (fuzz_bytes){content.items, content.count};
        } else if (i == chosen) {
            field.number = other_number(field.number, state);
        }
        put_field(out, field);
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t max_size, unsigned seed)
{
    if (target->run == fuzz_chunks || target->run == fuzz_pprof) {
        RES_AUTO_VEC res_bytes changed = {0};
        mutate(&changed, (fuzz_bytes){bytes, size}, 0, &(uint64_t){(uint64_t)seed << 32});
        if (changed.count && changed.count <= max_size) {
            memcpy(bytes, changed.items, changed.count);
            return changed.count;
        }
    }
    return LLVMFuzzerMutate(bytes, size, max_size);
}
