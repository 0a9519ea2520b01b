CFLAGS ?= -O2 -Wall -Wextra

board: $(wildcard *.c *.h)
	$(CC) -std=c99 $(CFLAGS) -o $@ $(filter %.c,$^)
