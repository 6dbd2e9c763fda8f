/* The memory that one run's command shares with us, and the variables that lead the agent there. */
#ifndef RCOLLECT_AGENT_MEMORY_H
#define RCOLLECT_AGENT_MEMORY_H

#include "agent/protocol.h"
#include "support/arena.h"
#include "support/vec.h"

#define AGENT_FILE "libresult-agent.so"
#define AGENT_MEMORY_NAME "result-agent"
#define AGENT_MEMORY_IN_MAPS "/memfd:" AGENT_MEMORY_NAME

/* A zeroed one is closed. */
typedef struct agent_memory {
    agent_shared_header *board;
    int fd;
    uint64_t origin_ns;
} agent_memory;

/* `reasons` are those for not recording at first. */
RES_MUST_USE res_status agent_memory_open(agent_memory *memory, uint64_t reasons, res_error *err);

void agent_memory_close(agent_memory *memory);

/* NULL on failure. */
agent_slot *agent_memory_map_slot(const agent_memory *memory, size_t index);

/* Unmaps a slot, empties it and offers it to the next thread. */
void agent_memory_free_slot(const agent_memory *memory, size_t index, agent_slot *slot);

/* The pause or resumption that held at a time. False if later ones have overwritten it. */
bool agent_memory_change_at(const agent_memory *memory, uint64_t time_ns, agent_change *change);

uint64_t agent_memory_observed_at(const agent_memory *memory, uint64_t time_ns);

/* NAME=VALUE texts, ending with NULL. A zeroed list is empty. */
typedef struct agent_variables {
    RES_VEC(char *) list;
    res_arena texts;
} agent_variables;

/* Finds the agent beside this program, and lists what to add to the command's environment. */
RES_MUST_USE res_status agent_variables_init(agent_variables *variables, const agent_memory *memory,
                                             bool preloads, res_error *err);

void agent_variables_deinit(agent_variables *variables);

#endif
