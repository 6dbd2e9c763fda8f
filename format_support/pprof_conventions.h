/* What the pprof importer and exporter agree on, so that a profile comes back as it went in. */
#ifndef FORMAT_SUPPORT_PPROF_CONVENTIONS_H
#define FORMAT_SUPPORT_PPROF_CONVENTIONS_H

#define RES_PPROF_KERNEL "[kernel.kallsyms]"

/* The labels that stand for a sample's thread. */
#define RES_PPROF_LABEL_THREAD "thread"
#define RES_PPROF_LABEL_PROCESS "process"
#define RES_PPROF_LABEL_TID "tid"
#define RES_PPROF_LABEL_PID "pid"

/* The comments that mean something to an import too. */
#define RES_PPROF_SAYS_NO_KERNEL "Kernel mode was left out"
#define RES_PPROF_SAYS_PARTIAL "Partial: the recording is damaged or unfinished"

/* Properties of an imported run, for fields that the model has no place for. */
#define RES_PPROF_COMMENT "pprof.comment"
#define RES_PPROF_DOC_URL "pprof.doc_url"
#define RES_PPROF_DROP_FRAMES "pprof.drop_frames"
#define RES_PPROF_KEEP_FRAMES "pprof.keep_frames"
#define RES_PPROF_PERIOD "pprof.period"
#define RES_PPROF_PERIOD_TYPE "pprof.period_type"
#define RES_PPROF_PERIOD_UNIT "pprof.period_unit"

/* Every imported run has this one. pprof demangles and shortens a name that is repeated as the
 * function's system name, and shows any other verbatim. */
#define RES_PPROF_NAMES "pprof.names"
#define RES_PPROF_NAMES_REPEATED "repeated"
#define RES_PPROF_NAMES_VERBATIM "verbatim"

#endif
