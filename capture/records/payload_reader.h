/* Gives the samples of one run the labels and weights that their payloads hold. */
#ifndef CAPTURE_RECORDS_PAYLOAD_READER_H
#define CAPTURE_RECORDS_PAYLOAD_READER_H

#include "capture/records/decoder.h"
#include "capture/records/payloads.h"
#include "support/pool.h"

/* Beyond these, a label is "[other]": each combination costs a sum for each stack. */
enum { RES_MOST_FIELD_VALUES = 10000, RES_MOST_FIELD_COMBINATIONS = 100000 };

/* A zeroed one has seen no sample. */
typedef struct res_payload_reader {
    struct res_field_tally {
        const char *name;
        res_pool values;
        uint64_t samples_past_limit;
    } fields[RES_MOST_FIELD_LABELS];
    res_pool combinations;
    res_ids labels_by_combination;
    RES_VEC(uint64_t) magnitudes; /* by event: the sum of its weights without their signs */

    uint64_t samples_past_combinations;
    uint64_t stores;
    uint64_t short_samples;
    uint64_t negative_weights;
    uint64_t huge_weights;
    bool has_scaled_weights;
} res_payload_reader;

void res_payload_reader_deinit(res_payload_reader *reader);

/* `sample` is that of the record's own event, with its period. This extends its labels, and makes
 * *weight the sample of its weight, whose event is RES_PIPELINE_NO_EVENT if there is none. */
RES_MUST_USE res_status res_payload_read(res_payload_reader *reader, const res_pipeline_opts *opts,
                                         const res_decoder_attr *attr, const res_record *record,
                                         res_sample *sample, res_sample *weight, res_error *err);

/* Notes what was left out or estimated. */
RES_MUST_USE res_status res_payload_reader_note(const res_payload_reader *reader,
                                                const res_pipeline_opts *opts, res_error *err);

#endif
