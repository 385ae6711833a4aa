/* The agent never throws or cancels a thread, so the libraries need no unwind tables. */
SECTIONS { /DISCARD/ : { *.a:(.eh_frame .gcc_except_table*) } } INSERT AFTER .text;
