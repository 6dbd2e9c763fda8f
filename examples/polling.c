/* A loop that polls a queue, as DPDK programs do, and marks the polls that found nothing.
 * Usage: polling [BURSTS] */
#include <result/task.h>

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

enum { DEFAULT_BURSTS = 20000, POLLS_PER_BURST = 100, BURST_SIZE = 32, ROUNDS_PER_POLL = 50 };

static volatile uint64_t checksum = 1;

static inline void spend(unsigned rounds)
{
    for (unsigned i = 0; i < rounds; i++)
        checksum = checksum * 31 + i;
}

/* Stands in for rte_eth_rx_burst: one poll in a hundred brings packets. */
static NOINLINE unsigned receive_burst(void)
{
    static unsigned polls;
    spend(ROUNDS_PER_POLL);
    return ++polls % POLLS_PER_BURST ? 0 : BURST_SIZE;
}

static NOINLINE void forward(unsigned packets)
{
    spend(packets * ROUNDS_PER_POLL);
}

int main(int argc, char **argv)
{
    unsigned long wanted = argc > 1 ? strtoul(argv[1], NULL, 10) : DEFAULT_BURSTS;
    bool is_idle = false;
    for (unsigned long bursts = 0; bursts < wanted;) {
        unsigned packets = receive_burst();
        /* One task spans a whole stretch of empty polls, so a single poll pays nothing for it. */
        if (!packets && !is_idle)
            res_task_begin("port 0", "wasted polls");
        if (packets && is_idle)
            res_task_end();
        is_idle = !packets;
        if (packets) {
            forward(packets);
            bursts++;
        }
    }
    printf("forwarded %lu bursts\n", wanted);
    return 0;
}
