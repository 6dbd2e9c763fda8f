/* LLVM takes three times as long to load as rreport takes to start, so it is loaded on demand. Its
 * C interface is the same in every release, and the few calls that we need are declared here. */
#include "rreport/disassembler.h"

#include "support/text.h"

#include <ctype.h>
#include <dlfcn.h>
#include <elf.h>
#include <inttypes.h>

enum { OLDEST_LLVM = 14, NEWEST_LLVM = 40 };
enum { OPTION_HEX_NUMBERS = 2, OPTION_INTEL_SYNTAX = 4 };

/* Later releases take "+all". */
static const char ARM_FEATURES_OF_LLVM_14[] =
    "+v9.3a,+sve2-aes,+sve2-sm4,+sve2-sha3,+sve2-bitperm,+f32mm,+f64mm,+sme,+sme-f64,+sme-i64,"
    "+aes,+sha2,+sha3,+sm4,+fp16fml,+mte,+tme,+rand,+ls64,+spe";

void disassembler_close(disassembler *d)
{
    if (d->context)
        d->dispose(d->context);
    if (d->library)
        dlclose(d->library);
    *d = (disassembler){0};
}

static res_status load_library(disassembler *d, res_error *err)
{
    for (int version = NEWEST_LLVM; !d->library && version >= OLDEST_LLVM; version--) {
        char name[32];
        snprintf(name, sizeof name, "libLLVM-%d.so", version);
        d->library = dlopen(name, RTLD_LAZY | RTLD_NODELETE);
        d->version = version;
    }
    return d->library ? RES_OK
                      : res_fail(err, RES_E_UNSUPPORTED,
                                 "decoding instructions needs the library of LLVM %d or later, "
                                 "which Debian's package llvm-runtime installs",
                                 OLDEST_LLVM);
}

static bool register_target(const disassembler *d, const char *target)
{
    static const char *const parts[] = {"TargetInfo", "TargetMC", "Disassembler"};
    for (size_t i = 0; i < RES_COUNT_OF(parts); i++) {
        char name[64];
        snprintf(name, sizeof name, "LLVMInitialize%s%s", target, parts[i]);
        void (*initialize)(void) = dlsym(d->library, name);
        if (!initialize)
            return false;
        initialize();
    }
    return true;
}

res_status disassembler_prepare(disassembler *d, uint32_t machine, res_error *err)
{
    if (d->context && d->machine == machine)
        return RES_OK;
    if (machine != EM_X86_64 && machine != EM_AARCH64)
        return res_fail(err, RES_E_UNSUPPORTED, "the code is neither x86-64 nor AArch64");
    disassembler_close(d);
    RES_TRY(load_library(d, err));
    void *(*create)(const char *, const char *, const char *, void *, int, void *, void *) =
        dlsym(d->library, "LLVMCreateDisasmCPUFeatures");
    int (*set_options)(void *, uint64_t) = dlsym(d->library, "LLVMSetDisasmOptions");
    d->decode = dlsym(d->library, "LLVMDisasmInstruction");
    d->dispose = dlsym(d->library, "LLVMDisasmDispose");
    bool is_arm = machine == EM_AARCH64;
    const char *target = is_arm ? "AArch64" : "X86";
    const char *features = !is_arm ? "" : d->version == 14 ? ARM_FEATURES_OF_LLVM_14 : "+all";
    if (create && set_options && d->decode && d->dispose && register_target(d, target))
        d->context = create(is_arm ? "aarch64-linux-gnu" : "x86_64-linux-gnu", "", features, NULL,
                            0, NULL, NULL);
    if (!d->context)
        return res_fail(err, RES_E_UNSUPPORTED, "LLVM %d was built without %s", d->version, target);
    d->machine = machine;
    /* A change of syntax resets the other options. */
    if (!is_arm)
        set_options(d->context, OPTION_INTEL_SYNTAX);
    set_options(d->context, OPTION_HEX_NUMBERS);
    return RES_OK;
}

