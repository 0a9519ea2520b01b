/* The Makefile gives the sizes. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = flash_bytes
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = ram_bytes
}

ENTRY(reset)
stack_top = ORIGIN(RAM) + LENGTH(RAM);

SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH
    .data : ALIGN(4) { data_start = .; *(.data*) . = ALIGN(4); data_end = .; } > RAM AT > FLASH
    .bss : ALIGN(4) { bss_start = .; *(.bss*) *(COMMON) . = ALIGN(4); bss_end = .; } > RAM
    data_image = LOADADDR(.data);
}
