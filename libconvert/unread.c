#include "libconvert/unread.h"

#include "support/advice.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { HEAD_BYTES = 16 << 10 };

#define TEXT "(?:\\xef\\xbb\\xbf)?\\s*+"
#define JSON_WITH(keys) TEXT "\\{\\s*(?=\").*?\"(?:" keys ")\"\\s*:"
#define LENGTH "[\\x80-\\xff]{0,4}[\\x01-\\x7f]" /* of a protobuf field that is not empty */
/* After the line and any comments, there is neither a table's header nor a folded stack. */
#define NO_TABLE_FOLLOWS "(?!(?:[^\\n]*+\\s++#)*+[^\\n]*+\\s++[^\\s\\d][^\\s,;]*+[,;\\t])"
#define BY_PPROF "convert it with: go tool pprof -proto -output=new.pb.gz [PROGRAM] FILE"

/* Each pattern is matched at the start of the file. */
static const struct {
    const char *pattern;
    const char *message;
    bool is_weak; /* a program's output, which may stand above the report of its profiler */
} signatures[] = {
    {"\\x7fELF", "not a profile: it is a program; " RES_ADVICE_RECORD},
    {"\\xfd7zXZ", "it is packed with xz; unpack it first"},
    {"BZh\\d1AY", "it is packed with bzip2; unpack it first"},
    {"PK\\x03\\x04", "it is a zip archive or a workbook; unpack it, or save it as CSV"},
    {".{257}ustar(?:\\x00|  \\x00)", "it is a tar archive; unpack it first"},
    {TEXT "(?:[^\\n]*\\n){0,80}?(?:(?:# )?Samples: \\S+ +of events? '" NO_TABLE_FOLLOWS
          "|# +(?:Overhead|Children) +(?:Self|Samples|Period|Command|Shared|Symbol))",
     "it is the text of perf report, which has only rounded shares; give the perf.data itself, or "
     "the text of perf script"},
    {TEXT "(?i)(?:<[?!].*?)?<(?:svg|(?:!doctype )?html)(?:\\s++(?:[\\w:]+=|public)|\\s*>\\s*<)",
     "it is an SVG or HTML page, such as a flame graph, which is a picture of a profile; give the "
     "folded stacks or the recording that it was drawn from"},
    {JSON_WITH("preprocessedProfileVersion|stackwalk|breakpadId"),
     "it is a profile of the Firefox Profiler or samply, which is not read; give the perf.data "
     "that it was made from, or record the program again"},
    {TEXT "\\{\\s*\"snapshot\"\\s*:\\s*\\{",
     "it is a heap snapshot of V8, which holds objects and not the code that made them; record "
     "with node --heap-prof, or with Chrome's allocation sampling"},
    {JSON_WITH("traceEvents") "|" TEXT "\\[\\s*\\{.*?\"ph\"\\s*:",
     "it is a trace in Chrome's trace event format, which is not read; for JavaScript, record a "
     ".cpuprofile, as with node --cpu-prof, or open the trace in speedscope and export it"},
    /* OpenTelemetry has no signature. It begins with a resource or with its dictionary, whose
     * fields do not fit pprof's first two. */
    {"\\x0a" LENGTH "(?:\\x0a" LENGTH "\\x0a" LENGTH "\\x0a.[\\w.]+|\\x0a\\x00)?\\x12"
     "|\\x12" LENGTH "[\\x22\\x2a\\x32\\x3a]|\\x12[\\x80-\\xff]" LENGTH "\\x0a\\x00"
     "|" TEXT "\\{\\s*\"resource_?[Pp]rofiles\"",
     "it is an OpenTelemetry profile, which is not read, since its schema still changes; have the "
     "collector or the backend export pprof"},
    /* The words 0, 3 and 0, of either width and byte order. */
    {"\\x00{4}\\x03\\x00{7}|\\x00{7}\\x03\\x00{4}|\\x00{8}\\x03\\x00{15}|\\x00{15}\\x03\\x00{8}",
     "it is a CPU profile of gperftools; " BY_PPROF},
    {"heap profile: |--- (?:heapz |contention|mutex:|threadz )"
     "|(?:goroutine|threadcreate) profile: total ",
     "it is a text profile of gperftools or Go; " BY_PPROF},
    {"heap_v2/\\d", "it is a heap profile of jemalloc; convert it with: jeprof --collapsed PROGRAM "
                    "FILE > heap.folded"},
    {"[\\xfb{](?:[\\xa9)]\\x03|[\\xa8(]\\x03\\x00{3})",
     "it is a pstats file of Python's cProfile, which has no stacks; convert it with: "
     "pyprof2calltree -i FILE -o callgrind.out, or record with py-spy -f speedscope"},
    {TEXT "<\\?xml[^>]*>\\s*<root>\\s*<rdmgr>",
     "it only describes a VTune result; give the whole result folder, or its " RES_VTUNE_DATABASE},
    {TEXT "(?:[^\\n]*\\n){0,80}?Benchmark +Time +CPU +Iterations",
     "it is the console table of Google Benchmark, which is rounded; run it with "
     "--benchmark_out=FILE.json",
     true},
    {TEXT "command,mean,stddev,median,|" TEXT "Benchmark #?1: [^\\n]*\\n +Time \\(",
     "it is a summary of hyperfine, which has no single runs; write them with --export-json", true},
    {"Nettrace[\\x14\\x00]\\x00",
     "it is a .NET trace; convert it with: dotnet-trace convert --format speedscope"},
};

RES_DEFINE_SCOPED(pcre2_code, pcre2_code_free)
RES_DEFINE_SCOPED(pcre2_match_data, pcre2_match_data_free)

res_status res_refuse_unread(const res_input *input, bool is_weak, res_error *err)
{
    size_t size = input->size < HEAD_BYTES ? input->size : HEAD_BYTES;
    RES_SCOPED(pcre2_match_data_free_scoped)
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    for (size_t i = 0; i < RES_COUNT_OF(signatures); i++) {
        if (signatures[i].is_weak != is_weak)
            continue;
        int error;
        size_t offset;
        RES_SCOPED(pcre2_code_free_scoped)
        pcre2_code *code = pcre2_compile((PCRE2_SPTR)signatures[i].pattern, PCRE2_ZERO_TERMINATED,
                                         PCRE2_ANCHORED | PCRE2_DOTALL, &error, &offset, NULL);
        int found = code && match ? pcre2_match(code, input->bytes, size, 0, 0, match, NULL)
                                  : PCRE2_ERROR_NOMEMORY;
        if (found == PCRE2_ERROR_NOMEMORY)
            return res_fail_memory(err);
        if (found >= 0)
            return res_fail(err, RES_E_FORMAT, "%s: %s", input->name, signatures[i].message);
    }
    return RES_OK;
}
