/* Cyclone DDS listens on every address, even when it is told to use only 127.0.0.1. Preloaded, this stops that. */
#define _GNU_SOURCE
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int socket, __CONST_SOCKADDR_ARG address, socklen_t length) {
    if (address.__sockaddr__->sa_family != AF_INET) return syscall(SYS_bind, socket, address.__sockaddr__, length);
    struct sockaddr_in loopback = *address.__sockaddr_in__;
    loopback.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return syscall(SYS_bind, socket, &loopback, sizeof loopback);
}
