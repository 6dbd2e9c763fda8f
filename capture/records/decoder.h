/* Decodes the kernel's records into what a profile needs of them. */
#ifndef CAPTURE_RECORDS_DECODER_H
#define CAPTURE_RECORDS_DECODER_H

#include "capture/records/pipeline.h"
#include "support/hash.h"
#include "support/vec.h"

enum { RES_BUILD_ID_BYTES = 20 };

typedef enum res_record_kind {
    RES_RECORD_OTHER,   /* of a type that says nothing of where the time went */
    RES_RECORD_UNKNOWN, /* of a type that is newer than we are */
    RES_RECORD_SAMPLE,
    RES_RECORD_STRAY_SAMPLE,   /* of an event that was never declared */
    RES_RECORD_DEFERRED_CHAIN, /* its words are the addresses */
    RES_RECORD_MAP,
    RES_RECORD_NAME,
    RES_RECORD_FORK,
    RES_RECORD_EXIT,
    RES_RECORD_SWITCH,
    RES_RECORD_LOST,
    RES_RECORD_LOST_SAMPLES,
    RES_RECORD_THROTTLE,
    RES_RECORD_CGROUP,      /* its bytes are the path */
    RES_RECORD_THREAD_NAME, /* these two are never decoded, only inserted */
    RES_RECORD_USER_DATA
} res_record_kind;

/* Its words are the counter readings as (id, value), the call chain, the user registers and,
 * if its event has a payload, the raw data. Its bytes are the used part of the stack copy. */
typedef struct res_sample_record {
    uint64_t ip;
    uint64_t period;
    uint64_t cgroup_id; /* 0 if it has none */
    uint64_t weight;    /* these three only if its event has a payload */
    uint64_t data_source;
    uint32_t raw_size;
    uint32_t reading_count;
    uint32_t chain_count;
    uint32_t labels;
    int16_t unknown_marker; /* in its chain; 0 if there is none */
    bool is_deferred;       /* its chain ends in the cookie of the user frames */
    uint8_t register_abi;   /* PERF_SAMPLE_REGS_ABI_* */
    bool lists_call_sites;  /* the user chain holds calls, from the LBR, and no return addresses */
} res_sample_record;

/* Its bytes are the path. */
typedef struct res_map_record {
    uint64_t start;
    uint64_t size;
    uint64_t file_offset;
    uint64_t device;
    uint64_t inode;
    uint64_t inode_generation;
    uint8_t build_id[RES_BUILD_ID_BYTES];
    uint8_t build_id_size;
    bool is_data;
    struct res_cached_module *code; /* its file, if that was found when the record arrived */
} res_map_record;

typedef struct res_record {
    uint8_t kind;  /* a res_record_kind */
    uint16_t misc; /* PERF_RECORD_MISC_* */
    uint32_t attr; /* index in the decoder */
    int32_t pid;
    int32_t tid;
    int32_t cpu;
    uint32_t word_count;
    uint64_t time_ns; /* 0 if it has none, as in records that perf made up */
    const uint64_t *words;
    const void *bytes; /* for RES_RECORD_NAME, the name */
    size_t byte_count;
    struct res_record *next; /* for the queue that holds it */
    union {
        res_sample_record sample;
        res_map_record map;
        struct {
            int32_t pid;
            int32_t tid;
        } parent;
        uint64_t lost;
        uint64_t cgroup_id;
        uint64_t cookie;
        uint32_t unknown_type;
    };
} res_record;

typedef struct res_decoder_attr {
    struct perf_event_attr attr;
    uint32_t event;
    const struct res_payload *payload;
    uint32_t weight_event;
} res_decoder_attr;

/* A zeroed decoder reads our own byte order, and knows no events yet. */
typedef struct res_decoder {
    bool is_byte_swapped;
    RES_VEC(res_decoder_attr) attrs;
    res_map attr_by_id;
    RES_VEC(uint64_t) words;
} res_decoder;

void res_decoder_deinit(res_decoder *decoder);

RES_MUST_USE res_status res_decoder_add_attr(res_decoder *decoder, const res_pipeline_attr *attr,
                                             res_error *err);

/* *record points into `bytes` and into the decoder, until the next call. */
RES_MUST_USE res_status res_decode(res_decoder *decoder, const void *bytes, size_t size,
                                   res_record *record, res_error *err);

/* A copy with its words, and with its bytes unless they will stay where they are. The caller frees
 * it. NULL if memory runs out. */
res_record *res_record_copy(const res_record *record, bool bytes_stay);

static inline unsigned res_record_mode(const res_record *record)
{
    return record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

static inline const uint64_t *res_record_chain(const res_record *record)
{
    return record->words + 2 * (size_t)record->sample.reading_count;
}

static inline const uint64_t *res_record_registers(const res_record *record)
{
    return res_record_chain(record) + record->sample.chain_count;
}

static inline const uint8_t *res_record_raw(const res_record *record)
{
    return (const uint8_t *)(record->words + record->word_count -
                             (record->sample.raw_size + 7) / 8);
}

#endif
