# make                  for a BBC micro:bit v1 (nRF51822, Cortex-M0)
# make BOARD=mps2       for an Arm MPS2 with AN386 (Cortex-M4F)
# make qemu             runs it under QEMU, which prints the port
BOARD ?= microbit
CFLAGS ?= -O2 -Wall -Wextra

CPU_microbit = -mcpu=cortex-m0
CPU_mps2 = -mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16
MEMORY_microbit = flash_bytes=256K,--defsym=ram_bytes=16K
MEMORY_mps2 = flash_bytes=4M,--defsym=ram_bytes=4M
MACHINE_microbit = microbit
MACHINE_mps2 = mps2-an386

$(BOARD).elf: board_$(BOARD).c startup.c main.c $(wildcard rd*.c *.h) memory.ld
	arm-none-eabi-gcc -std=c99 -mthumb $(CPU_$(BOARD)) $(CFLAGS) -ffreestanding -nostdlib -ffunction-sections \
		-fdata-sections -Wl,--gc-sections,--defsym=$(MEMORY_$(BOARD)) -T memory.ld -o $@ $(filter %.c,$^) -lgcc

.PHONY: qemu
qemu: $(BOARD).elf
	qemu-system-arm -M $(MACHINE_$(BOARD)) -display none -monitor none -serial pty -kernel $<
