/* The table of other tools' formats. A row is all that a new one needs besides its own code: the
 * declarations, the tools' options and help, and a fuzz target follow from it. */
#ifndef LIBCONVERT_FORMATS_H
#define LIBCONVERT_FORMATS_H

#include "format_support/exporter.h"
#include "format_support/importer.h"

/* A row is DIRECTION(name, flags, description, usual extension, other extensions...).
 * IN needs res_NAME_recognise and res_NAME_import, OUT needs res_NAME_export, and BOTH all three.
 * Recognisers are asked in this order, so the surest come first. */
#define RES_FORMATS(IN, OUT, BOTH)                                                                 \
    BOTH(perf, RES_FORMAT_TIMELINE | RES_FORMAT_BINARY, "perf.data", ".perf.data", ".data",        \
         ".perf")                                                                                  \
    IN(jfr, RES_FORMAT_TIMELINE | RES_FORMAT_BINARY, "Java Flight Recorder", ".jfr")               \
    BOTH(pprof, RES_FORMAT_BINARY, "pprof's profile.proto", ".pb.gz", ".pprof", ".pprof.gz",       \
         ".pb")                                                                                    \
    IN(heapprofile, 0, "V8's sampling heap profiles", ".heapprofile")                              \
    IN(cpuprofile, RES_FORMAT_TIMELINE, "V8's CPU profiles", ".cpuprofile")                        \
    BOTH(speedscope, RES_FORMAT_TIMELINE, "speedscope's JSON", ".speedscope.json", ".speedscope")  \
    IN(hyperfine, 0, "hyperfine's JSON", ".json")                                                  \
    IN(gbench, 0, "Google Benchmark's JSON", ".json")                                              \
    IN(callgrind, 0, "the files of Callgrind and Cachegrind", ".out")                              \
    IN(perfscript, RES_FORMAT_TIMELINE, "the text of perf script", ".txt")                         \
    IN(vtune, 0, "VTune's results and reports", ".csv")                                            \
    IN(perfstat, 0, "the output of perf stat", ".csv")                                             \
    BOTH(folded, 0, "folded stacks", ".folded", ".collapsed")                                      \
    BOTH(csv, 0, "a table of functions or stacks", ".csv")                                         \
    OUT(firefox, RES_FORMAT_TIMELINE, "Firefox Profiler JSON", ".json")                            \
    OUT(svg, 0, "a flame graph", ".svg")

/* For the rows that a use of the table has no interest in. */
#define RES_NO_FORMAT(...)

#define RES_IMPORTER_OF_ROW(name, ...) RES_DECLARE_IMPORTER(name);
#define RES_EXPORTER_OF_ROW(name, ...) RES_DECLARE_EXPORTER(name);
RES_FORMATS(RES_IMPORTER_OF_ROW, RES_NO_FORMAT, RES_IMPORTER_OF_ROW)
RES_FORMATS(RES_NO_FORMAT, RES_EXPORTER_OF_ROW, RES_EXPORTER_OF_ROW)

#endif
