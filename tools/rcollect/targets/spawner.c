#include "rcollect/targets/spawner.h"

#include "rcollect/options.h"
#include "rcollect/system.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* A request is one byte that carries a descriptor. */
typedef struct spawn_request {
    char byte;
    struct iovec data;
    struct msghdr message;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
} spawn_request;

static void request_init(spawn_request *request)
{
    *request = (spawn_request){.data = {&request->byte, 1}};
    request->message = (struct msghdr){.msg_iov = &request->data,
                                       .msg_iovlen = 1,
                                       .msg_control = request->control,
                                       .msg_controllen = sizeof request->control};
}

static bool receive_all(int socket, void *bytes, size_t size)
{
    ssize_t got = 1;
    for (size_t done = 0; done < size && got > 0; done += (size_t)got)
        got = recv(socket, (char *)bytes + done, size - done, 0);
    return got > 0;
}

/* A process that has died takes nothing, and its exit status tells of it. */
static void send_all(int socket, const void *bytes, size_t size)
{
    ssize_t sent = 1;
    for (size_t done = 0; done < size && sent > 0; done += (size_t)sent)
        sent = send(socket, (const char *)bytes + done, size - done, MSG_NOSIGNAL);
}

static void send_list(int socket, char *const *texts)
{
    size_t count = 0;
    while (texts && texts[count])
        count++;
    send_all(socket, &count, sizeof count);
    for (size_t i = 0; i < count; i++) {
        size_t size = strlen(texts[i]) + 1;
        send_all(socket, &size, sizeof size);
        send_all(socket, texts[i], size);
    }
}

/* In the new process, which exits if the list does not arrive. */
static char **receive_list(int socket)
{
    size_t count;
    char **texts =
        receive_all(socket, &count, sizeof count) ? calloc(count + 1, sizeof *texts) : NULL;
    if (!texts)
        _exit(STATUS_OWN_FAILURE);
    for (size_t i = 0, size; i < count; i++) {
        texts[i] = receive_all(socket, &size, sizeof size) ? malloc(size) : NULL;
        if (!texts[i] || !receive_all(socket, texts[i], size))
            _exit(STATUS_OWN_FAILURE);
    }
    return texts;
}

static _Noreturn void serve(int socket, spawned_main *run, const void *context)
{
    /* Those who look for rcollect by its name must find the one that records. */
    prctl(PR_SET_NAME, "spawner");
    for (;;) {
        spawn_request request;
        request_init(&request);
        if (recvmsg(socket, &request.message, MSG_CMSG_CLOEXEC) != 1 ||
            !CMSG_FIRSTHDR(&request.message))
            _exit(0);
        int passed;
        memcpy(&passed, CMSG_DATA(CMSG_FIRSTHDR(&request.message)), sizeof passed);
        pid_t pid = (pid_t)syscall(SYS_clone, CLONE_PARENT | SIGCHLD, NULL, NULL, NULL, NULL);
        if (pid == 0) {
            close(socket);
            prctl(PR_SET_NAME, "rcollect");
            char **words = receive_list(passed);
            run(passed, words, receive_list(passed), context);
        }
        close(passed);
        send_all(socket, &pid, sizeof pid);
    }
}

void spawner_start(process_spawner *spawner, spawned_main *run, const void *context)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        serve(ends[1], run, context);
    }
    close(ends[1]);
    if (pid < 0)
        close(ends[0]);
    else
        *spawner = (process_spawner){pid, ends[0]};
}

void spawner_stop(process_spawner *spawner)
{
    if (!spawner->pid)
        return;
    kill(spawner->pid, SIGKILL);
    waitpid(spawner->pid, NULL, 0);
    system_close(&spawner->socket);
    spawner->pid = 0;
}

pid_t spawner_spawn(const process_spawner *spawner, const int sockets[2], char *const *words,
                    char *const *variables)
{
    spawn_request request;
    request_init(&request);
    struct cmsghdr *header = CMSG_FIRSTHDR(&request.message);
    *header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &sockets[1], sizeof(int));
    pid_t pid;
    if (!spawner->pid || sendmsg(spawner->socket, &request.message, MSG_NOSIGNAL) != 1 ||
        !receive_all(spawner->socket, &pid, sizeof pid) || pid < 0)
        return -1;
    send_list(sockets[0], words);
    send_list(sockets[0], variables);
    return pid;
}
