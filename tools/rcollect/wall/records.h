/* What the draining thread tells the recorder's thread of wall-clock time. The first knows how long
 * each thread ran and waited, and the second knows the stacks. */
#ifndef RCOLLECT_WALL_RECORDS_H
#define RCOLLECT_WALL_RECORDS_H

#include "rcollect/agent/records.h"

/* Waits are classed by their length, from 16 microseconds to 134 milliseconds. */
enum {
    WALL_CLASSES_PER_DOUBLING = 4,
    WALL_CLASSES = 13 * WALL_CLASSES_PER_DOUBLING + 1,
    WALL_NO_CLASS = WALL_CLASSES
};

/* In place of the number of a system call. */
enum { WALL_NO_CALL = -1, WALL_KERNEL_THREAD = -2 };

/* A look at a blocked thread, of type AGENT_RECORD_WALL_LOOK. */
typedef struct wall_look {
    sample_start start; /* with the program counter */
    uint64_t sp;
    int16_t call;
    bool is_32_bit;
    uint16_t kernel_bytes; /* of text: a line for each kernel frame, innermost first */
    uint16_t stack_bytes;
    uint8_t content[]; /* the stack, and then that text */
} wall_look;

typedef enum wall_charge_kind {
    WALL_FOUND_WAIT,   /* to the stack of the look at `look_ns`, which then stands for its class */
    WALL_MISSED_WAITS, /* to the stack that stands for their class */
    WALL_READY,        /* to the stack of the thread's last sample on a CPU */
    WALL_RUNNING,      /* the same */
    WALL_UNSAMPLED,    /* running time that no sample stands for */
    WALL_UNSAMPLED_READY,
    WALL_THREAD_END /* no time: nothing more follows for this thread */
} wall_charge_kind;

/* A part of a thread's time, of type AGENT_RECORD_WALL_CHARGE. */
typedef struct wall_charge {
    sample_start start;
    uint64_t value_ns;
    uint64_t missed_ns; /* the part of a found wait's value that is of earlier, missed ones */
    uint64_t woken_ns;  /* besides the value: the part of missed waits that was spent ready */
    uint64_t look_ns;
    uint32_t kind; /* a wall_charge_kind */
    uint32_t wait_class;
} wall_charge;

#endif
