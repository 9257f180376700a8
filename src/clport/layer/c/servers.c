// Manages the compile servers: Python processes, one for each thread that is waiting for an answer.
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

typedef struct Server {
    struct Server *next;
    int socket;
    ino_t inode;
    bool is_busy;
} Server;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Server *servers;
static Message said;
static char *command;

static ino_t inode_of(int socket) {
    struct stat status;
    return !fstat(socket, &status) && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

// Returns whether the socket is still ours: a daemon closes all descriptors, and reuses their numbers.
static bool has_socket(const Server *server) { return inode_of(server->socket) == server->inode; }

// Starts a server through a shell that exits at once, so that the application has no child to wait for.
static Server *start_server(void) {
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
    Server *server = allocate(NULL, sizeof *server);
    *server = (Server){servers, ours, inode_of(ours), false};
    return servers = server;
}

static void unlink_server(Server *server) {
    Server **link = &servers;
    while (*link != server) link = &(*link)->next;
    *link = server->next;
    if (has_socket(server)) close(server->socket);
    free(server);
}

// Returns whether an idle server has died. It sends nothing, so its socket is readable only if it has.
static bool is_gone(const Server *server) {
    return !has_socket(server) || poll(&(struct pollfd){.fd = server->socket, .events = POLLIN}, 1, 0) > 0;
}

static Server *take_server(void) {
    pthread_mutex_lock(&lock);
    Server *server = NULL;
    for (Server *each = servers, *next; each && !server; each = next) {
        next = each->next;
        if (each->is_busy) continue;
        if (is_gone(each)) unlink_server(each);
        else server = each;
    }
    if (!server) server = start_server();
    if (server) server->is_busy = true;
    pthread_mutex_unlock(&lock);
    return server;
}

static void before_fork(void) { pthread_mutex_lock(&lock); }
static void in_parent(void) { pthread_mutex_unlock(&lock); }
static void in_child(void) {
    while (servers) unlink_server(servers);
    pthread_mutex_unlock(&lock);
}

void start_servers(const char *shell_command) {
    command = copy_of(shell_command, strlen(shell_command)).data;
    pthread_atfork(before_fork, in_parent, in_child);
    pthread_mutex_lock(&lock);
    start_server(); // it loads while the application sets up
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

static bool round_trip(int socket, Bytes request, Message *reply) {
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

// Removes the last field of a reply, and prints the notices in it.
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
    for (int tries = 0; tries < 2 && !reply.count; ++tries) { // a server may be killed while it works
        Server *server = take_server();
        const bool has_answered = server && round_trip(server->socket, encoded, &reply);
        pthread_mutex_lock(&lock);
        if (has_answered) server->is_busy = false;
        else if (server) unlink_server(server);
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