/* Leaves single spaces between words, and none around them. */
static void tidy_spaces(char *text)
{
    char *end = text;
    for (const char *at = text; *at; at++) {
        if (!isspace((unsigned char)*at))
            *end++ = *at;
        else if (end > text && end[-1] != ' ')
            *end++ = ' ';
    }
    end[end > text && end[-1] == ' ' ? -1 : 0] = '\0';
}

/* Whether the first word of `text` is among `words`, each of which has a space on both sides. */
static bool begins_with_one_of(const char *text, const char *words)
{
    char word[32];
    snprintf(word, sizeof word, " %.*s ", (int)strcspn(text, " ."), text);
    return strstr(words, word);
}

static const char *skip_prefixes(const char *text)
{
    while (begins_with_one_of(text, " lock rep repne notrack xacquire xrelease data16 addr32 rex64"
                                    " cs ds es fs gs ss ")) {
        text += strcspn(text, " ");
        text += *text == ' ';
    }
    return text;
}

static instruction_flow flow_of_x86(const char *text)
{
    if (begins_with_one_of(text, " call "))
        return FLOW_CALL;
    if (begins_with_one_of(text, " jmp "))
        return FLOW_JUMP;
    if (*text == 'j' || begins_with_one_of(text, " loop loope loopne xbegin "))
        return FLOW_BRANCH;
    return begins_with_one_of(text, " ret ") ? FLOW_RETURN : FLOW_ON;
}

static instruction_flow flow_of_arm(const char *text)
{
    if (begins_with_one_of(text, " bl blr blraa blraaz blrab blrabz "))
        return FLOW_CALL;
    if (res_text_starts_with(text, "b.") || begins_with_one_of(text, " bc cbz cbnz tbz tbnz "))
        return FLOW_BRANCH;
    if (begins_with_one_of(text, " b br braa braaz brab brabz "))
        return FLOW_JUMP;
    return begins_with_one_of(text, " ret retaa retab ") ? FLOW_RETURN : FLOW_ON;
}

/* LLVM gives the last operand as a distance from `base`. This makes it an address. */
static bool resolve_distance(decoded_instruction *out, uint64_t base)
{
    char *operand = strrchr(out->text, ' ');
    if (!operand || strchr(out->text, '['))
        return false;
    const char *number = operand + 1 + (operand[1] == '#');
    char *end;
    uint64_t distance = strtoull(number, &end, 0);
    if (end == number || *end)
        return false;
    out->target = base + distance;
    snprintf(operand, sizeof out->text - (size_t)(operand - out->text), " 0x%" PRIx64, out->target);
    return true;
}

void disassembler_decode(const disassembler *d, const uint8_t *bytes, size_t size, uint64_t address,
                         decoded_instruction *out)
{
    enum { LONGEST_X86 = 15, ARM_PAGE = 4096 };
    bool is_arm = d->machine == EM_AARCH64;
    *out = (decoded_instruction){0};
    size = size < LONGEST_X86 ? size : LONGEST_X86;
    /* LLVM takes some prefixes for instructions of their own. */
    do {
        size_t used = strlen(out->text);
        size_t taken = d->decode(d->context, bytes + out->size, size - out->size,
                                 address + out->size, out->text + used, sizeof out->text - used);
        out->size = taken ? out->size + (uint32_t)taken : 0;
        tidy_spaces(out->text);
    } while (out->size && !is_arm && !*skip_prefixes(out->text));
    if (!out->size)
        return;
    out->flow = is_arm ? flow_of_arm(out->text) : flow_of_x86(skip_prefixes(out->text));
    if (out->flow != FLOW_ON && out->flow != FLOW_RETURN)
        out->has_target = resolve_distance(out, is_arm ? address : address + out->size);
    else if (is_arm && begins_with_one_of(out->text, " adr ldr ldrsw prfm "))
        resolve_distance(out, address);
    else if (is_arm && begins_with_one_of(out->text, " adrp "))
        resolve_distance(out, address - address % ARM_PAGE);
}
