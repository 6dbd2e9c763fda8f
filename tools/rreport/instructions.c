#include "rreport/instructions.h"

#include "support/text.h"

#include <elf.h>

enum { SHOWN_BYTES = 8, LONGEST_LOOP = 2000 /* instructions */ };

/* What is known to begin an instruction, for each byte of a piece. */
enum { STARTS_RANGE = 1, WAS_SAMPLED = 2, IS_JUMPED_TO = 4 };

static int by_address(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const instruction *row = item;
    return address < row->address ? -1 : address - row->address >= row->size;
}

uint32_t instructions_find(const instruction_list *list, uint64_t address)
{
    const instruction *row =
        list->count ? bsearch(&address, list->items, list->count, sizeof *row, by_address) : NULL;
    return row ? (uint32_t)(row - list->items) : RES_NOT_FOUND;
}

/* ---- Decoding ---- */

static int by_target(const void *key, const void *item)
{
    return RES_COMPARE(*(const uint64_t *)key, ((const code_target *)item)->address);
}

static const char *spell_instruction(const code_piece *piece, const decoded_instruction *decoded,
                                     res_arena *arena)
{
    const code_target *target = decoded->has_target
                                    ? bsearch(&decoded->target, piece->targets, piece->target_count,
                                              sizeof *target, by_target)
                                    : NULL;
    return target ? res_arena_printf(arena, "%s <%.1000s>", decoded->text, target->function)
                  : res_arena_printf(arena, "%s", decoded->text);
}

static const char *spell_bytes(const uint8_t *bytes, size_t size, res_arena *arena)
{
    char text[3 * SHOWN_BYTES + 1] = "";
    for (size_t i = 0; i < size && i < SHOWN_BYTES; i++)
        snprintf(text + 3 * i, sizeof text - 3 * i, " %02x", bytes[i]);
    return res_arena_printf(arena, "(%zu byte%s not decoded:%s%s)", size, res_plural(size), text,
                            size > SHOWN_BYTES ? " ..." : "");
}

/* A sample inside an instruction shows that these bytes are not what the CPU ran. But code does
 * jump past a lock prefix, and other profilers name a call by its last byte. */
static bool is_out_of_step(const decoded_instruction *decoded, const uint8_t *marks)
{
    size_t first = res_text_starts_with(decoded->text, "lock ") ? 2 : 1;
    for (size_t i = first; i + (decoded->flow == FLOW_CALL) < decoded->size; i++) {
        if (marks[i] & WAS_SAMPLED)
            return true;
    }
    return false;
}

/* After bytes of unknown length, x86 code can be trusted again only at a known start. */
static uint32_t measure_undecoded(const code_piece *piece, const uint8_t *marks, size_t at)
{
    size_t end = at + 1;
    while (end < piece->size && (piece->machine == EM_AARCH64 ? end % 4 != 0 : !marks[end]))
        end++;
    return (uint32_t)(end - at);
}

static res_status add_row(instruction_list *list, const disassembler *decoder,
                          const code_piece *piece, uint8_t *marks, size_t at, res_arena *arena,
                          res_error *err)
{
    decoded_instruction decoded;
    instruction row = {piece->address + at, .target_index = RES_NOT_FOUND, .loop = RES_NOT_FOUND};
    disassembler_decode(decoder, piece->bytes + at, piece->size - at, row.address, &decoded);
    row.is_undecoded =
        !decoded.size || (piece->machine == EM_X86_64 && is_out_of_step(&decoded, marks + at));
    if (row.is_undecoded) {
        row.size = measure_undecoded(piece, marks, at);
        row.text = spell_bytes(piece->bytes + at, row.size, arena);
    } else {
        row.size = decoded.size;
        row.flow = decoded.flow;
        row.has_target = decoded.has_target;
        row.target = decoded.target;
        row.text = spell_instruction(piece, &decoded, arena);
    }
    if (row.has_target && row.target - piece->address < piece->size)
        marks[row.target - piece->address] |= IS_JUMPED_TO;
    return row.text ? res_vec_push(list, row, err) : res_fail_memory(err);
}

static void link_rows(instruction_list *list, const code_piece *piece)
{
    const code_range *range = piece->ranges;
    uint64_t range_end = piece->address + range->size;
    for (instruction *row = list->items; row < list->items + list->count; row++) {
        while (row->address >= range_end)
            range_end += (++range)->size;
        row->frame = range->frame;
        if (row->has_target && row->flow != FLOW_CALL)
            row->target_index = instructions_find(list, row->target);
        if (row->target_index != RES_NOT_FOUND)
            list->items[row->target_index].is_target = true;
    }
}

/* ---- Loops ---- */

/* Compilers move rare paths to the end and jump back from there. That is a loop only if the code
 * that it jumps to leads to it again. */
static bool closes_loop(const instruction *rows, uint32_t last)
{
    uint32_t first = rows[last].target_index;
    if (first > last || last - first >= LONGEST_LOOP)
        return false;
    bool is_reached[LONGEST_LOOP];
    memset(is_reached, 0, last - first + 1);
    is_reached[0] = true;
    for (uint32_t i = first; i < last; i++) {
        if (!is_reached[i - first])
            continue;
        if (rows[i].flow != FLOW_JUMP && rows[i].flow != FLOW_RETURN)
            is_reached[i + 1 - first] = true;
        if (rows[i].target_index > i && rows[i].target_index <= last)
            is_reached[rows[i].target_index - first] = true;
    }
    return is_reached[last - first];
}

static void find_loops(instruction_list *list)
{
    instruction *rows = list->items;
    for (uint32_t last = 0; last < list->count; last++) {
        if (!closes_loop(rows, last))
            continue;
        uint32_t first = rows[last].target_index;
        for (uint32_t i = first; i <= last; i++) {
            uint32_t known = rows[i].loop;
            if (known == RES_NOT_FOUND || last - first < known - rows[known].target_index)
                rows[i].loop = last;
        }
    }
}

res_status instructions_decode(instruction_list *list, disassembler *decoder,
                               const code_piece *piece, const res_ids *sampled, res_arena *arena,
                               res_error *err)
{
    RES_AUTO_FREE uint8_t *marks = NULL;
    RES_TRY(disassembler_prepare(decoder, piece->machine, err));
    RES_TRY(res_allocate(&marks, piece->size + 1, err));
    for (size_t i = 0, at = 0; i < piece->range_count; at += piece->ranges[i++].size)
        marks[at] |= STARTS_RANGE;
    for (size_t i = 0; i < sampled->count; i++)
        marks[sampled->items[i]] |= WAS_SAMPLED;
    for (size_t at = 0; at < piece->size; at += list->items[list->count - 1].size)
        RES_TRY(add_row(list, decoder, piece, marks, at, arena, err));
    link_rows(list, piece);
    find_loops(list);
    return RES_OK;
}
