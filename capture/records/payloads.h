/* Chooses what to keep of a sample beyond its period and stack: the fields of a tracepoint that the
 * user has named, or the level and latency of a load. Both become labels, and a weight that is an
 * event of its own. */
#ifndef CAPTURE_RECORDS_PAYLOADS_H
#define CAPTURE_RECORDS_PAYLOADS_H

#include "capture/records/trace_fields.h"

#include <linux/perf_event.h>
#include <result/writer.h>

enum { RES_MOST_FIELD_LABELS = 8 };

/* What is kept of one event's samples. */
typedef struct res_payload {
    bool is_load;
    /* In the order in which they were asked for. One that the tracepoint lacks has no name. */
    res_trace_field labels[RES_MOST_FIELD_LABELS];
    res_trace_field weight;
    const char *weight_name; /* of its event; NULL if there is none */
    const char *weight_unit;
    bool period_is_weight; /* the tracepoint counts this field, and not its occurrences */
} res_payload;

/* The same for any event that samples loads. */
extern const res_payload res_load_payload;

/* Whether the event's samples may hold the level and latency of a load. */
bool res_perf_may_sample_loads(const struct perf_event_attr *attr);

/* The fields that the user has asked for. A zeroed request is for none. */
typedef struct res_field_request {
    struct res_wanted_field {
        const char *name;
        bool is_found;
    } labels[RES_MOST_FIELD_LABELS], weight;
    size_t label_count;
    const char *weight_unit;
    RES_VEC(const char *) offered; /* the first few of the tracepoints' fields, for a message */
    size_t tracepoint_count;
    size_t format_bytes;
    res_arena arena;
} res_field_request;

/* `labels` is a list with commas, and `weight` is NAME or NAME:UNIT. Either may be NULL. */
RES_MUST_USE res_status res_field_request_init(res_field_request *request, const char *labels,
                                               const char *weight, res_error *err);

void res_field_request_deinit(res_field_request *request);

static inline bool res_field_request_is_empty(const res_field_request *request)
{
    return !request->label_count && !request->weight.name;
}

/* Looks for the fields in one tracepoint's format. *out lives as long as the request, and is left
 * as it is if the tracepoint has none of them. */
RES_MUST_USE res_status res_field_request_match(res_field_request *request, const char *event_name,
                                                const char *format, const res_payload **out,
                                                res_error *err);

/* Fails if no tracepoint had one of the fields. */
RES_MUST_USE res_status res_field_request_check(const res_field_request *request, res_error *err);

/* Adds the events of weights to a run, after its other events. */
typedef struct res_weight_events {
    res_writer *writer;
    uint32_t run;
    bool wants_default; /* the first weight of a tracepoint is the event to show first */
    uint32_t latency;   /* which all events of loads share; 0 until it is added */
} res_weight_events;

/* `payload` may be NULL. *index is left as it is unless the payload has a weight. */
RES_MUST_USE res_status res_weight_events_add(res_weight_events *events, const res_payload *payload,
                                              const struct perf_event_attr *attr, uint32_t *index,
                                              res_error *err);

#endif
