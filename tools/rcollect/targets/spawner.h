/* A small copy of rcollect that creates the processes of commands.
 *
 * A process's peak resident memory starts at what it was forked with, and exec keeps it. rcollect
 * grows as it reads symbols, so its own children would report its size and not the command's. */
#ifndef RCOLLECT_TARGETS_SPAWNER_H
#define RCOLLECT_TARGETS_SPAWNER_H

#include <sys/types.h>

/* A zeroed one is not running. */
typedef struct process_spawner {
    pid_t pid;
    int socket;
} process_spawner;

/* What a new process does. It never returns. Both lists end with NULL. */
typedef void spawned_main(int socket, char *const *words, char *const *variables,
                          const void *context);

/* New processes see our memory, and so `context`, as it is now. The spawner ends when we do. */
void spawner_start(process_spawner *spawner, spawned_main *run, const void *context);
void spawner_stop(process_spawner *spawner);

/* Creates a child of ours, which gets the second of two connected sockets. `variables` may be NULL.
 * Returns -1 if the spawner cannot, as under qemu-user; nothing was then sent on the sockets. */
pid_t spawner_spawn(const process_spawner *spawner, const int sockets[2], char *const *words,
                    char *const *variables);

#endif
