// The Python processes that port, one for each thread that is waiting for an answer.
// Each has the other end of an unnamed socket pair, and ends when this process does.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "layer.h"

typedef struct Porter {
    struct Porter *next;
    int socket;
    ino_t inode;
    bool is_busy;
} Porter;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Porter *porters;
static Message said;
static char *command;

static ino_t inode_of(int socket) {
    struct stat status;
    return !fstat(socket, &status) && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

// A daemon closes all descriptors, and its own files then take their numbers.
static bool has_socket(const Porter *porter) { return inode_of(porter->socket) == porter->inode; }

// `command` has a shell start the porter and leave, so that the application has no child to wait for.
static Porter *start_porter(void) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) return NULL;
    const int ours = fcntl(ends[0], F_DUPFD_CLOEXEC, 10), theirs = fcntl(ends[1], F_DUPFD_CLOEXEC, 10);
    close(ends[0]); // an application with a closed standard stream would write into these
    close(ends[1]);

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, theirs, 3);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    // In a group of its own, it outlives an interrupt that the application handles.
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    pid_t shell;
    const int error = posix_spawn(&shell, "/bin/sh", &files, &attributes,
                                  (char *[]){"sh", "-c", command, NULL}, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    close(theirs);
    if (error) {
        close(ours);
        return NULL;
    }
    while (waitpid(shell, NULL, 0) < 0 && errno == EINTR) {}
    Porter *porter = allocate(NULL, sizeof *porter);
    *porter = (Porter){porters, ours, inode_of(ours), false};
    return porters = porter;
}

static void unlink_porter(Porter *porter) {
    Porter **link = &porters;
    while (*link != porter) link = &(*link)->next;
    *link = porter->next;
    if (has_socket(porter)) close(porter->socket);
    free(porter);
}

// An idle porter has nothing to say, so there is something to read only if it was killed.
static bool is_gone(const Porter *porter) {
    return !has_socket(porter) || poll(&(struct pollfd){.fd = porter->socket, .events = POLLIN}, 1, 0) > 0;
}

static Porter *take_porter(void) {
    pthread_mutex_lock(&lock);
    Porter *porter = NULL;
    for (Porter *each = porters, *next; each && !porter; each = next) {
        next = each->next;
        if (each->is_busy) continue;
        if (is_gone(each)) unlink_porter(each);
        else porter = each;
    }
    if (!porter) porter = start_porter();
    if (porter) porter->is_busy = true;
    pthread_mutex_unlock(&lock);
    return porter;
}

static void before_fork(void) { pthread_mutex_lock(&lock); }
static void in_parent(void) { pthread_mutex_unlock(&lock); }
static void in_child(void) {
    while (porters) unlink_porter(porters);
    pthread_mutex_unlock(&lock);
}

void start_porters(const char *shell_command) {
    command = copy_of(shell_command, strlen(shell_command)).data;
    pthread_atfork(before_fork, in_parent, in_child);
    pthread_mutex_lock(&lock);
    start_porter(); // it loads while the application sets up
    pthread_mutex_unlock(&lock);
}

static bool transfer(int socket, void *data, size_t size, bool is_sending) {
    for (char *at = data; size;) {
        const ssize_t done = is_sending ? send(socket, at, size, MSG_NOSIGNAL) : recv(socket, at, size, 0);
        if (done < 0 && errno == EINTR) continue;
        if (done <= 0) return false;
        at += done;
        size -= done;
    }
    return true;
}

static bool converse(int socket, Bytes request, Message *reply) {
    uint64_t size = request.size;
    if (!transfer(socket, &size, sizeof size, true) || !transfer(socket, request.data, size, true))
        return false;
    if (!transfer(socket, &size, sizeof size, false)) return false;
    const Bytes encoded = {allocate(NULL, size), size};
    const bool is_whole = transfer(socket, encoded.data, size, false) && decode(encoded, reply);
    free(encoded.data);
    return is_whole;
}

static void say_once(Bytes notice) {
    for (size_t i = 0; i < said.count; ++i)
        if (!strcmp(said.fields[i].data, notice.data)) return;
    add(&said, notice);
    fputs(notice.data, stderr);
}

// The last field of each reply holds what the user is to be told.
static void take_notices(Message *reply) {
    Message notices;
    const Bytes encoded = reply->fields[--reply->count];
    decode(encoded, &notices);
    for (size_t i = 0; i < notices.count; ++i) say_once(notices.fields[i]);
    discard(&notices);
    free(encoded.data);
}

Message ask(Message *request, size_t least) {
    Message reply = {0};
    const Bytes encoded = encode(*request);
    discard(request);
    for (int tries = 0; tries < 2 && !reply.count; ++tries) { // it may be killed at work
        Porter *porter = take_porter();
        const bool has_answered = porter && converse(porter->socket, encoded, &reply);
        pthread_mutex_lock(&lock);
        if (has_answered) porter->is_busy = false;
        else if (porter) unlink_porter(porter);
        pthread_mutex_unlock(&lock);
    }
    free(encoded.data);
    pthread_mutex_lock(&lock);
    if (reply.count) take_notices(&reply);
    else say_once(text("clport: error: the process that ports did not answer [CP007]\n"));
    pthread_mutex_unlock(&lock);
    if (reply.count < least) discard(&reply);
    return reply;
}
